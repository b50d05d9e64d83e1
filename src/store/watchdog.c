#include "store/watchdog.h"

#include <errno.h>
#include <limits.h>
#include <pthread.h>
#include <semaphore.h>
#include <stdatomic.h>
#include <stdio.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

enum {
    GRACE_SECONDS = 4,   /* for the ranks to agree on a failure by themselves */
    REPORT_SECONDS = 5,  /* for another rank's watchdog to report it */
    GIVE_UP_SECONDS = 15 /* for cleaning up, on a file system that may have stopped answering */
};

enum { STACK_BYTES = 1 << 20, MESSAGE_BYTES = PATH_MAX + 256 };

static struct {
    aff_watched_file file;
    int *writer_errno;
    atomic_int cause;
    atomic_bool has_failed;
    atomic_uint steps; /* counts the writer's calls of aff_watchdog_note */
    bool has_thread;
    pthread_t thread;
    sem_t is_over;
    aff_abort_check *check;
    aff_abort_handler *on_abort;
    void *context;
    aff_abort_handler *on_stuck;
} watch;

/* Only those that MPI and HDF5 never meet in a healthy write. ESHUTDOWN is an evicted Lustre client's. */
static void note_errno(int number) {
    static const int storage_faults[] = {EIO, ENOSPC, EDQUOT, EFBIG, EROFS, ESTALE, ESHUTDOWN};
    for (size_t i = 0; i < AFF_COUNT_OF(storage_faults); i++)
        if (number == storage_faults[i] && !watch.cause)
            watch.cause = number;
}

/* When several ranks fail, the one that removes the file reports, so that there is one message. */
static void abort_job(int cause) {
    alarm(GIVE_UP_SECONDS);
    if (unlink(watch.file.temporary_paths[0]) != 0 && unlink(watch.file.temporary_paths[1]) != 0)
        sleep(REPORT_SECONDS);
    char message[MESSAGE_BYTES]; /* on the stack, since memory may be what ran out */
    snprintf(message, sizeof message,
             "cannot write %s: %s; the job is aborted, since ranks were left waiting", watch.file.path,
             cause ? aff_watchdog_words(cause) : "HDF5 failed on one rank");
    aff_error deeper = {0};
    if (watch.check && watch.check(watch.context, &deeper) != AFF_OK)
        snprintf(message, sizeof message, "%s", aff_error_message(&deeper));
    fprintf(stderr, "afflate: error: %s\n", message);
    if (watch.on_abort)
        watch.on_abort(watch.context, message);
    /* The one MPI call off the main thread, which is stuck. Not every launcher ends a job when a
     * rank exits. */
    MPI_Abort(MPI_COMM_WORLD, AFF_FAILED);
}

/* The other ranks' watchdogs learn of it from the missing file. */
static void give_up(int cause) {
    if (!watch.on_stuck) {
        abort_job(cause);
        return;
    }
    unlink(watch.file.temporary_paths[0]);
    unlink(watch.file.temporary_paths[1]);
    watch.on_stuck(NULL,
                   cause && cause != ENOENT ? aff_watchdog_words(cause) : "a write failed on some rank");
    pthread_exit(NULL);
}

static bool ends_within_a_second(void) {
    struct timespec deadline;
    clock_gettime(CLOCK_MONOTONIC, &deadline);
    deadline.tv_sec++;
    int result;
    do
        result = sem_clockwait(&watch.is_over, CLOCK_MONOTONIC, &deadline);
    while (result != 0 && errno == EINTR);
    return result == 0;
}

/* In the order of its names, so that a renaming between the two looks is not taken for a removal. */
static bool is_file_gone(void) {
    for (size_t i = 0; i < AFF_COUNT_OF(watch.file.temporary_paths); i++)
        if (access(watch.file.temporary_paths[i], F_OK) == 0 || errno != ENOENT)
            return false;
    return true;
}

/*
 * A writer that is stuck inside the call that failed cannot tell us, but its errno still shows the fault. An
 * allocation that succeeds at its second try leaves ENOMEM too, so that counts only while the writer gets no
 * further.
 */
static void *keep_watch(void *unused) {
    unsigned steps_seen = 0;
    for (int seconds_failed = 0, seconds_starved = 0; !ends_within_a_second();) {
        unsigned steps = watch.steps;
        int number = __atomic_load_n(watch.writer_errno, __ATOMIC_RELAXED);
        note_errno(number);
        if (steps != steps_seen)
            seconds_starved = 0;
        steps_seen = steps;
        seconds_starved += seconds_starved || number == ENOMEM;
        if (seconds_starved > GRACE_SECONDS + REPORT_SECONDS / 2)
            give_up(watch.cause ? watch.cause : ENOMEM);
        if ((watch.file.ranks->rank == 0 || watch.on_stuck) && !watch.cause && is_file_gone())
            watch.cause = ENOENT;
        seconds_failed += watch.cause || watch.has_failed;
        /* Another rank has waited out the grace, and then removed the file. */
        if (watch.on_stuck && watch.cause == ENOENT && seconds_failed > 1)
            give_up(ENOENT);
        /* A rank that knows the cause goes first. */
        if (seconds_failed > (watch.cause ? GRACE_SECONDS : GRACE_SECONDS + REPORT_SECONDS))
            give_up(watch.cause);
    }
    return unused;
}

/* The stack is set aside from the start, so that a rank with no memory to spare is still watched. */
static bool start_thread(void) {
    static _Alignas(AFF_CACHE_LINE) char stack[STACK_BYTES];
    pthread_attr_t attributes;
    pthread_attr_init(&attributes);
    pthread_attr_setstack(&attributes, stack, sizeof stack);
    bool has_started = pthread_create(&watch.thread, &attributes, keep_watch, NULL) == 0;
    pthread_attr_destroy(&attributes);
    return has_started;
}

void aff_watchdog_start(const aff_watched_file *file) {
    watch.file = *file;
    watch.writer_errno = &errno;
    watch.cause = errno = 0;
    watch.has_failed = false;
    sem_init(&watch.is_over, 0, 0);
    /* If there is no thread to be had, an unwatched write is better than none. */
    watch.has_thread = file->ranks->size > 1 && start_thread();
}

void aff_watchdog_note(bool has_failed) {
    note_errno(errno);
    if (errno == ENOMEM && !has_failed)
        errno = 0;
    if (errno == ENOMEM && !watch.cause)
        watch.cause = ENOMEM;
    if (has_failed)
        watch.has_failed = true;
    watch.steps++;
}

const char *aff_watchdog_words(int cause) {
    return cause == ENOMEM ? "out of memory" : strerror(cause);
}

int aff_watchdog_cause(void) {
    return watch.cause;
}

void aff_watchdog_stop(void) {
    if (watch.has_thread) {
        sem_post(&watch.is_over);
        pthread_join(watch.thread, NULL);
    }
    watch.has_thread = false;
}

void aff_watchdog_on_abort(aff_abort_check *check, aff_abort_handler *handler, void *context) {
    watch.check = check;
    watch.on_abort = handler;
    watch.context = context;
}

void aff_watchdog_spare_job(aff_abort_handler *handler) {
    watch.on_stuck = handler;
}
