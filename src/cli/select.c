#include "cli/commands.h"
#include "cli/select_options.h"
#include "cli/select_table.h"
#include "config/config.h"
#include "pick/filter.h"
#include "pick/pick.h"
#include "run/guard.h"
#include "selection/file.h"
#include "selection/sample.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

typedef struct sieve {
    const aff_grid *grid;
    int population;    /* or -1 for any */
    aff_filter *where; /* or NULL */
    aff_sample passed;
} sieve;

static aff_status offer_to_sieve(void *context, const aff_afflate *afflate, aff_error *error) {
    sieve *to = context;
    if (to->population >= 0 && afflate->population != to->population)
        return AFF_OK;
    return to->where ? aff_filter_offer(to->where, to->grid, afflate, &to->passed, error)
                     : aff_sample_offer(&to->passed, afflate->id, error);
}

static aff_status make_filter(const aff_snapshot *snapshot, const char *text, aff_filter **filter,
                              aff_error *error) {
    AFF_SCOPED(aff_config_free) aff_settings settings = {0};
    AFF_TRY(aff_config_parse_stored(snapshot->path, snapshot->configuration, &settings, error));
    return aff_filter_make(&settings, &snapshot->layout, snapshot->counters.tick, "--where", text, filter,
                           error);
}

static aff_status find_population(const aff_snapshot *snapshot, const char *name, int *index,
                                  aff_error *error) {
    for (*index = 0; (size_t)*index < snapshot->population_count; ++*index)
        if (strcasecmp(name, snapshot->population_names[*index]) == 0)
            return AFF_OK;
    aff_error_set(error, AFF_BAD_INPUT, "%s has no population '%s'", snapshot->path, name);
    for (size_t i = 0; i < snapshot->population_count; i++)
        aff_error_set(error, AFF_BAD_INPUT, "%s%s %s", aff_error_message(error), i ? "," : "; it has",
                      snapshot->population_names[i]);
    return AFF_BAD_INPUT;
}

static aff_status add_filtered(aff_snapshot *snapshot, const aff_select_options *options,
                               aff_selection *selection, aff_error *error) {
    sieve found = {&snapshot->grid, -1, NULL, {.size = options->sample ? options->sample : UINT64_MAX}};
    if (options->population)
        AFF_TRY(find_population(snapshot, options->population, &found.population, error));
    aff_status status = options->where ? make_filter(snapshot, options->where, &found.where, error) : AFF_OK;
    if (status == AFF_OK)
        status = aff_pick_in_zone(snapshot, &options->zone, offer_to_sieve, &found, error);
    if (status == AFF_OK && found.where)
        status = aff_filter_flush(found.where, &found.passed, error);
    if (status == AFF_OK) {
        aff_sample_finish(&found.passed);
        status = aff_selection_add(selection, found.passed.ids.at, found.passed.ids.count, error);
    }
    aff_filter_free(found.where);
    aff_ids_free(&found.passed.ids);
    return status;
}

static aff_status offer_candidate(void *selection, const aff_afflate *afflate, aff_error *error) {
    return aff_selection_add_candidate(selection, afflate->id, error);
}

/* The records of some ids, in the ids' order. An afflate's id is never 0, which marks one not found. */
typedef struct lookup {
    const aff_selection *ids;
    size_t record_size;
    char *records;
} lookup;

static aff_afflate *record_at(const lookup *found, size_t index) {
    return (void *)(found->records + index * found->record_size);
}

static aff_status keep_record(void *context, const aff_afflate *afflate, aff_error *error) {
    (void)error;
    const lookup *found = context;
    memcpy(record_at(found, aff_selection_find(found->ids, afflate->id)), afflate, found->record_size);
    return AFF_OK;
}

static aff_status look_up(aff_snapshot *snapshot, const aff_selection *ids, lookup *found, aff_error *error) {
    size_t record_size = snapshot->layout.record_size;
    *found = (lookup){ids, record_size, calloc(aff_selection_count(ids) + 1, record_size)};
    if (!found->records)
        return aff_out_of_memory(error, "the selected afflates");
    return aff_pick_selected(snapshot, ids, keep_record, found, error);
}

static aff_status refuse_id(const aff_snapshot *snapshot, uint64_t id, aff_error *error) {
    return aff_fail(error, AFF_BAD_INPUT, "unknown id %" PRIu64 ": %s holds no such afflate", id,
                    snapshot->path);
}

/* An id may always be taken away, even if its afflate has gone. */
static aff_status toggle(aff_snapshot *snapshot, const aff_ids *ids, aff_selection *selection,
                         aff_error *error) {
    aff_selection named = {0};
    lookup found = {0};
    aff_status status = aff_selection_add(&named, ids->at, ids->count, error);
    if (status == AFF_OK)
        status = look_up(snapshot, &named, &found, error);
    for (size_t i = 0; status == AFF_OK && i < named.selected.count; i++)
        if (!record_at(&found, i)->id && !aff_selection_has(selection, named.selected.at[i]))
            status = refuse_id(snapshot, named.selected.at[i], error);
    free(found.records);
    aff_selection_clear(&named);
    return status == AFF_OK ? aff_selection_toggle(selection, ids->at, ids->count, error) : status;
}

static aff_status print_found(const aff_snapshot *snapshot, const lookup *found, aff_error *error) {
    size_t count = aff_selection_count(found->ids);
    const uint64_t *ids = aff_selection_ids(found->ids);
    for (size_t i = 0; i < count; i++)
        if (!ids[i] || ids[i] >= snapshot->counters.next_id)
            return refuse_id(snapshot, ids[i], error);
    size_t absent = 0;
    uint64_t an_absent_id = 0;
    aff_select_print_header(snapshot);
    for (size_t i = 0; i < count; i++) {
        if (record_at(found, i)->id)
            aff_select_print_row(snapshot, record_at(found, i));
        else if (!absent++)
            an_absent_id = ids[i];
    }
    if (absent)
        fprintf(stderr,
                "afflate: note: %s lacks %zu of the selected afflates, such as %" PRIu64
                ": they have left, or were not stored\n",
                snapshot->path, absent, an_absent_id);
    return AFF_OK;
}

static aff_status show(aff_snapshot *snapshot, const aff_selection *selection, aff_error *error) {
    lookup found = {0};
    aff_status status = look_up(snapshot, selection, &found, error);
    if (status == AFF_OK)
        status = print_found(snapshot, &found, error);
    free(found.records);
    return status;
}

static aff_status edit(aff_snapshot *snapshot, const aff_select_options *options, aff_selection *selection,
                       aff_error *error) {
    if (options->clears)
        aff_selection_clear(selection);
    if (options->filters)
        return add_filtered(snapshot, options, selection, error);
    if (options->toggled.count)
        return toggle(snapshot, &options->toggled, selection, error);
    if (!options->picks)
        return AFF_OK;
    AFF_TRY(aff_pick_in_zone(snapshot, &options->zone, offer_candidate, selection, error));
    return aff_selection_commit(selection, error);
}

static aff_status check_snapshot(const aff_snapshot *snapshot, const aff_select_options *options,
                                 aff_error *error) {
    if (options->lacks_z && snapshot->grid.dimensions == 3)
        return aff_fail(error, AFF_BAD_INPUT, "%s has three dimensions, so give X, Y and Z", snapshot->path);
    if (snapshot->afflates == AFF_STORE_NONE)
        return aff_fail(error, AFF_BAD_INPUT,
                        "%s holds no afflates, because output.afflates was none; use a checkpoint instead",
                        snapshot->path);
    return AFF_OK;
}

static aff_status act(const aff_select_options *options, aff_snapshot *snapshot, aff_selection_file *file,
                      aff_error *error) {
    bool adds = options->filters || options->picks || options->toggled.count;
    bool edits = adds || options->clears;
    AFF_TRY(aff_snapshot_open(snapshot, options->snapshot, error));
    if (adds || options->shows)
        AFF_TRY(check_snapshot(snapshot, options, error));
    AFF_TRY((edits ? aff_selection_file_open : aff_selection_file_read)(options->file, file, error));
    if (edits)
        AFF_TRY(aff_guard_selection(options->file, file, error));
    AFF_TRY(edit(snapshot, options, &file->selection, error));
    if (options->clears || options->picks)
        file->parts.size = 0;
    if (edits)
        AFF_TRY(aff_selection_file_write(options->file, file, error));
    if (options->shows)
        return show(snapshot, &file->selection, error);
    for (size_t i = 0; i < aff_selection_count(&file->selection); i++)
        printf("%" PRIu64 "\n", aff_selection_at(&file->selection, i));
    return AFF_OK;
}

int aff_command_select(int argc, char **argv) {
    aff_error error = {0};
    aff_select_options options = {0};
    aff_status status = aff_select_parse(argc, argv, &options, &error);
    if (status == AFF_OK && options.wants_help) {
        fputs(aff_select_usage, stdout);
    } else if (status == AFF_OK) {
        aff_snapshot snapshot = {0};
        aff_selection_file file = {0};
        status = act(&options, &snapshot, &file, &error);
        aff_selection_file_free(&file);
        aff_snapshot_close(&snapshot);
    }
    aff_ids_free(&options.toggled);
    return status == AFF_OK ? AFF_OK : aff_command_report(&error);
}
