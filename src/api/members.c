/* Adding afflates to the public simulation, and removing them. */
#include "api/values.h"
#include "domain/faults.h"
#include "domain/id_order.h"
#include "domain/listing.h"
#include "domain/rehome.h"
#include "population/free_places.h"

#include <inttypes.h>

typedef struct addition {
    const aff_sim *sim;
    aff_maker maker;
    aff_api_column columns[AFF_MOST_API_COLUMNS]; /* that are given */
    const char *values[AFF_MOST_API_COLUMNS];
    size_t column_count, position; /* the index of that one */
    bool *is_given;                /* by column of the layout */
    aff_api_column speed, weight;
    aff_buffer records; /* this rank's share */
    aff_edits edits;
} addition;

static aff_status find_population(const aff_simulation *simulation, const char *name, addition *self,
                                  aff_error *error) {
    const aff_settings *settings = simulation->sim->settings;
    const size_t index = aff_population_index(settings, name);
    if (index == settings->population_count)
        return aff_api_refuse_name(simulation, "population", name, aff_simulation_population, error);
    if (aff_population_rides(&settings->populations[index]))
        return aff_fail(error, AFF_BAD_INPUT,
                        "nobody can be added to population.%s, since riders set out from their origins",
                        name);
    self->maker = aff_maker_make(settings, index);
    return AFF_OK;
}

static aff_status find_columns(const aff_simulation *simulation, const aff_column_values *given, size_t count,
                               addition *self, aff_error *error) {
    self->is_given = calloc((size_t)simulation->sim->model.layout.count, sizeof *self->is_given);
    if (!self->is_given)
        return aff_out_of_memory(error, "new afflates");
    self->is_given[AFF_COLUMN_POPULATION] = true;
    for (; self->column_count < count; self->column_count++, given++) {
        aff_api_column *column = &self->columns[self->column_count];
        AFF_TRY(aff_api_column_find(simulation, given->name, true, column, error));
        if (self->is_given[column->first])
            return aff_fail(error, AFF_BAD_INPUT, "the new afflates' %s is given twice", given->name);
        memset(self->is_given + column->first, true, column->form->width);
        self->values[self->column_count] = given->values;
        if (column->first == AFF_COLUMN_POSITION)
            self->position = self->column_count;
    }
    if (!self->is_given[AFF_COLUMN_POSITION])
        return aff_fail(error, AFF_BAD_INPUT, "new afflates need a position");
    AFF_TRY(aff_api_column_find(simulation, "speed", true, &self->speed, error));
    return aff_api_column_find(simulation, "weight", true, &self->weight, error);
}

static aff_status take_values(const addition *self, size_t index, uint64_t row, char *record,
                              aff_error *error) {
    const aff_api_column *column = &self->columns[index];
    aff_cell cell = {.bytes = {0}};
    AFF_TRY(aff_api_convert(column, self->values[index] + row * column->row_size, self->maker.index, &cell,
                            error));
    for (size_t axis = 0; axis < column->form->width; axis++)
        memcpy(record + self->sim->model.layout.columns[column->first + (int)axis].offset,
               cell.bytes + axis * column->stored_size, column->stored_size);
    return AFF_OK;
}

static aff_status make_one(addition *self, uint64_t row, aff_afflate *afflate, aff_error *error) {
    const aff_api_column *position = &self->columns[self->position];
    afflate->id = self->sim->counters.next_id + row;
    afflate->position[2] = aff_maker_position(&self->maker, 2, 0.5);
    AFF_TRY(take_values(self, self->position, row, (char *)afflate, error));
    AFF_TRY(aff_free_afflate_check(self->sim->model.walls, &self->maker.grid, afflate, error));
    double point[3] = {0};
    memcpy(point, self->values[self->position] + row * position->row_size, position->row_size);
    aff_maker_complete(&self->maker, point, afflate);
    for (size_t i = 0; i < self->column_count; i++)
        if (i != self->position)
            AFF_TRY(take_values(self, i, row, (char *)afflate, error));
    /* The keys of a population that has a file or starts empty may never have been held to the limits. */
    aff_cell unused;
    AFF_TRY(aff_api_convert(&self->speed, &afflate->speed, self->maker.index, &unused, error));
    AFF_TRY(aff_api_convert(&self->weight, &afflate->weight, self->maker.index, &unused, error));
    aff_api_note(&self->speed, afflate->speed, &self->edits);
    aff_api_note(&self->weight, afflate->weight, &self->edits);
    return AFF_OK;
}

static aff_status make_share(addition *self, uint64_t count, aff_fault *fault, aff_error *error) {
    const aff_domain *domain = self->sim->domain;
    const aff_part own = aff_own_part(domain->ranks, count);
    const uint64_t first = own.first, share = own.count;
    const size_t size = domain->layout.record_size;
    char *records = aff_buffer_extend(&self->records, share * size);
    if (!records)
        return aff_out_of_memory(error, "new afflates");
    memset(records, 0, share * size);
    for (uint64_t i = 0; i < share; i++)
        if (make_one(self, first + i, (aff_afflate *)(records + i * size), error) != AFF_OK)
            return aff_fail(error, AFF_BAD_INPUT, "the new afflate of row %" PRIu64 " %s", first + i,
                            aff_error_message(error));
    aff_model_create(domain->model, &(aff_births){records, share, &domain->layout, &domain->grid,
                                                  self->is_given, domain->tick, fault});
    return AFF_OK;
}

static aff_status prepare(const aff_simulation *simulation, const char *population, uint64_t count,
                          const aff_column_values *columns, size_t column_count, addition *self,
                          aff_error *error) {
    self->sim = simulation->sim;
    AFF_TRY(find_population(simulation, population, self, error));
    if (count > AFF_MAX_AFFLATES - self->sim->counters.afflates)
        return aff_fail(error, AFF_BAD_INPUT, "%" PRIu64 " more afflates would pass the limit of %" PRIu64,
                        count, AFF_MAX_AFFLATES);
    aff_fault fault = {0};
    aff_status status = find_columns(simulation, columns, column_count, self, error);
    if (status == AFF_OK)
        status = make_share(self, count, &fault, error);
    status = aff_ranks_agree(&simulation->ranks, status, error);
    if (status == AFF_OK && aff_fault_agree(&simulation->ranks, &fault, error) != AFF_OK)
        status = aff_fail(error, AFF_BAD_INPUT, "%s", aff_error_message(error));
    aff_error_clear(&fault.error);
    return status;
}

static aff_status insert(aff_simulation *simulation, const addition *self, uint64_t count, aff_error *error) {
    aff_sim *sim = simulation->sim;
    AFF_TRY(aff_domain_settle(sim->domain, error));
    AFF_TRY(aff_domain_insert_all(sim->domain, &self->records, error));
    sim->counters.next_id += count;
    sim->counters.emitted += count;
    sim->counters.afflates += count;
    simulation->edits = self->edits;
    simulation->edits.any = count > 0;
    simulation->edits.added = count;
    return AFF_OK;
}

aff_status aff_simulation_add(aff_simulation *simulation, const char *population, uint64_t count,
                              const aff_column_values *columns, size_t column_count, uint64_t *first_id,
                              aff_error *error) {
    uint64_t hash = aff_hash_text(count, population);
    for (size_t i = 0; i < column_count; i++)
        hash = aff_api_hash(simulation, aff_hash_text(hash, columns[i].name), columns[i].values,
                            count * aff_api_settable_bytes(simulation, columns[i].name));
    AFF_TRY(aff_api_enter(simulation, "adding afflates", hash, error));
    *first_id = simulation->sim->counters.next_id;
    addition self = {0};
    aff_status status = prepare(simulation, population, count, columns, column_count, &self, error);
    if (status == AFF_OK)
        status = aff_api_risk(simulation, insert(simulation, &self, count, error));
    free(self.is_given);
    aff_buffer_free(&self.records);
    return aff_api_leave(simulation, status, error);
}

/* The ids to remove, each once and in order, and what has been found of each. */
typedef struct removal {
    aff_id *ids;
    uint8_t *marks;
    size_t count;
} removal;

enum { IS_FOUND = 1, IS_BONDED = 2 };

/* The afflate's index among them, or their count. */
static size_t index_of(const removal *self, aff_id id) {
    const size_t index = aff_ids_below(self->ids, self->count, id);
    return index < self->count && self->ids[index] == id ? index : self->count;
}

static aff_status check_removal(const aff_simulation *simulation, removal *self, aff_error *error) {
    const aff_domain *domain = simulation->sim->domain;
    const aff_bond_columns *bonds = &domain->model->bonds;
    AFF_FOR_AWAKE (i, domain)
        for (aff_slot slot = 0; slot < domain->tiles[i].count; slot++) {
            const aff_tile *tile = &domain->tiles[i];
            const bool is_bonded =
                bonds->most > 0 && ((const aff_id *)aff_tile_column(tile, bonds->first_partner))[slot];
            self->marks[index_of(self, tile->afflates.id[slot])] = is_bonded ? IS_BONDED : IS_FOUND;
        }
    aff_api_merge(simulation, self->marks, self->count);
    for (size_t i = 0; i < self->count; i++)
        if (self->marks[i] != IS_FOUND)
            return aff_fail(error, AFF_BAD_INPUT, "afflate %" PRIu64 " cannot be removed: %s", self->ids[i],
                            self->marks[i] ? "it has a bond" : "there is none with that id");
    return AFF_OK;
}

static aff_status remove_listed(aff_simulation *simulation, removal *self, aff_error *error) {
    aff_sim *sim = simulation->sim;
    AFF_TRY(check_removal(simulation, self, error));
    AFF_TRY(aff_api_risk(simulation, aff_domain_settle(sim->domain, error)));
    AFF_FOR_AWAKE (i, sim->domain) {
        aff_tile *tile = &sim->domain->tiles[i];
        for (aff_slot slot = tile->count; slot-- > 0;)
            if (index_of(self, tile->afflates.id[slot]) < self->count)
                aff_tile_remove(tile, slot, aff_tile_region_of(tile, slot));
    }
    sim->counters.escaped += self->count;
    sim->counters.afflates -= self->count;
    simulation->edits.any = true;
    return AFF_OK;
}

aff_status aff_simulation_remove(aff_simulation *simulation, const uint64_t *ids, size_t count,
                                 aff_error *error) {
    AFF_TRY(aff_api_enter(simulation, "removing afflates",
                          aff_api_hash(simulation, 0, ids, count * sizeof *ids), error));
    if (count == 0)
        return AFF_OK;
    removal self = {calloc(count, sizeof *ids), calloc(count + 1, 1), 0};
    aff_status status = aff_all_have_room(&simulation->ranks, self.ids && self.marks, "the ids", error);
    if (status == AFF_OK) {
        aff_ids_sort_in_place(memcpy(self.ids, ids, count * sizeof *ids), count);
        for (size_t i = 0; i < count; i++)
            if (self.count == 0 || self.ids[i] != self.ids[self.count - 1])
                self.ids[self.count++] = self.ids[i];
        status = remove_listed(simulation, &self, error);
    }
    free(self.ids);
    free(self.marks);
    return aff_api_leave(simulation, status, error);
}
