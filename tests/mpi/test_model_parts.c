/* Columns, fields and stages that are added from outside the engine, against plain loops over the whole
 * space. */
#include "ambient/sums.h"
#include "mesh/stencil.h"
#include "store/reader.h"
#include "support/harness.h"
#include "support/simulation.h"

#include <stdlib.h>
#include <unistd.h>

enum { SIDE_X = 13, SIDE_Y = 10, REGIONS = SIDE_X * SIDE_Y, AFFLATES = 600, TICKS = 9, SPARE_COLUMNS = 40 };

static const char drifters[] = "[space]\nregions = 13 10\nboundary = periodic reflect\n"
                               "[run]\nticks = 9\nbalance_every = 2\ntile_regions = 8\n"
                               "[population.a]\ncount = 600\nshape = sphere\ncentre = 3 3\nsize = 3\n";

/* The part adds these, in order. */
enum { SMELT = AFF_BASE_COLUMNS };
static int visitors_field, scent_field;

static aff_status count_visitors(const aff_field_work *work, aff_error *error) {
    (void)error;
    for (uint32_t region = 0; region < work->tile->links.regions; region++)
        work->values[region] = (float)work->tile->links.region_count[region];
    return AFF_OK;
}

/* Half of the scent comes from the region before along x, and half from the one after along y. */
static aff_status spread_scent(const aff_field_work *work, aff_error *error) {
    const aff_stencil scent =
        aff_stencil_load_reaching(work, (aff_stencil_request){scent_field, 1, .reach = 1});
    if (!scent.origin)
        return aff_out_of_memory(error, "scent");
    for (uint32_t y = 0; y < work->tile->box.extent[1]; y++)
        for (uint32_t x = 0; x < work->tile->box.extent[0]; x++) {
            const float *here = aff_stencil_row(&scent, y, 0) + x;
            uint32_t region = aff_grid_local_region(work->tile->grid, x, y, 0);
            work->values[region] =
                (here[-1] + here[scent.strides[1]]) / 2 + work->fields[visitors_field][region];
        }
    return AFF_OK;
}

static void smell(void *context, aff_batch *batch, aff_buffer *scratch) {
    (void)context, (void)scratch;
    float *smelt = (float *)aff_tile_column(batch->tile, SMELT) + batch->first;
    for (uint32_t i = 0; i < batch->count; i++)
        smelt[i] += batch->fields[scent_field][batch->region[i]];
}

static aff_status join_scent(aff_model *model, const aff_settings *settings, aff_error *error) {
    (void)settings;
    static char names[SPARE_COLUMNS][24];
    static const aff_field_mesh mesh = {.name = "scent"};
    static aff_field_input inputs[2];
    static aff_use uses[2];
    AFF_TRY(aff_layout_add(&model->layout, "smelt", AFF_F32, true, error));
    for (int i = 0; i < SPARE_COLUMNS; i++) {
        snprintf(names[i], sizeof names[i], "spare%d", i);
        AFF_TRY(aff_layout_add(&model->layout, names[i], (aff_type)(i % 5), true, error));
    }
    visitors_field = model->field_count;
    scent_field = visitors_field + 1;
    inputs[0] = (aff_field_input){visitors_field, AFF_OWN_REGIONS};
    inputs[1] = (aff_field_input){scent_field, AFF_WITH_HALO};
    uses[0] = (aff_use){AFF_READS_FIELD, scent_field};
    uses[1] = (aff_use){AFF_WRITES_COLUMN, SMELT};
    const aff_region_field visitors = {
        .name = "visitors", .kind = AFF_SUMMED, .components = 1, .compute = count_visitors};
    const aff_region_field scent = {.name = "scent",
                                    .kind = AFF_EVOLVING,
                                    .components = 1,
                                    .compute = spread_scent,
                                    .inputs = inputs,
                                    .input_count = 2,
                                    .meshes = &mesh,
                                    .mesh_count = 1};
    AFF_TRY(aff_model_add_field(model, visitors, error));
    AFF_TRY(aff_model_add_field(model, scent, error));
    return aff_model_add_stage(
        model, (aff_stage){.moment = AFF_TO_UPDATE, .uses = uses, .use_count = 2, .apply = smell}, error);
}

/* By id - 1, joined over the ranks by adding up their bits. */
typedef struct crowd {
    struct {
        uint32_t region;
        float smelt;
    } afflates[AFFLATES];
} crowd;

static crowd gather(const aff_trial *trial) {
    crowd all = {0};
    const aff_domain *domain = trial->sim->domain;
    for (const aff_tile *tile = domain->tiles; tile < domain->tiles + domain->tile_count; tile++)
        for (aff_slot slot = 0; slot < tile->count; slot++) {
            uint32_t x = (uint32_t)aff_grid_from_fixed(tile->grid, 0, tile->afflates.position[0][slot]);
            uint32_t y = (uint32_t)aff_grid_from_fixed(tile->grid, 1, tile->afflates.position[1][slot]);
            all.afflates[tile->afflates.id[slot] - 1].region = y * SIDE_X + x;
            all.afflates[tile->afflates.id[slot] - 1].smelt = ((float *)aff_tile_column(tile, SMELT))[slot];
        }
    aff_ranks_sum(&trial->ranks, (void *)&all, sizeof all / sizeof(uint64_t));
    return all;
}

static void take_plain_tick(const crowd *all, float scent[REGIONS], float smelt[AFFLATES]) {
    float visitors[REGIONS] = {0};
    for (int i = 0; i < AFFLATES; i++) {
        smelt[i] += scent[all->afflates[i].region];
        visitors[all->afflates[i].region]++;
    }
    float next[REGIONS];
    for (int y = 0; y < SIDE_Y; y++)
        for (int x = 0; x < SIDE_X; x++)
            next[y * SIDE_X + x] = (scent[y * SIDE_X + (x + SIDE_X - 1) % SIDE_X] +
                                    scent[AFF_MIN(y + 1, SIDE_Y - 1) * SIDE_X + x]) /
                                       2 +
                                   visitors[y * SIDE_X + x];
    memcpy(scent, next, sizeof next);
}

static void check_stored(const char *path, const float scent[REGIONS], aff_error *error) {
    aff_snapshot snapshot;
    float stored[REGIONS] = {0};
    CU_ASSERT(aff_snapshot_open(&snapshot, path, error) == AFF_OK &&
              aff_snapshot_verify(&snapshot, error) == AFF_OK &&
              aff_snapshot_read_mesh(&snapshot, "scent", &(aff_box){{0}, {SIDE_X, SIDE_Y, 1}}, stored,
                                     error) == AFF_OK);
    CU_ASSERT_EQUAL(snapshot.layout.count, AFF_BASE_COLUMNS + 1 + SPARE_COLUMNS);
    for (int region = 0; region < REGIONS; region++)
        CU_ASSERT(stored[region] == scent[region]);
    aff_snapshot_close(&snapshot);
}

static void restart(aff_trial *trial, const float scent[REGIONS], bool as_branch) {
    char path[] = "/tmp/afflate-test-XXXXXX";
    if (trial->ranks.rank == 0)
        close(mkstemp(path));
    MPI_Bcast(path, sizeof path, MPI_CHAR, 0, MPI_COMM_WORLD);
    uint64_t digest = aff_domain_digest(trial->sim->domain);
    CU_ASSERT_FATAL(aff_sim_write(trial->sim, path, NULL, true, &trial->error) == AFF_OK);
    check_stored(path, scent, &trial->error);
    aff_sim_destroy(trial->sim);
    trial->settings.tile_regions = 2;
    bool damaged = false;
    if (as_branch)
        trial->settings.start = strdup(path);
    aff_status status =
        as_branch
            ? aff_sim_create(&trial->ranks, &trial->settings, &trial->sim, &trial->error)
            : aff_sim_restore(&trial->ranks, &trial->settings, path, &trial->sim, &damaged, &trial->error);
    CU_ASSERT_FATAL(status == AFF_OK);
    CU_ASSERT_EQUAL(aff_domain_digest(trial->sim->domain), digest);
    if (trial->ranks.rank == 0)
        unlink(path);
}

static void added_parts_migrate_balance_and_restart(void) {
    aff_trial trial;
    CU_ASSERT_FATAL(trial_start_with(&trial, drifters, NULL, join_scent));
    float scent[REGIONS] = {0};
    float smelt[AFFLATES] = {0};
    for (int tick = 0; tick < TICKS; tick++) {
        const crowd all = gather(&trial);
        take_plain_tick(&all, scent, smelt);
        CU_ASSERT_FATAL(trial_tick(&trial) == AFF_OK);
        if (tick == TICKS / 3 || tick == 2 * TICKS / 3)
            restart(&trial, scent, tick > TICKS / 2);
    }
    const crowd all = gather(&trial);
    for (int i = 0; i < AFFLATES; i++)
        CU_ASSERT(all.afflates[i].smelt == smelt[i] && smelt[i] > 0);

    uint64_t digest = aff_domain_digest(trial.sim->domain);
    if (trial.ranks.rank == 0)
        trial.sim->domain->tiles[0].fields[scent_field].now[0] += 1;
    CU_ASSERT_NOT_EQUAL(aff_domain_digest(trial.sim->domain), digest);
    trial_end(&trial);
}

static bool holds_sums(const aff_trial *trial) {
    const aff_domain *domain = trial->sim->domain;
    int field = aff_model_find_field(domain->model, AFF_SUMS_FIELD);
    return aff_ranks_max(&trial->ranks, domain->tile_count > 0 && domain->tiles[0].fields[field].now);
}

static void only_what_is_read_is_made(void) {
    static const struct {
        const char *overrides[3];
        bool has_sums;
        int columns; /* that the neighbours see */
    } cases[] = {
        {{"rules.scatter=0.1"}, false, 0},
        {{"rules.slowing=0.1"}, true, 0},
        {{"ambient.sampling=neighbours"}, false, 0},
        {{"ambient.sampling=neighbours", "rules.alignment=0.1"}, false, 8},
    };
    for (size_t i = 0; i < AFF_COUNT_OF(cases); i++) {
        aff_trial trial;
        CU_ASSERT_FATAL(trial_start(&trial, drifters, cases[i].overrides));
        CU_ASSERT_FATAL(trial_tick(&trial) == AFF_OK);
        CU_ASSERT_EQUAL(holds_sums(&trial), cases[i].has_sums);
        CU_ASSERT_EQUAL(aff_last_pass(&trial.sim->model.passes)->published.count, cases[i].columns);
        trial_end(&trial);
    }
}

CU_TestInfo tests[] = {TEST(added_parts_migrate_balance_and_restart), TEST(only_what_is_read_is_made),
                       CU_TEST_INFO_NULL};
