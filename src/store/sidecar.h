/* snapshots.xmf, which shows a run's snapshots to ParaView as one series. No MPI: call it on one rank. */
#ifndef AFF_STORE_SIDECAR_H
#define AFF_STORE_SIDECAR_H

#include "core/buffer.h"
#include "core/error.h"

#include <stdint.h>

/** What is known of the snapshots so far, so that each is opened once. Start with {0}. */
typedef struct aff_sidecar {
    aff_buffer files;
    uint64_t bytes, unlisted_bytes; /* of the sidecar, and of the snapshots written since */
} aff_sidecar;

/**
 * Replaces DIRECTORY/snapshots.xmf, by way of `temporary`, to list every DIRECTORY/snapshots/snapshot_TICK.h5
 * that can be read. With none, it removes the file. Call it after adding or removing snapshots.
 */
aff_status aff_sidecar_update(aff_sidecar *sidecar, const char *directory, const char *temporary,
                              aff_error *error);

/** Tells it of a snapshot that has been written. */
void aff_sidecar_note(aff_sidecar *sidecar, const char *path);

/**
 * Each update writes the whole file, so one after every snapshot would cost the square of their number. This
 * waits until the unlisted snapshots are as large as the file, which a large snapshot is at once.
 */
static inline bool aff_sidecar_is_due(const aff_sidecar *sidecar) {
    return sidecar->unlisted_bytes > sidecar->bytes;
}

/** Leaves it as {0}. */
void aff_sidecar_free(aff_sidecar *sidecar);

#endif
