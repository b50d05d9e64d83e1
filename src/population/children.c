#include "population/children.h"

#include "domain/migrants.h"

aff_status aff_children_post(const aff_domain *domain, aff_counters *counters, aff_status status,
                             aff_error *error) {
    uint64_t born = 0;
    AFF_FOR_AWAKE (i, domain)
        born += domain->tiles[i].offspring ? domain->tiles[i].offspring->count : 0;
    aff_id first_id = counters->next_id + aff_ranks_sum_below(domain->ranks, born);
    AFF_FOR_AWAKE (i, domain) {
        const aff_offspring *offspring = domain->tiles[i].offspring;
        if (!offspring)
            continue;
        for (int direction = 0; direction < AFF_DIRECTIONS; direction++) {
            aff_packet *packet = offspring->packets[direction];
            for (size_t record = 0; packet && record < packet->count; record++)
                ((aff_afflate *)((char *)(packet + 1) + record * domain->layout.record_size))->id += first_id;
        }
        aff_migrants_hand_on(domain, &domain->tiles[i], offspring->packets);
        domain->tiles[i].first_child = first_id;
        first_id += offspring->count;
        domain->tiles[i].offspring = NULL;
    }
    status = aff_migrants_send(domain, AFF_CHILD_POST, status, error);
    aff_ranks_sum(domain->ranks, &born, 1);
    counters->next_id += born;
    counters->born += born;
    return aff_migrants_receive(domain, AFF_CHILD_POST, status, error);
}
