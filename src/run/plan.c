#include "run/plan.h"

#include "config/config.h"
#include "config/schedules.h"
#include "domain/memory.h"
#include "run/crowding.h"
#include "run/plan_formulas.h"
#include "run/plan_passes.h"
#include "run/schedule.h"
#include "run/sizes.h"
#include "run/trace.h"
#include "run/trace_choice.h"
#include "sim/sim.h"
#include "tile/formula_state.h"

#include <inttypes.h>
#include <omp.h>
#include <stdlib.h>

typedef struct plan {
    aff_settings settings;
    aff_sim *sim;             /* with no domain */
    aff_evaluator *evaluator; /* NULL without formulas */
    aff_grid grid;
    uint64_t counts[AFF_MAX_POPULATIONS];
    aff_trace_choice traced;
    uint64_t first_tick, afflates, afflates_at_end;
    aff_crowd crowd; /* at the start */
    aff_crew crew;
} plan;

static void print_lengths(const plan *job, const double lengths[3]) {
    const char *label = job->settings.units.length;
    for (int axis = 0; axis < job->grid.dimensions; axis++)
        printf("%s%.9g", axis ? " x " : "", lengths[axis]);
    printf("%s%s", *label ? " " : "", label);
}

static void print_time(const plan *job, uint64_t ticks) {
    const aff_units *units = &job->settings.units;
    printf("%.9g%s%s", (double)ticks * units->dt, *units->time ? " " : "", units->time);
}

static void print_space(const plan *job) {
    const uint32_t *regions = job->grid.regions;
    printf("space      %u x %u x %u regions (%d-D), %" PRIu64 " ticks\n", regions[0], regions[1], regions[2],
           job->grid.dimensions, job->settings.ticks);
    if (job->settings.units.has_size) {
        fputs("box        ", stdout);
        print_lengths(job, job->grid.size);
        printf(", in %sregions of ", job->settings.has_chosen_regions ? "chosen " : "");
        print_lengths(job, job->grid.spacing);
        putchar('\n');
    }
    if (job->settings.units.has_dt) {
        fputs("time       to ", stdout);
        print_time(job, job->settings.ticks);
        fputs(", in ticks of ", stdout);
        print_time(job, 1);
        putchar('\n');
    }
}

static void print_afflates(const plan *job) {
    printf("afflates   %" PRIu64 " at tick %" PRIu64 ", %.3g a region", job->afflates, job->first_tick,
           (double)job->afflates / (double)job->grid.region_count);
    if (job->settings.units.has_size)
        printf(", a density of %.4g",
               (double)job->afflates / (double)job->grid.region_count / job->grid.volume);
    if (job->sim->model.has_births)
        printf("; births will change that, and the figures below leave them out");
    else if (job->afflates_at_end > job->afflates)
        printf("; %s%" PRIu64 " at the end", aff_afflates_can_leave(&job->settings) ? "at most " : "",
               job->afflates_at_end);
    putchar('\n');
    for (size_t i = 0; i < job->settings.population_count; i++) {
        const aff_population *population = &job->settings.populations[i];
        printf("             %s: %" PRIu64, population->name, job->counts[i]);
        if (population->rate > 0)
            printf(", and %g a tick", population->rate * job->settings.units.dt);
        if (population->rate > 0 && population->first_tick)
            printf(" from tick %" PRIu64, population->first_tick);
        if (population->rate > 0 && population->last_tick)
            printf(" to tick %" PRIu64, population->last_tick);
        putchar('\n');
    }
}

static void print_partition(const plan *job) {
    const int *bits = job->grid.tile_bits;
    uint64_t tiles = job->grid.tile_count;
    printf("partition  %" PRIu64 " tiles of %d x %d x %d regions on %" PRIu64 " rank%s: %" PRIu64, tiles,
           1 << bits[0], 1 << bits[1], 1 << bits[2], job->crew.ranks, job->crew.ranks == 1 ? "" : "s",
           tiles / job->crew.ranks);
    if (tiles % job->crew.ranks != 0)
        printf(" or %" PRIu64, tiles / job->crew.ranks + 1);
    puts(" a rank at first");
}

static double memory_need(const plan *job, uint64_t afflates) {
    aff_crowd crowd = job->crowd;
    crowd.afflates = (double)afflates;
    return aff_memory_need(&job->settings, &job->sim->model, crowd, job->crew);
}

static void print_memory(const plan *job) {
    double need = memory_need(job, job->afflates), ranks = (double)job->crew.ranks;
    printf("memory     %s a rank, %s in all, besides MPI's own", aff_size_in_words(need / ranks).text,
           aff_size_in_words(need).text);
    if (job->afflates_at_end > job->afflates)
        printf("; %s %s a rank at the end", job->sim->model.has_births ? "about" : "up to",
               aff_size_in_words(memory_need(job, job->afflates_at_end) / ranks).text);
    const double spread =
        aff_memory_need(&job->settings, &job->sim->model,
                        aff_crowd_everywhere(&job->settings.space, job->afflates), job->crew);
    if (spread > 1.25 * need)
        printf("; %s a rank if the afflates spread through the space",
               aff_size_in_words(spread / ranks).text);
    putchar('\n');
}

/* A file's meshes follow the space, however few of its regions hold an afflate. */
static void print_empty_meshes(const plan *job, aff_file_kind kind, double files) {
    const double worth_a_word = 100e6;
    const double file_bytes = aff_file_bytes(&job->settings, &job->sim->model, kind, job->afflates_at_end);
    if (10 * job->afflates_at_end > job->grid.region_count || files * file_bytes < worth_a_word ||
        job->settings.output.compress)
        return;
    aff_settings bare = job->settings;
    bare.output.meshes = bare.output.own_fields = 0;
    const double left = aff_file_bytes(&bare, &job->sim->model, kind, job->afflates_at_end);
    fputs("             most of that is meshes of empty regions: ", stdout);
    if (left < 0.9 * file_bytes)
        printf("output.fields = none leaves %s a file, and ", aff_size_in_words(left).text);
    puts("output.compress = 1 packs them");
}

static void print_disk(const plan *job) {
    const aff_settings *settings = &job->settings;
    uint64_t snapshots = aff_schedule_count(settings->output.snapshots, job->first_tick, settings->ticks);
    uint64_t checkpoints = aff_schedule_count(settings->output.checkpoints, job->first_tick, settings->ticks);
    checkpoints -= checkpoints > 1 && job->first_tick == 0;
    /* The oldest of three goes only once the newest is whole. */
    checkpoints = AFF_MIN(checkpoints, 3);
    double snapshot = aff_file_bytes(settings, &job->sim->model, AFF_SNAPSHOTS, job->afflates_at_end);
    double checkpoint = aff_file_bytes(settings, &job->sim->model, AFF_CHECKPOINTS, job->afflates_at_end);
    printf("disk       %s%s: snapshots %" PRIu64 " x %s, checkpoints %" PRIu64 " x %s\n",
           !job->sim->model.has_births && (job->afflates_at_end > job->afflates || settings->output.compress)
               ? "at most "
               : "",
           aff_size_in_words((double)snapshots * snapshot + (double)checkpoints * checkpoint).text, snapshots,
           aff_size_in_words(snapshot).text, checkpoints, aff_size_in_words(checkpoint).text);
    if (settings->formulas && settings->formulas->log_count > 0)
        printf("             and the logs, at about 10 bytes a cell\n");
    if (settings->output.checkpoint_interval > 0 && checkpoints < 3 && settings->ticks > job->first_tick)
        printf("             up to %s more if the run outlasts output.checkpoint_interval\n",
               aff_size_in_words((double)(3 - checkpoints) * checkpoint).text);
    print_empty_meshes(job, checkpoints ? AFF_CHECKPOINTS : AFF_SNAPSHOTS, (double)(snapshots + checkpoints));
}

static void print_tracks(const plan *job) {
    if (!aff_is_tracing(&job->settings))
        return;
    uint64_t rows =
        aff_schedule_span(job->settings.trace_every, job->first_tick, job->settings.ticks + 1).count;
    const aff_track_schema schema = aff_trace_schema(&job->settings);
    const bool is_bound = job->settings.trace_where != NULL;
    const uint64_t sample = job->settings.trace_sample ? job->settings.trace_sample : AFF_MAX_TRACED;
    const uint64_t traced = (is_bound ? AFF_MIN(job->afflates, sample) : 0) + job->traced.ids.count;
    printf("tracks     %s%s more, and twice that while they are joined: %" PRIu64 " afflates x %" PRIu64
           " rows\n",
           is_bound ? "at most " : "", aff_size_in_words(aff_tracks_bytes(&schema, rows, traced)).text,
           traced, rows);
}

static double middle(aff_range range) {
    return (range.low + range.high) / 2;
}

/* m (-d ln s / d ln D), where m = 1 + refraction (d - 1). An even spread is unstable when it is over 1. */
static double clumping_criterion(const aff_rules *rules, int dimensions, double felt_density) {
    double delay = rules->slowing * fmax(felt_density, 0);
    double varying = (1 - rules->floor) / pow(1 + delay, rules->steepness);
    double slope = rules->steepness * delay / (1 + delay) * varying / (rules->floor + varying);
    return (1 + rules->refraction * (dimensions - 1)) * slope;
}

static void print_criterion(const plan *job, const aff_population *population, double density, double charge,
                            uint64_t tick) {
    aff_rules rules = population->rules;
    if (job->evaluator && aff_config_rules_at(&job->settings, &population->rules, job->evaluator, tick,
                                              &rules, NULL) != AFF_OK) {
        fputs("a schedule is out of range", stdout);
        return;
    }
    double felt = density + rules.polarity * middle(population->pta) * charge;
    double criterion = clumping_criterion(&rules, job->grid.dimensions, felt);
    printf("%.2f, %s", criterion, criterion > 1 ? "clumps" : "stays even");
}

/* Every target but an attribute bears on motion or on the density, for the other populations too. */
static bool has_moving_formulas(const aff_settings *settings) {
    for (size_t i = 0; settings->formulas && i < settings->population_count; i++) {
        const aff_program *rule = settings->formulas->rules[i];
        for (size_t k = 0; rule && k < rule->output_count; k++)
            if (rule->outputs[k].quantity != AFF_QUANTITY_ATTRIBUTE &&
                rule->outputs[k].quantity != AFF_QUANTITY_ID &&
                rule->outputs[k].quantity != AFF_QUANTITY_REMAINDER)
                return true;
    }
    return settings->formulas && settings->formulas->velocity;
}

static void print_clumping(const plan *job) {
    const aff_settings *settings = &job->settings;
    if (settings->formulas && settings->formulas->velocity) {
        puts("clumping   no criterion is known for afflates with a velocity");
        return;
    }
    if (has_moving_formulas(settings)) {
        puts("clumping   no criterion is known when formulas set more than attributes");
        return;
    }
    if (settings->plugin) {
        puts("clumping   no criterion is known for a plug-in's rule");
        return;
    }
    bool has_file = settings->background_file || settings->start;
    for (size_t i = 0; i < settings->population_count; i++)
        has_file |= settings->populations[i].file != NULL;
    if (has_file) {
        puts("clumping   no criterion is known when a file gives afflates or a background");
        return;
    }
    double density = 0, charge = 0;
    for (size_t i = 0; i < settings->population_count; i++) {
        const aff_population *population = &settings->populations[i];
        double mass = (double)job->counts[i] * middle(population->weight) / (double)job->grid.region_count /
                      job->grid.volume;
        density += mass;
        charge += mass * middle(population->pta);
    }
    printf("clumping   criterion at the mean density of %.3g; over 1, an even spread is unstable\n", density);
    for (size_t i = 0; i < settings->population_count; i++) {
        const aff_population *population = &settings->populations[i];
        printf("             %s: ", population->name);
        print_criterion(job, population, density, charge, job->first_tick);
        if (aff_config_has_schedules(settings) && settings->ticks > job->first_tick + 1) {
            printf(" at tick %" PRIu64 "; ", job->first_tick);
            print_criterion(job, population, density, charge, settings->ticks - 1);
            printf(" at tick %" PRIu64, settings->ticks - 1);
        }
        putchar('\n');
    }
}

/* Only warnings, since a plan is often made on another machine than the job's. */
static void warn(const plan *job) {
    fflush(stdout);
    if (job->crew.ranks > job->grid.tile_count)
        fprintf(stderr,
                "afflate: warning: %" PRIu64 " ranks outnumber the %" PRIu64 " tiles, so %" PRIu64
                " would be idle\n",
                job->crew.ranks, job->grid.tile_count, job->crew.ranks - job->grid.tile_count);
    if (job->settings.ticks > job->first_tick)
        aff_warn_of_crowded_shapes(job->sim, job->crew);
    uint64_t certain = aff_afflates_can_leave(&job->settings) ? job->afflates : job->afflates_at_end;
    double need = memory_need(job, certain), room = aff_memory_node_room();
    if (need > room)
        fprintf(stderr,
                "afflate: warning: this node has %s of memory, so the job needs at least %.0f such nodes\n",
                aff_size_in_words(room).text, ceil(need / room));
}

static void print_plan(plan *job) {
    const aff_settings *settings = &job->settings;
    job->first_tick = job->sim->counters.tick;
    job->afflates = job->sim->counters.afflates;
    job->afflates_at_end = aff_afflates_at_end(settings, job->afflates, job->first_tick);
    job->crew.workers = job->crew.ranks * (getenv("OMP_NUM_THREADS") ? (uint64_t)omp_get_max_threads() : 1);
    job->crowd = aff_crowd_of_shapes(settings, job->afflates);
    job->grid = aff_tiling_at_start(settings, &job->sim->model, job->crowd, job->crew);
    job->evaluator = settings->formulas ? job->sim->model.formula_state->workers->evaluator : NULL;
    print_space(job);
    print_afflates(job);
    aff_plan_print_formulas(settings, job->evaluator, job->first_tick);
    aff_plan_print_passes(job->sim);
    print_partition(job);
    print_memory(job);
    print_disk(job);
    print_tracks(job);
    print_clumping(job);
    warn(job);
}

aff_status aff_plan(aff_ranks *ranks, const aff_input *input, uint64_t job_ranks, aff_error *error) {
    plan job = {.crew = {.ranks = job_ranks, .uses_all_threads = ranks->uses_all_threads}};
    aff_status status = aff_input_load(ranks, input, &job.settings, error);
    if (status == AFF_OK)
        status = aff_sim_check(ranks, &job.settings, job.counts, &job.sim, error);
    if (status == AFF_OK)
        status = aff_trace_choose(job.sim, NULL, &job.traced, error);
    if (status == AFF_OK && ranks->rank == 0)
        print_plan(&job);
    aff_ids_free(&job.traced.ids);
    aff_sim_destroy(job.sim);
    aff_config_free(&job.settings);
    return status;
}
