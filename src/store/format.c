#include "store/format.h"

#include <string.h>

#define COUNTER(field, item, width)                                                                          \
    { "/afflate/counters/" #field, offsetof(aff_counters, field), item, width }

static const struct counter {
    const char *path;
    size_t offset;
    aff_item item;
    uint64_t by_population; /* values for each population; 0 for a single value */
} counters[AFF_STORED_COUNTERS] = {
    COUNTER(tick, AFF_ITEM_U64, 0),     COUNTER(next_id, AFF_ITEM_U64, 0),
    COUNTER(afflates, AFF_ITEM_U64, 0), COUNTER(initial, AFF_ITEM_U64, 0),
    COUNTER(emitted, AFF_ITEM_U64, 0),  COUNTER(escaped, AFF_ITEM_U64, 0),
    COUNTER(arrived, AFF_ITEM_U64, 0),  COUNTER(largest_weight, AFF_ITEM_F64, 0),
    COUNTER(travel, AFF_ITEM_U64, 3),   COUNTER(born, AFF_ITEM_U64, 0),
    COUNTER(died, AFF_ITEM_U64, 0),
};
_Static_assert(sizeof(aff_counters) == (AFF_STORED_COUNTERS - 1 + 3 * AFF_MAX_POPULATIONS) * sizeof(uint64_t),
               "a new counter needs a row in the table");

aff_attachment aff_counter_attachment(int index, size_t population_count, size_t *offset) {
    const struct counter *counter = &counters[index];
    *offset = counter->offset;
    return (aff_attachment){counter->path, counter->item, counter->by_population ? population_count : 1,
                            counter->by_population, NULL};
}

char *aff_density_mesh_name(const char *population, size_t index) {
    if (!population[strspn(population, AFF_NAME_CHARACTERS)])
        return aff_format_text("density_%s", population);
    /* Two names may become the same when characters are replaced, so the index goes in too. */
    char *name = aff_format_text("density%zu_%s", index, population);
    for (char *next = name; next && *next; next++)
        if (!strchr(AFF_NAME_CHARACTERS, *next))
            *next = '_';
    return name;
}

char *aff_mesh_path(uint64_t tick, const char *name, bool is_private) {
    return is_private ? aff_format_text(AFF_PATH_HEADER "/%s", name)
                      : aff_format_text(AFF_PATH_MESHES "%s", tick, name);
}
