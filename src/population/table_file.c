/* A user's table, in CSV or HDF5, shared out among the ranks. */
#include "core/text.h"
#include "population/csv.h"
#include "population/file_format.h"
#include "population/row.h"
#include "store/table_h5.h"

#include <inttypes.h>
#include <math.h>
#include <string.h>

/* The start of each format's state. */
typedef struct table_state {
    aff_row_converter converter;
    const aff_buffer *names;
    /* Gives the values of this rank's next row. */
    aff_status (*read)(aff_population_file *file, const double **values, aff_error *error);
} table_state;

static void reset_converter(aff_population_file *file) {
    ((table_state *)file->state)->converter = aff_row_converter_make(file->maker, &file->columns);
}

static aff_status next_row(aff_population_file *file, aff_afflate *record, aff_error *error) {
    table_state *table = file->state;
    const double *values = NULL;
    AFF_TRY(table->read(file, &values, error));
    return aff_row_to_afflate(&table->converter, values, record, error) == AFF_OK
               ? AFF_OK
               : file->format->blame(file, error);
}

/* So that a table gives the same noise in units that are a power of two apart. */
static double in_regions_and_ticks(const aff_table_columns *columns, int column, double value, double region,
                                   double tick) {
    if (column < AFF_TABLE_VX)
        return value / region;
    const bool is_speed = column < AFF_TABLE_HX || column == AFF_TABLE_SPEED ||
                          aff_after(columns->known[column].name, "velocity/");
    return is_speed ? value * tick / region : value;
}

static aff_status hash_rows(aff_population_file *file, uint64_t *sum, aff_error *error) {
    const aff_maker *maker = file->maker;
    const double region = aff_population_gives(maker->population, "region_size") ? 1 : maker->grid.shortest;
    const double tick = aff_population_gives(maker->population, "tick_time") ? 1 : maker->settings->units.dt;
    AFF_TRY(file->format->rewind(file, error));
    for (uint64_t row = 0; row < file->count; row++) {
        const double *values = NULL;
        AFF_TRY(((table_state *)file->state)->read(file, &values, error));
        uint64_t hash = 0;
        for (aff_column_set left = file->columns.used; left; left &= left - 1) {
            const int column = __builtin_ctzll(left);
            /* They only name rows, which may come in any order. */
            if (file->columns.known[column].is_id)
                continue;
            const double value = in_regions_and_ticks(&file->columns, column, values[column], region, tick) +
                                 0.0; /* no negative zero */
            uint64_t bits = 0;
            memcpy(&bits, &value, sizeof bits);
            hash = aff_mix(hash + bits + 1);
        }
        *sum += hash;
    }
    return AFF_OK;
}

/* Collective. Each quantity's least and greatest finite value, up to any row that cannot be read. */
static void find_ranges(aff_population_file *file, double low[AFF_ROW_QUANTITIES],
                        double high[AFF_ROW_QUANTITIES]) {
    table_state *table = file->state;
    for (int i = 0; i < AFF_ROW_QUANTITIES; i++) {
        low[i] = INFINITY;
        high[i] = -INFINITY;
    }
    const double *values = NULL;
    bool is_readable = file->format->rewind(file, NULL) == AFF_OK;
    for (uint64_t row = 0; is_readable && row < file->count; row++) {
        is_readable = table->read(file, &values, NULL) == AFF_OK;
        for (int i = 0; is_readable && i < AFF_ROW_QUANTITIES; i++) {
            double value = aff_row_quantity(&file->columns, values, i);
            if (isfinite(value)) {
                low[i] = fmin(low[i], value);
                high[i] = fmax(high[i], value);
            }
        }
    }
    MPI_Allreduce(MPI_IN_PLACE, low, AFF_ROW_QUANTITIES, MPI_DOUBLE, MPI_MIN, file->ranks->comm);
    MPI_Allreduce(MPI_IN_PLACE, high, AFF_ROW_QUANTITIES, MPI_DOUBLE, MPI_MAX, file->ranks->comm);
}

static void advise(aff_population_file *file, aff_error *error) {
    const aff_row_converter failed = ((table_state *)file->state)->converter;
    if (!aff_ranks_max(file->ranks, failed.has_misfit))
        return;
    double low[AFF_ROW_QUANTITIES], high[AFF_ROW_QUANTITIES];
    find_ranges(file, low, high);
    if (failed.has_misfit)
        aff_row_advise(&failed, (aff_range){low[failed.misfit], high[failed.misfit]}, error);
}

static void report(const aff_population_file *file, FILE *notes) {
    uint64_t totals[] = {file->count, ((const table_state *)file->state)->converter.wrapped};
    aff_ranks_sum(file->ranks, totals, AFF_COUNT_OF(totals));
    aff_table_note_unused(file->path, &file->columns, ((const table_state *)file->state)->names, notes);
    if (totals[0] == 0)
        fprintf(notes, "afflate: warning: %s: the table has no rows, so population.%s is empty\n", file->path,
                file->maker->population->name);
    if (totals[1] > 0)
        fprintf(notes, "afflate: note: %s: wrapped %" PRIu64 " row%s that lay beyond a periodic edge\n",
                file->path, totals[1], totals[1] == 1 ? "" : "s");
}

typedef struct csv_state {
    table_state table;
    aff_csv csv;
    aff_csv_stretch stretch;
} csv_state;

static aff_status rewind_csv(aff_population_file *file, aff_error *error) {
    csv_state *state = file->state;
    (void)error;
    reset_converter(file);
    aff_csv_rewind(&state->csv, &state->stretch);
    return AFF_OK;
}

static aff_status read_csv(aff_population_file *file, const double **values, aff_error *error) {
    aff_csv *csv = &((csv_state *)file->state)->csv;
    *values = csv->values;
    return aff_csv_next_counted(csv, error);
}

static aff_status open_csv(aff_population_file *file, aff_error *error) {
    csv_state *state = file->state;
    state->table = (table_state){.names = &state->csv.reader.header.names, .read = read_csv};
    AFF_TRY(
        aff_ranks_agree(file->ranks, aff_csv_open(&state->csv, file->path, &file->columns, error), error));
    state->stretch = aff_csv_share(&state->csv, file->ranks);
    file->count = state->stretch.rows;
    return AFF_OK;
}

static aff_status blame_line(const aff_population_file *file, aff_error *error) {
    return aff_csv_blame(&((const csv_state *)file->state)->csv.reader, error);
}

static aff_status finish_csv(aff_population_file *file, aff_error *error) {
    return aff_csv_finish(&((csv_state *)file->state)->csv, file->ranks, error);
}

static void close_csv(aff_population_file *file) {
    aff_csv_close(&((csv_state *)file->state)->csv);
}

const aff_file_format aff_csv_format = {.state_size = sizeof(csv_state),
                                        .open = open_csv,
                                        .rewind = rewind_csv,
                                        .next = next_row,
                                        .hash = hash_rows,
                                        .blame = blame_line,
                                        .advise = advise,
                                        .finish = finish_csv,
                                        .report = report,
                                        .close = close_csv};

typedef struct h5_state {
    table_state table;
    aff_h5_table *h5;
    aff_buffer names;
    uint64_t first, next;
    double values[AFF_MAX_TABLE_COLUMNS];
} h5_state;

static aff_status read_h5(aff_population_file *file, const double **values, aff_error *error) {
    h5_state *state = file->state;
    *values = state->values;
    return aff_h5_table_read(state->h5, state->next++, state->values, error);
}

static aff_status open_h5_alone(aff_population_file *file, aff_error *error) {
    h5_state *state = file->state;
    aff_table_columns *columns = &file->columns;
    state->table = (table_state){.names = &state->names, .read = read_h5};
    AFF_TRY(aff_h5_table_open(file->path, &state->h5, &state->names, error));
    if (aff_table_columns_choose(columns, &state->names, error) != AFF_OK)
        return aff_fail(error, AFF_BAD_INPUT, "%s: the root group %s", file->path, aff_error_message(error));
    for (int column = 0; column < columns->count; column++)
        if (aff_table_uses(columns, column))
            AFF_TRY(aff_h5_table_add(state->h5, aff_table_name_at(&state->names, columns->place[column]),
                                     column, columns->known[column].is_id, error));
    const aff_part own = aff_own_part(file->ranks, aff_h5_table_rows(state->h5));
    state->first = own.first;
    file->count = own.count;
    return AFF_OK;
}

static aff_status open_h5(aff_population_file *file, aff_error *error) {
    return aff_ranks_agree(file->ranks, open_h5_alone(file, error), error);
}

static aff_status rewind_h5(aff_population_file *file, aff_error *error) {
    (void)error;
    h5_state *state = file->state;
    reset_converter(file);
    state->next = state->first;
    return AFF_OK;
}

static aff_status blame_row(const aff_population_file *file, aff_error *error) {
    return aff_fail(error, AFF_BAD_INPUT, "%s: row %" PRIu64 " (counting from 0): %s", file->path,
                    ((const h5_state *)file->state)->next - 1, aff_error_message(error));
}

static void close_h5(aff_population_file *file) {
    h5_state *state = file->state;
    aff_h5_table_close(state->h5);
    aff_buffer_free(&state->names);
}

const aff_file_format aff_h5_format = {.state_size = sizeof(h5_state),
                                       .open = open_h5,
                                       .rewind = rewind_h5,
                                       .next = next_row,
                                       .hash = hash_rows,
                                       .blame = blame_row,
                                       .advise = advise,
                                       .report = report,
                                       .close = close_h5};
