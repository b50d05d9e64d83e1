/* Making the public simulation, and destroying it. */
#include "api/values.h"
#include "sim/configure.h"

#include <hdf5.h>
#include <stdlib.h>

const char *aff_version(void) {
    return AFF_VERSION;
}

static aff_status check_mpi(MPI_Comm comm, aff_error *error) {
    int is_started = 0, joins_two_groups = 0;
    MPI_Initialized(&is_started);
    if (!is_started)
        return aff_fail(error, AFF_BAD_INPUT, "call MPI_Init_thread before aff_simulation_create");
    AFF_TRY(aff_api_check_mpi(error));
    if (comm == MPI_COMM_NULL)
        return aff_fail(error, AFF_BAD_INPUT, "a simulation was given MPI_COMM_NULL");
    MPI_Comm_test_inter(comm, &joins_two_groups);
    return joins_two_groups ? aff_fail(error, AFF_BAD_INPUT, "a simulation was given an intercommunicator")
                            : AFF_OK;
}

static bool list_field(aff_simulation *simulation, const char *mesh) {
    const char *name = aff_api_keep(simulation, strdup(mesh));
    return name && aff_buffer_append(&simulation->field_names, (const void *)&name, sizeof name);
}

static bool list_fields(aff_simulation *simulation) {
    const aff_model *model = &simulation->sim->model;
    bool has_room = list_field(simulation, "count");
    for (const aff_region_field *row = model->fields; row < model->fields + model->field_count; row++)
        for (size_t i = 0; i < row->mesh_count; i++)
            has_room = has_room && (row->meshes[i].is_private || list_field(simulation, row->meshes[i].name));
    return has_room;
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
    AFF_TRY(aff_api_source_open(source, ranks, path, text, overrides, error));
    AFF_TRY(aff_sim_adopt(ranks, aff_api_parse(source, settings, error), settings, error));
    settings->keeps_tiles = simulation->has_blocks;
    AFF_TRY(aff_sim_create(ranks, settings, &simulation->sim, error));
    aff_api_stamp_files(source, settings);
    const bool has_room = aff_api_list_columns(simulation) && list_fields(simulation);
    AFF_TRY(aff_all_have_room(ranks, has_room, "a simulation", error));
    return aff_api_leave(simulation, AFF_OK, error);
}

static void destroy(aff_simulation *simulation) {
    aff_sim_destroy(simulation->sim);
    if (simulation->latest)
        aff_config_free(simulation->latest);
    free(simulation->latest);
    aff_config_free(&simulation->settings);
    aff_api_source_close(&simulation->source);
    aff_buffer_free_strings(&simulation->names);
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
