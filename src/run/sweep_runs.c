#include "run/sweep_runs.h"

#include "config/ini.h"
#include "core/afflate.h"
#include "core/files.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define SEED_KEY "run.seed"
/* Well under NAME_MAX, which some file systems lower. */
enum { LONGEST_NAME = 140, HASH_DIGITS = 16 };

static char **values_of(const struct aff_varied *varied) {
    return (char **)varied->values.bytes;
}

static bool is_seed(const struct aff_varied *varied) {
    return strcasecmp(varied->key, SEED_KEY) == 0;
}

/* Ends the value at `*cursor`, and moves that to the next one, or to NULL. */
static char *cut_value(char **cursor) {
    char *value = *cursor, *at = value;
    bool is_quoted = false;
    for (int depth = 0; *at && (*at != ',' || depth > 0 || is_quoted); at++) {
        is_quoted ^= *at == '"';
        depth += is_quoted ? 0 : (*at == '(') - (*at == ')');
        at += is_quoted && *at == '\\' && at[1];
    }
    *cursor = *at ? at + 1 : NULL;
    *at = '\0';
    return aff_ini_trim(value);
}

static char as_in_name(char letter) {
    return letter == ' ' ? '_' : letter;
}

static int compare_as_names(const void *left, const void *right) {
    const char *a = *(char *const *)left, *b = *(char *const *)right;
    while (*a && as_in_name(*a) == as_in_name(*b))
        a++, b++;
    return as_in_name(*a) - as_in_name(*b);
}

static aff_status check_values_differ(const struct aff_varied *varied, aff_error *error) {
    AFF_SCOPED(aff_buffer_free) aff_buffer copy = {0};
    if (!aff_buffer_append(&copy, varied->values.bytes, varied->values.size))
        return aff_out_of_memory(error, "the arguments");
    char **sorted = (char **)copy.bytes;
    qsort((void *)sorted, varied->count, sizeof *sorted, compare_as_names);
    for (size_t i = 1; i < varied->count; i++)
        if (compare_as_names((void *)&sorted[i - 1], (void *)&sorted[i]) == 0)
            return aff_fail(error, AFF_BAD_INPUT, "--vary %s has the value '%s' twice", varied->key,
                            aff_excerpt_of(sorted[i]).text);
    return AFF_OK;
}

static aff_status add_key(aff_sweep_runs *runs, const char *text, struct aff_varied **varied,
                          aff_error *error) {
    if (runs->varied_count == AFF_MOST_VARIED)
        return aff_fail(error, AFF_BAD_INPUT, "at most %d settings may vary", AFF_MOST_VARIED);
    *varied = &runs->varied[runs->varied_count++];
    (*varied)->key = strdup(text + strspn(text, " \t"));
    return (*varied)->key ? AFF_OK : aff_out_of_memory(error, "the arguments");
}

aff_status aff_sweep_runs_vary(aff_sweep_runs *runs, const char *text, aff_error *error) {
    struct aff_varied *varied;
    AFF_TRY(add_key(runs, text, &varied, error));
    char *cursor = strchr(varied->key, '=');
    if (!cursor || !memchr(varied->key, '.', (size_t)(cursor - varied->key)))
        return aff_fail(error, AFF_BAD_INPUT, "--vary %s: expected section.key=value,value,...",
                        aff_excerpt_of(text).text);
    *cursor++ = '\0';
    aff_ini_trim(varied->key);
    for (; cursor; varied->count++) {
        char *value = cut_value(&cursor);
        if (!*value)
            return aff_fail(error, AFF_BAD_INPUT, "--vary %s has an empty value", aff_excerpt_of(text).text);
        if (!aff_buffer_append(&varied->values, (void *)&value, sizeof value))
            return aff_out_of_memory(error, "the arguments");
    }
    return check_values_differ(varied, error);
}

aff_status aff_sweep_runs_add_seeds(aff_sweep_runs *runs, uint64_t count, aff_error *error) {
    struct aff_varied *varied;
    AFF_TRY(add_key(runs, SEED_KEY, &varied, error));
    varied->count = count;
    return AFF_OK;
}

static int compare_keys(const void *left, const void *right) {
    const struct aff_varied *a = left, *b = right;
    return is_seed(a) || is_seed(b) ? is_seed(a) - is_seed(b) : strcmp(a->key, b->key);
}

static aff_status check_key(const aff_sweep_runs *runs, int index, const aff_input *common,
                            aff_error *error) {
    const struct aff_varied *varied = &runs->varied[index];
    const char *key = varied->key;
    if (index > 0 && compare_keys(varied - 1, varied) == 0)
        return aff_fail(error, AFF_BAD_INPUT, "%s is varied twice; give all its values in one option", key);
    if (strcasecmp(key, "output.directory") == 0)
        return aff_fail(error, AFF_BAD_INPUT, "%s cannot vary, since the sweep names each run's folder", key);
    for (size_t i = 0; i < common->override_count; i++) {
        const char *text = common->overrides[i];
        if (strncmp(text, key, strlen(key)) == 0 &&
            text[strlen(key) + strspn(text + strlen(key), " ")] == '=')
            return aff_fail(error, AFF_BAD_INPUT, "%s is both set by --set and varied by %s; give only one",
                            key, varied->values.size ? "--vary" : "--seeds");
    }
    return AFF_OK;
}

aff_status aff_sweep_runs_settle(aff_sweep_runs *runs, const aff_input *common, aff_error *error) {
    if (runs->varied_count == 0)
        return aff_fail(error, AFF_BAD_INPUT, "nothing varies: give --vary or --seeds");
    qsort(runs->varied, (size_t)runs->varied_count, sizeof *runs->varied, compare_keys);
    runs->combinations = runs->count = 1;
    for (int i = 0; i < runs->varied_count; i++) {
        const struct aff_varied *varied = &runs->varied[i];
        AFF_TRY(check_key(runs, i, common, error));
        if ((double)runs->count * (double)varied->count > AFF_MOST_RUNS)
            return aff_fail(error, AFF_BAD_INPUT, "a sweep may have at most %.0f runs", AFF_MOST_RUNS);
        runs->count *= varied->count;
        runs->combinations *= varied->values.size ? varied->count : 1;
    }
    return AFF_OK;
}

uint64_t aff_sweep_runs_seeds(const aff_sweep_runs *runs) {
    const struct aff_varied *last = &runs->varied[runs->varied_count - 1];
    return is_seed(last) ? last->count : 1;
}

void aff_sweep_runs_free(aff_sweep_runs *runs) {
    for (int i = 0; i < runs->varied_count; i++) {
        free(runs->varied[i].key);
        aff_buffer_free(&runs->varied[i].values);
    }
    *runs = (aff_sweep_runs){0};
}

/* What a shell, MPI-IO or ParaView would take for more than a name is written as in a URL. */
static bool add_to_name(aff_buffer *name, const char *setting) {
    bool has_room = name->size == 0 || aff_buffer_append(name, ",", 1);
    for (const char *at = setting; *at; at++) {
        const unsigned char letter = (unsigned char)*at;
        char spelt[sizeof "%FF"] = {as_in_name(*at)};
        if (letter < ' ' || strchr("!\"#$%&'()*,/:;<>?@[\\]^`{|}~\x7F", letter))
            snprintf(spelt, sizeof spelt, "%%%02X", letter);
        has_room &= aff_buffer_append_text(name, spelt);
    }
    return has_room;
}

static void shorten(char *name) {
    if (strlen(name) <= LONGEST_NAME)
        return;
    const uint64_t hash = aff_hash_text(0, name);
    char *end = name + LONGEST_NAME - HASH_DIGITS - 1;
    while (end > name && ((unsigned char)*end & 0xC0) == 0x80) /* within a letter of UTF-8 */
        end--;
    snprintf(end, HASH_DIGITS + 2, "-%0*" PRIx64, HASH_DIGITS, hash);
}

aff_status aff_sweep_run_make(aff_sweep_run *run, const aff_sweep_runs *runs, const aff_input *common,
                              uint64_t index, aff_error *error) {
    run->input = *common;
    const char **overrides = run->input.overrides =
        (const char **)calloc(common->override_count + AFF_MOST_VARIED, sizeof *overrides);
    if (!overrides)
        return aff_out_of_memory(error, "a run's settings");
    for (size_t i = 0; i < common->override_count; i++)
        overrides[i] = common->overrides[i];
    for (int i = 0; i < runs->varied_count; index /= runs->varied[i++].count) {
        const struct aff_varied *varied = &runs->varied[i];
        const uint64_t choice = index % varied->count;
        AFF_TRY(
            varied->values.size
                ? aff_path_format(&run->settings[i], error, "%s=%s", varied->key, values_of(varied)[choice])
                : aff_path_format(&run->settings[i], error, "%s=%" PRIu64, varied->key, choice + 1));
        overrides[run->input.override_count++] = run->settings[i];
    }
    aff_buffer name = {0};
    bool has_room = true;
    for (int i = 0; i < runs->varied_count; i++)
        has_room &= add_to_name(&name, run->settings[i]);
    has_room &= aff_buffer_append(&name, "", 1);
    run->name = name.bytes;
    if (!has_room)
        return aff_out_of_memory(error, "a path");
    shorten(run->name);
    if (common->directory)
        AFF_TRY(aff_path_join(&run->directory, common->directory, run->name, error));
    run->input.directory = run->directory;
    return AFF_OK;
}

void aff_sweep_run_free(aff_sweep_run *run) {
    free((void *)run->input.overrides);
    free(run->name);
    free(run->directory);
    for (int i = 0; i < AFF_MOST_VARIED; i++)
        free(run->settings[i]);
    *run = (aff_sweep_run){0};
}
