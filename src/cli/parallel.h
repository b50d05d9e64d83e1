/* Shared by the commands that read a configuration: parsing their arguments, and starting and ending MPI. */
#ifndef AFF_CLI_PARALLEL_H
#define AFF_CLI_PARALLEL_H

#include "run/input.h"

#include <getopt.h>

#define AFF_SET_HELP "  --set SECTION.KEY=VALUE  overrides a setting; may be repeated\n"

/** Each callback gets the `context` of aff_parallel_main. */
typedef struct aff_parallel_command {
    const char *help;
    const struct option *options; /* with "set" as 's' and "help" as 'h' */
    aff_status (*take_option)(void *context, int letter, char *value, aff_error *error);
    /** Collective. */
    aff_status (*run)(void *context, aff_ranks *ranks, aff_error *error);
    bool may_run_apart; /* if the ranks were given different arguments, each then works alone */
} aff_parallel_command;

/** Starts MPI, fills `input` from the arguments, runs the command, and reports a failure on rank 0 alone. */
aff_status aff_parallel_main(const aff_parallel_command *command, void *context, aff_input *input, int argc,
                             char **argv);

/** An option's value, from 1 to `most`. */
aff_status aff_take_count(const char *option, char *value, double most, uint64_t *count, aff_error *error);

#endif
