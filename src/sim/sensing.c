#include "sim/sensing.h"

#include "domain/faults.h"
#include "domain/ghosts.h"
#include "sim/tile_work.h"
#include "sim/worker_state.h"

enum { LINE_WORDS = AFF_CACHE_LINE / sizeof(uint64_t), WORTH_THREADS = 1 << 14 };

/* Workers' shares lie a cache line apart. */
static size_t share_words(const aff_sim *sim, int total) {
    return sim->model.totals[total].words + LINE_WORDS;
}

aff_status aff_sensing_open(aff_sim *sim, aff_error *error) {
    for (int total = 0; total < sim->model.total_count; total++)
        if (!(sim->totals[total] =
                  calloc(share_words(sim, total) * (size_t)sim->domain->threads, sizeof(uint64_t))))
            return aff_out_of_memory(error, sim->model.totals[total].name);
    return AFF_OK;
}

/* The other workers' shares were cleared as they were added up. */
static void deal_shares(const aff_sim *sim, int total) {
    memset(sim->totals[total], 0, share_words(sim, total) * sizeof(uint64_t));
    for (int worker = 0; worker < sim->domain->threads; worker++)
        sim->workers[worker].totals[total] = sim->totals[total] + (size_t)worker * share_words(sim, total);
}

static void reduce(const aff_sim *sim, int total) {
    const size_t words = sim->model.totals[total].words;
    uint64_t *sum = sim->totals[total];
    for (int worker = 1; worker < sim->domain->team; worker++) {
        uint64_t *share = sim->workers[worker].totals[total];
#pragma omp parallel for num_threads(sim->domain->team) if (words >= WORTH_THREADS)
        for (size_t i = 0; i < words; i++) {
            sum[i] += share[i];
            share[i] = 0;
        }
    }
    aff_ranks_sum(sim->ranks, sum, words);
    for (int worker = 0; worker < sim->domain->threads; worker++)
        sim->workers[worker].totals[total] = sum;
}

static aff_status visit_tiles(aff_sim *sim, aff_publication news, aff_tile_work *work, aff_status status,
                              aff_error *error) {
    status = aff_ghosts_send(sim->domain, news, status, error);
    status = aff_workers_run(sim->domain, AFF_INNER_TILES, work, sim, status, error);
    status = aff_ghosts_receive(sim->domain, news, status, error);
    status = aff_workers_run(sim->domain, AFF_BORDER_TILES, work, sim, status, error);
    /* The first worker's wins a tie, so an afflate's earliest fault is reported whoever has its tile next. */
    for (int worker = 1; worker < sim->domain->team; worker++)
        aff_fault_merge(&sim->workers->mover.fault, &sim->workers[worker].mover.fault);
    return status;
}

/* The others would wait for ever on a rank that has failed. */
static aff_status take_rounds(aff_sim *sim, const aff_stage *stage, aff_status status, aff_error *error) {
    sim->repeated = stage;
    uint64_t before = UINT64_MAX;
    for (sim->round = 1;; sim->round++) {
        uint64_t votes[] = {stage->rounds.count_waiting(stage->context), status != AFF_OK};
        aff_ranks_sum(sim->ranks, votes, AFF_COUNT_OF(votes));
        sim->most_rounds = AFF_MAX(sim->most_rounds, sim->round);
        if (votes[0] == 0 || votes[1] > 0)
            return status;
        if (votes[0] >= before)
            return aff_fail(error, AFF_FAILED, "the tiles disagree about the candidates of %s", stage->name);
        before = votes[0];
        const aff_indices choices = {1, {stage->rounds.first_column + (sim->round - 1) % 2}};
        status = visit_tiles(sim, (aff_publication){&choices, false}, aff_round_tile, status, error);
    }
}

aff_status aff_sensing_run(aff_sim *sim, aff_status status, aff_error *error) {
    const aff_passes *passes = &sim->model.passes;
    for (sim->pass = passes->at; sim->pass < aff_last_pass(passes); sim->pass++) {
        const aff_indices *reduced = &sim->pass->reduced;
        for (int i = 0; i < reduced->count; i++)
            deal_shares(sim, reduced->at[i]);
        const bool is_first = sim->pass == passes->at;
        const aff_publication news = {&(is_first ? aff_last_pass(passes) : sim->pass - 1)->published,
                                      is_first};
        status = visit_tiles(sim, news, aff_sense_tile, status, error);
        for (const int *index = sim->pass->stages.at; index < sim->pass->stages.at + sim->pass->stages.count;
             index++)
            if (sim->model.stages[*index].rounds.take)
                status = take_rounds(sim, &sim->model.stages[*index], status, error);
        for (int i = 0; i < reduced->count; i++)
            reduce(sim, reduced->at[i]);
    }
    return status;
}
