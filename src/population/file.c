/* What all kinds of population file share: telling them apart, and moving their afflates into this run's
 * space. */
#include "population/file.h"

#include "config/regions.h"
#include "population/centroid.h"
#include "population/file_format.h"
#include "store/reader.h"

#include <errno.h>
#include <inttypes.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

static aff_status choose_format(aff_population_file *file, aff_error *error) {
    struct stat status;
    if (stat(file->path, &status) != 0 || access(file->path, R_OK) != 0)
        return aff_fail(error, AFF_BAD_INPUT, "%s: cannot open: %s", file->path, strerror(errno));
    if (!S_ISREG(status.st_mode))
        return aff_fail(error, AFF_BAD_INPUT, "%s: is a %s, and a plain file is needed", file->path,
                        S_ISDIR(status.st_mode) ? "folder" : "pipe or a device");
    file->format = aff_is_snapshot_file(file->path) ? &aff_snapshot_format : &aff_table_format;
    file->state = calloc(1, file->format->state_size);
    return file->state ? AFF_OK : aff_out_of_memory(error, "a population's file");
}

/* A key that stands in for a column which the file has, or NULL. */
static const char *overruled_key(const aff_population *population, const aff_table_columns *columns) {
    if (aff_table_uses(columns, AFF_TABLE_WEIGHT) &&
        (population->weight.low != 1 || population->weight.high != 1))
        return "weight";
    if (aff_table_uses(columns, AFF_TABLE_PTA) && (population->pta.low != 0 || population->pta.high != 0))
        return "pta";
    if ((aff_table_moves_by_vx(columns) || aff_table_uses(columns, AFF_TABLE_SPEED)) &&
        aff_population_gives(population, "speed"))
        return "speed";
    return aff_table_gives_headings(columns) && aff_population_gives(population, "heading") ? "heading"
                                                                                            : NULL;
}

static aff_status check_keys(const aff_population_file *file, aff_error *error) {
    static const char *const table_keys[] = {"origin", "region_size", "tick_time", "wrap"};
    const aff_population *population = file->maker->population;
    bool is_snapshot = file->format == &aff_snapshot_format;
    if (population->selection && !is_snapshot)
        return aff_fail(error, AFF_BAD_INPUT, "%s: is a table, and 'selection' needs a snapshot's ids",
                        file->path);
    for (size_t i = 0; is_snapshot && i < AFF_COUNT_OF(table_keys); i++)
        if (aff_population_gives(population, table_keys[i]))
            return aff_fail(error, AFF_BAD_INPUT,
                            "%s: is a snapshot, and '%s' is for tables; 'centre' moves a snapshot's afflates",
                            file->path, table_keys[i]);
    if (population->chain && is_snapshot)
        return aff_fail(error, AFF_BAD_INPUT,
                        "%s: is a snapshot, whose rows are in order of place and keep the bonds that they "
                        "have; leave 'chain' out",
                        file->path);
    const aff_grid *grid = &file->maker->grid;
    bool has_one_length = !file->maker->settings->has_chosen_regions;
    for (int axis = 0; axis < grid->dimensions; axis++)
        has_one_length &= grid->spacing[axis] <= grid->shortest * (1 + AFF_LIMIT_SLACK);
    if (!has_one_length && aff_population_gives(population, "region_size"))
        return aff_fail(error, AFF_BAD_INPUT,
                        "%s: 'region_size' needs space.regions that are cubes; leave it out, and give "
                        "space.size in the table's unit of length",
                        file->path);
    return AFF_OK;
}

static bool is_too_fast(const aff_maker *maker, double speed) {
    return (float)speed > (float)aff_maker_top_speed(maker) &&
           aff_config_limits_speed(maker->settings, maker->index);
}

/* These depend on the model's columns, which a file that is only counted need not know. */
static aff_status check_keys_suit_columns(const aff_population_file *file, aff_error *error) {
    const aff_population *population = file->maker->population;
    if (!aff_table_uses(&file->columns, AFF_TABLE_VX) && !aff_table_uses(&file->columns, AFF_TABLE_SPEED) &&
        !aff_population_gives(population, "speed") && is_too_fast(file->maker, population->speed.high)) {
        aff_maker_refuse_speed(file->maker, population->speed.high, error);
        return aff_fail(error, AFF_BAD_INPUT, "%s: has no speeds, so by default %s; set 'speed'", file->path,
                        aff_error_message(error));
    }
    const char *idle = overruled_key(population, &file->columns);
    if (idle)
        return aff_fail(error, AFF_BAD_INPUT,
                        "%s: gives each afflate's %s, so the key '%s' would have no effect", file->path, idle,
                        idle);
    return AFF_OK;
}

aff_status aff_population_file_open(const aff_ranks *ranks, const aff_maker *maker, const aff_layout *layout,
                                    aff_population_file **file, uint64_t *count, aff_error *error) {
    aff_population_file *opened = *file = malloc(sizeof *opened);
    if (opened)
        *opened = (aff_population_file){
            .ranks = ranks,
            .maker = maker,
            .layout = layout,
            .path = maker->population->file,
            .grid = maker->grid,
            .columns = aff_table_columns_make(layout, maker->grid.dimensions, maker->settings->bonds_file)};
    aff_status status =
        opened ? choose_format(opened, error) : aff_out_of_memory(error, "a population's file");
    AFF_TRY(aff_ranks_agree(ranks, status, error));
    /* Ranks that saw different kinds of file would make different collective calls. */
    if (aff_ranks_differ(ranks, aff_is_hdf5_file(opened->path) + (opened->format == &aff_snapshot_format)))
        return aff_fail(error, AFF_BAD_INPUT, "%s: is not the same file on every rank", opened->path);
    AFF_TRY(opened->format->open(opened, error));
    *count = opened->count;
    return aff_ranks_agree(ranks, check_keys(opened, error), error);
}

void aff_population_file_close(aff_population_file *file) {
    if (!file)
        return;
    if (file->state)
        file->format->close(file);
    free(file->state);
    aff_buffer_free(&file->held_ids);
    free(file);
}

/* Collective. Ends a pass over the rows with the first fault. */
static aff_status agree_on_rows(aff_population_file *file, aff_status status, aff_error *error) {
    if (file->format->advise)
        file->format->advise(file, error);
    return aff_ranks_agree(file->ranks, status, error);
}

aff_status aff_population_file_end(aff_population_file *file, aff_status status, FILE *notes,
                                   aff_error *error) {
    AFF_TRY(agree_on_rows(file, status, error));
    AFF_TRY(file->format->finish(file, error));
    file->format->report(file, notes);
    aff_ranks_sum(file->ranks, &file->lost_ids, 1);
    if (file->lost_ids > 0)
        fprintf(notes,
                "afflate: warning: %s: its afflates get new ids, so %" PRIu64 " id%s in their attributes "
                "became nobody, being of none that population.%s takes\n",
                file->path, file->lost_ids, file->lost_ids == 1 ? "" : "s", file->maker->population->name);
    return AFF_OK;
}

static aff_status tally_positions(aff_population_file *file, uint64_t *const tallies[3], aff_error *error) {
    aff_afflate *record = calloc(1, file->layout->record_size);
    aff_status status = record ? AFF_OK : aff_out_of_memory(error, "a centroid");
    file->format->rewind(file);
    for (uint64_t i = 0; status == AFF_OK && i < file->count; i++) {
        status = file->format->next(file, record, error);
        for (int axis = 0; status == AFF_OK && axis < 3; axis++)
            aff_centroid_add(&file->grid, axis, record->position[axis], tallies[axis]);
    }
    free(record);
    return status;
}

/* A region of the file's grid, in those of the run. */
static double region_ratio(const aff_population_file *file, int axis) {
    return file->grid.spacing[axis] / file->maker->grid.spacing[axis];
}

static aff_status find_shift(aff_population_file *file, aff_error *error) {
    size_t starts[4] = {0};
    for (int axis = 0; axis < 3; axis++)
        starts[axis + 1] = starts[axis] + aff_centroid_words(&file->grid, axis);
    uint64_t *tally = calloc(starts[3], sizeof *tally);
    aff_status status =
        tally ? tally_positions(file, (uint64_t *[]){tally, tally + starts[1], tally + starts[2]}, error)
              : aff_out_of_memory(error, "a centroid");
    status = agree_on_rows(file, status, error);
    if (status == AFF_OK)
        aff_ranks_sum(file->ranks, tally, starts[3]);
    for (int axis = 0; status == AFF_OK && axis < 3 && axis < file->grid.dimensions; axis++) {
        aff_centroid centroid = aff_centroid_find(&file->grid, axis, tally + starts[axis]);
        /* By whole steps of position, so that the afflates keep their distances exactly. */
        double step = aff_grid_from_fixed(&file->maker->grid, axis, 1);
        file->cut[axis] = centroid.cut;
        const double centre = aff_maker_in_regions(file->maker, axis, file->maker->population->centre[axis]);
        file->shift[axis] = step * floor((centre - centroid.mean * region_ratio(file, axis)) / step + 0.5);
    }
    free(tally);
    return status;
}

static aff_id *id_at(const aff_population_file *file, aff_afflate *record, aff_column_set columns) {
    return (aff_id *)((char *)record + file->columns.known[__builtin_ctzll(columns)].offset);
}

/* Lists the rows' own ids, and those in their attributes. */
static aff_status read_ids(aff_population_file *file, aff_buffer *own, aff_error *error) {
    aff_afflate *record = calloc(1, file->layout->record_size);
    aff_status status = record ? AFF_OK : aff_out_of_memory(error, "a table's ids");
    file->format->rewind(file);
    for (uint64_t i = 0; status == AFF_OK && i < file->count; i++) {
        status = file->format->next(file, record, error);
        bool has_room = aff_buffer_append(own, &record->id, sizeof(aff_id));
        for (aff_column_set left = file->columns.used & file->columns.id_attributes; left; left &= left - 1)
            has_room &= aff_buffer_append(&file->held_ids, id_at(file, record, left), sizeof(aff_id));
        status = status == AFF_OK && !has_room ? aff_out_of_memory(error, "a table's ids") : status;
    }
    free(record);
    return status;
}

/* A table that has the run's ids already may name the afflates of other populations too. */
static aff_status renumber(aff_population_file *file, aff_ranks *ranks, aff_id first_id, aff_error *error) {
    AFF_SCOPED(aff_buffer_free) aff_buffer own = {0};
    AFF_SCOPED(aff_ledger_free) aff_ledger renumbering = {0};
    AFF_TRY(agree_on_rows(file, read_ids(file, &own, error), error));
    bool differ = file->format == &aff_snapshot_format;
    for (size_t i = 0; i < own.size / sizeof(aff_id); i++)
        differ |= ((const aff_id *)own.bytes)[i] != first_id + i;
    if (!aff_ranks_max(ranks, differ))
        return AFF_OK;
    AFF_TRY(aff_renumbering_make(&renumbering, ranks, &own, first_id, AFF_OK, error));
    return aff_renumbering_apply(&renumbering, &file->held_ids, &file->lost_ids, error);
}

aff_status aff_population_file_begin(aff_population_file *file, aff_ranks *ranks, aff_id first_id,
                                     aff_error *error) {
    AFF_TRY(aff_ranks_agree(file->ranks, check_keys_suit_columns(file, error), error));
    if (file->maker->population->has_centre)
        AFF_TRY(find_shift(file, error));
    if (file->columns.used & file->columns.id_attributes &&
        aff_table_uses(&file->columns, file->columns.own_id))
        AFF_TRY(renumber(file, ranks, first_id, error));
    file->format->rewind(file);
    return AFF_OK;
}

bool aff_population_file_has_column(const aff_population_file *file, const aff_column *column) {
    const aff_table_columns *columns = &file->columns;
    for (int i = AFF_TABLE_ADDED; i < columns->count; i++)
        if (columns->known[i].offset == column->offset)
            return aff_table_uses(columns, i) || (columns->velocity && i >= columns->velocity &&
                                                  i < columns->velocity + columns->dimensions);
    return false;
}

/* Whoever wrote bonds.file beside a table with other ids probably meant those. */
static aff_status take_id(aff_population_file *file, aff_id id, aff_afflate *afflate, aff_error *error) {
    if (afflate->id != id && file->columns.has_bonds && file->format != &aff_snapshot_format) {
        aff_error_set(
            error, AFF_BAD_INPUT,
            "column id: this row has %" PRIu64 ", but the run gives it %" PRIu64
            ", and bonds.file names the run's ids; put the rows and the populations in order of id, "
            "from 1 or run.first_id, or drop this column if the bonds do not mean it",
            afflate->id, id);
        return file->format->blame(file, error);
    }
    afflate->id = id;
    for (aff_column_set left = file->columns.used & file->columns.id_attributes; file->held_ids.size && left;
         left &= left - 1)
        *id_at(file, afflate, left) = ((const aff_id *)file->held_ids.bytes)[file->held_ids_taken++];
    return AFF_OK;
}

aff_status aff_population_file_next(aff_population_file *file, aff_id id, aff_afflate *afflate,
                                    aff_error *error) {
    const aff_grid *grid = &file->maker->grid;
    bool is_moved = file->maker->population->has_centre;
    afflate->id = id;
    AFF_TRY(file->format->next(file, afflate, error));
    AFF_TRY(take_id(file, id, afflate, error));
    for (int axis = 0; axis < grid->dimensions; axis++) {
        double coordinate = aff_grid_from_fixed(&file->grid, axis, afflate->position[axis]);
        coordinate += coordinate < file->cut[axis] ? file->grid.regions[axis] : 0;
        coordinate = coordinate * region_ratio(file, axis) + file->shift[axis];
        bool wraps = is_moved && grid->boundary[axis] == AFF_PERIODIC;
        if (!wraps && (coordinate < 0 || coordinate >= grid->regions[axis])) {
            aff_error_set(error, AFF_BAD_INPUT,
                          "%s%s is %.9g, outside the space, which runs from 0 to just under %.9g",
                          is_moved ? "once moved to 'centre', " : "", file->columns.known[axis].name,
                          coordinate * grid->spacing[axis], grid->size[axis]);
            return file->format->blame(file, error);
        }
        afflate->position[axis] = aff_maker_position(file->maker, axis, coordinate);
    }
    if (file->format != &aff_snapshot_format || !is_too_fast(file->maker, afflate->speed))
        return AFF_OK;
    aff_maker_refuse_speed(file->maker, afflate->speed, error);
    aff_error_set(error, AFF_BAD_INPUT, "%s; lower run.dt", aff_error_message(error));
    return file->format->blame(file, error);
}

aff_status aff_population_file_blame(aff_population_file *file, aff_error *error) {
    return file->format->blame(file, error);
}
