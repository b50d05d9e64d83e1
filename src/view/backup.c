#include "view/backup.h"

#include "core/files.h"
#include "run/guard.h"

#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>

static aff_status find_free_name(const char *path, char **name, aff_error *error) {
    for (unsigned number = 1;; number++) {
        AFF_TRY(aff_path_format(name, error, "%s.~%u~", path, number));
        if (lstat(*name, &(struct stat){0}) != 0)
            return AFF_OK;
        free(*name);
        *name = NULL;
    }
}

static aff_status write_found(aff_backup *backup, const char *path, aff_error *error) {
    if (!aff_selection_count(&backup->found.selection) && !backup->found.parts.size)
        return AFF_OK;
    char *name = NULL;
    aff_status status = find_free_name(path, &name, error);
    if (status == AFF_OK)
        status = aff_selection_file_write(name, &backup->found, error);
    if (status == AFF_OK) {
        fprintf(stderr, "afflate-view: note: what %s held is kept in %s\n", path, name);
        aff_backup_free(backup);
    }
    free(name);
    return status;
}

aff_status aff_backup_look(aff_backup *backup, const char *path, aff_error *error) {
    aff_backup_free(backup);
    aff_file_stamp stamp = aff_file_stamp_of(path);
    aff_status status = aff_selection_file_open(path, &backup->found, error);
    if (status == AFF_OK)
        backup->stamp = stamp;
    else
        aff_backup_free(backup);
    return status;
}

aff_status aff_backup_and_save(aff_backup *backup, const char *path, const aff_selection_file *file,
                               aff_error *error) {
    if (aff_file_stamp_of(path) != backup->stamp) {
        AFF_TRY(write_found(backup, path, error));
        AFF_TRY(aff_backup_look(backup, path, error));
    }
    AFF_TRY(aff_guard_selection(path, &backup->found, error));
    AFF_TRY(write_found(backup, path, error));
    AFF_TRY(aff_selection_file_write(path, file, error));
    backup->stamp = aff_file_stamp_of(path);
    return AFF_OK;
}

void aff_backup_free(aff_backup *backup) {
    aff_selection_file_free(&backup->found);
    backup->found = (aff_selection_file){0};
}
