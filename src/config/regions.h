/* The regions of a space that was given a size alone, and the checks that need them. */
#ifndef AFF_CONFIG_REGIONS_H
#define AFF_CONFIG_REGIONS_H

#include "core/error.h"
#include "core/settings.h"

/** From the physical settings, and the `rows` that the populations' files hold. Parsing takes those for none.
 */
void aff_config_choose_regions(aff_settings *settings, uint64_t rows);

/** Gives settings whose regions were chosen those of the earlier run that they go on from, if its box is the
 * same. Refuses them if they are too small for these settings. */
aff_status aff_config_keep_regions(aff_settings *settings, const aff_space *earlier, aff_error *error);

/** What in the settings takes the regions for its resolution, as "[field.food]"; or NULL. */
const char *aff_config_needs_regions(const aff_settings *settings);

/** Whether the population's speed decides its steps, unlike where a formula or its velocity replaces them. */
bool aff_config_uses_speed(const aff_settings *settings, size_t population);

/** Whether its speed is held to a region a tick. Without units a snapshot holds none faster, used or not. */
static inline bool aff_config_limits_speed(const aff_settings *settings, size_t population) {
    return !aff_has_units(&settings->units) || aff_config_uses_speed(settings, population);
}

#endif
