#include "run/trace_choice.h"

#include "config/config.h"
#include "core/afflate.h"
#include "core/files.h"
#include "pick/filter.h"
#include "population/emitted.h"
#include "ranks/exchange.h"
#include "selection/file.h"
#include "selection/sample.h"

#include <inttypes.h>
#include <libgen.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define COPY_NOTE                                                                                            \
    "# The afflates that this run traces: a copy of the selection whose path has the hash %016" PRIx64 "\n"
#define WHERE_NOTE                                                                                           \
    "# The afflates that this run traces: those that passed the test whose hash is %016" PRIx64 "\n"

/* Made from the absolute path, so the note matches from any folder, even if the file is gone. */
static aff_status note_path(const char *path, aff_trace_choice *choice, aff_error *error) {
    char *copy = strdup(path);
    if (!copy)
        return aff_out_of_memory(error, "a path");
    char *folder = realpath(dirname(copy), NULL);
    uint64_t hash = aff_hash_text(aff_hash_text(0, folder ? folder : ""), aff_file_name(path));
    snprintf(choice->note, sizeof choice->note, COPY_NOTE, hash);
    free(folder);
    free(copy);
    return AFF_OK;
}

aff_status aff_trace_save_choice(const aff_trace_choice *choice, const char *copy_path, aff_error *error) {
    aff_selection_file copy = {.selection.selected = choice->ids,
                               .notes = {(char *)choice->note, strlen(choice->note), 0}};
    return aff_selection_file_write(copy_path, &copy, error);
}

static aff_status append_ids(aff_buffer *list, const aff_ids *ids, aff_error *error) {
    return !ids->count || aff_buffer_append(list, ids->at, ids->count * sizeof *ids->at)
               ? AFF_OK
               : aff_out_of_memory(error, "the ids to trace");
}

/* Leaves `file` empty unless there is a copy with this note. */
static aff_status read_copy(const char *copy_path, const char *note, aff_selection_file *file,
                            aff_error *error) {
    if (!copy_path)
        return AFF_OK;
    AFF_TRY(aff_selection_file_open(copy_path, file, error));
    if (file->notes.size != strlen(note) || memcmp(file->notes.bytes, note, file->notes.size) != 0)
        aff_selection_file_free(file);
    return AFF_OK;
}

static uint64_t emitted_by(const aff_settings *settings, uint64_t tick) {
    double count = 0;
    for (size_t i = 0; i < settings->population_count; i++)
        count += (double)aff_emitted_by(&settings->populations[i], settings->units.dt, tick);
    return (uint64_t)fmin(count, 0x1p63);
}

/* If so, any later id may come to exist, since run.ticks may be raised. */
static bool makes_afflates(const aff_settings *settings) {
    return emitted_by(settings, AFF_MAX_TICKS) > 0 || (settings->formulas && settings->formulas->has_births);
}

static aff_status check_selection(const aff_settings *settings, uint64_t next_id, const aff_ids *ids,
                                  aff_error *error) {
    const char *path = settings->trace_selection;
    if (ids->count == 0)
        return aff_fail(error, AFF_BAD_INPUT, "%s: the selection is empty, so there is nothing to trace",
                        path);
    if (ids->count > AFF_MAX_TRACED)
        return aff_fail(error, AFF_BAD_INPUT, "%s: the selection has %zu ids, but at most %d can be traced",
                        path, ids->count, AFF_MAX_TRACED);
    uint64_t odd = ids->at[ids->at[0] < settings->first_id ? 0 : ids->count - 1];
    if (odd >= settings->first_id && (makes_afflates(settings) || odd < next_id))
        return AFF_OK;
    return aff_fail(error, AFF_BAD_INPUT,
                    "%s: no afflate has the id %" PRIu64 ": the run starts with %" PRIu64
                    ", numbered from %" PRIu64 "; is the selection from another run?",
                    path, odd, next_id - settings->first_id, settings->first_id);
}

static aff_status choose_selection(const aff_sim *sim, const char *copy_path, aff_trace_choice *choice,
                                   aff_buffer *chosen, aff_error *error) {
    const char *path = sim->settings->trace_selection;
    AFF_TRY(note_path(path, choice, error));
    AFF_SCOPED(aff_selection_file_free) aff_selection_file file = {0};
    AFF_TRY(read_copy(copy_path, choice->note, &file, error));
    if (!file.selection.selected.count)
        AFF_TRY(aff_selection_file_read(path, &file, error));
    AFF_TRY(check_selection(sim->settings, sim->counters.next_id, &file.selection.selected, error));
    return append_ids(chosen, &file.selection.selected, error);
}

/* A sample is the run's first `certain` ids, and `wanted` of the `pool` that follow them. */
typedef struct draw {
    uint64_t certain, wanted, pool;
} draw;

/* A run that starts empty traces the first afflates to be born, which do not depend on run.ticks. */
static draw plan_draw(const aff_settings *settings, uint64_t initial) {
    uint64_t size = settings->trace_sample;
    uint64_t available = initial ? initial : emitted_by(settings, settings->ticks);
    if (available <= size)
        return (draw){.certain = available};
    if (initial)
        return (draw){0, size, initial};
    uint64_t too_few = 0, enough = settings->ticks;
    while (enough - too_few > 1) {
        uint64_t tick = too_few + (enough - too_few) / 2;
        *(emitted_by(settings, tick) < size ? &too_few : &enough) = tick;
    }
    uint64_t certain = emitted_by(settings, too_few);
    return (draw){certain, size - certain, emitted_by(settings, enough) - certain};
}

/* Each rank searches a share of the pool, and keeps only the ids whose hashes are low enough to stand a
 * chance. With a margin of ten standard deviations, too few pass less than once in 10^20 runs. */
static bool shortlist(const aff_ranks *ranks, draw plan, aff_id first, aff_buffer *found) {
    double share = ((double)plan.wanted + 10 * sqrt((double)plan.wanted) + 100) / fmax((double)plan.pool, 1);
    uint64_t highest_hash = share < 1 ? (uint64_t)(share * 0x1p64) : UINT64_MAX;
    const aff_part own = aff_own_part(ranks, plan.pool);
    for (aff_id id = first + own.first; id != first + own.end; id++)
        if (aff_mix(id) <= highest_hash && !aff_buffer_append(found, &id, sizeof id))
            return false;
    return true;
}

/* Collective. Takes every rank's shortlist, and its `status` so far. Only rank 0 gets the ids, or a failure
 * to pick them, so agree afterwards. */
static aff_status pick(aff_ranks *ranks, aff_buffer *shortlist, aff_status status, draw plan, aff_id first,
                       aff_buffer *chosen, aff_error *error) {
    AFF_TRY(aff_exchange_gather(ranks, shortlist, status, error));
    aff_sample sample = {.size = plan.wanted};
    for (size_t i = 0; i < shortlist->size / sizeof(aff_id) && status == AFF_OK; i++)
        status = aff_sample_offer(&sample, ((const aff_id *)shortlist->bytes)[i], error);
    aff_sample_finish(&sample);
    for (uint64_t i = 0; ranks->rank == 0 && i < plan.certain + sample.ids.count && status == AFF_OK; i++) {
        aff_id id = i < plan.certain ? first + i : sample.ids.at[i - plan.certain];
        if (!aff_buffer_append(chosen, &id, sizeof id))
            status = aff_out_of_memory(error, "the ids to trace");
    }
    aff_ids_free(&sample.ids);
    return status;
}

/* Collective, as pick is. */
static aff_status draw_ids(aff_ranks *ranks, draw plan, aff_id first, aff_buffer *chosen, aff_error *error) {
    AFF_SCOPED(aff_buffer_free) aff_buffer found = {0};
    const bool has_room = shortlist(ranks, plan, first + plan.certain, &found);
    return pick(ranks, &found, has_room ? AFF_OK : aff_out_of_memory(error, "the ids to trace"), plan, first,
                chosen, error);
}

/* Collective, as pick is. */
static aff_status choose_sample(aff_ranks *ranks, const aff_settings *settings, uint64_t initial,
                                aff_buffer *chosen, aff_error *error) {
    draw plan = plan_draw(settings, initial);
    AFF_TRY(aff_config_check_traced(settings, plan.certain + plan.wanted, error));
    return draw_ids(ranks, plan, settings->first_id, chosen, error);
}

aff_status aff_trace_check_later(const aff_settings *settings, aff_error *error) {
    const uint64_t wanted = settings->trace_later, pool = settings->trace_later_among;
    if (wanted && !makes_afflates(settings))
        return aff_fail(
            error, AFF_BAD_INPUT,
            "trace.later: no afflate comes later, since no population has a rate and none divides");
    if (pool && pool < wanted)
        return aff_fail(error, AFF_BAD_INPUT,
                        "trace.later_among is %" PRIu64 ", which is fewer than the %" PRIu64
                        " of trace.later",
                        pool, wanted);
    return AFF_OK;
}

/* Collective, as pick is. Ids are given without gaps, so those to come are known before their afflates
 * are. */
static aff_status choose_later(const aff_sim *sim, aff_buffer *chosen, aff_error *error) {
    const aff_settings *settings = sim->settings;
    const uint64_t wanted = settings->trace_later, pool = settings->trace_later_among;
    AFF_TRY(aff_trace_check_later(settings, error));
    AFF_TRY(
        aff_config_check_traced(settings, aff_ranks_max(sim->ranks, chosen->size / sizeof(aff_id)), error));
    return draw_ids(sim->ranks, pool ? (draw){0, wanted, pool} : (draw){.certain = wanted},
                    settings->first_id + sim->counters.initial, chosen, error);
}

/* Later ids may repeat those of a run that starts empty, or of a saved copy. */
static void merge(aff_buffer *chosen) {
    aff_ids ids = {(uint64_t *)chosen->bytes, chosen->size / sizeof(aff_id), 0};
    aff_ids_make_set(&ids);
    chosen->size = ids.count * sizeof(aff_id);
}

static aff_status test_own_afflates(const aff_sim *sim, aff_filter *filter, aff_sample *passed,
                                    aff_error *error) {
    const aff_domain *domain = sim->domain;
    aff_afflate *record = malloc(sim->model.layout.record_size);
    aff_status status = record ? AFF_OK : aff_out_of_memory(error, "the ids to trace");
    for (const aff_tile *tile = domain->tiles; tile < domain->tiles + domain->tile_count; tile++)
        for (aff_slot slot = 0; slot < tile->count && status == AFF_OK; slot++) {
            aff_tile_read(tile, slot, record);
            status = aff_filter_offer(filter, &domain->grid, record, passed, error);
        }
    free(record);
    AFF_TRY(status);
    AFF_TRY(aff_filter_flush(filter, passed, error));
    aff_sample_finish(passed);
    return AFF_OK;
}

static aff_status check_passed(const aff_sim *sim, uint64_t count, aff_error *error) {
    const uint64_t sample = sim->settings->trace_sample;
    if (count == 0)
        return aff_fail(
            error, AFF_BAD_INPUT,
            "trace.where: no afflate passes at tick %" PRIu64 ", so there is nothing to trace; to "
            "choose by a later state, give trace.selection the result of 'afflate select --where'",
            sim->counters.tick);
    if ((sample ? AFF_MIN(sample, count) : count) > AFF_MAX_TRACED)
        return aff_fail(
            error, AFF_BAD_INPUT,
            "trace.where: more afflates pass than the %d that can be traced; take some with trace.sample",
            AFF_MAX_TRACED);
    return AFF_OK;
}

/* Collective, as pick is. */
static aff_status sample_passing(const aff_sim *sim, aff_filter *filter, aff_buffer *chosen,
                                 aff_error *error) {
    const uint64_t sample = sim->settings->trace_sample, too_many = AFF_MAX_TRACED + 1;
    aff_sample passed = {.size = sample ? AFF_MIN(sample, too_many) : too_many};
    AFF_SCOPED(aff_buffer_free) aff_buffer found = {0};
    aff_status status = test_own_afflates(sim, filter, &passed, error);
    uint64_t count = passed.ids.count;
    aff_ranks_sum(sim->ranks, &count, 1);
    if (status == AFF_OK)
        status = check_passed(sim, count, error);
    if (status == AFF_OK)
        status = append_ids(&found, &passed.ids, error);
    aff_ids_free(&passed.ids);
    return pick(sim->ranks, &found, status, (draw){.wanted = passed.size}, 0, chosen, error);
}

/* Collective, as pick is. */
static aff_status choose_passing(const aff_sim *sim, const char *copy_path, aff_trace_choice *choice,
                                 aff_buffer *chosen, aff_error *error) {
    const aff_settings *settings = sim->settings;
    const uint64_t later = settings->trace_later + aff_mix(settings->trace_later_among);
    aff_filter *filter = NULL;
    aff_selection_file copy = {0};
    aff_status status = aff_filter_make(settings, &sim->model.layout, sim->counters.tick, "trace.where",
                                        settings->trace_where, &filter, error);
    if (status == AFF_OK && sim->ranks->rank == 0) {
        snprintf(choice->note, sizeof choice->note, WHERE_NOTE,
                 aff_hash_text(aff_mix(settings->trace_sample + aff_mix(later)), aff_filter_text(filter)));
        status = read_copy(copy_path, choice->note, &copy, error);
    }
    status = aff_ranks_agree(sim->ranks, status, error);
    if (status == AFF_OK && sim->domain)
        status = aff_ranks_max(sim->ranks, copy.selection.selected.count)
                     ? append_ids(chosen, &copy.selection.selected, error)
                     : sample_passing(sim, filter, chosen, error);
    aff_selection_file_free(&copy);
    aff_filter_free(filter);
    return status;
}

aff_status aff_trace_choose(const aff_sim *sim, const char *copy_path, aff_trace_choice *choice,
                            aff_error *error) {
    const aff_settings *settings = sim->settings;
    aff_buffer chosen = {0};
    aff_status status = AFF_OK;
    if (settings->trace_where)
        status = choose_passing(sim, copy_path, choice, &chosen, error);
    else if (settings->trace_sample)
        status = choose_sample(sim->ranks, settings, sim->counters.initial, &chosen, error);
    else if (settings->trace_selection && sim->ranks->rank == 0)
        status = choose_selection(sim, copy_path, choice, &chosen, error);
    status = aff_ranks_agree(sim->ranks, status, error);
    if (status == AFF_OK && settings->trace_later) {
        status = aff_ranks_agree(sim->ranks, choose_later(sim, &chosen, error), error);
        merge(&chosen);
    }
    if (status == AFF_OK)
        status = aff_ranks_broadcast(sim->ranks, &chosen, error);
    const size_t count = chosen.size / sizeof(aff_id);
    choice->ids = (aff_ids){(uint64_t *)chosen.bytes, count, count};
    return status;
}
