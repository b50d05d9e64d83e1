/*
 * How a sum over pairs has the same bits in any order, and no fixed unit. Its value is defined by its terms
 * alone: their exact sum, rounded to 2^-32 of the sum of their sizes, and then to a float. The totals are
 * added up in doubles in any order, which is off by at most a known amount. Where both ends of that interval
 * round alike, that is the value. About one sum in 10,000 is left in doubt, and is added up again exactly.
 */
#ifndef AFF_PAIRS_ROUNDING_H
#define AFF_PAIRS_ROUNDING_H

#include "pairs/block.h"

/** Some afflates' totals of one sum: for each, its components and then the sum of its terms' sizes. */
typedef struct aff_rounding {
    const double *totals;
    const uint32_t *places; /* of each afflate's, and for a vector more */
    size_t count;           /* up to a batch */
    int width;
    bool is_negated;
    double error;   /* the most that a total can be off, as a share of its sizes */
    float *sums[3]; /* to set, up to a vector too far */
} aff_rounding;

/** Lists the afflates whose sums are in doubt or not finite, and returns their number. It may write 8 bytes
 * more. */
typedef size_t aff_rounding_kernel(const aff_rounding *rounding, uint8_t *doubted);
AFF_DECLARE_PATHS(aff_rounding_kernel, aff_round_totals);

/** The error of a total of so many terms, with room for that of rounding it. */
static inline double aff_error_of_total(uint32_t terms) {
    return (terms + 16.0) * 0x1.1p-53;
}

/** Sets the totals of `count` finite terms, each its components and its size, to the same in any order. */
void aff_total_exactly(const float (*terms)[AFF_RECORD_WORDS], size_t count, double totals[AFF_RECORD_WORDS]);

#endif
