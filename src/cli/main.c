#include "cli/commands.h"
#include "core/buffer.h"
#include "core/huge_pages.h"

#include <errno.h>
#include <stdio.h>
#include <string.h>

static const struct command {
    const char *name;
    int (*run)(int argc, char **argv);
    const char *summary;
} commands[] = {
    {"run", aff_command_run, "simulate a configuration file"},
    {"sweep", aff_command_sweep, "make a run for each combination of settings and seeds"},
    {"plan", aff_command_plan, "check a configuration, and show what a run would need"},
    {"info", aff_command_info, "show a snapshot's tick, counts, settings and digest"},
    {"verify", aff_command_verify, "recompute snapshots' checksums and region index"},
    {"graph", aff_command_graph, "check, route, format or draw a track network"},
    {"select", aff_command_select, "pick afflates in a snapshot"},
};

static void print_usage(FILE *stream) {
    fputs("Usage: afflate COMMAND [ARGUMENT]...\n"
          "A batch simulator for millions of afflates. It runs under mpirun, srun or alone.\n\nCommands:\n",
          stream);
    for (size_t i = 0; i < AFF_COUNT_OF(commands); i++)
        fprintf(stream, "  %-8s%s\n", commands[i].name, commands[i].summary);
    fputs("\n'afflate COMMAND --help' describes one, and 'afflate --version' gives the version.\n"
          "Exit status: 0 done; 1 a failure, or a check that says no; 2 bad usage or input;\n"
          "75 stopped early with a checkpoint.\n",
          stream);
}

static int dispatch(int argc, char **argv) {
    const char *name = argc > 1 ? argv[1] : "";
    for (size_t i = 0; i < AFF_COUNT_OF(commands); i++)
        if (strcmp(name, commands[i].name) == 0)
            return commands[i].run(argc - 1, argv + 1);
    if (strcmp(name, "--version") == 0) {
        puts("afflate " AFF_VERSION);
        return AFF_OK;
    }
    if (strcmp(name, "--help") == 0 || strcmp(name, "-h") == 0 || strcmp(name, "help") == 0) {
        print_usage(stdout);
        return AFF_OK;
    }
    if (argc > 1)
        fprintf(stderr, "afflate: error: unknown command '%s'; see 'afflate --help'\n", name);
    else
        print_usage(stderr);
    return AFF_BAD_INPUT;
}

int main(int argc, char **argv) {
    aff_huge_pages_prepare();
    int status = dispatch(argc, argv);
    if ((fflush(stdout) != 0 || ferror(stdout)) && status == AFF_OK) {
        fprintf(stderr, "afflate: error: cannot write to standard output: %s\n", strerror(errno));
        return AFF_FAILED;
    }
    return status;
}
