#include "run/trace_laps.h"

#include "motion/step.h"
#include "ranks/exchange.h"
#include "store/reader.h"

#include <math.h>
#include <string.h>

enum { SINCE, IDS, COUNTS };
static const char *const names[AFF_TRACE_ATTACHMENTS] = {"/afflate/laps/since", "/afflate/laps/id",
                                                         "/afflate/laps/counts"};

typedef struct cell_counts {
    size_t cell;
    double counts[3];
} cell_counts;

/* An afflate has one worker in a tick, so its counts need no lock. A child still has its parent's id. */
static void count_crossings(void *context, aff_batch *batch, aff_buffer *scratch) {
    (void)scratch;
    const aff_laps *laps = context;
    const aff_tile *tile = batch->tile;
    if (tile != batch->home || !aff_is_near_edge(tile))
        return;
    const aff_id_filter filter = laps->filter;
    const aff_id *ids = tile->afflates.id + batch->first;
#pragma GCC unroll 4
    for (uint32_t i = 0, count = batch->count; i < count; i++) {
        if (__builtin_expect(!aff_id_filter_passes(filter, ids[i]), true))
            continue;
        for (int axis = 0; axis < tile->grid->dimensions; axis++) {
            const int64_t side = (int64_t)tile->grid->regions[axis] << tile->grid->fraction_bits[axis];
            const int64_t end =
                (int64_t)tile->afflates.position[axis][batch->first + i] + batch->shift[axis][i];
            if (tile->grid->boundary[axis] != AFF_PERIODIC || (end >= 0 && end < side))
                continue;
            const size_t column = aff_ids_find(laps->ids, ids[i]);
            if (column < laps->ids->count)
                laps->counts[column][axis] += end < 0 ? -1 : 1;
        }
    }
}

aff_status aff_laps_open(aff_laps *laps, aff_model *model, const aff_ids *ids, aff_id_filter filter,
                         aff_error *error) {
    *laps = (aff_laps){ids, filter, calloc(ids->count, sizeof *laps->counts), .since = AFF_NO_TRACK_ROW};
    if (!laps->counts)
        return aff_out_of_memory(error, "tracing");
    /* It is added last, so it sees the shifts that walls and riders have left. */
    const aff_stage stage = {.moment = AFF_TO_GUIDE, .context = laps, .apply = count_crossings};
    return aff_model_add_stage(model, stage, error);
}

static void adopt(aff_laps *laps, const aff_attachment stored[AFF_TRACE_ATTACHMENTS]) {
    if (stored[SINCE].item != AFF_ITEM_U64 || stored[IDS].item != AFF_ITEM_U64 ||
        stored[COUNTS].item != AFF_ITEM_F64 || stored[SINCE].rows != 1 || stored[COUNTS].width != 3 ||
        stored[COUNTS].rows != stored[IDS].rows || *(const uint64_t *)stored[SINCE].values != laps->since)
        return;
    for (size_t i = 0; i < stored[IDS].rows; i++) {
        const size_t column = aff_ids_find(laps->ids, ((const aff_id *)stored[IDS].values)[i]);
        if (column < laps->ids->count)
            memcpy(laps->counts[column], (const double *)stored[COUNTS].values + 3 * i, sizeof *laps->counts);
    }
}

aff_status aff_laps_resume(aff_laps *laps, const char *checkpoint, uint64_t last_row, aff_error *error) {
    laps->since = last_row;
    aff_snapshot file;
    aff_status status = aff_snapshot_open(&file, checkpoint, error);
    if (status == AFF_OK && file.counters.tick != last_row) {
        for (size_t column = 0; column < laps->ids->count; column++)
            for (int axis = 0; axis < 3; axis++)
                laps->counts[column][axis] = NAN;
        aff_attachment stored[AFF_TRACE_ATTACHMENTS] = {{0}};
        aff_buffer storage[AFF_TRACE_ATTACHMENTS] = {{0}};
        for (int i = 0; i < AFF_TRACE_ATTACHMENTS && status == AFF_OK; i++)
            if (aff_snapshot_has_attachment(&file, names[i]))
                status = aff_snapshot_read_attachment(&file, names[i], &stored[i], &storage[i], error);
        if (status == AFF_OK)
            adopt(laps, stored);
        for (int i = 0; i < AFF_TRACE_ATTACHMENTS; i++)
            aff_buffer_free(&storage[i]);
    }
    aff_snapshot_close(&file);
    return status;
}

static void close_counts(aff_laps *laps, size_t row) {
    for (size_t column = 0; column < laps->ids->count; column++) {
        double *counts = laps->counts[column];
        if (counts[0] == 0 && counts[1] == 0 && counts[2] == 0)
            continue;
        const cell_counts each = {row * laps->ids->count + column, {counts[0], counts[1], counts[2]}};
        laps->is_short_of_memory |= !aff_buffer_append(&laps->closed, &each, sizeof each);
        memset(counts, 0, sizeof *laps->counts);
    }
}

void aff_laps_close_row(aff_laps *laps, size_t row, uint64_t tick) {
    close_counts(laps, row);
    laps->since = tick;
}

aff_status aff_laps_gather(aff_laps *laps, aff_ranks *ranks, aff_error *error) {
    return aff_exchange_gather(ranks, &laps->closed,
                               laps->is_short_of_memory ? aff_out_of_memory(error, "tracks") : AFF_OK, error);
}

static void add_closed(aff_laps *laps, double (*sums)[3]) {
    const cell_counts *closed = (const cell_counts *)laps->closed.bytes;
    for (size_t i = 0; i < laps->closed.size / sizeof *closed; i++)
        for (int axis = 0; axis < 3; axis++)
            sums[closed[i].cell][axis] += closed[i].counts[axis];
    aff_buffer_free(&laps->closed);
}

aff_status aff_laps_place(aff_laps *laps, float (*cells)[3], size_t count, aff_error *error) {
    double(*sums)[3] = calloc(count, sizeof *sums);
    if (!sums)
        return aff_out_of_memory(error, "tracks");
    add_closed(laps, sums);
    for (size_t cell = 0; cell < count; cell++)
        for (int axis = 0; axis < 3; axis++)
            if (!isnan(cells[cell][axis]))
                cells[cell][axis] = (float)sums[cell][axis];
    free(sums);
    return AFF_OK;
}

aff_status aff_laps_attach(aff_laps *laps, aff_sim *sim, aff_error *error) {
    close_counts(laps, 0);
    AFF_TRY(aff_laps_gather(laps, sim->ranks, error));
    add_closed(laps, laps->counts);
    const size_t count = laps->ids->count;
    sim->of_trace[SINCE] = (aff_attachment){names[SINCE], AFF_ITEM_U64, 1, 0, &laps->since};
    sim->of_trace[IDS] = (aff_attachment){names[IDS], AFF_ITEM_U64, count, 0, laps->ids->at};
    sim->of_trace[COUNTS] = (aff_attachment){names[COUNTS], AFF_ITEM_F64, count, 3, laps->counts};
    return AFF_OK;
}

void aff_laps_free(aff_laps *laps) {
    free(laps->counts);
    aff_buffer_free(&laps->closed);
}
