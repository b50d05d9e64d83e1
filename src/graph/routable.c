/*
 * Reaching is not transitive, since a route may arrive on a two-way section facing the wrong way to go on. So
 * that not every pair need be tried, most destinations are settled in linear time:
 *  - those that lead both to and from one component, the hub, all reach each other;
 *  - those with no route to or from one destination in the hub have their fault already;
 *  - those along one unbranched two-way line all fare alike, and one stands for the rest.
 * What is left is followed exactly, 64 destinations at a time as the bits of a word.
 */
#include "graph/routable.h"

#include "core/buffer.h"
#include "graph/components.h"

#include <stdlib.h>
#include <string.h>

enum { BATCH = 64 };
enum { FROM_HUB = 1, TO_HUB = 2, FROM_REFERENCE = 4, TO_REFERENCE = 8 };

typedef struct survey {
    const aff_graph *graph;
    aff_faults *faults;
    aff_network network;
    aff_components components;
    uint64_t *marks;     /* by component */
    uint32_t *unsettled; /* destinations, one for each line */
    uint32_t unsettled_count;
    uint32_t *next_on_line; /* by destination: a list that starts at the one that stands for the line */
    bool *is_on_a_list;     /* by section */
} survey;

static const uint32_t *components_of(const survey *self, uint32_t destination) {
    return &self->components.of_way[2 * (size_t)self->network.destination_sections[destination]];
}

static uint64_t marks_of(const survey *self, uint32_t destination) {
    const uint32_t *pair = components_of(self, destination);
    return self->marks[pair[0]] | self->marks[pair[1]];
}

static void mark(const survey *self, uint32_t destination, uint64_t bits) {
    for (int side = 0; side < 2; side++)
        self->marks[components_of(self, destination)[side]] |= bits;
}

static void clear_marks(const survey *self) {
    memset(self->marks, 0, self->components.count * sizeof *self->marks);
}

/* Carries the marks among `bits` to all the components downstream of them, or upstream. */
static void spread(const survey *self, bool downstream, uint64_t bits) {
    const aff_components *components = &self->components;
    for (size_t i = 0; i < components->move_count; i++) {
        const uint32_t *move = components->moves[downstream ? components->move_count - 1 - i : i];
        self->marks[move[downstream]] |= self->marks[move[!downstream]] & bits;
    }
}

static void report(const survey *self, uint32_t destination, uint32_t other, bool is_origin) {
    aff_graph_fault fault = {.test = AFF_GRAPH_ROUTABLE,
                             .kind = AFF_GRAPH_DESTINATION,
                             .id = aff_destination_at(self->graph, destination)->entity.id,
                             .slot = AFF_NO_SLOT};
    aff_faults_add(self->faults, fault,
                   is_origin ? "no route leads from it to %q" : "no route leads to it from %q",
                   aff_destination_at(self->graph, other)->entity.id);
}

/* Marks the component with the most destinations that lead anywhere, and one of those, which it returns. */
static uint32_t mark_hub(const survey *self) {
    uint32_t hub = components_of(self, 0)[0], reference = 0;
    uint64_t most = 0;
    for (uint32_t i = 0; i < self->network.destination_count; i++)
        for (uint32_t side = 0; side < 2; side++) {
            uint32_t way = 2 * self->network.destination_sections[i] + side;
            uint32_t component = self->components.of_way[way];
            if (self->network.next[way] != AFF_NO_INDEX && ++self->marks[component] > most) {
                most = self->marks[component];
                hub = component;
                reference = i;
            }
        }
    clear_marks(self);
    self->marks[hub] = FROM_HUB | TO_HUB;
    mark(self, reference, FROM_REFERENCE | TO_REFERENCE);
    return reference;
}

/* Lists the destinations on the line through `first`, which goes on for as long as a move can be reversed. */
static void list_line(const survey *self, uint32_t first) {
    const uint32_t *next = self->network.next;
    uint32_t start = self->network.destination_sections[first], *tail = &self->next_on_line[first];
    self->is_on_a_list[start] = true;
    for (uint32_t side = 0; side < 2; side++)
        for (uint32_t way = 2 * start + side; !(next[way] & AFF_FORK) && next[next[way] ^ 1] == (way ^ 1) &&
                                              !self->is_on_a_list[next[way] / 2];) {
            way = next[way];
            self->is_on_a_list[way / 2] = true;
            const aff_graph_destination *passed = aff_section_at(self->graph, way / 2)->destination;
            if (passed) {
                *tail = passed->entity.index;
                tail = &self->next_on_line[*tail];
            }
        }
    *tail = AFF_NO_INDEX;
}

static void settle_most(survey *self) {
    uint32_t reference = mark_hub(self);
    spread(self, true, FROM_HUB | FROM_REFERENCE);
    spread(self, false, TO_HUB | TO_REFERENCE);
    for (uint32_t i = 0; i < self->network.destination_count; i++) {
        uint64_t lacks = ~marks_of(self, i);
        if (lacks & TO_REFERENCE)
            report(self, i, reference, true);
        if (lacks & FROM_REFERENCE)
            report(self, i, reference, false);
        if (!(lacks & (TO_REFERENCE | FROM_REFERENCE)) && (lacks & (TO_HUB | FROM_HUB)) &&
            !self->is_on_a_list[self->network.destination_sections[i]]) {
            self->unsettled[self->unsettled_count++] = i;
            list_line(self, i);
        }
    }
}

static void follow_batch(const survey *self, const uint32_t *batch, uint32_t count, bool downstream) {
    clear_marks(self);
    uint64_t unreported = 0;
    for (uint32_t bit = 0; bit < count; bit++) {
        unreported |= UINT64_C(1) << bit;
        mark(self, batch[bit], UINT64_C(1) << bit);
    }
    spread(self, downstream, UINT64_MAX);
    for (uint32_t other = 0; unreported && other < self->network.destination_count; other++) {
        uint64_t cut_off = unreported & ~marks_of(self, other);
        for (unreported ^= cut_off; cut_off; cut_off &= cut_off - 1)
            for (uint32_t i = batch[__builtin_ctzll(cut_off)]; i != AFF_NO_INDEX; i = self->next_on_line[i])
                report(self, i, other, downstream);
    }
}

static aff_status prepare(survey *self, aff_graph *graph, aff_error *error) {
    AFF_TRY(aff_network_build(&self->network, graph, error));
    bool has_components = aff_components_find(&self->components, &self->network);
    self->marks = calloc((size_t)self->components.count + 1, sizeof *self->marks);
    self->unsettled = calloc(self->network.destination_count, sizeof *self->unsettled);
    self->next_on_line = calloc(self->network.destination_count, sizeof *self->next_on_line);
    self->is_on_a_list = calloc(self->network.way_count / 2, sizeof *self->is_on_a_list);
    if (!has_components || !self->marks || !self->unsettled || !self->next_on_line || !self->is_on_a_list)
        return aff_out_of_memory(error, "checking the routes");
    return AFF_OK;
}

static void release(survey *self) {
    aff_network_free(&self->network);
    aff_components_free(&self->components);
    free(self->marks);
    free(self->unsettled);
    free(self->next_on_line);
    free(self->is_on_a_list);
}

aff_status aff_graph_check_routable(aff_graph *graph, aff_faults *faults, aff_error *error) {
    if (aff_graph_count(graph, AFF_GRAPH_DESTINATION) < 2)
        return AFF_OK;
    survey self = {.graph = graph, .faults = faults};
    aff_status status = prepare(&self, graph, error);
    if (status == AFF_OK)
        settle_most(&self);
    for (uint32_t first = 0; first < self.unsettled_count; first += BATCH) {
        uint32_t count = AFF_MIN(self.unsettled_count - first, BATCH);
        follow_batch(&self, self.unsettled + first, count, true);
        follow_batch(&self, self.unsettled + first, count, false);
    }
    release(&self);
    return status;
}

/* No such mark has all the bits of another. */
static uint64_t own_mark(uint32_t destination) {
    return (uint64_t)destination << 32 | (uint32_t)~destination;
}

aff_status aff_graph_find_journey(aff_graph *graph, bool *found, aff_error *error) {
    *found = false;
    if (aff_graph_count(graph, AFF_GRAPH_DESTINATION) < 2)
        return AFF_OK;
    survey self = {.graph = graph};
    aff_status status = prepare(&self, graph, error);
    if (status == AFF_OK) {
        for (uint32_t i = 0; i < self.network.destination_count; i++)
            mark(&self, i, own_mark(i));
        spread(&self, false, UINT64_MAX);
        for (uint32_t i = 0; i < self.network.destination_count; i++)
            *found |= marks_of(&self, i) != own_mark(i);
    }
    release(&self);
    return status;
}
