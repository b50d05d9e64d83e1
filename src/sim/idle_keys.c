#include "sim/idle_keys.h"

#include "config/keys.h"
#include "config/regions.h"
#include "core/buffer.h"
#include "formula/formulas.h"
#include "formula/token.h"

#include <stdio.h>

/* Why a key of the built-in rules has no effect on a population. */
typedef enum idleness {
    IN_FORCE,
    UNDER_PLUGIN,
    STEP_REPLACED,
    HEADING_REPLACED,
    HEADING_UNUSED,
    IDLENESSES
} idleness;

static const char *const openings[IDLENESSES] = {
    [UNDER_PLUGIN] = "the plug-in replaces the built-in rules, so these keys have no effect",
    [STEP_REPLACED] = "the formulas discard the built-in step, so these keys have no effect",
    [HEADING_REPLACED] =
        "the formulas discard the built-in heading, so these keys have no effect unless the new one is zero",
    [HEADING_UNUSED] =
        "the formulas move without reading a heading, so these keys have no effect on the motion",
};

static bool sets_move(const aff_formulas *formulas, const aff_program *rule) {
    return aff_program_gives(rule, AFF_QUANTITY_MOVE) ||
           (formulas->velocity && !aff_program_gives(rule, AFF_QUANTITY_STEP));
}

static bool replaces_step(const aff_formulas *formulas, size_t population) {
    const aff_program *rule = formulas->rules[population];
    const bool child_reads_it = aff_program_gives(rule, AFF_QUANTITY_DIVIDES) &&
                                aff_program_reads(formulas->child[1], AFF_QUANTITY_STEP);
    return !aff_program_reads(rule, AFF_QUANTITY_STEP) &&
           (aff_program_gives(rule, AFF_QUANTITY_STEP) || (sets_move(formulas, rule) && !child_reads_it));
}

/* As a value, and not as the function that may have the same name. */
static bool mentions(const aff_formula *line, const char *name) {
    const aff_formula_span text = aff_span_of(line->text);
    for (aff_token token = aff_token_next(text, text.start); token.kind != AFF_TOKEN_END;
         token = aff_token_after(text, token))
        if (aff_token_is(token, name) && !aff_token_is(aff_token_after(text, token), "("))
            return true;
    return false;
}

/* Judged from the text: every program that assigns the heading reads it, to keep it where the new one is
 * zero. */
static bool replaces_heading(const aff_formulas *formulas, size_t population) {
    const aff_formula_section *rule = aff_formulas_section(formulas, AFF_ROLE_RULE, (int)population);
    rule = rule ? rule : aff_formulas_section(formulas, AFF_ROLE_RULE, -1);
    bool has_move = false;
    for (size_t i = 0; rule && i < rule->count; i++) {
        const aff_formula *line = &rule->formulas[i];
        if (mentions(line, "heading") || (!has_move && mentions(line, "move")))
            return false;
        if (strcmp(line->name, "heading") == 0)
            return true;
        has_move |= strcmp(line->name, "move") == 0;
    }
    return false;
}

bool aff_moves_without_headings(const aff_settings *settings) {
    const aff_formulas *formulas = settings->formulas;
    if (!formulas || settings->plugin || aff_has_riders(settings))
        return false;
    bool is_read = aff_program_reads(formulas->child[1], AFF_QUANTITY_HEADING);
    for (int i = 0; i < formulas->pair_count; i++)
        is_read |= aff_section_reads(&formulas->pairs[i], AFF_QUANTITY_HEADING);
    for (int i = 0; i < formulas->field_count; i++)
        is_read |= aff_program_reads(formulas->fields[i].sum, AFF_QUANTITY_HEADING);
    for (size_t i = 0; i < settings->population_count; i++) {
        const aff_program *rule = formulas->rules[i];
        is_read |= !sets_move(formulas, rule) || aff_program_reads(rule, AFF_QUANTITY_HEADING) ||
                   aff_program_reads(rule, AFF_QUANTITY_WIND);
    }
    return !is_read;
}

static bool only_steers(const aff_key *key) {
    static const char *const names[] = {"refraction", "alignment", "scatter", "noise"};
    for (size_t i = 0; i < AFF_COUNT_OF(names); i++)
        if (strcmp(key->name, names[i]) == 0)
            return true;
    return false;
}

static idleness idleness_in(const aff_key *key, const aff_settings *settings, size_t population) {
    const idleness of_heading = replaces_heading(settings->formulas, population) ? HEADING_REPLACED
                                : aff_moves_without_headings(settings)           ? HEADING_UNUSED
                                                                                 : IN_FORCE;
    if (only_steers(key))
        return of_heading;
    /* Through refraction, the slowing law steers too. */
    const aff_rules *rules = &settings->populations[population].rules;
    const bool bends = (rules->refraction != 0 || rules->schedules.refraction) && of_heading == IN_FORCE;
    return replaces_step(settings->formulas, population) && !bends ? STEP_REPLACED : IN_FORCE;
}

/* A key of [rules] itself is idle only if it is so for every population that takes it from there. */
static idleness idleness_of(const aff_key *key, const aff_settings *settings, const aff_population *owner) {
    if (settings->plugin || !settings->formulas)
        return settings->plugin ? UNDER_PLUGIN : IN_FORCE;
    if (owner)
        return idleness_in(key, settings, (size_t)(owner - settings->populations));
    idleness found = IN_FORCE;
    for (size_t i = 0; i < settings->population_count; i++) {
        if (aff_key_is_given(key, settings, &settings->populations[i]))
            continue;
        found = idleness_in(key, settings, i);
        if (found == IN_FORCE)
            break;
    }
    return found;
}

/* Lists the keys that one section gives and that are idle for this reason, after `listed` others. Returns the
 * total. */
static size_t list_rules(const aff_settings *settings, const aff_population *population, idleness reason,
                         size_t listed) {
    for (const aff_key *key = aff_keys; key < aff_keys + AFF_KEY_COUNT; key++) {
        if (key->section != AFF_IN_RULES || key->kind == AFF_KIND_LIBRARY ||
            !aff_key_is_given(key, settings, population) || idleness_of(key, settings, population) != reason)
            continue;
        if (listed++ == 0)
            fprintf(stderr, "afflate: warning: %s", openings[reason]);
        fprintf(stderr, "%s%s%s.%s", listed > 1 ? ", " : ": ", population ? "population." : "",
                population ? population->name : "rules", key->name);
    }
    return listed;
}

static void warn_of_rules(const aff_settings *settings, idleness reason) {
    size_t listed = list_rules(settings, NULL, reason, 0);
    for (size_t i = 0; i < settings->population_count; i++)
        listed = list_rules(settings, &settings->populations[i], reason, listed);
    if (listed > 0)
        fputc('\n', stderr);
}

static bool reads_speed(const aff_formulas *formulas) {
    for (size_t i = 0; i < formulas->section_count; i++)
        for (size_t k = 0; k < formulas->sections[i].count; k++)
            if (mentions(&formulas->sections[i].formulas[k], "speed") ||
                mentions(&formulas->sections[i].formulas[k], "step"))
                return true;
    return false;
}

static void warn_of_speeds(const aff_settings *settings) {
    if (!settings->formulas || !settings->formulas->velocity || reads_speed(settings->formulas))
        return;
    for (size_t i = 0; i < settings->population_count; i++)
        if (!aff_config_uses_speed(settings, i) &&
            aff_key_is_given(aff_key_find(AFF_IN_POPULATION, "speed"), settings, &settings->populations[i]))
            fprintf(stderr,
                    "afflate: warning: population.%s.speed has no effect on the motion, since no formula "
                    "reads it; "
                    "to start at that speed, write velocity = speed * heading in [attributes]\n",
                    settings->populations[i].name);
}

void aff_warn_of_idle_keys(const aff_settings *settings) {
    for (size_t i = 0; settings->formulas && i < settings->formulas->warning_count; i++)
        fprintf(stderr, "afflate: warning: %s\n", settings->formulas->warnings[i]);
    for (const aff_population *each = settings->populations;
         each < settings->populations + settings->population_count; each++)
        if (each->placement == AFF_SPREAD_LATTICE && each->rate > 0)
            fprintf(stderr,
                    "afflate: warning: %s: the lattice is for the first afflates alone; those that "
                    "population.%s emits are placed at random\n",
                    each->place, each->name);
    for (idleness reason = UNDER_PLUGIN; reason < IDLENESSES; reason++)
        warn_of_rules(settings, reason);
    warn_of_speeds(settings);
}
