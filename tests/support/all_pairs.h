/* Every rank's afflates in one plain array, and a search of all of them and their images. */
#ifndef AFF_TESTS_ALL_PAIRS_H
#define AFF_TESTS_ALL_PAIRS_H

#include "support/simulation.h"

#include <math.h>

enum { MOST_IDS = 1500, MOST_VALUES = 5 };

typedef struct member {
    uint64_t id; /* 0 if it is not in the run */
    double position[3], values[MOST_VALUES];
} member;

/** By id, from run.first_id. */
typedef struct roll {
    member at[MOST_IDS];
} roll;

/** Reads the tiles as they are, so any lists last. `names` are of columns of floats, and end with NULL. */
static inline void call_roll(const aff_trial *trial, const char *const *names, roll *all) {
    const aff_domain *domain = trial->sim->domain;
    memset(all, 0, sizeof *all);
    for (const aff_tile *tile = domain->tiles; tile < domain->tiles + domain->tile_count; tile++)
        for (aff_slot slot = 0; slot < tile->count; slot++) {
            member *one = &all->at[(tile->afflates.id[slot] - trial->settings.first_id) % MOST_IDS];
            one->id = tile->afflates.id[slot];
            for (int axis = 0; axis < 3; axis++)
                one->position[axis] =
                    aff_grid_from_fixed(tile->grid, axis, tile->afflates.position[axis][slot]);
            for (int i = 0; names[i]; i++)
                one->values[i] =
                    ((float *)aff_tile_column(tile, aff_layout_find(tile->layout, names[i])))[slot];
        }
    aff_ranks_sum(&trial->ranks, (void *)all, sizeof *all / sizeof(uint64_t));
}

typedef void pair_visitor(const member *own, const member *other, const double offset[3], double *sums);

/** Visits each that is within `range`, up to 1. False if single precision might judge one of them otherwise.
 */
static inline bool visit_neighbours(const aff_grid *grid, const roll *all, const member *own, double range,
                                    pair_visitor *visit, double *sums) {
    bool is_clear = true;
    for (const member *other = all->at; other < all->at + MOST_IDS; other++) {
        double near[3][3];
        int counts[3] = {0};
        for (int axis = 0; other->id && other != own && axis < 3; axis++) {
            const int laps = axis < grid->dimensions && grid->boundary[axis] == AFF_PERIODIC;
            for (int lap = -laps; lap <= laps; lap++) {
                const double offset =
                    other->position[axis] - own->position[axis] + lap * (double)grid->regions[axis];
                if (fabs(offset) <= 1)
                    near[axis][counts[axis]++] = offset;
            }
        }
        for (int image = 0; image < counts[0] * counts[1] * counts[2]; image++) {
            const double offset[3] = {near[0][image % counts[0]], near[1][image / counts[0] % counts[1]],
                                      near[2][image / counts[0] / counts[1]]};
            const double distance =
                sqrt(offset[0] * offset[0] + offset[1] * offset[1] + offset[2] * offset[2]);
            is_clear &= fabs(distance - range) > 0x1p-21;
            if (distance < range)
                visit(own, other, offset, sums);
        }
    }
    return is_clear;
}

#endif
