/* What workers note of single afflates during a tick, on its way to rank 0 in order of id. */
#ifndef AFF_RANKS_EVENTS_H
#define AFF_RANKS_EVENTS_H

#include "ranks/ranks.h"

typedef struct aff_events aff_events;

/** An event starts with its id, and its `size` is a multiple of 8. NULL when memory is short. */
aff_events *aff_events_make(int workers, size_t size);

/** Takes NULL too. */
void aff_events_free(aff_events *events);

/** Room for one event. NULL when memory is short, which the next gathering reports. */
void *aff_events_add(aff_events *events, int worker);

/** Memory was short for an event elsewhere, which the next gathering reports too. */
void aff_events_lose(aff_events *events);

void aff_events_clear(aff_events *events);

typedef aff_status aff_event_sink(void *context, const char *events, size_t count, aff_error *error);

/** Collective. Hands them all to rank 0's sink, in pieces of a size that does not grow with the run, and
 * clears them. */
aff_status aff_events_gather(aff_events *events, aff_ranks *ranks, aff_event_sink *sink, void *context,
                             aff_error *error);

#endif
