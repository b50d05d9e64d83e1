#include "motion/relink.h"

#include "tile/slots.h"

#include <string.h>

/* A leaver's fate is a direction, or this, or this plus its aff_end. */
enum { ESCAPED = AFF_DIRECTIONS };

bool aff_cross_edge(const aff_tile *tile, aff_slot slot, int axis, int64_t end, uint32_t *position) {
    const aff_grid *grid = tile->grid;
    const int velocity = tile->layout->velocity;
    const int64_t region = 1 << grid->fraction_bits[axis], space = grid->regions[axis] * region;
    const aff_boundary boundary = grid->boundary[axis];
    if (end >= 0 && end < space) {
        *position = (uint32_t)end;
    } else if (boundary == AFF_PERIODIC) {
        *position = (uint32_t)(end < 0 ? end + space : end - space);
    } else if (boundary == AFF_SLIDE) {
        *position = end < 0 ? 0 : (uint32_t)(space - 1);
        if (velocity && (aff_velocity_of(tile, slot, axis) < 0) == (end < 0))
            aff_set_velocity(tile, slot, axis, 0);
    } else if (boundary == AFF_OPEN) {
        return false;
    } else {
        /* The mirror image, held within the region at the edge: on the edge itself is outside. */
        *position = (uint32_t)(end < 0 ? AFF_MIN(-end, region - 1) : space - AFF_MAX(end - space, 1));
        tile->afflates.heading[axis][slot] = -tile->afflates.heading[axis][slot];
        if (velocity)
            aff_set_velocity(tile, slot, axis, -aff_velocity_of(tile, slot, axis));
    }
    return true;
}

/* Applies the boundaries, and returns the direction of the afflate's new tile, or ESCAPED. */
static uint32_t cross_edges(const aff_tile *tile, aff_slot slot) {
    uint32_t direction = 0;
    for (int axis = 2; axis >= 0; axis--) {
        const int bits = tile->grid->fraction_bits[axis];
        const uint32_t origin = tile->box.origin[axis] << bits, length = tile->box.extent[axis] << bits;
        uint32_t *position = &tile->afflates.position[axis][slot];
        const int32_t offset = (int32_t)(*position - origin);
        uint32_t side = (uint32_t)(offset >= 0) + (uint32_t)(offset >= (int32_t)length);
        const int64_t end = (int64_t)origin + offset;
        if ((uint64_t)end >= (uint64_t)tile->grid->regions[axis] << bits) {
            if (!aff_cross_edge(tile, slot, axis, end, position))
                return ESCAPED;
            side = tile->grid->boundary[axis] == AFF_PERIODIC ? side : 1;
        }
        direction = 3 * direction + side;
    }
    return direction;
}

/* What gives the direction of a move from a tile with a few shifts. */
typedef struct compass {
    uint32_t origin[3];
    int shift[3];
    uint32_t edges; /* a bit for each direction in which that is not enough */
} compass;

static compass compass_of(const aff_tile *tile) {
    static const uint32_t backwards[3] = {0111111111, 0007007007, 0000000777};
    const aff_grid *grid = tile->grid;
    compass self = {0};
    for (int axis = 0, step = 1; axis < 3; axis++, step *= 3) {
        const uint32_t origin = tile->box.origin[axis], extent = tile->box.extent[axis];
        self.origin[axis] = origin << grid->fraction_bits[axis];
        self.shift[axis] = grid->fraction_bits[axis] + grid->tile_bits[axis];
        self.edges |= origin == 0 ? backwards[axis] : 0;
        self.edges |= origin + extent == grid->regions[axis] ? backwards[axis] << 2 * step : 0;
        /* The far edge may cut a tile short. */
        self.edges |= extent < 1U << grid->tile_bits[axis] ? backwards[axis] << step : 0;
    }
    return self;
}

static inline uint32_t find_fate(const compass *self, const aff_tile *tile, aff_slot slot) {
    int32_t direction = 0;
    for (int axis = 2; axis >= 0; axis--)
        direction = 3 * direction + ((int32_t)(tile->afflates.position[axis][slot] - self->origin[axis]) >>
                                     self->shift[axis]);
    direction += AFF_DIRECTIONS / 2;
    return self->edges >> direction & 1 ? cross_edges(tile, slot) : (uint32_t)direction;
}

static inline void relink(const aff_batch *batch, const aff_linklist *links, aff_slot first,
                          uint32_t member) {
    aff_links_remove(links, batch->region[member], first + member);
    aff_links_add(links, batch->new_region[member], first + member);
}

void aff_relink_movers(const aff_batch *batch, const aff_changes *movers, const aff_lookahead *ahead) {
    const aff_linklist links = batch->tile->links;
    const aff_slot first = batch->first;
    const uint8_t *member = movers->members;
    const char *const *line = ahead->lines;
    for (const uint8_t *end = member + AFF_MIN(movers->count, ahead->count / 2); member < end; member++) {
        __builtin_prefetch(*line++);
        __builtin_prefetch(*line++);
        relink(batch, &links, first, *member);
    }
    for (const char *const *end = ahead->lines + ahead->count; line < end; line++)
        __builtin_prefetch(*line);
    for (const uint8_t *end = movers->members + movers->count; member < end; member++)
        relink(batch, &links, first, *member);
}

bool aff_relink_leavers(const aff_batch *batch, const aff_changes *changes, aff_leavers *leavers) {
    if (changes->count == 0)
        return true;
    const aff_tile *tile = batch->tile;
    const compass directions = compass_of(tile);
    const aff_slots slots = aff_slots_of(tile);
    const size_t record_size = tile->layout->record_size;
    const aff_slot first = batch->first;
    const bool has_ends = batch->has_ends;
    for (const uint8_t *member = changes->members, *end = member + changes->count; member < end; member++) {
        const uint32_t fate = has_ends && batch->ends[*member]
                                  ? ESCAPED + (uint32_t)batch->ends[*member]
                                  : find_fate(&directions, tile, first + *member);
        if (fate < AFF_DIRECTIONS) {
            void *record = aff_buffer_extend(&leavers->records[fate], record_size);
            if (!record)
                return false;
            aff_slots_read(&slots, first + *member, record);
        } else {
            aff_leavers_count(leavers, (aff_end)(fate - ESCAPED));
        }
    }
    aff_tile_remove_all(batch->tile, first, changes->members, changes->count, batch->region);
    return true;
}

bool aff_leavers_pack(aff_leavers *leavers, size_t record_size, aff_arena *arena,
                      aff_packet *packets[AFF_DIRECTIONS]) {
    for (int direction = 0; direction < AFF_DIRECTIONS; direction++) {
        aff_buffer *records = &leavers->records[direction];
        packets[direction] = NULL;
        if (records->size == 0)
            continue;
        aff_packet *packet = packets[direction] = aff_arena_take(arena, sizeof *packet + records->size);
        if (!packet)
            return false;
        packet->count = records->size / record_size;
        memcpy(packet + 1, records->bytes, records->size);
        records->size = 0;
    }
    return true;
}

void aff_leavers_free(aff_leavers *leavers) {
    for (int direction = 0; direction < AFF_DIRECTIONS; direction++)
        aff_buffer_free(&leavers->records[direction]);
}
