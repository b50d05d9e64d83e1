/* What a compiled model offers. sections.c compiles it. */
#include "formula/formulas.h"

#include "formula/store.h"

#include <stdlib.h>

const char *aff_formula_type_name(aff_formula_type type) {
    static const char *const names[] = {"a number", "a vector", "a population", "an id"};
    return names[type];
}

static void widen(double *shortest, double *longest, double range) {
    *shortest = *shortest > 0 ? AFF_MIN(*shortest, range) : range;
    *longest = AFF_MAX(*longest, range);
}

aff_pair_ranges aff_formulas_ranges(const aff_formulas *formulas) {
    aff_pair_ranges ranges = {0};
    for (int i = 0; formulas && i < formulas->pair_count; i++) {
        const aff_formula_pairs *pairs = &formulas->pairs[i];
        const bool is_of_bonds = pairs->section->role == AFF_ROLE_BONDS;
        if (is_of_bonds ? pairs->within > 0 : aff_pairs_are_read(pairs))
            widen(&ranges.shortest, &ranges.longest, aff_pairs_range(pairs));
        if (!is_of_bonds && aff_pairs_are_read(pairs))
            widen(&ranges.shortest_searched, &ranges.longest_searched, pairs->within);
    }
    return ranges;
}

void aff_formulas_free(aff_formulas *formulas) {
    if (!formulas)
        return;
    aff_arena_free(&formulas->store->arena);
    aff_dag_free(&formulas->store->dag);
    aff_buffer_free(&formulas->store->scalars);
    aff_buffer_free(&formulas->store->watched);
    free(formulas);
}

const aff_formula_section *aff_formulas_section(const aff_formulas *formulas, aff_formula_role role,
                                                int population) {
    for (size_t i = 0; formulas && i < formulas->section_count; i++)
        if (formulas->sections[i].role == role && formulas->sections[i].population == population)
            return &formulas->sections[i];
    return NULL;
}
