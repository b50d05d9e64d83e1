/*
 * Times windows of ticks within one run: bench_tick CONFIG FIRST-LAST[,FIRST-LAST]... [section.key=value]...
 * Prints a CSV row for each, in wall nanoseconds per afflate and tick, with rank 0's phases.
 */
#include "core/huge_pages.h"
#include "sim/configure.h"
#include "sim/sim.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static aff_status advance_to(aff_sim *sim, uint64_t tick, double *afflate_ticks, aff_error *error) {
    bool stop = false;
    while (sim->counters.tick < tick) {
        *afflate_ticks += (double)sim->counters.afflates;
        AFF_TRY(aff_sim_tick(sim, &stop, error));
    }
    return AFF_OK;
}

static aff_status time_window(aff_sim *sim, uint64_t first, uint64_t last, aff_error *error) {
    double work = 0;
    AFF_TRY(advance_to(sim, first, &work, error));
    work = 0;
    memset(sim->seconds, 0, sizeof sim->seconds);
    double start = MPI_Wtime();
    AFF_TRY(advance_to(sim, last, &work, error));
    double seconds = MPI_Wtime() - start;
    double imbalance = aff_domain_imbalance(sim->domain);
    if (sim->ranks->rank != 0)
        return AFF_OK;
    printf("%" PRIu64 ",%" PRIu64 ",%.3f,%.3f", first, sim->counters.afflates, imbalance,
           1e9 * seconds / work);
    for (int phase = AFF_PHASE_FIELDS; phase <= AFF_PHASE_BALANCE; phase++)
        printf(",%.3f", 1e9 * sim->seconds[phase] / work);
    puts("");
    return AFF_OK;
}

static aff_status time_windows(aff_sim *sim, char *windows, aff_error *error) {
    if (sim->ranks->rank == 0) {
        printf("first_tick,afflates,imbalance,total");
        for (int phase = AFF_PHASE_FIELDS; phase <= AFF_PHASE_BALANCE; phase++)
            printf(",%s", aff_phase_names[phase]);
        puts("");
    }
    for (char *window = strtok(windows, ","); window; window = strtok(NULL, ",")) {
        char *end;
        uint64_t first = strtoull(window, &end, 10);
        uint64_t last = *end == '-' ? strtoull(end + 1, &end, 10) : 0;
        if (*end || last <= first || first < sim->counters.tick)
            return aff_fail(error, AFF_BAD_INPUT, "'%s' is not a later range of ticks, such as 20-40",
                            window);
        AFF_TRY(time_window(sim, first, last, error));
    }
    return AFF_OK;
}

int main(int argc, char **argv) {
    aff_huge_pages_prepare();
    int provided;
    MPI_Init_thread(&argc, &argv, MPI_THREAD_FUNNELED, &provided);
    aff_error error = {0};
    aff_ranks ranks;
    aff_settings settings = {0};
    aff_sim *sim = NULL;
    aff_status status = aff_ranks_open(&ranks, MPI_COMM_WORLD, &error);
    if (status == AFF_OK && argc < 3)
        status = aff_fail(&error, AFF_BAD_INPUT,
                          "usage: bench_tick CONFIG FIRST-LAST[,...] [section.key=value]...");
    if (status == AFF_OK)
        status = aff_sim_configure(&ranks, argv[1], NULL, (const char *const *)argv + 3, (size_t)argc - 3,
                                   &settings, &error);
    if (status == AFF_OK)
        status = aff_sim_create(&ranks, &settings, &sim, &error);
    if (status == AFF_OK)
        status = time_windows(sim, argv[2], &error);
    if (status != AFF_OK && ranks.rank == 0)
        fprintf(stderr, "%s\n", aff_error_message(&error));
    aff_error_clear(&error);
    aff_sim_destroy(sim);
    aff_config_free(&settings);
    aff_ranks_close(&ranks);
    MPI_Finalize();
    return (int)status;
}
