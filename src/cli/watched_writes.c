/*
 * Tells the watchdog of a failed write the moment it happens. MPI-IO may go on to use the network, which
 * overwrites errno, and then hang. These functions take the place of the C library's, which they call
 * unchanged. They are in the program and not in libafflate, which leaves its host's symbols alone.
 */
#include "store/watchdog.h"

#include <afflate/status.h>
#include <dlfcn.h>
#include <errno.h>
#include <sys/uio.h>

#define WATCH(name, data_type, count_type, offset_type)                                                      \
    AFF_API ssize_t aff_watched_##name(int, data_type, count_type, offset_type) __asm__(#name);              \
    ssize_t aff_watched_##name(int descriptor, data_type data, count_type count, offset_type offset) {       \
        ssize_t (*next)(int, data_type, count_type, offset_type) = dlsym(RTLD_NEXT, #name);                  \
        aff_watchdog_note(false);                                                                            \
        ssize_t written = next(descriptor, data, count, offset);                                             \
        if (written < 0)                                                                                     \
            aff_watchdog_note(errno == ENOMEM);                                                              \
        return written;                                                                                      \
    }

WATCH(pwrite, const void *, size_t, long)
WATCH(pwrite64, const void *, size_t, off64_t)
WATCH(pwritev, const struct iovec *, int, long)
WATCH(pwritev64, const struct iovec *, int, off64_t)
