/* All that the drop-ins print, on standard error, as COLOAD_EXEC_LOG asks: "quiet", "errors" or "trace". Each
 * line is built in memory and written at once, so that threads and processes do not mix theirs. */
#include "state.h"

#include <inttypes.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

static bool is_quiet, is_tracing;

__attribute__((constructor)) static void read_level(void) {
    const char *level = getenv("COLOAD_EXEC_LOG");
    is_quiet = level && strcmp(level, "quiet") == 0;
    is_tracing = level && strcmp(level, "trace") == 0;
}

bool coload_dropin_is_tracing(void) {
    return is_tracing;
}

typedef struct line {
    FILE *file;
    char *text;
    size_t size;
    struct timespec start; /* of a launch */
} line;

static bool open_line(line *out) {
    out->file = open_memstream(&out->text, &out->size);
    return out->file && fputs("coload: ", out->file) >= 0;
}

/* Returns the text, for the caller to free. */
static char *close_line(line *done) {
    fputc('\n', done->file);
    fclose(done->file);
    return done->text;
}

static void print_line(line *done) {
    char *text = close_line(done);
    if (text)
        fputs(text, stderr);
    free(text);
}

dropin_error coload_dropin_explain(dropin_error error, const char *format, ...) {
    static char *previous; /* A call that fails in a loop is explained once. */
    line out;
    if (is_quiet || !open_line(&out))
        return error;
    va_list arguments;
    va_start(arguments, format);
    fprintf(out.file, "%s: ", coload_dropin_call.name);
    vfprintf(out.file, format, arguments);
    va_end(arguments);
    char *text = close_line(&out);
    if (text && (!previous || strcmp(text, previous) != 0))
        fputs(text, stderr);
    free(previous);
    previous = text;
    return error;
}

/* Little-endian, as all hosts of GPUs are. */
static uint64_t read_bits(const void *value, size_t size) {
    uint64_t bits = 0;
    memcpy(&bits, value, size);
    return bits;
}

static void print_signed(FILE *file, const void *value, size_t size) {
    uint64_t sign = UINT64_C(1) << (8 * size - 1);
    fprintf(file, "%" PRId64, (int64_t)((read_bits(value, size) ^ sign) - sign));
}

static void print_argument(FILE *file, const dropin_argument *argument, bool succeeded) {
    const uint64_t *numbers = argument->numbers;
    const void *pointer = argument->pointer;
    bool is_result = argument->form == DROPIN_RESULT && strncmp(argument->name, "out", 3) == 0;
    fprintf(file, "%s=", argument->name);
    if (argument->form == DROPIN_SIGNED)
        fprintf(file, "%" PRId64, (int64_t)numbers[0]);
    else if (argument->form == DROPIN_UNSIGNED)
        fprintf(file, "%" PRIu64, numbers[0]);
    else if (argument->form == DROPIN_TRIPLE)
        fprintf(file, "(%" PRIu64 ", %" PRIu64 ", %" PRIu64 ")", numbers[0], numbers[1], numbers[2]);
    else if (argument->form == DROPIN_TEXT && pointer)
        fprintf(file, "\"%s\"", (const char *)pointer);
    else if (is_result && pointer && succeeded)
        fprintf(file, numbers[1] ? "[%#" PRIx64 "]" : "[%" PRIu64 "]", read_bits(pointer, numbers[0]));
    else
        fprintf(file, "%#" PRIxPTR, (uintptr_t)pointer);
}

void coload_dropin_trace_call(dropin_error error, const dropin_argument *arguments, size_t count) {
    line out;
    if (!open_line(&out))
        return;
    fprintf(out.file, "%s(", coload_dropin_call.name);
    for (size_t i = 0; i < count; i++) {
        fputs(i > 0 ? ", " : "", out.file);
        print_argument(out.file, &arguments[i], error == DROPIN_OK);
    }
    const char *name = coload_dropin_error_name(coload_dropin_call.api->family, error);
    fprintf(out.file, ") = %s", name ? name : "an unknown error");
    print_line(&out);
}

static void print_parameter(FILE *file, const coload_param_info *param, const unsigned char *value) {
    enum { MAX_BYTES = 64 };
    coload_param_type type = param->size <= sizeof(uint64_t) ? param->type : COLOAD_PARAM_AGGREGATE;
    union {
        uint64_t bits;
        float narrow;
        double wide;
    } number = {type == COLOAD_PARAM_AGGREGATE ? 0 : read_bits(value, param->size)};
    if (type == COLOAD_PARAM_FLOAT && param->size == sizeof(float)) {
        fprintf(file, "%.9g", number.narrow);
    } else if (type == COLOAD_PARAM_FLOAT && param->size == sizeof(double)) {
        fprintf(file, "%.17g", number.wide);
    } else if (type == COLOAD_PARAM_SIGNED) {
        print_signed(file, value, param->size);
    } else if (type == COLOAD_PARAM_UNSIGNED || (type == COLOAD_PARAM_INTEGER && param->size < 8)) {
        fprintf(file, "%" PRIu64, number.bits);
    } else if (type != COLOAD_PARAM_AGGREGATE) {
        fprintf(file, "%#" PRIx64, number.bits);
    } else {
        fputs("bytes:", file);
        for (uint32_t i = 0; i < param->size && i < MAX_BYTES; i++)
            fprintf(file, "%02x", value[i]);
        fputs(param->size > MAX_BYTES ? "..." : "", file);
    }
}

static void describe_launch(FILE *file, const coload_kernel_info *info, const coload_launch_shape *shape,
                            void **arguments, const char *packed) {
    const uint32_t *grid = shape->grid, *block = shape->block;
    fprintf(file, "%s<<<(%u, %u, %u), (%u, %u, %u), %zu>>>(", info->name, grid[0], grid[1], grid[2], block[0],
            block[1], block[2], shape->shared_bytes);
    for (uint32_t i = 0; i < info->param_count; i++) {
        const void *value = packed ? packed + info->params[i].offset : arguments[i];
        fputs(i > 0 ? ", " : "", file);
        print_parameter(file, &info->params[i], value);
    }
    fputc(')', file);
}

static void start_clock(void *launch) {
    clock_gettime(CLOCK_MONOTONIC, &((line *)launch)->start);
}

static void report_launch(void *data) {
    line *launch = data;
    struct timespec end;
    clock_gettime(CLOCK_MONOTONIC, &end);
    double seconds =
        (double)(end.tv_sec - launch->start.tv_sec) + (end.tv_nsec - launch->start.tv_nsec) / 1e9;
    fprintf(launch->file, " took %.3f ms", 1e3 * seconds);
    print_line(launch);
    free(launch);
}

static coload_status launch_plainly(coload_kernel *kernel, const coload_launch_shape *shape, void **arguments,
                                    const char *packed) {
    return packed ? coload_launch_packed(kernel, shape, packed, coload_kernel_describe(kernel)->param_bytes)
                  : coload_launch(kernel, shape, arguments);
}

/* The stream itself reads the clock, before and after, so that tracing makes no launch wait. Warming up keeps
 * compilation out of the time, and leaves nothing but a lack of memory to fail the launch. */
coload_status coload_dropin_traced_launch(coload_kernel *kernel, const coload_launch_shape *shape,
                                          void **arguments, const char *packed, bool is_captured) {
    if (!is_tracing)
        return launch_plainly(kernel, shape, arguments, packed);
    coload_status status = coload_kernel_warm_up(kernel, shape);
    if (status != COLOAD_OK)
        return status;
    line *launch = calloc(1, sizeof *launch);
    if (!launch || !open_line(launch)) {
        free(launch);
        return COLOAD_OUT_OF_MEMORY;
    }
    describe_launch(launch->file, coload_kernel_describe(kernel), shape, arguments, packed);
    bool is_timed = !is_captured && coload_stream_call(shape->stream, start_clock, launch) == COLOAD_OK;
    status = launch_plainly(kernel, shape, arguments, packed);
    if (is_timed && coload_stream_call(shape->stream, report_launch, launch) == COLOAD_OK)
        return status;
    if (is_timed)
        (void)!coload_stream_wait(shape->stream);
    fputs(is_captured ? " was captured" : "", launch->file);
    print_line(launch);
    free(launch);
    return status;
}
