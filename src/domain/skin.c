#include "domain/skin.h"

#include "tile/listing.h"

#include <math.h>

/* Rough nanoseconds: for a listed pair on each tick, for finding it, and for an afflate on each listing. */
#define PAIR_COST 2.0
#define SEARCH_COST 2.0
#define LISTING_COST 20.0
/* With no skin, afflates move straight into their chains, and nothing is stored. */
#define UNKEPT_SHARE 0.8

/* The fastest afflate of the next lists may be a little faster. */
#define SPEED_MARGIN 1.03

enum { FIRST_PROBE_GAP = 16, LONGEST_PROBE_GAP = 1024, LONGEST_LIFE = 256 };

static double cost_of(int dimensions, double range, double pairs, double skin, double listings) {
    const double listed = pairs * pow(1 + skin / range, dimensions);
    return listed * PAIR_COST + listings * (LISTING_COST + listed * SEARCH_COST);
}

/* Afflates are taken to keep their speed. Those that diffuse seem slower to a longer life, and the choice
 * settles in a few rounds. */
void aff_skin_tune(aff_skin_tuner *tuner, int dimensions, double range, aff_list_record last) {
    if (tuner->is_forced)
        return;
    if (last.was_broken) {
        tuner->between_breaks = last.tick - tuner->last_break;
        tuner->last_break = last.tick;
    }
    const bool is_calm = tuner->between_breaks == 0 || last.tick - tuner->last_break > tuner->between_breaks;
    const double calm = is_calm ? INFINITY : (double)tuner->between_breaks;
    const double speed = SPEED_MARGIN * last.drift / (double)last.age, pairs = fmax(last.pairs, 1);
    double least = cost_of(dimensions, range, pairs, 0, UNKEPT_SHARE);
    tuner->skin = 0;
    for (int life = 2; life <= LONGEST_LIFE; life += 1 + life / 16) {
        const double skin = fmax(2 * speed * (life - 1), range / 64);
        const double cost =
            cost_of(dimensions, range, pairs, skin, is_calm ? 1.0 / life : ceil(calm / life) / calm);
        if (cost < least && skin <= fmin(range, AFF_WIDEST_SKIN)) {
            least = cost;
            tuner->skin = (float)skin;
        }
    }
    tuner->probe_gap =
        tuner->skin > 0 ? 0 : AFF_MIN(AFF_MAX(2 * tuner->probe_gap, FIRST_PROBE_GAP), LONGEST_PROBE_GAP);
    tuner->next_probe = last.tick + tuner->probe_gap;
}
