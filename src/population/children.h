/* Children take the next ids in the snapshot order of their parents, which is known only once all tiles have
 * moved. */
#ifndef AFF_POPULATION_CHILDREN_H
#define AFF_POPULATION_CHILDREN_H

#include "core/counters.h"
#include "domain/domain.h"

/** Collective, whatever this rank's status. Numbers each tile's offspring and forgets it, and advances
 * next_id and born. Returns the number born. */
uint64_t aff_children_number(aff_domain *domain, aff_counters *counters);

#endif
