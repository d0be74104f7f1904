/* A .npy file is a magic string, a version, the length of a header, that header as a Python dictionary, and
 * the elements. Kernels expect C order and little-endian values, so the other orders are converted on
 * reading. */
#include "npy.h"

#include <ctype.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static const char magic[] = "\x93NUMPY";
enum { MAGIC_SIZE = sizeof magic - 1, LENGTH_OFFSET = MAGIC_SIZE + 2, DATA_ALIGNMENT = 64 };

static const char damaged[] = "its header is damaged";

typedef struct npy_parser {
    const unsigned char *at, *end;
    cli_array *array;
    size_t item_size;
    bool big_endian, fortran_order, has_shape;
} npy_parser;

static void skip_spaces(npy_parser *p) {
    while (p->at < p->end && isspace(*p->at))
        p->at++;
}

static bool accept(npy_parser *p, const char *text) {
    size_t length = strlen(text);
    skip_spaces(p);
    if ((size_t)(p->end - p->at) < length || memcmp(p->at, text, length) != 0)
        return false;
    p->at += length;
    return true;
}

static bool accept_quote(npy_parser *p) {
    return accept(p, "'") || accept(p, "\"");
}

static bool parse_number(npy_parser *p, size_t *out_number) {
    skip_spaces(p);
    const unsigned char *start = p->at;
    for (*out_number = 0; p->at < p->end && isdigit(*p->at); p->at++)
        if (__builtin_mul_overflow(*out_number, 10, out_number) ||
            __builtin_add_overflow(*out_number, *p->at - '0', out_number))
            return false;
    return p->at > start;
}

/* descr = quote ("<" | ">" | "|" | "=") letter number quote */
static const char *parse_type(npy_parser *p) {
    static const char unsupported[] = "its elements are not plain numbers of up to 64 bits; convert it with "
                                      "astype, or save raw bytes with tofile";
    if (!accept_quote(p))
        return accept(p, "[") ? unsupported : damaged;
    p->big_endian = accept(p, ">");
    if (!(p->big_endian || accept(p, "<") || accept(p, "|") || accept(p, "=")) || p->at == p->end)
        return damaged;
    char kind = (char)*p->at++;
    if (!parse_number(p, &p->item_size) || !accept_quote(p) || p->item_size > 16)
        return unsupported;
    uint32_t size = (uint32_t)p->item_size;
    p->array->numpy_kind = kind == 'b' || kind == 'c' ? kind : 0;
    if (kind == 'c' && size % 2 == 0)
        p->array->type = coload_cli_type_of_numpy('f', size / 2);
    else
        p->array->type = coload_cli_type_of_numpy(kind == 'b' ? 'u' : kind, size);
    return p->array->type ? NULL : unsupported;
}

/* shape = "(" (number "L"? ","?)* ")" */
static const char *parse_shape(npy_parser *p) {
    cli_array *array = p->array;
    p->has_shape = accept(p, "(");
    for (array->rank = 0; p->has_shape && !accept(p, ")"); array->rank++) {
        if (array->rank == CLI_MAX_RANK)
            return "it has more than 64 dimensions";
        if (!parse_number(p, &array->shape[array->rank]))
            return damaged;
        accept(p, "L");
        accept(p, ",");
    }
    return p->has_shape ? NULL : damaged;
}

static bool accept_key(npy_parser *p, const char *key) {
    return accept(p, key) && accept_quote(p) && accept(p, ":");
}

/* header = "{" (quote key quote ":" value ","?)* "}" */
static const char *parse_header(npy_parser *p) {
    if (!accept(p, "{"))
        return damaged;
    while (accept_quote(p)) {
        const char *problem = damaged;
        if (accept_key(p, "descr")) {
            problem = parse_type(p);
        } else if (accept_key(p, "shape")) {
            problem = parse_shape(p);
        } else if (accept_key(p, "fortran_order")) {
            p->fortran_order = accept(p, "True");
            problem = p->fortran_order || accept(p, "False") ? NULL : damaged;
        }
        if (problem)
            return problem;
        accept(p, ",");
    }
    return accept(p, "}") && p->array->type && p->has_shape ? NULL : damaged;
}

/* Walks the array in C order, where the last index moves fastest; in `from`, the first does. */
static void copy_from_fortran_order(cli_array *array, const unsigned char *from, size_t item_size) {
    size_t index[CLI_MAX_RANK] = {0}, stride[CLI_MAX_RANK];
    const int rank = array->rank;
    for (int axis = 0; axis < rank; axis++)
        stride[axis] = axis ? stride[axis - 1] * array->shape[axis - 1] : item_size;
    for (size_t to = 0, offset = 0; to < array->size; to += item_size) {
        memcpy(array->bytes + to, from + offset, item_size);
        for (int axis = rank; axis-- > 0;) {
            offset += stride[axis];
            if (++index[axis] < array->shape[axis])
                break;
            offset -= stride[axis] * index[axis];
            index[axis] = 0;
        }
    }
}

static void swap_bytes(cli_array *array) {
    for (size_t start = 0; start < array->size; start += array->type->size) {
        for (size_t low = start, high = start + array->type->size - 1; low < high; low++, high--) {
            unsigned char byte = array->bytes[low];
            array->bytes[low] = array->bytes[high];
            array->bytes[high] = byte;
        }
    }
}

bool coload_cli_is_npy(const unsigned char *file, size_t size) {
    return size >= MAGIC_SIZE && memcmp(file, magic, MAGIC_SIZE) == 0;
}

const char *coload_cli_npy_read(const unsigned char *file, size_t size, cli_array *out_array) {
    *out_array = (cli_array){0};
    uint32_t header_size = 0;
    if (size < LENGTH_OFFSET + sizeof header_size)
        return "it ends within its header";
    if (file[MAGIC_SIZE] < 1 || file[MAGIC_SIZE] > 3)
        return "its format version is not 1, 2 or 3";
    size_t length_size = file[MAGIC_SIZE] == 1 ? 2 : 4, start = LENGTH_OFFSET + length_size;
    memcpy(&header_size, file + LENGTH_OFFSET, length_size);
    if (header_size > size - start)
        return "it ends within its header";

    npy_parser parser = {.at = file + start, .end = file + start + header_size, .array = out_array};
    const char *problem = parse_header(&parser);
    if (problem)
        return problem;
    out_array->size = parser.item_size;
    for (int axis = 0; axis < out_array->rank; axis++)
        if (__builtin_mul_overflow(out_array->size, out_array->shape[axis], &out_array->size))
            return "its shape is impossibly large";
    if (out_array->size != size - start - header_size)
        return out_array->size > size - start - header_size ? "it has fewer elements than its shape says"
                                                            : "it goes on after its last element";

    out_array->bytes = malloc(out_array->size + 1);
    if (!out_array->bytes)
        return "it does not fit in memory";
    if (parser.fortran_order)
        copy_from_fortran_order(out_array, parser.end, parser.item_size);
    else
        memcpy(out_array->bytes, parser.end, out_array->size);
    if (parser.big_endian)
        swap_bytes(out_array);
    return NULL;
}

size_t coload_cli_npy_header(const cli_array *array, char header[CLI_NPY_HEADER_ROOM]) {
    char kind = array->numpy_kind ? array->numpy_kind : array->type->numpy_kind;
    unsigned item_size = array->type->size * (kind == 'c' ? 2 : 1);
    size_t start = LENGTH_OFFSET + 2, length = start;
    length += (size_t)sprintf(header + length, "{'descr': '%c%c%u', 'fortran_order': False, 'shape': (",
                              item_size == 1 ? '|' : '<', kind, item_size);
    for (int axis = 0; axis < array->rank; axis++)
        length += (size_t)sprintf(header + length, axis ? ", %zu" : "%zu", array->shape[axis]);
    length += (size_t)sprintf(header + length, "%s), }", array->rank == 1 ? "," : "");
    while ((length + 1) % DATA_ALIGNMENT != 0)
        header[length++] = ' ';
    header[length++] = '\n';

    uint16_t version = 1, header_size = (uint16_t)(length - start);
    memcpy(header, magic, MAGIC_SIZE);
    memcpy(header + MAGIC_SIZE, &version, sizeof version);
    memcpy(header + LENGTH_OFFSET, &header_size, sizeof header_size);
    return length;
}
