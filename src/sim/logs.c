/*
 * A log reads the values that the rule left, but `escapes` is known only after walls and tracks have bent
 * the move, and they turn headings and velocities too. So one stage copies the inputs, and a later one runs
 * the logs.
 *
 * A child that leaves the run in its first move will be in no later tick, so it has its rows at once. It
 * senses what its parent did, and its rows wait for its id until the tick's end.
 */
#include "sim/logs.h"

#include "core/aligned.h"
#include "tile/binder.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

static const char counts_name[] = "/afflate/rows_logged";

/* Stands for a child's id in its own rows. */
#define UNNUMBERED UINT64_MAX

/* A parent's copies of the inputs. */
typedef struct parent {
    aff_id id;
    float inputs[];
} parent;

/* An aff_log_event follows it, whose id is the child's place among those of its tile. */
typedef struct waiting_row {
    const aff_tile *tile;
    int log;
} waiting_row;

/* What a worker keeps for children. */
typedef struct family {
    _Alignas(AFF_CACHE_LINE) aff_buffer parents; /* of its tile */
    aff_buffer rows;
    bool is_sorted, is_short_of_memory;
} family;

struct aff_logs {
    const aff_formula_state *state;
    aff_events *events[AFF_FORMULA_MAX_LOGS];
    uint64_t counts[AFF_FORMULA_MAX_LOGS];
    size_t input_count; /* of all logs */
    aff_buffer copies;  /* that many aff_lanes for each worker */
    family *families;   /* by worker */
};

static aff_lanes *copies_of(const aff_logs *self, const aff_batch *batch) {
    return (aff_lanes *)self->copies.bytes + (size_t)batch->worker * self->input_count;
}

static void copy_input(const aff_logs *self, const aff_batch *batch, aff_program_input input, float *to) {
    const size_t count = batch->count;
    const float *from = to;
    switch (input.quantity) {
    case AFF_QUANTITY_ESCAPES:
        break;
    case AFF_QUANTITY_DIES:
        for (size_t i = 0; i < count; i++)
            to[i] = batch->has_ends && batch->ends[i] == AFF_DIES;
        break;
    case AFF_QUANTITY_DIVIDES:
        for (size_t i = 0; i < count; i++)
            to[i] = batch->tile == batch->home && batch->divides[i];
        break;
    case AFF_QUANTITY_STEP:
        from = batch->step;
        break;
    case AFF_QUANTITY_MOVE:
        from = batch->has_move ? batch->move[input.index] : to;
        for (size_t i = 0; !batch->has_move && i < count; i++)
            to[i] = batch->step[i] * batch->tile->afflates.heading[input.index][batch->first + i];
        break;
    default:
        from = aff_formula_input(
            self->state,
            &(aff_subjects){count, .tile = batch->tile, .first = batch->first, .lanes = batch->lanes}, input,
            to);
    }
    if (from != to)
        memcpy(to, from, count * sizeof *to);
}

static bool is_sensed(const aff_logs *self, aff_program_input input) {
    switch (input.quantity) {
    case AFF_QUANTITY_ESCAPES:
    case AFF_QUANTITY_DIES:
    case AFF_QUANTITY_DIVIDES:
    case AFF_QUANTITY_STEP:
    case AFF_QUANTITY_MOVE:
        return false;
    default:
        return input.quantity == AFF_QUANTITY_RESULT ||
               aff_formula_column(self->state, input.quantity, input.index) < 0;
    }
}

static void copy_inputs(void *context, aff_batch *batch, aff_buffer *scratch) {
    (void)scratch;
    const aff_logs *self = context;
    const aff_formulas *formulas = self->state->formulas;
    aff_lanes *copy = copies_of(self, batch);
    for (const aff_formula_log *log = formulas->logs; log < formulas->logs + formulas->log_count; log++)
        for (size_t i = 0; i < log->program->input_count; i++, copy++)
            if (batch->tile == batch->home || !is_sensed(self, log->program->inputs[i]))
                copy_input(self, batch, log->program->inputs[i], copy->at);
}

/* One that dies or arrives does not escape as well. */
static void find_escapes(const aff_batch *batch, float *escapes) {
    const aff_grid *grid = batch->tile->grid;
    const size_t count = batch->count;
    memset(escapes, 0, count * sizeof *escapes);
    for (int axis = 0; axis < grid->dimensions; axis++) {
        const uint64_t space = (uint64_t)grid->regions[axis] << grid->fraction_bits[axis];
        const uint32_t *positions = batch->tile->afflates.position[axis] + batch->first;
        for (size_t i = 0; grid->boundary[axis] == AFF_OPEN && i < count; i++)
            if ((uint64_t)((int64_t)positions[i] + batch->shift[axis][i]) >= space)
                escapes[i] = !batch->has_ends || batch->ends[i] == AFF_GOES_ON;
    }
}

static size_t parent_size(const aff_logs *self) {
    return sizeof(parent) + (self->input_count + 1) / 2 * 2 * sizeof(float);
}

static aff_status forget_parents(void *context, const aff_batch *batch, aff_buffer *scratch,
                                 aff_error *error) {
    (void)scratch, (void)error;
    family *own = &((const aff_logs *)context)->families[batch->worker];
    own->parents.size = 0;
    own->is_sorted = false;
    return AFF_OK;
}

static void note_parents(const aff_logs *self, const aff_batch *batch) {
    family *own = &self->families[batch->worker];
    const aff_lanes *copies = copies_of(self, batch);
    for (size_t member = 0; member < batch->count; member++) {
        if (!batch->divides[member])
            continue;
        parent *noted = aff_buffer_extend(&own->parents, parent_size(self));
        own->is_short_of_memory |= !noted;
        if (!noted)
            return;
        noted->id = batch->tile->afflates.id[batch->first + member];
        for (size_t i = 0; i < self->input_count; i++)
            noted->inputs[i] = copies[i].at[member];
    }
}

static int by_id(const void *a, const void *b) {
    return (*(const aff_id *)a > *(const aff_id *)b) - (*(const aff_id *)a < *(const aff_id *)b);
}

/* Completes the copies of a child, which still has its parent's id. One that stays is left out of reads
 * elsewhere, whose faults would depend on its batch. */
static void inherit(const aff_logs *self, const aff_batch *batch, size_t member, bool leaves) {
    const family *own = &self->families[batch->worker];
    const size_t size = parent_size(self);
    const parent *found = leaves ? bsearch(&batch->tile->afflates.id[batch->first + member],
                                           own->parents.bytes, own->parents.size / size, size, by_id)
                                 : NULL;
    const aff_formulas *formulas = self->state->formulas;
    aff_lanes *copies = copies_of(self, batch);
    size_t copy = 0;
    for (const aff_formula_log *log = formulas->logs; log < formulas->logs + formulas->log_count; log++)
        for (size_t i = 0; i < log->program->input_count; i++, copy++) {
            const aff_program_input input = log->program->inputs[i];
            if (input.quantity == AFF_QUANTITY_MEMBER)
                copies[copy].at[member] = leaves ? (float)(member + 1) : 0;
            else if (input.quantity == AFF_QUANTITY_ID && aff_id_attribute(input.index) == AFF_OWN_ID)
                copies[copy].at[member] = aff_id_part(UNNUMBERED, input.index);
            else if (is_sensed(self, input))
                copies[copy].at[member] = found ? found->inputs[copy] : 0;
        }
}

/* Marks the children that leave the run, and returns whether there are any. */
static bool ready_children(const aff_logs *self, const aff_batch *batch, float *leaves) {
    family *own = &self->families[batch->worker];
    bool any = false;
    find_escapes(batch, leaves);
    for (size_t member = 0; member < batch->count; member++) {
        leaves[member] = leaves[member] != 0 || (batch->has_ends && batch->ends[member] != AFF_GOES_ON);
        any |= leaves[member] != 0;
    }
    if (!any || own->is_short_of_memory)
        return false;
    if (!own->is_sorted)
        qsort(own->parents.bytes, own->parents.size / parent_size(self), parent_size(self), by_id);
    own->is_sorted = true;
    for (size_t member = 0; member < batch->count; member++)
        inherit(self, batch, member, leaves[member] != 0);
    return true;
}

static aff_log_event *add_row(const aff_logs *self, const aff_batch *batch, int log, size_t member) {
    if (batch->tile == batch->home) {
        aff_log_event *event = aff_events_add(self->events[log], batch->worker);
        if (event)
            event->id = batch->tile->afflates.id[batch->first + member];
        return event;
    }
    family *own = &self->families[batch->worker];
    waiting_row *row =
        aff_buffer_extend(&own->rows, sizeof *row + aff_log_event_size(&self->state->formulas->logs[log]));
    own->is_short_of_memory |= !row;
    if (!row)
        return NULL;
    *row = (waiting_row){batch->home, log};
    aff_log_event *event = (aff_log_event *)(row + 1);
    event->id = batch->first + member;
    return event;
}

/* `chosen` marks the members that may have a row, or is NULL for all. `keys` fix their random values. */
static void run_log(const aff_logs *self, const aff_batch *batch, int log, aff_lanes *copies,
                    const float *chosen, const aff_id *keys) {
    const aff_program *program = self->state->formulas->logs[log].program;
    const float *inputs[AFF_FORMULA_MAX_INPUTS];
    for (size_t i = 0; i < program->input_count; i++) {
        if (program->inputs[i].quantity == AFF_QUANTITY_ESCAPES)
            find_escapes(batch, copies[i].at);
        inputs[i] = copies[i].at;
    }
    const float *const *outputs =
        aff_evaluator_run(aff_formula_evaluator(self->state, batch->worker, batch->tick - 1), program, inputs,
                          keys, batch->count);
    const float *when = outputs[0];
    for (size_t i = 0, count = batch->count; i < count; i++) {
        aff_log_event *event =
            when[i] != 0 && (!chosen || chosen[i] != 0) ? add_row(self, batch, log, i) : NULL;
        if (!event)
            continue;
        if (isnan(when[i]))
            aff_formula_fault(batch->fault, program->outputs, batch->tick - 1,
                              batch->tile->afflates.id[batch->first + i], "", when[i],
                              "it must be true or false");
        for (size_t k = 1; k < program->output_count; k++)
            event->columns[k - 1] = outputs[k][i];
    }
}

static void run_all(const aff_logs *self, const aff_batch *batch, const float *chosen, const aff_id *keys) {
    aff_lanes *copies = copies_of(self, batch);
    for (int log = 0; log < self->state->formulas->log_count; log++) {
        run_log(self, batch, log, copies, chosen, keys);
        copies += self->state->formulas->logs[log].program->input_count;
    }
}

static void run_logs(void *context, aff_batch *batch, aff_buffer *scratch) {
    (void)scratch;
    const aff_logs *self = context;
    const aff_id *ids = batch->tile->afflates.id + batch->first;
    if (batch->tile == batch->home) {
        run_all(self, batch, NULL, ids);
        if (self->state->formulas->has_births)
            note_parents(self, batch);
        return;
    }
    aff_lanes leaves;
    if (!ready_children(self, batch, leaves.at))
        return;
    aff_id keys[AFF_BATCH] = {0};
    for (size_t i = 0; i < batch->count; i++)
        keys[i] = ~ids[i];
    run_all(self, batch, leaves.at, keys);
}

static void number_row(const aff_program *program, aff_log_event *event, aff_id first) {
    event->id += first;
    for (size_t k = 1; k < program->output_count; k++) {
        if (program->outputs[k].quantity != AFF_QUANTITY_ID)
            continue;
        float *parts = &event->columns[k - 1];
        const bool is_own = aff_id_of_parts(parts[0], parts[1], parts[2]) == UNNUMBERED;
        for (int part = 0; is_own && part < AFF_ID_PARTS; part++)
            parts[part] = aff_id_part(event->id, part);
        k += AFF_ID_PARTS - 1;
    }
}

static aff_status number_rows(void *context, aff_ranks *ranks, aff_error *error) {
    (void)ranks, (void)error;
    const aff_logs *self = context;
    for (family *own = self->families; own < self->families + self->state->worker_count; own++) {
        for (size_t at = 0; at < own->rows.size;) {
            const waiting_row *row = (const waiting_row *)(own->rows.bytes + at);
            const aff_formula_log *log = &self->state->formulas->logs[row->log];
            aff_log_event *event = aff_events_add(self->events[row->log], 0);
            if (event)
                number_row(log->program, memcpy(event, row + 1, aff_log_event_size(log)),
                           row->tile->first_child);
            at += sizeof *row + aff_log_event_size(log);
        }
        own->rows.size = 0;
        if (own->is_short_of_memory)
            aff_events_lose(self->events[0]);
    }
    return AFF_OK;
}

/* Nobody gathers them in a program that steps through the API. */
static aff_status forget_events(void *context, uint64_t tick, aff_error *error) {
    (void)tick, (void)error;
    const aff_logs *self = context;
    for (int log = 0; log < self->state->formulas->log_count; log++)
        aff_events_clear(self->events[log]);
    return AFF_OK;
}

static void destroy(void *context) {
    aff_logs *self = context;
    for (int log = 0; log < AFF_FORMULA_MAX_LOGS; log++)
        aff_events_free(self->events[log]);
    aff_buffer_free(&self->copies);
    for (int worker = 0; self->families && worker < self->state->worker_count; worker++) {
        aff_buffer_free(&self->families[worker].parents);
        aff_buffer_free(&self->families[worker].rows);
    }
    free(self->families);
}

static aff_status prepare_log(aff_logs *self, const aff_settings *settings, int number, aff_buffer *uses,
                              aff_error *error) {
    const aff_formula_log *log = &settings->formulas->logs[number];
    const aff_program *program = log->program;
    if (aff_program_reads(program, AFF_QUANTITY_TRACK) && !aff_has_riders(settings))
        return aff_fail(error, AFF_BAD_INPUT,
                        "%s:%zu: [log.%s] reads the track (riders, section_length or section), but no "
                        "population rides one",
                        program->outputs->file, program->outputs->line, log->section->name);
    self->input_count += program->input_count;
    self->events[number] = aff_events_make(self->state->worker_count, aff_log_event_size(log));
    bool has_room = self->events[number];
    for (size_t i = 0; i < program->input_count; i++) {
        const aff_use use = aff_formula_use(self->state, program->inputs[i]);
        has_room &= use.index < 0 || aff_buffer_append(uses, &use, sizeof use);
    }
    return has_room ? AFF_OK : aff_out_of_memory(error, "the logs");
}

aff_status aff_logs_join(aff_model *model, const aff_settings *settings, aff_logs **logs, aff_error *error) {
    if (!settings->formulas || settings->formulas->log_count == 0)
        return AFF_OK;
    aff_logs *self = *logs = aff_model_own(model, calloc(1, sizeof *self));
    if (!self)
        return aff_out_of_memory(error, "the logs");
    self->state = model->formula_state;
    const aff_stage running = {
        AFF_TO_GUIDE,      .context = self,         .begin_tick = forget_events, .begin_tile = forget_parents,
        .apply = run_logs, .end_tick = number_rows, .destroy = destroy};
    aff_status status = aff_model_add_stage(model, running, error);
    aff_buffer uses = {0};
    for (int log = 0; status == AFF_OK && log < settings->formulas->log_count; log++)
        status = prepare_log(self, settings, log, &uses, error);
    const size_t size = ((size_t)self->state->worker_count * self->input_count + 1) * sizeof(aff_lanes);
    self->families = aff_aligned_zeros((size_t)self->state->worker_count * sizeof *self->families);
    if (status == AFF_OK && (!self->families || !aff_buffer_scratch(&self->copies, size)))
        status = aff_out_of_memory(error, "the logs");
    const aff_stage copying = {AFF_TO_UPDATE, (const aff_use *)uses.bytes, uses.size / sizeof(aff_use),
                               .context = self, .apply = copy_inputs};
    if (status == AFF_OK)
        status = aff_model_add_stage(model, copying, error);
    if (status == AFF_OK && settings->formulas->has_births)
        status = aff_model_add_stage(
            model, (aff_stage){AFF_TO_SHAPE_CHILD, .context = self, .apply = copy_inputs}, error);
    aff_buffer_free(&uses);
    return status;
}

aff_events *aff_logs_events(const aff_logs *logs, int log) {
    return logs->events[log];
}

uint64_t *aff_logs_counts(aff_logs *logs) {
    return logs->counts;
}

aff_attachment aff_logs_attachment(const aff_logs *logs) {
    return (aff_attachment){counts_name, AFF_ITEM_U64, (size_t)logs->state->formulas->log_count, 0,
                            logs->counts};
}

aff_status aff_logs_read_counts(aff_snapshot *checkpoint, uint64_t counts[AFF_FORMULA_MAX_LOGS],
                                aff_error *error) {
    if (!aff_snapshot_has_attachment(checkpoint, counts_name))
        return AFF_OK;
    aff_attachment stored;
    aff_buffer storage = {0};
    const aff_status status = aff_snapshot_read_attachment(checkpoint, counts_name, &stored, &storage, error);
    if (status == AFF_OK && stored.item == AFF_ITEM_U64 && stored.rows > 0 &&
        stored.rows <= AFF_FORMULA_MAX_LOGS)
        memcpy(counts, stored.values, stored.rows * sizeof *counts);
    aff_buffer_free(&storage);
    return status;
}
