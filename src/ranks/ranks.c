#include "ranks/ranks.h"

#include <stdlib.h>
#include <string.h>
#include <unistd.h>

/* Far below MPI's limit of an int, and long enough for any network's full speed. */
enum { MESSAGE_LIMIT = 4 << 20, SMALLEST_MESSAGE_LIMIT = 8 };

static aff_status read_message_limit(size_t *limit, aff_error *error) {
    const char *text = getenv("AFFLATE_MESSAGE_LIMIT");
    if (!text || !*text)
        return AFF_OK;
    char *end;
    long long bytes = strtoll(text, &end, 10);
    if (*end || bytes < SMALLEST_MESSAGE_LIMIT || bytes > MESSAGE_LIMIT)
        return aff_fail(error, AFF_BAD_INPUT, "AFFLATE_MESSAGE_LIMIT is '%s', but must be %d to %d bytes",
                        text, SMALLEST_MESSAGE_LIMIT, MESSAGE_LIMIT);
    *limit = (size_t)bytes;
    return AFF_OK;
}

aff_ranks aff_ranks_open_bare(MPI_Comm comm) {
    aff_ranks ranks = {.message_limit = MESSAGE_LIMIT, .runs_on_node = 1};
    MPI_Comm_dup(comm, &ranks.comm);
    MPI_Comm_set_errhandler(ranks.comm, MPI_ERRORS_ARE_FATAL);
    MPI_Comm_rank(ranks.comm, &ranks.rank);
    MPI_Comm_size(ranks.comm, &ranks.size);
    return ranks;
}

aff_status aff_ranks_open(aff_ranks *ranks, MPI_Comm comm, aff_error *error) {
    *ranks = aff_ranks_open_bare(comm);
    ranks->drain = malloc(MESSAGE_LIMIT);
    aff_status status = ranks->drain ? read_message_limit(&ranks->message_limit, error)
                                     : aff_out_of_memory(error, "messages");
    /* Both ends must use one limit, and a launcher need not pass the environment to every node. */
    ranks->message_limit = aff_ranks_min(ranks, ranks->message_limit);
    const char *all_threads = getenv("AFFLATE_ALL_THREADS");
    ranks->uses_all_threads = aff_ranks_max(ranks, all_threads && *all_threads == '1');
    return aff_ranks_agree(ranks, status, error);
}

void aff_ranks_close(aff_ranks *ranks) {
    if (ranks->size > 0)
        MPI_Comm_free(&ranks->comm);
    free(ranks->drain);
    *ranks = (aff_ranks){0};
}

/* A rank that passes NULL takes part and keeps nothing. */
static void broadcast_bytes(const aff_ranks *ranks, char *bytes, uint64_t size, int root) {
    char unwanted[4096];
    for (uint64_t done = 0; done < size; done += sizeof unwanted)
        MPI_Bcast(bytes ? bytes + done : unwanted, (int)AFF_MIN(size - done, sizeof unwanted), MPI_BYTE, root,
                  ranks->comm);
}

aff_status aff_ranks_share_failure(const aff_ranks *ranks, aff_status status, aff_error *error) {
    int root = status == AFF_OK ? ranks->size : ranks->rank;
    MPI_Allreduce(MPI_IN_PLACE, &root, 1, MPI_INT, MPI_MIN, ranks->comm);
    if (root == ranks->size)
        return AFF_OK;
    char *own = ranks->rank == root && error ? error->text : NULL;
    uint64_t header[2] = {status, own ? strlen(own) + 1 : 0};
    MPI_Bcast(header, 2, MPI_UINT64_T, root, ranks->comm);
    char *text = own || !header[1] || !error ? own : malloc(header[1]);
    broadcast_bytes(ranks, text, header[1], root);
    if (error && !own)
        free(error->text);
    if (error)
        *error = (aff_error){(aff_status)header[0], text};
    return (aff_status)header[0];
}

aff_status aff_ranks_broadcast(const aff_ranks *ranks, aff_buffer *buffer, aff_error *error) {
    uint64_t size = buffer->size;
    MPI_Bcast(&size, 1, MPI_UINT64_T, 0, ranks->comm);
    aff_status status = AFF_OK;
    if (ranks->rank != 0) {
        buffer->size = 0;
        if (!aff_buffer_extend(buffer, size))
            status = aff_out_of_memory(error, "a broadcast");
    }
    AFF_TRY(aff_ranks_agree(ranks, status, error));
    for (uint64_t done = 0; done < size; done += ranks->message_limit)
        MPI_Bcast(buffer->bytes + done, (int)AFF_MIN(size - done, ranks->message_limit), MPI_BYTE, 0,
                  ranks->comm);
    return AFF_OK;
}

void aff_ranks_sum(const aff_ranks *ranks, uint64_t *values, size_t count) {
    const size_t most = MESSAGE_LIMIT / sizeof *values;
    for (size_t done = 0; done < count; done += most)
        MPI_Allreduce(MPI_IN_PLACE, values + done, (int)AFF_MIN(count - done, most), MPI_UINT64_T, MPI_SUM,
                      ranks->comm);
}

/* An item is the number of its maxima, then those, and then the sums. */
// NOLINTNEXTLINE(readability-non-const-parameter)
static void combine(void *from, void *into, int *items, MPI_Datatype *type) {
    int bytes;
    MPI_Type_size(*type, &bytes);
    const size_t words = (size_t)bytes / sizeof(uint64_t);
    for (size_t item = 0; item < (size_t)*items; item++) {
        const uint64_t *other = (const uint64_t *)from + item * words;
        uint64_t *own = (uint64_t *)into + item * words;
        for (size_t i = 1; i < words; i++)
            own[i] = i <= own[0] ? AFF_MAX(own[i], other[i]) : own[i] + other[i];
    }
}

/* As one item, which MPI cannot cut into pieces. */
static void reduce_jointly(const aff_ranks *ranks, uint64_t *words, size_t count) {
    MPI_Datatype type;
    MPI_Op operation;
    MPI_Type_contiguous((int)count, MPI_UINT64_T, &type);
    MPI_Type_commit(&type);
    MPI_Op_create(combine, true, &operation);
    MPI_Allreduce(MPI_IN_PLACE, words, 1, type, operation, ranks->comm);
    MPI_Op_free(&operation);
    MPI_Type_free(&type);
}

void aff_ranks_sum_and_max(const aff_ranks *ranks, const aff_words *sums, size_t count, aff_words maxima) {
    uint64_t words[AFF_MOST_JOINT_WORDS];
    words[0] = maxima.count;
    uint64_t *end = mempcpy(words + 1, maxima.at, maxima.count * sizeof *words);
    for (size_t i = 0; i < count; i++)
        end = mempcpy(end, sums[i].at, sums[i].count * sizeof *words);
    (maxima.count ? reduce_jointly : aff_ranks_sum)(ranks, words, (size_t)(end - words));
    memcpy(maxima.at, words + 1, maxima.count * sizeof *words);
    for (size_t i = 0, taken = 1 + maxima.count; i < count; taken += sums[i++].count)
        memcpy(sums[i].at, words + taken, sums[i].count * sizeof *words);
}

uint64_t aff_ranks_max(const aff_ranks *ranks, uint64_t value) {
    MPI_Allreduce(MPI_IN_PLACE, &value, 1, MPI_UINT64_T, MPI_MAX, ranks->comm);
    return value;
}

uint64_t aff_ranks_unique_number(const aff_ranks *ranks) {
    uint64_t number = 0;
    getentropy(&number, sizeof number);
    aff_ranks_sum(ranks, &number, 1);
    return number;
}

uint64_t aff_ranks_sum_below(const aff_ranks *ranks, uint64_t value) {
    uint64_t through = value;
    MPI_Scan(MPI_IN_PLACE, &through, 1, MPI_UINT64_T, MPI_SUM, ranks->comm);
    return through - value;
}
