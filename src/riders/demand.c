#include "riders/demand.h"

#include <stdio.h>
#include <stdlib.h>

static int compare(double a, double b) {
    return (a > b) - (a < b);
}

static int by_members(const void *first, const void *second) {
    const aff_demand_row *a = first, *b = second;
    return 8 * compare(a->population, b->population) + 4 * compare(a->to, b->to) +
           2 * compare(a->from, b->from) + compare(a->trips, b->trips);
}

void aff_demand_sort(aff_demand *demand) {
    if (demand->rows.size)
        qsort(demand->rows.bytes, aff_demand_count(demand), sizeof(aff_demand_row), by_members);
}

void aff_demand_mark_goals(const aff_demand *demand, bool *is_goal) {
    const aff_demand_row *rows = aff_demand_rows(demand);
    double marked = -1;
    for (size_t i = 0; i < aff_demand_count(demand); i++) {
        const aff_members goals = aff_zones_members(&demand->zones, (uint32_t)rows[i].to);
        if (rows[i].to == marked || (rows[i].from == rows[i].to && goals.count == 1))
            continue;
        for (uint32_t k = 0; k < goals.count; k++)
            is_goal[goals.destinations[k]] = true;
        marked = rows[i].to;
    }
}

/* Of one population's table. */
typedef struct sifting {
    double kept_trips, lost_trips;
    size_t in_place, unrouted;
} sifting;

static bool keeps(sifting *self, const aff_demand_row *row, const aff_zones *zones,
                  const aff_routes *routes) {
    const uint32_t from = (uint32_t)row->from, to = (uint32_t)row->to;
    const bool has_route = aff_zones_have_route(zones, routes, from, to);
    *(has_route ? &self->kept_trips : &self->lost_trips) += row->trips;
    self->in_place += from == to && !has_route;
    self->unrouted += from != to && !has_route;
    return has_route;
}

static aff_status report(const sifting *found, const aff_population *population, bool warns,
                         aff_error *error) {
    if (found->kept_trips == 0)
        return aff_fail(error, AFF_BAD_INPUT, "%s: population.%s has nowhere to go: no row has trips%s",
                        population->demand, population->name,
                        found->lost_trips > 0 ? " between two different places that have a route" : "");
    if (found->lost_trips > 0 && warns)
        fprintf(stderr,
                "afflate: warning: %s: population.%s leaves out %.3g%% of the trips: %zu row%s from a place "
                "to itself, and %zu with no route\n",
                population->demand, population->name,
                100 * found->lost_trips / (found->lost_trips + found->kept_trips), found->in_place,
                found->in_place == 1 ? "" : "s", found->unrouted);
    return AFF_OK;
}

aff_status aff_demand_settle(aff_demand *demand, const aff_settings *settings, const aff_routes *routes,
                             bool warns, aff_error *error) {
    aff_demand_row *rows = aff_demand_rows(demand);
    const size_t count = aff_demand_count(demand);
    demand->trips_through = calloc(count + 1, sizeof *demand->trips_through);
    if (!demand->trips_through)
        return aff_out_of_memory(error, "the demand");
    size_t kept = 0;
    for (size_t population = 0, at = 0; population < settings->population_count; population++) {
        sifting found = {0};
        for (; at < count && (size_t)rows[at].population == population; at++)
            if (keeps(&found, &rows[at], &demand->zones, routes)) {
                demand->trips_through[kept] = found.kept_trips;
                rows[kept++] = rows[at];
            }
        demand->first_row[population + 1] = kept;
        if (settings->populations[population].demand)
            AFF_TRY(report(&found, &settings->populations[population], warns, error));
    }
    demand->rows.size = kept * sizeof *rows;
    return AFF_OK;
}

const aff_demand_row *aff_demand_draw(const aff_demand *demand, size_t population, uint64_t random) {
    size_t row = demand->first_row[population];
    const size_t end = demand->first_row[population + 1];
    const double trip = (double)(random >> 11) * 0x1p-53 * demand->trips_through[end - 1];
    for (size_t count = end - row; count > 1; count -= count / 2)
        row += demand->trips_through[row + count / 2 - 1] <= trip ? count / 2 : 0;
    return aff_demand_rows(demand) + row;
}

void aff_demand_free(aff_demand *demand) {
    aff_buffer_free(&demand->rows);
    aff_zones_free(&demand->zones);
    free(demand->trips_through);
    demand->trips_through = NULL;
}
