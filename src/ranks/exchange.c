#include "ranks/exchange.h"

#include <stdlib.h>
#include <string.h>

/* A payload travels as its length and then its pieces. */
enum { TAG_EXPECTED_LENGTH = 1, TAG_UNEXPECTED_LENGTH, TAG_PIECE };

aff_parcel *aff_exchange_parcel(aff_exchange *exchange, int peer) {
    size_t place = 0;
    for (size_t end = exchange->count; place < end;) {
        size_t middle = (place + end) / 2;
        if (exchange->parcels[middle].peer < peer)
            place = middle + 1;
        else
            end = middle;
    }
    if (place < exchange->count && exchange->parcels[place].peer == peer)
        return &exchange->parcels[place];
    aff_parcel *parcels = realloc(exchange->parcels, (exchange->count + 1) * sizeof *parcels);
    if (!parcels)
        return NULL;
    memmove(parcels + place + 1, parcels + place, (exchange->count++ - place) * sizeof *parcels);
    parcels[place] = (aff_parcel){.peer = peer};
    exchange->parcels = parcels;
    return &parcels[place];
}

static MPI_Request *requests_of(const aff_exchange *exchange) {
    return (MPI_Request *)exchange->requests.bytes;
}

static int request_count(const aff_exchange *exchange) {
    return (int)(exchange->requests.size / sizeof(MPI_Request));
}

static bool reserve_requests(const aff_ranks *ranks, aff_exchange *exchange) {
    size_t most = 0;
    for (size_t i = 0; i < exchange->count; i++)
        most += 2 + exchange->parcels[i].out.size / ranks->message_limit;
    exchange->lengths.size = exchange->requests.size = 0;
    bool has_room = aff_buffer_extend(&exchange->lengths, exchange->count * sizeof(uint64_t)) &&
                    aff_buffer_extend(&exchange->requests, most * sizeof(MPI_Request));
    exchange->requests.size = 0;
    return has_room;
}

static MPI_Request *next_request(aff_ranks *ranks, aff_exchange *exchange, size_t bytes) {
    ranks->sent.messages++;
    ranks->sent.bytes += bytes;
    return aff_buffer_extend(&exchange->requests, sizeof(MPI_Request));
}

static void send_parcel(aff_ranks *ranks, aff_exchange *exchange, size_t index, int tag) {
    const aff_parcel *parcel = &exchange->parcels[index];
    uint64_t *length = (uint64_t *)exchange->lengths.bytes + index;
    *length = parcel->out.size;
    MPI_Request *request = next_request(ranks, exchange, sizeof *length);
    if (tag == TAG_EXPECTED_LENGTH)
        MPI_Isend(length, 1, MPI_UINT64_T, parcel->peer, tag, ranks->comm, request);
    else
        MPI_Issend(length, 1, MPI_UINT64_T, parcel->peer, tag, ranks->comm, request);
    for (size_t done = 0; done < *length; done += ranks->message_limit) {
        size_t bytes = AFF_MIN(*length - done, ranks->message_limit);
        MPI_Isend(parcel->out.bytes + done, (int)bytes, MPI_BYTE, parcel->peer, TAG_PIECE, ranks->comm,
                  next_request(ranks, exchange, bytes));
    }
}

/* Sends an empty payload, which needs no memory, so that the peer does not wait for ever. */
static void send_nothing(const aff_ranks *ranks, int peer) {
    static const uint64_t nothing = 0;
    MPI_Request request;
    MPI_Isend(&nothing, 1, MPI_UINT64_T, peer, TAG_EXPECTED_LENGTH, ranks->comm, &request);
    MPI_Request_free(&request);
}

static void send_all(aff_ranks *ranks, aff_exchange *exchange, int tag) {
    exchange->short_of_memory = !reserve_requests(ranks, exchange);
    for (size_t i = 0; i < exchange->count; i++) {
        aff_parcel *parcel = &exchange->parcels[i];
        parcel->in.size = 0;
        if (parcel->peer == ranks->rank) {
            aff_buffer emptied = parcel->in;
            parcel->in = parcel->out;
            parcel->out = emptied;
        } else if (exchange->short_of_memory) {
            if (tag == TAG_EXPECTED_LENGTH)
                send_nothing(ranks, parcel->peer);
        } else if (parcel->out.size > 0 || tag == TAG_EXPECTED_LENGTH) {
            send_parcel(ranks, exchange, i, tag);
        }
    }
}

static void receive(const aff_ranks *ranks, aff_exchange *exchange, int peer, int tag) {
    uint64_t length;
    MPI_Recv(&length, 1, MPI_UINT64_T, peer, tag, ranks->comm, MPI_STATUS_IGNORE);
    aff_parcel *parcel = aff_exchange_parcel(exchange, peer);
    char *bytes = parcel ? aff_buffer_extend(&parcel->in, length) : NULL;
    if (!bytes)
        exchange->short_of_memory = true;
    for (uint64_t done = 0; done < length; done += ranks->message_limit) {
        const int size = (int)AFF_MIN(length - done, ranks->message_limit);
        MPI_Request *request = bytes && exchange->is_under_way
                                   ? aff_buffer_extend(&exchange->requests, sizeof(MPI_Request))
                                   : NULL;
        if (request)
            MPI_Irecv(bytes + done, size, MPI_BYTE, peer, TAG_PIECE, ranks->comm, request);
        else
            MPI_Recv(bytes ? bytes + done : ranks->drain, size, MPI_BYTE, peer, TAG_PIECE, ranks->comm,
                     MPI_STATUS_IGNORE);
    }
}

static aff_status conclude(aff_exchange *exchange, aff_error *error) {
    for (size_t i = 0; i < exchange->count; i++)
        exchange->parcels[i].out.size = 0;
    return exchange->short_of_memory ? aff_out_of_memory(error, "messages between ranks") : AFF_OK;
}

/* A rank joins the barrier once all that it sent has been taken in, so none is in flight when the barrier
 * opens. */
static void receive_until_all_are_done(const aff_ranks *ranks, aff_exchange *exchange) {
    MPI_Request barrier = MPI_REQUEST_NULL;
    int all_sent = 0;
    for (int all_done = 0; !all_done;) {
        int has_message;
        MPI_Status message;
        MPI_Iprobe(MPI_ANY_SOURCE, TAG_UNEXPECTED_LENGTH, ranks->comm, &has_message, &message);
        if (has_message) {
            receive(ranks, exchange, message.MPI_SOURCE, TAG_UNEXPECTED_LENGTH);
        } else if (all_sent) {
            MPI_Test(&barrier, &all_done, MPI_STATUS_IGNORE);
        } else {
            MPI_Testall(request_count(exchange), requests_of(exchange), &all_sent, MPI_STATUSES_IGNORE);
            if (all_sent)
                MPI_Ibarrier(ranks->comm, &barrier);
        }
    }
}

aff_status aff_exchange_deliver(aff_ranks *ranks, aff_exchange *exchange, aff_status status,
                                aff_error *error) {
    for (size_t i = 0; i < exchange->count && status != AFF_OK; i++)
        exchange->parcels[i].out.size = 0;
    send_all(ranks, exchange, TAG_UNEXPECTED_LENGTH);
    receive_until_all_are_done(ranks, exchange);
    return aff_ranks_agree(ranks, status == AFF_OK ? conclude(exchange, error) : status, error);
}

aff_status aff_exchange_gather(aff_ranks *ranks, aff_buffer *buffer, aff_status status, aff_error *error) {
    AFF_SCOPED(aff_exchange_free) aff_exchange exchange = {0};
    aff_parcel *parcel = aff_exchange_parcel(&exchange, 0);
    if (parcel) {
        parcel->out = *buffer;
        *buffer = (aff_buffer){0};
    }
    AFF_TRY(aff_exchange_deliver(ranks, &exchange, parcel ? status : aff_out_of_memory(error, "messages"),
                                 error));
    bool has_room = true;
    for (aff_parcel *each = exchange.parcels; each < exchange.parcels + exchange.count; each++) {
        has_room =
            has_room && (each->in.size == 0 || aff_buffer_append(buffer, each->in.bytes, each->in.size));
        aff_buffer_free(&each->in);
    }
    return aff_all_have_room(ranks, has_room, "messages", error);
}

void aff_exchange_start(aff_ranks *ranks, aff_exchange *exchange) {
    send_all(ranks, exchange, TAG_EXPECTED_LENGTH);
    for (size_t i = 0; i < exchange->count; i++)
        exchange->parcels[i].is_awaited = exchange->parcels[i].peer != ranks->rank;
    exchange->is_under_way = true;
    exchange->next_look = 0;
}

void aff_exchange_advance(const aff_ranks *ranks, aff_exchange *exchange) {
    const double seconds_between_looks = 200e-6;
    if (!exchange->is_under_way || MPI_Wtime() < exchange->next_look)
        return;
    int is_done = true;
    for (size_t i = 0; i < exchange->count; i++) {
        const int peer = exchange->parcels[i].peer;
        int has_come = false;
        if (exchange->parcels[i].is_awaited)
            MPI_Iprobe(peer, TAG_EXPECTED_LENGTH, ranks->comm, &has_come, MPI_STATUS_IGNORE);
        exchange->parcels[i].is_awaited &= !has_come;
        is_done &= !exchange->parcels[i].is_awaited;
        if (has_come)
            receive(ranks, exchange, peer, TAG_EXPECTED_LENGTH);
    }
    if (is_done)
        MPI_Testall(request_count(exchange), requests_of(exchange), &is_done, MPI_STATUSES_IGNORE);
    exchange->is_under_way = !is_done;
    exchange->next_look = MPI_Wtime() + seconds_between_looks;
}

aff_status aff_exchange_finish(aff_ranks *ranks, aff_exchange *exchange, aff_error *error) {
    for (size_t i = 0; i < exchange->count; i++)
        if (exchange->parcels[i].is_awaited)
            receive(ranks, exchange, exchange->parcels[i].peer, TAG_EXPECTED_LENGTH);
    MPI_Waitall(request_count(exchange), requests_of(exchange), MPI_STATUSES_IGNORE);
    exchange->is_under_way = false;
    return conclude(exchange, error);
}

void aff_exchange_free(aff_exchange *exchange) {
    for (size_t i = 0; i < exchange->count; i++) {
        aff_buffer_free(&exchange->parcels[i].out);
        aff_buffer_free(&exchange->parcels[i].in);
    }
    free(exchange->parcels);
    aff_buffer_free(&exchange->lengths);
    aff_buffer_free(&exchange->requests);
    *exchange = (aff_exchange){0};
}
