#include "domain/listing.h"

#include "core/number.h"
#include "domain/migrants.h"
#include "domain/workers.h"
#include "motion/held.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

static uint64_t bits_of(float value) {
    uint32_t bits;
    memcpy(&bits, &value, sizeof bits);
    return bits;
}

/* Collective. Floats that are not negative are in the order of their bits. */
static float largest_of(const aff_ranks *ranks, float value) {
    const uint32_t bits = (uint32_t)aff_ranks_max(ranks, bits_of(value));
    memcpy(&value, &bits, sizeof value);
    return value;
}

aff_status aff_listing_open(aff_domain *domain, aff_error *error) {
    if (domain->model->pairs.count == 0)
        return AFF_OK;
    const char *skin = getenv("AFFLATE_SKIN"), *pairs = getenv("AFFLATE_PAIRS");
    double forced = 0;
    aff_status status = AFF_OK;
    if (skin && !(aff_number_parse(skin, &forced) && forced >= 0 && forced <= AFF_WIDEST_SKIN))
        status = aff_fail(error, AFF_BAD_INPUT, "AFFLATE_SKIN is '%s', but must be from 0 to %g regions",
                          skin, (double)AFF_WIDEST_SKIN);
    if (pairs && strcmp(pairs, "full") != 0 && strcmp(pairs, "half") != 0)
        status = aff_fail(error, AFF_BAD_INPUT, "AFFLATE_PAIRS is '%s', but must be full or half", pairs);
    AFF_TRY(aff_ranks_agree(domain->ranks, status, error));
    domain->listing.is_full = pairs && strcmp(pairs, "full") == 0;
    domain->life.tuner.is_forced = aff_ranks_max(domain->ranks, skin != NULL);
    domain->life.tuner.skin = largest_of(domain->ranks, fabsf((float)forced));
    return AFF_OK;
}

static aff_wear wear_of(const aff_domain *domain) {
    aff_wear all = {0};
    for (const aff_worker *worker = domain->workers; worker < domain->workers + domain->threads; worker++)
        all = (aff_wear){AFF_MAX(all.drift_squared, worker->wear.drift_squared),
                         all.is_broken || worker->wear.is_broken, all.pairs + worker->wear.pairs};
    return all;
}

static aff_status release_tile(void *context, size_t index, aff_worker *worker, aff_error *error) {
    const aff_domain *domain = context;
    aff_buffer *strays = &worker->scratch;
    strays->size = 0;
    const bool has_room = aff_held_release(domain->model, &domain->tiles[index], strays) &&
                          aff_migrants_post_each(domain, strays->bytes,
                                                 strays->size / domain->layout.record_size, &worker->packets);
    return has_room ? AFF_OK : aff_out_of_memory(error, "migrants");
}

static aff_status admit_strays(void *context, size_t index, aff_worker *worker, aff_error *error) {
    (void)worker;
    return aff_tile_admit(&((const aff_domain *)context)->tiles[index], 1, NULL, error);
}

static aff_status release(aff_domain *domain, aff_error *error) {
    aff_list_life *life = &domain->life;
    if (!life->is_held)
        return AFF_OK;
    life->is_held = domain->listing.holds = false;
    aff_status status = aff_workers_run(domain, AFF_AWAKE_TILES, release_tile, domain, AFF_OK, error);
    status = aff_migrants_send(domain, AFF_MIGRANT_POST, status, error);
    status = aff_migrants_receive(domain, AFF_MIGRANT_POST, status, error);
    status = aff_workers_run(domain, AFF_AWAKE_TILES, admit_strays, domain, status, error);
    aff_workers_reset_packets(domain);

    const aff_wear wear = wear_of(domain);
    uint64_t totals[] = {status != AFF_OK, (uint64_t)wear.pairs, aff_domain_own_count(domain)};
    aff_ranks_sum(domain->ranks, totals, AFF_COUNT_OF(totals));
    const aff_list_record record = {domain->tick, domain->tick - life->made_at, !life->has_drifted,
                                    sqrtf(largest_of(domain->ranks, wear.drift_squared)),
                                    (double)totals[1] / fmax((double)totals[2], 1)};
    const aff_pair_plan *plan = &domain->model->pairs;
    aff_skin_tune(&life->tuner, domain->grid.dimensions, plan->searched > 0 ? plan->searched : plan->range,
                  record);
    return totals[0] > 0 ? aff_ranks_agree(domain->ranks, status, error) : AFF_OK;
}

static aff_status relink_tile(void *context, size_t index, aff_worker *worker, aff_error *error) {
    (void)worker;
    (void)error;
    aff_tile *tile = &((const aff_domain *)context)->tiles[index];
    if (tile->is_unlinked)
        aff_tile_relink(tile);
    return AFF_OK;
}

static void relink(aff_domain *domain) {
    if (domain->listing.unlinks)
        aff_workers_run(domain, AFF_AWAKE_TILES, relink_tile, domain, AFF_OK, NULL);
    domain->listing.unlinks = false;
}

aff_status aff_domain_settle(aff_domain *domain, aff_error *error) {
    relink(domain);
    return release(domain, error);
}

static bool wants_fields(const aff_model *model) {
    bool wants = false;
    for (int field = 0; field < model->field_count; field++)
        wants |= model->fields[field].wanted != AFF_NOWHERE;
    return wants;
}

bool aff_listing_can_hold(const aff_model *model) {
    return aff_passes_see_neighbours(&model->passes) && !model->has_births && !wants_fields(model);
}

aff_status aff_listing_begin(aff_domain *domain, bool moves, aff_error *error) {
    aff_list_life *life = &domain->life;
    aff_listing *listing = &domain->listing;
    if (life->is_spent || life->revision != domain->model->revision)
        AFF_TRY(release(domain, error));
    if (wants_fields(domain->model) || aff_passes_see_neighbours(&domain->model->passes))
        relink(domain);
    else
        listing->unlinks |= moves && !life->is_held;
    listing->is_fresh = !life->is_held;
    if (life->is_held)
        return AFF_OK;
    const aff_skin_tuner *tuner = &life->tuner;
    const bool probes = !tuner->is_forced && domain->tick >= tuner->next_probe;
    listing->number++;
    listing->holds = moves && aff_listing_can_hold(domain->model) && (tuner->skin > 0 || probes);
    listing->skin = listing->holds ? tuner->skin : 0;
    life->revision = domain->model->revision;
    life->made_at = domain->tick;
    for (int worker = 0; worker < domain->threads; worker++)
        domain->workers[worker].wear = (aff_wear){0};
    return AFF_OK;
}

/* Two afflates that have each drifted less than half the skin were within the range and the skin when listed.
 */
aff_list_votes aff_listing_vote(const aff_domain *domain) {
    const aff_wear wear = wear_of(domain);
    const float leeway = domain->listing.skin * 0.4999F; /* the drift is rounded */
    return (aff_list_votes){wear.drift_squared >= leeway * leeway, wear.is_broken};
}

void aff_listing_end(aff_domain *domain, aff_list_votes votes) {
    aff_list_life *life = &domain->life;
    life->is_held = domain->listing.holds;
    life->is_spent = votes.drifted > 0 || votes.broken > 0;
    life->has_drifted = votes.drifted > 0 && votes.broken == 0;
}
