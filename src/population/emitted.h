/* How many afflates an emitter has made. */
#ifndef AFF_POPULATION_EMITTED_H
#define AFF_POPULATION_EMITTED_H

#include "core/settings.h"

#include <math.h>
#include <stdint.h>

/**
 * floor(rate * tick), up to 2^63. A rate of up to 15 digits counts as the decimal that was written, since the
 * nearest double may lie just below that: 0.29 * 100 is under 29. So does one within three roundings
 * of a shorter decimal, as the product of a rate and a dt is.
 */
static inline uint64_t aff_count_at_rate(double rate, uint64_t tick) {
    double rough = floor(rate * (double)tick);
    if (rough >= 0x1p63)
        return UINT64_C(1) << 63;
    /* The powers of ten up to 10^22 are exact as doubles. */
    double power = 1;
    for (int places = 0; places <= 22 && rate * power < 1e15; places++) {
        double digits = floor(rate * power + 0.5);
        if (fabs(digits / power - rate) <= (digits < 1e12 ? rate * 0x1p-51 : 0))
            return (uint64_t)((__uint128_t)(uint64_t)digits * tick / (__uint128_t)power);
        power *= 10;
    }
    return (uint64_t)rough;
}

/** How many the population's emitter has made by the end of `tick`. */
static inline uint64_t aff_emitted_by(const aff_population *population, double dt, uint64_t tick) {
    return aff_count_at_rate(population->rate * dt, aff_emitting_ticks(population, tick));
}

#endif
