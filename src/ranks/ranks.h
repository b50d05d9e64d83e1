/*
 * The ranks of a run, and how they fail together. MPI is called from the main thread alone. A function marked
 * collective must be called by every rank, and returns the same status and message on all of them.
 */
#ifndef AFF_RANKS_RANKS_H
#define AFF_RANKS_RANKS_H

#include "core/buffer.h"
#include "core/error.h"

#include <mpi.h>
#include <stdint.h>

typedef struct aff_traffic {
    uint64_t messages, bytes;
} aff_traffic;

typedef struct aff_ranks {
    MPI_Comm comm; /* our own duplicate */
    int rank, size;
    size_t message_limit;  /* longer payloads go in pieces; AFFLATE_MESSAGE_LIMIT lowers it */
    bool uses_all_threads; /* even on a run that is too small to gain, so that small tests can find races */
    double runs_on_node;   /* like this one, which share the node's memory; more than 1 in a sweep */
    aff_traffic sent;      /* by this rank, point to point */
    char *drain;           /* takes in a message that there is no memory to keep */
} aff_ranks;

/** Collective. */
aff_status aff_ranks_open(aff_ranks *ranks, MPI_Comm comm, aff_error *error);
void aff_ranks_close(aff_ranks *ranks);

/** Collective. The same for ranks that will only agree and reduce, and exchange no parcels. */
aff_ranks aff_ranks_open_bare(MPI_Comm comm);

aff_status aff_ranks_share_failure(const aff_ranks *ranks, aff_status status, aff_error *error);

/** Collective. If any rank failed, every rank gets the status and message of the lowest that did. */
static inline aff_status aff_ranks_agree(const aff_ranks *ranks, aff_status status, aff_error *error) {
    aff_status agreed = aff_ranks_share_failure(ranks, status, error);
    /* The same as returning `agreed`, but static analysis can see that a local failure stays a failure. */
    return agreed == AFF_OK ? status : agreed;
}

/** Collective. Rank 0 makes the call, and every rank gets its status. */
#define AFF_ON_FIRST_RANK(ranks, call, error)                                                                \
    aff_ranks_agree((ranks), (ranks)->rank == 0 ? (call) : AFF_OK, (error))

/** Collective. Fails on every rank if any had no memory for `purpose`. */
static inline aff_status aff_all_have_room(const aff_ranks *ranks, bool has_room, const char *purpose,
                                           aff_error *error) {
    return aff_ranks_agree(ranks, has_room ? AFF_OK : aff_out_of_memory(error, purpose), error);
}

/** Collective. Replaces `buffer` with rank 0's, of any length. */
aff_status aff_ranks_broadcast(const aff_ranks *ranks, aff_buffer *buffer, aff_error *error);

/** Collective. Adds each value over the ranks, in place and modulo 2^64. */
void aff_ranks_sum(const aff_ranks *ranks, uint64_t *values, size_t count);

typedef struct aff_words {
    uint64_t *at;
    size_t count;
} aff_words;

enum { AFF_MOST_JOINT_WORDS = 2048 };

/** Collective. In one all-reduce, adds up the words of `count` lists and takes the largest of each of
 * `maxima`, all in place. There must be fewer than AFF_MOST_JOINT_WORDS in all. */
void aff_ranks_sum_and_max(const aff_ranks *ranks, const aff_words *sums, size_t count, aff_words maxima);

/** Collective. */
uint64_t aff_ranks_max(const aff_ranks *ranks, uint64_t value);

/** Collective. */
static inline uint64_t aff_ranks_min(const aff_ranks *ranks, uint64_t value) {
    return ~aff_ranks_max(ranks, ~value);
}

/** Collective. Whether the ranks have more than one value. */
static inline bool aff_ranks_differ(const aff_ranks *ranks, uint64_t value) {
    return aff_ranks_max(ranks, value) != aff_ranks_min(ranks, value);
}

/** Collective. A new random number, the same on every rank, for naming files. It affects no result. */
uint64_t aff_ranks_unique_number(const aff_ranks *ranks);

/** Collective. The sum of `value` over the lower ranks. */
uint64_t aff_ranks_sum_below(const aff_ranks *ranks, uint64_t value);

/** Where `rank`'s part starts when `total` things are dealt evenly to `size` ranks; `rank` may
 * equal `size`. */
static inline uint64_t aff_even_share(uint64_t total, int rank, int size) {
    return (uint64_t)((unsigned __int128)total * (unsigned)rank / (unsigned)size);
}

typedef struct aff_part {
    uint64_t first, end, count;
} aff_part;

/** This rank's part of them. */
static inline aff_part aff_own_part(const aff_ranks *ranks, uint64_t total) {
    const uint64_t first = aff_even_share(total, ranks->rank, ranks->size),
                   end = aff_even_share(total, ranks->rank + 1, ranks->size);
    return (aff_part){first, end, end - first};
}

#endif
