#include "core/suggest.h"

#include "core/buffer.h"

#include <ctype.h>
#include <string.h>
#include <strings.h>

/* Names are told apart by their beginnings, which bounds the work for a long one. */
enum { COMPARED = 48 };

static bool same(char a, char b) {
    return tolower((unsigned char)a) == tolower((unsigned char)b);
}

static size_t edit_distance(const char *a, const char *b) {
    size_t rows = strnlen(a, COMPARED), columns = strnlen(b, COMPARED);
    int cost[COMPARED + 1][COMPARED + 1] = {{0}};
    for (size_t i = 0; i <= rows; i++)
        for (size_t j = 0; j <= columns; j++) {
            int best = (int)(i + j);
            if (i > 0 && j > 0) {
                best = AFF_MIN(cost[i - 1][j], cost[i][j - 1]) + 1;
                best = AFF_MIN(best, cost[i - 1][j - 1] + !same(a[i - 1], b[j - 1]));
            }
            if (i > 1 && j > 1 && same(a[i - 1], b[j - 2]) && same(a[i - 2], b[j - 1]))
                best = AFF_MIN(best, cost[i - 2][j - 2] + 1);
            cost[i][j] = best;
        }
    return (size_t)cost[rows][columns];
}

void aff_suggestion_offer(aff_suggestion *suggestion, const char *candidate) {
    size_t distance = edit_distance(suggestion->typed, candidate);
    if (!suggestion->nearest || distance < suggestion->distance) {
        suggestion->nearest = candidate;
        suggestion->distance = distance;
    }
}

static bool is_plural_of(const char *plural, const char *singular) {
    static const char *const endings[][2] = {
        {"", "s"}, {"", "es"}, {"y", "ies"}, {"f", "ves"}, {"fe", "ves"}};
    for (size_t i = 0; i < AFF_COUNT_OF(endings); i++) {
        const size_t stem = strlen(singular) - AFF_MIN(strlen(endings[i][0]), strlen(singular));
        if (stem > 1 && strncasecmp(plural, singular, stem) == 0 &&
            strcasecmp(singular + stem, endings[i][0]) == 0 && strcasecmp(plural + stem, endings[i][1]) == 0)
            return true;
    }
    return false;
}

bool aff_is_near_miss(const char *typed, const char *known) {
    const size_t distance = edit_distance(typed, known);
    return (distance <= 2 && 3 * distance <= strlen(known)) || is_plural_of(typed, known) ||
           is_plural_of(known, typed);
}
