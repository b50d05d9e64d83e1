/* What the kernels of diffusion share. Only *_vector.c files include it. */
#ifndef AFF_MESH_SERIES_LANES_H
#define AFF_MESH_SERIES_LANES_H

#include "mesh/diffusion.h"
#include "simd/simd.h"
#include "walls/fields.h"

#include <float.h>

enum { LARGEST_FINITE = 0x7f7fffff };

typedef float vhalf __attribute__((vector_size(2 * LANES), aligned(4))); /* a float for each double */
typedef int64_t vlong __attribute__((vector_size(4 * LANES)));

SIMD_INLINE vfloat zero_where(vint choice, vfloat value) {
    return (vfloat)((vint)value & ~choice);
}

/* A decaying field would otherwise stay among the subnormal numbers, which are many times as slow. */
SIMD_INLINE vfloat without_subnormals(vfloat value) {
    return zero_where(simd_abs(value) < FLT_MIN, value);
}

SIMD_INLINE vfloat cut_to(aff_bounds bounds, vfloat value) {
    return simd_max(simd_all(bounds.low), simd_min(simd_all(bounds.high), value));
}

/** A value, and what rounding has left out of it. */
typedef struct carried {
    vfloat value, remainder;
} carried;

/** Kahan's summation. The last remainder is among the `gain`. */
SIMD_INLINE carried add_gain(vfloat here, vfloat gain) {
    const vfloat next = here + gain;
    return (carried){next, without_subnormals(gain - (next - here))};
}

SIMD_INLINE vfloat share_kept(vfloat loss) {
    return simd_select((vint)loss < 0, -loss, simd_all(1));
}

SIMD_INLINE vfloat share_taken(vfloat loss) {
    return zero_where((vint)loss < 0, loss);
}

SIMD_INLINE carried add_and_decay(vfloat here, vfloat gain, vfloat loss) {
    const vfloat kept = share_kept(loss);
    return add_gain(kept * here, kept * gain - share_taken(loss) * (here + gain));
}

SIMD_INLINE carried take_shares(carried here, vfloat inflow, vfloat loss) {
    const vfloat kept = share_kept(loss);
    return add_gain(kept * here.value, inflow - share_taken(loss) * here.value + kept * here.remainder);
}

/** Half a vector of floats, as doubles. It reads a whole one. */
SIMD_INLINE vdouble load_wide(const float *from) {
    vdouble halves[2];
    simd_widen(simd_load(from), halves);
    return halves[0];
}

/** Regions' sides as whole numbers, which are the low bits of a double from 2^52 on. */
SIMD_INLINE vlong load_sides(const float *from) {
    return (vlong)(load_wide(from) + 0x1p52);
}

SIMD_INLINE vdouble fuse(double factor, vdouble value, vdouble sum) {
    const vdouble factors = factor - (vdouble){0};
#if defined(AFF_PATH_AVX512)
    return _mm512_fmadd_pd(factors, value, sum);
#elif defined(AFF_PATH_AVX2)
    return _mm256_fmadd_pd(factors, value, sum);
#else
    return (vdouble){fma(factors[0], value[0], sum[0]), fma(factors[1], value[1], sum[1])};
#endif
}

/** Clenshaw's recurrence: a term is weight * given + times * B * the last - the one before. The rates, the
 * outflow, the share that a region has `kept` and the source's `feed` include `times`. */
typedef struct recurrence {
    double weight, feed, times, rates[3], outflow, kept;
} recurrence;

SIMD_INLINE recurrence recurrence_of(const aff_diffusion_step *step, int term) {
    const aff_diffusion_plan *plan = step->plan;
    const double times = term > 0 ? 2 : 1, scale = times * step->even.gain, *rates = plan->rates;
    const double outflow = 2 * scale * (rates[0] + rates[1] + rates[2]);
    return (recurrence){plan->weights[term],
                        plan->feeds[term],
                        times,
                        {scale * rates[0], scale * rates[1], scale * rates[2]},
                        outflow,
                        times - times * step->even.loss - outflow};
}

/** `pairs` has the sum of the two adjacent terms along each axis. `gains` is NULL if all regions have
 * the same, and `sources` may be. */
SIMD_INLINE vdouble next_term(const recurrence *self, int axes, const vdouble pairs[3], vdouble here,
                              vdouble before, const float *given, const float *gains, const float *losses,
                              const float *sources, size_t place) {
    vdouble rest = fuse(self->weight, load_wide(given + place), -before);
    if (sources)
        rest = fuse(self->feed, load_wide(sources + place), rest);
    vdouble sum = gains ? -self->outflow * here : fuse(self->kept, here, rest);
#pragma GCC unroll 3
    for (int axis = 0; axis < axes; axis++)
        sum = fuse(self->rates[axis], pairs[axis], sum);
    return gains ? load_wide(gains + place) * sum +
                       fuse(self->times, here - load_wide(losses + place) * here, rest)
                 : sum;
}

/** Across a missing link lies the region's own value, as it does across an edge. */
SIMD_INLINE vdouble across(vdouble here, vdouble adjacent, vlong links, int axis, int side) {
    return (vdouble)simd_select((vint)((links & aff_link_bit(axis, side)) != 0), (vfloat)adjacent,
                                (vfloat)here);
}

/** What the last of a tick's steps sets, by region of the tile. */
typedef struct series_end {
    float *next, *remainders;
    const float *sides;
    aff_bounds bounds;
} series_end;

static inline series_end end_of(const aff_diffusion_step *step) {
    const aff_field_values *rows = &step->work->tile->fields[step->field];
    const aff_bounds given = *step->work->bounds;
    return (series_end){rows[0].next, rows[1].now, step->sides,
                        step->decays ? (aff_bounds){AFF_MIN(given.low, 0), AFF_MAX(given.high, 0)} : given};
}

/** The series' sum is the next value. What lies beyond the bounds stays in the remainder, so the total is
 * kept. */
SIMD_INLINE void end_series(const series_end *end, size_t region, vdouble sum, vlong live) {
    const vdouble remainder = load_wide(end->remainders + region), whole = sum + remainder;
    const vfloat value = without_subnormals(cut_to(end->bounds, simd_narrow(whole, whole)));
    vdouble rounded[2];
    simd_widen(value, rounded);
    if (end->sides)
        live &= (load_sides(end->sides + region) & AFF_IS_OPEN) != 0;
    const vdouble left = (vdouble)(((vlong)(whole - rounded[0]) & live) | ((vlong)remainder & ~live));
    const vfloat remainders = without_subnormals(simd_narrow(left, left));
    *(vhalf *)(end->next + region) = __builtin_convertvector((vdouble)((vlong)rounded[0] & live), vhalf);
    memcpy(end->remainders + region, &remainders, sizeof(vhalf));
}

#endif
