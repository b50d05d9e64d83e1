/* What works out an evolving field's values on one tile. Only evolving.c, which chooses among them, needs it.
 */
#ifndef AFF_MESH_EVOLVING_KERNELS_H
#define AFF_MESH_EVOLVING_KERNELS_H

#include "mesh/diffusion_plan.h"
#include "tile/formula_state.h"

/** The kernels' context. */
typedef struct aff_evolving {
    const aff_formula_state *state;
    const aff_formula_field *field;
    int index, ambient; /* rows of the table */
    int sides, terms;   /* likewise, or -1 */
    aff_rows shares;    /* that its steps need: any gains and losses, and then any sources */
    int indices[AFF_FORMULA_MAX_FIELDS];
    aff_field_input inputs[2 * AFF_FORMULA_MAX_INPUTS + 2];
    aff_field_mesh mesh, remainder_mesh;
    double dt;
    aff_diffusion_plan plan;
    bool has_remainder, is_fed, is_evenly_fed, has_gains;
    /* A decay that is the same everywhere commutes with diffusion, unless the field is held or fed. So it can
     * be exact. */
    bool decays_apart;
    bool has_blocks;    /* it is a series in 2-D */
    bool steps_at_once; /* it needs no local step, so its first plain step takes that one's place */
} aff_evolving;

/** -1 if it has none. */
static inline int aff_evolving_sources_row(const aff_evolving *self) {
    return self->is_fed && self->shares.count ? self->shares.first + self->shares.count - 1 : -1;
}

/** Sets the row's `compute`, `start`, `conform` and `step`. */
void aff_evolving_choose_kernels(const aff_evolving *self, aff_region_field *row);

#endif
