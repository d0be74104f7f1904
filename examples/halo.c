/* Usage: mpirun -n RANKS halo FILE
 * Heat flows through a plate that is cut into one strip for each rank. Before each step, neighbours swap
 * their edge rows. Rank 0 checks the result against plain C. Nothing here picks a device: the default follows
 * the rank. */
#include "check.h"

#include <mpi.h>

#include <string.h>

enum { WIDTH = 300, HEIGHT = 203, STEPS = 100, BLOCK = 128, ROW_BYTES = WIDTH * sizeof(float) };

/* Rows 0 and HEIGHT + 1 are the plate's fixed top and bottom. */
typedef float plate[HEIGHT + 2][WIDTH];

static int rank, ranks;

/* The halo row above a rank's strip. */
static int top_of(int owner) {
    return HEIGHT * owner / ranks;
}

/* Sends one row to a neighbour, and takes the row that the opposite neighbour sends. */
static void shift_row(coload_device *device, const float *edge, int to, float *halo, int from) {
    float row[WIDTH];
    to = to >= 0 && to < ranks ? to : MPI_PROC_NULL;
    from = from >= 0 && from < ranks ? from : MPI_PROC_NULL;
    check(coload_memory_copy(device, row, edge, ROW_BYTES));
    MPI_Sendrecv_replace(row, WIDTH, MPI_FLOAT, to, 0, from, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    if (from != MPI_PROC_NULL)
        check(coload_memory_copy(device, halo, row, ROW_BYTES));
}

/* Brings this rank's rows of `heat` up to date. */
static void solve_strip(const char *path, plate heat) {
    coload_device *device;
    coload_module *module;
    coload_kernel *kernel;
    check(coload_device_open(NULL, &device));
    check(coload_module_load_file(device, path, NULL, &module));
    check(coload_module_kernel(module, "diffuse", &kernel));
    const coload_device_info *info = coload_device_describe(device);
    printf("rank %d uses %s, multiprocessors: %u\n", rank, info->id, info->multiprocessors);
    fflush(stdout);

    int top = top_of(rank), rows = top_of(rank + 1) - top, width = WIDTH;
    size_t bytes = (size_t)(rows + 2) * ROW_BYTES;
    void *strips[2];
    for (int i = 0; i < 2; i++) {
        check(coload_memory_alloc(device, COLOAD_MEMORY_DEVICE, bytes, &strips[i]));
        check(coload_memory_copy(device, strips[i], heat[top], bytes));
    }
    coload_launch_shape shape = {.grid = {(WIDTH + BLOCK - 1) / BLOCK, (uint32_t)rows}, .block = {BLOCK}};
    for (int step = 0; step < STEPS; step++) {
        float *in = strips[step % 2], *out = strips[(step + 1) % 2];
        shift_row(device, in + WIDTH, rank - 1, in + (rows + 1) * WIDTH, rank + 1);
        shift_row(device, in + rows * WIDTH, rank + 1, in, rank - 1);
        check(COLOAD_LAUNCH(kernel, &shape, out, in, width));
    }
    check(coload_memory_copy(device, heat[top], strips[STEPS % 2], bytes));
    coload_module_unload(module);
    coload_device_close(device);
}

static void gather(plate heat) {
    for (int owner = 1; owner < ranks; owner++) {
        float *strip = heat[top_of(owner) + 1];
        int count = (top_of(owner + 1) - top_of(owner)) * WIDTH;
        if (rank == owner)
            MPI_Send(strip, count, MPI_FLOAT, 0, 1, MPI_COMM_WORLD);
        else if (rank == 0)
            MPI_Recv(strip, count, MPI_FLOAT, owner, 1, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    }
}

static void solve_on_host(plate heat) {
    static plate old;
    for (int step = 0; step < STEPS; step++) {
        memcpy(old, heat, sizeof old);
        for (int y = 1; y <= HEIGHT; y++)
            for (int x = 1; x < WIDTH - 1; x++)
                heat[y][x] = (old[y][x - 1] + old[y][x + 1] + old[y - 1][x] + old[y + 1][x]) * 0.25f;
    }
}

static int report(plate heat, plate expected) {
    int correct = 0;
    double total = 0;
    for (int y = 1; y <= HEIGHT; y++) {
        for (int x = 0; x < WIDTH; x++) {
            correct += heat[y][x] == expected[y][x];
            total += heat[y][x];
        }
    }
    printf("total heat %.17g: %d of %d cells are correct\n", total, correct, WIDTH * HEIGHT);
    return correct == WIDTH * HEIGHT ? EXIT_SUCCESS : EXIT_FAILURE;
}

int main(int argc, char **argv) {
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &ranks);
    if (argc != 2 || ranks > HEIGHT) {
        if (rank == 0)
            fprintf(stderr, "usage: mpirun -n RANKS halo FILE, with at most %d ranks\n", HEIGHT);
        MPI_Finalize();
        return 2;
    }
    static plate heat, expected;
    for (int y = 0; y < HEIGHT + 2; y++)
        for (int x = 0; x < WIDTH; x++)
            heat[y][x] = expected[y][x] = (float)((x * x + 7 * y) % 101);

    solve_strip(argv[1], heat);
    gather(heat);
    MPI_Finalize();
    if (rank != 0)
        return EXIT_SUCCESS;
    solve_on_host(expected);
    return report(heat, expected);
}
