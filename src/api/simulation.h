/*
 * What lies behind the public aff_simulation. A collective call begins with aff_api_enter and ends with
 * aff_api_leave. A call that changes the state notes what it did in `edits`, and either of those then brings
 * all that follows from the state up to date.
 */
#ifndef AFF_API_SIMULATION_H
#define AFF_API_SIMULATION_H

#include "domain/statistics.h"
#include "sim/sim.h"

#include <afflate/afflate.h>

/** Ranks combine these by taking the largest of each word. */
typedef struct aff_edits {
    uint64_t any, positions, slow_speeds, added;
    uint64_t weight_bits; /* of the largest that was set */
} aff_edits;

enum { AFF_MOST_API_COLUMNS = 7 + AFF_FORMULA_MAX_ATTRIBUTES + 1 + AFF_FORMULA_MAX_BOND_VALUES };
enum { AFF_MOST_MODEL_FILES = 3 + AFF_MAX_POPULATIONS + AFF_FORMULA_MAX_FIELDS };

/** What the settings are parsed from, again whenever a parameter is set. */
typedef struct aff_api_source {
    char *path;
    char *folder, *full_path; /* the current one at creation, with its slash, and `path` from the root */
    aff_buffer text;
    aff_buffer overrides; /* strings to free: the host's, and then one for each parameter that was set */
    size_t given;         /* the number of the host's */
    uint64_t stamps[AFF_MOST_MODEL_FILES]; /* see aff_api_changed_file */
} aff_api_source;

/** Where a simulation's ranks compare their calls, and its number among those that meet there. */
typedef struct aff_api_seat {
    MPI_Comm comm;
    uint64_t number;
} aff_api_seat;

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

/** Collective. Seats a host's new simulation with its others on the same ranks. */
aff_status aff_api_join(MPI_Comm comm, aff_api_seat *seat, aff_error *error);

/** Collective. Combines the edits, and refuses a call or a hash that differs between the ranks. */
aff_status aff_api_meet(MPI_Comm comm, const char *call, uint64_t hash, aff_edits *edits, aff_error *error);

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

/** Says that a thread is stuck inside MPI, so that no simulation can be used or freed any more. */
void aff_api_strand(void);

/** Whether MPI may be called. */
bool aff_api_has_mpi(void);

/* The other files' shares of creating. They return false when memory is short. */

bool aff_api_list_columns(aff_simulation *simulation);
bool aff_api_list_fields(aff_simulation *simulation);

/** Collective. Fixes where the source's relative paths start, since the host may change its folder. */
bool aff_api_anchor(aff_simulation *simulation);

void aff_api_stamp_files(aff_simulation *simulation);

/** A file that building the model reads, and that this rank does not find as it was stamped, or NULL. */
const char *aff_api_changed_file(const aff_simulation *simulation);

/** Refuses a path that leads to one of the simulation's inputs. */
aff_status aff_api_spare_inputs(const aff_simulation *simulation, const char *path, aff_error *error);

/** Parses the source, with all its overrides. Free the settings afterwards, on failure too. */
aff_status aff_api_parse(const aff_api_source *source, aff_settings *settings, aff_error *error);

/** Collective. aff_sim_reform, unless such a file has changed. */
aff_status aff_api_reform(aff_simulation *simulation, const aff_settings *settings, bool has_slow_afflates,
                          aff_error *error);

#endif
