/* What the commands that read files of GPU code share. */
#ifndef COLOAD_CLI_OBJECTS_H
#define COLOAD_CLI_OBJECTS_H

#include "cli.h"

/* Opens the file that the first operand names, and calls `action` on it. */
int coload_cli_with_object(const cli_call *call,
                           int (*action)(const cli_call *call, const coload_object *object));

/* Refuses a path that is one of the operands' files, under whatever name. */
int coload_cli_check_output(const cli_call *call, const char *path);

/* Prints text from a file, with '?' for each control character. */
void coload_cli_print_text(const char *text);

/* The keys that `list` and `info` both have. */
json_t *coload_cli_describe_image(const coload_object *object, size_t index);

/* Prints, and releases, one element of {"images": [...]}, so that a library need not be held whole. */
int coload_cli_print_image(json_t *image, size_t index, size_t count);

#endif
