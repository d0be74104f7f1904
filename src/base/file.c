/* A file is written under a temporary name in its own folder, and then renamed, so that readers, other
 * writers and a crash all see the old contents or the new. */
#include "base/file.h"

#include <errno.h>
#include <fcntl.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

enum { LARGEST_COPIED = 1 << 20, LARGEST_STREAM = 1 << 30, FIRST_READ = 1 << 16, NAME_ATTEMPTS = 100 };

static coload_status fail_io(const char *verb, const char *path, int error) {
    char buffer[128];
    return coload_fail(error == ENOMEM ? COLOAD_OUT_OF_MEMORY : COLOAD_IO_ERROR, "cannot %s %s: %s", verb,
                       path, strerror_r(error, buffer, sizeof buffer));
}

/* On failure, the caller frees what was read. */
static coload_status read_to_end(int fd, const char *path, size_t expected, coload_file *file) {
    uint8_t *data = NULL;
    size_t capacity = 0;
    for (;;) {
        size_t size = file->bytes.size;
        if (size > LARGEST_STREAM)
            return coload_fail(COLOAD_LIMIT_EXCEEDED,
                               "%s gives more than 1 GiB, the limit for a pipe; save it to a file first",
                               path);
        if (size == capacity) {
            capacity = size ? COLOAD_MIN(2 * size, (size_t)LARGEST_STREAM + 1) : expected + 1;
            uint8_t *grown = realloc(data, capacity);
            if (!grown)
                return coload_fail_memory();
            file->bytes.data = data = grown;
        }
        ssize_t count = read(fd, data + size, capacity - size);
        if (count == 0)
            return COLOAD_OK;
        if (count > 0)
            file->bytes.size += (size_t)count;
        else if (errno != EINTR)
            return fail_io("read", path, errno);
    }
}

static coload_status load(int fd, const char *path, coload_file *file) {
    struct stat about;
    if (fstat(fd, &about) != 0)
        return fail_io("read", path, errno);
    if (S_ISCHR(about.st_mode) && !isatty(fd))
        return coload_fail(COLOAD_IO_ERROR, "cannot read %s: it is a device; give a file or a pipe", path);
    size_t size = S_ISREG(about.st_mode) ? (size_t)about.st_size : FIRST_READ;
    if (size <= LARGEST_COPIED)
        return read_to_end(fd, path, size, file);
    void *data = mmap(NULL, size, PROT_READ, MAP_PRIVATE, fd, 0);
    if (data == MAP_FAILED)
        return errno == ENODEV ? read_to_end(fd, path, size, file) : fail_io("map", path, errno);
    *file = (coload_file){{data, size}, true};
    return COLOAD_OK;
}

coload_status coload_file_open(const char *path, coload_file *out_file) {
    *out_file = (coload_file){0};
    int fd = open(path, O_RDONLY | O_CLOEXEC);
    if (fd < 0)
        return fail_io("open", path, errno);
    coload_status status = load(fd, path, out_file);
    close(fd);
    if (status != COLOAD_OK)
        coload_file_close(out_file);
    return status;
}

void coload_file_close(coload_file *file) {
    if (file->mapped)
        munmap((void *)file->bytes.data, file->bytes.size);
    else
        free((void *)file->bytes.data);
    *file = (coload_file){0};
}

/* These return an errno, or 0. */
static int write_and_close(int fd, const coload_bytes *pieces, size_t count) {
    int error = 0;
    for (size_t i = 0; i < count; i++) {
        for (coload_bytes rest = pieces[i]; rest.size > 0 && !error;) {
            ssize_t written = write(fd, rest.data, rest.size);
            if (written >= 0)
                rest = coload_skip(rest, (size_t)written);
            else if (errno != EINTR)
                error = errno;
        }
    }
    return close(fd) != 0 && !error ? errno : error;
}

/* mkstemp would do, but for its mode: a new file should get what the umask allows. */
static int replace(const char *path, const struct stat *old, const coload_bytes *pieces, size_t count) {
    static atomic_uint serial;
    const char *slash = strrchr(path, '/');
    int folder_length = slash ? (int)(slash - path) + 1 : 0;
    int error = EEXIST;
    for (int attempt = 0; attempt < NAME_ATTEMPTS && error == EEXIST; attempt++) {
        char *temporary;
        if (asprintf(&temporary, "%.*s.coload-%d-%u.tmp", folder_length, path, (int)getpid(), serial++) < 0)
            return ENOMEM;
        int fd = open(temporary, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, DEFFILEMODE);
        error = fd < 0 ? errno : 0;
        if (fd >= 0) {
            if (old)
                (void)fchmod(fd, old->st_mode & ACCESSPERMS); /* Some file systems have no modes. */
            error = write_and_close(fd, pieces, count);
            if (!error && rename(temporary, path) != 0)
                error = errno;
            if (error)
                unlink(temporary);
        }
        free(temporary);
    }
    return error;
}

coload_status coload_file_write(const char *path, const coload_bytes *pieces, size_t count) {
    struct stat old;
    int error;
    if (stat(path, &old) != 0) {
        error = replace(path, NULL, pieces, count);
    } else if (S_ISREG(old.st_mode)) {
        char *real = realpath(path, NULL); /* A symbolic link stays one. */
        error = real ? replace(real, &old, pieces, count) : errno;
        free(real);
    } else {
        int fd = open(path, O_WRONLY | O_CLOEXEC);
        error = fd < 0 ? errno : write_and_close(fd, pieces, count);
    }
    return error ? fail_io("write", path, error) : COLOAD_OK;
}
