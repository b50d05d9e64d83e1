/* How this rank's tiles meet each other and those of other ranks. Built anew whenever tiles change owner or
 * size. */
#ifndef AFF_DOMAIN_BORDERS_H
#define AFF_DOMAIN_BORDERS_H

#include "domain/directory.h"
#include "domain/domain.h"
#include "ranks/exchange.h"
#include "tile/halo.h"

/** The regions of a tile that another rank needs, counted from the tile's origin. */
typedef struct aff_need {
    uint64_t tile;
    uint8_t low[3], high[3]; /* inclusive */
    uint8_t unused[2];
} aff_need;

/** Stands in for another rank's tile: it holds the fields and afflates that we need, and collects migrants.
 */
typedef struct aff_ghost_tile {
    aff_need need;
    int owner;
    aff_tile tile;
} aff_ghost_tile;

/** What peers exchange in a tick. Each has buffers of its own, since packets are read where they arrive. */
typedef enum aff_post { AFF_HALO_POST, AFF_GHOST_POST, AFF_MIGRANT_POST, AFF_CHILD_POST, AFF_POSTS } aff_post;

typedef struct aff_borders {
    aff_directory directory; /* of the rank's own tiles and the ghosts */
    bool *is_border;         /* by tile: its halo reaches a ghost */
    aff_ghost_tile *ghosts;  /* in order of tile, and so of owner */
    size_t ghost_count;
    aff_exchange needs; /* `in` lists what each peer needs of us; every exchange here has the same peers */
    aff_exchange posts[AFF_POSTS];
    aff_buffer shown; /* the slots of those that peers have as ghosts: see domain/ghosts.c */
} aff_borders;

/** Collective. Replaces domain->borders, and wakes the tiles that have work. `status` is this rank's
 * so far. */
aff_status aff_borders_build(aff_domain *domain, aff_status status, aff_error *error);
void aff_borders_destroy(aff_borders *borders);

void aff_borders_halo(const aff_domain *domain, const aff_tile *tile, aff_halo *halo);

/** The tile or ghost one step away, across a periodic edge too. No afflate goes across any other edge. */
aff_tile *aff_borders_adjacent(const aff_domain *domain, const aff_tile *tile, int direction);

#endif
