/* Keeping the public simulation sound between calls, stepping it and writing it. */
#include "api/simulation.h"

#include "core/suggest.h"
#include "domain/fields.h"
#include "domain/listing.h"
#include "domain/rehome.h"
#include "sim/rebalance.h"
#include "tile/ambient.h"

#include <hdf5.h>
#include <inttypes.h>
#include <stdlib.h>

/* A change that brings more than this part of the afflates to new tiles is followed by balancing. */
enum { WORTH_BALANCING = 8 };

aff_status aff_api_check(const aff_simulation *simulation, aff_error *error) {
    if (simulation->is_lost)
        return aff_fail(error, AFF_FAILED,
                        "a tick or a change of this simulation failed, so it can only be %s",
                        simulation->has_blocks ? "destroyed" : "closed");
    return aff_api_check_mpi(error);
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

aff_status aff_api_reform(aff_simulation *simulation, const aff_settings *settings, bool has_slow_afflates,
                          aff_error *error) {
    const char *changed = aff_api_changed_file(&simulation->source, &simulation->settings);
    AFF_TRY(aff_ranks_agree(&simulation->ranks,
                            changed ? aff_fail(error, AFF_BAD_INPUT,
                                               "the model must be built again, but %s has changed or is gone",
                                               changed)
                                    : AFF_OK,
                            error));
    aff_status status;
    H5E_BEGIN_TRY {
        status = aff_sim_reform(&simulation->sim, settings, has_slow_afflates, error);
    }
    H5E_END_TRY;
    simulation->known = 0;
    return status;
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
    AFF_TRY(AFF_ON_FIRST_RANK(
        ranks, aff_api_spare_inputs(&simulation->source, &simulation->settings, path, error), error));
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
