/* The columns that the public simulation shows, and how a host's values become those that are stored. */
#ifndef AFF_API_VALUES_H
#define AFF_API_VALUES_H

#include "api/simulation.h"
#include "population/maker.h"

/** One public column: `form->width` columns of the layout, from `first` on. */
typedef struct aff_api_column {
    const aff_column_form *form;
    int first;
    size_t stored_size, row_size; /* of one stored number, and of an afflate's values as the host has them */
    const aff_sim *sim;
    aff_maker maker; /* with no population */
    double top_speed, slow_speed, grains[3];
    const char *changed_file; /* which keeps the model from being built again for a slow speed, or NULL */
} aff_api_column;

/** Room for an afflate's stored numbers of a column that can be set. */
typedef union aff_cell {
    uint32_t position[3];
    float numbers[3];
    uint8_t population;
    aff_id id;
    char bytes[16];
} aff_cell;

/** Fills the new simulation's list of columns. False when memory is short. */
bool aff_api_list_columns(aff_simulation *simulation);

/** The bytes of one afflate's values as the host has them, or 0 unless the column can be set. It holds
 * before a call is entered, which may build the model again. */
size_t aff_api_settable_bytes(const aff_simulation *simulation, const char *name);

/** Refuses an unknown name, and with `sets` one that is fixed. It lasts until the simulation next changes. */
aff_status aff_api_column_find(const aff_simulation *simulation, const char *name, bool sets,
                               aff_api_column *column, aff_error *error);

/**
 * Puts the host's values for one afflate into `cell`, which holds its present ones. A coordinate that is
 * as it was read stays. The error goes on from the afflate's name. It does not check the walls.
 */
aff_status aff_api_convert(const aff_api_column *column, const void *given, uint8_t population,
                           aff_cell *cell, aff_error *error);

/** Notes what follows from a new speed or weight. */
void aff_api_note(const aff_api_column *column, float value, aff_edits *edits);

#endif
