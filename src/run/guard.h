/* Keeps a command from writing over a run's file or its own input. afflate_post/guard.py is its twin. */
#ifndef AFF_RUN_GUARD_H
#define AFF_RUN_GUARD_H

#include "selection/file.h"

/** Sees through links. An input may be NULL. */
aff_status aff_guard_output(const char *path, const char *const *inputs, size_t count, aff_error *error);

/** Whether the selection that was read from `path` may be saved there, with nothing lost. */
aff_status aff_guard_selection(const char *path, const aff_selection_file *file, aff_error *error);

#endif
