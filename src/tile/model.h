/*
 * The physics of a run, as tables: columns for each afflate, fields for each region, stages for each batch,
 * and the lanes and totals that stages hand on. The engine computes, exchanges and stores what the tables ask
 * for, and knows nothing else about them.
 */
#ifndef AFF_TILE_MODEL_H
#define AFF_TILE_MODEL_H

#include "tile/fields.h"
#include "tile/passes.h"

enum { AFF_MOST_LANE_NAMES = 64 };

typedef struct aff_lane_row {
    const char *name;
    int first;
} aff_lane_row;

/** Integers that one pass adds up over all afflates, modulo 2^64, for the later ones to read. */
typedef struct aff_total {
    const char *name;
    size_t words;
} aff_total;

enum { AFF_MOST_BONDS = 12 };

/** Each bond is kept at both its ends, in state columns. A value has one column for each partner. */
typedef struct aff_bond_columns {
    int most;          /* that any afflate has; 0 in a run with no bonds */
    int first_partner; /* that many columns of ids, which rise until 0 stands for nobody */
    int value_count;
    const char *value_names[4];
    int first_values[4];
} aff_bond_columns;

typedef struct aff_model {
    aff_layout layout;
    aff_region_field *fields;
    int field_count;
    aff_stage stages[AFF_MOST_STAGES];
    int stage_count;
    aff_lane_row lane_rows[AFF_MOST_LANE_NAMES];
    int lane_row_count, lane_count;
    aff_total totals[AFF_MOST_TOTALS];
    int total_count;
    aff_passes passes;
    aff_moment last_moment; /* of the stages that the passes are planned for */
    uint64_t revision;      /* counts the plans */
    int halo_depth;         /* in regions; a part raises it to what its kernels read */
    bool wants_halo;        /* a stage in force reads that of a field */
    bool has_births;        /* a stage divides */
    bool evolves;           /* a field does, so empty tiles have work too */
    int pointer;            /* the first column of a velocity that stands in for unused headings, or 0 */
    double dt;
    aff_pair_plan pairs;
    aff_bond_columns bonds;
    aff_path path;
    const struct aff_formula_state *formula_state; /* NULL without formulas */
    const struct aff_walls *walls;                 /* NULL without any */
    aff_buffer owned;                              /* pointers to free */
} aff_model;

/** Adds the rows of one feature, if the settings ask for it. It makes no MPI call. */
typedef aff_status aff_model_part(aff_model *model, const aff_settings *settings, aff_error *error);

/** The base columns alone. Free it afterwards, on failure too. */
aff_status aff_model_init(aff_model *model, aff_error *error);
void aff_model_free(aff_model *model);

/** Frees `memory` with the model. Returns it, or NULL if it is NULL or memory is short. */
void *aff_model_own(aff_model *model, void *memory);

/** A copy that lasts as long as the model, or NULL. */
void *aff_model_copy(aff_model *model, const void *bytes, size_t size);

/** Gives a column a remainder, before any tile is made. */
aff_status aff_model_add_remainder(aff_model *model, int column, aff_error *error);

/** Adds a field, at index model->field_count, before any tile is made. */
aff_status aff_model_add_field(aff_model *model, aff_region_field field, aff_error *error);

/** Whether any field is fixed or evolving. */
bool aff_model_keeps_fields(const aff_model *model);

/** The index of the field with this name, or -1. */
int aff_model_find_field(const aff_model *model, const char *name);

/** The field that has a public mesh of this name, and its component; or -1. */
int aff_model_find_mesh(const aff_model *model, const char *name, int *component);

/**
 * The index in batch->lanes of the first of `count` lanes with this name, which are added if they are new.
 * A lane points to a value for each member. Past the limits, the next aff_model_add_stage fails.
 */
int aff_model_lanes(aff_model *model, const char *name, int count);

/** Whether any stage, paused or not, acts on the lanes with this name. */
bool aff_model_reads_lanes(const aff_model *model, const char *name);

/** Adds a total, at index model->total_count, before the simulation starts. */
aff_status aff_model_add_total(aff_model *model, aff_total total, aff_error *error);

/** Between ticks too. It copies the uses. The stage is destroyed with the model, or at once on failure. */
aff_status aff_model_add_stage(aff_model *model, aff_stage stage, aff_error *error);

/** Lets the stages complete new afflates. */
void aff_model_create(const aff_model *model, const aff_births *births);

/** Between ticks. Pauses or resumes the stages with this context. */
void aff_model_pause(aff_model *model, const void *context, bool is_paused);

/** Between ticks. Leaves out the stages after the moment `last`, and all that only they read. */
void aff_model_stop_at(aff_model *model, aff_moment last);

#endif
