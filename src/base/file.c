/* Mapping costs only the pages that are read, which is what makes listing a large library quick. */
#include "base/file.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

enum { LARGEST_COPIED = 1 << 20, LARGEST_STREAM = 1 << 30, FIRST_READ = 1 << 16 };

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
