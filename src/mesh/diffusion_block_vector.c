/*
 * A series in 2-D. Memory cannot feed one step at a time, so a tile and a deep halo are copied into blocks,
 * which take several steps in the cache. What is right in them shrinks by a region on each step, and ends as
 * the tile. In 3-D the halo would outweigh the tile.
 */
#include "mesh/series_lanes.h"

enum { HALF = LANES / 2, DEPTH = AFF_STEPS_IN_BLOCK, LINE = AFF_CACHE_LINE / sizeof(float) };

/* Each array has a place for each region of the tile and its halo, row by row. */
typedef struct blocks {
    size_t width, height;
    float *terms[2];                                 /* doubles: the last, and the one before */
    float *given, *sides, *gains, *losses, *sources; /* all but the first may be NULL */
} blocks;

/* Places along x that lie side by side in one tile. */
typedef struct run {
    size_t tile, offset, length;
} run;

typedef struct filler {
    const aff_halo *halo;
    run runs[2 * DEPTH + 1];
    size_t run_count, floats; /* in a block of doubles */
    float *room;
} filler;

static void find_runs(filler *self) {
    const aff_halo_axis *along = self->halo->axes;
    run *last = NULL;
    for (int place = along->depth - DEPTH; place < along->length - along->depth + DEPTH; place++)
        if (last && last->tile == along->tile[place] && last->offset + last->length == along->offset[place])
            last->length++;
        else
            *(last = &self->runs[self->run_count++]) = (run){along->tile[place], along->offset[place], 1};
}

/* As whole vectors. */
SIMD_INLINE void copy_floats(float *to, const float *from, size_t count) {
    for (size_t i = 0; i < count; i += LANES) {
        simd_store(to + i, simd_load(from + i));
        __asm__(""); /* or the compiler calls memcpy, which costs more than the copy */
    }
}

/* Makes the next block, of zeros if the field is -1. Each run covers what the one before has spilt. */
static float *fill(filler *self, int field, size_t components) {
    const aff_halo_axis *along = &self->halo->axes[1];
    float *block = self->room, *to = block;
    self->room += self->floats;
    if (field < 0)
        return memset(block, 0, self->floats * sizeof *block);
    const int row_bits = self->halo->tiles[0]->grid->tile_bits[0];
    for (int y = along->depth - DEPTH; y < along->length - along->depth + DEPTH; y++) {
        const aff_tile *const *tiles = aff_halo_row(self->halo, y, 0);
        for (const run *each = self->runs; each < self->runs + self->run_count; each++) {
            const float *values = tiles[each->tile]->fields[field].now; /* NULL if its rank has failed */
            const size_t first = (((size_t)along->offset[y] << row_bits) + each->offset) * components,
                         floats = each->length * components;
            if (values)
                copy_floats(to, values + first, floats);
            to += floats;
        }
    }
    return block;
}

/* False if no link is missing. The halo beyond an edge is a mirror image whose links point the wrong way, so
 * it is cut off. */
static bool ready_links(const blocks *self, const aff_tile *tile) {
    int common = AFF_ALL_LINKS;
    for (size_t i = 0; i < self->width * self->height; i++)
        common &= (int)self->sides[i];
    const size_t lengths[2] = {self->width, self->height}, strides[2] = {1, self->width};
    for (int face = 0; common != AFF_ALL_LINKS && face < 4; face++) {
        const int axis = face / 2, side = face % 2;
        const size_t place =
            (side ? tile->grid->regions[axis] - 1 : 0) + (size_t)DEPTH - tile->box.origin[axis];
        for (size_t i = 0;
             tile->grid->boundary[axis] != AFF_PERIODIC && place < lengths[axis] && i < lengths[!axis]; i++) {
            float *sides = &self->sides[place * strides[axis] + i * strides[!axis]];
            *sides = (float)((int)*sides & ~aff_link_bit(axis, side));
        }
    }
    return common != AFF_ALL_LINKS;
}

SIMD_INLINE vdouble load_term(const float *terms, size_t place) {
    return (vdouble)simd_load(terms + 2 * place);
}

/* The lanes from `first` on of two vectors side by side. A load of them would be split between cache lines.
 */
#if defined(AFF_PATH_AVX512)
#define FROM(n) (n), (n) + 1, (n) + 2, (n) + 3, (n) + 4, (n) + 5, (n) + 6, (n) + 7
#elif defined(AFF_PATH_AVX2)
#define FROM(n) (n), (n) + 1, (n) + 2, (n) + 3
#else
#define FROM(n) (n), (n) + 1
#endif
#define STRADDLE(low, high, first) __builtin_shufflevector(low, high, FROM(first))

/* Each new term takes the place of the one before the last. */
SIMD_INLINE void step_places(const blocks *self, size_t first, size_t end, int parity, recurrence rule,
                             bool has_walls, bool has_gains, bool is_fed) {
    const float *last = self->terms[parity];
    float *before = self->terms[!parity];
    vdouble here = load_term(last - LANES, first), after = load_term(last, first);
    for (size_t place = first; place < end; place += HALF) {
        const vdouble behind = here;
        here = after;
        after = load_term(last, place + HALF);
        const vdouble lower[2] = {STRADDLE(behind, here, HALF - 1), load_term(last - 2 * self->width, place)},
                      higher[2] = {STRADDLE(here, after, 1), load_term(last, place + self->width)};
        const vlong links = has_walls ? load_sides(self->sides + place) : ~(vlong){0};
        vdouble pairs[3];
#pragma GCC unroll 2
        for (int axis = 0; axis < 2; axis++)
            pairs[axis] = has_walls ? across(here, lower[axis], links, axis, 0) +
                                          across(here, higher[axis], links, axis, 1)
                                    : lower[axis] + higher[axis];
        simd_store(before + 2 * place, (vfloat)next_term(&rule, 2, pairs, here, load_term(before, place),
                                                         self->given, has_gains ? self->gains : NULL,
                                                         self->losses, is_fed ? self->sources : NULL, place));
    }
}

/* The vector that holds the start of row y. Rows are taken as one flat array, since their ends are wrong
 * anyway. */
SIMD_INLINE size_t start_of_row(const blocks *self, size_t y) {
    return y * self->width / HALF * HALF;
}

/* Fetches row y of the worker's next tile, what lies beside it, and a row of the halo below or above. */
SIMD_INLINE void fetch_row(const aff_field_work *work, int field, size_t components, size_t y) {
    const aff_adjacent *adjacent = work->upcoming_adjacent;
    const int bits = work->tile->grid->tile_bits[0];
    const size_t floats = components << bits, start = y * floats, side = y % 2;
    for (size_t x = 0; x < floats; x += LINE)
        __builtin_prefetch(work->upcoming->fields[field].now + start + x, 0, 2);
    for (int end = 0; end < 2; end++)
        if (adjacent->tiles[0][end]->fields[field].now)
            __builtin_prefetch(adjacent->tiles[0][end]->fields[field].now + start +
                                   components * adjacent->layers[0][end],
                               0, 2);
    const float *beyond = adjacent->tiles[1][side]->fields[field].now;
    const size_t layer = components * adjacent->layers[1][side], away = y / 2 * floats;
    for (size_t x = 0; beyond && y / 2 < DEPTH && (side ? layer == 0 : away <= layer) && x < floats;
         x += LINE)
        __builtin_prefetch(beyond + (side ? away : layer - away) + x, 0, 2);
}

SIMD_INLINE void fetch_rows(const aff_diffusion_step *step, size_t y) {
    const aff_field_work *work = step->work;
    const size_t floats = (size_t)2 << work->tile->grid->tile_bits[0];
    fetch_row(work, step->field, 1, y);
    for (int share = 0; share < (step->gains ? 2 : 0) + (step->sources != NULL); share++)
        fetch_row(work, step->shares_row + share, 1, y);
    for (int row = step->source; row < step->source + 2; row++) {
        if (work->step > 0)
            fetch_row(work, row, 2, y);
        for (size_t x = 0; x < floats; x += LINE)
            __builtin_prefetch(work->tile->fields[row].next + y * floats + x, 0, 2);
    }
}

/* Each step trails the one before by two rows, so all work on rows that are near in the cache. */
SIMD_INLINE void take_steps(const aff_diffusion_step *step, const blocks *given, int first_term, int count,
                            bool has_walls, bool has_gains, bool is_fed) {
    enum { BAND = 4, TRAIL = 2 };
    const blocks self = *given;
    const ptrdiff_t height = (ptrdiff_t)self.height;
    size_t fetched = 0;
    for (ptrdiff_t front = 0; front < height + count; front += BAND)
        for (ptrdiff_t i = 0; i < count; i++) {
            if (i % 2 == 0 && fetched < step->work->upcoming->box.extent[1])
                fetch_rows(step, fetched++);
            const ptrdiff_t last = height - i - 1, low = AFF_MAX(front - TRAIL * i, i + 1),
                            high = AFF_MIN(front - TRAIL * i + BAND, last);
            if (low < high)
                step_places(&self, start_of_row(&self, (size_t)low),
                            high < last ? start_of_row(&self, (size_t)high) : (size_t)last * self.width,
                            (int)(i % 2), recurrence_of(step, first_term - (int)i), has_walls, has_gains,
                            is_fed);
        }
}

SIMD_INLINE void take_any_steps(const aff_diffusion_step *step, const blocks *self, int first_term, int count,
                                bool has_walls) {
    if (self->sources && self->gains)
        take_steps(step, self, first_term, count, has_walls, true, true);
    else if (self->sources)
        take_steps(step, self, first_term, count, has_walls, false, true);
    else if (self->gains)
        take_steps(step, self, first_term, count, has_walls, true, false);
    else
        take_steps(step, self, first_term, count, has_walls, false, false);
}

static void store_tile(const aff_diffusion_step *step, const blocks *self, int parity, bool is_last) {
    const aff_tile *tile = step->work->tile;
    const uint32_t length = tile->box.extent[0];
    const series_end end = end_of(step);
    for (uint32_t y = 0; y < tile->box.extent[1]; y++) {
        const size_t region = (size_t)y << tile->grid->tile_bits[0],
                     place = (y + DEPTH) * self->width + DEPTH;
        /* A row's last vector may spill into the next row, which is set later, or into spare room. */
        for (uint32_t x = 0; is_last && x < length; x += HALF)
            end_series(&end, region + x, load_term(self->terms[parity], place + x),
                       (vlong)simd_live(2 * x, 2 * length));
        for (int age = 0; !is_last && age < 2; age++)
            copy_floats(tile->fields[step->source + age].next + 2 * region,
                        self->terms[parity ^ age] + 2 * place, 2 * (size_t)length);
    }
}

aff_status AFF_FOR_PATH(aff_step_block)(const aff_diffusion_step *step, aff_error *error) {
    const aff_field_work *work = step->work;
    blocks self = {.width = work->tile->box.extent[0] + 2 * DEPTH,
                   .height = work->tile->box.extent[1] + 2 * DEPTH};
    filler from = {work->halo, .floats = (2 * self.width * self.height / LINE + 2) * LINE};
    from.room = aff_buffer_scratch(work->scratch, (7 * from.floats + 2 * LINE) * sizeof(float));
    if (!from.room)
        return aff_out_of_memory(error, "the fields");
    /* The first row's first vector reads a little before its block. */
    from.room += LINE + -(uintptr_t)from.room / sizeof(float) % LINE;
    find_runs(&from);
    for (int age = 0; age < 2; age++)
        self.terms[age] = fill(&from, work->step > 0 ? step->source + age : -1, 2);
    self.given = fill(&from, step->field, 1);
    self.sides = step->sides ? fill(&from, step->sides_row, 1) : NULL;
    self.gains = step->gains ? fill(&from, step->shares_row, 1) : NULL;
    self.losses = step->gains ? fill(&from, step->shares_row + 1, 1) : NULL;
    self.sources = step->sources ? fill(&from, step->shares_row + (step->gains ? 2 : 0), 1) : NULL;
    const int first_term = step->plan->steps - work->step * DEPTH, count = AFF_MIN(first_term + 1, DEPTH);
    const bool has_walls = self.sides && ready_links(&self, work->tile);
    if (has_walls)
        take_any_steps(step, &self, first_term, count, true);
    else
        take_any_steps(step, &self, first_term, count, false);
    store_tile(step, &self, count % 2, count > first_term);
    return AFF_OK;
}
