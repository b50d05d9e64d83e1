#include "core/afflate.h"

#include <stdlib.h>
#include <string.h>

/* The base members have no gaps, so each one's offset is also the size of those before it. */
#define BASE(name, type, member)                                                                             \
    { name, type, offsetof(aff_afflate, member), offsetof(aff_afflate, member), true, 0 }

static const aff_column base_columns[AFF_BASE_COLUMNS] = {
    BASE("id", AFF_U64, id),
    BASE("position/x", AFF_U32, position[0]),
    BASE("position/y", AFF_U32, position[1]),
    BASE("position/z", AFF_U32, position[2]),
    BASE("heading/x", AFF_F32, heading[0]),
    BASE("heading/y", AFF_F32, heading[1]),
    BASE("heading/z", AFF_F32, heading[2]),
    BASE("speed", AFF_F32, speed),
    BASE("weighting", AFF_F32, weight),
    BASE("pta", AFF_F32, pta),
    BASE("population", AFF_U8, population),
};

aff_layout aff_layout_base(void) {
    return (aff_layout){
        .count = AFF_BASE_COLUMNS, .record_size = sizeof(aff_afflate), .columns = base_columns};
}

static size_t round_up(size_t value, size_t unit) {
    return (value + unit - 1) / unit * unit;
}

aff_status aff_layout_add(aff_layout *layout, const char *name, aff_type type, bool is_state,
                          aff_error *error) {
    const int count = layout->count;
    aff_column *columns = malloc(((size_t)count + 1) * sizeof *columns);
    if (!columns)
        return aff_out_of_memory(error, "the columns");
    memcpy(columns, layout->columns, (size_t)count * sizeof *columns);
    const size_t size = aff_type_size(type);
    /* Not in the record's padding, which an assignment of aff_afflate may overwrite. */
    size_t end = sizeof(aff_afflate);
    for (const aff_column *column = columns + AFF_BASE_COLUMNS; column < columns + count; column++)
        end = column->is_state ? column->offset + aff_type_size(column->type) : end;
    const size_t offset = is_state ? round_up(end, size) : 0;
    columns[count] = (aff_column){name, type, offset, aff_layout_bytes(layout), is_state, 0};
    aff_layout old = *layout;
    aff_layout_free(&old);
    layout->count++;
    layout->record_size = round_up(is_state ? offset + size : end, 8);
    layout->columns = columns;
    return AFF_OK;
}

aff_status aff_layout_add_remainder(aff_layout *layout, const char *name, int column, aff_error *error) {
    AFF_TRY(aff_layout_add(layout, name, AFF_F32, true, error));
    ((aff_column *)layout->columns)[column].remainder = layout->count - 1;
    return AFF_OK;
}

void aff_layout_free(aff_layout *layout) {
    if (layout->columns != base_columns)
        free((void *)layout->columns);
    *layout = aff_layout_base();
}

int aff_layout_find(const aff_layout *layout, const char *name) {
    for (int column = 0; column < layout->count; column++)
        if (layout->columns[column].is_state && strcmp(layout->columns[column].name, name) == 0)
            return column;
    return -1;
}

bool aff_column_is_in_digest(const aff_column *column) {
    return column->is_state && !aff_column_is_remainder(column) &&
           strcmp(column->name, AFF_ORIGIN_COLUMN) != 0;
}

bool aff_column_is_id_attribute(const aff_column *column) {
    return column->is_state && column->type == AFF_U64 && !strchr(column->name, '/') &&
           strcmp(column->name, "id") != 0 && strcmp(column->name, AFF_DEPARTURE_COLUMN) != 0;
}

static inline void fold(uint64_t *hashes, const char *values, size_t size, size_t count) {
    for (size_t i = 0; i < count; i++) {
        uint64_t bits = 0;
        memcpy(&bits, values + i * size, size);
        /* Keeps the loop scalar: SSE2 has no 64-bit product, and the compiler's substitute is slower. */
        __asm__("" : "+r"(bits));
        hashes[i] = aff_mix(hashes[i] + bits + UINT64_C(0x9e3779b97f4a7c15));
    }
}

void aff_digest_fold(uint64_t *hashes, const void *values, aff_type type, size_t count) {
    size_t size = aff_type_size(type);
    if (size == 8)
        fold(hashes, values, 8, count);
    else if (size == 4)
        fold(hashes, values, 4, count);
    else
        fold(hashes, values, 1, count);
}
