/*
 * A [field.NAME] that starts from a formula or a file, and then changes, diffuses and decays, or follows a
 * series of frames.
 *
 * A region takes 8 bytes, and 4 more for a remainder if it has a change, diffusion, decay or held regions.
 * With diffusion, held regions or an uneven decay take 8 more, and a change up to 4. A series takes 16 more
 * in 3-D and 32 in 2-D, and frames take 8.
 *
 * Held regions end a tick with the value of its start. An even decay is exactly exp(-decay dt) if nothing
 * feeds the field. A value below 2^-126 in size becomes 0.
 */
#ifndef AFF_MESH_EVOLVING_H
#define AFF_MESH_EVOLVING_H

#include "formula/formulas.h"
#include "tile/model.h"

/** One that can change carries what rounding takes from it, so that slow changes add up. */
static inline bool aff_evolving_has_remainder(const aff_formula_field *field) {
    return field->change || field->decay || field->held || field->diffusion > 0;
}

/** Adds its row, and next that of any remainder. `indices` gives the row of each of the formulas' fields. */
aff_status aff_evolving_add(aff_model *model, const aff_space *space, const aff_formula_field *field,
                            const char *name, const int indices[AFF_FORMULA_MAX_FIELDS], aff_error *error);

/** Once all have been added, gives one the working rows that it needs. */
aff_status aff_evolving_add_room(aff_model *model, int index, aff_error *error);

#endif
