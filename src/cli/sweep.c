#include "run/sweep.h"
#include "cli/commands.h"
#include "cli/job_options.h"

#include <limits.h>

static const char help[] =
    "Usage: afflate sweep CONFIG [--out DIR] [--vary SECTION.KEY=A,B,...]... [--seeds N] [OPTION]...\n"
    "Makes a run for each combination of values and each seed, in a folder of its own under DIR.\n"
    "Ranks take runs as they fall idle. It runs under mpirun, srun or alone.\n\n"
    "  --out DIR                the folder for the runs' folders, in place of output.directory\n"
    "  --vary SECTION.KEY=A,B   the values of a setting; may be repeated\n"
    "  --seeds N                runs each combination with run.seed from 1 to N\n" AFF_SET_HELP
    "  --ranks-each N           the ranks that share a run (default: 1)\n"
    "  --resume                 finishes the runs that are left, and tries failed ones "
    "again\n" AFF_PROGRESS_HELP "\nSIGUSR1, SIGTERM and run.walltime stop the whole sweep with checkpoints.\n"
    "Exit status: 0 done; 1 some run failed; 2 bad usage or input; 75 stopped with checkpoints.\n";

static const struct option options[] = {{"out", required_argument, NULL, 'o'},
                                        {"vary", required_argument, NULL, 'v'},
                                        {"seeds", required_argument, NULL, 'n'},
                                        {"set", required_argument, NULL, 's'},
                                        {"ranks-each", required_argument, NULL, 'e'},
                                        {"resume", no_argument, NULL, 'r'},
                                        {"progress", required_argument, NULL, 'p'},
                                        {"help", no_argument, NULL, 'h'},
                                        {0}};

typedef struct sweep_call {
    aff_sweep_request request;
    uint64_t seeds;
    bool stopped;
} sweep_call;

static aff_status take_option(void *context, int letter, char *value, aff_error *error) {
    sweep_call *call = context;
    switch (letter) {
    case 'v':
        return aff_sweep_runs_vary(&call->request.runs, value, error);
    case 'n':
        return aff_take_count("--seeds", value, AFF_MOST_RUNS, &call->seeds, error);
    case 'e':
        return aff_take_count("--ranks-each", value, INT_MAX, &call->request.ranks_each, error);
    default:
        return aff_job_take_option(&call->request.common, letter, value, error);
    }
}

static aff_status sweep(void *context, aff_ranks *ranks, aff_error *error) {
    sweep_call *call = context;
    aff_sweep_request *request = &call->request;
    aff_status status = call->seeds ? aff_sweep_runs_add_seeds(&request->runs, call->seeds, error) : AFF_OK;
    if (status == AFF_OK)
        status = aff_sweep_runs_settle(&request->runs, &request->common.input, error);
    AFF_TRY(aff_ranks_agree(ranks, status, error));
    return aff_sweep_job(ranks, request, &call->stopped, error);
}

int aff_command_sweep(int argc, char **argv) {
    static const aff_parallel_command command = {help, options, take_option, sweep, .may_run_apart = false};
    sweep_call call = {.request.ranks_each = 1};
    const int status = aff_job_main(&command, &call, &call.request.common, &call.stopped, argc, argv);
    aff_sweep_runs_free(&call.request.runs);
    return status;
}
