/* The end of a tick: one all-reduce carries every rank's failures, wish to stop, tallies and terms of
 * [global]. */
#ifndef AFF_SIM_TOTALS_H
#define AFF_SIM_TOTALS_H

#include "sim/sim.h"

/** Collective. Updates the counters and the globals, and checks that no afflate was lost. `status` is this
 * rank's so far. */
aff_status aff_totals_add_up(aff_sim *sim, aff_status status, bool *stop, aff_error *error);

/** Collective. Refuses a line whose values at tick 0 have all been too small for a float, or 0, which in a
 * model that has units is a mistake of those. */
aff_status aff_totals_check_sizes(const aff_sim *sim, aff_error *error);

/** Collective. Of all the stages' faults, reports that of the lowest id; and with none, a field's. */
aff_status aff_totals_report_fault(const aff_sim *sim, aff_error *error);

#endif
