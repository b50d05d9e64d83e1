/* The subcommands of `afflate`. Each gets its own name as argv[0], answers --help, and returns the exit
 * status. */
#ifndef AFF_CLI_COMMANDS_H
#define AFF_CLI_COMMANDS_H

#include "core/error.h"

#include <stdio.h>

int aff_command_run(int argc, char **argv);
int aff_command_sweep(int argc, char **argv);
int aff_command_plan(int argc, char **argv);
int aff_command_info(int argc, char **argv);
int aff_command_verify(int argc, char **argv);
int aff_command_graph(int argc, char **argv);
int aff_command_select(int argc, char **argv);

/** Prints "afflate: error: MESSAGE" to standard error, clears the error and returns its status. */
static inline int aff_command_report(aff_error *error) {
    aff_status status = error->status;
    fprintf(stderr, "afflate: error: %s\n", aff_error_message(error));
    aff_error_clear(error);
    return (int)status;
}

#endif
