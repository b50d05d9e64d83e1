/* The built-in rules: slowing and steering, steps 2 and 3 of a tick. */
#ifndef AFF_RULES_STEERING_H
#define AFF_RULES_STEERING_H

#include "tile/ambient.h"
#include "tile/model.h"

/** Adds their stage, unless a plug-in takes its place. */
aff_model_part aff_steering_join;

/** One population's rules as the kernels use them, for a region and a tick: two groups of four floats. */
typedef struct aff_law {
    float slowing, floor, polarity, steepness;
    float bend; /* refraction * (1 - floor) * steepness * slowing */
    float alignment;
    float noise; /* takes a draw to a variance of 2 * scatter */
    float span;  /* 1 - floor */
} aff_law;

typedef struct aff_laws {
    aff_law by_population[256]; /* any byte is an index, as spare slots hold any */
    bool differ, scatter;
    bool keeps_turns; /* the heading has a remainder, since no scatter drowns the smallest turns */
    bool is_gaussian; /* a draw is then normal, and otherwise aff_random_odd */
    uint64_t seed;
    float dt, per_shortest; /* take a speed to a length, and that to shortest spacings */
    float aspect[3];        /* takes a slope from one region to one shortest spacing */
} aff_laws;

/* Sums of squares outside this range come only from rounding or overflow, and leave the heading as it was. */
#define AFF_LEAST_SQUARE 1e-12F
#define AFF_MOST_SQUARE 1e36F
/* A turn whose square is below this changes no length, so all that the heading lacks of it is rounding. */
#define AFF_SMALL_TURN 0x1p-20F

/** Sets batch->step and turns the headings. Member i feels ambient[index[i]]. */
typedef void aff_steer_kernel(aff_batch *batch, const aff_laws *laws, const aff_ambient *ambient,
                              const uint32_t *index);
AFF_DECLARE_PATHS(aff_steer_kernel, aff_steer);

#endif
