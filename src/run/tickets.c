#include "run/tickets.h"

#include "core/files.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <limits.h>
#include <unistd.h>

#define CLOSED UINT64_MAX

static aff_file_path path_of(const aff_tickets *tickets, uint64_t ticket) {
    return aff_path_of("%s/%" PRIu64, tickets->folder, ticket);
}

static bool is_taken(const aff_tickets *tickets, uint64_t ticket) {
    return access(path_of(tickets, ticket).text, F_OK) == 0;
}

/* O_EXCL is decided by the server of a network file system, whatever a node has cached. */
static bool take(const aff_tickets *tickets, uint64_t ticket) {
    const int descriptor = open(path_of(tickets, ticket).text, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0666);
    if (descriptor >= 0)
        close(descriptor);
    return descriptor >= 0;
}

/* The taken ones have no gaps, so the looks grow only with the logarithm of the ranks. */
uint64_t aff_tickets_count(aff_tickets *tickets) {
    uint64_t stride = 1;
    for (; is_taken(tickets, tickets->known + stride - 1); stride *= 2)
        tickets->known += stride;
    while (stride /= 2)
        if (is_taken(tickets, tickets->known + stride - 1))
            tickets->known += stride;
    return tickets->known;
}

aff_status aff_tickets_take(aff_tickets *tickets, uint64_t *ticket, aff_error *error) {
    do {
        *ticket = aff_tickets_count(tickets);
        tickets->known++;
        if (take(tickets, *ticket))
            return AFF_OK;
    } while (errno == EEXIST);
    return aff_file_failure(error, "hand out more runs through", tickets->folder);
}

void aff_tickets_close(const aff_tickets *tickets) {
    take(tickets, CLOSED);
}

bool aff_tickets_are_closed(const aff_tickets *tickets) {
    return is_taken(tickets, CLOSED);
}
