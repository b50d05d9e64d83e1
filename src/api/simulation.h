/*
 * What lies behind the public aff_simulation. A collective call begins with aff_api_enter and ends with
 * aff_api_leave. A call that changes the state notes what it did in `edits`, and either of those then brings
 * all that follows from the state up to date.
 */
#ifndef AFF_API_SIMULATION_H
#define AFF_API_SIMULATION_H

#include "api/meeting.h"
#include "api/source.h"
#include "domain/statistics.h"
#include "sim/sim.h"

#include <afflate/afflate.h>

enum { AFF_MOST_API_COLUMNS = 7 + AFF_FORMULA_MAX_ATTRIBUTES + 1 + AFF_FORMULA_MAX_BOND_VALUES };

struct aff_simulation {
    aff_ranks ranks;
    aff_api_seat seat;
    aff_api_source source;
    aff_settings settings; /* the first, which have the names that calls return */
    aff_settings *latest;  /* NULL until a parameter is set */
    aff_sim *sim;
    aff_buffer names; /* other strings that calls return, to free */
    aff_column_form columns[AFF_MOST_API_COLUMNS];
    size_t column_count;
    aff_buffer field_names; /* some of `names` */
    aff_edits edits;
    aff_statistics statistics;
    unsigned known;  /* the aff_stats_needs that those meet for the current state */
    bool has_blocks; /* every collective call leaves them ready to be read, which ends the neighbour lists */
    bool is_lost;    /* a tick or a change failed part of the way through */
};

/** Collective. Takes `text` if `path` is NULL. */
aff_status aff_api_create(MPI_Comm comm, const char *path, const char *text, const char *const *overrides,
                          bool has_blocks, aff_simulation **simulation, aff_error *error);

/** Refuses a simulation whose state is lost. The answer is the same on every rank. */
aff_status aff_api_check(const aff_simulation *simulation, aff_error *error);

/** Collective. aff_api_check, and then a meeting. `call` is in words, as "stepping"; `arguments` is a hash.
 */
aff_status aff_api_enter(aff_simulation *simulation, const char *call, uint64_t arguments, aff_error *error);

/** Collective. Returns `status`, which all ranks share, unless that is AFF_OK and it fails itself. */
aff_status aff_api_leave(aff_simulation *simulation, aff_status status, aff_error *error);

/** Passes on the status of work that leaves the state lost if it fails. */
aff_status aff_api_risk(aff_simulation *simulation, aff_status status);

/** Folds bytes into the hash of a call's arguments. A lone rank has no need to. */
uint64_t aff_api_hash(const aff_simulation *simulation, uint64_t hash, const void *bytes, size_t size);

/** Collective. Gives every rank the bytes that any has set, where the others have zeros. */
void aff_api_merge(const aff_simulation *simulation, void *bytes, size_t size);

/** Takes over a string, and returns it. NULL if it is NULL or memory is short. */
const char *aff_api_keep(aff_simulation *simulation, char *name);

/** Refuses a name, and offers the nearest that `name_at` gives before its first NULL. */
aff_status aff_api_refuse_name(const aff_simulation *simulation, const char *kind, const char *name,
                               const char *(*name_at)(const aff_simulation *, size_t), aff_error *error);

/** Says whether this rank wishes to stop after the next tick. */
typedef bool aff_api_wish(void *context);

/** Collective. aff_simulation_step, which also stops when any rank wishes to. `wish` may be NULL. */
aff_status aff_api_step(aff_simulation *simulation, uint64_t ticks, aff_api_wish *wish, void *context,
                        aff_error *error);

/** Collective, once the call is entered. */
aff_status aff_api_write(aff_simulation *simulation, const char *path, aff_error *error);

/* The other files' shares of creating. They return false when memory is short. */

/** Collective. aff_sim_reform, unless one of the model's files has changed. */
aff_status aff_api_reform(aff_simulation *simulation, const aff_settings *settings, bool has_slow_afflates,
                          aff_error *error);

#endif
