/*
 * exp(z (B - 1)) is the mean of T_j(B) over a bell curve of j with the variance z. On a lattice T_j(B) is a
 * wave that has run for j steps. Cutting the bell off leaves a ring of negative values at the last wave's
 * front, so it is lowered until it ends at 0, and then widened to keep its variance. Only + - * / and the
 * root are used, which round alike on every machine.
 */
#include "mesh/diffusion_plan.h"

#include <math.h>

/* The series ends at this many standard deviations. It is then within 3% of the exponential for every
 * wavelength. */
#define DEVIATIONS 3.0
/* Of each of several plain steps, so that each halves a checkerboard. */
#define EASY_OUTFLOW 0.75
/* Of a lone step with any feedback. With more, a source that drains the field could make a checkerboard grow.
 */
#define MOST_FED_OUTFLOW 0.5
/* Takes 200,000 steps, and spreads a value over the longest axis that there can be. */
#define MOST_OUTFLOW_A_TICK 0x1p32
/* Keeps the eigenvalues of B above -1 when gains and losses are rounded. */
#define HEADROOM (1 + 0x1p-18)

/* Sets a binomial bell of this width, and returns its variance. */
static double weigh(double width, int steps, double *weights) {
    double height = 1, total = 0, variance = 0;
    for (int j = 0; j <= steps; j++) {
        weights[j] = height;
        height *= (width - j - 0.5) / (width + j + 0.5);
    }
    for (int j = steps; j >= 0; j--) {
        weights[j] = (weights[j] - height) * (j > 0 ? 2 : 1);
        total += weights[j];
    }
    for (int j = steps; j >= 0; j--) {
        weights[j] /= total;
        variance += weights[j] * j * j;
    }
    return variance;
}

static void fit_weights(double variance, int steps, double *weights) {
    double narrow = variance, wide = 8 * variance;
    for (int round = 0; round < 56; round++) {
        const double width = (narrow + wide) / 2;
        *(weigh(width, steps, weights) < variance ? &narrow : &wide) = width;
    }
}

/* B is linear in the field and a constant 1, which it keeps and which the source multiplies. These are that
 * constant's own terms, each as the next term takes it. */
static void find_feeds(const double *weights, int steps, double *feeds) {
    double tail = 0, term = 0;
    for (int j = steps; j >= 0; j--) {
        feeds[j] = (j > 0 ? 2 : 1) * term;
        tail += weights[j];
        term += tail;
    }
}

aff_status aff_diffusion_plan_make(aff_model *model, const aff_space *space, double diffusion,
                                   aff_step_terms terms, aff_diffusion_plan *plan, aff_error *error) {
    *plan = (aff_diffusion_plan){.share = 1, .slowing = 1};
    double outflow = 0;
    for (int axis = 0; axis < aff_space_dimensions(space); axis++) {
        plan->rates[axis] = diffusion * model->dt / (aff_spacing(space, axis) * aff_spacing(space, axis));
        outflow += 2 * plan->rates[axis];
    }
    if (outflow == 0)
        return AFF_OK;
    plan->slowing = fmin(MOST_OUTFLOW_A_TICK / outflow, 1);
    outflow *= plan->slowing;
    const double variance = (outflow + (terms.has_losses ? AFF_COMPLETE_DECAY / 2 : 0)) * HEADROOM;
    const double most = fmax(AFF_MOST_OUTFLOW - terms.feedback, MOST_FED_OUTFLOW);
    const double plain = outflow <= most ? 1 : fmax(ceil(outflow / EASY_OUTFLOW), 2),
                 series = ceil(DEVIATIONS * sqrt(variance));
    /* A step of a series costs more, being in double precision. */
    const bool is_plain = plain <= 1.5 * series;
    plan->steps = (int)(is_plain ? plain : series);
    plan->share = 1 / (is_plain ? plain : variance);
    plan->outflow = outflow * plan->share;
    for (int axis = 0; axis < 3; axis++)
        plan->rates[axis] *= plan->slowing * plan->share;
    if (is_plain)
        return AFF_OK;
    double *weights = aff_model_own(model, malloc(2 * ((size_t)plan->steps + 1) * sizeof *weights));
    if (!weights)
        return aff_out_of_memory(error, "the fields");
    fit_weights(variance, plan->steps, weights);
    double *feeds = weights + plan->steps + 1;
    find_feeds(weights, plan->steps, feeds);
    plan->weights = weights;
    plan->feeds = feeds;
    return AFF_OK;
}
