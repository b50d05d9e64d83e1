/* The part of an evolving field's tick that needs no adjacent region. */
#include "mesh/series_lanes.h"

#include "simd/polynomials.h"

typedef struct shares {
    vfloat gain, loss;
} shares;

/* Decay is exact where that leaves a region the most outflow that it may have. */
SIMD_INLINE shares plain_shares(vfloat decay, float outflow) {
    const vfloat left = simd_own_exp(-decay);
    const vfloat exact = simd_select(
        decay < 0.25F, SIMD_POLYNOMIAL(decay, -1.0F / 720, 1.0F / 120, -1.0F / 24, 1.0F / 6, -0.5F, 1),
        (1 - left) / decay);
    const float needed = AFF_MIN(outflow / (float)AFF_MOST_OUTFLOW, 1);
    const vint is_limited = (needed * exact > left) & (decay > 0);
    const vfloat gain = simd_select(is_limited, 1 / (needed + decay), exact), loss = gain * decay;
    return (shares){gain, simd_select(loss > 0.5F, -simd_select(is_limited, gain * needed, left), loss)};
}

/* Time runs slowly in a region whose decay would take B's eigenvalues below -1. It still empties within the
 * tick. */
SIMD_INLINE shares series_shares(vfloat decay, const aff_diffusion_plan *plan) {
    const float outflow = (float)(2 * plan->outflow), room = (float)(AFF_COMPLETE_DECAY * plan->share);
    const vfloat gain = simd_select(decay > room, (outflow + room) / (outflow + decay), simd_all(1));
    return (shares){gain, gain * decay};
}

SIMD_INLINE vfloat decay_in_tick(vfloat decay, float dt) {
    /* Never -0, whose sign would be taken for a loss's. */
    return simd_abs(simd_min(decay * dt, simd_all(0x1p100F)));
}

static float loss_of(float decay, float dt) {
    return plain_shares(decay_in_tick(simd_all(decay), dt), 0).loss[0];
}

/* The regions that lie in the space, and in no wall. */
SIMD_INLINE vint find_live(const aff_local_step *self, uint32_t region) {
    const int *bits = self->tile->grid->tile_bits;
    const uint32_t *extent = self->tile->box.extent;
    const vuint regions = simd_lane_numbers() + region;
    const vint live = ((regions & ((1U << bits[0]) - 1)) < extent[0]) &
                      ((regions >> bits[0] & ((1U << bits[1]) - 1)) < extent[1]) &
                      (regions >> (bits[0] + bits[1]) < extent[2]);
    return self->sides ? live & ((simd_round(simd_load(self->sides + region)) & AFF_IS_OPEN) != 0) : live;
}

SIMD_INLINE vint is_faulty(vfloat value) {
    return (vint)simd_abs(value) > LARGEST_FINITE;
}

/* Slowed in step with diffusion, unless that would save what it takes in a tick. */
SIMD_INLINE vfloat slowed(const aff_diffusion_plan *plan, vfloat decay) {
    return simd_max(decay * (float)plan->slowing, simd_min(decay, simd_all((float)AFF_COMPLETE_DECAY)));
}

/* A tick's change as a source. Where less of the decay's `rate` counts, so does less of it. */
SIMD_INLINE vfloat source_of(const aff_local_step *self, vfloat change, vfloat rate) {
    const vfloat counted = slowed(self->plan, decay_in_tick(rate, self->dt));
    const vint is_lessened = rate * self->dt > counted;
    return simd_bits(is_lessened) ? simd_select(is_lessened, change * (counted / self->dt / rate), change)
                                  : change;
}

SIMD_INLINE shares shares_in_step(const aff_diffusion_plan *plan, vfloat decay) {
    const vfloat in_step = slowed(plan, decay) * (float)plan->share;
    return plan->weights ? series_shares(in_step, plan) : plain_shares(in_step, (float)plan->outflow);
}

static aff_step_shares shares_of(const aff_diffusion_plan *plan, float decay, float dt) {
    const shares found = shares_in_step(plan, decay_in_tick(simd_all(decay), dt));
    return (aff_step_shares){found.gain[0], found.loss[0]};
}

/* Of each of the steps to come, or of the whole tick if they take no part in decay. */
SIMD_INLINE shares find_shares(const aff_local_step *self, vfloat rate) {
    const vfloat decay = decay_in_tick(rate, self->dt);
    return self->gains ? shares_in_step(self->plan, decay) : plain_shares(decay, 0);
}

SIMD_INLINE bool are_all_live(const aff_local_step *self) {
    const uint32_t *extent = self->tile->box.extent;
    return !self->sides && self->count >= LANES &&
           extent[0] * extent[1] * extent[2] == self->tile->grid->tile_regions;
}

typedef struct range {
    vfloat low, high;
} range;

SIMD_INLINE range joined(range all, range more, vint live) {
    return (range){simd_select(live, simd_min(more.low, all.low), all.low),
                   simd_select(live, simd_max(more.high, all.high), all.high)};
}

/* A value with all of its change, rounded both ways. The nearest float would hold back what the remainder
 * adds up. */
SIMD_INLINE range range_once_fed(vfloat here, vfloat change) {
    const vfloat whole = here + change, lost = change - (whole - here);
    const vfloat unit = simd_max(simd_abs(whole), simd_all(FLT_MIN / FLT_EPSILON)) * FLT_EPSILON;
    return (range){simd_select(lost < 0, whole - unit, whole), simd_select(lost > 0, whole + unit, whole)};
}

SIMD_INLINE void widen_bounds(aff_bounds *bounds, range seen) {
    for (int lane = 0; lane < LANES; lane++) {
        bounds->low = AFF_MIN(bounds->low, seen.low[lane]);
        bounds->high = AFF_MAX(bounds->high, seen.high[lane]);
    }
}

SIMD_INLINE void set_shares(const aff_local_step *self, uint32_t region, shares found, vfloat source,
                            vint is_still) {
    simd_store(self->gains + region, zero_where(is_still, found.gain));
    simd_store(self->losses + region, zero_where(is_still, found.loss));
    if (self->sources)
        simd_store(self->sources + region,
                   without_subnormals(zero_where(is_still, source * found.gain * (float)self->plan->share)));
}

/* Exact, except that decay does not take what the change takes too: the result lies between 0 and `whole`,
 * which is the value with all of its change. */
SIMD_INLINE carried feed_and_decay(carried here, vfloat source, shares found, vfloat whole) {
    const carried next = take_shares(here, found.gain * source, found.loss);
    const vfloat value =
        simd_max(simd_min(whole, (vfloat){0}), simd_min(simd_max(whole, (vfloat){0}), next.value));
    return (carried){value, zero_where(value != next.value, next.remainder)};
}

/* With `only_adds` it has no decay and no bounds, and holds nothing. */
SIMD_INLINE bool take_local(const aff_local_step *given, bool only_adds, bool is_fed) {
    const aff_local_step own = *given, *self = &own;
    const bool is_whole = are_all_live(self);
    range seen = {simd_all(INFINITY), simd_all(-INFINITY)};
    shares found = {simd_all(1), simd_all(self->loss)};
    vint faults = {0};
    for (uint32_t lane = 0, region = self->first; lane < self->count; lane += LANES, region += LANES) {
        __builtin_prefetch(self->now + region + AFF_BATCH); /* for the next batch's formulas */
        __builtin_prefetch(self->ahead[0] + region, 0, 2);
        __builtin_prefetch(self->ahead[1] + region, 0, 2);
        __builtin_prefetch(self->ahead[2] + region, 0, 2);
        const vint live = is_whole ? ~(vint){0} : find_live(self, region);
        const vfloat here = simd_load(self->now + region), remainder = simd_load(self->remainders + region);
        const vfloat change = self->changes ? simd_load(self->changes + lane) * self->dt : (vfloat){0};
        vint is_held = {0};
        vfloat source = change;
        if (!only_adds && self->decays) {
            const vfloat rate = simd_load(self->decays + lane);
            faults |= live & ((rate < 0) | is_faulty(rate));
            if (lane == 0 || !self->has_one_decay)
                found = find_shares(self, rate);
            source = is_fed ? source_of(self, change, rate) : source;
        }
        const vfloat whole = here + change, loss = self->gains ? (vfloat){0} : found.loss;
        carried next = only_adds     ? add_gain(here, change + remainder)
                       : !is_fed     ? add_and_decay(here, change + remainder, loss)
                       : self->gains ? add_gain(here, remainder)
                                     : feed_and_decay((carried){here, remainder}, source, found,
                                                      here + (change + remainder));
        if (is_fed)
            next.value = simd_select(is_faulty(whole), whole, next.value);
        if (!only_adds && self->held) {
            const vfloat held = simd_load(self->held + lane);
            faults |= live & is_faulty(held);
            is_held = held != 0;
            next = (carried){simd_select(is_held, simd_load(self->values + lane), next.value),
                             zero_where(is_held, next.remainder)};
        }
        if (!only_adds && self->gains)
            set_shares(self, region, found, source, is_held | ~live);
        next.value = without_subnormals(zero_where(~live, next.value));
        if (is_fed && self->bounds) {
            seen = joined(seen,
                          range_once_fed(simd_select(is_held, next.value, here), zero_where(is_held, change)),
                          live);
        } else if (!only_adds && self->bounds) {
            /* A remainder that shows is what the last bounds cut off, and must not widen these. */
            const vfloat value = simd_select(is_held | (here + remainder == here), next.value,
                                             add_and_decay(here, change, loss).value);
            seen = joined(seen, (range){value, value}, live);
        }
        faults |= is_faulty(next.value);
        simd_store(self->next + region, next.value);
        simd_store(self->remainders + region, zero_where(~live, next.remainder));
    }
    if (!only_adds && self->bounds)
        widen_bounds(self->bounds, seen);
    return simd_bits(faults) == 0;
}

static bool take_local_step(const aff_local_step *step) {
    const bool only_adds =
        !step->decays && !step->held && !step->bounds && step->loss == 0 && !signbit(step->loss);
    return only_adds      ? take_local(step, true, false)
           : step->is_fed ? take_local(step, false, true)
                          : take_local(step, false, false);
}

SIMD_INLINE bool find_live_sources(const aff_local_step *given, bool is_whole) {
    const aff_local_step own = *given, *self = &own;
    const vfloat rate = simd_all(self->rate), counted = source_of(self, simd_all(1), rate);
    const vfloat gain = simd_all(self->gain * (float)self->plan->share);
    range seen = {simd_all(INFINITY), simd_all(-INFINITY)};
    vint largest = {0};
    for (uint32_t lane = 0, region = self->first; lane < self->count; lane += LANES, region += LANES) {
        const vint dead = is_whole ? (vint){0} : ~find_live(self, region);
        const vfloat here = zero_where(dead, simd_load(self->now + region)),
                     change = zero_where(dead, simd_load(self->changes + lane) * self->dt);
        simd_store(self->sources + region, without_subnormals(change * counted * gain));
        largest = simd_max_int(largest, (vint)simd_abs(here + change));
        if (self->bounds)
            seen = joined(seen, range_once_fed(here, change), ~dead);
        if (self->next) {
            const carried next = add_gain(here, zero_where(dead, simd_load(self->remainders + region)));
            simd_store(self->next + region, without_subnormals(next.value));
            simd_store(self->remainders + region, next.remainder);
        }
    }
    if (self->bounds)
        widen_bounds(self->bounds, seen);
    return simd_bits(largest > LARGEST_FINITE) == 0;
}

static bool find_sources(const aff_local_step *step) {
    return are_all_live(step) ? find_live_sources(step, true) : find_live_sources(step, false);
}

const aff_local_kernels AFF_FOR_PATH(aff_local_kernels) = {loss_of, shares_of, take_local_step, find_sources};
