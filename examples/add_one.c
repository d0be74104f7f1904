/* Runs a kernel that is embedded in this program, on every device. */
#include "add_one_image.h"
#include "every_device.h"

static void increment_values(coload_device *device, const char *name) {
    coload_module *module;
    coload_module_options options = {.size = sizeof options, .name = name, .flags = COLOAD_MODULE_BORROW};
    check(coload_module_load(device, add_one_image, add_one_image_size, &options, &module));
    run_and_verify(device, module, "add_one", (int[]){2, 3, 4, 5});
    coload_module_unload(module);
}

int main(void) {
    on_every_device(increment_values, "the embedded image");
    return EXIT_SUCCESS;
}
