/* The vector kernels of an evolving field's tick. */
#ifndef AFF_MESH_DIFFUSION_H
#define AFF_MESH_DIFFUSION_H

#include "mesh/diffusion_plan.h"

/*
 * A region's *loss* is the share of its value that decay takes in a step. A plain step's loss of over a half
 * is given as minus the share that is left, which keeps its digits. Its *gain* scales what flows in. The two
 * are always in the ratio of decay to diffusion, so a steady state is exact however the step is cut. Both are
 * 0 where the field is held.
 *
 * A field with a change, and diffusion or a decay, is *fed*: the change is a *source* that flows in beside
 * diffusion, with the same gain. If it diffuses, and all regions have one gain and loss, it is *evenly fed*.
 */

typedef struct aff_step_shares {
    float gain, loss;
} aff_step_shares;

/** The part of a tick that needs no adjacent region, on one batch. A lane that is NULL is absent. */
typedef struct aff_local_step {
    const aff_tile *tile;
    uint32_t first, count;
    const aff_diffusion_plan *plan;
    float dt;
    bool is_fed;
    bool has_one_decay;                            /* all the lanes of `decays` are equal */
    const float *changes, *decays, *held, *values; /* by lane */
    float loss;                                    /* for the whole tick, in place of `decays` */
    float rate, gain;                              /* an evenly fed field's decay, and each step's gain */
    /* By region. With gains and losses, it sets those and any sources, and leaves them to the steps. */
    const float *now, *sides;
    float *next, *remainders, *gains, *losses, *sources;
    aff_bounds *bounds;    /* widened to take in the next values */
    const float *ahead[3]; /* the first three of the worker's next tile, to fetch */
} aff_local_step;

/** One step of diffusion on one tile. */
typedef struct aff_diffusion_step {
    const aff_field_work *work;
    const aff_diffusion_plan *plan;
    int field, source, sides_row, shares_row;      /* of the table. A series steps through rows of its own */
    const float *sides, *gains, *losses, *sources; /* by region, or NULL */
    bool decays;                                   /* in this step */
    bool is_last;                                  /* of a tick's steps */
    /* Of all regions, if there are no `losses`. Without `sources` it is taken after they have diffused. */
    aff_step_shares even;
} aff_diffusion_step;

typedef struct aff_local_kernels {
    /** The loss that a decay comes to in a whole tick. */
    float (*loss_of)(float decay, float dt);
    /** Those of each step of an evenly fed field. */
    aff_step_shares (*shares_of)(const aff_diffusion_plan *plan, float decay, float dt);
    /** The rest are false if a value is not finite, or a decay is negative. */
    bool (*take_local_step)(const aff_local_step *step);
    /** In its place for an evenly fed field, whose `next` is NULL unless it is a series. */
    bool (*find_sources)(const aff_local_step *step);
} aff_local_kernels;

AFF_DECLARE_PATHS(const aff_local_kernels, aff_local_kernels);

/** False if a value is not finite, unless it is a series. */
typedef bool aff_rows_kernel(const aff_diffusion_step *step);
AFF_DECLARE_PATHS(aff_rows_kernel, aff_step_rows);

enum { AFF_STEPS_IN_BLOCK = 8 };

/** In 2-D, takes up to that many of a series' steps + 1 terms. From `source` on, the rows are the last term,
 * and the one before it. From `shares_row` on, they are any gains and losses, and any sources. */
typedef aff_status aff_block_kernel(const aff_diffusion_step *step, aff_error *error);
AFF_DECLARE_PATHS(aff_block_kernel, aff_step_block);

#endif
