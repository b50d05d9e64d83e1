/* Letting idle workers help with a crowded tile, where each afflate's work is many times that of a move. */
#ifndef AFF_PAIRS_SHARING_H
#define AFF_PAIRS_SHARING_H

#include "pairs/vicinity.h"
#include "tile/batch.h"

/** `worker` is the one that runs this part. Other parts may be running at the same time. */
typedef void aff_part_work(void *context, aff_own_part part, int worker);

/** Returns once `work` has covered all the tile's own sources: in one part, unless it is crowded. */
void aff_share_tile(const aff_batch *batch, aff_part_work *work, void *context);

#endif
