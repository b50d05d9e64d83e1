#include "run/schedule.h"

#include <math.h>
#include <sleef.h>

/* The powers of ten are exact. The rest is SLEEF's, since the C library's depends on the processor. */
static uint64_t log_tick(uint64_t step, uint64_t per_decade) {
    double decade = 1;
    for (; step >= per_decade; step -= per_decade)
        decade *= 10;
    return (uint64_t)round(decade * Sleef_cinz_powd1_u10purec(10, (double)step / (double)per_decade));
}

uint64_t aff_schedule_next(aff_schedule schedule, uint64_t tick) {
    if (schedule.when == AFF_WHEN_EVERY)
        return (tick + schedule.every - 1) / schedule.every * schedule.every;
    if (schedule.when != AFF_WHEN_LOG)
        return AFF_NO_TICK;
    if (tick <= 1)
        return tick;
    /* Rounded down, this is never past the step that is sought. */
    uint64_t step = (uint64_t)((double)schedule.every * log10((double)tick - 0.5));
    while (log_tick(step, schedule.every) < tick)
        step++;
    return log_tick(step, schedule.every);
}

aff_tick_span aff_schedule_span(aff_schedule schedule, uint64_t first, uint64_t end) {
    aff_tick_span span = {.first = first < end ? aff_schedule_next(schedule, first) : AFF_NO_TICK};
    if (schedule.when == AFF_WHEN_EVERY && span.first < end) {
        span.last = (end - 1) / schedule.every * schedule.every;
        span.count = (span.last - span.first) / schedule.every + 1;
        return span;
    }
    for (uint64_t tick = span.first; tick < end; tick = aff_schedule_next(schedule, tick + 1)) {
        span.last = tick;
        span.count++;
    }
    return span;
}
