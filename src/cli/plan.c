#include "run/plan.h"
#include "cli/commands.h"
#include "cli/parallel.h"

#include <limits.h>

static const char help[] =
    "Usage: afflate plan CONFIG [--ranks N] [--set SECTION.KEY=VALUE]...\n"
    "Checks a configuration and the files that it names. Prints each formula's name and type, the\n"
    "parameters' values, the partition, the memory a rank needs, the disk use and the clumping\n"
    "criterion. It writes nothing and allocates nothing large.\n\n"
    "  --ranks N                the ranks to plan for (default: those that run this command)\n" AFF_SET_HELP;

static const struct option options[] = {{"ranks", required_argument, NULL, 'n'},
                                        {"set", required_argument, NULL, 's'},
                                        {"help", no_argument, NULL, 'h'},
                                        {0}};

typedef struct plan_call {
    aff_input input;
    uint64_t ranks;
} plan_call;

static aff_status take_ranks(void *context, int letter, char *value, aff_error *error) {
    (void)letter;
    return aff_take_count("--ranks", value, INT_MAX, &((plan_call *)context)->ranks, error);
}

static aff_status plan(void *context, aff_ranks *ranks, aff_error *error) {
    const plan_call *call = context;
    return aff_plan(ranks, &call->input, call->ranks ? call->ranks : (uint64_t)ranks->size, error);
}

int aff_command_plan(int argc, char **argv) {
    static const aff_parallel_command command = {help, options, take_ranks, plan, .may_run_apart = true};
    plan_call call = {0};
    return (int)aff_parallel_main(&command, &call, &call.input, argc, argv);
}
