/* Rows are read where they lie, since copying a tile into a block with its halo costs more than
 * the stencil. */
#include "mesh/series_lanes.h"

enum { LINE = AFF_CACHE_LINE / sizeof(float) };

/* What a step does. The last two are for a series in 3-D. They are in doubles, and so a vector has half as
 * many regions. */
typedef enum step_kind {
    ONLY_DIFFUSE,
    DECAY_AFTER,
    EVENLY,
    EVENLY_ONCE,
    BY_REGION,
    TERM,
    LAST_TERM
} step_kind;

/* The floats that a region takes. */
SIMD_INLINE size_t width_of(step_kind kind) {
    return kind >= TERM ? 2 : 1;
}

/* A row of a field, and what lies on each side of it. For a whole tile, it is where those start. */
typedef struct row {
    const float *own, *sides[3][2]; /* along x, a side is one value */
} row;

SIMD_INLINE row find_faces(const aff_tile *tile, const aff_adjacent *adjacent, int field, int axes,
                           size_t width) {
    row faces = {.own = tile->fields[field].now};
    for (int axis = 0; axis < axes; axis++)
        for (int side = 0; side < 2; side++)
            faces.sides[axis][side] =
                adjacent->tiles[axis][side]->fields[field].now + width * adjacent->layers[axis][side];
    return faces;
}

/* In floats: the row's start, and along each axis how far that is from the tile's, and whether it is last. */
typedef struct place {
    size_t start, within[3], strides[3];
    bool is_last[3];
} place;

SIMD_INLINE void find_row(const row *faces, const place *first, int axes, row *found) {
    found->own = faces->own + first->start;
    for (int side = 0; side < 2; side++)
        found->sides[0][side] = faces->sides[0][side] + first->start;
#pragma GCC unroll 2
    for (int axis = 1; axis < axes; axis++) {
        found->sides[axis][0] = first->within[axis] > 0 ? found->own - first->strides[axis]
                                                        : faces->sides[axis][0] + first->start;
        found->sides[axis][1] = first->is_last[axis]
                                    ? faces->sides[axis][1] + (first->start - first->within[axis])
                                    : found->own + first->strides[axis];
    }
}

/* A vector of a row, `x` floats along it. Those at its ends get code of their own, so that the others need no
 * branch. */
typedef struct stretch {
    size_t x;
    bool is_first, is_last;
    vint last_lane, live; /* of the last vector */
} stretch;

/* The bits of the adjacent regions, whether they are floats or doubles. */
SIMD_INLINE vfloat beside(const row *values, int axis, int side, const stretch *at, size_t width) {
    const float *end = values->sides[axis][side];
    if (axis > 0)
        return simd_load(end + at->x);
    if (side == 0 && !at->is_first)
        return simd_load(values->own + at->x - width);
    if (side == 0)
        return simd_shift_in(end[0], width == 2 ? simd_shift_in(end[1], simd_load(values->own))
                                                : simd_load(values->own));
    const vfloat after = simd_load(values->own + at->x + width);
    if (!at->is_last)
        return after;
    double wide = 0;
    memcpy(&wide, end, width * sizeof *end);
    return simd_select(at->last_lane, width == 2 ? (vfloat)(wide - (vdouble){0}) : simd_all(*end), after);
}

/* All that a row's vectors need. The arrays by region are the tile's. */
typedef struct row_job {
    row values;
    size_t region;
    bool is_fed;
    const float *sides, *gains, *losses, *sources, *given;
    float *next, *remainders, *terms, loss;
    float rates[3];
    recurrence rule;
    series_end end;
    vint faults;
} row_job;

/* A tick of one step has no time to agree on bounds. But a source and diffusion may not together take a value
 * across 0 where neither would alone. */
SIMD_INLINE carried keep_sign(const row_job *job, const stretch *at, int axes, vint links, vfloat here,
                              vfloat whole, carried next) {
    if (!simd_bits(((next.value < 0) & (whole >= 0)) | ((next.value > 0) & (whole <= 0))))
        return next;
    vfloat lowest = simd_min(here, whole), highest = simd_max(here, whole);
    for (int face = 0; face < 2 * axes; face++) {
        const vfloat adjacent = zero_where((links & aff_link_bit(face / 2, face % 2)) == 0,
                                           beside(&job->values, face / 2, face % 2, at, 1));
        lowest = simd_min(lowest, adjacent);
        highest = simd_max(highest, adjacent);
    }
    const vint crosses = ((next.value < 0) & (lowest >= 0)) | ((next.value > 0) & (highest <= 0));
    return (carried){zero_where(crosses, next.value),
                     simd_select(crosses, next.remainder + next.value, next.remainder)};
}

/* A face's difference is the same from both sides but for its sign, so what one region loses the
 * other gains. */
SIMD_INLINE void step_plainly(row_job *job, const stretch *at, int axes, step_kind kind, bool has_walls) {
    const size_t region = job->region + at->x;
    const vfloat here = simd_load(job->values.own + at->x), remainder = simd_load(job->remainders + region);
    const vint links = has_walls ? simd_round(simd_load(job->sides + region)) : ~(vint){0};
    vfloat inflow = {0};
#pragma GCC unroll 3
    for (int axis = 0; axis < axes; axis++) {
        vfloat inflows[2];
#pragma GCC unroll 2
        for (int side = 0; side < 2; side++) {
            inflows[side] = beside(&job->values, axis, side, at, 1) - here;
            if (has_walls)
                inflows[side] = zero_where((links & aff_link_bit(axis, side)) == 0, inflows[side]);
        }
        const vfloat along = job->rates[axis] * (inflows[0] + inflows[1]);
        inflow = axis > 0 ? inflow + along : along;
    }
    carried next;
    if (kind == BY_REGION) {
        inflow *= simd_load(job->gains + region);
        next = take_shares((carried){here, remainder},
                           job->is_fed ? inflow + simd_load(job->sources + region) : inflow,
                           simd_load(job->losses + region));
    } else if (kind >= EVENLY) {
        const vfloat source = simd_load(job->sources + region);
        next = take_shares((carried){here, remainder}, inflow + source, simd_all(job->loss));
        if (kind == EVENLY_ONCE)
            next = keep_sign(job, at, axes, links, here, here + source, next);
    } else {
        next = kind == DECAY_AFTER ? add_and_decay(here, inflow + remainder, simd_all(job->loss))
                                   : add_gain(here, inflow + remainder);
    }
    const vint size = (vint)simd_abs(at->is_last ? zero_where(~at->live, next.value) : next.value);
    job->faults = simd_max_int(job->faults, size);
    if (job->is_fed && kind != EVENLY_ONCE) {
        const vfloat value = cut_to(job->end.bounds, next.value);
        next = (carried){value, next.remainder + (next.value - value)};
    }
    if (at->is_last)
        next = (carried){zero_where(~at->live, next.value), simd_select(at->live, next.remainder, remainder)};
    simd_store(job->next + region, without_subnormals(next.value));
    simd_store(job->remainders + region, next.remainder);
}

/* The new term takes the place of the one before the last. */
SIMD_INLINE void step_series(row_job *job, const stretch *at, step_kind kind, bool has_walls) {
    const size_t region = job->region + at->x / 2;
    const vdouble here = (vdouble)simd_load(job->values.own + at->x);
    const vfloat before = simd_load(job->terms + 2 * region);
    const vlong links = has_walls ? load_sides(job->sides + region) : ~(vlong){0};
    vdouble pairs[3];
#pragma GCC unroll 3
    for (int axis = 0; axis < 3; axis++) {
        const vdouble lower = (vdouble)beside(&job->values, axis, 0, at, 2),
                      higher = (vdouble)beside(&job->values, axis, 1, at, 2);
        pairs[axis] = has_walls ? across(here, lower, links, axis, 0) + across(here, higher, links, axis, 1)
                                : lower + higher;
    }
    const vdouble term = next_term(&job->rule, 3, pairs, here, (vdouble)before, job->given, job->gains,
                                   job->losses, job->sources, region);
    if (kind == LAST_TERM)
        end_series(&job->end, region, term, at->is_last ? (vlong)at->live : ~(vlong){0});
    else
        simd_store(job->terms + 2 * region,
                   at->is_last ? simd_select(at->live, (vfloat)term, before) : (vfloat)term);
}

SIMD_INLINE void step_vector(row_job *job, const stretch *at, int axes, step_kind kind, bool has_walls) {
    if (kind >= TERM)
        step_series(job, at, kind, has_walls);
    else
        step_plainly(job, at, axes, kind, has_walls);
}

/* The arrays of the worker's next tile. They are fetched row by row, since tiles are too short for the
 * processor to foresee. */
typedef struct upcoming {
    row faces;
    const float *written, *read, *shares[3];
} upcoming;

SIMD_INLINE void fetch_row(const upcoming *next, const place *first, size_t length, int axes, size_t width,
                           int share_count) {
    row found;
    find_row(&next->faces, first, axes, &found);
    for (size_t x = 0; x < length; x += LINE) {
        __builtin_prefetch(found.own + x, 0, 2);
        __builtin_prefetch(next->written + first->start + x, 0, 2);
        if (x % (width * LINE) != 0)
            continue;
        __builtin_prefetch(next->read + (first->start + x) / width, 0, 2);
#pragma GCC unroll 3
        for (int i = 0; i < share_count; i++)
            __builtin_prefetch(next->shares[i] + (first->start + x) / width, 0, 2);
    }
    for (int side = 0; side < 2; side++)
        __builtin_prefetch(found.sides[0][side], 0, 2);
#pragma GCC unroll 2
    for (int axis = 1; axis < axes; axis++)
        for (size_t x = 0; (first->within[axis] == 0 || first->is_last[axis]) && x < length; x += LINE)
            __builtin_prefetch(found.sides[axis][first->is_last[axis]] + x, 0, 2);
}

SIMD_INLINE row_job job_of(const aff_diffusion_step *self, bool is_fed) {
    const aff_field_work *work = self->work;
    const aff_diffusion_plan *plan = self->plan;
    const aff_field_values *fields = work->tile->fields;
    row_job job = {.sides = self->sides,
                   .gains = self->gains,
                   .losses = self->losses,
                   .is_fed = is_fed,
                   .sources = is_fed ? self->sources : NULL,
                   .end = {.bounds = {-INFINITY, INFINITY}},
                   .given = fields[self->field].now,
                   .next = fields[self->field].next,
                   .remainders = fields[self->field + 1].now,
                   .terms = fields[self->source].next,
                   .loss = self->even.loss};
    for (int axis = 0; axis < 3; axis++)
        job.rates[axis] = (float)(self->even.gain * plan->rates[axis]);
    if (plan->weights)
        job.rule = recurrence_of(self, plan->steps - 1 - work->step);
    if (work->field->is_bounded && self->is_last)
        job.end = end_of(self);
    return job;
}

/* A row's last vector may spill into the next row, which is set later, or into spare room. */
SIMD_INLINE bool step_rows(const aff_diffusion_step *self, int axes, step_kind kind, bool has_walls,
                           bool is_fed) {
    const aff_field_work *work = self->work;
    const aff_tile *tile = work->tile;
    const size_t width = width_of(kind);
    const row faces = find_faces(tile, work->adjacent, self->source, axes, width);
    const aff_field_values *later = work->upcoming->fields;
    upcoming next = {find_faces(work->upcoming, work->upcoming_adjacent, self->source, axes, width),
                     later[self->source].next ? later[self->source].next : faces.own,
                     .read = later[self->field + (kind < TERM)].now};
    const int share_count = kind == BY_REGION ? 2 + is_fed : kind == EVENLY;
    for (int i = 0; i < share_count; i++)
        next.shares[i] = later[self->shares_row + i].now ? later[self->shares_row + i].now : faces.own;
    const size_t row_stride = width << tile->grid->tile_bits[0],
                 layer_stride = row_stride << tile->grid->tile_bits[1];
    const size_t last_row = (tile->box.extent[1] - 1) * row_stride,
                 last_layer = (tile->box.extent[2] - 1) * layer_stride;
    const uint32_t length = (uint32_t)width * tile->box.extent[0], last = (length - 1) / LANES * LANES;
    const vint live = simd_live(last, length), last_lane = live & ~simd_live(last + (uint32_t)width, length);
    row_job job = job_of(self, is_fed);
    for (size_t z = 0; z <= last_layer; z += layer_stride)
        for (size_t y = 0; y <= last_row; y += row_stride) {
            const place first = {
                y + z, {0, y, z}, {width, row_stride, layer_stride}, {false, y == last_row, z == last_layer}};
            fetch_row(&next, &first, length, axes, width, share_count);
            find_row(&faces, &first, axes, &job.values);
            job.region = first.start / width;
            if (last == 0) {
                step_vector(&job, &(stretch){0, true, true, last_lane, live}, axes, kind, has_walls);
                continue;
            }
            step_vector(&job, &(stretch){.is_first = true}, axes, kind, has_walls);
            for (size_t x = LANES; x < last; x += LANES)
                step_vector(&job, &(stretch){.x = x}, axes, kind, has_walls);
            step_vector(&job, &(stretch){last, false, true, last_lane, live}, axes, kind, has_walls);
        }
    return simd_bits(job.faults > LARGEST_FINITE) == 0;
}

SIMD_INLINE bool step_in_space(const aff_diffusion_step *self, step_kind kind, bool is_fed) {
    const bool is_flat = kind < TERM && self->work->tile->grid->dimensions == 2;
    if (self->sides)
        return is_flat ? step_rows(self, 2, kind, true, is_fed) : step_rows(self, 3, kind, true, is_fed);
    return is_flat ? step_rows(self, 2, kind, false, is_fed) : step_rows(self, 3, kind, false, is_fed);
}

SIMD_INLINE bool step_by_region(const aff_diffusion_step *step, bool is_fed) {
    if (!step->plan->weights)
        return step_in_space(step, BY_REGION, is_fed);
    return step->is_last ? step_in_space(step, LAST_TERM, is_fed) : step_in_space(step, TERM, is_fed);
}

bool AFF_FOR_PATH(aff_step_rows)(const aff_diffusion_step *step) {
    if (step->sources && !step->gains && !step->plan->weights)
        return step->plan->steps == 1 ? step_in_space(step, EVENLY_ONCE, true)
                                      : step_in_space(step, EVENLY, true);
    if (step->sources)
        return step_by_region(step, true);
    if (step->plan->weights || step->gains)
        return step_by_region(step, false);
    return step->decays ? step_in_space(step, DECAY_AFTER, false) : step_in_space(step, ONLY_DIFFUSE, false);
}
