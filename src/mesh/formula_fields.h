/* Each [field.NAME] as rows of the table of fields. */
#ifndef AFF_MESH_FORMULA_FIELDS_H
#define AFF_MESH_FORMULA_FIELDS_H

#include "formula/formulas.h"
#include "tile/model.h"

/** Adds them. It comes after the ambient field, the attributes and the walls' clearance. */
aff_model_part aff_formula_fields_join;

/** The row that is stored under the field's name: an evolving one, or a derived one whose input is
 * the sum. */
int aff_formula_field_index(const aff_model *model, const aff_formula_field *field);

#endif
