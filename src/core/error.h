/* Reporting failures. Any `error` may be NULL, where the caller has no use for the message. */
#ifndef AFF_CORE_ERROR_H
#define AFF_CORE_ERROR_H

#include <afflate/status.h>

/**
 * Replaces the error. The arguments may point into its old message, to add a place to a cause. A message that
 * echoes more text than two paths can hold keeps only its start and its end.
 */
void aff_error_set(aff_error *error, aff_status status, const char *format, ...)
    __attribute__((format(printf, 3, 4)));

/** The same, but keeps the error's status and returns it. Without an error that is AFF_BAD_INPUT. */
aff_status aff_error_reword(aff_error *error, const char *format, ...) __attribute__((format(printf, 2, 3)));

/** Sets the error and yields `status`. A macro, so that static analysis sees the failure. */
#define aff_fail(error, status, ...) (aff_error_set((error), (status), __VA_ARGS__), (status))

#define aff_out_of_memory(error, purpose) aff_fail((error), AFF_FAILED, "out of memory for %s", (purpose))

typedef struct aff_excerpt {
    char text[256];
} aff_excerpt;

/** A user's text for a message: whole if it fits, or else its start and its end. */
aff_excerpt aff_excerpt_of(const char *text);

/** Returns a failed status at once. Not for a local failure that precedes a collective call. */
#define AFF_TRY(call)                                                                                        \
    do {                                                                                                     \
        aff_status tried = (call);                                                                           \
        if (tried != AFF_OK)                                                                                 \
            return tried;                                                                                    \
    } while (0)

/** Before a local variable: its address goes to `release` when its block ends, so AFF_TRY may return past it.
 * clang-tidy does not see that call, so it is not for what the same file gets from malloc. */
#define AFF_SCOPED(release) __attribute__((cleanup(release)))

#endif
