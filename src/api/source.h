/* What the public simulation is built from: its text, its overrides and its input files. */
#ifndef AFF_API_SOURCE_H
#define AFF_API_SOURCE_H

#include "formula/formulas.h"
#include "ranks/ranks.h"

enum { AFF_MOST_MODEL_FILES = 3 + AFF_MAX_POPULATIONS + AFF_FORMULA_MAX_FIELDS };

/** What the settings are parsed from, again whenever a parameter is set. */
typedef struct aff_api_source {
    char *path;
    char *folder, *full_path; /* the current one at creation, with its slash, and `path` from the root */
    aff_buffer text;
    aff_buffer overrides; /* strings to free: the host's, and then one for each parameter that was set */
    size_t given;         /* the number of the host's */
    uint64_t stamps[AFF_MOST_MODEL_FILES]; /* see aff_api_changed_file */
} aff_api_source;

/** Collective. Takes `text` if `path` is NULL. Fixes where relative paths start, since the host may change
 * its folder. Close the source afterwards, on failure too. */
aff_status aff_api_source_open(aff_api_source *source, const aff_ranks *ranks, const char *path,
                               const char *text, const char *const *overrides, aff_error *error);
void aff_api_source_close(aff_api_source *source);

/** Parses the source, with all its overrides. Free the settings afterwards, on failure too. */
aff_status aff_api_parse(const aff_api_source *source, aff_settings *settings, aff_error *error);

void aff_api_stamp_files(aff_api_source *source, const aff_settings *settings);

/** A file that building the model reads, and that this rank does not find as it was stamped, or NULL. */
const char *aff_api_changed_file(const aff_api_source *source, const aff_settings *settings);

/** Refuses a path that leads to one of the simulation's inputs. */
aff_status aff_api_spare_inputs(const aff_api_source *source, const aff_settings *settings, const char *path,
                                aff_error *error);

#endif
