/*
 * The block is filtered as a flat array of floats. The symmetric filter keeps the mirror image beyond an
 * edge, which repeats the edge value on every pass.
 */
#include "mesh/stencil.h"

#include "simd/lists.h"
#include "tile/ambient.h"

/* Places along an axis that are side by side in one tile. `place` counts from the block's corner. */
typedef struct run {
    int tile, offset, length, place;
} run;

static int find_runs(const aff_halo_axis *along, int first, int end, run *runs) {
    int count = 0;
    for (int place = first; place < end; place++) {
        if (count > 0 && runs[count - 1].tile == along->tile[place] &&
            runs[count - 1].offset + runs[count - 1].length == along->offset[place])
            runs[count - 1].length++;
        else
            runs[count++] = (run){along->tile[place], along->offset[place], 1, place - first};
    }
    return count;
}

/* Runs are a few cache lines at most, where a call to memcpy costs more than the copy. */
SIMD_INLINE void copy_run(float *to, const float *from, size_t floats, size_t components) {
    typedef float eight __attribute__((vector_size(32), aligned(4)));
    if (floats < 8) {
        for (size_t i = 0; i < floats; i += components) {
            memcpy(to + i, from + i, components * sizeof *to);
            __asm__("" ::: "memory");
        }
        return;
    }
    for (size_t i = 0; i + 8 < floats; i += 8) {
        *(eight *)(to + i) = *(const eight *)(from + i);
        __asm__("" ::: "memory"); /* or the compiler makes the call after all */
    }
    *(eight *)(to + floats - 8) = *(const eight *)(from + floats - 8);
}

/* Copies one row of places, or with no `to` only prefetches it. Returns the end of the copy. */
SIMD_INLINE float *visit_row(const aff_grid *grid, const aff_halo *halo, const run *runs, int run_count,
                             int field, size_t components, int y, int z, float *to) {
    const aff_tile *const *tiles = aff_halo_row(halo, y, z);
    uint32_t row = aff_grid_local_region(grid, 0, halo->axes[1].offset[y], halo->axes[2].offset[z]);
    for (int i = 0; i < run_count; i++) {
        static const float zeros[64 * AFF_SUM_PARTS];
        const float *values = tiles[runs[i].tile]->fields[field].now;
        const float *from = values ? values + (row + runs[i].offset) * components : zeros;
        size_t floats = (size_t)runs[i].length * components;
        if (to) {
            copy_run(to, from, floats, components);
            to += floats;
        } else {
            aff_prefetch(from, floats * sizeof *from);
            __builtin_prefetch(from + floats - 1);
        }
    }
    return to;
}

/* The rows lie scattered over many tiles, so each plane is fetched while the one before it is copied. */
SIMD_INLINE void gather(const aff_halo *halo, aff_window window, int field, size_t components, float *block) {
    const aff_grid grid = *halo->tiles[0]->grid;
    run runs[AFF_LONGEST_HALO];
    int run_count = find_runs(&halo->axes[0], window.first[0], window.end[0], runs);
    for (int z = window.first[2]; z < window.end[2]; z++)
        for (int y = window.first[1]; y < window.end[1]; y++) {
            if (z + 1 < window.end[2])
                visit_row(&grid, halo, runs, run_count, field, components, y, z + 1, NULL);
            block = visit_row(&grid, halo, runs, run_count, field, components, y, z, block);
        }
}

/* The part of one tile that goes to one part of the block. */
typedef struct piece {
    run along[3];
    ptrdiff_t corner; /* in floats */
} piece;

SIMD_INLINE void copy_piece(const aff_grid *grid, const float *values, piece part, size_t components,
                            const ptrdiff_t strides[3], float *block) {
    const run *along = part.along;
    for (int z = 0; z < along[2].length; z++)
        for (int y = 0; y < along[1].length; y++)
            copy_run(block + part.corner + y * strides[1] + z * strides[2],
                     values + components * aff_grid_local_region(grid, along[0].offset, along[1].offset + y,
                                                                 along[2].offset + z),
                     (size_t)along[0].length * components, components);
}

/* Listed values that are being fetched, and their places in the block. They lie scattered over many tiles, so
 * to copy each as it is found would be to wait for it. */
typedef struct awaited {
    size_t count;
    const float *values[2 * AFF_MOST_LISTED];
    uint32_t places[2 * AFF_MOST_LISTED + LANES];
} awaited;

SIMD_INLINE void copy_awaited(awaited *listed, size_t components, float *block) {
    for (size_t i = 0, count = listed->count; i < count; i++)
        memcpy(block + listed->places[i], listed->values[i], components * sizeof *block);
    listed->count = 0;
}

SIMD_INLINE void await_piece(const aff_grid *grid, const aff_field_list *list, piece part, size_t components,
                             const ptrdiff_t strides[3], awaited *listed) {
    /* Each coordinate is tested where it lies among a region's bits. */
    int shifts[3];
    uint32_t masks[3], lows[3], spans[3];
    for (int axis = 0, shift = 0; axis < 3; shift += grid->tile_bits[axis++]) {
        shifts[axis] = shift;
        masks[axis] = ((1U << grid->tile_bits[axis]) - 1) << shift;
        lows[axis] = (uint32_t)part.along[axis].offset << shift;
        spans[axis] = (uint32_t)part.along[axis].length << shift;
    }
    /* The list rises along the last axis, and a piece is nearly always at one of its ends. */
    const uint32_t low = lows[grid->dimensions - 1], high = low + spans[grid->dimensions - 1],
                   count = list->count;
    uint32_t i = low > 0 ? count : 0;
    while (i > 0 && list->regions[i - 1] >= low)
        i -= AFF_MIN(i, LANES);
    uint32_t within[AFF_MOST_LISTED + LANES], *end = within, *places = listed->places + listed->count;
    for (; i < count && list->regions[i] < high; i += LANES) {
        const vuint regions = simd_load_uint(list->regions + i);
        vint is_within = simd_live(i, count);
        vuint place = (vuint){0} + (uint32_t)part.corner;
        for (int axis = 0; axis < 3; axis++) {
            const vuint along = (regions - lows[axis]) & masks[axis];
            is_within &= (vint)along < (int32_t)spans[axis];
            place += (along >> shifts[axis]) * (uint32_t)strides[axis];
        }
        simd_store_uint(places + (end - within), (vuint)simd_pack((vfloat)place, simd_bits(is_within)));
        end = simd_list(end, i, simd_bits(is_within));
    }
    const float *values = aff_field_list_values(list), **next = listed->values + listed->count;
    for (const uint32_t *entry = within; entry < end; entry++)
        __builtin_prefetch(*next++ = values + *entry * components);
    listed->count += (size_t)(end - within);
}

/* The same where some tiles have only a list, or nothing. The block starts as zeros. */
SIMD_INLINE void gather_thin(const aff_halo *halo, aff_window window, int field, size_t components,
                             const ptrdiff_t strides[3], float *block) {
    const aff_grid grid = *halo->tiles[0]->grid;
    const aff_halo_axis *axes = halo->axes;
    run runs[3][AFF_LONGEST_HALO];
    int counts[3];
    awaited listed;
    listed.count = 0;
    for (int axis = 0; axis < 3; axis++)
        counts[axis] = find_runs(&axes[axis], window.first[axis], window.end[axis], runs[axis]);
    for (const run *z = runs[2]; z < runs[2] + counts[2]; z++)
        for (const run *y = runs[1]; y < runs[1] + counts[1]; y++)
            for (const run *x = runs[0]; x < runs[0] + counts[0]; x++) {
                const aff_tile *tile =
                    halo->tiles[(z->tile * axes[1].tile_count + y->tile) * axes[0].tile_count + x->tile];
                const aff_field_values *values = &tile->fields[field];
                const piece part = {{*x, *y, *z},
                                    x->place * strides[0] + y->place * strides[1] + z->place * strides[2]};
                if (values->now)
                    copy_piece(&grid, values->now, part, components, strides, block);
                else if (values->list)
                    await_piece(&grid, values->list, part, components, strides, &listed);
                if (listed.count > AFF_MOST_LISTED)
                    copy_awaited(&listed, components, block);
            }
    copy_awaited(&listed, components, block);
}

SIMD_INLINE void gather_any(const aff_halo *halo, aff_window window, int field, size_t components,
                            const ptrdiff_t strides[3], float *block, size_t floats) {
    /* Empty tiles beside a full one, as beyond a wall, are read as zeros. */
    const bool has_zeros = components <= AFF_SUM_PARTS && aff_halo_own_tile(halo)->fields[field].now;
    bool is_whole = true;
    for (int which = 0; which < aff_halo_tile_count(halo); which++) {
        const aff_field_values *values = &halo->tiles[which]->fields[field];
        is_whole &= values->now || (has_zeros && !values->list);
        __builtin_prefetch(values->list);
    }
    if (is_whole)
        gather(halo, window, field, components, block);
    else
        gather_thin(halo, window, field, components, strides, memset(block, 0, floats * sizeof *block));
}

SIMD_INLINE void filter(const float *from, float *to, const uint8_t *cuts, const ptrdiff_t strides[3],
                        int axis, ptrdiff_t start, ptrdiff_t end) {
    const ptrdiff_t stride = strides[axis];
    for (ptrdiff_t i = start; i < end; i += LANES) {
        vfloat middle = simd_load(from + i), before = simd_load(from + i - stride),
               after = simd_load(from + i + stride);
        if (cuts) {
            const vint cut = (vint)simd_load_bytes(cuts + i);
            before = simd_select((cut & aff_link_bit(axis, 0)) != 0, middle, before);
            after = simd_select((cut & aff_link_bit(axis, 1)) != 0, middle, after);
        }
        simd_store(to + i, (before + after + (middle + middle)) * 0.25F);
    }
}

/* One more pass, after `done` of them. A layer goes through all its axes while it is in the L1 cache. */
SIMD_INLINE void filter_layers(const float *from, float *to, float *const between[2], const uint8_t *cuts,
                               const ptrdiff_t strides[3], ptrdiff_t size, int done) {
    const ptrdiff_t layer = strides[2], row = strides[1], margin = done * (row + strides[0]);
    for (ptrdiff_t at = (done + 1) * layer; at < size - (done + 1) * layer; at += layer) {
        const uint8_t *own = cuts ? cuts + at : NULL;
        filter(from + at, between[0], own, strides, 2, margin, layer - margin);
        filter(between[0], between[1], own, strides, 1, margin + row, layer - margin - row);
        filter(between[1], to + at, own, strides, 0, margin + row + strides[0],
               layer - margin - row - strides[0]);
    }
}

/* Returns the block that has the result. */
SIMD_INLINE float *smooth(const aff_halo *halo, aff_stencil_request request, const uint8_t *cuts,
                          const ptrdiff_t strides[3], ptrdiff_t size, float *room) {
    float *block = room, *spare = room + aff_stencil_floats(halo, request, 3);
    for (int pass = 0; pass < request.smoothing; pass++) {
        const ptrdiff_t row = strides[1], margin = pass * (row + request.components) + row;
        if (!strides[2]) {
            filter(block, spare, cuts, strides, 1, margin, size - margin);
            filter(spare, block, cuts, strides, 0, margin + request.components,
                   size - margin - request.components);
            continue;
        }
        float *const layers = room + 2 * aff_stencil_floats(halo, request, 3);
        float *const between[2] = {layers, layers + aff_stencil_floats(halo, request, 2)};
        filter_layers(block, spare, between, cuts, strides, size, pass);
        float *filtered = spare;
        spare = block;
        block = filtered;
    }
    return block;
}

aff_stencil AFF_FOR_PATH(aff_fill_stencil)(const aff_halo *halo, aff_stencil_request request, float *room) {
    const aff_grid *grid = halo->tiles[0]->grid;
    aff_stencil stencil = {.reach = request.reach};
    aff_window window = {.end = {1, 1, 1}};
    ptrdiff_t size = request.components;
    ptrdiff_t corner = 0;
    for (int axis = 0; axis < grid->dimensions; axis++) {
        const aff_halo_axis *along = &halo->axes[axis];
        const int unused = along->depth - request.reach;
        window.first[axis] = (request.window ? request.window->first[axis] : unused) - request.smoothing;
        window.end[axis] =
            (request.window ? request.window->end[axis] : along->length - unused) + request.smoothing;
        stencil.strides[axis] = size;
        corner += (along->depth - window.first[axis]) * size;
        size *= window.end[axis] - window.first[axis];
    }
    float *block = room;
    if (aff_is_near_wall(request.sight, aff_halo_own_tile(halo))) {
        aff_stencil_request plain = request;
        plain.sight = NULL;
        uint8_t *cuts = (uint8_t *)(room + aff_stencil_room(halo, plain));
        stencil.cuts = aff_cuts_find(request.sight, halo, &window, request.components, cuts) ? cuts : NULL;
    }
    /* The commonest sizes get loops of their own. */
    if (request.components == AFF_SUM_PARTS)
        gather_any(halo, window, request.field, AFF_SUM_PARTS, stencil.strides, block, (size_t)size);
    else if (request.components == 1)
        gather_any(halo, window, request.field, 1, stencil.strides, block, (size_t)size);
    else
        gather_any(halo, window, request.field, (size_t)request.components, stencil.strides, block,
                   (size_t)size);

    stencil.block = stencil.cuts ? smooth(halo, request, stencil.cuts, stencil.strides, size, room)
                                 : smooth(halo, request, NULL, stencil.strides, size, room);
    stencil.origin = stencil.block + corner;
    return stencil;
}
