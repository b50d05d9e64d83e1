/* Where fields get their first values, and the frames that some go on to follow. `start` may be
 * NULL. */
#ifndef AFF_SIM_FIELD_FILES_H
#define AFF_SIM_FIELD_FILES_H

#include "population/start.h"

typedef struct aff_field_frames aff_field_frames;

/** Collective. Checks every value of the files without frames that a new run would start from. */
aff_status aff_field_files_check(const aff_ranks *ranks, const aff_settings *settings, const aff_model *model,
                                 aff_start *start, aff_error *error);

/** Collective. Fills those fields from their files, and any other that `start` has from that. */
aff_status aff_field_files_read(aff_domain *domain, const aff_settings *settings, aff_start *start,
                                aff_error *error);

/** Collective. Opens the model's files of frames, and checks the frames from `tick` to the run's end. Close
 * them afterwards, on failure too. */
aff_status aff_field_frames_open(const aff_ranks *ranks, const aff_settings *settings, const aff_model *model,
                                 uint64_t tick, aff_field_frames **frames, aff_error *error);

/** Takes NULL too. */
void aff_field_frames_close(aff_field_frames *frames);

/** Gives this rank's tiles the frames round the state at `tick`, unless `status` is a failure already.
 * Returns the status afterwards. */
aff_status aff_field_frames_load(aff_field_frames *frames, const aff_domain *domain, uint64_t tick,
                                 aff_status status, aff_error *error);

#endif
