/* Choosing the neighbour lists' skin from how the last ones fared. It changes the speed, and no result. */
#ifndef AFF_DOMAIN_SKIN_H
#define AFF_DOMAIN_SKIN_H

#include <stdbool.h>
#include <stdint.h>

/** Start with {0}. */
typedef struct aff_skin_tuner {
    bool is_forced;
    float skin;          /* for the next lists, in regions */
    uint64_t next_probe; /* with no skin, the tick at which to measure the drift again */
    uint64_t probe_gap;
    uint64_t last_break, between_breaks; /* in ticks */
} aff_skin_tuner;

/** What became of one listing. */
typedef struct aff_list_record {
    uint64_t tick, age; /* when it ended, and the ticks that it served */
    bool was_broken;    /* by anything but drift: a death, an emission, an output */
    double drift;       /* the largest, in regions */
    double pairs;       /* of an afflate, within the range */
} aff_list_record;

void aff_skin_tune(aff_skin_tuner *tuner, int dimensions, double range, aff_list_record last);

#endif
