/* A run's first afflates. Each rank makes or reads a share of every population, and inserts it in batches. */
#include "population/populate.h"

#include "config/config.h"
#include "domain/balance.h"
#include "domain/faults.h"
#include "domain/migrants.h"
#include "population/chains.h"
#include "population/file.h"
#include "population/free_places.h"
#include "population/magnitudes.h"

#include <inttypes.h>
#include <omp.h>
#include <stdlib.h>
#include <string.h>

enum { BATCH = 1 << 18, MOST_PLANNED_SITES = 1 << 22 };

typedef struct populator {
    const aff_populate_input *input;
    aff_domain *domain; /* NULL when only checking */
    aff_counters *counters;
    aff_sites sites;
    aff_buffer batch;
    bool *is_given; /* by column, for the share in hand */
    aff_fault fault;
    /* Afflates inserted over all ranks: so far, before this population, and when last balanced. */
    uint64_t inserted, inserted_before, inserted_at_balance;
    double largest_weight; /* on this rank */
    aff_magnitudes *magnitudes;
    FILE *notes; /* held back until nothing can fail, so that a refusal is the only message */
} populator;

/* A rank's part of one population, or of all those in the start snapshot. */
typedef struct row_share {
    const aff_maker *maker;    /* NULL for the start snapshot */
    aff_population_file *file; /* NULL for that, and for a shape */
    const aff_sites *sites;    /* NULL unless the shape is a lattice */
    aff_id first_id, next_id;  /* of the population, and of this rank's next row */
    uint64_t left;
} row_share;

static aff_status blame(const aff_population *population, aff_status status, aff_error *error) {
    if (status != AFF_BAD_INPUT)
        return status;
    return aff_fail(error, status, "%s (the file of population.%s, %s)", aff_error_message(error),
                    population->name, population->place);
}

static aff_status count_population(const aff_populate_input *input, size_t index, uint64_t *count,
                                   aff_error *error) {
    const aff_population *population = &input->settings->populations[index];
    *count = population->count;
    if (!population->file &&
        !(input->model->walls && population->density > 0 && population->placement == AFF_SPREAD_RANDOM))
        return AFF_OK;
    aff_maker maker = aff_maker_make(input->settings, index);
    if (!population->file) {
        const uint64_t beads = AFF_MAX(population->chain, 1);
        const double share = aff_free_share(input->model->walls, &maker);
        *count = beads * (uint64_t)((double)*count / (double)beads * share + 0.5);
        return AFF_OK;
    }
    aff_population_file *file = NULL;
    aff_status status =
        aff_population_file_open(input->ranks, &maker, &input->model->layout, &file, count, error);
    aff_population_file_close(file);
    AFF_TRY(blame(population, status, error));
    aff_ranks_sum(input->ranks, count, 1);
    return AFF_OK;
}

static aff_status check_shape(const aff_populate_input *input, size_t index, aff_error *error) {
    const aff_population *population = &input->settings->populations[index];
    const bool is_drawn_at_first = population->count > 0 && !aff_start_has(input->start, index) &&
                                   !population->file && population->placement == AFF_SPREAD_RANDOM;
    if (!is_drawn_at_first && population->rate == 0)
        return AFF_OK;
    const aff_maker maker = aff_maker_make(input->settings, index);
    return aff_free_shape_check(input->model->walls, &maker, error);
}

/* Known here for files and branches too, and before any afflate is made. */
static aff_status check_traced(const aff_populate_input *input, const uint64_t *counts, aff_error *error) {
    const aff_settings *settings = input->settings;
    uint64_t initial = input->start ? aff_start_counters(input->start).initial : 0;
    for (size_t i = 0; i < settings->population_count; i++)
        initial += aff_start_has(input->start, i) ? 0 : counts[i];
    return aff_config_check_traced(
        settings, settings->trace_where ? 0 : AFF_MIN(settings->trace_sample, initial), error);
}

aff_status aff_populate_count(const aff_populate_input *input, uint64_t counts[AFF_MAX_POPULATIONS],
                              aff_error *error) {
    uint64_t total = 0;
    memset(counts, 0, AFF_MAX_POPULATIONS * sizeof *counts);
    if (input->start)
        AFF_TRY(aff_start_count(input->start, &input->model->layout, counts, error));
    for (size_t i = 0; i < input->settings->population_count; i++) {
        const aff_population *population = &input->settings->populations[i];
        if (!aff_start_has(input->start, i))
            AFF_TRY(count_population(input, i, &counts[i], error));
        if (counts[i] > AFF_MAX_AFFLATES - total)
            return aff_fail(error, AFF_BAD_INPUT,
                            "%s: population.%s takes the run past the limit of %" PRIu64 " afflates",
                            population->place, population->name, AFF_MAX_AFFLATES);
        total += counts[i];
        AFF_TRY(check_shape(input, i, error));
        const aff_maker maker = aff_maker_make(input->settings, i);
        if (!aff_start_has(input->start, i))
            AFF_TRY(aff_chains_check(input->model->walls, &maker, counts[i], error));
    }
    return check_traced(input, counts, error);
}

static aff_status blame_row(const populator *self, const row_share *part, aff_id id, aff_error *error) {
    if (!part->maker)
        return aff_fail(error, AFF_BAD_INPUT, "%s: afflate %" PRIu64 " %s", self->input->settings->start, id,
                        aff_error_message(error));
    aff_error_set(error, AFF_BAD_INPUT, "%sthe afflate %s",
                  part->maker->population->has_centre ? "once moved to 'centre', " : "",
                  aff_error_message(error));
    return aff_population_file_blame(part->file, error);
}

static aff_status read_batch(populator *self, const row_share *part, size_t count, char *records,
                             aff_error *error) {
    const aff_populate_input *input = self->input;
    const aff_walls *walls = input->model->walls;
    const aff_grid *grid = part->maker ? &part->maker->grid : &input->start->snapshot.grid;
    if (!part->maker)
        AFF_TRY(aff_start_read(input->start, &input->model->layout, count, records, error));
    for (size_t i = 0; i < count; i++) {
        aff_afflate *afflate = (aff_afflate *)(records + i * input->model->layout.record_size);
        if (part->file)
            AFF_TRY(aff_population_file_next(part->file, part->next_id + i, afflate, error));
        if (aff_free_afflate_check(walls, grid, afflate, error) != AFF_OK)
            return blame_row(self, part, afflate->id, error);
        aff_magnitudes_add(self->magnitudes, afflate);
    }
    return AFF_OK;
}

static void make_from_shape(const aff_model *model, const row_share *part, aff_id id, aff_afflate *afflate) {
    double point[3];
    afflate->id = id;
    if (part->sites)
        aff_sites_place(part->sites, part->maker, id - part->first_id, afflate->position, point);
    else
        aff_free_place(model->walls, omp_get_thread_num(), part->maker, id, afflate, point);
    aff_maker_complete(part->maker, point, afflate);
}

static aff_status make_batch(populator *self, const row_share *part, size_t count, aff_error *error) {
    size_t size = self->input->model->layout.record_size;
    char *records = aff_buffer_scratch(&self->batch, count * size);
    if (!records)
        return aff_out_of_memory(error, "new afflates");
    memset(records, 0, count * size);
    if (part->file || !part->maker)
        AFF_TRY(read_batch(self, part, count, records, error));
    if (!self->domain)
        return AFF_OK;
    const bool is_straight = part->maker && part->maker->population->chain_spacing > 0;
    if (is_straight)
        aff_chains_lay(self->input->model->walls, part->maker, part->next_id - part->first_id, part->next_id,
                       count, records, size, self->domain->threads);
    double largest = self->largest_weight;
#pragma omp parallel for num_threads(self->domain->threads) reduction(max : largest)
    for (size_t i = 0; i < count; i++) {
        aff_afflate *afflate = (aff_afflate *)(records + i * size);
        if (part->maker && !part->file && !is_straight)
            make_from_shape(self->input->model, part, part->next_id + i, afflate);
        largest = AFF_MAX(largest, afflate->weight);
    }
    self->largest_weight = largest;
    const aff_births births = {
        records,     count, &self->domain->layout, &self->domain->grid, self->is_given, self->counters->tick,
        &self->fault};
    aff_model_create(self->input->model, &births);
    return AFF_OK;
}

/*
 * Inserts a batch, and rebalances each time that the population has doubled, so that a concentrated one does
 * not pile onto one rank. Rebalancing is skipped until the new afflates are an eighth of a rank's share.
 */
static aff_status insert_batch(populator *self, size_t count, aff_error *error) {
    const aff_ranks *ranks = self->input->ranks;
    AFF_TRY(aff_domain_insert(self->domain, self->batch.bytes, count, AFF_OK, error));
    uint64_t added = count;
    aff_ranks_sum(ranks, &added, 1);
    self->inserted += added;
    uint64_t since = self->inserted - self->inserted_at_balance,
             share = self->inserted / (uint64_t)ranks->size;
    if (self->input->settings->balance_every == 0 || 2 * since < self->inserted - self->inserted_before ||
        since <= share / 8)
        return AFF_OK;
    self->inserted_at_balance = self->inserted;
    return aff_domain_balance(self->domain, error);
}

/*
 * A rank that meets a bad row goes on with empty batches, since a lower rank may yet meet an earlier one. The
 * first batch is small, for it lands before any balancing, perhaps all on one rank.
 */
static aff_status add_share(populator *self, row_share part, aff_error *error) {
    const aff_ranks *ranks = self->input->ranks;
    aff_status own = AFF_OK;
    size_t most = AFF_MAX(BATCH / (size_t)ranks->size, 1);
    self->inserted_before = self->inserted;
    if (self->domain)
        self->domain->may_come_sorted = part.file || !part.maker || part.sites;
    const aff_layout *layout = &self->input->model->layout;
    for (int i = AFF_BASE_COLUMNS; i < layout->count; i++)
        self->is_given[i] =
            part.maker ? part.file && aff_population_file_has_column(part.file, &layout->columns[i])
                       : aff_snapshot_find_column(&self->input->start->snapshot, &layout->columns[i]) >= 0;
    for (; aff_ranks_max(ranks, part.left) > 0; most = AFF_MIN(2 * most, BATCH)) {
        size_t count = AFF_MIN(part.left, most);
        if (count > 0 && (own = make_batch(self, &part, count, error)) != AFF_OK)
            count = part.left = 0;
        part.left -= count;
        part.next_id += count;
        if (!self->domain)
            continue;
        AFF_TRY(aff_bonds_fill(self->input->bonds, self->input->model,
                               part.maker ? part.maker->population->chain : 0, part.first_id,
                               self->batch.bytes, count, error));
        AFF_TRY(insert_batch(self, count, error));
    }
    if (!part.maker)
        return aff_start_end(self->input->start, layout, own, self->notes, error);
    return part.file ? aff_population_file_end(part.file, own, self->notes, error)
                     : aff_ranks_agree(ranks, own, error);
}

static aff_status add_file(populator *self, row_share *part, uint64_t total, aff_error *error) {
    const aff_ranks *ranks = self->input->ranks;
    AFF_TRY(aff_population_file_open(ranks, part->maker, &self->input->model->layout, &part->file,
                                     &part->left, error));
    uint64_t found = part->left;
    aff_ranks_sum(ranks, &found, 1);
    if (found != total)
        return aff_fail(error, AFF_BAD_INPUT, "%s: changed while it was being read",
                        part->maker->population->file);
    part->next_id += aff_ranks_sum_below(ranks, part->left);
    AFF_TRY(aff_population_file_begin(part->file, self->input->ranks, part->next_id, error));
    return add_share(self, *part, error);
}

static aff_status add_population(populator *self, size_t index, uint64_t total, aff_error *error) {
    const aff_ranks *ranks = self->input->ranks;
    aff_maker maker = aff_maker_make(self->input->settings, index);
    row_share part = {
        .maker = &maker, .first_id = self->counters->next_id, .next_id = self->counters->next_id};
    self->counters->next_id += total;
    self->counters->afflates += total;
    self->counters->initial += total;
    if (maker.population->file) {
        aff_status status = add_file(self, &part, total, error);
        aff_population_file_close(part.file);
        return blame(maker.population, status, error);
    }
    part.sites = maker.population->placement == AFF_SPREAD_LATTICE ? &self->sites : NULL;
    const aff_part own = aff_own_part(ranks, total);
    part.next_id += own.first;
    part.left = own.count;
    if (part.sites) {
        const uint64_t stride = self->domain ? 1 : total / MOST_PLANNED_SITES * 2 + 1;
        aff_status status = aff_free_lattice_check(self->input->model->walls, part.sites, &maker, own.first,
                                                   own.end, stride, error);
        AFF_TRY(aff_ranks_agree(ranks, status, error));
    }
    return self->domain ? add_share(self, part, error) : AFF_OK;
}

aff_status aff_populate_bound_weights(const aff_settings *settings, aff_counters *counters,
                                      aff_error *error) {
    const double allowed = (float)settings->largest_weight;
    if (allowed > 0 && allowed < counters->largest_weight)
        return aff_fail(error, AFF_BAD_INPUT,
                        "ambient.largest_weight is %g, but the populations' weights reach %g", allowed,
                        counters->largest_weight);
    counters->largest_weight = AFF_MAX(counters->largest_weight, allowed);
    return AFF_OK;
}

static aff_status deal_sites(populator *self, const uint64_t counts[AFF_MAX_POPULATIONS], aff_error *error) {
    const aff_populate_input *input = self->input;
    uint64_t made[AFF_MAX_POPULATIONS];
    for (size_t i = 0; i < AFF_MAX_POPULATIONS; i++)
        made[i] = aff_start_has(input->start, i) ? 0 : counts[i];
    return aff_ranks_agree(input->ranks, aff_sites_deal(&self->sites, input->settings, made, error), error);
}

static aff_status add_all(populator *self, const uint64_t counts[AFF_MAX_POPULATIONS], aff_error *error) {
    const aff_settings *settings = self->input->settings;
    const aff_start *start = self->input->start;
    *self->counters = start ? aff_start_counters(start) : (aff_counters){.next_id = settings->first_id};
    self->largest_weight = self->counters->largest_weight;
    AFF_TRY(deal_sites(self, counts, error));
    if (start)
        AFF_TRY(add_share(self, (row_share){.left = start->rows.count}, error));
    for (size_t i = 0; i < settings->population_count; i++) {
        if (!aff_start_has(start, i))
            AFF_TRY(add_population(self, i, counts[i], error));
        if (settings->populations[i].rate > 0)
            self->largest_weight = AFF_MAX(self->largest_weight, (float)settings->populations[i].weight.high);
    }
    MPI_Allreduce(&self->largest_weight, &self->counters->largest_weight, 1, MPI_DOUBLE, MPI_MAX,
                  self->input->ranks->comm);
    AFF_TRY(aff_fault_agree(self->input->ranks, &self->fault, error));
    fputs(aff_bonds_notes(self->input->bonds), self->notes);
    return aff_populate_bound_weights(settings, self->counters, error);
}

aff_status aff_populate(const aff_populate_input *input, const uint64_t counts[AFF_MAX_POPULATIONS],
                        aff_domain *domain, aff_counters *counters, aff_error *error) {
    char *notes = NULL;
    size_t length = 0;
    populator self = {.input = input,
                      .domain = domain,
                      .counters = counters,
                      .is_given = calloc((size_t)input->model->layout.count, sizeof(bool)),
                      .magnitudes = aff_magnitudes_create(input->settings),
                      .notes = open_memstream(&notes, &length)};
    aff_status status =
        self.is_given && self.magnitudes && self.notes ? AFF_OK : aff_out_of_memory(error, "new afflates");
    status = aff_ranks_agree(input->ranks, status, error);
    if (status == AFF_OK)
        status = add_all(&self, counts, error);
    if (self.notes && fclose(self.notes) == 0 && status == AFF_OK && input->ranks->rank == 0)
        fputs(notes, stderr);
    if (status == AFF_OK)
        aff_magnitudes_warn(self.magnitudes, input->ranks);
    free(notes);
    free(self.magnitudes);
    free(self.is_given);
    aff_error_clear(&self.fault.error);
    aff_sites_free(&self.sites);
    aff_buffer_free(&self.batch);
    return status;
}
