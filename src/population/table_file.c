/* A user's table as a population. */
#include "core/text.h"
#include "population/file_format.h"
#include "population/row.h"
#include "population/table.h"

#include <inttypes.h>
#include <math.h>
#include <string.h>

typedef struct table_state {
    aff_user_table table;
    aff_row_converter converter;
} table_state;

static aff_user_table *table_of(const aff_population_file *file) {
    return &((table_state *)file->state)->table;
}

static aff_status open_table(aff_population_file *file, aff_error *error) {
    aff_user_table *table = table_of(file);
    AFF_TRY(aff_ranks_agree(file->ranks, aff_table_open(table, file->path, &file->columns, error), error));
    aff_table_share(table, file->ranks);
    file->count = table->stretch.rows;
    return AFF_OK;
}

static void rewind_table(aff_population_file *file) {
    ((table_state *)file->state)->converter = aff_row_converter_make(file->maker, &file->columns);
    aff_table_rewind(table_of(file));
}

static aff_status blame_row(const aff_population_file *file, aff_error *error) {
    return aff_table_blame(table_of(file), table_of(file)->place, error);
}

static aff_status next_row(aff_population_file *file, aff_afflate *record, aff_error *error) {
    table_state *state = file->state;
    AFF_TRY(aff_table_next(&state->table, error));
    return aff_row_to_afflate(&state->converter, state->table.csv.values, record, error) == AFF_OK
               ? AFF_OK
               : blame_row(file, error);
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
    const double *values = table_of(file)->csv.values;
    rewind_table(file);
    for (uint64_t row = 0; row < file->count; row++) {
        AFF_TRY(aff_table_next(table_of(file), error));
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
    for (int i = 0; i < AFF_ROW_QUANTITIES; i++) {
        low[i] = INFINITY;
        high[i] = -INFINITY;
    }
    rewind_table(file);
    for (uint64_t row = 0; row < file->count && aff_table_next(table_of(file), NULL) == AFF_OK; row++) {
        for (int i = 0; i < AFF_ROW_QUANTITIES; i++) {
            double value = aff_row_quantity(&file->columns, table_of(file)->csv.values, i);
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
    aff_table_note_unused(file->path, &file->columns, table_of(file)->names, notes);
    if (totals[0] == 0)
        fprintf(notes, "afflate: warning: %s: the table has no rows, so population.%s is empty\n", file->path,
                file->maker->population->name);
    if (totals[1] > 0)
        fprintf(notes, "afflate: note: %s: wrapped %" PRIu64 " row%s that lay beyond a periodic edge\n",
                file->path, totals[1], totals[1] == 1 ? "" : "s");
}

static aff_status finish(aff_population_file *file, aff_error *error) {
    return aff_table_finish(table_of(file), file->ranks, error);
}

static void close_table(aff_population_file *file) {
    aff_table_close(table_of(file));
}

const aff_file_format aff_table_format = {.state_size = sizeof(table_state),
                                          .open = open_table,
                                          .rewind = rewind_table,
                                          .next = next_row,
                                          .hash = hash_rows,
                                          .blame = blame_row,
                                          .advise = advise,
                                          .finish = finish,
                                          .report = report,
                                          .close = close_table};
