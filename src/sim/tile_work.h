/* What a worker does with one tile, at each step of a tick. The context of each is the simulation. */
#ifndef AFF_SIM_TILE_WORK_H
#define AFF_SIM_TILE_WORK_H

#include "domain/workers.h"

/** Takes it through the pass that is under way, and moves nothing. */
aff_tile_work aff_sense_tile;

/** Takes it through the round that is under way. */
aff_tile_work aff_round_tile;

/** Takes it through the last pass, works out its fields' next values, and posts its leavers. */
aff_tile_work aff_move_tile;

/** Admits its arrivals, and renews its fields. */
aff_tile_work aff_settle_tile;

#endif
