/*
 * The table of passes, which follows from what the stages read and write. A pass takes every tile through its
 * stages. The last one moves the afflates. The others only sense, and each ends where results must cross
 * between tiles: a column that neighbours see, or a total over the ranks.
 */
#ifndef AFF_TILE_PASSES_H
#define AFF_TILE_PASSES_H

#include "tile/stages.h"

enum { AFF_MOST_STAGES = 64, AFF_MOST_PASSES = 16, AFF_MOST_TOTALS = 16, AFF_MOST_INDICES = 128 };

/** Rows of one of the model's tables, each once. */
typedef struct aff_indices {
    int count;
    int at[AFF_MOST_INDICES];
} aff_indices;

typedef struct aff_pass {
    aff_indices stages;    /* in the order that they run */
    aff_indices published; /* the columns that it leaves for the neighbours to see */
    aff_indices reduced;   /* the totals that it adds up over the ranks */
    bool reads_fields, sees_neighbours;
} aff_pass;

typedef struct aff_passes {
    int count;
    aff_pass at[AFF_MOST_PASSES];
} aff_passes;

/**
 * Plans the passes for the stages up to the moment `last` that are not paused. `stages` are in order of
 * moment. It fails if their results go round in a circle, or take too many passes.
 */
aff_status aff_passes_plan(aff_passes *passes, const aff_stage *stages, int count, aff_moment last,
                           aff_error *error);

static inline const aff_pass *aff_last_pass(const aff_passes *passes) {
    return &passes->at[passes->count - 1];
}

static inline bool aff_passes_see_neighbours(const aff_passes *passes) {
    bool sees = false;
    for (int pass = 0; pass < passes->count; pass++)
        sees |= passes->at[pass].sees_neighbours;
    return sees;
}

#endif
