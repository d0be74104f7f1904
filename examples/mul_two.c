/* Usage: mul_two FILE
 * Runs a kernel from a file that is named at run time, on every device. */
#include "every_device.h"

static void double_values(coload_device *device, const char *path) {
    coload_module *module;
    check(coload_module_load_file(device, path, NULL, &module));
    run_and_verify(device, module, "mul_two", (int[]){2, 4, 6, 8});
    coload_module_unload(module);
}

int main(int argc, char **argv) {
    if (argc != 2) {
        fputs("usage: mul_two FILE\n", stderr);
        return 2;
    }
    on_every_device(double_values, argv[1]);
    return EXIT_SUCCESS;
}
