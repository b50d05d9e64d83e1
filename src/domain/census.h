/* The sums over afflates behind each population's statistics, in units of 1 / AFF_TALLY_UNIT. */
#ifndef AFF_DOMAIN_CENSUS_H
#define AFF_DOMAIN_CENSUS_H

#include "simd/vector_path.h"
#include "tile/tile.h"

/** A position is an angle on a periodic axis. On any other, `cosine` has its share of the axis instead. */
typedef struct aff_census {
    uint64_t count, heading[3], cosine[3], sine[3]; /* two's complement */
} aff_census;

/** Adds a tile's afflates to each population's census. `pointer` is the model's. */
typedef void aff_census_kernel(const aff_tile *tile, int pointer, size_t population_count,
                               aff_census *censuses);
AFF_DECLARE_PATHS(aff_census_kernel, aff_take_census);

#endif
