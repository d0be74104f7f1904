/* Arrays on the host, and NumPy's .npy format for them, versions 1 to 3. */
#ifndef COLOAD_CLI_NPY_H
#define COLOAD_CLI_NPY_H

#include "values.h"

enum { CLI_MAX_RANK = 64, CLI_NPY_HEADER_ROOM = 2048 };

/* In C order, and little-endian. */
typedef struct cli_array {
    const cli_type *type; /* NULL for raw bytes */
    char numpy_kind; /* 'b' for booleans, held as u8, and 'c' for complex numbers, held as pairs; else 0 */
    int rank;
    size_t shape[CLI_MAX_RANK];
    unsigned char *bytes; /* from malloc */
    size_t size;
} cli_array;

bool coload_cli_is_npy(const unsigned char *file, size_t size);

/* Copies the array out of a file. Returns NULL, or what is wrong with the file. */
const char *coload_cli_npy_read(const unsigned char *file, size_t size, cli_array *out_array);

/* Writes what precedes the array's bytes in a file, and returns its length. NumPy must know the type. */
size_t coload_cli_npy_header(const cli_array *array, char header[CLI_NPY_HEADER_ROOM]);

#endif
