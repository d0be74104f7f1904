// cuFFT against the definition of the transform, in long double, in the layouts of its manual; and its
// statuses.
//
// nvcc: -lcufft
#include "../either.h"
#include "../show.h"

#include <complex.h>
#include <cufftXt.h>
#include <math.h>
#include <stdint.h>
#include <string.h>

typedef long double complex number;
typedef enum kind { FORWARD, INVERSE, FROM_REAL, TO_REAL } kind;

static const struct precision {
    cudaDataType real, whole;
    size_t size;
    int exponent_bits, fraction_bits;
} precisions[] = {{CUDA_R_32F, CUDA_C_32F, 4, 8, 23},
                  {CUDA_R_64F, CUDA_C_64F, 8, 11, 52},
                  {CUDA_R_16F, CUDA_C_16F, 2, 5, 10},
                  {CUDA_R_16BF, CUDA_C_16BF, 2, 8, 7}};
typedef struct precision precision;

// A stride of 0 asks for the basic layout.
typedef struct layout {
    long long stride, distance, embedding[3];
} layout;

typedef struct shape {
    int rank;
    long long n[3], batch;
    layout signal, spectrum;
} shape;

enum { SENTINEL = 0x55, SPARE_BYTES = 64 };

static long double load(const precision *as, const char *array, long long index) {
    uint64_t bits = 0;
    memcpy(&bits, array + index * as->size, as->size);
    int exponent = bits >> as->fraction_bits & ((1 << as->exponent_bits) - 1),
        bias = (1 << (as->exponent_bits - 1)) - 1;
    long double fraction = ldexpl(bits & ((1ULL << as->fraction_bits) - 1), -as->fraction_bits);
    long double size = exponent ? ldexpl(1 + fraction, exponent - bias) : ldexpl(fraction, 1 - bias);
    return bits >> (8 * as->size - 1) ? -size : size;
}

// It truncates, and takes tiny numbers for 0.
static void store(const precision *as, char *array, long long index, long double value) {
    int exponent, bias = (1 << (as->exponent_bits - 1)) - 1;
    uint64_t fraction = (uint64_t)ldexpl(frexpl(fabsl(value), &exponent), as->fraction_bits + 1);
    uint64_t bits =
        fabsl(value) < 1e-4 ? 0 : ((uint64_t)(exponent + bias - 2) << as->fraction_bits) + fraction;
    bits |= (uint64_t)(value < 0) << (8 * as->size - 1);
    memcpy(array + index * as->size, &bits, as->size);
}

static long long volume_of(const shape *s) {
    long long volume = 1;
    for (int axis = 0; axis < s->rank; axis++)
        volume *= s->n[axis];
    return volume;
}

// The sums of the definition, along one axis after another.
static void transform(const shape *s, number *x, int sign) {
    long long total = volume_of(s) * s->batch, step = 1;
    for (int axis = s->rank - 1; axis >= 0; step *= s->n[axis--]) {
        long long n = s->n[axis];
        number *roots = malloc(n * sizeof *roots), *sums = calloc(total, sizeof *sums);
        for (long long k = 0; k < n; k++)
            roots[k] = cexpl(sign * 2 * acosl(-1) * I * k / n);
        for (long long i = 0; i < total; i++)
            for (long long j = 0, k = i / step % n; j < n; j++)
                sums[i] += x[i + (j - k) * step] * roots[j * k % n];
        memcpy(x, sums, total * sizeof *x);
        free(roots);
        free(sums);
    }
}

typedef struct array {
    const shape *shape;
    const layout *layout;
    int parts;            // of an element
    long long width, row; // the elements that a row has, and has room for in the basic layout
} array;

// Where the element with that index in a dense array is, in parts; or -1 if it is left out.
static long long place(const array *a, long long index) {
    const shape *s = a->shape;
    long long offset = 0, step = a->layout->stride ? a->layout->stride : 1;
    if (index % s->n[s->rank - 1] >= a->width)
        return -1;
    for (int axis = s->rank - 1; axis >= 0; index /= s->n[axis--]) {
        offset += index % s->n[axis] * step;
        step *= a->layout->stride ? a->layout->embedding[axis] : axis == s->rank - 1 ? a->row : s->n[axis];
    }
    return a->parts * (offset + index * (a->layout->stride ? a->layout->distance : step));
}

static size_t bytes_of(const array *a, const precision *as) {
    long long last = volume_of(a->shape) * a->shape->batch - a->shape->n[a->shape->rank - 1] + a->width - 1;
    return (place(a, last) + a->parts) * as->size + SPARE_BYTES;
}

static void try_transform(shape s, const precision *as, kind what, int is_in_place) {
    int is_real = what == FROM_REAL || what == TO_REAL, is_forward = what == FORWARD || what == FROM_REAL;
    long long n = s.n[s.rank - 1], half = is_real ? n / 2 + 1 : n, total = volume_of(&s) * s.batch;
    array signal = {&s, &s.signal, is_real ? 1 : 2, n, is_real && is_in_place ? 2 * half : n};
    array spectrum = {&s, &s.spectrum, 2, half, half};
    array in = is_forward ? signal : spectrum, out = is_forward ? spectrum : signal;
    size_t size = bytes_of(&in, as) > bytes_of(&out, as) ? bytes_of(&in, as) : bytes_of(&out, as), work;

    number *x = malloc(total * sizeof *x);
    for (long long i = 0; i < total; i++)
        x[i] = (rand() % 255 - 127) / 128.0L + (is_real ? 0 : (rand() % 255 - 127) / 128.0L * I);
    if (what == TO_REAL)
        transform(&s, x, -1);
    char *host = memset(malloc(size), SENTINEL, size), *input, *output;
    for (long long i = 0; i < total; i++)
        for (int part = 0; part < in.parts && place(&in, i) >= 0; part++)
            store(as, host, place(&in, i) + part, part ? cimagl(x[i]) : creall(x[i]));
    transform(&s, x, is_forward ? -1 : 1);

    OK(cudaMalloc((void **)&input, 2 * (size + SPARE_BYTES)));
    OK(cudaMemset(input, SENTINEL, 2 * (size + SPARE_BYTES)));
    OK(cudaMemcpy(input, host, size, cudaMemcpyHostToDevice));
    output = is_in_place ? input : input + (size / SPARE_BYTES + 1) * SPARE_BYTES;
    cufftHandle plan;
    layout from = *in.layout, to = *out.layout;
    OK(cufftCreate(&plan));
    OK(cufftXtMakePlanMany(plan, s.rank, s.n, from.stride ? from.embedding : NULL, from.stride, from.distance,
                           in.parts == 2 ? as->whole : as->real, to.stride ? to.embedding : NULL, to.stride,
                           to.distance, out.parts == 2 ? as->whole : as->real, s.batch, &work, as->whole));
    OK(cufftXtExec(plan, input, output, is_forward ? CUFFT_FORWARD : CUFFT_INVERSE));
    OK(cudaMemcpy(host, output, size, cudaMemcpyDeviceToHost));
    OK(cufftDestroy(plan));
    OK(cudaFree(input));

    long double error = 0, norm = 0;
    for (long long i = 0; i < total; i++) {
        for (int part = 0; part < out.parts && place(&out, i) >= 0; part++) {
            long double expected = part ? cimagl(x[i]) : creall(x[i]);
            error = hypotl(error, load(as, host, place(&out, i) + part) - expected);
            norm = hypotl(norm, expected);
            memset(host + (place(&out, i) + part) * as->size, SENTINEL, as->size);
        }
    }
    size_t damaged = 0;
    for (size_t i = is_in_place ? size - SPARE_BYTES : 0; i < size; i++)
        damaged += host[i] != SENTINEL;
    int is_right = error <= ldexpl(norm, 3 - as->fraction_bits) && damaged == 0;
    if (!is_right)
        printf("  %lld x %lld x %lld, type %d, kind %d, in place %d: error %Lg, %zu bytes damaged\n", s.n[0],
               s.n[1], s.n[2], as->real, what, is_in_place, error / norm, damaged);
    EXPECT(is_right);
    free(host);
    free(x);
}

static void try_kinds(shape s, const precision *as, int also_in_place) {
    for (kind what = FORWARD; what <= TO_REAL; what++)
        for (int is_in_place = 0; is_in_place <= also_in_place; is_in_place++)
            try_transform(s, as, what, is_in_place);
}

static void layouts(void) {
    // Each small radix, the largest one, and lengths with larger primes.
    static const int lengths[] = {1, 2, 3, 4, 5, 6, 7, 8, 9, 12, 25, 30, 32, 61, 67, 77, 134, 257};
    for (size_t i = 0; i < sizeof lengths / sizeof *lengths; i++)
        try_kinds((shape){1, {lengths[i]}, .batch = i % 3 + 1}, &precisions[1], i % 2);
    for (const precision *as = precisions; as < precisions + 2; as++) {
        try_kinds((shape){1, {10}, .batch = 19}, as, 1);
        try_kinds((shape){2, {5, 18}, .batch = 2}, as, 1);
        try_kinds((shape){2, {67, 3}, .batch = 1}, as, 1);
        try_kinds((shape){3, {3, 4, 5}, .batch = 2}, as, 1);
        try_kinds((shape){3, {4, 1, 6}, .batch = 1}, as, 1);
        try_kinds((shape){1, {12}, 5, {5, 1, {12}}, {5, 1, {12}}}, as, 0);  // columns
        try_kinds((shape){1, {12}, 5, {5, 1, {12}}, {1, 14, {14}}}, as, 0); // from columns to rows
        try_kinds((shape){2, {4, 6}, 3, {2, 80, {5, 8}}, {3, 90, {4, 7}}}, as, 0);
        try_kinds((shape){3, {2, 3, 4}, 2, {1, 70, {2, 5, 6}}, {2, 90, {2, 4, 5}}}, as, 0);
        try_transform((shape){1, {12}, 5, {5, 1, {12}}, {5, 1, {12}}}, as, FORWARD, 1);
        try_transform((shape){2, {4, 6}, 3, {1, 48, {4, 10}}, {1, 24, {4, 5}}}, as, FROM_REAL, 1);
    }
    try_transform((shape){1, {2}, .batch = 9000}, &precisions[0], FROM_REAL, 1);
    for (const precision *as = precisions + 2; as < precisions + 4; as++) {
        try_kinds((shape){1, {32}, .batch = 3}, as, 1);
        try_kinds((shape){3, {2, 4, 8}, .batch = 2}, as, 0);
    }
}

// A prime too large for the definition. The spectrum of a delayed impulse is a spiral.
static void large_prime(void) {
    enum { N = 131071, DELAY = 12345 };
    cufftDoubleComplex *x;
    cufftHandle plan;
    OK(cudaMallocManaged((void **)&x, N * sizeof *x, cudaMemAttachGlobal));
    memset(x, 0, N * sizeof *x);
    x[DELAY].x = 1;
    OK(cufftPlan1d(&plan, N, CUFFT_Z2Z, 1));
    OK(cufftExecZ2Z(plan, x, x, CUFFT_FORWARD));
    OK(cudaDeviceSynchronize());
    int wrong = 0;
    for (long long k = 0; k < N; k++)
        wrong += !(cabs(x[k].x + x[k].y * I - cexp(-2 * acos(-1) * I * (double)(k * DELAY % N) / N)) < 1e-13);
    EXPECT(wrong == 0);
    OK(cufftDestroy(plan));
    OK(cudaFree(x));
}

// Every call that plans or executes, on 24 ones: their spectrum starts with 24, and an inverse gives 24 ones.
static void entry_points(void) {
    int n[] = {4, 6};
    long long wide[] = {2, 3, 4};
    size_t size;
    cufftHandle plans[9];
    void *memory;
    OK(cudaMallocManaged(&memory, 1024, cudaMemAttachGlobal));
    OK(cufftPlan1d(&plans[0], 24, CUFFT_R2C, 1));
    OK(cufftPlan2d(&plans[1], 4, 6, CUFFT_C2R));
    OK(cufftPlan3d(&plans[2], 2, 3, 4, CUFFT_C2C));
    OK(cufftPlanMany(&plans[3], 2, n, NULL, 7, 7, NULL, 7, 7, CUFFT_D2Z, 1));
    for (int i = 4; i < 9; i++)
        OK(cufftCreate(&plans[i]));
    OK(cufftMakePlan1d(plans[4], 24, CUFFT_Z2D, 1, &size));
    OK(cufftMakePlan2d(plans[5], 4, 6, CUFFT_Z2Z, &size));
    OK(cufftMakePlan3d(plans[6], 2, 3, 4, CUFFT_R2C, &size));
    OK(cufftMakePlanMany(plans[7], 2, n, n, 1, 24, n, 1, 24, CUFFT_C2C, 1, &size));
    OK(cufftMakePlanMany64(plans[8], 3, wide, NULL, 1, 0, NULL, 1, 0, CUFFT_D2Z, 1, &size));
    static const cufftType types[] = {CUFFT_R2C, CUFFT_C2R, CUFFT_C2C, CUFFT_D2Z, CUFFT_Z2D,
                                      CUFFT_Z2Z, CUFFT_R2C, CUFFT_C2C, CUFFT_D2Z};
    for (int i = 0; i < 9; i++) {
        const precision *as = &precisions[types[i] >= CUFFT_Z2Z];
        void *in = memory, *out = (char *)memory + 512;
        int step = types[i] == CUFFT_R2C || types[i] == CUFFT_D2Z ? 1 : 2;
        memset(memory, 0, 1024);
        for (int k = 0; k < 24; k++)
            store(as, in, k * step, 1);
        switch (types[i]) {
        case CUFFT_R2C: OK(cufftExecR2C(plans[i], in, out)); break;
        case CUFFT_C2R: OK(cufftExecC2R(plans[i], in, out)); break;
        case CUFFT_C2C: OK(cufftExecC2C(plans[i], in, out, CUFFT_INVERSE)); break;
        case CUFFT_D2Z: OK(cufftExecD2Z(plans[i], in, out)); break;
        case CUFFT_Z2D: OK(cufftExecZ2D(plans[i], in, out)); break;
        case CUFFT_Z2Z: OK(cufftExecZ2Z(plans[i], in, out, CUFFT_FORWARD)); break;
        }
        OK(cudaDeviceSynchronize());
        EXPECT(fabsl(load(as, out, 0) - 24) < 1e-4 && fabsl(load(as, out, 2)) < 1e-4);
        OK(cufftDestroy(plans[i]));
    }
    OK(cudaFree(memory));
}

static void wait_for(void *is_open) {
    while (!__atomic_load_n((int *)is_open, __ATOMIC_ACQUIRE)) {
    }
}

// Two forward transforms of an impulse at 0 multiply it by the length.
static void streams_and_graphs(void) {
    enum { N = 16 };
    cufftComplex *x;
    cudaStream_t stream;
    cudaGraph_t graph;
    cudaGraphExec_t executable;
    cufftHandle plan;
    size_t size, again;
    void *work;
    int is_open = 0;
    OK(cudaMallocHost((void **)&x, N * sizeof *x));
    memset(x, 0, N * sizeof *x);
    OK(cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking));
    OK(cufftCreate(&plan));
    OK(cufftSetAutoAllocation(plan, 0));
    OK(cufftMakePlan1d(plan, N, CUFFT_C2C, 1, &size));
    OK(cufftGetSize(plan, &again));
    EXPECT(again == size);
    OK(cudaMalloc(&work, size + 1));
    OK(cufftSetWorkArea(plan, work));
    OK(cufftSetStream(plan, stream));

    OK(cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal));
    OK(cufftExecC2C(plan, x, x, CUFFT_FORWARD));
    OK(cufftExecC2C(plan, x, x, CUFFT_FORWARD));
    OK(cudaStreamEndCapture(stream, &graph));
    OK(cudaGraphInstantiate(&executable, graph, 0));
    OK(cudaGraphDestroy(graph));

    OK(cudaLaunchHostFunc(stream, wait_for, &is_open));
    OK(cufftExecC2C(plan, x, x, CUFFT_FORWARD));
    OK(cufftExecC2C(plan, x, x, CUFFT_INVERSE));
    // Only under coload: NVIDIA's library may wait for the stream here, and free tables that the graph needs.
    int may_destroy = getenv("LD_AUDIT") != NULL;
    if (may_destroy)
        OK(cufftDestroy(plan));
    x[0].x = 1;
    __atomic_store_n(&is_open, 1, __ATOMIC_RELEASE);
    OK(cudaStreamSynchronize(stream));
    EXPECT(x[0].x == N && x[1].x == 0);
    OK(cudaGraphLaunch(executable, stream));
    OK(cudaGraphLaunch(executable, stream));
    OK(cudaStreamSynchronize(stream));
    EXPECT(x[0].x == N * N * N && x[1].x == 0);
    if (!may_destroy)
        OK(cufftDestroy(plan));
    OK(cudaGraphExecDestroy(executable));
    OK(cudaStreamDestroy(stream));
    OK(cudaFree(work));
    OK(cudaFreeHost(x));
}

static void wrong_arguments(void) {
    cufftHandle plan;
    size_t size;
    int n[] = {4, 4, 4, 4}, version, major;
    long long odd = 6;
    float *x;
    OK(cudaMalloc((void **)&x, 256));
    SHOW(cufftPlan1d(&plan, 0, CUFFT_C2C, 1));
    SHOW(cufftPlan1d(&plan, 8, CUFFT_C2C, 0));
    SHOW(cufftPlan1d(&plan, 8, CUFFT_C2C, -1));
    SHOW(cufftPlan1d(NULL, 8, CUFFT_C2C, 1));
    SHOW(cufftPlanMany(&plan, 0, n, NULL, 1, 0, NULL, 1, 0, CUFFT_C2C, 1));
    SHOW(cufftPlanMany(&plan, 1, NULL, NULL, 1, 0, NULL, 1, 0, CUFFT_C2C, 1));
    SHOW(cufftPlanMany(&plan, 1, n, n, -1, 4, n, 1, 4, CUFFT_C2C, 2));
    SHOW(cufftPlanMany(&plan, 1, n, n, 1, 0, n, 1, 4, CUFFT_C2C, 2));
    SHOW(cufftPlanMany(&plan, 1, n, n, 1, 0, n, 1, 0, CUFFT_C2C, 1));
    SHOW(cufftPlanMany(&plan, 2, n, (int[]){4, 3}, 1, 16, n, 1, 16, CUFFT_C2C, 1));
    SHOW(cufftPlanMany(&plan, 1, n, n, 1, 4, n, 1, 0, CUFFT_C2C, 1));
    SHOW(cufftPlan1d(&plan, 8, (cufftType)1, 1));
    SHOW(cufftPlanMany(&plan, 4, n, NULL, 1, 0, NULL, 1, 0, CUFFT_C2C, 1));
    SHOW(cufftPlanMany(&plan, 1, n, n, 0, 4, n, 1, 4, CUFFT_C2C, 2));
    OK(cufftEstimateMany(3, n, NULL, 1, 0, NULL, 1, 0, CUFFT_R2C, 2, &size));
    SHOW(cufftCreate(NULL));

    OK(cufftCreate(&plan));
    SHOW(cufftExecR2C(plan, x, (cufftComplex *)x));
    SHOW(cufftXtGetSizeMany(plan, 1, &odd, NULL, 1, 0, CUDA_C_16F, NULL, 1, 0, CUDA_C_16F, 1, &size,
                            CUDA_C_16F));
    SHOW(cufftXtGetSizeMany(plan, 1, &odd, NULL, 1, 0, CUDA_R_32F, NULL, 1, 0, CUDA_C_64F, 1, &size,
                            CUDA_C_64F));
    for (int property = 0; property < 4; property++) {
        SHOW(cufftSetPlanPropertyInt64(plan, property, 1));
        SHOW(cufftGetPlanPropertyInt64(plan, property, &odd));
        SHOW(cufftResetPlanProperty(plan, property));
    }
    OK(cufftMakePlan1d(plan, 8, CUFFT_R2C, 1, &size));
    SHOW(cufftMakePlan1d(plan, 8, CUFFT_R2C, 1, &size));
    SHOW(cufftExecR2C(plan, x + 1, (cufftComplex *)x + 16));
    SHOW(cufftExecC2R(plan, (cufftComplex *)x, x));
    OK(cufftDestroy(plan));
    SHOW(cufftDestroy(plan));
    SHOW(cufftSetStream(plan, NULL));
    SHOW(cufftDestroy(CUFFT_PLAN_NULL));

    OK(cufftPlan1d(&plan, 8, CUFFT_C2C, 1));
    SHOW(cufftExecC2C(plan, (cufftComplex *)x, (cufftComplex *)x, 0));
    OK(cufftGetVersion(&version));
    OK(cufftGetProperty(MAJOR_VERSION, &major));
    EXPECT(major == CUFFT_VER_MAJOR && version / 1000 == major);
    OK(cudaFree(x));

    // This ends the context.
    cufftExecC2C(plan, (cufftComplex *)256, (cufftComplex *)256, CUFFT_FORWARD);
    EXPECT(cudaDeviceSynchronize() == cudaErrorIllegalAddress);
    cufftDestroy(plan);
}

int main(void) {
    layouts();
    large_prime();
    entry_points();
    streams_and_graphs();
    wrong_arguments();
}
