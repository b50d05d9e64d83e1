#include "pairs/rounding.h"

#include <math.h>

/* As integers, in units so fine that what is cut off is far below the error of doubles. */
void aff_total_exactly(const float (*terms)[AFF_RECORD_WORDS], size_t count,
                       double totals[AFF_RECORD_WORDS]) {
    float largest = 0;
    for (size_t i = 0; i < count; i++)
        largest = AFF_MAX(largest, terms[i][AFF_RECORD_WORDS - 1]);
    int exponent = 0;
    frexpf(largest, &exponent);
    const double scale = ldexp(1, 62 - exponent);
    __int128 units[AFF_RECORD_WORDS] = {0};
    for (size_t i = 0; i < count; i++)
        for (int part = 0; terms[i][AFF_RECORD_WORDS - 1] > 0 && part < AFF_RECORD_WORDS; part++)
            units[part] += (int64_t)(terms[i][part] * scale);
    for (int part = 0; part < AFF_RECORD_WORDS; part++)
        totals[part] = (double)units[part] / scale;
}
