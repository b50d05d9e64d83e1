/* The walls' clearance at each region's middle: for snapshots, and for diffusion to stop at. */
#ifndef AFF_MESH_WALL_FIELD_H
#define AFF_MESH_WALL_FIELD_H

#include "tile/model.h"

#define AFF_WALL_FIELD "clearance"

/** Adds it as a fixed field, after the attributes. */
aff_model_part aff_wall_field_join;

#endif
