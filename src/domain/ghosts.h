/*
 * Keeping other ranks' afflates in the ghost tiles. New lists bring those in the regions that are needed,
 * with their positions. While the lists last each keeps its slot, so any of their columns can be sent again
 * alone.
 */
#ifndef AFF_DOMAIN_GHOSTS_H
#define AFF_DOMAIN_GHOSTS_H

#include "domain/domain.h"

/** `is_first` in a tick, when they include the positions. */
typedef struct aff_publication {
    const aff_indices *columns;
    bool is_first;
} aff_publication;

/** Every rank calls both halves, whatever its `status` so far, and gets back a status of its own to agree on
 * afterwards. */
aff_status aff_ghosts_send(const aff_domain *domain, aff_publication news, aff_status status,
                           aff_error *error);
aff_status aff_ghosts_receive(const aff_domain *domain, aff_publication news, aff_status status,
                              aff_error *error);

#endif
