/*
 * Saves the window's selection without losing what the file held. Whatever the window finds there and did not
 * write itself goes first to FILE.~1~, or the next number that is free, so a later window spoils no backup.
 */
#ifndef AFF_VIEW_BACKUP_H
#define AFF_VIEW_BACKUP_H

#include "selection/file.h"
#include "view/frames.h"

/** Start with {0}. */
typedef struct aff_backup {
    aff_selection_file found; /* empty once it is in a backup */
    aff_file_stamp stamp;     /* of the file as last seen */
} aff_backup;

/** Notes what the file holds. Call it when the window opens. */
aff_status aff_backup_look(aff_backup *backup, const char *path, aff_error *error);

/** Writes any backup that is due, and then the file. */
aff_status aff_backup_and_save(aff_backup *backup, const char *path, const aff_selection_file *file,
                               aff_error *error);

void aff_backup_free(aff_backup *backup);

#endif
