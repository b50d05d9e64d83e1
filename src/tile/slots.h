/* Copying one afflate of a tile. It is inlined, since each migrant is copied three times. */
#ifndef AFF_TILE_SLOTS_H
#define AFF_TILE_SLOTS_H

#include "tile/tile.h"

#include <string.h>

static inline void aff_copy_value(void *to, const void *from, aff_type type) {
    if (type == AFF_U8)
        memmove(to, from, 1);
    else if (type == AFF_U32 || type == AFF_F32)
        memmove(to, from, 4);
    else
        memmove(to, from, 8);
}

static inline char *aff_value_at(const aff_tile *tile, int column, size_t slot) {
    return (char *)aff_tile_column(tile, column) + slot * aff_type_size(tile->layout->columns[column].type);
}

/**
 * A tile's columns, for a loop over its migrants. The base columns are spelled out, since a loop over the
 * table triples a migrant's cost, and this copy keeps their addresses in registers.
 */
typedef struct aff_slots {
    const aff_tile *tile;
    aff_id *id;
    uint32_t *words; /* the columns of the position and the heading, `stride` apart */
    size_t stride;
    float *speed, *weight, *pta; /* these four are NULL if common */
    uint8_t *population;
    aff_afflate common;
    int column_count;
} aff_slots;

enum { AFF_SLOT_WORDS = 6 };

static inline aff_slots aff_slots_of(const aff_tile *tile) {
    const aff_afflates *all = &tile->afflates;
    aff_slots slots = {tile,           all->id,         all->position[0],
                       tile->capacity, all->speed,      all->weight,
                       all->pta,       all->population, .column_count = tile->layout->count};
    if (aff_tile_is_common(tile, AFF_COLUMN_SPEED))
        slots.common.speed = *all->speed, slots.speed = NULL;
    if (aff_tile_is_common(tile, AFF_COLUMN_WEIGHT))
        slots.common.weight = *all->weight, slots.weight = NULL;
    if (aff_tile_is_common(tile, AFF_COLUMN_PTA))
        slots.common.pta = *all->pta, slots.pta = NULL;
    if (aff_tile_is_common(tile, AFF_COLUMN_POPULATION))
        slots.population = NULL;
    return slots;
}

/** Copies one afflate out as a record. */
static inline void aff_slots_read(const aff_slots *slots, size_t slot, void *record) {
    aff_afflate *afflate = record;
    afflate->id = slots->id[slot];
    const uint32_t *word = slots->words + slot;
    for (size_t k = 0; k < AFF_SLOT_WORDS; k++, word += slots->stride)
        memcpy((char *)record + offsetof(aff_afflate, position) + k * sizeof *word, word, sizeof *word);
    afflate->speed = slots->speed ? slots->speed[slot] : slots->common.speed;
    afflate->weight = slots->weight ? slots->weight[slot] : slots->common.weight;
    afflate->pta = slots->pta ? slots->pta[slot] : slots->common.pta;
    afflate->population = slots->population ? slots->population[slot] : 0;
    for (int i = AFF_BASE_COLUMNS; i < slots->column_count; i++) {
        const aff_column *column = &slots->tile->layout->columns[i];
        if (column->is_state)
            aff_copy_value((char *)record + column->offset, aff_value_at(slots->tile, i, slot), column->type);
    }
}

/** The reverse, for a record that has the values of the common columns. */
static inline void aff_slots_write(const aff_slots *slots, size_t slot, const void *record) {
    const aff_afflate *afflate = record;
    slots->id[slot] = afflate->id;
    uint32_t *word = slots->words + slot;
    for (size_t k = 0; k < AFF_SLOT_WORDS; k++, word += slots->stride)
        memcpy(word, (const char *)record + offsetof(aff_afflate, position) + k * sizeof *word, sizeof *word);
    if (slots->speed)
        slots->speed[slot] = afflate->speed;
    if (slots->weight)
        slots->weight[slot] = afflate->weight;
    if (slots->pta)
        slots->pta[slot] = afflate->pta;
    if (slots->population)
        slots->population[slot] = afflate->population;
    for (int i = AFF_BASE_COLUMNS; i < slots->column_count; i++) {
        const aff_column *column = &slots->tile->layout->columns[i];
        if (column->is_state)
            aff_copy_value(aff_value_at(slots->tile, i, slot), (const char *)record + column->offset,
                           column->type);
    }
}

/** Copies all columns from one slot to another, and leaves the chains as they are. */
static inline void aff_slots_copy(const aff_slots *slots, size_t from, size_t to) {
    slots->id[to] = slots->id[from];
    uint32_t *column = slots->words;
    for (size_t k = 0; k < AFF_SLOT_WORDS; k++, column += slots->stride)
        memmove(column + to, column + from, sizeof *column);
    if (slots->speed)
        slots->speed[to] = slots->speed[from];
    if (slots->weight)
        slots->weight[to] = slots->weight[from];
    if (slots->pta)
        slots->pta[to] = slots->pta[from];
    if (slots->population)
        slots->population[to] = slots->population[from];
    for (int i = AFF_BASE_COLUMNS; i < slots->column_count; i++)
        aff_copy_value(aff_value_at(slots->tile, i, to), aff_value_at(slots->tile, i, from),
                       slots->tile->layout->columns[i].type);
}

#endif
