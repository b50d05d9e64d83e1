/* The names of the columns that hold bonds: bonds/0, bonds/1, ... for partners, and bonds/0_NAME, ... for
 * values. */
#ifndef AFF_TILE_BOND_COLUMNS_H
#define AFF_TILE_BOND_COLUMNS_H

#include "tile/model.h"

enum { AFF_MOST_BOND_VALUES = AFF_COUNT_OF(((aff_bond_columns *)0)->value_names) };

bool aff_column_is_of_bonds(const aff_column *column);

/** Whether users see it as a value of the afflate's own: a float that is no remainder and no bond's, or an
 * id. */
static inline bool aff_column_is_value(const aff_column *column) {
    return aff_column_is_id_attribute(column) ||
           (column->is_state && column->type == AFF_F32 && !aff_column_is_remainder(column) &&
            !aff_column_is_of_bonds(column));
}

/** Those that a layout has, such as a snapshot's. The names are part of its own. */
aff_bond_columns aff_bond_columns_find(const aff_layout *layout);

/** Adds as many columns as `wanted` has, with its names, and sets model->bonds. */
aff_status aff_bond_columns_add(aff_model *model, const aff_bond_columns *wanted, aff_error *error);

/** The index of the value with this name, or -1. */
int aff_bond_value_find(const aff_bond_columns *columns, const char *name);

#endif
