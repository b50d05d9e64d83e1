/*
 * Summing afflates' terms into regions, as integers so that their order cannot matter. With linear
 * interpolation a term is shared among 2^d regions, which may lie in other tiles. Each tile then sums into a
 * field with guard regions, and a second field adds those to the regions that they cover.
 */
#ifndef AFF_MESH_DEPOSIT_H
#define AFF_MESH_DEPOSIT_H

#include "tile/model.h"

/** As the size of an integer unit, it stands for that of the run's weights. */
#define AFF_UNIT_OF_WEIGHT 0.0F

static inline bool aff_interpolates(const aff_settings *settings) {
    return settings->interpolation == AFF_INTERPOLATE_LINEAR;
}

/**
 * Adds a summed field, which is then the last in the table. If work->field has guard regions, its kernel must
 * give an int64_t of units for each component, and otherwise floats.
 */
aff_status aff_deposit_add_field(aff_model *model, const aff_settings *settings, aff_region_field field,
                                 float unit, aff_error *error);

/** Does the work of such a kernel for one component, from each slot's term. */
void aff_deposit_add_up(const aff_field_work *work, const float *terms, float unit);

/** Adds a derived field, stored as `mesh`: the last field, which has one component, smoothed as mass is. */
aff_status aff_deposit_add_smoothed(aff_model *model, const aff_settings *settings, const char *name,
                                    const char *mesh, aff_error *error);

/** Sets work->values from its input and that one's guard regions. `totals` has room for a row of the tile. */
typedef void aff_guard_kernel(const aff_field_work *work, float unit, int64_t *totals);
AFF_DECLARE_PATHS(aff_guard_kernel, aff_add_guards);

#endif
