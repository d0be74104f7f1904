/* Heat spreads through a plate. Each step reads one buffer and writes the other. */
#include "heat.h"
#include "book.h"

enum { STEPS = 400, AREA = CELLS * CELLS };

static float heaters[AREA], plate[AREA], on_host[2][AREA];
static uint32_t pixels[AREA];

static void place_heater(int left, int top, int width, int height, float temperature) {
    for (int i = 0; i < width * height; i++)
        heaters[(top + i / width) * CELLS + left + i % width] = temperature;
}

int main(int argc, char **argv) {
    begin(argc, argv);
    place_heater(24, 28, 20, 20, 1);
    place_heater(90, 16, 4, 70, 0.8f);
    place_heater(20, 100, 60, 3, 0.6f);

    float *device_heaters = upload(heaters, sizeof heaters);
    float *buffers[2] = {upload(plate, sizeof plate), upload(plate, sizeof plate)};
    coload_launch_shape shape = square_shape(CELLS);
    for (int step = 0; step < STEPS; step++) {
        int from = step % 2, to = 1 - from;
        check(COLOAD_LAUNCH(kernel_named("heat"), &shape, buffers[to], buffers[from], device_heaters));
        for (int cell = 0; cell < AREA; cell++)
            on_host[to][cell] = next_temperature(on_host[from], heaters, cell % CELLS, cell / CELLS);
    }
    check(coload_memory_copy(device, plate, buffers[STEPS % 2], sizeof plate));

    bool is_correct = true;
    for (int cell = 0; cell < AREA; cell++) {
        is_correct &= fabsf(plate[cell] - on_host[STEPS % 2][cell]) < 1e-4f;
        pixels[cell] = rgb(3 * plate[cell], 2 * plate[cell] - 0.6f, 4 * plate[cell] - 3);
    }
    save_png("heat.png", pixels, CELLS);
    return finish(is_correct, "heat.png after %d steps", STEPS);
}
