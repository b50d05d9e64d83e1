#include "population/start.h"

#include "config/config.h"
#include "core/number.h"
#include "formula/formulas.h"
#include "population/carried.h"
#include "store/loader.h"

#include <string.h>

aff_status aff_start_blame(const aff_start *start, aff_status status, aff_error *error) {
    if (status == AFF_OK || (status == AFF_FAILED && !start->snapshot.damaged))
        return status;
    return aff_fail(error, AFF_BAD_INPUT, "run.start: %s", aff_error_message(error));
}

static aff_status check_same_box(const aff_snapshot *snapshot, const aff_space *space, aff_error *error) {
    if (aff_is_same_box(&snapshot->space, space))
        return AFF_OK;
    return aff_fail(error, AFF_BAD_INPUT,
                    "%s has a box of %s, and space.size must be the same; a population's 'file' takes a "
                    "snapshot into another space",
                    snapshot->path,
                    aff_reals_text(snapshot->space.size, snapshot->grid.dimensions, " x ").text);
}

static aff_status check_suits(const aff_snapshot *snapshot, const aff_settings *settings, aff_error *error) {
    const uint32_t *regions = snapshot->space.regions;
    if (snapshot->afflates != AFF_STORE_ALL)
        return aff_fail(error, AFF_BAD_INPUT,
                        "%s was written with output.afflates = %s; that run's checkpoints hold all afflates",
                        snapshot->path, aff_stored_words[snapshot->afflates]);
    if (snapshot->units.has_size || settings->units.has_size)
        AFF_TRY(check_same_box(snapshot, &settings->space, error));
    /* The time is tick * dt, which another dt would make false. */
    if (snapshot->units.dt != settings->units.dt)
        return aff_fail(error, AFF_BAD_INPUT,
                        "%s has a dt of %s, and run.dt must be the same; a population's 'file' takes a "
                        "snapshot into a run with another, whose time starts again",
                        snapshot->path, aff_reals_text(&snapshot->units.dt, 1, "").text);
    if (memcmp(regions, settings->space.regions, sizeof snapshot->space.regions) != 0)
        return aff_fail(
            error, AFF_BAD_INPUT,
            "%s has %u x %u x %u regions, and space.regions must be the same; a population's 'file' "
            "takes a snapshot into another space",
            snapshot->path, regions[0], regions[1], regions[2]);
    if (settings->ticks < snapshot->counters.tick && !settings->is_driven)
        return aff_fail(error, AFF_BAD_INPUT,
                        "%s holds tick %" PRIu64 ", but run.ticks, the tick to reach, is %" PRIu64,
                        snapshot->path, snapshot->counters.tick, settings->ticks);
    return AFF_OK;
}

static aff_status match_population(aff_start *start, size_t stored, aff_error *error) {
    const aff_settings *settings = start->settings;
    const aff_population *before = &start->before.populations[stored];
    const size_t own = aff_population_index(settings, before->name);
    if (own == settings->population_count)
        return aff_fail(error, AFF_BAD_INPUT,
                        "%s has the population '%s', and the configuration has no [population.%s]",
                        start->snapshot.path, before->name, before->name);
    if (aff_population_rides(before) != aff_population_rides(&settings->populations[own]))
        return aff_fail(error, AFF_BAD_INPUT, "in %s, population.%s is of %s, so %s", start->snapshot.path,
                        before->name, aff_population_rides(before) ? "riders" : "free afflates",
                        aff_population_rides(before) ? "it needs 'from' and 'to' here too, or 'demand'"
                                                     : "it cannot have 'from' or 'demand'");
    start->population_of[stored] = (uint8_t)own;
    start->has[own] = true;
    return AFF_OK;
}

static aff_status check_new_population(const aff_start *start, const aff_population *population,
                                       aff_error *error) {
    static const char *const sources[] = {"count", "density", "rate", "file"};
    for (size_t i = 0; i < AFF_COUNT_OF(sources); i++)
        if (aff_config_is_given(start->settings, population, "population", sources[i]))
            return AFF_OK;
    return aff_fail(error, AFF_BAD_INPUT,
                    "%s has no population '%s' (%s), so give it afflates with count, density, rate or file",
                    start->snapshot.path, population->name, population->place);
}

static aff_status match_populations(aff_start *start, aff_error *error) {
    const aff_snapshot *snapshot = &start->snapshot;
    AFF_TRY(aff_config_parse_stored(snapshot->path, snapshot->configuration, &start->before, error));
    if (start->before.population_count != snapshot->population_count)
        return aff_fail(error, AFF_BAD_INPUT, "%s: its populations are not those of its configuration",
                        snapshot->path);
    for (size_t stored = 0; stored < snapshot->population_count; stored++)
        AFF_TRY(match_population(start, stored, error));
    for (size_t own = 0; own < start->settings->population_count; own++)
        if (!start->has[own])
            AFF_TRY(check_new_population(start, &start->settings->populations[own], error));
    return AFF_OK;
}

static aff_status open_together(aff_start *start, aff_error *error) {
    const aff_ranks *ranks = start->ranks;
    aff_snapshot *snapshot = &start->snapshot;
    AFF_TRY(aff_snapshot_open_together(ranks, snapshot, start->settings->start, error));
    if (aff_ranks_differ(ranks, snapshot->digest))
        return aff_fail(error, AFF_BAD_INPUT, "%s is not the same file on every rank", snapshot->path);
    aff_status status = check_suits(snapshot, start->settings, error);
    AFF_TRY(aff_ranks_agree(ranks, status == AFF_OK ? match_populations(start, error) : status, error));
    start->rows = aff_own_part(ranks, snapshot->rows);
    start->next = start->rows.first;
    start->sums = aff_snapshot_start_sums(snapshot);
    return AFF_OK;
}

aff_status aff_start_open(aff_start *start, const aff_ranks *ranks, const aff_settings *settings,
                          aff_error *error) {
    *start = (aff_start){.ranks = ranks, .settings = settings};
    return aff_start_blame(start, open_together(start, error), error);
}

void aff_start_close(aff_start *start) {
    aff_snapshot_close(&start->snapshot);
    aff_config_free(&start->before);
}

bool aff_start_has_field(const aff_start *start, const aff_region_field *field) {
    const aff_formulas *before = start ? start->before.formulas : NULL;
    for (int i = 0; before && i < before->field_count; i++)
        if (before->fields[i].kind == AFF_FORMULA_FIELD_SUM && field->mesh_count > 0 &&
            strcmp(before->fields[i].name, field->meshes->name) == 0)
            return false;
    return start && (field->kind == AFF_EVOLVING || field->kind == AFF_REMAINDER) &&
           aff_snapshot_has_field(&start->snapshot, field);
}

aff_status aff_start_load_field(aff_start *start, aff_domain *domain, int field, aff_error *error) {
    aff_snapshot *snapshot = &start->snapshot;
    if (!start->has_checked_meshes)
        AFF_TRY(
            aff_start_blame(start, aff_snapshot_check_together(start->ranks, snapshot, false, error), error));
    start->has_checked_meshes = true;
    return aff_start_blame(start, aff_snapshot_load_field(snapshot, domain, field, error), error);
}

aff_status aff_start_count(aff_start *start, const aff_layout *layout, uint64_t counts[AFF_MAX_POPULATIONS],
                           aff_error *error) {
    uint64_t stored[UINT8_MAX + 1] = {0};
    uint8_t populations[AFF_CHUNK_ROWS];
    aff_status status = aff_carried_check(&start->snapshot, layout, error);
    for (uint64_t row = start->rows.first; status == AFF_OK && row < start->rows.end; row += AFF_CHUNK_ROWS) {
        size_t count = AFF_MIN(start->rows.end - row, AFF_CHUNK_ROWS);
        status =
            aff_snapshot_read_column(&start->snapshot, AFF_COLUMN_POPULATION, row, count, populations, error);
        for (size_t i = 0; status == AFF_OK && i < count; i++)
            stored[populations[i]]++;
    }
    AFF_TRY(aff_start_blame(start, aff_snapshot_agree(start->ranks, &start->snapshot, status, error), error));
    aff_ranks_sum(start->ranks, stored, AFF_COUNT_OF(stored));
    for (size_t i = 0; i < start->snapshot.population_count; i++)
        counts[start->population_of[i]] += stored[i];
    return AFF_OK;
}

aff_status aff_start_read(aff_start *start, const aff_layout *layout, size_t count, void *records,
                          aff_error *error) {
    AFF_TRY(aff_snapshot_read_records(&start->snapshot, layout, start->next, count, records, &start->sums,
                                      error));
    start->next += count;
    for (size_t row = 0; row < count; row++) {
        aff_afflate *afflate = (aff_afflate *)((char *)records + row * layout->record_size);
        afflate->population = start->population_of[afflate->population];
    }
    return AFF_OK;
}

static void note_if_changed(const aff_population *population, uint64_t tick, const char *key,
                            aff_range before, aff_range now, FILE *notes) {
    const bool emits = population->rate > 0 && (!population->last_tick || population->last_tick > tick);
    if (aff_config_is_given(NULL, population, "population", key) && !emits &&
        (before.low != now.low || before.high != now.high))
        fprintf(notes,
                "afflate: warning: population.%s.%s has no effect: afflates from run.start keep their own\n",
                population->name, key);
}

static const aff_formula_section *parameters_of(const aff_settings *settings) {
    static const aff_formula_section none;
    const aff_formula_section *section = aff_formulas_section(settings->formulas, AFF_ROLE_PARAMETERS, -1);
    return section ? section : &none;
}

/* A value that a script or --set gave the earlier run is easily taken to be a part of its state. */
static void note_parameters(const aff_start *start, FILE *notes) {
    const aff_formula_section *earlier = parameters_of(&start->before), *own = parameters_of(start->settings);
    for (size_t i = 0; i < own->count; i++)
        for (size_t j = 0; j < earlier->count; j++) {
            const aff_formula *now = &own->formulas[i], *before = &earlier->formulas[j];
            if (strcmp(now->name, before->name) == 0 && strcmp(now->file, "--set") != 0 &&
                strcmp(now->text, before->text) != 0 &&
                (now->value[0] != before->value[0] || now->value[1] != before->value[1] ||
                 now->value[2] != before->value[2] || now->follows_tick != before->follows_tick))
                fprintf(
                    notes,
                    "afflate: note: parameters.%s was %s in run.start, and is now the configuration's %s\n",
                    now->name, before->text, now->text);
        }
}

aff_status aff_start_end(aff_start *start, const aff_layout *layout, aff_status status, FILE *notes,
                         aff_error *error) {
    aff_snapshot *snapshot = &start->snapshot;
    AFF_TRY(aff_start_blame(start, aff_snapshot_agree(start->ranks, snapshot, status, error), error));
    aff_ranks_sum(start->ranks, start->sums.words, start->sums.count);
    status = aff_snapshot_check_rows(snapshot, &start->sums, error);
    AFF_TRY(aff_start_blame(start, aff_snapshot_agree(start->ranks, snapshot, status, error), error));
    aff_carried_note_rest(snapshot, layout, start->settings, notes);
    note_parameters(start, notes);
    for (size_t i = 0; i < snapshot->population_count; i++) {
        const aff_population *before = &start->before.populations[i];
        const aff_population *now = &start->settings->populations[start->population_of[i]];
        note_if_changed(now, snapshot->counters.tick, "speed", before->speed, now->speed, notes);
        note_if_changed(now, snapshot->counters.tick, "weight", before->weight, now->weight, notes);
        note_if_changed(now, snapshot->counters.tick, "pta", before->pta, now->pta, notes);
        if (now->chain && now->chain != before->chain)
            fprintf(notes,
                    "afflate: warning: population.%s.chain has no effect: afflates from run.start keep the "
                    "bonds that they have\n",
                    now->name);
    }
    return AFF_OK;
}

aff_counters aff_start_counters(const aff_start *start) {
    const aff_counters *stored = &start->snapshot.counters;
    aff_counters counters = *stored;
    memset(counters.travel, 0, sizeof counters.travel);
    for (size_t i = 0; i < start->snapshot.population_count; i++)
        counters.travel[start->population_of[i]] = stored->travel[i];
    return counters;
}
