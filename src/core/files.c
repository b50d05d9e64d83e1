#include "core/files.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

aff_file_path aff_path_of(const char *format, ...) {
    aff_file_path path;
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(path.text, sizeof path.text, format, arguments);
    va_end(arguments);
    return path;
}

aff_status aff_path_format(char **path, aff_error *error, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    if (vasprintf(path, format, arguments) < 0)
        *path = NULL;
    va_end(arguments);
    return *path ? AFF_OK : aff_out_of_memory(error, "a path");
}

aff_status aff_path_join(char **path, const char *folder, const char *name, aff_error *error) {
    const char *separator = folder[0] && strchr(folder, '\0')[-1] == '/' ? "" : "/";
    return aff_path_format(path, error, "%s%s%s", folder, separator, name);
}

const char *aff_file_name(const char *path) {
    const char *slash = strrchr(path, '/');
    return slash ? slash + 1 : path;
}

bool aff_is_same_file(const char *one, const char *other) {
    struct stat a, b;
    return one && stat(one, &a) == 0 && stat(other, &b) == 0 && a.st_dev == b.st_dev && a.st_ino == b.st_ino;
}

bool aff_is_plain_file(const char *path) {
    struct stat about;
    return stat(path, &about) == 0 && S_ISREG(about.st_mode);
}

aff_status aff_check_readable(const char *path, aff_error *error) {
    struct stat facts;
    if (stat(path, &facts) != 0 || access(path, R_OK) != 0)
        return aff_fail(error, AFF_BAD_INPUT, "cannot read %s: %s", path, strerror(errno));
    if (!S_ISREG(facts.st_mode))
        return aff_fail(error, AFF_BAD_INPUT, "cannot read %s: it is %s", path,
                        S_ISDIR(facts.st_mode) ? "a folder" : "not a plain file");
    return AFF_OK;
}

bool aff_file_write(int descriptor, const char *bytes, size_t size) {
    while (size > 0) {
        ssize_t written = write(descriptor, bytes, size);
        if (written < 0)
            return false;
        bytes += written;
        size -= (size_t)written;
    }
    return true;
}

aff_status aff_file_replace(const char *path, const char *temporary_path, const char *bytes, size_t size,
                            bool syncs, aff_error *error) {
    int descriptor = open(temporary_path, O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0666);
    if (descriptor < 0)
        return aff_file_failure(error, "write", path);
    aff_status status = AFF_OK;
    if (!aff_file_write(descriptor, bytes, size) || (syncs && fsync(descriptor) != 0) ||
        rename(temporary_path, path) != 0) {
        status = aff_file_failure(error, "write", path);
        unlink(temporary_path);
    }
    close(descriptor);
    return status;
}

aff_status aff_file_remove(const char *path, aff_error *error) {
    return unlink(path) == 0 || errno == ENOENT ? AFF_OK : aff_file_failure(error, "remove", path);
}

aff_status aff_file_remove_through(const char *path, const char *temporary_path, aff_error *error) {
    if (rename(path, temporary_path) == 0)
        return aff_file_remove(temporary_path, error);
    return errno == ENOENT ? AFF_OK : aff_file_failure(error, "remove", path);
}

void aff_remove_with_files(int parent, const char *name) {
    int descriptor = openat(parent, name, O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);
    if (descriptor < 0) {
        unlinkat(parent, name, 0);
        return;
    }
    DIR *directory = fdopendir(descriptor);
    if (!directory) {
        close(descriptor);
        return;
    }
    for (const struct dirent *entry; (entry = readdir(directory));)
        unlinkat(descriptor, entry->d_name, 0);
    closedir(directory);
    unlinkat(parent, name, AT_REMOVEDIR);
}

static aff_status make_one(const char *path, aff_error *error) {
    struct stat about;
    if (stat(path, &about) == 0 && S_ISDIR(about.st_mode))
        return AFF_OK;
    /* The jobs of a sweep make their common parent at the same moment. */
    if (mkdir(path, 0777) == 0 || (errno == EEXIST && stat(path, &about) == 0 && S_ISDIR(about.st_mode)))
        return AFF_OK;
    return aff_file_failure(error, "make the folder", path);
}

aff_status aff_directory_make(const char *path, aff_error *error) {
    char *parent = NULL;
    AFF_TRY(aff_path_format(&parent, error, "%s/", path));
    aff_status status = AFF_OK;
    for (char *end = strchr(parent + 1, '/'); end && status == AFF_OK; end = strchr(end + 1, '/')) {
        *end = '\0';
        status = make_one(parent, error);
        *end = '/';
    }
    free(parent);
    return status;
}

void aff_path_sync(const char *path) {
    int descriptor = open(path, O_RDONLY | O_CLOEXEC);
    if (descriptor >= 0) {
        fsync(descriptor);
        close(descriptor);
    }
}
