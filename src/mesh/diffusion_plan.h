/* How a field's diffusion over one tick is cut into steps. See docs/design.md. */
#ifndef AFF_MESH_DIFFUSION_PLAN_H
#define AFF_MESH_DIFFUSION_PLAN_H

#include "tile/model.h"

/** The most of its value that a region gives away in a plain step. A checkerboard then fades to a hundredth
 * in ten steps, where with 1 it would last. */
#define AFF_MOST_OUTFLOW 0.8125

/**
 * A step's operator is B f = f + gain * sum over faces of rate * (adjacent - f) - loss * f + source. Plain
 * steps apply it in turn. A series gives the sum of weights[j] * T_j(B) f, where T_j is Chebyshev's
 * polynomial.
 */
typedef struct aff_diffusion_plan {
    int steps;             /* 0 without diffusion */
    const double *weights; /* steps + 1 of them; NULL for plain steps */
    const double *feeds;   /* likewise, the source's weight in each term of Clenshaw's recurrence */
    double rates[3];
    double outflow; /* the sum of the rates over a region's faces */
    double share;   /* of a tick, that a step stands for */
    double slowing; /* below 1 if diffusion was faster than a tick can show, and has been slowed */
} aff_diffusion_plan;

/** What B has besides diffusion. */
typedef struct aff_step_terms {
    bool has_losses;
    double feedback; /* the most of a value that the source takes in a tick; NaN if that is unknown */
} aff_step_terms;

/** The model owns the weights. */
aff_status aff_diffusion_plan_make(aff_model *model, const aff_space *space, double diffusion,
                                   aff_step_terms terms, aff_diffusion_plan *plan, aff_error *error);

/** Decay times dt beyond which nothing is left after a tick. */
#define AFF_COMPLETE_DECAY 24.0

#endif
