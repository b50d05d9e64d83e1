#include "run/input.h"

#include "config/config.h"
#include "sim/configure.h"

#include <stdlib.h>

aff_status aff_input_load(const aff_ranks *ranks, const aff_input *input, aff_settings *settings,
                          aff_error *error) {
    AFF_TRY(aff_sim_configure(ranks, input->path, input->text, input->overrides, input->override_count,
                              settings, error));
    if (!input->directory)
        return AFF_OK;
    free(settings->output.directory);
    return aff_ranks_agree(ranks, aff_config_read_path(input->directory, &settings->output.directory, error),
                           error);
}
