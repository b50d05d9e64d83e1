#include "view/quantity.h"

#include "tile/bond_columns.h"

#include <math.h>
#include <string.h>

static const aff_view_quantity base_quantities[] = {{AFF_COLUMN_PTA, 1},
                                                    {AFF_COLUMN_POPULATION, 1},
                                                    {AFF_COLUMN_HEADING, 3},
                                                    {AFF_COLUMN_SPEED, 1},
                                                    {AFF_COLUMN_WEIGHT, 1}};

/* Snapshots have openPMD's word for the weight, and a column for each of a vector's components. */
aff_label aff_view_quantity_name(const aff_snapshot *snapshot, aff_view_quantity quantity) {
    const char *name =
        quantity.column == AFF_COLUMN_WEIGHT ? "weight" : snapshot->layout.columns[quantity.column].name;
    return (aff_label){(int)strcspn(name, quantity.components > 1 ? "/" : ""), name};
}

static int count_components(const aff_layout *layout, int column) {
    const char *name = layout->columns[column].name;
    size_t stem = strcspn(name, "/");
    int count = 1;
    while (name[stem] && column + count < layout->count && layout->columns[column + count].type == AFF_F32 &&
           strncmp(layout->columns[column + count].name, name, stem + 1) == 0)
        count++;
    return count;
}

aff_view_quantity aff_view_quantity_at(const aff_snapshot *snapshot, size_t index) {
    if (index < AFF_COUNT_OF(base_quantities))
        return base_quantities[index];
    index -= AFF_COUNT_OF(base_quantities);
    const aff_layout *layout = &snapshot->layout;
    for (int column = AFF_BASE_COLUMNS; column < layout->count; column += count_components(layout, column))
        if (aff_column_is_value(&layout->columns[column]) && !index--)
            return (aff_view_quantity){column, count_components(layout, column)};
    return (aff_view_quantity){0};
}

aff_status aff_view_quantity_find(const aff_snapshot *snapshot, const char *name, aff_view_quantity *quantity,
                                  aff_error *error) {
    const aff_column *columns = snapshot->layout.columns;
    for (size_t i = 0; (*quantity = aff_view_quantity_at(snapshot, i)).components; i++) {
        aff_label label = aff_view_quantity_name(snapshot, *quantity);
        if (strncmp(name, label.text, (size_t)label.length) == 0 && !name[label.length])
            return AFF_OK;
    }
    *quantity = (aff_view_quantity){aff_layout_find(&snapshot->layout, name), 1};
    if (quantity->column >= 0 && aff_column_is_value(&columns[quantity->column]))
        return AFF_OK;
    aff_error_set(error, AFF_BAD_INPUT, "the afflates in %s have no '%s'; they have", snapshot->path, name);
    for (size_t i = 0; aff_view_quantity_at(snapshot, i).components; i++) {
        aff_label label = aff_view_quantity_name(snapshot, aff_view_quantity_at(snapshot, i));
        aff_error_set(error, AFF_BAD_INPUT, "%s%s %.*s", aff_error_message(error), i ? "," : "", label.length,
                      label.text);
    }
    return AFF_BAD_INPUT;
}

float aff_view_quantity_of(aff_view_quantity quantity, const aff_layout *layout, const aff_afflate *afflate) {
    if (quantity.column == AFF_COLUMN_POPULATION)
        return afflate->population;
    if (aff_view_quantity_is_id(quantity, layout)) {
        const aff_id id = *(const aff_id *)((const char *)afflate + layout->columns[quantity.column].offset);
        return id ? (float)(1 + aff_mix(id) % AFF_ID_HUES) : 0;
    }
    if (quantity.components == 1)
        return aff_record_float(layout, afflate, quantity.column);
    double square = 0;
    for (int i = 0; i < quantity.components; i++) {
        double component = aff_record_float(layout, afflate, quantity.column + i);
        square += component * component;
    }
    return (float)sqrt(square);
}
