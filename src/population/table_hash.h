/* Any table may hold an earlier run's afflates, whose random numbers the new run must not repeat. */
#ifndef AFF_POPULATION_TABLE_HASH_H
#define AFF_POPULATION_TABLE_HASH_H

#include "core/settings.h"
#include "ranks/ranks.h"

/**
 * Collective. A hash of the values that a population's table gives, however they are written. It is 0 if
 * there is no table, or one that is empty or cannot be read.
 */
uint64_t aff_table_hash(const aff_ranks *ranks, const aff_settings *settings, size_t population);

#endif
