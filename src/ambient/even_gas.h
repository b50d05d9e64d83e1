/*
 * What an even gas of density 1 adds to each region. Where a wall cuts through regions that is not 1, so sums
 * are divided by it before they are felt.
 */
#ifndef AFF_AMBIENT_EVEN_GAS_H
#define AFF_AMBIENT_EVEN_GAS_H

#include "mesh/stencil.h"

/** With walls, adds that fixed field, unsmoothed. It is worked out only if something reads it. */
aff_model_part aff_even_gas_join;

/** The regions in and round a tile where it is neither 1 nor 0, once it is smoothed. */
typedef struct aff_uneven {
    size_t count;
    struct aff_uneven_region {
        int16_t at[3]; /* from the tile's origin */
        float gas;
    } regions[];
} aff_uneven;

/** For a request of the sums, whose halo has `field` too. The tile keeps it. NULL when memory is short. */
const aff_uneven *aff_uneven_of(const aff_halo *halo, int field, aff_stencil_request sums);

/** Divides the block that this request gave. */
void aff_even_out(const aff_uneven *uneven, const aff_halo *halo, aff_stencil_request request,
                  const aff_stencil *sums);

#endif
