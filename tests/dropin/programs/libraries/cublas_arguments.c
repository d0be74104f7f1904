// Varies each argument of cuBLAS's routines in turn, and prints what is accepted.
//
// nvcc: -lcublas
#include "../either.h"

#include <cublas_v2.h>
#include <math.h>
#include <stdbool.h>
#include <stdint.h>
#include <string.h>
#include <unistd.h>

#define COUNT(array) (int)(sizeof(array) / sizeof *(array))

// A letter for each argument after the handle:
//
//     s side   u uplo   t trans   d diag       m n k sizes   b a band's width   c the batch's count
//     p a scalar   A an array   * a list of arrays   0 NULL   r a result on the host
//     L a leading dimension   I an increment   S a stride
#define ONE(name, arguments) {#name, (void (*)(void))cublas##name, arguments}
#define PAIR(real, imaginary, arguments) ONE(S##real, arguments), ONE(Z##imaginary, arguments)
#define BOTH(name, arguments) PAIR(name, name, arguments)

static const struct routine {
    const char *name;
    void (*function)(void);
    const char *arguments;
} routines[] = {
    BOTH(axpy, "npAIAI"),
    BOTH(copy, "nAIAI"),
    BOTH(swap, "nAIAI"),
    BOTH(scal, "npAI"),
    BOTH(rot, "nAIAIpp"),
    PAIR(dot, dotc, "nAIAIr"),
    ONE(Snrm2, "nAIr"),
    ONE(Sasum, "nAIr"),
    ONE(Isamax, "nAIr"),
    BOTH(gemv, "tmnpALAIpAI"),
    BOTH(gbmv, "tmnbbpALAIpAI"),
    BOTH(symv, "unpALAIpAI"),
    ONE(Zhemv, "unpALAIpAI"),
    PAIR(sbmv, hbmv, "unbpALAIpAI"),
    PAIR(spmv, hpmv, "unpAAIpAI"),
    BOTH(trmv, "utdnALAI"),
    BOTH(trsv, "utdnALAI"),
    BOTH(tbmv, "utdnbALAI"),
    BOTH(tbsv, "utdnbALAI"),
    BOTH(tpmv, "utdnAAI"),
    BOTH(tpsv, "utdnAAI"),
    PAIR(ger, gerc, "mnpAIAIAL"),
    BOTH(syr, "unpAIAL"),
    ONE(Zher, "unpAIAL"),
    BOTH(syr2, "unpAIAIAL"),
    ONE(Zher2, "unpAIAIAL"),
    PAIR(spr, hpr, "unpAIA"),
    PAIR(spr2, hpr2, "unpAIAIA"),
    BOTH(gemvBatched, "tmnp*L*Ip*Ic"),
    BOTH(gemvStridedBatched, "tmnpALSAISpAISc"),
    BOTH(gemm, "ttmnkpALALpAL"),
    ONE(Zgemm3m, "ttmnkpALALpAL"),
    BOTH(gemmBatched, "ttmnkp*L*Lp*Lc"),
    BOTH(gemmStridedBatched, "ttmnkpALSALSpALSc"),
    BOTH(symm, "sumnpALALpAL"),
    ONE(Zhemm, "sumnpALALpAL"),
    BOTH(syrk, "utnkpALpAL"),
    ONE(Zherk, "utnkpALpAL"),
    BOTH(syr2k, "utnkpALALpAL"),
    ONE(Zher2k, "utnkpALALpAL"),
    BOTH(syrkx, "utnkpALALpAL"),
    ONE(Zherkx, "utnkpALALpAL"),
    BOTH(trmm, "sutdmnpALALAL"),
    BOTH(trsm, "sutdmnpALAL"),
    BOTH(trsmBatched, "sutdmnp*L*Lc"),
    BOTH(geam, "ttmnpALpALAL"),
    BOTH(dgmm, "smnALAIAL"),
    BOTH(tpttr, "unAAL"),
    BOTH(trttp, "unALA"),
    BOTH(getrfBatched, "n*L0Ac"),
    BOTH(getrsBatched, "tnk*L0*Lrc"),
    BOTH(getriBatched, "n*L0*LAc"),
    BOTH(matinvBatched, "n*L*LAc"),
    BOTH(geqrfBatched, "mn*L*rc"),
    BOTH(gelsBatched, "tmnk*L*LrAc"),
};

enum { MOST = 20, ROOM = 1 << 14, LEADING = 8, UNTOUCHED = 77 };

typedef intptr_t word;
typedef cublasStatus_t any_routine(cublasHandle_t, word, word, word, word, word, word, word, word, word, word,
                                   word, word, word, word, word, word, word, word, word, word);

static FILE *out;
static cublasHandle_t handle;
static char *arrays, **lists;
static _Alignas(16) int result[4];

static word usual(char letter, int place) {
    static const _Alignas(16) union {
        float narrow;
        double wide[2];
    } scalar = {.wide = {1 + 0x3f800000 * 0x1p-52}}; // about 1 as either
    switch (letter) {
    case 'm': return 5;
    case 'n': return 4;
    case 'k': return 3;
    case 'c': return 2;
    case 'b':
    case 'I': return 1;
    case 'L': return LEADING;
    case 'S': return LEADING * (word)LEADING;
    case 'p': return (word)&scalar;
    case 'A': return (word)(arrays + (ptrdiff_t)place * ROOM);
    case '*': return (word)(lists + (ptrdiff_t)place * 2);
    case 'r': return (word)result;
    default: return 0;
    }
}

// With up to two arguments changed.
static int call(const struct routine *routine, int place, word value, int other_place, word other_value) {
    word w[MOST] = {0};
    for (int i = 0; routine->arguments[i]; i++)
        w[i] = i == place ? value : i == other_place ? other_value : usual(routine->arguments[i], i);
    result[0] = UNTOUCHED;
    int status = ((any_routine *)routine->function)(handle, w[0], w[1], w[2], w[3], w[4], w[5], w[6], w[7],
                                                    w[8], w[9], w[10], w[11], w[12], w[13], w[14], w[15],
                                                    w[16], w[17], w[18], w[19]);
    OK(cudaDeviceSynchronize());
    return status;
}

static void show_statuses(const struct routine *routine, int place, word first, word last) {
    for (word value = first; value <= last; value++) {
        int status = call(routine, place, value, -1, 0);
        // A negative count that NVIDIA's library does not look for fails its launch, in one way or another.
        bool is_late = status == CUBLAS_STATUS_EXECUTION_FAILED || status == CUBLAS_STATUS_INTERNAL_ERROR;
        fprintf(out, "%s%d", value == first ? "" : ",", is_late ? CUBLAS_STATUS_INVALID_VALUE : status);
        if (strstr(routine->name, "Batched") && result[0] != UNTOUCHED && result[0])
            fprintf(out, "(%d)", result[0]);
    }
}

// The least that is accepted: as usual, then with each side or transposition changed and each size 0.
static void show_least(const struct routine *routine, int place) {
    for (int other = -1; other < 0 || routine->arguments[other]; other++) {
        if (other >= 0 && !strchr("stmnkb", routine->arguments[other]))
            continue;
        word value = other >= 0 && strchr("st", routine->arguments[other]), least = 0;
        if (other >= 0 && routine->arguments[other] == 't' && strstr(routine->name, "her"))
            value = CUBLAS_OP_C;
        while (least <= LEADING && call(routine, place, least, other, value))
            least++;
        fputc(least > LEADING ? '-' : '0' + (int)least, out);
    }
}

static void vary(const struct routine *routine) {
    int last_operation = strstr(routine->name, "gemv") ? 2 : 4; // NVIDIA's gemv takes any number.
    fprintf(out, "%s: %d", routine->name, call(routine, -1, 0, -1, 0));
    for (int place = 0; routine->arguments[place]; place++) {
        char letter = routine->arguments[place];
        if (strchr("pA*0rS", letter))
            continue;
        fprintf(out, " %c=", letter);
        if (letter == 'L') {
            show_least(routine, place);
            fputc('/', out);
            show_statuses(routine, place, 1, 1);
        } else if (strchr("sutd", letter))
            show_statuses(routine, place, 1, letter == 't' ? last_operation : 3);
        else
            show_statuses(routine, place, -1, 0);
    }
    fputc('\n', out);
}

// Level 1 gives a meaning to sizes and increments that the others refuse.
static void odd_vectors(void) {
    static const float start[8] = {1, -2, 4, -8, 3, 5, -7, 9}, two = 2;
    float *x = (float *)arrays, *y = x + 4, end[8], sums[3];
    for (int n = -1; n <= 3; n += n < 1 ? 1 : 2) {
        for (int step = -1; step <= 1; step++) {
            int places[2] = {UNTOUCHED, UNTOUCHED};
            sums[0] = sums[1] = sums[2] = UNTOUCHED;
            OK(cudaMemcpy(x, start, sizeof start, cudaMemcpyHostToDevice));
            cublasSdot(handle, n, x, step, y, 1, &sums[0]);
            cublasSasum(handle, n, x, step, &sums[1]);
            cublasSnrm2(handle, n, x, step, &sums[2]);
            cublasIsamax(handle, n, x, step, &places[0]);
            cublasIsamin(handle, n, x, step, &places[1]);
            cublasSaxpy(handle, n, &two, x, step, y, 1);
            if (step)
                cublasSscal(handle, n, &two, x, step);
            OK(cudaMemcpy(end, x, sizeof end, cudaMemcpyDeviceToHost));
            fprintf(out, "n %d, step %d: dot %g, asum %g, nrm2 %.4g, amax %d, amin %d, axpy and scal", n,
                    step, sums[0], sums[1], sums[2], places[0], places[1]);
            for (int i = 0; i < 8; i++)
                fprintf(out, " %g", end[i]);
            fputc('\n', out);
        }
    }
}

// What comes of arguments that the manual forbids and the library takes.
static void leniencies(void) {
    static const struct {
        const char *name;
        int place;
        word value;
    } cases[] = {{"Zgemv", 7, 0},  {"Zgemv", 1, -1}, {"Zsyrk", 1, 2},  {"Zherk", 1, 1},
                 {"Zsyr2k", 1, 2}, {"Zher2k", 1, 1}, {"Zsyrkx", 1, 2}, {"Zherkx", 1, 1}};
    static union {
        float narrow[MOST * ROOM / sizeof(float)];
        double wide[MOST * ROOM / sizeof(double)];
    } host;
    for (int i = 0; i < COUNT(cases); i++) {
        const struct routine *routine = routines;
        while (strncmp(routine->name, cases[i].name, strlen(cases[i].name)) != 0)
            routine++;
        bool is_wide = routine->name[0] == 'Z';
        for (int j = 0; j < COUNT(host.wide) << !is_wide; j++)
            is_wide ? (void)(host.wide[j] = j % 11 - 5) : (void)(host.narrow[j] = (float)(j % 11 - 5));
        OK(cudaMemcpy(arrays, &host, sizeof host, cudaMemcpyHostToDevice));
        OK(call(routine, cases[i].place, cases[i].value, -1, 0));
        OK(cudaMemcpy(&host, (void *)usual('A', (int)(strrchr(routine->arguments, 'A') - routine->arguments)),
                      ROOM, cudaMemcpyDeviceToHost));
        fprintf(out, "%s with %d at %d:", cases[i].name, (int)cases[i].value, cases[i].place);
        for (int j = 0; j < 10; j++)
            fprintf(out, " %d", (int)lround(is_wide ? host.wide[j] : host.narrow[j]));
        fputc('\n', out);
    }
}

// The pairs of types, of factors and result, that each compute type takes.
static void combinations(void) {
    static const cudaDataType types[] = {CUDA_R_32F, CUDA_R_64F, CUDA_R_16F, CUDA_R_8I,   CUDA_C_32F,
                                         CUDA_C_64F, CUDA_C_8I,  CUDA_R_32I, CUDA_R_16BF, CUDA_R_8F_E4M3};
    static const _Alignas(16) double zero[2];
    for (int compute = CUBLAS_COMPUTE_16F; compute <= CUBLAS_COMPUTE_32F_FAST_TF32; compute++) {
        fprintf(out, "GemmEx, compute type %d:", compute);
        for (int i = 0; i < COUNT(types) * COUNT(types); i++) {
            cudaDataType from = types[i / COUNT(types)], to = types[i % COUNT(types)];
            int status = cublasGemmEx(handle, CUBLAS_OP_T, CUBLAS_OP_N, 16, 16, 16, (void *)usual('p', 0),
                                      arrays, from, 16, arrays, from, 16, zero, arrays + ROOM, to, 16,
                                      compute, CUBLAS_GEMM_DEFAULT);
            if (status == 0)
                fprintf(out, " %d>%d", from, to);
        }
        fputc('\n', out);
    }
    OK(cudaDeviceSynchronize());
}

int main(void) {
    char *entries[2 * MOST];
    int copy = dup(STDOUT_FILENO);
    out = copy < 0 ? NULL : fdopen(copy, "w");
    EXPECT(out && freopen("/dev/null", "w", stdout)); // NVIDIA's library complains there.
    OK(cublasCreate(&handle));
    OK(cudaMalloc((void **)&arrays, (size_t)MOST * ROOM) || cudaMemset(arrays, 0, (size_t)MOST * ROOM));
    for (int i = 0; i < COUNT(entries); i++)
        entries[i] = arrays + (ptrdiff_t)i * ROOM / 2;
    OK(cudaMalloc((void **)&lists, sizeof entries));
    OK(cudaMemcpy((void *)lists, (void *)entries, sizeof entries, cudaMemcpyHostToDevice));
    for (int i = 0; i < COUNT(routines); i++)
        vary(&routines[i]);
    odd_vectors();
    leniencies();
    combinations();
    OK(cublasDestroy(handle) || fclose(out));
}
