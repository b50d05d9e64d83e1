/* Reading and setting the public simulation's columns, in order of id. */
#include "api/values.h"
#include "domain/faults.h"
#include "domain/id_order.h"
#include "domain/workers.h"
#include "population/free_places.h"

#include <inttypes.h>
#include <math.h>

typedef struct column_job {
    const aff_domain *domain;
    const aff_ranks *ranks; /* NULL for this rank's afflates alone */
    aff_api_column column;
    aff_id_order order;
    char *values;
    double longest_bond; /* that new positions are held to, or 0 */
    char **staged; /* by tile: the new stored numbers, one axis after another, or NULL if none differs */
} column_job;

uint64_t aff_simulation_size(const aff_simulation *simulation, aff_among among) {
    const aff_sim *sim = simulation->sim;
    return among == AFF_THIS_RANK ? aff_domain_own_count(sim->domain) : sim->counters.afflates;
}

/* Only in these sizes does the compiler make a copy one instruction. */
static inline void copy_number(void *to, const void *from, size_t size) {
    if (size == 4)
        memcpy(to, from, 4);
    else if (size == 8)
        memcpy(to, from, 8);
    else
        memcpy(to, from, 1);
}

static inline char *number_at(const column_job *job, const aff_tile *tile, size_t axis, aff_slot slot) {
    return (char *)aff_tile_column(tile, job->column.first + (int)axis) + slot * job->column.stored_size;
}

/* A batch's rows lie in no order, so all are fetched at once. */
static size_t find_rows(const column_job *job, const aff_tile *tile, aff_slot first, char *rows[AFF_BATCH]) {
    const size_t count = AFF_MIN(tile->count - first, AFF_BATCH);
    for (size_t i = 0; i < count; i++) {
        rows[i] =
            job->values + aff_id_place(&job->order, tile->afflates.id[first + i]) * job->column.row_size;
        __builtin_prefetch(rows[i]);
    }
    return count;
}

static aff_status read_tile(void *context, size_t index, aff_worker *worker, aff_error *error) {
    (void)worker, (void)error;
    const column_job *job = context;
    const aff_tile *tile = &job->domain->tiles[index];
    const size_t size = job->column.stored_size;
    char *rows[AFF_BATCH];
    for (aff_slot first = 0; first < tile->count; first += AFF_BATCH) {
        const size_t count = find_rows(job, tile, first, rows);
        for (size_t axis = 0; axis < job->column.form->width; axis++) {
            const char *numbers = number_at(job, tile, axis, first);
            if (job->column.first == AFF_COLUMN_POSITION) {
                const double grain = job->column.grains[axis];
                for (size_t i = 0; i < count; i++)
                    ((double *)rows[i])[axis] = ((const uint32_t *)numbers)[i] * grain;
            } else {
                for (size_t i = 0; i < count; i++)
                    copy_number(rows[i] + axis * size, numbers + i * size, size);
            }
        }
    }
    return AFF_OK;
}

/* Free the job's order afterwards, on failure too. */
static aff_status begin(aff_simulation *simulation, aff_among among, const char *call, const char *name,
                        bool sets, column_job *job, aff_error *error) {
    AFF_TRY(aff_api_check(simulation, error));
    if (among != AFF_THIS_RANK) {
        job->ranks = &simulation->ranks;
        const size_t size =
            sets ? aff_simulation_size(simulation, among) * aff_api_settable_bytes(simulation, name) : 0;
        AFF_TRY(aff_api_enter(simulation, call,
                              aff_api_hash(simulation, aff_hash_text(0, name), job->values, size), error));
    }
    job->domain = simulation->sim->domain;
    AFF_TRY(aff_api_column_find(simulation, name, sets, &job->column, error));
    return aff_id_order_make(job->domain, job->ranks, &job->order, error);
}

aff_status aff_simulation_read_column(aff_simulation *simulation, aff_among among, const char *name,
                                      void *values, aff_error *error) {
    column_job job = {.values = values};
    const aff_status status = begin(simulation, among, "reading a column", name, false, &job, error);
    if (status == AFF_OK && job.order.count > 0) {
        const size_t size = job.order.count * job.column.row_size;
        if (job.ranks && job.ranks->size > 1)
            memset(values, 0, size);
        aff_workers_run(job.domain, AFF_AWAKE_TILES, read_tile, &job, AFF_OK, error);
        if (job.ranks)
            aff_api_merge(simulation, values, size);
    }
    aff_id_order_free(&job.order);
    return status;
}

static inline bool is_same_number(const void *a, const void *b, size_t size) {
    return (size == 4 ? memcmp(a, b, 4) : size == 8 ? memcmp(a, b, 8) : memcmp(a, b, 1)) == 0;
}

static aff_status check_is_free(const aff_walls *walls, const aff_tile *tile, aff_slot slot, aff_cell *cell,
                                int worker, aff_error *error) {
    if (tile->grid->dimensions == 2)
        cell->position[2] = tile->afflates.position[2][slot];
    const float clearance = aff_clearance_at(walls, worker, cell->position);
    return aff_is_free(clearance) ? AFF_OK
                                  : aff_fail(error, AFF_BAD_INPUT, "cannot be %s",
                                             aff_obstruction_of(tile->grid, cell->position, clearance).text);
}

/* The shortest `within` of the bond sections, or 0. */
static double longest_bond(const aff_sim *sim) {
    const aff_formulas *formulas = sim->settings->formulas;
    double longest = 0;
    for (int i = 0; sim->model.bonds.most > 0 && formulas && i < formulas->pair_count; i++) {
        const aff_formula_pairs *pairs = &formulas->pairs[i];
        if (pairs->section->role == AFF_ROLE_BONDS && pairs->within > 0)
            longest = longest > 0 ? AFF_MIN(longest, pairs->within) : pairs->within;
    }
    return longest;
}

static aff_status check_bonds(const column_job *job, const aff_tile *tile, aff_slot slot, const double *own,
                              aff_error *error) {
    const aff_bond_columns *bonds = &job->domain->model->bonds;
    const aff_grid *grid = tile->grid;
    for (int bond = 0; bond < bonds->most; bond++) {
        const aff_id partner = ((const aff_id *)aff_tile_column(tile, bonds->first_partner + bond))[slot];
        if (!partner)
            break;
        const double *other =
            (const double *)job->values + aff_id_place(&job->order, partner) * job->column.form->width;
        double length = 0;
        for (int axis = 0; axis < grid->dimensions; axis++) {
            const double offset = other[axis] - own[axis];
            length = hypot(length, grid->boundary[axis] == AFF_PERIODIC ? remainder(offset, grid->size[axis])
                                                                        : offset);
        }
        if (length > job->longest_bond * AFF_BOND_SLACK)
            return aff_fail(error, AFF_BAD_INPUT,
                            "cannot be %.7g from afflate %" PRIu64
                            ": they have a bond, and bonds.within is %.7g",
                            length, partner, job->longest_bond);
    }
    return AFF_OK;
}

/* Converts an afflate's values, unless they are as they were read. Returns whether any differs. */
static bool convert(const column_job *job, const aff_tile *tile, aff_slot slot, const char *row,
                    aff_cell *cell, aff_worker *worker) {
    const aff_api_column *column = &job->column;
    const size_t size = column->stored_size, width = column->form->width;
    const bool is_position = column->first == AFF_COLUMN_POSITION;
    bool is_same = !is_position;
    for (size_t axis = 0; axis < width; axis++) {
        const char *stored = number_at(job, tile, axis, slot);
        copy_number(cell->bytes + axis * size, stored, size);
        is_same = is_same && is_same_number(row + axis * size, stored, size);
    }
    if (is_same)
        return false;
    aff_error error = {0};
    aff_status status = aff_api_convert(column, row, tile->afflates.population[slot], cell, &error);
    bool differs = false;
    for (size_t axis = 0; axis < width; axis++)
        differs |= !is_same_number(cell->bytes + axis * size, number_at(job, tile, axis, slot), size);
    if (status == AFF_OK && differs && is_position && job->domain->model->walls)
        status = check_is_free(job->domain->model->walls, tile, slot, cell, worker->number, &error);
    if (status == AFF_OK && differs && job->longest_bond > 0)
        status = check_bonds(job, tile, slot, (const double *)row, &error);
    if (status != AFF_OK) {
        const aff_id id = tile->afflates.id[slot];
        aff_fault_note(&worker->fault, id, "afflate %" PRIu64 " %s", id, aff_error_message(&error));
        aff_error_clear(&error);
    }
    return differs;
}

static aff_status stage_tile(void *context, size_t index, aff_worker *worker, aff_error *error) {
    const column_job *job = context;
    aff_tile *tile = &job->domain->tiles[index];
    const size_t size = job->column.stored_size, width = job->column.form->width, length = tile->count * size;
    char *rows[AFF_BATCH], *staged = NULL;
    for (aff_slot first = 0; first < tile->count; first += AFF_BATCH)
        for (size_t i = 0, count = find_rows(job, tile, first, rows); i < count; i++) {
            aff_cell cell;
            if (!convert(job, tile, first + (aff_slot)i, rows[i], &cell, worker))
                continue;
            if (!staged) {
                AFF_TRY(aff_tile_own_column(tile, job->column.first, error));
                if (!(staged = job->staged[index] = malloc(width * length)))
                    return aff_out_of_memory(error, "a column");
                for (size_t axis = 0; axis < width; axis++)
                    memcpy(staged + axis * length, number_at(job, tile, axis, 0), length);
            }
            for (size_t axis = 0; axis < width; axis++)
                copy_number(staged + axis * length + (first + i) * size, cell.bytes + axis * size, size);
        }
    return AFF_OK;
}

static void store_tile(const column_job *job, const aff_tile *tile, const char *staged, aff_edits *edits) {
    const size_t size = job->column.stored_size;
    for (size_t axis = 0; axis < job->column.form->width; axis++, staged += tile->count * size) {
        char *numbers = number_at(job, tile, axis, 0);
        const int remainder = tile->layout->columns[job->column.first + (int)axis].remainder;
        const bool is_noted = job->column.first == AFF_COLUMN_SPEED || job->column.first == AFF_COLUMN_WEIGHT;
        for (size_t slot = 0; (remainder || is_noted) && slot < tile->count; slot++) {
            if (is_same_number(numbers + slot * size, staged + slot * size, size))
                continue;
            if (remainder)
                ((float *)aff_tile_column(tile, remainder))[slot] = 0;
            if (is_noted)
                aff_api_note(&job->column, ((const float *)staged)[slot], edits);
        }
        memcpy(numbers, staged, tile->count * size);
    }
    edits->any = true;
    edits->positions |= job->column.first == AFF_COLUMN_POSITION;
}

/* Every value is checked before any is stored. */
static aff_status stage(column_job *job, aff_error *error) {
    const aff_domain *domain = job->domain;
    /* One rank's values may lack a partner's. */
    if (job->ranks && job->column.first == AFF_COLUMN_POSITION)
        job->longest_bond = longest_bond(job->column.sim);
    job->staged = (char **)calloc(domain->tile_count + 1, sizeof *job->staged);
    aff_status status = aff_workers_run(domain, AFF_AWAKE_TILES, stage_tile, job,
                                        job->staged ? AFF_OK : aff_out_of_memory(error, "a column"), error);
    aff_fault lowest = {0};
    for (int worker = 0; worker < domain->threads; worker++)
        aff_fault_merge(&lowest, &domain->workers[worker].fault);
    if (job->ranks)
        status = aff_ranks_agree(job->ranks, status, error);
    if (status == AFF_OK &&
        (job->ranks ? aff_fault_agree(job->ranks, &lowest, error) : lowest.error.status) != AFF_OK)
        status = aff_fail(error, AFF_BAD_INPUT, "%s", aff_error_message(job->ranks ? error : &lowest.error));
    aff_error_clear(&lowest.error);
    return status;
}

aff_status aff_simulation_set_column(aff_simulation *simulation, aff_among among, const char *name,
                                     const void *values, aff_error *error) {
    column_job job = {.values = (char *)values};
    aff_status status = begin(simulation, among, "setting a column", name, true, &job, error);
    if (status == AFF_OK)
        status = stage(&job, error);
    for (size_t i = 0; job.staged && i < job.domain->tile_count; i++) {
        if (status == AFF_OK && job.staged[i])
            store_tile(&job, &job.domain->tiles[i], job.staged[i], &simulation->edits);
        free(job.staged[i]);
    }
    free((void *)job.staged);
    aff_id_order_free(&job.order);
    return status == AFF_OK && job.ranks ? aff_api_leave(simulation, status, error) : status;
}
