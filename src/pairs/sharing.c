#include "pairs/sharing.h"

#include <omp.h>

enum { PARTS_A_WORKER = 8, FEWEST_AFFLATES = 16, FEWEST_PAIRS = 16384 };

/* The work follows the pairs within each region, and a part must be worth far more than handing it over. */
static uint64_t count_parts(const aff_batch *batch) {
    const aff_tile *tile = batch->tile;
    if (batch->helpers == 0)
        return 1;
    uint64_t pairs = 0;
    for (uint32_t region = 0; region < tile->links.regions; region++)
        pairs += (uint64_t)tile->links.region_count[region] * tile->links.region_count[region];
    return AFF_MIN(AFF_MIN(pairs / FEWEST_PAIRS, tile->count / FEWEST_AFFLATES),
                   PARTS_A_WORKER * ((uint64_t)batch->helpers + 1));
}

/* Workers with no tile left wait at the end of their parallel region, where they take tasks. */
void aff_share_tile(const aff_batch *batch, aff_part_work *work, void *context) {
    const uint64_t count = batch->tile->count, parts = count_parts(batch);
    if (parts < 2) {
        work(context, (aff_own_part){0, (uint32_t)count}, batch->worker);
        return;
    }
#pragma omp taskloop grainsize(1)
    for (uint64_t i = 0; i < parts; i++)
        work(context, (aff_own_part){(uint32_t)(count * i / parts), (uint32_t)(count * (i + 1) / parts)},
             omp_get_thread_num());
}
