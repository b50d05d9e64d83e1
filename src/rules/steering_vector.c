/*
 * The kernel of steering.c, a vector at a time, with the same operations in the same order. It is cut into
 * short loops over the batch: one long loop would be a single chain of divisions and products that the
 * processor cannot overlap.
 */
#include "rules/steering.h"

#include "simd/philox.h"
#include "simd/polynomials.h"

enum { AMBIENT_FLOATS = sizeof(aff_ambient) / sizeof(float), LAW_FLOATS = sizeof(aff_law) / sizeof(float) };

SIMD_INLINE vfloat odd(vuint word) {
    return simd_to_float((vint)word >> 8 | 1);
}

SIMD_INLINE vfloat uniform(vuint word) {
    return simd_to_float((vint)(word >> 8)) * 0x1p-24F;
}

SIMD_INLINE void read_ahead_for_draws(const aff_id *ids, aff_batch_vectors columns, size_t member) {
    aff_batch_read_ahead(ids, sizeof *ids, member, LANES);
    for (int axis = 0; axis < 3; axis++)
        aff_batch_read_ahead(columns.position[axis], sizeof(uint32_t), member, LANES);
}

static void draw_uniform(const aff_batch *batch, uint64_t seed, float draws[3][AFF_BATCH]) {
    simd_philox_keys keys;
    simd_philox_seed(&keys, seed);
    const aff_id *ids = batch->tile->afflates.id + batch->first;
    const aff_batch_vectors columns = aff_batch_vectors_of(batch);
    const uint64_t tick = batch->tick;
    for (size_t i = 0, count = batch->count; i < count; i += LANES) {
        read_ahead_for_draws(ids, columns, i);
        vuint drawn[4];
        simd_philox(&keys, ids + i, tick, AFF_STREAM_SCATTER, drawn);
        for (int axis = 0; axis < 3; axis++)
            simd_store(draws[axis] + i, odd(drawn[axis]));
    }
}

static void draw_normals(const aff_batch *batch, uint64_t seed, float draws[3][AFF_BATCH]) {
    const aff_short_key key = aff_short_key_for(seed, batch->tick, AFF_STREAM_SCATTER);
    const aff_id *ids = batch->tile->afflates.id + batch->first;
    const aff_batch_vectors columns = aff_batch_vectors_of(batch);
    const size_t count = batch->count;
    /* A spare vector of ids is read from the next column. */
    for (size_t i = 0; i < count; i += 2 * (size_t)LANES) {
        vuint drawn[2][2];
        simd_philox_two(key, ids + i, drawn);
        for (size_t vector = 0; vector < 2; vector++) {
            read_ahead_for_draws(ids, columns, i + vector * LANES);
            for (int k = 0; k < 2; k++)
                simd_store(draws[k] + i + vector * LANES, uniform(drawn[vector][k]));
        }
    }
    for (size_t i = 0; i < count; i += LANES)
        simd_store(draws[0] + i, simd_normal_radius(simd_load(draws[0] + i)));
    const bool is_solid = batch->tile->grid->dimensions == 3;
    for (size_t i = 0; i < count; i += LANES) {
        vfloat both[2];
        simd_turn(simd_load(draws[1] + i), both);
        for (int k = 0; k < 2; k++)
            both[k] *= simd_load(draws[0] + i);
        if (is_solid) {
            const vfloat x = simd_load(columns.heading[0] + i), y = simd_load(columns.heading[1] + i),
                         z = simd_load(columns.heading[2] + i);
            const vfloat along = both[0] * x + both[1] * y, share = along * (1 / (1 + simd_abs(z)));
            both[0] -= share * x;
            both[1] -= share * y;
            simd_store(draws[2] + i, (vfloat)((vint)along ^ (~(vint)z & INT32_MIN)));
        }
        for (int k = 0; k < 2; k++)
            simd_store(draws[k] + i, both[k]);
    }
}

typedef union law_lanes {
    struct {
        vfloat slowing, floor, polarity, steepness, bend, alignment, noise, span;
    };
    vfloat groups[2][4];
} law_lanes;

static const uint8_t first_population[LANES];

SIMD_INLINE law_lanes laws_of(const aff_laws *laws, const uint8_t *population) {
    uint32_t index[LANES];
    simd_store_uint(index, (vuint)simd_load_bytes(population));
    law_lanes law;
    simd_load_fours(&laws->by_population[0].slowing, LAW_FLOATS, index, law.groups[0]);
    simd_load_fours(&laws->by_population[0].bend, LAW_FLOATS, index, law.groups[1]);
    return law;
}

/* What one loop of steering leaves for the next. */
typedef struct workings {
    _Alignas(AFF_CACHE_LINE) float push[3][AFF_BATCH]; /* the draws, then the push, then the turned heading */
    float slope[3][AFF_BATCH]; /* of the felt density, then the push across the heading */
    float scalar[AFF_BATCH];   /* 1 + slowing * D, then the turned heading's square */
} workings;

/* Sets the slopes, and the part of the push that comes from wind and scatter. */
SIMD_INLINE void feel(const aff_batch *batch, const aff_laws *laws, const aff_ambient *ambient,
                      const uint32_t *index, workings *work, bool laws_differ) {
    const uint8_t *populations = aff_tile_values(batch->tile, AFF_COLUMN_POPULATION, batch->first);
    const float *ptas = aff_tile_values(batch->tile, AFF_COLUMN_PTA, batch->first);
    const float *speeds = aff_tile_values(batch->tile, AFF_COLUMN_SPEED, batch->first);
    const char *upcoming = batch->upcoming;
    const int random_axes = laws->scatter ? batch->tile->grid->dimensions : 0;
    _Alignas(AFF_CACHE_LINE) uint32_t offsets[AFF_BATCH];
    for (size_t i = 0, count = batch->count; i < count; i += LANES)
        simd_store_uint(offsets + i, simd_load_uint(index + i) * AMBIENT_FLOATS);
    law_lanes law = laws_of(laws, first_population);
    for (size_t i = 0, count = batch->count; i < count; i += LANES) {
        aff_batch_read_ahead(ptas, sizeof *ptas, i, LANES);
        aff_batch_read_ahead(speeds, sizeof *speeds, i, LANES);
        for (size_t lane = 0; lane < LANES; lane += 4)
            __builtin_prefetch(upcoming + (i + lane) * AFF_UPCOMING_BYTES);
        if (laws_differ)
            law = laws_of(laws, populations + i);
        vfloat rows[3][4], density[4], charge[4], wind[4];
        for (size_t row = 0; row < 4; row++)
            for (size_t group = 0; group < 3; group++)
                rows[group][row] = simd_load_row(&ambient->density + 4 * group, 1, offsets + i + row);
        simd_interleave(rows[0], density);
        simd_interleave(rows[1], charge);
        vfloat kinship = law.polarity * simd_load(ptas + i);
        simd_store(work->scalar + i,
                   1 + law.slowing * simd_max(density[0] + kinship * charge[0], (vfloat){0}));
        for (int axis = 0; axis < 3; axis++)
            simd_store(work->slope[axis] + i, density[1 + axis] + kinship * charge[1 + axis]);
        simd_interleave(rows[2], wind);
        for (int axis = 0; axis < 3; axis++) {
            vfloat push = law.alignment * wind[axis];
            if (axis < random_axes)
                push += law.noise * simd_load(work->push[axis] + i);
            simd_store(work->push[axis] + i, push);
        }
    }
}

/* Sets the steps, and adds refraction to the push. */
SIMD_INLINE void slow(aff_batch *batch, const aff_laws *laws, workings *work, bool laws_differ) {
    const uint8_t *populations = aff_tile_values(batch->tile, AFF_COLUMN_POPULATION, batch->first);
    const float *speeds = aff_tile_values(batch->tile, AFF_COLUMN_SPEED, batch->first);
    const float *weights = aff_tile_values(batch->tile, AFF_COLUMN_WEIGHT, batch->first);
    const float dt = laws->dt, per_shortest = laws->per_shortest;
    const float aspect[3] = {laws->aspect[0], laws->aspect[1], laws->aspect[2]};
    const int steepness = laws_differ ? 4 : (int)laws->by_population[0].steepness;
    law_lanes law = laws_of(laws, first_population);
    for (size_t i = 0, count = batch->count; i < count; i += LANES) {
        aff_batch_read_ahead(weights, sizeof *weights, i, LANES);
        aff_batch_read_ahead(populations, sizeof *populations, i, LANES);
        if (laws_differ)
            law = laws_of(laws, populations + i);
        vfloat ease = 1 / simd_load(work->scalar + i);
        vfloat power = ease;
        for (int factor = 2; factor <= steepness; factor++)
            power =
                laws_differ ? simd_select(law.steepness >= (float)factor, power * ease, power) : power * ease;
        vfloat free_step = simd_load(speeds + i) * dt;
        simd_store(batch->step + i, free_step * (law.floor + law.span * power));
        vfloat pull = free_step * per_shortest * law.bend * (power * ease);
        for (int axis = 0; axis < 3; axis++)
            simd_store(work->push[axis] + i, simd_load(work->push[axis] + i) +
                                                 pull * aspect[axis] * simd_load(work->slope[axis] + i));
    }
}

SIMD_INLINE vfloat dot(const vfloat a[3], const vfloat b[3]) {
    return a[0] * b[0] + a[1] * b[1] + a[2] * b[2];
}

/* A heading that nothing pushes is given a square of 0, and so stays as it was. `remainders` may be NULL. */
SIMD_INLINE void turn(const aff_batch *batch, workings *work, float *const remainders[3]) {
    const aff_batch_vectors columns = aff_batch_vectors_of(batch);
    for (size_t i = 0, count = batch->count; i < count; i += LANES) {
        vfloat heading[3];
        vfloat push[3];
        for (int axis = 0; axis < 3; axis++) {
            heading[axis] = simd_load(columns.heading[axis] + i);
            push[axis] = simd_load(work->push[axis] + i);
        }
        vint is_pushed = (vfloat)((vint)push[0] | (vint)push[1] | (vint)push[2]) != 0;
        for (int axis = 0; remainders && axis < 3; axis++)
            push[axis] += remainders[axis] ? simd_load(remainders[axis] + i) : (vfloat){0};
        vfloat along = dot(push, heading);
        for (int axis = 0; axis < 3; axis++) {
            const vfloat across = push[axis] - along * heading[axis];
            if (remainders)
                simd_store(work->slope[axis] + i, across);
            simd_store(work->push[axis] + i, push[axis] = heading[axis] + across);
        }
        simd_store(work->scalar + i, (vfloat)((vint)dot(push, push) & is_pushed));
    }
    for (size_t i = 0, count = batch->count; i < count; i += LANES) {
        const vfloat square = simd_load(work->scalar + i), scale = 1 / simd_sqrt(square);
        const vint turns = (square > AFF_LEAST_SQUARE) & (square < AFF_MOST_SQUARE);
        vfloat across[3] = {0};
        for (int axis = 0; remainders && axis < 3; axis++)
            across[axis] = simd_load(work->slope[axis] + i);
        for (int axis = 0; axis < 3; axis++) {
            const vfloat old = simd_load(columns.heading[axis] + i),
                         part = simd_load(work->push[axis] + i) * scale;
            simd_store(columns.heading[axis] + i, simd_select(turns, part, old));
            if (!remainders || !remainders[axis])
                continue;
            const vint rest = (vint)(across[axis] - (part - old)) & (dot(across, across) < AFF_SMALL_TURN);
            simd_store(remainders[axis] + i,
                       simd_select(turns, (vfloat)rest, simd_load(remainders[axis] + i)));
        }
    }
}

void AFF_FOR_PATH(aff_steer)(aff_batch *batch, const aff_laws *laws, const aff_ambient *ambient,
                             const uint32_t *index) {
    workings work;
    if (laws->scatter && laws->is_gaussian)
        draw_normals(batch, laws->seed, work.push);
    else if (laws->scatter)
        draw_uniform(batch, laws->seed, work.push);
    if (laws->differ) {
        feel(batch, laws, ambient, index, &work, true);
        slow(batch, laws, &work, true);
    } else {
        feel(batch, laws, ambient, index, &work, false);
        slow(batch, laws, &work, false);
    }
    float *remainders[3] = {0};
    for (int axis = 0; axis < batch->tile->grid->dimensions; axis++)
        remainders[axis] = aff_batch_remainders(batch, AFF_COLUMN_HEADING + axis);
    if (laws->keeps_turns)
        turn(batch, &work, remainders);
    else
        turn(batch, &work, NULL);
}
