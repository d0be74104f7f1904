/* The bytes of a whole file. */
#ifndef COLOAD_BASE_FILE_H
#define COLOAD_BASE_FILE_H

#include "base/bytes.h"
#include "base/error.h"

/* Zero is an empty file. */
typedef struct coload_file {
    coload_bytes bytes;
    bool mapped;
} coload_file;

/* Maps a large regular file. Reads a small one, which may then be rebuilt while it is open, and reads a pipe
 * up to 1 GiB. */
coload_status coload_file_open(const char *path, coload_file *out_file);
void coload_file_close(coload_file *file);

#endif
