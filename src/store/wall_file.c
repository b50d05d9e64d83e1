#include "store/wall_file.h"

#include "store/dataset.h"

#include <math.h>

static aff_status check_size(const aff_dataset *dataset, const aff_space *space, aff_error *error) {
    if (H5Aexists(dataset->id, "size") <= 0)
        return AFF_OK;
    double size[3] = {0};
    const bool is_read = aff_attribute_read(dataset->id, "size", H5T_NATIVE_DOUBLE, 3, size) ||
                         aff_attribute_read(dataset->id, "size", H5T_NATIVE_DOUBLE, 2, size);
    for (int axis = 0; is_read && axis < aff_space_dimensions(space); axis++)
        if (!(fabs(size[axis] - space->size[axis]) <= 1e-6 * space->size[axis]))
            return aff_fail(error, AFF_BAD_INPUT,
                            "it was drawn for a box of %.9g along %c, but this one is %.9g; give space.size "
                            "as it was drawn",
                            size[axis], "xyz"[axis], space -> size[axis]);
    return is_read ? AFF_OK
                   : aff_fail(error, AFF_BAD_INPUT, "the attribute 'size' of %s is not the box's sides",
                              dataset->path);
}

static aff_status read_table(aff_dataset *dataset, hid_t file, const aff_space *space, aff_wall_table *table,
                             aff_error *error) {
    AFF_TRY(aff_dataset_open(dataset, file, error));
    const int dimensions = aff_space_dimensions(space);
    const hsize_t *shape = dataset->shape;
    if (shape[2] < 2 || shape[1] < 2 || (dimensions == 3 ? shape[0] < 2 : shape[0] != 1))
        return aff_fail(error, AFF_BAD_INPUT,
                        "%s must be shaped %s in %d-D, with 2 or more points along each axis", dataset->path,
                        dimensions == 3 ? "(Nz, Ny, Nx)" : "(Ny, Nx)", dimensions);
    const double points = (double)shape[0] * (double)shape[1] * (double)shape[2];
    if (points > AFF_MOST_WALL_POINTS)
        return aff_fail(error, AFF_BAD_INPUT, "%s has %.0f points, and at most %d are allowed", dataset->path,
                        points, AFF_MOST_WALL_POINTS);
    AFF_TRY(check_size(dataset, space, error));
    for (int axis = 0; axis < 3; axis++) {
        table->points[axis] = shape[2 - axis];
        table->cells[axis] = (double)(table->points[axis] - 1) / space->size[axis];
    }
    if (!(table->values = malloc((size_t)points * sizeof *table->values)))
        return aff_out_of_memory(error, dataset->path);
    const aff_slab all = aff_slab_of_all(dataset);
    AFF_TRY(aff_dataset_read(dataset, &all, AFF_ITEM_F32, table->values, error));
    bool has_wall = false;
    for (size_t i = 0; i < (size_t)points; i++) {
        has_wall |= table->values[i] < 0;
        if (!isfinite(table->values[i]))
            return aff_fail(error, AFF_BAD_INPUT, "%s is not finite at the point x = %zu, y = %zu, z = %zu",
                            dataset->path, i % table->points[0], i / table->points[0] % table->points[1],
                            i / table->points[0] / table->points[1]);
    }
    return has_wall
               ? AFF_OK
               : aff_fail(error, AFF_BAD_INPUT,
                          "%s has no negative value, and so no wall; it is a signed distance, not a mask",
                          dataset->path);
}

aff_status aff_walls_load(aff_walls *walls, const aff_settings *settings, const aff_formula_state *state,
                          aff_error *error) {
    aff_wall_table table = {0};
    *walls = (aff_walls){0};
    if (!settings->walls_file)
        return aff_walls_open(walls, settings, state, table, error);
    if (aff_check_readable(settings->walls_file, error) != AFF_OK)
        return aff_fail(error, AFF_BAD_INPUT, "walls.file: %s", aff_error_message(error));
    const hid_t file = aff_hdf5_open(settings->walls_file);
    aff_dataset dataset = {.path = strdup(settings->walls_dataset)};
    const aff_status status = file < 0       ? aff_hdf5_fail("open", "it as HDF5", error)
                              : dataset.path ? read_table(&dataset, file, &settings->space, &table, error)
                                             : aff_out_of_memory(error, "a path");
    aff_dataset_close(&dataset);
    aff_hdf5_close(file, AFF_OK, NULL);
    if (status == AFF_OK)
        return aff_walls_open(walls, settings, NULL, table, error);
    free(table.values);
    return aff_fail(error, status, "walls.file %s: %s", settings->walls_file, aff_error_message(error));
}
