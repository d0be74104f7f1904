// cuRAND's generators on the device, against those on the host, which curand_sequences.c holds against
// NVIDIA's. Those whose tables are not NVIDIA's are held against what defines them.
//
// nvcc: -lcurand
#include "../either.h"
#include "../show.h"

#include <curand.h>
#include <curand_discrete.h>
#include <math.h>
#include <string.h>

enum { COUNT = 1 << 16, FEW = 64 };

static unsigned expected[COUNT], *numbers;
static cudaStream_t stream;

static curandGenerator_t create(curandRngType_t type, int is_on_host) {
    curandGenerator_t generator;
    OK(is_on_host ? curandCreateGeneratorHost(&generator, type) : curandCreateGenerator(&generator, type));
    if (type < CURAND_RNG_QUASI_DEFAULT)
        OK(curandSetPseudoRandomGeneratorSeed(generator, 1234));
    if (!is_on_host)
        OK(curandSetStream(generator, stream));
    return generator;
}

// Several short calls give what one long one does, after the stream's earlier work.
static void like_the_host(curandRngType_t type) {
    curandGenerator_t host = create(type, 1), device = create(type, 0);
    OK(curandGenerateUniform(host, (float *)expected, FEW));
    OK(cudaMemsetAsync(numbers, 0, COUNT * sizeof *numbers, stream));
    OK(curandGenerateUniform(device, (float *)numbers, 7));
    OK(curandGenerateUniform(device, (float *)numbers + 7, FEW - 7));
    OK(curandDestroyGenerator(device));
    OK(curandDestroyGenerator(host));
    OK(cudaStreamSynchronize(stream));
    EXPECT(memcmp(numbers, expected, FEW * sizeof *numbers) == 0 && numbers[FEW] == 0);
}

// Each launch continues the sequence. The calls take whole rounds of the 4096 subsequences.
static void graphs(void) {
    enum { ROUND = 4096 };
    cudaGraph_t graph;
    cudaGraphExec_t executable;
    curandGenerator_t host = create(CURAND_RNG_PSEUDO_XORWOW, 1),
                      device = create(CURAND_RNG_PSEUDO_XORWOW, 0);
    OK(curandGenerate(host, expected, 3 * ROUND));
    OK(curandGenerate(device, numbers, ROUND));
    OK(cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal));
    OK(curandGenerate(device, numbers, ROUND));
    OK(cudaStreamEndCapture(stream, &graph));
    OK(cudaGraphInstantiate(&executable, graph, 0));
    for (size_t round = 0; round < 3; round++) {
        if (round)
            OK(cudaGraphLaunch(executable, stream));
        OK(cudaStreamSynchronize(stream));
        EXPECT(memcmp(numbers, expected + round * ROUND, ROUND * sizeof *numbers) == 0);
    }
    OK(curandDestroyGenerator(device));
    OK(curandDestroyGenerator(host));
    OK(cudaGraphExecDestroy(executable));
    OK(cudaGraphDestroy(graph));
}

// Neighbours are independent and uniform: 256 cells have a chi-square of 255, give or take 23.
static void mtgp32(void) {
    curandGenerator_t generator = create(CURAND_RNG_PSEUDO_MTGP32, 0);
    OK(curandGenerate(generator, numbers, COUNT));
    OK(cudaStreamSynchronize(stream));
    for (int shift = 0; shift < 32; shift += 4) {
        double cells[256] = {0}, chi_square = 0, mean = COUNT / 512.0;
        for (int i = 0; i < COUNT; i += 2)
            cells[(numbers[i] >> shift & 15) * 16 + (numbers[i + 1] >> shift & 15)]++;
        for (int i = 0; i < 256; i++)
            chi_square += (cells[i] - mean) * (cells[i] - mean) / mean;
        EXPECT(chi_square > 160 && chi_square < 370);
    }
    OK(curandDestroyGenerator(generator));
}

// Scrambling leaves one of the first 256 points in each 256th of an axis, and of the first two axes' square.
// The points are those of the tables that kernels are given.
static void scrambled_sobol(void) {
    enum { DIMENSIONS = 40, POINTS = 256 };
    curandDirectionVectors32_t *directions, *plain;
    curandDirectionVectors64_t *wide_directions;
    unsigned *origins;
    unsigned long long *wide_origins, *wide = (unsigned long long *)(numbers + COUNT / 2);
    OK(curandGetDirectionVectors32(&plain, CURAND_DIRECTION_VECTORS_32_JOEKUO6));
    OK(curandGetDirectionVectors32(&directions, CURAND_SCRAMBLED_DIRECTION_VECTORS_32_JOEKUO6));
    OK(curandGetDirectionVectors64(&wide_directions, CURAND_SCRAMBLED_DIRECTION_VECTORS_64_JOEKUO6));
    OK(curandGetScrambleConstants32(&origins));
    OK(curandGetScrambleConstants64(&wide_origins));
    EXPECT(memcmp(plain[1], directions[1], sizeof *plain) != 0 && origins[0] != origins[1]);
    curandGenerator_t narrow_one = create(CURAND_RNG_QUASI_SCRAMBLED_SOBOL32, 0);
    curandGenerator_t wide_one = create(CURAND_RNG_QUASI_SCRAMBLED_SOBOL64, 0);
    OK(curandSetQuasiRandomGeneratorDimensions(narrow_one, DIMENSIONS));
    OK(curandSetQuasiRandomGeneratorDimensions(wide_one, DIMENSIONS));
    OK(curandGenerate(narrow_one, numbers, (size_t)DIMENSIONS * POINTS));
    OK(curandGenerateLongLong(wide_one, wide, (size_t)DIMENSIONS * POINTS));
    OK(cudaStreamSynchronize(stream));
    int wrong = 0;
    for (int d = 0; d < DIMENSIONS; d++) {
        char seen[3][POINTS] = {{0}};
        unsigned x = origins[d];
        unsigned long long y = wide_origins[d];
        for (int i = 0; i < POINTS; i++) {
            wrong += numbers[d * POINTS + i] != x || wide[d * POINTS + i] != y;
            wrong += seen[0][x >> 24]++ + seen[1][y >> 56]++;
            wrong += seen[2][(numbers[i] >> 28) * 16 + (numbers[POINTS + i] >> 28)]++;
            x ^= directions[d][__builtin_ctz(~i)];
            y ^= wide_directions[d][__builtin_ctz(~i)];
        }
    }
    EXPECT(wrong == 0);
    OK(curandDestroyGenerator(narrow_one));
    OK(curandDestroyGenerator(wide_one));
}

#define FETCH(to, from) OK(cudaMemcpy(&(to), from, sizeof(to), cudaMemcpyDeviceToHost))

// Read as curand_discrete reads it, a distribution has Poisson's probabilities.
static void poisson_distribution(double mean) {
    static double limits[COUNT], probabilities[COUNT];
    curandDiscreteDistribution_t distribution;
    struct curandDiscreteDistribution_st discrete;
    struct curandDistributionM2Shift_st shifted;
    struct curandHistogramM2_st histogram;
    OK(curandCreatePoissonDistribution(mean, &distribution));
    FETCH(discrete, distribution);
    if (mean > 2000) {
        EXPECT(discrete.method != CURAND_M2 && discrete.mean == mean && discrete.stddev == sqrt(mean));
    } else {
        EXPECT(discrete.method == CURAND_M2);
        FETCH(shifted, discrete.M2);
        FETCH(histogram, shifted.histogram);
        OK(cudaMemcpy(limits, histogram.V, shifted.length * sizeof *limits, cudaMemcpyDeviceToHost));
        OK(cudaMemcpy(expected, histogram.K, shifted.length * sizeof *expected, cudaMemcpyDeviceToHost));
        memset(probabilities, 0, sizeof probabilities);
        for (unsigned j = 0; j < shifted.length; j++) {
            double bin = 1.0 / shifted.length, own = fmin(fmax(limits[j] - j * bin, 0), bin);
            probabilities[shifted.shift + j] += own;
            probabilities[shifted.shift + expected[j]] += bin - own;
        }
        long double exact = expl(-mean), error = 0;
        for (int k = 0; k < 5000; exact *= mean / ++k)
            error += fabsl(probabilities[k] - exact);
        EXPECT(error < 1e-9);
    }
    OK(curandDestroyDistribution(distribution));
}

int main(void) {
    OK(cudaMallocHost((void **)&numbers, COUNT * sizeof *numbers));
    OK(cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking));
    static const int types[] = {101, 121, 141, 142, 161, 201, 202, 203, 204};
    for (size_t i = 0; i < sizeof types / sizeof *types; i++)
        like_the_host(types[i]);
    graphs();
    mtgp32();
    scrambled_sobol();
    poisson_distribution(0.25);
    poisson_distribution(1500);
    poisson_distribution(30000);
    SHOW(curandCreatePoissonDistribution(0, &(curandDiscreteDistribution_t){NULL}));
    SHOW(curandCreatePoissonDistribution(1, NULL));

    // This ends the context.
    curandGenerator_t generator = create(CURAND_RNG_PSEUDO_XORWOW, 0);
    curandGenerate(generator, (unsigned *)256, FEW);
    SHOW(cudaStreamSynchronize(stream));
    curandDestroyGenerator(generator);
}
