/*
 * The one sparse exchange, for any payload of any length: migrants, halos, tiles and rows of a file. A rank
 * that runs out of memory still takes its messages in, so none of the others is left waiting.
 */
#ifndef AFF_RANKS_EXCHANGE_H
#define AFF_RANKS_EXCHANGE_H

#include "ranks/ranks.h"

/** What goes to one peer, and what came from it. */
typedef struct aff_parcel {
    int peer;
    aff_buffer out, in;
    bool is_awaited; /* its length has yet to come */
} aff_parcel;

/** Start with {0}. */
typedef struct aff_exchange {
    aff_parcel *parcels; /* in order of peer */
    size_t count;
    aff_buffer lengths, requests; /* of the messages in flight */
    double next_look;             /* the time at which aff_exchange_advance will next do anything */
    bool short_of_memory, is_under_way;
} aff_exchange;

/** The parcel for a peer, added if new, or NULL when memory is short. Adding one moves the others. */
aff_parcel *aff_exchange_parcel(aff_exchange *exchange, int peer);

/**
 * Collective. Sends every `out`, to this rank too, and fills `in` for whoever sent to us; no rank need know
 * who will. `status` is this rank's so far. Empties every `out`.
 */
aff_status aff_exchange_deliver(aff_ranks *ranks, aff_exchange *exchange, aff_status status,
                                aff_error *error);

/**
 * The same between ranks that each hold a parcel for the other, in two halves so that work can go between,
 * and with no collective call. The status is this rank's alone: agree on it afterwards.
 */
void aff_exchange_start(aff_ranks *ranks, aff_exchange *exchange);
aff_status aff_exchange_finish(aff_ranks *ranks, aff_exchange *exchange, aff_error *error);

/** On the main thread, often during that work: MPI moves a large message only while both ends call it. */
void aff_exchange_advance(const aff_ranks *ranks, aff_exchange *exchange);

/** Collective. Rank 0's buffer becomes those of all ranks, one after another, and the others' are emptied.
 * `status` is this rank's so far. */
aff_status aff_exchange_gather(aff_ranks *ranks, aff_buffer *buffer, aff_status status, aff_error *error);

void aff_exchange_free(aff_exchange *exchange);

#endif
