#include "base/file.h"

#include "base/memory.h"
#include "base/stop.h"
#include "base/text.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

static bool cannot_write(const char *path, enum status status, struct error *error) {
    return FAIL(error, status, "cannot write %s: %s", path, strerror(errno));
}

/* Replacing a link's target keeps the link. */
static char *target_of(const char *path) {
    char *target = realpath(path, NULL);
    return target ? target : text_of("%s", path);
}

static int open_draft(const char *target, char **draft_path) {
    *draft_path = text_of("%.*s.ccbench-XXXXXX", (int)(basename(target) - target), target);
    return mkostemp(*draft_path, O_CLOEXEC);
}

/* The descriptor through which we already write this file, as /dev/stdout names one, or -1.
 * Replacing that file would take a log from under its writer. */
static int own_descriptor(const struct stat *file) {
    enum { MOST_DESCRIPTORS = 256 };
    for (int descriptor = 1; descriptor < MOST_DESCRIPTORS; descriptor++) {
        struct stat open_file;
        if (fstat(descriptor, &open_file) == 0 && open_file.st_dev == file->st_dev &&
            open_file.st_ino == file->st_ino &&
            (fcntl(descriptor, F_GETFL) & O_ACCMODE) != O_RDONLY)
            return descriptor;
    }
    return -1;
}

bool file_check_writable(const char *path, bool replace, struct error *error) {
    struct stat status;
    if (stat(path, &status) == 0) {
        if (own_descriptor(&status) >= 0)
            return true;
        if (S_ISDIR(status.st_mode))
            return FAIL(error, STATUS_BAD_INPUT, "cannot write %s: it is a folder", path);
        if (S_ISREG(status.st_mode) && !replace)
            return FAIL(error, STATUS_BAD_INPUT, "%s exists. Add --force to replace it.", path);
        if (access(path, W_OK))
            return cannot_write(path, STATUS_BAD_INPUT, error);
        if (!S_ISREG(status.st_mode))
            return true;
    } else if (errno != ENOENT) {
        return cannot_write(path, STATUS_BAD_INPUT, error);
    }
    AUTO_FREE char *target = target_of(path);
    AUTO_FREE char *draft_path = NULL;
    int draft = open_draft(target, &draft_path);
    if (draft < 0)
        return cannot_write(path, errno == ENOSPC ? STATUS_FAILED : STATUS_BAD_INPUT, error);
    bool has_room = write(draft, "", 1) == 1 || cannot_write(path, STATUS_FAILED, error);
    close(draft);
    unlink(draft_path);
    return has_room;
}

static bool write_and_close(int descriptor, const char *bytes, size_t length, bool is_regular) {
    FILE *file = descriptor < 0 ? NULL : fdopen(descriptor, "w");
    if (!file)
        return false;
    bool written = fwrite(bytes, 1, length, file) == length && fflush(file) == 0 &&
                   (!is_regular || fsync(descriptor) == 0);
    int fault = errno;
    bool closed = fclose(file) == 0;
    if (!written)
        errno = fault;
    return written && closed;
}

/* Fails with EEXIST if the name is taken. NFS has no such rename, but a link is as atomic. */
static bool rename_to_new_name(const char *from, const char *to) {
    return renameat2(AT_FDCWD, from, AT_FDCWD, to, RENAME_NOREPLACE) == 0 ||
           (errno != EEXIST && link(from, to) == 0 && unlink(from) == 0);
}

bool file_write_whole(const char *path, const char *bytes, size_t length, bool replace,
                      struct error *error) {
    struct stat status;
    bool exists = stat(path, &status) == 0;
    int own = exists ? own_descriptor(&status) : -1;
    if (own >= 0 || (exists && !S_ISREG(status.st_mode)))
        return write_and_close(own >= 0 ? dup(own) : open(path, O_WRONLY | O_CLOEXEC), bytes,
                               length, false) ||
               cannot_write(path, STATUS_FAILED, error);

    mode_t mask = umask(0);
    umask(mask);
    AUTO_FREE char *target = target_of(path);
    AUTO_FREE char *draft_path = NULL;
    int draft = open_draft(target, &draft_path);
    if (draft >= 0)
        fchmod(draft, exists ? status.st_mode & 0777 : 0666 & ~mask);
    bool written = write_and_close(draft, bytes, length, true);
    if (written &&
        (replace ? rename(draft_path, target) == 0 : rename_to_new_name(draft_path, target)))
        return true;
    /* The name may have been taken while we measured, as by another host of a fleet. */
    if (written && errno == EEXIST)
        return FAIL(error, STATUS_FAILED,
                    "%s appeared during the run, and was left alone. The results are in %s.", path,
                    draft_path);
    cannot_write(path, STATUS_FAILED, error);
    if (draft >= 0)
        unlink(draft_path);
    return false;
}

bool file_read_whole(const char *path, size_t limit_bytes, char **bytes, size_t *length,
                     struct error *error) {
    FILE *file = fopen(path, "re");
    if (!file)
        return FAIL(error, STATUS_BAD_INPUT, "cannot read %s: %s", path, strerror(errno));
    struct stat status = {0};
    fstat(fileno(file), &status);
    bool too_large = (size_t)status.st_size > limit_bytes;
    FILE *copy = allocated(open_memstream(bytes, length));
    char chunk[1 << 16];
    size_t total = 0;
    for (size_t got; !too_large && !stop_signal() && (got = fread(chunk, 1, sizeof chunk, file));) {
        if (fwrite(chunk, 1, got, copy) != got)
            out_of_memory();
        too_large = (total += got) > limit_bytes;
        /* No text holds a NUL, so an endless device need not be read to the limit. */
        if (memchr(chunk, 0, got))
            break;
    }
    int fault = ferror(file) ? errno : 0;
    fclose(copy);
    fclose(file);
    if (too_large)
        return FAIL(error, STATUS_BAD_INPUT, "%s is larger than the limit of %s", path,
                    label_of_bytes((double)limit_bytes).text);
    return keep_going(error) &&
           (!fault || FAIL(error, STATUS_BAD_INPUT, "cannot read %s: %s", path, strerror(fault)));
}
