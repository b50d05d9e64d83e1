/* Getting afflates to their tiles. A message is a series of packets, which are posted from where they lie. */
#ifndef AFF_DOMAIN_MIGRANTS_H
#define AFF_DOMAIN_MIGRANTS_H

#include "core/arena.h"
#include "domain/borders.h"

/** Posts a tile's packets, one or NULL for each direction, to the tiles and ghosts round it. */
void aff_migrants_hand_on(const aff_domain *domain, const aff_tile *tile,
                          aff_packet *const packets[AFF_DIRECTIONS]);

/** Posts each record to the tile or ghost that it is in, which is within the halo of one of this rank's.
 * False when memory is short. */
bool aff_migrants_post_each(const aff_domain *domain, const char *records, size_t count, aff_arena *arena);

/**
 * Sends what was posted to ghosts, and posts what comes in. Every rank calls both halves, whatever its
 * `status` so far, and gets back a status of its own to agree on afterwards.
 */
aff_status aff_migrants_send(const aff_domain *domain, aff_post post, aff_status status, aff_error *error);
aff_status aff_migrants_receive(const aff_domain *domain, aff_post post, aff_status status, aff_error *error);

/**
 * Collective, before the first tick. Hands records (layout.record_size bytes each, inside the space) from any
 * rank to their tiles. Call it with batches of bounded size; a rank with none passes 0. `status` is this
 * rank's so far.
 */
aff_status aff_domain_insert(aff_domain *domain, const void *records, size_t count, aff_status status,
                             aff_error *error);

/** Sorts records from anywhere into packets, in the `out` of each owner's parcel. */
aff_status aff_migrants_address(const aff_domain *domain, const void *records, size_t count,
                                aff_exchange *exchange, aff_error *error);

/** Posts each packet of a message to its tile, which is this rank's. The message must last until they are
 * admitted. */
void aff_migrants_post(const aff_domain *domain, aff_buffer *message);

#endif
