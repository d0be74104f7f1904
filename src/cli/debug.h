/* `coload run --debug`. */
#ifndef COLOAD_CLI_DEBUG_H
#define COLOAD_CLI_DEBUG_H

#include "cli.h"

/* Runs a kernel of the library from coload_cli_load_for_debugging to its end. The shape has been checked. */
int coload_cli_debug(void *library, const coload_kernel_info *kernel, const coload_launch_shape *shape,
                     void *const *arguments);

#endif
