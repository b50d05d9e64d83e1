#include "domain/statistics.h"

#include "ambient/sums.h"
#include "domain/awake.h"
#include "domain/census.h"
#include "domain/fields.h"
#include "walls/fields.h"

#include <math.h>
#include <sleef.h>

typedef unsigned __int128 wide;

/* Sums over regions. They can pass 64 bits, so each is kept as its low 32 bits and the rest. */
enum { SQUARES, MASS, CHARGE, REGION_SUMS };

typedef struct totals {
    uint64_t regions[REGION_SUMS][2], open[3];
    aff_census populations[AFF_MAX_POPULATIONS];
} totals;

static size_t words_in_use(size_t population_count) {
    return (offsetof(totals, populations) + population_count * sizeof(aff_census)) / sizeof(uint64_t);
}

static wide joined(const uint64_t parts[2]) {
    return parts[0] + ((wide)parts[1] << 32);
}

/* Returns the largest count. */
static uint32_t add_regions(const aff_tile *tile, int field, float weight_scale, totals *total) {
    const aff_field_list *list = tile->fields[field].list;
    const aff_sums *values = (const aff_sums *)(list ? aff_field_list_values(list) : tile->fields[field].now);
    const uint32_t *counts = aff_tile_counts(tile);
    uint64_t sums[REGION_SUMS] = {0};
    uint32_t most = 0;
    for (uint32_t i = 0, end = list ? list->count : values ? tile->grid->tile_regions : 0; i < end; i++) {
        uint32_t count = counts[list ? list->regions[i] : i];
        most = AFF_MAX(most, count);
        sums[SQUARES] += (uint64_t)count * count;
        sums[MASS] += (uint64_t)(int64_t)(values[i].mass * weight_scale);
        sums[CHARGE] += (uint64_t)(int64_t)(fabsf(values[i].charge) * weight_scale);
    }
    for (int kind = 0; kind < REGION_SUMS; kind++) {
        total->regions[kind][0] += sums[kind] & UINT32_MAX;
        total->regions[kind][1] += sums[kind] >> 32;
    }
    return most;
}

/* The three sums over regions that weigh counts by the open share. */
static void add_open_parts(const aff_tile *tile, int field, totals *total) {
    const uint32_t *counts = aff_tile_counts(tile);
    uint64_t sums[3] = {0};
    for (uint32_t region = 0; region < tile->grid->tile_regions; region++) {
        const uint64_t parts = (uint64_t)(tile->fields[field].now[region] * AFF_OPEN_PARTS);
        sums[0] += parts;
        sums[1] += parts * parts;
        sums[2] += parts * counts[region];
    }
    for (int kind = 0; kind < 3; kind++)
        total->open[kind] += sums[kind];
}

/* With -1 for the field of the sums, it leaves out the regions. */
static uint64_t add_up(const aff_domain *domain, int sums, size_t population_count, totals *total) {
    const size_t words = words_in_use(population_count);
    memset(total, 0, words * sizeof(uint64_t));
    /* The census is one plain formula, so it needs no scalar twin. */
    static aff_census_kernel *const kernels[AFF_PATHS] =
        AFF_BY_PATH(aff_take_census_portable, aff_take_census);
    uint32_t most = 0;
    const size_t awake = aff_list_awake(domain);
    const int open =
        sums >= 0 && domain->model->walls ? aff_model_find_field(domain->model, AFF_OPEN_FIELD) : -1;
#pragma omp parallel num_threads(domain->team) reduction(max : most)
    {
        totals own;
        memset(&own, 0, words * sizeof(uint64_t));
#pragma omp for schedule(dynamic) nowait
        for (size_t i = 0; i < awake; i++) {
            const aff_tile *tile = &domain->tiles[domain->queue[i]];
            uint32_t largest = sums < 0 ? 0 : add_regions(tile, sums, domain->weight_scale, &own);
            most = AFF_MAX(most, largest);
            kernels[domain->path](tile, domain->model->pointer, population_count, own.populations);
        }
#pragma omp for nowait
        for (size_t i = 0; i < (open < 0 ? 0 : domain->tile_count); i++)
            add_open_parts(&domain->tiles[i], open, &own);
#pragma omp critical(aff_statistics)
        for (size_t word = 0; word < words; word++)
            ((uint64_t *)total)[word] += ((const uint64_t *)&own)[word];
    }
    aff_ranks_sum(domain->ranks, (uint64_t *)total, words);
    return aff_ranks_max(domain->ranks, most);
}

/* The angle of (x, y) in turns, from 0 to 1. The C library's would depend on the processor. */
static double turns_of(double x, double y) {
    const double rounding = 1e-6; /* of the census's sines: a shorter vector has no direction */
    if (!(x * x + y * y > rounding * rounding))
        return NAN;
    const double turns = Sleef_cinz_atan2d1_u10purec(y + 0, x) / (2 * M_PI);
    return turns >= 0 ? turns : turns + 1 < 1 ? turns + 1 : 0;
}

static double mean_of(uint64_t sum, uint64_t count) {
    return count > 0 ? (double)(int64_t)sum / AFF_TALLY_UNIT / (double)count : (double)NAN;
}

static double order_of(const aff_census *census) {
    double square = 0;
    for (int axis = 0; axis < 3; axis++)
        square +=
            mean_of(census->heading[axis], census->count) * mean_of(census->heading[axis], census->count);
    return square > 1 ? 1 : sqrt(square);
}

static double mean_speed_of(const aff_domain *domain, aff_travel travel) {
    const double distance = aff_travel_distance(travel) * domain->grid.longest;
    return travel.movers > 0 ? distance / domain->model->dt / (double)travel.movers : (double)NAN;
}

static aff_population_statistics describe(const aff_domain *domain, const aff_census *census,
                                          aff_travel travel) {
    const aff_grid *grid = &domain->grid;
    aff_population_statistics row = {census->count, mean_speed_of(domain, travel), order_of(census), {0}};
    for (int axis = 0; axis < 3; axis++) {
        double cosine = mean_of(census->cosine[axis], census->count);
        bool is_circle = grid->boundary[axis] == AFF_PERIODIC && axis < grid->dimensions;
        double share = is_circle ? turns_of(cosine, mean_of(census->sine[axis], census->count)) : cosine;
        row.centre[axis] = share * grid->size[axis];
    }
    return row;
}

/* Each region's count is measured from its open share of them all. */
static double dispersion_in_walls(const totals *total, double count) {
    const double each = count / (double)total->open[0];
    return fmax((double)joined(total->regions[SQUARES]) +
                    each * (each * (double)total->open[1] - 2 * (double)total->open[2]),
                0) /
           count;
}

static void summarise(const aff_domain *domain, int sums, const aff_counters *counters,
                      size_t population_count, aff_statistics *statistics) {
    totals total;
    statistics->max_count = add_up(domain, sums, population_count, &total);
    statistics->dispersion = statistics->segregation = NAN;
    aff_census all = {0};
    aff_travel travel = {0};
    for (size_t i = 0; i < population_count; i++) {
        statistics->populations[i] = describe(domain, &total.populations[i], counters->travel[i]);
        all.count += total.populations[i].count;
        for (int axis = 0; axis < 3; axis++)
            all.heading[axis] += total.populations[i].heading[axis];
        aff_travel_add(&travel, counters->travel[i]);
    }
    statistics->mean_speed = mean_speed_of(domain, travel);
    statistics->order = order_of(&all);
    if (sums < 0)
        return;
    /* Variance over mean is (regions * squares - count^2) / (regions * count), and the difference
     * is exact. */
    wide regions = domain->grid.region_count;
    if (all.count > 0)
        statistics->dispersion =
            (double)(regions * joined(total.regions[SQUARES]) - (wide)all.count * all.count) /
            (double)(regions * all.count);
    if (all.count > 0 && domain->model->walls && total.open[0] != domain->grid.region_count * AFF_OPEN_PARTS)
        statistics->dispersion = dispersion_in_walls(&total, (double)all.count);
    if (joined(total.regions[MASS]) > 0)
        statistics->segregation = (double)joined(total.regions[CHARGE]) / (double)joined(total.regions[MASS]);
}

void aff_domain_census(const aff_domain *domain, const aff_counters *counters, size_t population_count,
                       aff_statistics *statistics) {
    summarise(domain, -1, counters, population_count, statistics);
}

aff_status aff_domain_statistics(aff_domain *domain, const aff_counters *counters, size_t population_count,
                                 aff_statistics *statistics, aff_error *error) {
    const int sums = aff_model_find_field(domain->model, AFF_SUMS_FIELD);
    AFF_TRY(aff_fields_prepare(domain, sums, error));
    summarise(domain, sums, counters, population_count, statistics);
    return AFF_OK;
}
