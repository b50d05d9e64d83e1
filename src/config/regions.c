#include "config/regions.h"

#include "config/keys.h"
#include "core/units.h"
#include "formula/formulas.h"

#include <math.h>
#include <string.h>

/* With pairs, regions are as small as their range allows, unless nearly all would be empty. A colony is given
 * room to grow. Without pairs, fuller regions are faster, and allow longer moves. */
#define MOST_REGIONS_AN_AFFLATE 8.0
#define AFFLATES_A_REGION 32.0
#define AFFLATES_A_WIDE_REGION 512.0 /* where the settings do not say how long a move is */
enum { FEW_REGIONS = 1 << 16, COLONY_REGIONS = 1 << 20, COLONY_AFFLATES = 1 << 17, EMITTING_TICKS = 100 };

bool aff_config_uses_speed(const aff_settings *settings, size_t population) {
    const aff_formulas *formulas = settings->formulas;
    const aff_program *rule = formulas ? formulas->rules[population] : NULL;
    const bool is_replaced = aff_program_moves(rule) || (formulas && formulas->velocity);
    return !is_replaced || aff_program_reads(rule, AFF_QUANTITY_STEP);
}

static bool reads_ambient(const aff_program *rule) {
    bool reads = false;
    for (aff_quantity quantity = AFF_QUANTITY_DENSITY; quantity <= AFF_QUANTITY_WIND; quantity++)
        reads |= aff_program_reads(rule, quantity);
    return reads;
}

const char *aff_config_needs_regions(const aff_settings *settings) {
    const aff_formulas *formulas = settings->formulas;
    if (formulas && formulas->field_count > 0)
        return "a field";
    if (settings->background_file)
        return "a background";
    for (size_t i = 0; i < settings->population_count; i++) {
        const aff_population *population = &settings->populations[i];
        const aff_rules *rules = &population->rules;
        if (rules->slowing != 0 || rules->schedules.slowing || rules->alignment != 0 ||
            rules->schedules.alignment)
            return "slowing or alignment";
        if (formulas && reads_ambient(formulas->rules[i]))
            return "a rule that reads ambient values";
        if (aff_key_is_given(aff_key_find(AFF_IN_POPULATION, "radius"), settings, population))
            return "a population's radius";
    }
    for (int i = 0; formulas && i < formulas->log_count; i++)
        if (reads_ambient(formulas->logs[i].program))
            return "a log that reads ambient values";
    return formulas && reads_ambient(formulas->observe) ? "observed ambient values" : NULL;
}

static double longest_step(const aff_settings *settings) {
    double longest = 0;
    for (size_t i = 0; i < settings->population_count; i++) {
        const aff_population *population = &settings->populations[i];
        if (aff_config_uses_speed(settings, i) ||
            aff_key_is_given(aff_key_find(AFF_IN_POPULATION, "speed"), settings, population))
            longest = fmax(longest, population->speed.high * settings->units.dt);
    }
    return longest;
}

static void set_regions(aff_settings *settings, const uint32_t regions[3]) {
    aff_space *space = &settings->space;
    memcpy(space->regions, regions, sizeof space->regions);
    if (aff_space_dimensions(space) == 2)
        space->size[2] = aff_shortest_spacing(space);
    for (size_t i = 0; i < settings->population_count; i++)
        settings->populations[i].radius = aff_shortest_spacing(space);
}

/* Regions that are at least `width` wide, where the box is. Returns their number. */
static double cut(const aff_space *space, double width, uint32_t regions[3]) {
    double count = 1;
    regions[2] = 1;
    for (int axis = 0; axis < aff_space_dimensions(space); axis++) {
        regions[axis] = (uint32_t)fmin(fmax(floor(space->size[axis] / width), axis == 2 ? 2 : 1),
                                       AFF_MAX_REGIONS_PER_AXIS);
        count *= regions[axis];
    }
    return count;
}

static double most_regions(const aff_settings *settings, double afflates) {
    const bool grows = settings->formulas && settings->formulas->has_births;
    for (size_t i = 0; i < settings->population_count; i++)
        afflates += (double)settings->populations[i].count +
                    settings->populations[i].rate * settings->units.dt *
                        (double)aff_emitting_ticks(&settings->populations[i],
                                                   settings->populations[i].first_tick + EMITTING_TICKS);
    if (aff_formulas_ranges(settings->formulas).longest > 0)
        return fmax(MOST_REGIONS_AN_AFFLATE * afflates, grows ? COLONY_REGIONS : FEW_REGIONS);
    bool are_moves_known = true;
    for (size_t i = 0; i < settings->population_count; i++)
        are_moves_known &= !settings->populations[i].file &&
                           !(settings->formulas && (settings->formulas->velocity ||
                                                    aff_program_moves(settings->formulas->rules[i])));
    return fmax(afflates, grows ? COLONY_AFFLATES : 0) /
           (are_moves_known ? AFFLATES_A_REGION : AFFLATES_A_WIDE_REGION);
}

/* Widths grow by steps that are the same in any unit of length, and on any machine. */
void aff_config_choose_regions(aff_settings *settings, uint64_t rows) {
    const aff_space *space = &settings->space;
    const double longest =
        fmax(fmax(space->size[0], space->size[1]), aff_space_dimensions(space) == 3 ? space->size[2] : 0);
    const aff_pair_ranges ranges = aff_formulas_ranges(settings->formulas);
    /* A search is fastest with regions as wide as its range, and a longer range may then take two. */
    const double within =
        fmax(ranges.shortest_searched > 0 ? ranges.shortest_searched : ranges.shortest, ranges.longest / 2);
    const double most = most_regions(settings, (double)rows),
                 widest = within > 0 ? ranges.shortest / AFF_SHORTEST_RANGE / 2 : longest;
    double width = fmax(fmax(within, longest_step(settings)), longest / AFF_MAX_REGIONS_PER_AXIS);
    uint32_t regions[3];
    while (cut(space, width, regions) > most && width < widest)
        width *= 1.03125;
    set_regions(settings, regions);
}

aff_status aff_config_keep_regions(aff_settings *settings, const aff_space *earlier, aff_error *error) {
    if (!settings->has_chosen_regions || !aff_is_same_box(&settings->space, earlier))
        return AFF_OK;
    set_regions(settings, earlier->regions);
    const double region = aff_shortest_spacing(earlier);
    const bool is_too_far =
        aff_formulas_ranges(settings->formulas).longest > AFF_LONGEST_RANGE * region * AFF_BOND_SLACK;
    if (!is_too_far && longest_step(settings) <= region * (1 + AFF_LIMIT_SLACK))
        return AFF_OK;
    return aff_fail(
        error, AFF_BAD_INPUT,
        "the earlier run's regions are %.9g wide, and %s; give its snapshot to a population as 'file', "
        "which chooses new ones",
        region, is_too_far ? "'within' may be at most 4 of them" : "speed times dt may be at most one");
}
