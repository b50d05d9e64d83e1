#include "tile/clearance.h"

#include "tile/binder.h"

#include <math.h>
#include <stdio.h>

static const float *const *run(const aff_formula_state *walls, int worker, const aff_program *program,
                               const float *places, size_t stride, size_t count) {
    const void *lanes[AFF_MOST_LANES];
    for (size_t axis = 0; axis < 3; axis++)
        lanes[walls->lanes[false][AFF_QUANTITY_POSITION] + axis] = places + axis * stride;
    return aff_formula_run(walls, program, &(aff_subjects){count, AFF_ANY_TICK, worker, .lanes = lanes});
}

const float *const *aff_clearance_run(const aff_formula_state *walls, int worker, const aff_program *program,
                                      const aff_lanes places[3], size_t count) {
    return run(walls, worker, program, (const float *)places, AFF_BATCH, count);
}

float aff_clearance_at(const aff_formula_state *walls, int worker, const aff_grid *grid,
                       const uint32_t position[3]) {
    float place[3 + AFF_FORMULA_PADDING] = {0};
    for (int axis = 0; axis < 3; axis++)
        place[axis] = aff_formula_position(grid, axis, position[axis]);
    return run(walls, worker, walls->formulas->clearance, place, 1, 1)[0][0];
}

aff_obstruction aff_obstruction_at(const aff_grid *grid, const float place[3], float clearance) {
    aff_obstruction why;
    char depth[24] = "";
    if (grid->dimensions == 3)
        snprintf(depth, sizeof depth, ", %.7g", (double)place[2]);
    snprintf(why.text, sizeof why.text, "at (%.7g, %.7g%s), %swhere the clearance is %.7g%s",
             (double)place[0], (double)place[1], depth, isfinite(clearance) ? "inside a wall, " : "",
             isnan(clearance) ? (double)NAN : (double)clearance,
             isfinite(clearance) ? "" : ", but it must be finite, inside walls too");
    return why;
}

aff_obstruction aff_obstruction_of(const aff_grid *grid, const uint32_t position[3], float clearance) {
    float place[3];
    for (int axis = 0; axis < 3; axis++)
        place[axis] = aff_formula_position(grid, axis, position[axis]);
    return aff_obstruction_at(grid, place, clearance);
}
