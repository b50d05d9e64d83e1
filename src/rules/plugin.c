/* Loading a plug-in and giving it its settings. */
#include "rules/plugin.h"

#include "core/afflate.h"
#include "core/buffer.h"
#include "core/number.h"
#include "rules/plugin_private.h"

#include <dlfcn.h>
#include <errno.h>
#include <fenv.h>
#include <link.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>
#include <sys/stat.h>

#define refuse(plugin, error, format, ...)                                                                   \
    aff_fail((error), AFF_BAD_INPUT, "%s: " format, (plugin)->path, __VA_ARGS__)

/* The loader maps a file without checking its length, and would die on one that was half copied. */
static bool is_cut_short(FILE *file, uint64_t size) {
    ElfW(Ehdr) header;
    return fread(&header, sizeof header, 1, file) == 1 && memcmp(header.e_ident, ELFMAG, SELFMAG) == 0 &&
           header.e_shoff + (uint64_t)header.e_shnum * header.e_shentsize > size;
}

/* Checkpoints store this hash, so it must not change. */
static aff_status take_fingerprint(aff_plugin *plugin, aff_error *error) {
    struct stat about;
    if (stat(plugin->path, &about) == 0 && !S_ISREG(about.st_mode))
        return refuse(plugin, error, "%s", "rules.plugin must be a file");
    FILE *file = fopen(plugin->path, "rbe");
    if (!file)
        return refuse(plugin, error, "cannot open rules.plugin: %s", strerror(errno));
    uint64_t hash = 0, size = 0, word = 0;
    for (size_t got; (got = fread(&word, 1, sizeof word, file)) > 0; word = 0) {
        hash = aff_mix(hash + got) ^ word;
        size += got;
    }
    plugin->fingerprint = aff_mix(hash) | 1;
    aff_status status = AFF_OK;
    if (ferror(file) || fseek(file, 0, SEEK_SET) != 0)
        status = refuse(plugin, error, "cannot read rules.plugin: %s", strerror(errno));
    else if (is_cut_short(file, size))
        status = refuse(plugin, error, "%s", "rules.plugin is cut short; build or copy it again");
    fclose(file);
    return status;
}

static aff_status open_rule(aff_plugin *plugin, aff_error *error) {
    /* Given a bare name, dlopen would search the library path for some other file. */
    char *path = realpath(plugin->path, NULL);
    if (!path)
        return refuse(plugin, error, "cannot open rules.plugin: %s", strerror(errno));
    plugin->library = dlopen(path, RTLD_NOW | RTLD_LOCAL);
    free(path);
    if (!plugin->library)
        return refuse(plugin, error, "cannot load rules.plugin as a shared object: %s", dlerror());
    const aff_rule *rule = plugin->rule = dlsym(plugin->library, "afflate_rule");
    if (!rule)
        return refuse(plugin, error, "%s", "the plug-in does not define 'const aff_rule afflate_rule'");
    if (rule->version != AFF_RULE_VERSION)
        return refuse(plugin, error, "afflate_rule.version is %u, but this program takes version %d",
                      rule->version, AFF_RULE_VERSION);
    if (!rule->steer)
        return refuse(plugin, error, "%s", "afflate_rule.steer is not set");
    if (rule->randoms > AFF_RULE_MAX_RANDOMS)
        return refuse(plugin, error, "afflate_rule.randoms is %u, but at most %d are allowed", rule->randoms,
                      AFF_RULE_MAX_RANDOMS);
    return AFF_OK;
}

static size_t count_keys(const aff_rule *rule) {
    size_t count = 0;
    while (rule->keys && rule->keys[count].name)
        count++;
    return count;
}

static aff_status refuse_unknown_key(const aff_plugin *plugin, const char *key, aff_error *error) {
    size_t count = count_keys(plugin->rule);
    aff_status status = refuse(plugin, error, "unknown key '%s' in [plugin]; this rule takes%s", key,
                               count == 0 ? " none" : ":");
    for (size_t k = 0; k < count; k++)
        aff_error_set(error, status, "%s %s", aff_error_message(error), plugin->rule->keys[k].name);
    return status;
}

static double number_in(const char *text) {
    double number = NAN;
    return aff_number_parse(text, &number) && isfinite(number) ? number : (double)NAN;
}

static aff_status match_keys(aff_plugin *plugin, const aff_settings *settings, aff_error *error) {
    const aff_rule_key *keys = plugin->rule->keys;
    size_t count = count_keys(plugin->rule);
    aff_rule_value *values = plugin->values = calloc(count + 1, sizeof *values);
    if (!values)
        return aff_out_of_memory(error, "the plug-in's keys");
    for (size_t i = 0; i < settings->plugin_option_count; i++) {
        const aff_option *option = &settings->plugin_options[i];
        size_t k = 0;
        while (k < count && strcasecmp(keys[k].name, option->key) != 0)
            k++;
        if (k == count)
            return refuse_unknown_key(plugin, option->key, error);
        values[k].text = option->value;
    }
    for (size_t k = 0; k < count; k++) {
        const char *text = values[k].text ? values[k].text : keys[k].fallback;
        if (!text)
            return refuse(plugin, error, "this rule needs the key '%s' in [plugin]", keys[k].name);
        values[k] = (aff_rule_value){text, number_in(text)};
    }
    return AFF_OK;
}

static aff_status start_rule(aff_plugin *plugin, const aff_settings *settings, aff_error *error) {
    const uint32_t *regions = settings->space.regions;
    for (size_t i = 0; i < settings->population_count; i++)
        plugin->population_names[i] = settings->populations[i].name;
    plugin->setup = (aff_rule_setup){.values = plugin->values,
                                     .population_names = plugin->population_names,
                                     .population_count = settings->population_count,
                                     .regions = {regions[0], regions[1], regions[2]},
                                     .dimensions = regions[2] == 1 ? 2 : 3};
    plugin->state = calloc(1, AFF_MAX(plugin->rule->state_size, 1));
    if (!plugin->state)
        return aff_out_of_memory(error, "the plug-in's state");
    const char *reason = plugin->rule->start ? plugin->rule->start(plugin->state, &plugin->setup) : NULL;
    if (reason)
        return refuse(plugin, error, "the rule refuses its settings: %s", reason);
    plugin->is_started = true;
    return AFF_OK;
}

static aff_status load(aff_plugin *plugin, const aff_settings *settings, aff_error *error) {
    AFF_TRY(take_fingerprint(plugin, error));
    /* An object linked with -ffast-math turns subnormals off as it loads, and in this thread alone. */
    fenv_t arithmetic;
    fegetenv(&arithmetic);
    aff_status status = open_rule(plugin, error);
    fesetenv(&arithmetic);
    AFF_TRY(status);
    AFF_TRY(match_keys(plugin, settings, error));
    status = start_rule(plugin, settings, error);
    fesetenv(&arithmetic);
    return status;
}

aff_status aff_plugin_load(const aff_settings *settings, aff_plugin **plugin, aff_error *error) {
    *plugin = NULL;
    if (!settings->plugin)
        return AFF_OK;
    aff_plugin *loaded = calloc(1, sizeof *loaded);
    if (!loaded)
        return aff_out_of_memory(error, "the plug-in");
    loaded->path = settings->plugin;
    loaded->seed = settings->seed;
    aff_status status = load(loaded, settings, error);
    if (status == AFF_OK)
        *plugin = loaded;
    else
        aff_plugin_unload(loaded);
    return status;
}

void aff_plugin_unload(aff_plugin *plugin) {
    if (!plugin)
        return;
    if (plugin->is_started && plugin->rule->finish)
        plugin->rule->finish(plugin->state);
    if (plugin->library)
        dlclose(plugin->library);
    free(plugin->state);
    free(plugin->values);
    free(plugin);
}

uint64_t aff_plugin_fingerprint(const aff_plugin *plugin) {
    return plugin ? plugin->fingerprint : 0;
}
