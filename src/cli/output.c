/* Messages go to standard error, and JSON to standard output. */
#include "cli.h"

#include <stdarg.h>
#include <stdlib.h>
#include <string.h>

void coload_cli_message(const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    fputs("coload: ", stderr);
    vfprintf(stderr, format, arguments);
    fputc('\n', stderr);
    va_end(arguments);
}

/* The length of the UTF-8 character at `text`, as jansson judges it; 0 if there is none. */
static size_t character_length(const char *text) {
    unsigned char lead = (unsigned char)*text;
    if (lead < 0x80)
        return 1;
    size_t length = strnlen(text, lead < 0xe0 ? 2 : lead < 0xf0 ? 3 : 4);
    json_t *character = json_stringn(text, length);
    bool valid = character != NULL;
    json_decref(character);
    return valid ? length : 0;
}

json_t *coload_cli_json_string(const char *text) {
    static const char replacement[] = "\xef\xbf\xbd";
    json_t *string = json_string(text);
    if (string)
        return string;
    char *mended = calloc(strlen(text) + 1, sizeof replacement - 1), *end = mended;
    if (!mended)
        return NULL;
    while (*text) {
        size_t length = character_length(text);
        end = length ? mempcpy(end, text, length) : stpcpy(end, replacement);
        text += length ? length : 1;
    }
    string = json_string(mended);
    free(mended);
    return string;
}

int coload_cli_print_json(json_t *document, size_t flags) {
    if (!document)
        return coload_cli_fail_memory();
    int failed = json_dumpf(document, stdout, flags);
    json_decref(document);
    putchar('\n');
    /* main reports a failure to write. */
    return failed && !ferror(stdout) ? coload_cli_fail_memory() : CLI_OK;
}
