/* Stands in for libFuzzer with any compiler: TARGET -runs=N -seed=S FOLDER runs each file in the folder, and
 * then N seeded mutations of them. The input being run is left in FOLDER/../last-input if it crashes. */
#include "fuzz.h"

#include "base/file.h"

#include <fcntl.h>
#include <glob.h>
#include <signal.h>
#include <unistd.h>

static uint64_t state;
static coload_bytes current;
static char crash_path[4096];

/* splitmix64 */
static uint64_t below(uint64_t bound) {
    uint64_t z = state += UINT64_C(0x9e3779b97f4a7c15);
    z = (z ^ (z >> 30)) * UINT64_C(0xbf58476d1ce4e5b9);
    z = (z ^ (z >> 27)) * UINT64_C(0x94d049bb133111eb);
    return (z ^ (z >> 31)) % bound;
}

static void save_current(int signal_number) {
    int fd = open(crash_path, O_WRONLY | O_CREAT | O_TRUNC, 0644);
    if (fd < 0 || write(fd, current.data, current.size) < 0)
        _exit(EXIT_FAILURE);
    raise(signal_number);
}

/* Headers are at the start of a file and tables at its end, so those get half of the changes. */
static size_t pick_offset(size_t size) {
    size_t near = below(COLOAD_MIN(size, 512));
    switch (below(4)) {
    case 0: return near;
    case 1: return size - 1 - near;
    default: return below(size);
    }
}

static void mutate(uint8_t *data, size_t size) {
    const uint64_t edges[] = {0,          1,         0x7f,       0xff, 0xffff,  INT32_MAX,
                              UINT32_MAX, INT64_MAX, UINT64_MAX, size, size - 1};
    size_t offset = pick_offset(size), width = (size_t)1 << below(4), source = below(size);
    switch (below(4)) {
    case 0: data[offset] ^= (uint8_t)(1 << below(8)); break;
    case 1: data[offset] = data[source]; break;
    case 2:
        offset -= offset % width;
        memcpy(data + offset, &edges[below(COLOAD_COUNT(edges))], COLOAD_MIN(width, size - offset));
        break;
    default:
        memmove(data + offset, data + source, below(COLOAD_MIN(size - COLOAD_MAX(offset, source), 64) + 1));
    }
}

/* The copy has exactly the input's size, so that a read past its end is seen. */
static void run(coload_bytes seed, size_t size, uint64_t mutations) {
    uint8_t *data = malloc(size);
    REQUIRE(data != NULL);
    memcpy(data, seed.data, size);
    while (mutations-- > 0)
        mutate(data, size);
    current = (coload_bytes){data, size};
    LLVMFuzzerTestOneInput(data, size);
    free(data);
}

int main(int argc, char **argv) {
    REQUIRE(argc == 4 && strchr(argv[1], '=') && strchr(argv[2], '='));
    uint64_t runs = strtoull(strchr(argv[1], '=') + 1, NULL, 10);
    state = strtoull(strchr(argv[2], '=') + 1, NULL, 10);
    snprintf(crash_path, sizeof crash_path, "%s/../last-input", argv[3]);
    sigaction(SIGABRT, &(struct sigaction){.sa_handler = save_current, .sa_flags = (int)SA_RESETHAND}, NULL);
    glob_t seeds;
    REQUIRE(chdir(argv[3]) == 0 && glob("*", 0, NULL, &seeds) == 0);
    for (size_t i = 0; i < seeds.gl_pathc; i++) {
        coload_file file;
        REQUIRE(coload_file_open(seeds.gl_pathv[i], &file) == COLOAD_OK && file.bytes.size > 0);
        size_t size = file.bytes.size;
        run(file.bytes, size, 0);
        for (uint64_t left = runs / seeds.gl_pathc; left > 0; left--)
            run(file.bytes, below(8) ? size : 1 + below(size), 1 + below(4));
        coload_file_close(&file);
    }
    globfree(&seeds);
    return EXIT_SUCCESS;
}
