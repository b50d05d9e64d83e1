#include "run/placement.h"

#include <hwloc.h>
#include <omp.h>
#include <sched.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

/* A CPU here is what the kernel calls one: a core, or one of a core's hardware threads. */
enum { MOST_CPUS = 4096, SETS = MOST_CPUS / CPU_SETSIZE };
/* Allows for rounding in shares that add up to a whole CPU. */
#define SLACK 1e-3

typedef struct cpu_mask {
    cpu_set_t sets[SETS];
} cpu_mask;

static bool has_cpu(const cpu_mask *mask, int cpu) {
    return CPU_ISSET_S(cpu, sizeof *mask, mask->sets);
}

static int count_cpus(const cpu_mask *mask) {
    return CPU_COUNT_S(sizeof *mask, mask->sets);
}

static cpu_mask thread_mask(void) {
    cpu_mask mask = {0};
    sched_getaffinity(0, sizeof mask, mask.sets);
    return mask;
}

/* OMP_PROC_BIND has already narrowed the main thread's mask, so add the CPUs of all OpenMP places. */
static cpu_mask rank_mask(void) {
    cpu_mask mask = thread_mask();
    int cpus[MOST_CPUS];
    for (int place = 0; place < omp_get_num_places(); place++) {
        int count = omp_get_place_num_procs(place);
        if (count > MOST_CPUS)
            continue;
        omp_get_place_proc_ids(place, cpus);
        for (int i = 0; i < count; i++)
            CPU_SET_S(cpus[i], sizeof mask, mask.sets);
    }
    return mask;
}

/* The rank's CPUs, each counted as a fraction when several ranks may run on it. */
static int fair_threads(MPI_Comm node, const cpu_mask *mask) {
    int sharers[MOST_CPUS];
    for (int cpu = 0; cpu < MOST_CPUS; cpu++)
        sharers[cpu] = has_cpu(mask, cpu);
    MPI_Allreduce(MPI_IN_PLACE, sharers, MOST_CPUS, MPI_INT, MPI_SUM, node);
    double share = SLACK;
    for (int cpu = 0; cpu < MOST_CPUS; cpu++)
        share += has_cpu(mask, cpu) ? 1.0 / sharers[cpu] : 0;
    return AFF_MAX((int)share, 1);
}

/* The threads that each of the node's CPUs gets, when every thread spreads evenly over those it may use. */
static void measure_load(MPI_Comm node, double load[MOST_CPUS]) {
#pragma omp parallel
    {
        cpu_mask mask = thread_mask();
        int count = count_cpus(&mask);
#pragma omp critical
        for (int cpu = 0; cpu < MOST_CPUS; cpu++)
            load[cpu] += has_cpu(&mask, cpu) ? 1.0 / count : 0;
    }
    MPI_Allreduce(MPI_IN_PLACE, load, MOST_CPUS, MPI_DOUBLE, MPI_SUM, node);
}

/* The most threads on one core, and the number of cores. */
static double most_load_on_a_core(const double load[MOST_CPUS], int *cores) {
    hwloc_topology_t topology;
    if (hwloc_topology_init(&topology) != 0)
        return 0;
    double most_load = 0;
    if (hwloc_topology_load(topology) == 0)
        for (hwloc_obj_t core = NULL; (core = hwloc_get_next_obj_by_type(topology, HWLOC_OBJ_CORE, core));) {
            double core_load = 0;
            for (int cpu = 0; cpu < MOST_CPUS; cpu++)
                core_load += hwloc_bitmap_isset(core->cpuset, (unsigned)cpu) ? load[cpu] : 0;
            most_load = AFF_MAX(most_load, core_load);
            ++*cores;
        }
    hwloc_topology_destroy(topology);
    return most_load;
}

/* Using a core's hardware threads is fine, unless the job has a whole core for each thread. */
static bool is_crowded(const double load[MOST_CPUS]) {
    double threads = 0, most_on_cpu = 0;
    for (int cpu = 0; cpu < MOST_CPUS; cpu++) {
        threads += load[cpu];
        most_on_cpu = AFF_MAX(most_on_cpu, load[cpu]);
    }
    int cores = 0;
    return most_on_cpu > 1 + SLACK ||
           (most_load_on_a_core(load, &cores) > 1 + SLACK && threads < cores + SLACK);
}

static MPI_Comm open_node(const aff_ranks *ranks, int *rank_on_node) {
    MPI_Comm node;
    MPI_Comm_split_type(ranks->comm, MPI_COMM_TYPE_SHARED, 0, MPI_INFO_NULL, &node);
    MPI_Comm_rank(node, rank_on_node);
    return node;
}

int aff_placement_count_nodes(const aff_ranks *ranks) {
    int rank_on_node;
    MPI_Comm node = open_node(ranks, &rank_on_node);
    MPI_Comm_free(&node);
    uint64_t nodes = rank_on_node == 0;
    aff_ranks_sum(ranks, &nodes, 1);
    return (int)nodes;
}

aff_placement aff_placement_settle(const aff_ranks *ranks) {
    int rank_on_node;
    MPI_Comm node = open_node(ranks, &rank_on_node);
    cpu_mask mask = rank_mask();
    int share = fair_threads(node, &mask);
    const char *asked = getenv("OMP_NUM_THREADS");
    if (!asked || !*asked)
        omp_set_num_threads(share);
    double load[MOST_CPUS] = {0};
    measure_load(node, load);
    MPI_Comm_free(&node);

    int threads = omp_get_max_threads(), cpus = count_cpus(&mask);
    int node_cpus = (int)sysconf(_SC_NPROCESSORS_ONLN);
    aff_placement placement = {.nodes = aff_placement_count_nodes(ranks)};
    placement.least_threads = aff_ranks_min(ranks, threads);
    placement.most_threads = aff_ranks_max(ranks, threads);
    placement.least_cpus = aff_ranks_min(ranks, cpus);
    placement.most_cpus = aff_ranks_max(ranks, cpus);
    placement.is_bound = aff_ranks_max(ranks, cpus < node_cpus);
    placement.is_crowded = aff_ranks_max(ranks, rank_on_node == 0 && is_crowded(load));
    return placement;
}

static void print_count(int least, int greatest, const char *noun) {
    if (least < greatest)
        printf("%d to ", least);
    printf("%d %s%s", greatest, noun, greatest == 1 ? "" : "s");
}

void aff_placement_report(const aff_placement *placement, int ranks, const char *vector_path) {
    fputs("afflate " AFF_VERSION ": ", stdout);
    print_count(ranks, ranks, "rank");
    fputs(" on ", stdout);
    print_count(placement->nodes, placement->nodes, "node");
    fputs(", ", stdout);
    print_count(placement->least_threads, placement->most_threads, "thread");
    printf(" a rank, vector path %s, %s ", vector_path,
           placement->is_bound ? "each rank bound to" : "unbound on");
    print_count(placement->least_cpus, placement->most_cpus, "core");
    putchar('\n');
    fflush(stdout);
    if (placement->is_crowded)
        fprintf(stderr,
                "afflate: warning: threads share a core, which slows every rank. Give mpirun '--map-by "
                "slot:PE=%d' "
                "or '--bind-to none' (srun: '--cpus-per-task=%d'), and keep ranks x OMP_NUM_THREADS within a "
                "node's cores\n",
                placement->most_threads, placement->most_threads);
}
