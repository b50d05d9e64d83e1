#include "sim/inputs.h"

#include "config/config.h"
#include "core/files.h"
#include "core/random.h"
#include "population/table_hash.h"
#include "store/graph_source.h"
#include "store/loader.h"

#include <stdio.h>
#include <string.h>
#include <sys/stat.h>

enum { BLOCK = 1 << 16 };

static const char fingerprints_name[] = "/afflate/input_fingerprints", offset_name[] = "/afflate/seed_offset";

static size_t first_field_of(const aff_settings *settings) {
    return AFF_INPUT_POPULATIONS + 2 * settings->population_count + (settings->start != NULL);
}

static size_t first_demand_of(const aff_settings *settings) {
    return first_field_of(settings) + (settings->formulas ? (size_t)settings->formulas->field_count : 0);
}

static size_t walls_input_of(const aff_settings *settings) {
    bool has_demand = false;
    for (size_t i = 0; settings->populations && i < settings->population_count; i++)
        has_demand |= settings->populations[i].demand != NULL;
    return first_demand_of(settings) + (has_demand ? settings->population_count : 0);
}

static size_t bonds_input_of(const aff_settings *settings) {
    return walls_input_of(settings) + (settings->walls_file != NULL);
}

size_t aff_input_count(const aff_settings *settings) {
    return bonds_input_of(settings) + (settings->bonds_file != NULL);
}

/* The population whose file, selection or demand the input is, or NULL. */
static const aff_population *population_of(const aff_settings *settings, size_t input) {
    if (input >= first_demand_of(settings))
        return input < walls_input_of(settings) ? &settings->populations[input - first_demand_of(settings)]
                                                : NULL;
    size_t index = (input - AFF_INPUT_POPULATIONS) / 2;
    return input >= AFF_INPUT_POPULATIONS && index < settings->population_count
               ? &settings->populations[index]
               : NULL;
}

typedef struct input_file {
    const char *path, *key;
    const char *field; /* whose key it is, or NULL */
    bool has_frames;
} input_file;

static input_file file_of(const aff_settings *settings, size_t input) {
    const aff_population *population = population_of(settings, input);
    if (population && input >= first_demand_of(settings))
        return (input_file){population->demand, "demand", .field = NULL};
    if (population)
        return (input - AFF_INPUT_POPULATIONS) % 2
                   ? (input_file){population->selection, "selection", .field = NULL}
                   : (input_file){population->file, "file", .field = NULL};
    if (input == bonds_input_of(settings))
        return (input_file){settings->bonds_file, "bonds.file", .field = NULL};
    if (input == walls_input_of(settings))
        return (input_file){settings->walls_file, "walls.file", .field = NULL};
    const size_t first_field = first_field_of(settings);
    if (input >= first_field) {
        const aff_formula_field *field = &settings->formulas->fields[input - first_field];
        return (input_file){field->file, "file", field->name, field->frame_time > 0};
    }
    if (input == AFF_INPUT_BACKGROUND)
        return (input_file){settings->background_file, "ambient.background", .field = NULL};
    return input == AFF_INPUT_GRAPH ? (input_file){settings->graph_file, "model.file", .field = NULL}
                                    : (input_file){settings->start, "run.start", .field = NULL};
}

const char *aff_input_path(const aff_settings *settings, size_t input) {
    return file_of(settings, input).path;
}

static aff_status refuse(input_file file, const aff_population *population, const char *opening,
                         const char *cause, aff_error *error) {
    const char *section = population   ? "population."
                          : file.field ? "field."
                                       : "",
               *name = population ? population->name : file.field;
    return aff_fail(error, AFF_BAD_INPUT, "%s%s%s%s%s (%s) %s", opening, section, name ? name : "",
                    name ? "." : "", file.key, file.path, cause);
}

static aff_status refuse_device(input_file file, const aff_population *population, aff_error *error) {
    struct stat about;
    if (file.path && stat(file.path, &about) == 0 && (S_ISCHR(about.st_mode) || S_ISBLK(about.st_mode)))
        return refuse(file, population, "", "is a device, and a file is needed", error);
    return AFF_OK;
}

aff_status aff_inputs_check(const aff_ranks *ranks, const aff_settings *settings, aff_error *error) {
    aff_status status = aff_config_check_new_run(settings, error);
    if (status == AFF_OK)
        status = refuse_device((input_file){settings->trace_selection, "trace.selection", .field = NULL},
                               NULL, error);
    for (size_t input = 0; status == AFF_OK && input < aff_input_count(settings); input++)
        status = refuse_device(file_of(settings, input), population_of(settings, input), error);
    return aff_ranks_agree(ranks, status, error);
}

aff_status aff_stored_words_read(aff_snapshot *snapshot, const char *name, uint64_t *words, size_t count,
                                 aff_error *error) {
    if (!aff_snapshot_has_attachment(snapshot, name))
        return AFF_OK;
    aff_attachment found;
    AFF_SCOPED(aff_buffer_free) aff_buffer storage = {0};
    AFF_TRY(aff_snapshot_read_attachment(snapshot, name, &found, &storage, error));
    if (found.item == AFF_ITEM_U64 && storage.size == count * sizeof *words)
        memcpy(words, found.values, storage.size);
    return AFF_OK;
}

/* A file that cannot be read changes nothing here, and is refused when its afflates are made. */
static uint64_t offset_after(uint64_t offset, const char *path) {
    AFF_SCOPED(aff_snapshot_close) aff_snapshot source = {0};
    uint64_t own = 0;
    if (!path || !aff_is_snapshot_file(path) || aff_snapshot_open(&source, path, NULL) != AFF_OK ||
        aff_stored_words_read(&source, offset_name, &own, 1, NULL) != AFF_OK)
        return offset;
    const aff_draw draw = aff_random(offset + own, source.digest, source.counters.tick, AFF_STREAM_CREATION);
    return (uint64_t)draw.word[0] << 32 | draw.word[1];
}

aff_status aff_seed_offset_find(const aff_ranks *ranks, const aff_settings *settings, aff_snapshot *earlier,
                                uint64_t *offset, aff_error *error) {
    *offset = 0;
    if (earlier)
        return aff_snapshot_agree(ranks, earlier,
                                  aff_stored_words_read(earlier, offset_name, offset, 1, error), error);
    for (size_t i = 0; ranks->rank == 0 && i < settings->population_count; i++)
        *offset = offset_after(*offset, settings->populations[i].file);
    MPI_Bcast(offset, 1, MPI_UINT64_T, 0, ranks->comm);
    for (size_t i = 0; i < settings->population_count; i++) {
        uint64_t hash = aff_table_hash(ranks, settings, i);
        *offset = hash ? aff_mix(*offset + hash) : *offset;
    }
    return AFF_OK;
}

/*
 * A sum over the words and their places, so that any division among ranks gives the same. Snapshots store
 * these fingerprints, so this and the of_ functions below are part of the format, and must not change.
 */
static uint64_t hash_bytes(const char *bytes, size_t size, uint64_t offset) {
    uint64_t sum = 0;
    for (size_t at = 0; at < size; at += sizeof sum) {
        uint64_t word = 0;
        memcpy(&word, bytes + at, AFF_MIN(size - at, sizeof word));
        sum += aff_mix(word + aff_mix(offset + at + 1));
    }
    return sum;
}

static bool hash_share(const aff_ranks *ranks, const char *path, uint64_t size, uint64_t *hash) {
    const aff_part blocks = aff_own_part(ranks, (size + BLOCK - 1) / BLOCK);
    uint64_t at = BLOCK * blocks.first, end = BLOCK * blocks.end;
    FILE *file = fopen(path, "rbe");
    if (!file)
        return false;
    bool is_read = fseeko(file, (off_t)at, SEEK_SET) == 0;
    for (char block[BLOCK]; is_read && at < end; at += BLOCK) {
        size_t wanted = AFF_MIN(size - at, BLOCK);
        is_read = fread(block, 1, wanted, file) == wanted;
        *hash += is_read ? hash_bytes(block, wanted, at) : 0;
    }
    fclose(file);
    return is_read;
}

static uint64_t of_file(const aff_ranks *ranks, const char *path, uint64_t size) {
    uint64_t hash = 0;
    bool is_read = hash_share(ranks, path, size, &hash);
    aff_ranks_sum(ranks, &hash, 1);
    return aff_ranks_max(ranks, !is_read) ? 0 : aff_mix(hash + size) | 1;
}

static uint64_t of_snapshot(const char *path) {
    AFF_SCOPED(aff_snapshot_close) aff_snapshot snapshot = {0};
    return aff_snapshot_open(&snapshot, path, NULL) == AFF_OK ? aff_mix(snapshot.digest + snapshot.rows) | 1
                                                              : 0;
}

/* Of its text, which may lie in a snapshot. */
static uint64_t of_graph(const char *path) {
    AFF_SCOPED(aff_buffer_free) aff_buffer text = {0};
    if (aff_graph_source_read(path, &text, NULL) != AFF_OK)
        return 0;
    return aff_mix(hash_bytes(text.bytes, text.size, 0) + text.size) | 1;
}

static uint64_t fingerprint(const aff_ranks *ranks, const aff_settings *settings, size_t input) {
    const char *path = aff_input_path(settings, input);
    if (!path)
        return 0;
    struct {
        uint64_t print, size, needs_reading;
    } found = {0};
    struct stat about;
    if (ranks->rank == 0 && stat(path, &about) == 0 && S_ISREG(about.st_mode)) {
        found.size = (uint64_t)about.st_size;
        if (input == AFF_INPUT_GRAPH)
            found.print = of_graph(path);
        else if (aff_is_snapshot_file(path))
            found.print = of_snapshot(path);
        else
            found.needs_reading = true;
    }
    MPI_Bcast(&found, sizeof found, MPI_BYTE, 0, ranks->comm);
    return found.needs_reading ? of_file(ranks, path, found.size) : found.print;
}

void aff_fingerprints_take(const aff_ranks *ranks, const aff_settings *settings, const aff_start *start,
                           aff_fingerprints *prints) {
    for (size_t input = 0; input < aff_input_count(settings); input++) {
        const aff_population *population = population_of(settings, input);
        bool is_unused = population && input < first_demand_of(settings) &&
                         aff_start_has(start, (size_t)(population - settings->populations));
        prints->of[input] = is_unused ? 0 : fingerprint(ranks, settings, input);
    }
}

size_t aff_fingerprints_attach(const aff_settings *settings, const aff_fingerprints *prints,
                               aff_attachment attachments[AFF_INPUT_ATTACHMENTS]) {
    size_t inputs = aff_input_count(settings), count = 0;
    for (size_t input = 0; input < inputs && count == 0; input++)
        if (prints->of[input])
            attachments[count++] = (aff_attachment){fingerprints_name, AFF_ITEM_U64, inputs, 0, prints->of};
    if (prints->seed_offset)
        attachments[count++] = (aff_attachment){offset_name, AFF_ITEM_U64, 1, 0, &prints->seed_offset};
    return count;
}

aff_status aff_fingerprints_check(const aff_ranks *ranks, const aff_settings *settings,
                                  aff_snapshot *snapshot, aff_fingerprints *stored, aff_error *error) {
    static const char advice[] =
        "differs from the file that the run began with; put that one back, move this "
        "one away (a checkpoint needs neither), or start a new run";
    static const char advice_if_needed[] =
        "differs from the file that the run began with; put that one back, or branch with run.start";
    size_t count = aff_input_count(settings);
    memset(stored->of, 0, sizeof stored->of);
    AFF_TRY(aff_snapshot_agree(ranks, snapshot,
                               aff_stored_words_read(snapshot, fingerprints_name, stored->of, count, error),
                               error));
    for (size_t input = 0; input < count; input++) {
        uint64_t now = stored->of[input] ? fingerprint(ranks, settings, input) : 0;
        if (now && now != stored->of[input])
            return refuse(file_of(settings, input), population_of(settings, input),
                          "cannot resume: ", file_of(settings, input).has_frames ? advice_if_needed : advice,
                          error);
    }
    return AFF_OK;
}

static aff_status read_start_prints(aff_start *start, aff_fingerprints *stored, aff_error *error) {
    const aff_status status = aff_stored_words_read(&start->snapshot, fingerprints_name, stored->of,
                                                    aff_input_count(&start->before), error);
    return aff_start_blame(start, aff_snapshot_agree(start->ranks, &start->snapshot, status, error), error);
}

aff_status aff_bonds_file_is_another(const aff_settings *settings, aff_start *start, bool *is_another,
                                     aff_error *error) {
    *is_another = true;
    if (!start->before.bonds_file)
        return AFF_OK;
    aff_fingerprints stored = {0};
    AFF_TRY(read_start_prints(start, &stored, error));
    const uint64_t then = stored.of[bonds_input_of(&start->before)],
                   now = fingerprint(start->ranks, settings, bonds_input_of(settings));
    *is_another = then && now ? then != now
                              : strcmp(aff_file_name(start->before.bonds_file),
                                       aff_file_name(settings->bonds_file)) != 0;
    return AFF_OK;
}

aff_status aff_field_file_is_another(const aff_settings *settings, aff_start *start,
                                     const aff_formula_field *field, bool *is_another, aff_error *error) {
    const aff_formulas *formulas = start->before.formulas;
    const aff_formula_field *before = NULL;
    for (int i = 0; formulas && i < formulas->field_count; i++)
        before = strcmp(formulas->fields[i].name, field->name) == 0 ? &formulas->fields[i] : before;
    *is_another = !before || !before->file ||
                  strcmp(aff_file_name(before->file), aff_file_name(field->file)) != 0 ||
                  strcmp(before->dataset, field->dataset) != 0;
    if (*is_another)
        return AFF_OK;
    /* The two paths may start from different folders, so only the contents can tell. */
    aff_fingerprints stored = {0};
    AFF_TRY(read_start_prints(start, &stored, error));
    const uint64_t then = stored.of[first_field_of(&start->before) + (size_t)(before - formulas->fields)],
                   now = fingerprint(start->ranks, settings,
                                     first_field_of(settings) + (size_t)(field - settings->formulas->fields));
    *is_another = then && now && then != now;
    return AFF_OK;
}
