/* Refusals for a new run alone. The parser cannot make them, since stored settings must always open. */
#include "config/config.h"

#include "formula/formulas.h"

#include <inttypes.h>

/* Of valid UTF-8. Moves `*text` past it. */
static uint32_t next_code_point(const char **text) {
    const unsigned char lead = (unsigned char)*(*text)++;
    const int more = (lead >= 0xC0) + (lead >= 0xE0) + (lead >= 0xF0);
    uint32_t point = more ? lead & (0x3FU >> more) : lead;
    for (int i = 0; i < more; i++)
        point = point << 6 | ((unsigned char)*(*text)++ & 0x3FU);
    return point;
}

/* Other programs end a line at these, or refuse them as text. */
static bool is_unprintable(uint32_t point) {
    const bool is_control = point >= 0x7F && point <= 0x9F, is_separator = point == 0x2028 || point == 0x2029;
    const bool is_noncharacter = (point >= 0xFDD0 && point <= 0xFDEF) || (point & 0xFFFE) == 0xFFFE;
    return is_control || is_separator || is_noncharacter;
}

static aff_status check_name(const aff_population *population, aff_error *error) {
    for (const char *at = population->name; *at;) {
        const uint32_t point = next_code_point(&at);
        if (is_unprintable(point))
            return aff_fail(error, AFF_BAD_INPUT,
                            "%s: the population's name holds the invisible character U+%04" PRIX32
                            ", which would break its tables and pictures; type the name again",
                            population->place, point);
    }
    return AFF_OK;
}

static aff_status check_rule_is_followed(const aff_settings *settings, aff_error *error) {
    const aff_formula_section *common = aff_formulas_section(settings->formulas, AFF_ROLE_RULE, -1);
    if (!common || common->count == 0)
        return AFF_OK;
    for (size_t i = 0; i < settings->population_count; i++)
        if (!aff_formulas_section(settings->formulas, AFF_ROLE_RULE, (int)i))
            return AFF_OK;
    return aff_fail(
        error, AFF_BAD_INPUT, "%s:%zu: nobody follows [rule], since %s", common->formulas->file,
        common->formulas->line,
        settings->population_count
            ? "each population has a [rule.NAME], which replaces it; put its lines in those, or remove it"
            : "there is no [population.NAME]");
}

aff_status aff_config_check_new_run(const aff_settings *settings, aff_error *error) {
    for (size_t i = 0; i < settings->population_count; i++)
        AFF_TRY(check_name(&settings->populations[i], error));
    return check_rule_is_followed(settings, error);
}

aff_status aff_config_check_traced(const aff_settings *settings, uint64_t chosen, aff_error *error) {
    if (chosen > AFF_MAX_TRACED)
        return aff_fail(error, AFF_BAD_INPUT, "trace.sample is %" PRIu64 ", but at most %d can be traced",
                        settings->trace_sample, AFF_MAX_TRACED);
    if (chosen + settings->trace_later > AFF_MAX_TRACED)
        return aff_fail(error, AFF_BAD_INPUT,
                        "trace.later is %" PRIu64 ", but at most %d can be traced in all",
                        settings->trace_later, AFF_MAX_TRACED);
    return AFF_OK;
}
