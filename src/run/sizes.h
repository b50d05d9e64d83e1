/* How large a run and its files will be. */
#ifndef AFF_RUN_SIZES_H
#define AFF_RUN_SIZES_H

#include "formula/formulas.h"
#include "population/emitted.h"
#include "run/folder.h"
#include "store/writer.h"

#include <math.h>

/** About how many bytes one file of that kind takes, without compression. */
static inline double aff_file_bytes(const aff_settings *settings, const aff_model *model, aff_file_kind kind,
                                    uint64_t afflates) {
    const aff_output *output = &settings->output;
    aff_snapshot_request request = {.settings = settings,
                                    .afflates = kind == AFF_CHECKPOINTS ? AFF_STORE_ALL : output->afflates,
                                    .meshes = output->meshes};
    return (double)aff_snapshot_estimate(&request, model, request.afflates == AFF_STORE_ALL ? afflates : 0);
}

/** How many afflates there are at run.ticks if none leaves, when there are `afflates` at `tick`. */
static inline uint64_t aff_afflates_at_end(const aff_settings *settings, uint64_t afflates, uint64_t tick) {
    double count = (double)afflates;
    for (size_t i = 0; i < settings->population_count; i++) {
        const aff_population *population = &settings->populations[i];
        count += (double)aff_emitted_by(population, settings->units.dt, settings->ticks) -
                 (double)aff_emitted_by(population, settings->units.dt, tick);
    }
    return (uint64_t)fmin(count, 1e18);
}

static inline bool aff_afflates_can_leave(const aff_settings *settings) {
    bool can_leave = settings->graph_file || (settings->formulas && settings->formulas->has_deaths);
    for (int axis = 0; axis < 3; axis++)
        can_leave |= settings->space.boundary[axis] == AFF_OPEN;
    return can_leave;
}

#endif
