/* Usage: cpu_products FOLDER [KERNEL...]
 *
 * The time of a product of halves on each family of matrix instructions, and of bytes on one, over that of
 * OpenBLAS's cblas_sgemm for the same product in floats. They take turns, and the least time of each counts.
 * FOLDER is bench/cpu in the build tree. */
#include "../peer.h"

#include <string.h>
#include <unistd.h>

enum { SIZE = 1024, COUNT = SIZE * SIZE, TILE = 128, THREADS = 256, ROUNDS = 4, RUNS = 5 };
enum { ROW_MAJOR = 101, NO_TRANSPOSE = 111 };

void cblas_sgemm(int order, int transa, int transb, int m, int n, int k, float alpha, const float *a, int lda,
                 const float *b, int ldb, float beta, float *c, int ldc);

char *openblas_get_corename(void);

static const struct product {
    const char *kernel, *file;
    bool takes_transpose; /* of B */
    bool takes_bytes;
} products[] = {
    {"wmma", "products.ptx", false, false},         {"wmma_plain", "products.ptx", false, false},
    {"mma", "products.ptx", false, false},          {"wgmma", "products.ptx", true, false},
    {"mfma", "products.gfx942.hsaco", true, false}, {"amd_wmma", "products.gfx1201.hsaco", true, false},
    {"mma_bytes", "products.ptx", true, true},
};

static float a[COUNT], b[COUNT], expected[COUNT];
static coload_device *device;

static void *allocate(size_t size) {
    void *memory;
    verify(!coload_memory_alloc(device, COLOAD_MEMORY_DEVICE, size, &memory), "an allocation");
    return memory;
}

static void *as_factor(const float *matrix, bool transposes, bool in_bytes) {
    static const uint16_t halves[] = {0xc000, 0xbc00, 0, 0x3c00, 0x4000}; /* from -2 to 2 */
    void *copy = allocate(sizeof(uint16_t[COUNT]));
    for (int i = 0; i < COUNT; i++) {
        int item = (int)matrix[transposes ? i % SIZE * SIZE + i / SIZE : i];
        if (in_bytes)
            ((int8_t *)copy)[i] = (int8_t)item;
        else
            ((uint16_t *)copy)[i] = halves[item + 2];
    }
    return copy;
}

/* The least of several runs of the kernel, or with none of OpenBLAS. */
static double take_turn(coload_kernel *kernel, const coload_launch_shape *shape, void **arguments) {
    double least = 1e99;
    usleep(200000); /* The other's idle threads stop spinning. */
    for (int run = 0; run < RUNS; run++) {
        double start = now_in_microseconds();
        if (kernel)
            verify(!coload_launch(kernel, shape, arguments) && !coload_device_wait(device), "a launch");
        else
            cblas_sgemm(ROW_MAJOR, NO_TRANSPOSE, NO_TRANSPOSE, SIZE, SIZE, SIZE, 1, a, SIZE, b, SIZE, 0,
                        expected, SIZE);
        double time = now_in_microseconds() - start;
        least = time < least ? time : least;
    }
    return least;
}

static void compare(const struct product *product) {
    coload_module *module;
    coload_kernel *kernel;
    coload_launch_shape shape = {.grid = {SIZE / TILE, SIZE / TILE}, .block = {THREADS}};
    verify(!coload_module_load_file(device, product->file, NULL, &module) &&
               !coload_module_kernel(module, product->kernel, &kernel) &&
               !coload_kernel_warm_up(kernel, &shape),
           product->kernel);
    void *x = as_factor(a, false, product->takes_bytes),
         *y = as_factor(b, product->takes_transpose, product->takes_bytes);
    float *result = allocate(sizeof expected);
    void *arguments[] = {&(int){SIZE}, (void *)&x, (void *)&y, (void *)&result};
    double least[2] = {1e99, 1e99};
    for (int turn = 0; turn < 2 * ROUNDS; turn++) {
        double time = take_turn(turn % 2 ? kernel : NULL, &shape, arguments);
        least[turn % 2] = time < least[turn % 2] ? time : least[turn % 2];
    }
    for (int i = 0; i < COUNT; i++)
        verify(result[i] == expected[i], "the products agree");
    printf("%-12s%8.1f%8.1f%8.2f\n", product->kernel, least[1] / 1000, least[0] / 1000, least[1] / least[0]);
    coload_module_unload(module);
}

int main(int argc, char **argv) {
    verify(argc > 1 && chdir(argv[1]) == 0, "the folder");
    verify(!coload_device_open("cpu", &device), "the device");
    uint32_t state = 1;
    for (int i = 0; i < 2 * COUNT; i++) {
        state = state * 1664525 + 1013904223;
        (i < COUNT ? a : b)[i % COUNT] = (float)((state >> 16) % 5) - 2;
    }
    /* On a processor that it does not know it takes Prescott's, which are no peer. */
    printf("\nOpenBLAS has the kernels for %s; OPENBLAS_CORETYPE picks others.", openblas_get_corename());
    printf("\n%-12s%8s%8s%8s\n", "1024 cubed", "ms", "sgemm", "ratio");
    for (size_t i = 0; i < sizeof products / sizeof *products; i++) {
        bool is_wanted = argc == 2;
        for (int j = 2; j < argc; j++)
            is_wanted = is_wanted || strcmp(argv[j], products[i].kernel) == 0;
        if (is_wanted)
            compare(&products[i]);
    }
    coload_device_close(device);
    return EXIT_SUCCESS;
}
