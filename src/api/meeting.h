/*
 * Where the ranks find out whether they are making the same call. A host's simulations on the same ranks all
 * meet on one communicator, and so do their creation and the end of MPI. A rank that makes a call alone
 * therefore meets the others at whatever they do next.
 */
#ifndef AFF_API_MEETING_H
#define AFF_API_MEETING_H

#include "ranks/ranks.h"

/** Ranks combine these by taking the largest of each word. */
typedef struct aff_edits {
    uint64_t any, positions, slow_speeds, added;
    uint64_t weight_bits; /* of the largest that was set */
} aff_edits;

/** Where a simulation's ranks compare their calls, and its number among those that meet there. */
typedef struct aff_api_seat {
    MPI_Comm comm;
    uint64_t number;
} aff_api_seat;

/** Collective. Seats a host's new simulation with its others on the same ranks. */
aff_status aff_api_join(MPI_Comm comm, aff_api_seat *seat, aff_error *error);

/** Collective. Combines the edits, and refuses a call or a hash that differs between the ranks. */
aff_status aff_api_meet(MPI_Comm comm, const char *call, uint64_t hash, aff_edits *edits, aff_error *error);

/** Says that a thread is stuck inside MPI, so that no simulation can be used or freed any more. */
void aff_api_strand(void);

/** Whether MPI may be called. */
bool aff_api_has_mpi(void);

/** Refuses if it may not. */
aff_status aff_api_check_mpi(aff_error *error);

#endif
