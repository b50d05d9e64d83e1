#include "graph/names.h"

#include <stdlib.h>

static int compare_names(const void *first, const void *second) {
    const aff_graph_destination *a = *(aff_graph_destination *const *)first;
    const aff_graph_destination *b = *(aff_graph_destination *const *)second;
    int order = aff_string_compare(a->name, b->name);
    return order ? order : aff_string_compare(a->entity.id, b->entity.id);
}

static aff_graph_destination **sort_by_name(const aff_graph *graph, size_t count) {
    aff_graph_destination **sorted = calloc(count + 1, sizeof(aff_graph_destination *));
    if (!sorted)
        return NULL;
    for (size_t i = 0; i < count; i++)
        sorted[i] = aff_destination_at(graph, i);
    qsort(sorted, count, sizeof(aff_graph_destination *), compare_names);
    return sorted;
}

aff_string aff_graph_whole_number(aff_string word) {
    size_t digits = word.size && word.bytes[0] == '-', end = word.size;
    while (digits < end && word.bytes[digits] >= '0' && word.bytes[digits] <= '9')
        digits++;
    while (end > digits && word.bytes[end - 1] == '0')
        end--;
    const bool is_whole = digits > 0 && end == digits + 1 && end < word.size && word.bytes[digits] == '.';
    return (aff_string){word.bytes, is_whole ? digits : word.size};
}

aff_status aff_graph_find_destination(const aff_graph *graph, aff_string word, aff_entity **destination,
                                      aff_error *error) {
    *destination = aff_roster_find(&graph->rosters[AFF_GRAPH_DESTINATION], word);
    if (*destination)
        return AFF_OK;
    size_t count = aff_graph_count(graph, AFF_GRAPH_DESTINATION), low = 0;
    if (!graph->by_name)
        ((aff_graph *)graph)->by_name = sort_by_name(graph, count);
    aff_graph_destination **sorted = graph->by_name;
    if (!sorted)
        return aff_out_of_memory(error, "the destinations' names");
    for (size_t high = count; low < high;) {
        size_t middle = (low + high) / 2;
        if (aff_string_compare(sorted[middle]->name, word) < 0)
            low = middle + 1;
        else
            high = middle;
    }
    if (!word.size || low == count || aff_string_compare(sorted[low]->name, word) != 0) {
        *destination = aff_roster_find(&graph->rosters[AFF_GRAPH_DESTINATION], aff_graph_whole_number(word));
        return *destination ? AFF_OK
                            : aff_graph_refuse(
                                  error, "not found: no destination has the address %q, or that name", word);
    }
    if (low + 1 < count && aff_string_compare(sorted[low + 1]->name, word) == 0)
        return aff_graph_refuse(error, "the destinations %q and %q are both named %q: give an address",
                                sorted[low]->entity.id, sorted[low + 1]->entity.id, word);
    *destination = &sorted[low]->entity;
    return AFF_OK;
}
