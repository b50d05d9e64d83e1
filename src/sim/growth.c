#include "sim/growth.h"

#include "domain/memory.h"

#include <inttypes.h>
#include <math.h>

enum { SHARE = 8 };

#define ADVICE "limit their growth with 'dies' or 'divides', or resume on more nodes"

/* A check holds until the afflates have grown by an eighth, so it allows for that. */
static double with_margin(double share) {
    return share + (1 + share) / SHARE;
}

static aff_status find_room(aff_sim *sim, double share, aff_error *error) {
    AFF_TRY(
        aff_ranks_agree(sim->ranks, aff_memory_check_growth(sim->domain, with_margin(share), error), error));
    sim->growth.checked = sim->counters.afflates;
    sim->growth.share = share;
    return AFF_OK;
}

aff_status aff_growth_check_room(aff_sim *sim, aff_error *error) {
    aff_growth *growth = &sim->growth;
    const uint64_t afflates = sim->counters.afflates;
    if (!sim->model.has_births || afflates == 0)
        return AFF_OK;
    const double likely = fmin(fmax(2 * (double)growth->born / (double)afflates, 1.0 / SHARE), 1);
    if (afflates > growth->checked + growth->checked / SHARE || likely > growth->share) {
        if (find_room(sim, 1, NULL) != AFF_OK && find_room(sim, likely, error) != AFF_OK)
            return aff_fail(error, AFF_FAILED,
                            "tick %" PRIu64 ": the afflates have multiplied to %" PRIu64
                            ", and to go on they %s; " ADVICE,
                            sim->counters.tick, afflates, aff_error_message(error));
    }
    growth->own_room = (uint64_t)(with_margin(growth->share) * (double)aff_domain_own_count(sim->domain));
    return AFF_OK;
}

aff_status aff_growth_admit(aff_sim *sim, uint32_t children, aff_error *error) {
    if ((int64_t)__atomic_sub_fetch(&sim->growth.own_room, children, __ATOMIC_RELAXED) >= 0)
        return AFF_OK;
    return aff_fail(error, AFF_FAILED, "more afflates divide at once than there is memory for; " ADVICE);
}

bool aff_growth_wants_balance(aff_sim *sim) {
    const uint64_t before = sim->growth.balanced;
    bool has_grown = sim->model.has_births && sim->counters.afflates > before + before / SHARE;
    if (has_grown || sim->counters.afflates < before)
        sim->growth.balanced = sim->counters.afflates;
    return has_grown;
}
