/* The public calls for a host that is no MPI program. They see to MPI, threads and signals, as a job does. */
#include "api/simulation.h"
#include "run/placement.h"
#include "store/dataset.h"
#include "store/watchdog.h"

#include <errno.h>
#include <ftw.h>
#include <limits.h>
#include <omp.h>
#include <pthread.h>
#include <semaphore.h>
#include <signal.h>
#include <stdio.h>
#include <sys/wait.h>
#include <unistd.h>

#define SECONDS_A_STEP 0.05
/* To learn of a stuck write and act on it, before this rank's exit makes the launcher end them. */
enum { SECONDS_FOR_OTHERS = 4 };

static pid_t starter; /* the process that started MPI here, and so ends it */

/* MPI_Finalize waits for all ranks, so one that has failed leaves it to the launcher to end the others. */
static void end_mpi(int status, void *unused) {
    (void)unused;
    int size = 1;
    if (getpid() != starter || !aff_api_has_mpi())
        return;
    MPI_Comm_size(MPI_COMM_WORLD, &size);
    if (status == 0 || size == 1)
        MPI_Finalize();
}

static void init_mpi(void) {
    int provided;
    MPI_Init_thread(NULL, NULL, MPI_THREAD_SERIALIZED, &provided);
}

static int remove_entry(const char *path, const struct stat *about, int kind, struct FTW *place) {
    (void)about, (void)kind, (void)place;
    return remove(path);
}

/* Open MPI leaves variables by which an mpirun or an afflate that the host starts would take itself for a
 * part of this job. */
static void forget_variables(size_t kept) {
    for (size_t i = kept; environ[i];) {
        char *name = strndup(environ[i], strcspn(environ[i], "="));
        i += !name || unsetenv(name) != 0;
        free(name);
    }
}

/* With no daemon, all of a user's lone processes would share one session folder, and remove it while others
 * start. This one needs its own only until then. */
static void init_mpi_alone(const char *folder) {
    size_t variables = 0;
    while (environ[variables])
        variables++;
    setenv("OMPI_MCA_ess_singleton_isolated", "1", false);
    setenv("OMPI_MCA_orte_tmpdir_base", folder, false);
    init_mpi();
    forget_variables(variables);
}

/* MPI_Init ends the process if it fails, so a child tries it first. */
static bool can_init_mpi(const char *folder) {
    const pid_t child = fork();
    if (child == 0) {
        init_mpi_alone(folder);
        MPI_Finalize();
        _exit(0);
    }
    int status = 0;
    while (child > 0 && waitpid(child, &status, 0) < 0 && errno == EINTR)
        continue;
    return status == 0;
}

static aff_status start_alone(aff_error *error) {
    const char *scratch = getenv("TMPDIR");
    char folder[PATH_MAX];
    snprintf(folder, sizeof folder, "%s/afflate-XXXXXX", scratch && *scratch ? scratch : P_tmpdir);
    if (!mkdtemp(folder))
        return aff_fail(error, AFF_FAILED,
                        "MPI cannot start without the folder %s: %s; set TMPDIR to another", folder,
                        strerror(errno));
    const bool can_start = can_init_mpi(folder);
    if (can_start)
        init_mpi_alone(folder);
    nftw(folder, remove_entry, 8, FTW_DEPTH | FTW_PHYS);
    return can_start ? AFF_OK
                     : aff_fail(error, AFF_FAILED,
                                "MPI cannot start here, and has given its reason on standard error");
}

static aff_status start_mpi(bool has_comm, aff_error *error) {
    setenv("OMPI_MCA_sharedfp", "^sm", false); /* see cli/parallel.c; it is read when the first file opens */
    int is_started = 0;
    MPI_Initialized(&is_started);
    if (is_started)
        return AFF_OK;
    if (has_comm)
        return aff_fail(
            error, AFF_BAD_INPUT,
            "the communicator is from another MPI library than the one that afflate was built with");
    /* A launcher's rank can start MPI only once. */
    if (getenv("PMIX_RANK") || getenv("PMI_RANK"))
        init_mpi();
    else
        AFF_TRY(start_alone(error));
    starter = getpid();
    on_exit(end_mpi, NULL);
    return AFF_OK;
}

/* A forked child would wait for ever for the workers that it has not inherited. */
static void end_workers(void) {
    omp_pause_resource_all(omp_pause_soft);
}

/* Only all the job's ranks together can tell how many share a node. */
static void choose_threads(MPI_Comm comm) {
    static int threads;
    static bool minds_forks;
    if (!minds_forks)
        minds_forks = pthread_atfork(end_workers, NULL, NULL) == 0;
    aff_ranks ranks = {.comm = comm};
    int everyone = 1, joins_two_groups = 0;
    MPI_Comm_test_inter(comm, &joins_two_groups);
    MPI_Comm_size(MPI_COMM_WORLD, &everyone);
    MPI_Comm_size(comm, &ranks.size);
    MPI_Comm_rank(comm, &ranks.rank);
    if (everyone > 1 && !threads && ranks.size == everyone && !joins_two_groups) {
        aff_placement_settle(&ranks);
        threads = omp_get_max_threads();
    }
    const char *asked = getenv("OMP_NUM_THREADS");
    if (everyone > 1 && !(asked && *asked))
        omp_set_num_threads(AFF_MAX(threads, 1));
}

aff_status aff_host_create(const int *comm, const char *path, const char *text, const char *const *overrides,
                           aff_simulation **simulation, aff_error *error) {
    *simulation = NULL;
    AFF_TRY(start_mpi(comm != NULL, error));
    MPI_Comm own = MPI_COMM_NULL;
    if (aff_api_has_mpi())
        own = comm ? MPI_Comm_f2c(*comm) : MPI_COMM_WORLD;
    if (own != MPI_COMM_NULL)
        choose_threads(own);
    return aff_api_create(own, path, text, overrides, false, simulation, error);
}

static volatile sig_atomic_t is_interrupted;

static void note_interrupt(int number) {
    (void)number;
    is_interrupted = true;
}

/* A wish counts at the end of the tick that it is made before, so it allows for a tick as long as the last.
 */
static bool wishes_to_return(void *context) {
    double *times = context; /* of the call's start, and of the last tick's */
    const double now = omp_get_wtime(), tick = now - times[1];
    times[1] = now;
    return is_interrupted || now + tick > times[0] + SECONDS_A_STEP;
}

aff_status aff_host_step(aff_simulation *simulation, uint64_t ticks, aff_error *error) {
    double times[2] = {omp_get_wtime(), omp_get_wtime()};
    /* A lone rank has nobody to agree with, so the host's own handler will do. */
    if (simulation->ranks.size == 1)
        return aff_api_step(simulation, ticks, wishes_to_return, times, error);
    struct sigaction hosts;
    sigaction(SIGINT, &(struct sigaction){.sa_handler = note_interrupt, .sa_flags = SA_RESTART}, &hosts);
    const aff_status status = aff_api_step(simulation, ticks, wishes_to_return, times, error);
    const bool raises = status == AFF_OK && aff_ranks_max(&simulation->ranks, (uint64_t)is_interrupted);
    sigaction(SIGINT, &hosts, NULL);
    if (raises || is_interrupted)
        raise(SIGINT);
    is_interrupted = false;
    return status;
}

/* A write on a thread of its own, which can be left behind. */
static struct {
    aff_simulation *simulation;
    char *path;
    aff_status status;
    aff_error error;
    char cause[128]; /* if it is stuck */
    sem_t is_over;
} writer;

static void *write_snapshot(void *unused) {
    writer.status = aff_api_write(writer.simulation, writer.path, &writer.error);
    sem_post(&writer.is_over);
    return unused;
}

static void note_stuck(void *unused, const char *cause) {
    (void)unused;
    snprintf(writer.cause, sizeof writer.cause, "%s", cause);
    sem_post(&writer.is_over);
}

static aff_status write_aside(aff_simulation *simulation, const char *path, aff_error *error) {
    writer.simulation = simulation;
    writer.path = strdup(path);
    sem_init(&writer.is_over, 0, 0);
    pthread_t thread;
    if (!writer.path || pthread_create(&thread, NULL, write_snapshot, NULL) != 0) {
        free(writer.path);
        return aff_api_write(simulation, path, error);
    }
    while (sem_wait(&writer.is_over) != 0)
        continue;
    if (*writer.cause) {
        aff_api_strand();
        return aff_fail(
            error, AFF_FAILED,
            "cannot write %s: %s; ranks were left waiting inside MPI, so every simulation is lost", path,
            writer.cause);
    }
    pthread_join(thread, NULL);
    free(writer.path);
    if (writer.status != AFF_OK)
        aff_error_set(error, writer.status, "%s", aff_error_message(&writer.error));
    aff_error_clear(&writer.error);
    return writer.status;
}

static void leave_at_once(int status, void *unused) {
    (void)unused;
    fflush(NULL);
    if (*writer.cause)
        sleep(SECONDS_FOR_OTHERS);
    _exit(status);
}

static int leave_at_finalize(MPI_Comm comm, int key, void *value, void *unused) {
    (void)comm, (void)key, (void)value;
    leave_at_once(AFF_FAILED, unused);
    return MPI_SUCCESS;
}

/* HDF5 closes its files both in exit and in MPI_Finalize, and would crash or hang. The latest handler of each
 * runs first. */
static void skip_shutting_down(void) {
    int key;
    on_exit(leave_at_once, NULL);
    MPI_Comm_create_keyval(MPI_COMM_NULL_COPY_FN, leave_at_finalize, &key, NULL);
    MPI_Comm_set_attr(MPI_COMM_SELF, key, NULL);
}

aff_status aff_host_snapshot(aff_simulation *simulation, const char *path, aff_error *error) {
    AFF_TRY(aff_api_enter(simulation, "writing a snapshot", aff_hash_text(0, path), error));
    int level = MPI_THREAD_SINGLE;
    MPI_Query_thread(&level);
    const bool can_leave = simulation->ranks.size > 1 && level >= MPI_THREAD_SERIALIZED;
    aff_watchdog_spare_job(can_leave ? note_stuck : NULL);
    const aff_status status = (can_leave ? write_aside : aff_api_write)(simulation, path, error);
    aff_watchdog_spare_job(NULL);
    if (!aff_api_has_mpi() || aff_ranks_max(&simulation->ranks, !aff_hdf5_can_shut_down()))
        skip_shutting_down();
    return status;
}
