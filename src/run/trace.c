#include "run/trace.h"

#include "core/aligned.h"
#include "core/files.h"
#include "ranks/exchange.h"
#include "run/schedule.h"
#include "run/trace_choice.h"
#include "run/trace_laps.h"
#include "store/track_files.h"
#include "tile/ambient.h"
#include "tile/formula_state.h"

#include <math.h>
#include <omp.h>
#include <stdalign.h>
#include <stdlib.h>
#include <string.h>

/* A point, one afflate at one tick, is the number of its cell and then a cell of each quantity. */
typedef uint32_t cell_number; /* among the rows that wait to be written */

/* Each has a cache line to itself. */
typedef struct worker_state {
    alignas(64) aff_buffer points;
    bool is_short_of_memory;
} worker_state;

struct aff_trace {
    aff_sim *sim;
    const aff_folder *folder;
    const char *copy_path;
    aff_track_schema schema;
    aff_track_files files;
    size_t point_size;
    bool has_population;
    float polarities[AFF_MAX_POPULATIONS]; /* rules.polarity at the tick being observed */
    bool is_resumed;
    aff_trace_choice choice;
    aff_id_filter filter;
    aff_laps laps;
    int felt_lanes;
    uint64_t next_tick; /* of the next row; never reached in a run without [trace] */
    aff_ids ticks;      /* of the rows that wait, the one being observed included */
    worker_state *workers;
};

static bool changes_population(const aff_settings *settings) {
    for (size_t i = 0; settings->formulas && i < settings->population_count; i++)
        if (aff_program_gives(settings->formulas->rules[i], AFF_QUANTITY_POPULATION))
            return true;
    return false;
}

static bool needs_population(const aff_settings *settings) {
    return settings->population_count > 1 || changes_population(settings);
}

static bool has_laps(const aff_settings *settings) {
    const aff_boundary *boundary = settings->space.boundary;
    return boundary[0] == AFF_PERIODIC || boundary[1] == AFF_PERIODIC ||
           (boundary[2] == AFF_PERIODIC && settings->space.regions[2] > 1);
}

static aff_track_schema schema_of(const aff_settings *settings, bool has_population) {
    aff_track_schema schema = aff_base_track_schema;
    if (has_laps(settings))
        schema.quantities[schema.count++] =
            (aff_track_quantity){"laps", AFF_ITEM_F32, 3, .is_optional = true};
    if (has_population)
        schema.quantities[schema.count++] = (aff_track_quantity){"population", AFF_ITEM_U8, .width = 1};
    for (int i = 0; settings->formulas && i < settings->formulas->attribute_count; i++) {
        const aff_formula_attribute *attribute = &settings->formulas->attributes[i];
        schema.quantities[schema.count++] =
            (aff_track_quantity){attribute->name, attribute->is_id ? AFF_ITEM_U64 : AFF_ITEM_F32,
                                 (size_t)attribute->width, .is_attribute = true};
    }
    return schema;
}

aff_track_schema aff_trace_schema(const aff_settings *settings) {
    return schema_of(settings, needs_population(settings));
}

static bool is_traced(const void *context, aff_id id) {
    const aff_trace *trace = context;
    return aff_id_filter_passes(trace->filter, id) &&
           aff_ids_find(&trace->choice.ids, id) < trace->choice.ids.count;
}

/* The heading, or the direction of a velocity that stands in for it, which at rest is 0. */
static void find_direction(const aff_model *model, const aff_tile *tile, aff_slot slot, float direction[3]) {
    double parts[3] = {0}, square = 0;
    for (int axis = 0; model->pointer && axis < tile->grid->dimensions; axis++) {
        parts[axis] = ((const float *)aff_tile_column(tile, model->pointer + axis))[slot];
        square += parts[axis] * parts[axis];
    }
    for (int axis = 0; axis < 3; axis++)
        direction[axis] = !model->pointer ? tile->afflates.heading[axis][slot]
                          : square > 0    ? (float)(parts[axis] / sqrt(square))
                                          : 0;
}

/* Out of line, to keep the loop over all afflates tight. */
__attribute__((noinline)) static void record_point(aff_trace *trace, const aff_tile *tile, aff_slot slot,
                                                   const aff_ambient *ambient) {
    const aff_afflates *afflates = &tile->afflates;
    size_t column = aff_ids_find(&trace->choice.ids, afflates->id[slot]);
    if (column == trace->choice.ids.count)
        return;
    worker_state *mine = &trace->workers[omp_get_thread_num()];
    char *at = aff_buffer_extend(&mine->points, trace->point_size);
    mine->is_short_of_memory |= !at;
    if (!at)
        return;
    const cell_number cell = (cell_number)((trace->ticks.count - 1) * trace->choice.ids.count + column);
    at = mempcpy(at, &cell, sizeof cell);
    for (int axis = 0; axis < 3; axis++) {
        const double position = afflates->position[axis][slot] * aff_grid_grain(tile->grid, axis);
        at = mempcpy(at, &position, sizeof position);
    }
    float direction[3];
    find_direction(&trace->sim->model, tile, slot, direction);
    at = mempcpy(at, direction, sizeof direction);
    const uint8_t population = afflates->population[slot];
    const float felt =
        (float)((ambient->density + trace->polarities[population] * afflates->pta[slot] * ambient->charge) /
                tile->grid->volume);
    at = mempcpy(at, &felt, sizeof felt);
    if (trace->laps.counts) /* they are filled in when all ranks' are together */
        at = mempcpy(at, (float[3]){0}, sizeof(float[3]));
    if (trace->has_population)
        at = mempcpy(at, &population, sizeof population);
    const aff_formula_state *state = trace->sim->model.formula_state;
    for (int i = 0; state && i < state->formulas->attribute_numbers; i++) {
        const size_t size = aff_type_size(tile->layout->columns[state->first_attribute + i].type);
        at = mempcpy(at, (const char *)aff_tile_column(tile, state->first_attribute + i) + slot * size, size);
    }
}

static void observe(void *context, aff_batch *batch, aff_buffer *scratch) {
    (void)scratch;
    aff_trace *trace = context;
    const aff_id_filter filter = trace->filter;
    const aff_felt felt = aff_felt_by(batch, trace->felt_lanes);
    const aff_id *ids = batch->tile->afflates.id + batch->first;
#pragma GCC unroll 4
    for (uint32_t i = 0, count = batch->count; i < count; i++)
        if (__builtin_expect(aff_id_filter_passes(filter, ids[i]), false))
            record_point(trace, batch->tile, batch->first + i, &felt.values[felt.index[i]]);
}

static aff_status allocate(aff_trace *trace, aff_error *error) {
    trace->workers = aff_aligned_zeros((size_t)trace->sim->domain->threads * sizeof(worker_state));
    if (!trace->workers)
        return aff_out_of_memory(error, "tracing");
    AFF_TRY(aff_ids_reserve(&trace->ticks, aff_track_rows_at_once(trace->choice.ids.count), error));
    AFF_TRY(aff_id_filter_make(&trace->filter, &trace->choice.ids, error));
    if (trace->choice.ids.count && has_laps(trace->sim->settings))
        AFF_TRY(aff_laps_open(&trace->laps, &trace->sim->model, &trace->choice.ids, trace->filter, error));
    trace->felt_lanes = aff_felt_lanes(&trace->sim->model);
    const aff_use uses[] = {{AFF_READS_COLUMN, AFF_COLUMN_ID}, {AFF_READS_LANES, trace->felt_lanes}};
    const aff_stage stage = {.moment = AFF_TO_OBSERVE,
                             .uses = uses,
                             .use_count = AFF_COUNT_OF(uses),
                             .is_paused = true,
                             .context = trace,
                             .apply = observe};
    return aff_model_add_stage(&trace->sim->model, stage, error);
}

/* Collective. Version 0.1.0 stored the population only if a rule assigned it, and such tracks go on without.
 */
static void choose_schema(aff_trace *trace) {
    const aff_sim *sim = trace->sim;
    trace->schema = aff_trace_schema(sim->settings);
    const bool is_lacking = trace->is_resumed && sim->ranks->rank == 0 &&
                            !changes_population(sim->settings) &&
                            aff_track_files_check(&trace->files, NULL) != AFF_OK;
    trace->has_population = !aff_ranks_max(sim->ranks, is_lacking) && needs_population(sim->settings);
    trace->schema = schema_of(sim->settings, trace->has_population);
    trace->point_size = sizeof(cell_number) + aff_track_point_bytes(&trace->schema);
}

aff_status aff_trace_open(aff_sim *sim, const aff_folder *folder, bool is_resumed, aff_trace **trace,
                          aff_error *error) {
    aff_trace *self = *trace = calloc(1, sizeof *self);
    AFF_TRY(aff_all_have_room(sim->ranks, self, "tracing", error));
    char *const *paths = folder->paths;
    *self = (aff_trace){.sim = sim,
                        .folder = folder,
                        .copy_path = paths[AFF_FILE_TRACED],
                        .files = {paths[AFF_FILE_TRACKS], paths[AFF_FILE_TRACK_PARTS],
                                  paths[AFF_FILE_PARTIAL_TRACKS], sim->settings, &self->schema},
                        .is_resumed = is_resumed,
                        .next_tick = UINT64_MAX};
    choose_schema(self);
    AFF_TRY(aff_trace_choose(sim, is_resumed ? self->copy_path : NULL, &self->choice, error));
    aff_status status = allocate(self, error);
    if (status == AFF_OK && is_resumed && sim->ranks->rank == 0)
        status = aff_track_files_check(&self->files, error);
    sim->keep = is_traced;
    sim->keep_context = self;
    return aff_ranks_agree(sim->ranks, status, error);
}

static aff_status resume(aff_trace *trace, bool *has_row, aff_error *error) {
    const uint64_t tick = trace->sim->counters.tick;
    uint64_t last_row = AFF_NO_TRACK_ROW;
    AFF_TRY(aff_track_files_cut(&trace->files, tick, &last_row, error));
    *has_row = last_row == tick;
    const aff_file_path checkpoint = aff_folder_numbered(trace->folder, AFF_CHECKPOINTS, tick);
    return trace->laps.counts ? aff_laps_resume(&trace->laps, checkpoint.text, last_row, error) : AFF_OK;
}

static aff_status prepare_files(aff_trace *trace, bool *has_row, aff_error *error) {
    AFF_TRY(trace->is_resumed ? resume(trace, has_row, error) : aff_track_files_remove(&trace->files, error));
    if (*trace->choice.note)
        return aff_trace_save_choice(&trace->choice, trace->copy_path, error);
    return trace->is_resumed ? AFF_OK : aff_file_remove(trace->copy_path, error);
}

aff_status aff_trace_begin(aff_trace *trace, aff_error *error) {
    const aff_sim *sim = trace->sim;
    bool has_row = false;
    AFF_TRY(AFF_ON_FIRST_RANK(sim->ranks, prepare_files(trace, &has_row, error), error));
    uint64_t earliest = sim->counters.tick + aff_ranks_max(sim->ranks, has_row);
    if (aff_is_tracing(sim->settings))
        trace->next_tick = aff_schedule_next(sim->settings->trace_every, earliest);
    return AFF_OK;
}

static void place_point(const aff_track_schema *schema, const char *point, aff_track_rows *rows) {
    cell_number cell;
    memcpy(&cell, point, sizeof cell);
    point += sizeof cell;
    for (int i = 0; i < schema->count; i++) {
        const size_t size = aff_track_cell_bytes(&schema->quantities[i]);
        memcpy(rows->quantities[i] + cell * size, point, size);
        point += size;
    }
}

static aff_status write_segment(aff_trace *trace, const aff_buffer *points, aff_error *error) {
    AFF_SCOPED(aff_track_rows_free) aff_track_rows rows = {0};
    const size_t cells = trace->ticks.count * trace->choice.ids.count;
    AFF_TRY(aff_track_rows_blank(&rows, &trace->schema, cells, error));
    for (size_t offset = 0; offset < points->size; offset += trace->point_size)
        place_point(&trace->schema, points->bytes + offset, &rows);
    if (trace->laps.counts)
        AFF_TRY(aff_laps_place(&trace->laps, (float(*)[3])rows.quantities[AFF_BASE_TRACK_QUANTITIES], cells,
                               error));
    return aff_track_files_add(&trace->files, &trace->ticks, &trace->choice.ids, &rows, error);
}

static aff_status join_workers(aff_trace *trace, aff_buffer *points, aff_error *error) {
    for (worker_state *each = trace->workers; each < trace->workers + trace->sim->domain->threads; each++) {
        if (each->is_short_of_memory || !aff_buffer_append(points, each->points.bytes, each->points.size))
            return aff_out_of_memory(error, "tracks");
        aff_buffer_free(&each->points);
    }
    return AFF_OK;
}

/* Collective. Every rank counts the same rows, so they need no message to agree on when. */
static aff_status write_waiting_rows(aff_trace *trace, aff_error *error) {
    aff_ranks *ranks = trace->sim->ranks;
    if (trace->laps.counts)
        AFF_TRY(aff_laps_gather(&trace->laps, ranks, error));
    AFF_SCOPED(aff_buffer_free) aff_buffer points = {0};
    AFF_TRY(aff_exchange_gather(ranks, &points, join_workers(trace, &points, error), error));
    AFF_TRY(AFF_ON_FIRST_RANK(ranks, write_segment(trace, &points, error), error));
    trace->ticks.count = 0;
    return AFF_OK;
}

static void note_polarities(aff_trace *trace) {
    const aff_sim *sim = trace->sim;
    for (size_t i = 0; i < sim->settings->population_count; i++) {
        const aff_rules *rules = &sim->settings->populations[i].rules;
        double polarity = rules->polarity;
        if (rules->schedules.polarity)
            polarity =
                aff_evaluator_value(aff_formula_evaluator(sim->model.formula_state, 0, trace->next_tick),
                                    rules->schedules.polarity, 0);
        trace->polarities[i] = (float)polarity;
    }
}

/* Collective. Makes the next pass over the afflates fill the current tick's row. */
static aff_status open_row(aff_trace *trace, aff_error *error) {
    if (trace->ticks.count == aff_track_rows_at_once(trace->choice.ids.count))
        AFF_TRY(write_waiting_rows(trace, error));
    note_polarities(trace);
    if (trace->laps.counts)
        aff_laps_close_row(&trace->laps, trace->ticks.count, trace->next_tick);
    trace->ticks.at[trace->ticks.count++] = trace->next_tick;
    trace->next_tick = aff_schedule_next(trace->sim->settings->trace_every, trace->next_tick + 1);
    aff_model_pause(&trace->sim->model, trace, false);
    return AFF_OK;
}

static aff_status add_output_time(aff_sim *sim, double started, aff_status status) {
    sim->seconds[AFF_PHASE_OUTPUT] += omp_get_wtime() - started;
    return status;
}

aff_status aff_trace_before_tick(aff_trace *trace, aff_error *error) {
    aff_sim *sim = trace->sim;
    aff_model_pause(&sim->model, trace, true);
    if (sim->counters.tick != trace->next_tick)
        return AFF_OK;
    double started = omp_get_wtime();
    return add_output_time(sim, started, open_row(trace, error));
}

static aff_status flush(aff_trace *trace, aff_error *error) {
    if (trace->sim->counters.tick == trace->next_tick) {
        AFF_TRY(open_row(trace, error));
        AFF_TRY(aff_sim_observe(trace->sim, AFF_TO_OBSERVE, error));
    }
    return trace->ticks.count ? write_waiting_rows(trace, error) : AFF_OK;
}

aff_status aff_trace_before_checkpoint(aff_trace *trace, aff_error *error) {
    AFF_TRY(flush(trace, error));
    return trace->laps.counts ? aff_laps_attach(&trace->laps, trace->sim, error) : AFF_OK;
}

static aff_status join_segments(const aff_trace *trace, aff_error *error) {
    AFF_TRY(aff_folder_check_ours(trace->folder, error));
    return aff_track_files_join(&trace->files, error);
}

aff_status aff_trace_finish(aff_trace *trace, aff_error *error) {
    aff_sim *sim = trace->sim;
    double started = omp_get_wtime();
    AFF_TRY(flush(trace, error));
    aff_status status = sim->ranks->rank == 0 ? join_segments(trace, error) : AFF_OK;
    return add_output_time(sim, started, aff_ranks_agree(sim->ranks, status, error));
}

double aff_trace_join_bytes(const aff_trace *trace) {
    const aff_sim *sim = trace->sim;
    if (!aff_is_tracing(sim->settings))
        return 0;
    return 2 *
           aff_tracks_bytes(&trace->schema,
                            aff_schedule_span(sim->settings->trace_every, 0, sim->counters.tick + 1).count,
                            trace->choice.ids.count);
}

void aff_trace_close(aff_trace *trace) {
    if (!trace)
        return;
    for (int i = 0; trace->workers && i < trace->sim->domain->threads; i++)
        aff_buffer_free(&trace->workers[i].points);
    free(trace->workers);
    aff_laps_free(&trace->laps);
    free(trace->filter.words);
    aff_ids_free(&trace->ticks);
    aff_ids_free(&trace->choice.ids);
    free(trace);
}
