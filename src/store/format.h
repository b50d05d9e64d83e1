/* The names and tables of the snapshot format, which docs/snapshots.md describes. */
#ifndef AFF_STORE_FORMAT_H
#define AFF_STORE_FORMAT_H

#include "config/keys.h"
#include "core/afflate.h"
#include "core/counters.h"
#include "core/text.h"
#include "store/attachment.h"

#include <inttypes.h>

enum { AFF_FORMAT_VERSION = 2 };

/* Batches of rows start on multiples of this, which is also the length of a compressed chunk. */
enum { AFF_CHUNK_ROWS = 1 << 16 };

#define AFF_PATH_HEADER "/afflate"
#define AFF_PATH_CONFIGURATION "/afflate/configuration"
#define AFF_PATH_POPULATIONS "/afflate/populations"
#define AFF_PATH_BACKGROUND "/afflate/background"
#define AFF_PATH_REMAINDERS "/afflate/remainders/"
#define AFF_PATH_CHECKED_NAMES "/afflate/checksums/names"
#define AFF_PATH_CHECKSUMS "/afflate/checksums/values"
#define AFF_PATH_TICK "/data/%" PRIu64
#define AFF_PATH_COLUMNS AFF_PATH_TICK "/particles/afflates/"
#define AFF_PATH_MESHES AFF_PATH_TICK "/meshes/"

/* All that openPMD allows in the name of a record. */
#define AFF_NAME_CHARACTERS "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_"

/* Those after the first few are stored only once an afflate has been born or has died. */
enum { AFF_REQUIRED_COUNTERS = 9, AFF_STORED_COUNTERS = 11 };

/** The counter at `index` as the file keeps it, with no values: they are at `*offset` in aff_counters. */
aff_attachment aff_counter_attachment(int index, size_t population_count, size_t *offset);

/** For the caller to free. A private mesh lies beside the header, as `count` does when only the index needs
 * it. */
char *aff_mesh_path(uint64_t tick, const char *name, bool is_private);

/** The stored name of a population's density mesh, for the caller to free. */
char *aff_density_mesh_name(const char *population, size_t index);

static inline aff_item aff_column_item(const aff_layout *layout, int column) {
    return aff_is_position(column) ? AFF_ITEM_F64 : (aff_item)layout->columns[column].type;
}

#endif
