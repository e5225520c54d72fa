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

bool file_check_writable(const char *path, bool replace, struct error *error) {
    struct stat status;
    if (stat(path, &status) == 0) {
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

bool file_write_whole(const char *path, const char *bytes, size_t length, bool replace,
                      struct error *error) {
    struct stat status;
    bool exists = stat(path, &status) == 0;
    if (exists && !S_ISREG(status.st_mode))
        return write_and_close(open(path, O_WRONLY | O_CLOEXEC), bytes, length, false) ||
               cannot_write(path, STATUS_FAILED, error);

    mode_t mask = umask(0);
    umask(mask);
    AUTO_FREE char *target = target_of(path);
    AUTO_FREE char *draft_path = NULL;
    int draft = open_draft(target, &draft_path);
    if (draft >= 0)
        fchmod(draft, exists ? status.st_mode & 0777 : 0666 & ~mask);
    bool written = write_and_close(draft, bytes, length, true);
    /* The name may have been taken while we measured, as by another host of a fleet. */
    if (written && !replace && access(target, F_OK) == 0)
        return FAIL(error, STATUS_FAILED,
                    "%s appeared during the run, and was left alone. The results are in %s.", path,
                    draft_path);
    if (written && rename(draft_path, target) == 0)
        return true;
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
