/* The snapshot that run.start names, whose afflates a branch takes over as they are. */
#ifndef AFF_POPULATION_START_H
#define AFF_POPULATION_START_H

#include "domain/domain.h"
#include "store/reader.h"

#include <stdio.h>

/** Start with {0}. */
typedef struct aff_start {
    const aff_ranks *ranks;
    const aff_settings *settings;
    aff_snapshot snapshot;
    aff_settings before;                        /* those of the run that wrote it */
    uint8_t population_of[AFF_MAX_POPULATIONS]; /* this run's index for each of the snapshot's */
    bool has[AFF_MAX_POPULATIONS];              /* for each of this run's populations */
    aff_part rows;                              /* this rank's */
    uint64_t next;
    aff_row_sums sums;
    bool has_checked_meshes;
} aff_start;

/**
 * Collective. Opens settings->start, and refuses it if this run cannot go on from it. Here and below, a
 * damaged file is bad input. Close it afterwards, on failure too.
 */
aff_status aff_start_open(aff_start *start, const aff_ranks *ranks, const aff_settings *settings,
                          aff_error *error);
void aff_start_close(aff_start *start);

/** Takes NULL for a run that starts at tick 0. */
static inline bool aff_start_has(const aff_start *start, size_t population) {
    return start && start->has[population];
}

/** Whether a field is an evolving one that the snapshot holds; a fixed one is physics, and starts anew. Takes
 * NULL too. */
bool aff_start_has_field(const aff_start *start, const aff_region_field *field);

/** Collective. */
aff_status aff_start_load_field(aff_start *start, aff_domain *domain, int field, aff_error *error);

/** Collective. Adds the size of each population that the snapshot has to `counts`, unless its attributes do
 * not fit `layout`. */
aff_status aff_start_count(aff_start *start, const aff_layout *layout, uint64_t counts[AFF_MAX_POPULATIONS],
                           aff_error *error);

/** Reads this rank's next rows as records of `layout`. A column that the snapshot lacks is 0. */
aff_status aff_start_read(aff_start *start, const aff_layout *layout, size_t count, void *records,
                          aff_error *error);

/** Collective. Ends the reading, whose `status` on this rank is given, by testing the checksums. */
aff_status aff_start_end(aff_start *start, const aff_layout *layout, aff_status status, FILE *notes,
                         aff_error *error);

/** The snapshot's counters, with the populations in this run's order. */
aff_counters aff_start_counters(const aff_start *start);

/** Makes a failure that concerns the snapshot bad input, and names the key. Passes AFF_OK on. */
aff_status aff_start_blame(const aff_start *start, aff_status status, aff_error *error);

#endif
