/* What setting riders up and moving them share. */
#ifndef AFF_RIDERS_STATE_H
#define AFF_RIDERS_STATE_H

#include "riders/rails.h"
#include "riders/riders.h"
#include "riders/routes.h"

/* Widest first, so that a record has no gaps, but for the one that only some runs have. */
enum aff_rider_column {
    AFF_RIDER_PROGRESS,  /* the distance come since entering the section */
    AFF_RIDER_DEPARTURE, /* the tick at which it was last at an origin */
    AFF_RIDER_SECTION,
    AFF_RIDER_DESTINATION,
    AFF_RIDER_BACKWARD,
    AFF_RIDER_ORIGIN, /* with output.trips; AFF_NO_INDEX if it is not known */
    AFF_RIDER_COLUMNS
};

typedef struct aff_itinerary {
    bool rides, continues, has_demand;
    uint32_t from, to; /* destinations; AFF_NO_INDEX for any */
} aff_itinerary;

/** What rules read of the track. */
typedef struct aff_readings {
    size_t width;  /* of a row of `values`; 0 if no rule reads the track */
    float *values; /* by section, and one more for free afflates: its length, then its keys or NaN */
    /* A total, or -1 if unread. By section: the riders going forward, and above those 32 bits the others. */
    int crowds;
    int lanes;
} aff_readings;

/** One worker's, in this tick. */
typedef struct aff_ended_trips {
    _Alignas(AFF_CACHE_LINE) aff_buffer list;
    bool is_short_of_memory;
} aff_ended_trips;

struct aff_riders {
    uint64_t seed;
    int threads;
    aff_itinerary itineraries[AFF_MAX_POPULATIONS + 1];
    int first_column;
    size_t offsets[AFF_RIDER_COLUMNS];
    aff_use uses[AFF_RIDER_COLUMNS];
    uint32_t section_count;
    uint32_t *next, *branch_ways, *destination_sections; /* as in aff_network */
    aff_rails rails;
    aff_routes routes;
    uint64_t *tallies;
    size_t worker_words; /* whole cache lines */
    const aff_demand *demand;
    aff_readings readings;
    aff_ended_trips *ended; /* by worker; NULL without output.trips */
};

typedef struct aff_rider_columns {
    double *progress;
    uint64_t *departure;
    uint32_t *section, *destination;
    uint8_t *backward;
} aff_rider_columns;

static inline aff_rider_columns aff_rider_columns_of(const aff_riders *riders, const aff_tile *tile) {
    void *added[AFF_RIDER_ORIGIN];
    for (int i = 0; i < AFF_RIDER_ORIGIN; i++)
        added[i] = aff_tile_column(tile, riders->first_column + i);
    return (aff_rider_columns){added[AFF_RIDER_PROGRESS], added[AFF_RIDER_DEPARTURE],
                               added[AFF_RIDER_SECTION], added[AFF_RIDER_DESTINATION],
                               added[AFF_RIDER_BACKWARD]};
}

static inline bool aff_rides(const aff_riders *riders, const aff_tile *tile, aff_slot slot) {
    return riders->itineraries[tile->afflates.population[slot]].rides;
}

/* readings.c */

/** Adds the stage that gives the rules their readings, if they take any. With `warns`, names idle keys. */
aff_status aff_readings_join(aff_riders *riders, const aff_settings *settings, const aff_router *router,
                             bool warns, aff_model *model, aff_error *error);

void aff_readings_free(aff_readings *readings);

#endif
