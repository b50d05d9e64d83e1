/* The public simulation's life: making it, stepping it and writing it. api_read.c reads it. */
#include "sim/api.h"

#include "domain/fields.h"
#include "sim/configure.h"
#include "tile/ambient.h"

#include <hdf5.h>
#include <inttypes.h>
#include <stdlib.h>

const char *aff_version(void) {
    return AFF_VERSION;
}

aff_status aff_simulation_check(const aff_simulation *simulation, aff_error *error) {
    if (simulation->is_lost)
        return aff_fail(error, AFF_FAILED, "a tick of this simulation failed, so it can only be destroyed");
    return AFF_OK;
}

aff_status aff_simulation_check_same(const aff_simulation *simulation, uint64_t arguments, const char *call,
                                     aff_error *error) {
    uint64_t most = aff_ranks_max(&simulation->ranks, arguments);
    uint64_t least = aff_ranks_min(&simulation->ranks, arguments);
    if (least != most)
        return aff_fail(error, AFF_BAD_INPUT, "%s is collective, but the ranks gave it different arguments",
                        call);
    return AFF_OK;
}

/* Reading a block's field is not collective, so every call that is leaves the fields ready. */
static aff_status ready_fields(aff_simulation *simulation, aff_status status, aff_error *error) {
    aff_sim *sim = simulation->sim;
    aff_status readied = aff_fields_prepare(sim->domain, aff_model_find_field(&sim->model, AFF_AMBIENT_FIELD),
                                            status == AFF_OK ? error : NULL);
    simulation->is_lost = readied != AFF_OK;
    return status == AFF_OK ? readied : status;
}

static aff_status check_mpi(MPI_Comm comm, aff_error *error) {
    int is_started = 0, is_over = 0;
    MPI_Initialized(&is_started);
    MPI_Finalized(&is_over);
    if (!is_started || is_over)
        return aff_fail(error, AFF_BAD_INPUT, "call MPI_Init_thread before aff_simulation_create");
    if (comm == MPI_COMM_NULL)
        return aff_fail(error, AFF_BAD_INPUT, "aff_simulation_create was given MPI_COMM_NULL");
    return AFF_OK;
}

static aff_status build(aff_simulation *simulation, const char *path, const char *const *overrides,
                        aff_error *error) {
    uint64_t hash = aff_hash_text(0, path);
    size_t count = 0;
    while (overrides && overrides[count])
        hash = aff_hash_text(aff_mix(hash), overrides[count++]);
    AFF_TRY(aff_simulation_check_same(simulation, hash, "aff_simulation_create", error));
    AFF_TRY(aff_sim_configure(&simulation->ranks, path, overrides, count, &simulation->settings, error));
    simulation->settings.keeps_tiles = true;
    AFF_TRY(aff_sim_create(&simulation->ranks, &simulation->settings, &simulation->sim, error));
    return ready_fields(simulation, AFF_OK, error);
}

aff_status aff_simulation_create(MPI_Comm comm, const char *path, const char *const *overrides,
                                 aff_simulation **simulation, aff_error *error) {
    *simulation = NULL;
    AFF_TRY(check_mpi(comm, error));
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
    /* store/ turns off HDF5's printing of errors. These macros give the host program its own setting back. */
    H5E_BEGIN_TRY {
        status = build(made, path, overrides, error);
    }
    H5E_END_TRY;
    if (status == AFF_OK)
        *simulation = made;
    else
        aff_simulation_destroy(made);
    return status;
}

void aff_simulation_destroy(aff_simulation *simulation) {
    if (!simulation)
        return;
    if (simulation->sim)
        aff_sim_destroy(simulation->sim);
    aff_config_free(&simulation->settings);
    aff_ranks_close(&simulation->ranks);
    free(simulation);
}

aff_status aff_simulation_step(aff_simulation *simulation, uint64_t ticks, aff_error *error) {
    AFF_TRY(aff_simulation_check(simulation, error));
    AFF_TRY(aff_simulation_check_same(simulation, ticks, "aff_simulation_step", error));
    if (ticks > AFF_MAX_TICKS - simulation->sim->counters.tick)
        return aff_fail(error, AFF_BAD_INPUT, "%" PRIu64 " more ticks would pass the limit of %" PRIu64,
                        ticks, AFF_MAX_TICKS);
    for (uint64_t taken = 0; taken < ticks; taken++) {
        bool stop = false;
        aff_status status = aff_sim_tick(simulation->sim, &stop, error);
        simulation->is_lost = status != AFF_OK;
        AFF_TRY(status);
    }
    return ready_fields(simulation, AFF_OK, error);
}

aff_status aff_simulation_snapshot(aff_simulation *simulation, const char *path, aff_error *error) {
    AFF_TRY(aff_simulation_check(simulation, error));
    AFF_TRY(aff_simulation_check_same(simulation, aff_hash_text(0, path), "aff_simulation_snapshot", error));
    aff_status status;
    H5E_BEGIN_TRY {
        status = aff_sim_write(simulation->sim, path, NULL, false, error);
    }
    H5E_END_TRY;
    return ready_fields(simulation, status, error);
}
