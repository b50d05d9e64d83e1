/* `afflate info`. The facts are gathered once, as JSON, and the plain form is printed from that. */
#include "cli/commands.h"
#include "config/config.h"
#include "core/number.h"
#include "store/reader.h"

#include <getopt.h>
#include <stdio.h>

static const char help[] = "Usage: afflate info SNAPSHOT [--json]\n"
                           "Shows a snapshot's or checkpoint's tick, counts, contents, digest and settings.\n"
                           "It reads no afflates; 'afflate verify' checks them.\n\n"
                           "  --json  print one JSON object\n";

static json_t *list_of(const char *const *names, size_t count) {
    json_t *list = json_array();
    for (size_t i = 0; i < count; i++)
        json_array_append_new(list, json_string(names[i]));
    return list;
}

/* Each only if the run was given it. */
static void add_units(json_t *facts, const aff_snapshot *snapshot) {
    const aff_units *units = &snapshot->units;
    const double *size = snapshot->space.size;
    if (units->has_size)
        json_object_set_new(facts, "size", json_pack("[fff]", size[0], size[1], size[2]));
    if (*units->length)
        json_object_set_new(facts, "length_unit", json_string(units->length));
    if (units->has_dt) {
        json_object_set_new(facts, "dt", json_real(units->dt));
        json_object_set_new(facts, "time", json_real((double)snapshot->counters.tick * units->dt));
    }
    if (*units->time)
        json_object_set_new(facts, "time_unit", json_string(units->time));
}

static json_t *gather_facts(const aff_snapshot *snapshot) {
    const aff_counters *counters = &snapshot->counters;
    const aff_space *space = &snapshot->space;
    char digest[17];
    snprintf(digest, sizeof digest, "%016" PRIx64, snapshot->digest);
    json_t *columns = json_array();
    for (int i = 0; snapshot->afflates != AFF_STORE_NONE && i < snapshot->layout.count; i++)
        if (!aff_column_is_remainder(&snapshot->layout.columns[i]))
            json_array_append_new(columns, json_string(snapshot->layout.columns[i].name));
    json_t *facts = json_pack(
        "{sI ss sI sI sI sI sI s[iii] s[sss] so ss sI so so sb sb si}", "tick", (json_int_t)counters->tick,
        "digest", digest, "afflates", (json_int_t)counters->afflates, "initial",
        (json_int_t)counters->initial, "emitted", (json_int_t)counters->emitted, "escaped",
        (json_int_t)counters->escaped, "arrived", (json_int_t)counters->arrived, "regions",
        (int)space->regions[0], (int)space->regions[1], (int)space->regions[2], "boundary",
        aff_boundary_words[space->boundary[0]], aff_boundary_words[space->boundary[1]],
        aff_boundary_words[space->boundary[2]], "populations",
        list_of(snapshot->population_names, snapshot->population_count), "afflates_stored",
        aff_stored_words[snapshot->afflates], "rows", (json_int_t)snapshot->rows, "columns", columns,
        "meshes", list_of(snapshot->mesh_names, snapshot->mesh_count), "background", snapshot->has_background,
        "model", aff_snapshot_has_attachment(snapshot, "/model/json"), "format_version", snapshot->version);
    if (counters->born || counters->died) {
        json_object_set_new(facts, "born", json_integer((json_int_t)counters->born));
        json_object_set_new(facts, "died", json_integer((json_int_t)counters->died));
    }
    add_units(facts, snapshot);
    return facts;
}

static void print_value(const json_t *value) {
    if (json_is_string(value))
        printf(" %s", json_string_value(value));
    else if (json_is_integer(value))
        printf(" %" JSON_INTEGER_FORMAT, json_integer_value(value));
    else if (json_is_real(value))
        printf(" %s", aff_reals_text(&(double){json_real_value(value)}, 1, "").text);
    else if (json_is_boolean(value))
        printf(" %s", json_is_true(value) ? "yes" : "no");
}

static void print_plain(const aff_snapshot *snapshot, json_t *facts) {
    const char *key;
    json_t *value;
    json_object_foreach(facts, key, value) {
        printf("%-16s", key);
        print_value(value);
        for (size_t i = 0; i < json_array_size(value); i++)
            print_value(json_array_get(value, i));
        puts(json_is_array(value) && !json_array_size(value) ? " none" : "");
    }
    printf("\n%s", snapshot->configuration);
}

static aff_status print_json(const aff_snapshot *snapshot, json_t *facts, aff_error *error) {
    AFF_SCOPED(aff_config_free) aff_settings settings = {0};
    /* Parsed under a name with no folder, so that relative paths in the text are left as they are. */
    if (aff_config_parse_stored("configuration", snapshot->configuration, &settings, error) != AFF_OK)
        return aff_error_reword(error, "%s: %s", snapshot->path, aff_error_message(error));
    if (json_object_set_new(facts, "settings", aff_config_to_json(&settings)) != 0)
        return aff_out_of_memory(error, "the settings");
    json_object_set_new(facts, "configuration", json_string(snapshot->configuration));
    json_dumpf(facts, stdout, JSON_INDENT(2));
    putchar('\n');
    return AFF_OK;
}

static aff_status show(const char *path, bool as_json, aff_error *error) {
    aff_snapshot snapshot;
    aff_status status = aff_snapshot_open(&snapshot, path, error);
    json_t *facts = status == AFF_OK ? gather_facts(&snapshot) : NULL;
    if (snapshot.damaged && !aff_is_hdf5_file(path))
        status = aff_fail(error, AFF_BAD_INPUT, "%s is not a snapshot: it is not an HDF5 file", path);
    else if (status == AFF_OK && !facts)
        status = aff_out_of_memory(error, path);
    else if (status == AFF_OK && as_json)
        status = print_json(&snapshot, facts, error);
    else if (status == AFF_OK)
        print_plain(&snapshot, facts);
    json_decref(facts);
    aff_snapshot_close(&snapshot);
    return status;
}

int aff_command_info(int argc, char **argv) {
    static const struct option options[] = {
        {"help", no_argument, NULL, 'h'}, {"json", no_argument, NULL, 'j'}, {0}};
    bool as_json = false;
    int option;
    opterr = 0;
    while ((option = getopt_long(argc, argv, "h", options, NULL)) == 'j')
        as_json = true;
    if (option == 'h') {
        fputs(help, stdout);
        return AFF_OK;
    }
    aff_error error = {0};
    if (option != -1)
        aff_error_set(&error, AFF_BAD_INPUT, "unknown option '%s'; see 'afflate info --help'",
                      argv[optind - 1]);
    else if (argc - optind != 1)
        aff_error_set(&error, AFF_BAD_INPUT, "info takes one snapshot; see 'afflate info --help'");
    else if (show(argv[optind], as_json, &error) == AFF_OK)
        return AFF_OK;
    return aff_command_report(&error);
}
