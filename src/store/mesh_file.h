/* The user's file for the background or a field: a dataset of any numeric type, shaped (Nz, Ny, Nx), or (Ny,
 * Nx) in 2-D. There may be an axis of frames in front. No MPI. */
#ifndef AFF_STORE_MESH_FILE_H
#define AFF_STORE_MESH_FILE_H

#include "tile/fields.h"

typedef struct aff_mesh_file aff_mesh_file;

/** Checks the shape and the type. `field` must outlive the file. */
aff_status aff_mesh_file_open(const aff_region_field *field, const aff_space *space, aff_mesh_file **file,
                              aff_error *error);

/** Takes NULL too. */
void aff_mesh_file_close(aff_mesh_file *file);

/** 1 if it has no axis of frames. */
uint64_t aff_mesh_file_frames(const aff_mesh_file *file);

/** Chooses the frame that is read or checked from now on. */
void aff_mesh_file_turn_to(aff_mesh_file *file, uint64_t frame);

/** An aff_field_reader whose context is the file. A value out of range is bad input. */
aff_status aff_mesh_file_read(void *file, const aff_box *box, float *values, aff_error *error);

/** Checks every value of the frame, in bounded memory. */
aff_status aff_mesh_file_check(aff_mesh_file *file, aff_error *error);

#endif
