/* Finding what a misspelt name was meant to be. */
#ifndef AFF_CONFIG_SUGGEST_H
#define AFF_CONFIG_SUGGEST_H

#include <stdbool.h>
#include <stddef.h>

/** Start with {.typed = ...}, and offer each candidate. */
typedef struct aff_suggestion {
    const char *typed, *nearest;
    size_t distance; /* letters added, dropped, changed or swapped, ignoring case */
} aff_suggestion;

void aff_suggestion_offer(aff_suggestion *suggestion, const char *candidate);

/** Whether `typed` is more likely a slip for `known` than a new name: very close to it, or its plural or
 * singular. */
bool aff_is_near_miss(const char *typed, const char *known);

#endif
