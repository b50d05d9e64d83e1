/* Origin-destination tables, from whose rows riders draw their first journeys. */
#ifndef AFF_RIDERS_DEMAND_H
#define AFF_RIDERS_DEMAND_H

#include "core/settings.h"
#include "riders/zones.h"

/** All are doubles, so that a checkpoint holds the rows as one array. The first three are indices, and `to`
 * and `from` are places: see zones.h. */
typedef struct aff_demand_row {
    double population, to, from, trips;
} aff_demand_row;

/** The rows of all populations. Start with {0}. */
typedef struct aff_demand {
    aff_buffer rows;
    aff_zones zones;
    /* Once it is settled: */
    size_t first_row[AFF_MAX_POPULATIONS + 1]; /* by population, and one more */
    double *trips_through;                     /* by row: its trips and its population's earlier ones */
} aff_demand;

static inline size_t aff_demand_count(const aff_demand *demand) {
    return demand->rows.size / sizeof(aff_demand_row);
}

static inline aff_demand_row *aff_demand_rows(const aff_demand *demand) {
    return (aff_demand_row *)demand->rows.bytes;
}

/** By their members in turn, so that the order of a file's rows changes no result. */
void aff_demand_sort(aff_demand *demand);

/** Marks the destinations that the sorted rows may send a rider to. */
void aff_demand_mark_goals(const aff_demand *demand, bool *is_goal);

/**
 * Takes out the sorted rows that cannot be travelled, and with `warns` says so. Refuses a population that is
 * left with none.
 */
aff_status aff_demand_settle(aff_demand *demand, const aff_settings *settings, const aff_routes *routes,
                             bool warns, aff_error *error);

/** One of the population's rows, in proportion to their trips, by 64 random bits. */
const aff_demand_row *aff_demand_draw(const aff_demand *demand, size_t population, uint64_t random);

void aff_demand_free(aff_demand *demand);

#endif
