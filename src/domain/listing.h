/*
 * When neighbour lists are made anew. While they last, afflates are held (tile/listing.h). Nor are they
 * relinked in ticks that read no chain. So whatever reads chains, counts or tiles by place first settles
 * them.
 */
#ifndef AFF_DOMAIN_LISTING_H
#define AFF_DOMAIN_LISTING_H

#include "domain/domain.h"

/** Collective. Reads AFFLATE_SKIN and AFFLATE_PAIRS, with which tests force what is otherwise chosen. */
aff_status aff_listing_open(aff_domain *domain, aff_error *error);

/** Whether the model has lists that can last. Fields are read and summed by region, and children are numbered
 * in the order of the regions, so those need right chains on every tick. */
bool aff_listing_can_hold(const aff_model *model);

/** Collective. Puts each held afflate into the chain and the tile that it is in, which ends the lists. */
aff_status aff_domain_settle(aff_domain *domain, aff_error *error);

/** Collective, before the passes. Keeps the lists if they still have every pair. With `moves`, the last pass
 * will. */
aff_status aff_listing_begin(aff_domain *domain, bool moves, aff_error *error);

/** What a tick's all-reduce carries: the number of ranks that have seen each. */
typedef struct aff_list_votes {
    uint64_t drifted, broken;
} aff_list_votes;

aff_list_votes aff_listing_vote(const aff_domain *domain);

/** After a tick, with all ranks' votes added up. */
void aff_listing_end(aff_domain *domain, aff_list_votes votes);

#endif
