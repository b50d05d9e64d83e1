#include "api/meeting.h"

#include "core/afflate.h"

#include <stdlib.h>
#include <unistd.h>

/* Ranks combine these by taking the largest of each word. */
typedef struct roll {
    uint64_t most, least_turned; /* of the calls' hashes */
    uint64_t stays, leaver;      /* the second is 1 more than a rank that is ending */
    aff_edits edits;
} roll;

/* It lasts until MPI ends. */
typedef struct meeting {
    aff_ranks ranks;
    uint64_t simulations; /* created so far */
    roll roll;
    MPI_Request request;
    struct meeting *next;
} meeting;

static meeting *meetings;
static bool is_stranded;

void aff_api_strand(void) {
    is_stranded = true;
}

bool aff_api_has_mpi(void) {
    int is_over = is_stranded;
    if (!is_over)
        MPI_Finalized(&is_over);
    return !is_over;
}

aff_status aff_api_check_mpi(aff_error *error) {
    return aff_api_has_mpi() ? AFF_OK
                             : aff_fail(error, AFF_FAILED, "MPI cannot be used any more, since %s",
                                        is_stranded ? "a failed write left it waiting" : "it was finalized");
}

/* It does not block, so that a rank that is ending can attend all its meetings at once. */
static void call_roll(MPI_Comm comm, roll *all, MPI_Request *request) {
    MPI_Iallreduce(MPI_IN_PLACE, all, sizeof *all / sizeof(uint64_t), MPI_UINT64_T, MPI_MAX, comm, request);
}

aff_status aff_api_meet(MPI_Comm comm, const char *call, uint64_t hash, aff_edits *edits, aff_error *error) {
    hash = aff_hash_text(aff_mix(hash), call);
    roll all = {hash, ~hash, .stays = true, .edits = *edits};
    MPI_Request request;
    call_roll(comm, &all, &request);
    MPI_Wait(&request, MPI_STATUS_IGNORE);
    *edits = all.edits;
    if (all.leaver)
        return aff_fail(error, AFF_BAD_INPUT,
                        "%s needs every rank, but rank %d has ended without it; all ranks must make the same "
                        "calls, even those that only read",
                        call, (int)all.leaver - 1);
    if (all.most != ~all.least_turned)
        return aff_fail(error, AFF_BAD_INPUT,
                        "%s needs every rank, but they gave different arguments, or made different calls; "
                        "all must make the same, even those that only read",
                        call);
    return AFF_OK;
}

/* MPI_Finalize runs this first, whoever calls it. It refuses the others' calls until they end too. */
static int leave_meetings(MPI_Comm comm, int key, void *value, void *unused) {
    (void)comm, (void)key, (void)value, (void)unused;
    for (bool waits = aff_api_has_mpi(); waits; usleep(1000)) {
        waits = false;
        for (meeting *each = meetings; each; each = each->next) {
            int is_over;
            MPI_Test(&each->request, &is_over, MPI_STATUS_IGNORE);
            waits |= !is_over || each->roll.stays;
            if (is_over && each->roll.stays) {
                each->roll = (roll){.leaver = (uint64_t)each->ranks.rank + 1};
                call_roll(each->ranks.comm, &each->roll, &each->request);
            }
        }
    }
    return MPI_SUCCESS;
}

static aff_status open_meeting(MPI_Comm comm, aff_error *error) {
    aff_ranks ranks = aff_ranks_open_bare(comm);
    meeting *made = malloc(sizeof *made);
    if (aff_all_have_room(&ranks, made, "a simulation", error) != AFF_OK) {
        free(made);
        aff_ranks_close(&ranks);
        return AFF_FAILED;
    }
    if (!meetings) {
        int key;
        MPI_Comm_create_keyval(MPI_COMM_NULL_COPY_FN, leave_meetings, &key, NULL);
        MPI_Comm_set_attr(MPI_COMM_SELF, key, NULL);
    }
    *made = (meeting){ranks, .roll.stays = true, .request = MPI_REQUEST_NULL, .next = meetings};
    meetings = made;
    return AFF_OK;
}

static bool has_same_ranks(MPI_Comm one, MPI_Comm other) {
    int likeness;
    MPI_Comm_compare(one, other, &likeness);
    return likeness != MPI_UNEQUAL;
}

aff_status aff_api_join(MPI_Comm comm, aff_api_seat *seat, aff_error *error) {
    meeting *found = meetings;
    while (found && !has_same_ranks(found->ranks.comm, comm))
        found = found->next;
    if (!found) {
        AFF_TRY(open_meeting(comm, error));
        found = meetings;
    }
    AFF_TRY(aff_api_meet(found->ranks.comm, "creating a simulation", 0, &(aff_edits){0}, error));
    *seat = (aff_api_seat){found->ranks.comm, ++found->simulations};
    return AFF_OK;
}
