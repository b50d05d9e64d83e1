/* Giving the rules what they read of each [field.NAME], as lanes. */
#ifndef AFF_MESH_FELT_FIELDS_H
#define AFF_MESH_FELT_FIELDS_H

#include "tile/model.h"

/** Adds the stage, if a rule reads a field. It comes after the fields, and before the rule. */
aff_model_part aff_felt_fields_join;

#endif
