#include "cli/parallel.h"

#include "cli/commands.h"
#include "config/config.h"
#include "core/afflate.h"
#include "core/number.h"
#include "run/slurm.h"
#include "store/dataset.h"

#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

typedef struct invocation {
    const aff_parallel_command *command;
    void *context;
    aff_input *input;
    bool wants_help;
} invocation;

aff_status aff_take_count(const char *option, char *value, double most, uint64_t *count, aff_error *error) {
    if (aff_number_read_count(value, 1, most, count, error) != AFF_OK)
        return aff_fail(error, AFF_BAD_INPUT, "%s: %s", option, aff_error_message(error));
    return AFF_OK;
}

static aff_status take_path(aff_input *input, const char *path, aff_error *error) {
    if (input->path)
        return aff_fail(error, AFF_BAD_INPUT, "'%s' is one argument too many (quote a value that has spaces)",
                        path);
    input->path = path;
    return AFF_OK;
}

static aff_status take(invocation *call, int letter, const char *word, aff_error *error) {
    switch (letter) {
    case 1:
        return take_path(call->input, optarg, error);
    case 'h':
        call->wants_help = true;
        return AFF_OK;
    case 's':
        call->input->overrides[call->input->override_count++] = optarg;
        return AFF_OK;
    case ':':
        return aff_fail(error, AFF_BAD_INPUT, "%s needs a value", word);
    case '?':
        return aff_fail(error, AFF_BAD_INPUT, "unknown option '%s'", word);
    default:
        return call->command->take_option(call->context, letter, optarg, error);
    }
}

static aff_status parse(invocation *call, int argc, char **argv, aff_error *error) {
    call->input->overrides = calloc((size_t)argc, sizeof *call->input->overrides);
    if (!call->input->overrides)
        return aff_out_of_memory(error, "the arguments");
    for (int word = optind, letter;
         (letter = getopt_long(argc, argv, "-:h", call->command->options, NULL)) != -1; word = optind)
        AFF_TRY(take(call, letter, argv[word], error));
    while (optind < argc)
        AFF_TRY(take_path(call->input, argv[optind++], error));
    if (!call->input->path && !call->wants_help)
        return aff_fail(error, AFF_BAD_INPUT, "no configuration file is named");
    return AFF_OK;
}

static aff_status invoke(invocation *call, aff_ranks *ranks, int argc, char **argv, aff_error *error) {
    aff_status status = parse(call, argc, argv, error);
    if (status == AFF_BAD_INPUT)
        aff_error_set(error, status, "%s; see 'afflate %s --help'", aff_error_message(error), argv[0]);
    AFF_TRY(aff_ranks_agree(ranks, status, error));
    if (!call->wants_help)
        return call->command->run(call->context, ranks, error);
    if (ranks->rank == 0) {
        printf("%s\nSettings:\n", call->command->help);
        aff_config_print_keys(stdout);
    }
    return AFF_OK;
}

/* Collective. A task of a job is part of MPI_COMM_WORLD, even when a script gives it work of its own. */
static bool have_same_arguments(int argc, char **argv) {
    char *folder = getcwd(NULL, 0);
    uint64_t hash = aff_hash_text(0, folder ? folder : "");
    free(folder);
    for (int i = 0; i < argc; i++)
        hash = aff_hash_text(aff_mix(hash), argv[i]);
    return !aff_ranks_differ(&(aff_ranks){.comm = MPI_COMM_WORLD}, hash);
}

/* The launcher kills all ranks when one exits with a failure, so none leaves until rank 0 has reported. */
static void end_mpi(aff_status status) {
    int can_finalize = aff_hdf5_can_shut_down();
    MPI_Allreduce(MPI_IN_PLACE, &can_finalize, 1, MPI_INT, MPI_LAND, MPI_COMM_WORLD);
    if (!can_finalize)
        _exit((int)status);
    MPI_Finalize();
}

aff_status aff_parallel_main(const aff_parallel_command *command, void *context, aff_input *input, int argc,
                             char **argv) {
    int provided, rank;
    aff_slurm_warn_before_mpi();
    /* At every open, this part of OMPIO maps a file in the node's scratch and makes a semaphore in /dev/shm.
     * If either is full or memory is short, ranks hang or crash. It serves shared file pointers, which we
     * never use. */
    setenv("OMPI_MCA_sharedfp", "^sm", false);
    MPI_Init_thread(NULL, NULL, MPI_THREAD_FUNNELED, &provided);
    MPI_Comm comm =
        command->may_run_apart && !have_same_arguments(argc, argv) ? MPI_COMM_SELF : MPI_COMM_WORLD;
    MPI_Comm_rank(comm, &rank);
    invocation call = {.command = command, .context = context, .input = input};
    aff_ranks ranks;
    aff_error error = {0};
    aff_status status = aff_ranks_open(&ranks, comm, &error);
    if (status == AFF_OK) {
        status = invoke(&call, &ranks, argc, argv, &error);
        aff_ranks_close(&ranks);
    }
    fflush(stdout);
    if (status != AFF_OK && rank == 0)
        aff_command_report(&error);
    aff_error_clear(&error);
    free((void *)input->overrides);
    end_mpi(status);
    return status;
}
