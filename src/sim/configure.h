/* One configuration file, for all ranks. */
#ifndef AFF_SIM_CONFIGURE_H
#define AFF_SIM_CONFIGURE_H

#include "config/config.h"
#include "ranks/ranks.h"

/** Collective. Every rank parses `text`, or with NULL the file, which rank 0 reads. Call aff_config_free, on
 * failure too. */
aff_status aff_sim_configure(const aff_ranks *ranks, const char *path, const aff_buffer *text,
                             const char *const *overrides, size_t override_count, aff_settings *settings,
                             aff_error *error);

/** Collective. Gives every rank the text. */
aff_status aff_sim_read_configuration(const aff_ranks *ranks, const char *path, aff_buffer *text,
                                      aff_error *error);

/** Collective. What follows parsing: agrees on its status, and chooses regions that depend on other files. */
aff_status aff_sim_adopt(const aff_ranks *ranks, aff_status parsed, aff_settings *settings, aff_error *error);

#endif
