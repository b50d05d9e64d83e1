/* Children take the next ids in the snapshot order of their parents, which is known only once all tiles have
 * moved. */
#ifndef AFF_POPULATION_CHILDREN_H
#define AFF_POPULATION_CHILDREN_H

#include "core/counters.h"
#include "domain/domain.h"

/**
 * Collective, whatever the `status` so far. Numbers each tile's offspring, posts them to their tiles on any
 * rank, and advances next_id and born.
 */
aff_status aff_children_post(const aff_domain *domain, aff_counters *counters, aff_status status,
                             aff_error *error);

#endif
