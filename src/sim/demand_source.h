/* Where the riders' demand comes from: the populations' tables, or a checkpoint. No MPI. */
#ifndef AFF_SIM_DEMAND_SOURCE_H
#define AFF_SIM_DEMAND_SOURCE_H

#include "riders/demand.h"
#include "store/reader.h"

/** Fills a demand that has only its zones with sorted rows that have trips. `checkpoint` may be NULL. */
aff_status aff_demand_read(aff_demand *demand, const aff_settings *settings, const aff_graph *graph,
                           aff_snapshot *checkpoint, aff_error *error);

/** What a checkpoint keeps, so that it needs no table. */
aff_attachment aff_demand_attachment(const aff_demand *demand);

#endif
