/* Step 1 with neighbour sampling: each afflate sums a kernel over the sources in at most nine runs. */
#ifndef AFF_AMBIENT_NEIGHBOURS_H
#define AFF_AMBIENT_NEIGHBOURS_H

#include "tile/ambient.h"
#include "tile/model.h"

/** Adds the stage that gives the ambient values, if the run samples neighbours. */
aff_model_part aff_neighbours_join;

/** A source as the kernels read it. */
typedef struct aff_source {
    int32_t position[3]; /* in the vicinity */
    float strength;      /* its weight times the kernel's peak, in integer units */
    float heading[3], pta;
    float falloff; /* 1 / radius^2 */
} aff_source;

typedef struct aff_near {
    aff_source *sources;
    float *rough_position[3], *rough_square; /* for a first test; the square is a little over the radius's */
} aff_near;

typedef struct aff_run {
    uint32_t start, end;
} aff_run;

enum { AFF_NEAR_MASS, AFF_NEAR_CHARGE = 4, AFF_NEAR_FLOW = 8, AFF_NEAR_TERMS = 11 };

/** Adds up the sources in the runs as felt at `position`: mass and charge, each followed by its gradient, and
 * flow. */
typedef void aff_near_kernel(const aff_near *near, const aff_run *runs, int run_count,
                             const int32_t position[3], bool has_wide_terms, int64_t units[AFF_NEAR_TERMS]);
AFF_DECLARE_PATHS(aff_near_kernel, aff_sum_near);

#endif
