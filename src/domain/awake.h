/*
 * The tiles that a tick visits. The others have no afflates, arrivals or sums, and so cost no time.
 * Where a field evolves, all are awake.
 */
#ifndef AFF_DOMAIN_AWAKE_H
#define AFF_DOMAIN_AWAKE_H

#include "domain/domain.h"

/** Once the rank has new tiles, wakes those with work. False when memory is short. */
bool aff_awake_reset(aff_domain *domain);

/** Any worker may wake any tile. It passes over a ghost. */
static inline void aff_wake(const aff_domain *domain, const aff_tile *tile) {
    const size_t index = ((uintptr_t)tile - (uintptr_t)domain->tiles) / sizeof *tile;
    const uint64_t bit = UINT64_C(1) << index % 64;
    if (index < domain->tile_count && !(__atomic_load_n(&domain->awake[index / 64], __ATOMIC_RELAXED) & bit))
        __atomic_fetch_or(&domain->awake[index / 64], bit, __ATOMIC_RELAXED);
}

/** For the worker that has the tile. */
static inline void aff_put_to_sleep(const aff_domain *domain, size_t index) {
    if (!domain->model->evolves)
        __atomic_fetch_and(&domain->awake[index / 64], ~(UINT64_C(1) << index % 64), __ATOMIC_RELAXED);
}

/** Lists the awake tiles in domain->queue, until workers next run, and returns their number. */
size_t aff_list_awake(const aff_domain *domain);

#endif
