/* The public simulation's life: making it, keeping it sound between calls, stepping it and writing it. */
#include "api/simulation.h"

#include "core/suggest.h"
#include "domain/fields.h"
#include "domain/listing.h"
#include "domain/rehome.h"
#include "sim/configure.h"
#include "sim/rebalance.h"
#include "tile/ambient.h"

#include <hdf5.h>
#include <inttypes.h>
#include <stdlib.h>

/* A change that brings more than this part of the afflates to new tiles is followed by balancing. */
enum { WORTH_BALANCING = 8 };

static bool is_stranded;

const char *aff_version(void) {
    return AFF_VERSION;
}

void aff_api_strand(void) {
    is_stranded = true;
}

bool aff_api_has_mpi(void) {
    int is_over = is_stranded;
    if (!is_over)
        MPI_Finalized(&is_over);
    return !is_over;
}

static aff_status check_has_mpi(aff_error *error) {
    return aff_api_has_mpi() ? AFF_OK
                             : aff_fail(error, AFF_FAILED, "MPI cannot be used any more, since %s",
                                        is_stranded ? "a failed write left it waiting" : "it was finalized");
}

aff_status aff_api_check(const aff_simulation *simulation, aff_error *error) {
    if (simulation->is_lost)
        return aff_fail(error, AFF_FAILED,
                        "a tick or a change of this simulation failed, so it can only be %s",
                        simulation->has_blocks ? "destroyed" : "closed");
    return check_has_mpi(error);
}

aff_status aff_api_risk(aff_simulation *simulation, aff_status status) {
    simulation->is_lost |= status != AFF_OK;
    return status;
}

uint64_t aff_api_hash(const aff_simulation *simulation, uint64_t hash, const void *bytes, size_t size) {
    uint64_t sum = size;
    for (size_t at = 0; simulation->ranks.size > 1 && at < size; at += sizeof sum) {
        uint64_t word = 0;
        if (size - at >= sizeof word)
            memcpy(&word, (const char *)bytes + at, sizeof word);
        else
            memcpy(&word, (const char *)bytes + at, size - at);
        sum += aff_mix(word + at * UINT64_C(0x9e3779b97f4a7c15));
    }
    return aff_mix(hash) + sum;
}

void aff_api_merge(const aff_simulation *simulation, void *bytes, size_t size) {
    const aff_ranks *ranks = &simulation->ranks;
    const size_t most = 1 << 22;
    for (size_t done = 0; ranks->size > 1 && done < size; done += most)
        MPI_Allreduce(MPI_IN_PLACE, (char *)bytes + done, (int)AFF_MIN(size - done, most), MPI_UINT8_T,
                      MPI_BOR, ranks->comm);
}

const char *aff_api_keep(aff_simulation *simulation, char *name) {
    if (name && aff_buffer_append(&simulation->names, (const void *)&name, sizeof name))
        return name;
    free(name);
    return NULL;
}

aff_status aff_api_refuse_name(const aff_simulation *simulation, const char *kind, const char *name,
                               const char *(*name_at)(const aff_simulation *, size_t), aff_error *error) {
    aff_suggestion guess = {.typed = name};
    for (size_t i = 0; name_at(simulation, i); i++)
        aff_suggestion_offer(&guess, name_at(simulation, i));
    return guess.nearest
               ? aff_fail(error, AFF_BAD_INPUT, "the model has no %s named '%s'; did you mean '%s'?", kind,
                          name, guess.nearest)
               : aff_fail(error, AFF_BAD_INPUT, "the model has no %s named '%s'", kind, name);
}

static aff_status follow_edits(aff_simulation *simulation, aff_edits edits, aff_error *error) {
    aff_sim *sim = simulation->sim;
    aff_domain *domain = sim->domain;
    uint64_t moved = 0;
    AFF_TRY(edits.positions ? aff_domain_rehome(domain, &moved, error) : aff_domain_settle(domain, error));
    aff_fields_forget(domain);
    if (sim->settings->balance_every > 0 && moved + edits.added > sim->counters.afflates / WORTH_BALANCING)
        AFF_TRY(aff_sim_rebalance(sim, error));
    float weight;
    memcpy(&weight, &(uint32_t){(uint32_t)edits.weight_bits}, sizeof weight);
    sim->counters.largest_weight = AFF_MAX(sim->counters.largest_weight, weight);
    if (edits.slow_speeds)
        return aff_api_reform(simulation, sim->configured, true, error);
    AFF_TRY(aff_fields_start(domain, sim->counters.tick, sim->counters.largest_weight, error));
    return aff_globals_renew(domain, sim->globals, &sim->globals, error);
}

/* Reading a block's field is not collective, so every call that is leaves the fields ready. */
static aff_status catch_up(aff_simulation *simulation, aff_edits edits, aff_error *error) {
    simulation->edits = (aff_edits){0};
    if (edits.any) {
        simulation->known = 0;
        /* AFF_BAD_INPUT would say that nothing has changed. */
        if (aff_api_risk(simulation, follow_edits(simulation, edits, error)) != AFF_OK)
            return aff_fail(error, AFF_FAILED, "%s", aff_error_message(error));
    }
    if (!simulation->has_blocks)
        return AFF_OK;
    aff_sim *sim = simulation->sim;
    return aff_api_risk(
        simulation,
        aff_fields_prepare(sim->domain, aff_model_find_field(&sim->model, AFF_AMBIENT_FIELD), error));
}

aff_status aff_api_enter(aff_simulation *simulation, const char *call, uint64_t arguments, aff_error *error) {
    AFF_TRY(aff_api_check(simulation, error));
    aff_edits edits = simulation->edits;
    if (simulation->ranks.size > 1)
        AFF_TRY(aff_api_meet(simulation->seat.comm, call, aff_mix(arguments) + simulation->seat.number,
                             &edits, error));
    return edits.any ? catch_up(simulation, edits, error) : AFF_OK;
}

aff_status aff_api_leave(aff_simulation *simulation, aff_status status, aff_error *error) {
    if (simulation->is_lost)
        return status;
    aff_edits edits = simulation->edits;
    MPI_Allreduce(MPI_IN_PLACE, &edits, sizeof edits / sizeof(uint64_t), MPI_UINT64_T, MPI_MAX,
                  simulation->ranks.comm);
    const aff_status caught_up = catch_up(simulation, edits, status == AFF_OK ? error : NULL);
    return status == AFF_OK ? caught_up : status;
}

aff_status aff_simulation_agree(aff_simulation *simulation, const char *subject, aff_error *error) {
    return aff_api_enter(simulation, subject, 0, error);
}

static aff_status check_mpi(MPI_Comm comm, aff_error *error) {
    int is_started = 0, joins_two_groups = 0;
    MPI_Initialized(&is_started);
    if (!is_started)
        return aff_fail(error, AFF_BAD_INPUT, "call MPI_Init_thread before aff_simulation_create");
    AFF_TRY(check_has_mpi(error));
    if (comm == MPI_COMM_NULL)
        return aff_fail(error, AFF_BAD_INPUT, "a simulation was given MPI_COMM_NULL");
    MPI_Comm_test_inter(comm, &joins_two_groups);
    return joins_two_groups ? aff_fail(error, AFF_BAD_INPUT, "a simulation was given an intercommunicator")
                            : AFF_OK;
}

static bool copy_source(aff_api_source *source, const char *path, const char *text,
                        const char *const *overrides) {
    for (; overrides && overrides[source->given]; source->given++) {
        char **copy = (char **)aff_buffer_extend(&source->overrides, sizeof *copy);
        if (!copy || !(*copy = strdup(overrides[source->given])))
            return false;
    }
    source->path = strdup(path ? path : "<text>");
    return source->path && (path || aff_buffer_append(&source->text, text, strlen(text)));
}

aff_status aff_api_parse(const aff_api_source *source, aff_settings *settings, aff_error *error) {
    return aff_config_parse_driven(source->path, (aff_config_bases){source->full_path, source->folder},
                                   source->text.bytes, source->text.size,
                                   (const char *const *)source->overrides.bytes,
                                   source->overrides.size / sizeof(char *), settings, error);
}

static aff_status build(aff_simulation *simulation, const char *path, const char *text,
                        const char *const *overrides, aff_error *error) {
    aff_ranks *ranks = &simulation->ranks;
    aff_api_source *source = &simulation->source;
    aff_settings *settings = &simulation->settings;
    uint64_t hash = aff_hash_text(path != NULL, path ? path : text);
    for (size_t i = 0; overrides && overrides[i]; i++)
        hash = aff_hash_text(aff_mix(hash), overrides[i]);
    AFF_TRY(aff_api_enter(simulation, "creating a simulation", hash, error));
    const bool is_copied = copy_source(source, path, text, overrides),
               is_anchored = aff_api_anchor(simulation);
    AFF_TRY(aff_ranks_agree(
        ranks, is_copied && is_anchored ? AFF_OK : aff_out_of_memory(error, "the configuration"), error));
    if (path)
        AFF_TRY(aff_sim_read_configuration(ranks, path, &source->text, error));
    AFF_TRY(aff_sim_adopt(ranks, aff_api_parse(source, settings, error), settings, error));
    settings->keeps_tiles = simulation->has_blocks;
    AFF_TRY(aff_sim_create(ranks, settings, &simulation->sim, error));
    aff_api_stamp_files(simulation);
    const bool has_room = aff_api_list_columns(simulation) && aff_api_list_fields(simulation);
    AFF_TRY(aff_ranks_agree(ranks, has_room ? AFF_OK : aff_out_of_memory(error, "a simulation"), error));
    return aff_api_leave(simulation, AFF_OK, error);
}

static void free_strings(aff_buffer *strings) {
    for (size_t i = 0; i < strings->size / sizeof(char *); i++)
        free(((char **)strings->bytes)[i]);
    aff_buffer_free(strings);
}

static void destroy(aff_simulation *simulation) {
    aff_sim_destroy(simulation->sim);
    if (simulation->latest)
        aff_config_free(simulation->latest);
    free(simulation->latest);
    aff_config_free(&simulation->settings);
    free(simulation->source.path);
    free(simulation->source.folder);
    free(simulation->source.full_path);
    aff_buffer_free(&simulation->source.text);
    free_strings(&simulation->source.overrides);
    free_strings(&simulation->names);
    aff_buffer_free(&simulation->field_names);
    aff_buffer_free(&simulation->statistics.observed);
    aff_ranks_close(&simulation->ranks);
    free(simulation);
}

aff_status aff_api_create(MPI_Comm comm, const char *path, const char *text, const char *const *overrides,
                          bool has_blocks, aff_simulation **simulation, aff_error *error) {
    *simulation = NULL;
    AFF_TRY(check_mpi(comm, error));
    aff_api_seat seat = {0};
    if (!has_blocks)
        AFF_TRY(aff_api_join(comm, &seat, error));
    aff_ranks ranks;
    aff_status status = aff_ranks_open(&ranks, comm, error);
    aff_simulation *made = calloc(1, sizeof *made);
    status = aff_ranks_agree(&ranks, made ? status : aff_out_of_memory(error, "a simulation"), error);
    if (status != AFF_OK) {
        free(made);
        aff_ranks_close(&ranks);
        return status;
    }
    made->ranks = ranks;
    made->seat = has_blocks ? (aff_api_seat){ranks.comm, 0} : seat;
    made->has_blocks = has_blocks;
    /* store/ turns off HDF5's printing of errors. These macros give the host program its own setting back. */
    H5E_BEGIN_TRY {
        status = build(made, path, text, overrides, error);
    }
    H5E_END_TRY;
    if (status == AFF_OK)
        *simulation = made;
    else
        destroy(made);
    return status;
}

aff_status aff_simulation_create(MPI_Comm comm, const char *path, const char *const *overrides,
                                 aff_simulation **simulation, aff_error *error) {
    return aff_api_create(comm, path, "", overrides, true, simulation, error);
}

aff_status aff_simulation_create_from_text(MPI_Comm comm, const char *text, const char *const *overrides,
                                           aff_simulation **simulation, aff_error *error) {
    return aff_api_create(comm, NULL, text, overrides, true, simulation, error);
}

void aff_simulation_destroy(aff_simulation *simulation) {
    if (simulation && aff_api_has_mpi())
        destroy(simulation);
}

int aff_simulation_is_finished(const aff_simulation *simulation) {
    return aff_globals_are_finished(simulation->sim->globals);
}

aff_status aff_api_step(aff_simulation *simulation, uint64_t ticks, aff_api_wish *wish, void *context,
                        aff_error *error) {
    AFF_TRY(aff_api_enter(simulation, "stepping", ticks, error));
    if (ticks > AFF_MAX_TICKS - simulation->sim->counters.tick)
        return aff_fail(error, AFF_BAD_INPUT, "%" PRIu64 " more ticks would pass the limit of %" PRIu64,
                        ticks, AFF_MAX_TICKS);
    for (bool stops = false; ticks > 0 && !stops && !aff_simulation_is_finished(simulation); ticks--) {
        stops = wish && wish(context);
        simulation->known = 0;
        AFF_TRY(aff_api_risk(simulation, aff_sim_tick(simulation->sim, &stops, error)));
    }
    return catch_up(simulation, (aff_edits){0}, error);
}

aff_status aff_simulation_step(aff_simulation *simulation, uint64_t ticks, aff_error *error) {
    return aff_api_step(simulation, ticks, NULL, NULL, error);
}

aff_status aff_api_write(aff_simulation *simulation, const char *path, aff_error *error) {
    const aff_ranks *ranks = &simulation->ranks;
    AFF_TRY(aff_ranks_agree(ranks, ranks->rank == 0 ? aff_api_spare_inputs(simulation, path, error) : AFF_OK,
                            error));
    aff_status status;
    H5E_BEGIN_TRY {
        status = aff_sim_write(simulation->sim, path, NULL, !simulation->has_blocks, error);
    }
    H5E_END_TRY;
    return aff_api_leave(simulation, status, error);
}

aff_status aff_simulation_snapshot(aff_simulation *simulation, const char *path, aff_error *error) {
    AFF_TRY(aff_api_enter(simulation, "writing a snapshot", aff_hash_text(0, path), error));
    return aff_api_write(simulation, path, error);
}
