#include "mesh/deposit.h"

#include "mesh/cells.h"
#include "mesh/stencil.h"

#include <math.h>

static float unit_in(const aff_field_work *work, float unit) {
    return unit == AFF_UNIT_OF_WEIGHT ? 1 / work->weight_scale : unit;
}

static void add_up_chains(const aff_field_work *work, const float *terms, float unit) {
    const aff_linklist *links = &work->tile->links;
    const float scale = 1 / unit;
    for (uint32_t region = 0; region < links->regions; region++) {
        int64_t units = 0;
        for (aff_link slot = links->region_begin[region]; slot >= 0; slot = links->link_next[slot])
            units += llrintf(terms[slot] * scale);
        work->values[region] = (float)units * unit;
    }
}

/* Each split leaves the remainder to the other side, so the shares add up to the term. */
static inline void share_out(int64_t units, const aff_cells *cells, size_t member, int dimensions,
                             const ptrdiff_t strides[3], int64_t *totals) {
    int64_t shares[8] = {units};
    ptrdiff_t places[8] = {cells->first[member]};
#pragma GCC unroll 3
    for (int axis = 0, known = 1; axis < dimensions; axis++, known *= 2)
#pragma GCC unroll 4
        for (int near = 0, far = known; near < known; near++, far++) {
            shares[far] = llrint((double)shares[near] * (double)cells->fraction[axis][member]);
            shares[near] -= shares[far];
            places[far] = places[near] + strides[axis];
        }
#pragma GCC unroll 8
    for (int corner = 0, corners = 1 << dimensions; corner < corners; corner++)
        totals[places[corner]] += shares[corner];
}

static void add_up_shares(const aff_field_work *work, const float *terms, float unit) {
    const aff_tile *tile = work->tile;
    int64_t *totals = memset(work->values, 0, aff_field_bytes(work->field, tile->grid));
    const aff_cell_layout layout = aff_cells_with_guards(tile->grid, 1);
    const float scale = 1 / unit;
    aff_cells cells;
    for (aff_slot first = 0; first < tile->count; first += AFF_BATCH) {
        const uint32_t count = AFF_MIN(tile->count - first, AFF_BATCH);
        aff_cell_kernels_for(work->path)->locate(tile, first, count, &layout, &cells);
        for (size_t i = 0; i < count; i++) {
            int64_t units = llrintf(terms[first + i] * scale);
            if (tile->grid->dimensions == 2)
                share_out(units, &cells, i, 2, layout.strides, totals);
            else
                share_out(units, &cells, i, 3, layout.strides, totals);
        }
    }
}

void aff_deposit_add_up(const aff_field_work *work, const float *terms, float unit) {
    (work->field->has_guards ? add_up_shares : add_up_chains)(work, terms, unit_in(work, unit));
}

typedef struct rim_sum {
    aff_field_input guarded;
    float unit;
} rim_sum;

static aff_status add_guards(const aff_field_work *work, aff_error *error) {
    /* It only adds integers, so it needs no scalar twin. */
    static aff_guard_kernel *const kernels[AFF_PATHS] = AFF_BY_PATH(aff_add_guards_portable, aff_add_guards);
    const rim_sum *self = work->field->context;
    int64_t *totals = aff_buffer_scratch(work->scratch, (size_t)work->field->components *
                                                            work->tile->box.extent[0] * sizeof *totals);
    if (!totals)
        return aff_out_of_memory(error, "the fields");
    kernels[work->path](work, unit_in(work, self->unit), totals);
    return AFF_OK;
}

aff_status aff_deposit_add_field(aff_model *model, const aff_settings *settings, aff_region_field field,
                                 float unit, aff_error *error) {
    field.kind = AFF_SUMMED;
    /* A gradient reads one region beyond the smoothing, and interpolation reads the gradient one
     * further out. */
    model->halo_depth = AFF_MAX(model->halo_depth, settings->smoothing + 1 + aff_interpolates(settings));
    if (!aff_interpolates(settings))
        return aff_model_add_field(model, field, error);
    const rim_sum *self =
        aff_model_copy(model, &(rim_sum){{model->field_count, AFF_WITH_HALO}, unit}, sizeof *self);
    if (!self)
        return aff_out_of_memory(error, "the fields");
    const aff_region_field whole = {.name = field.name,
                                    .kind = AFF_SUMMED,
                                    .components = field.components,
                                    .compute = add_guards,
                                    .context = self,
                                    .inputs = &self->guarded,
                                    .input_count = 1};
    field.name = "shares of a sum";
    field.has_guards = true;
    field.components *= (int)(sizeof(int64_t) / sizeof(float));
    AFF_TRY(aff_model_add_field(model, field, error));
    return aff_model_add_field(model, whole, error);
}

typedef struct smoothed_sum {
    aff_field_input sum;
    int smoothing;
    aff_field_mesh mesh;
} smoothed_sum;

static aff_status smooth(const aff_field_work *work, aff_error *error) {
    const smoothed_sum *self = work->field->context;
    const aff_stencil sum = aff_stencil_load(work, self->sum.field, 1, self->smoothing);
    if (!sum.origin)
        return aff_out_of_memory(error, "the fields");
    const uint32_t *extent = work->tile->box.extent;
    for (uint32_t z = 0; z < extent[2]; z++)
        for (uint32_t y = 0; y < extent[1]; y++)
            memcpy(work->values + aff_grid_local_region(work->tile->grid, 0, y, z),
                   aff_stencil_row(&sum, y, z), extent[0] * sizeof(float));
    return AFF_OK;
}

aff_status aff_deposit_add_smoothed(aff_model *model, const aff_settings *settings, const char *name,
                                    const char *mesh, aff_error *error) {
    const smoothed_sum parts = {{model->field_count - 1, AFF_WITH_HALO}, settings->smoothing, {.name = mesh}};
    const smoothed_sum *self = aff_model_copy(model, &parts, sizeof parts);
    if (!self)
        return aff_out_of_memory(error, "the fields");
    const aff_region_field field = {.name = name,
                                    .kind = AFF_DERIVED,
                                    .components = 1,
                                    .compute = smooth,
                                    .context = self,
                                    .inputs = &self->sum,
                                    .input_count = 1,
                                    .meshes = &self->mesh,
                                    .mesh_count = 1};
    return aff_model_add_field(model, field, error);
}
