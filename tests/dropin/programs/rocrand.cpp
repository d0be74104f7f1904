// rocRAND's host API. Philox and Sobol are checked against published values, and the others by their moments.
#include "either.h"

#include <rocrand/rocrand.h>

#include <cmath>
#include <initializer_list>

enum { N = 1 << 18 };

static void expect_moments(const float *values, double mean, double variance) {
    double sum = 0, squares = 0;
    OK(hipDeviceSynchronize());
    for (int i = 0; i < N; i++) {
        sum += values[i];
        squares += (values[i] - mean) * (values[i] - mean);
    }
    EXPECT(std::fabs(sum / N - mean) < 5 * std::sqrt(variance / N));
    EXPECT(std::fabs(squares / N / variance - 1) < 0.02);
}

int main() {
    rocrand_generator generator;
    float *values;
    OK(hipMallocManaged((void **)&values, N * sizeof *values));
    unsigned *bits = (unsigned *)values;

    // Philox4x32-10 of a zero counter and a zero key, as its authors give it.
    OK(rocrand_create_generator(&generator, ROCRAND_RNG_PSEUDO_PHILOX4_32_10));
    OK(rocrand_set_seed(generator, 0));
    OK(rocrand_generate(generator, bits, N));
    OK(hipDeviceSynchronize());
    EXPECT(bits[0] == 0x6627e8d5 && bits[1] == 0xe169c58d && bits[2] == 0xbc57ac4c && bits[3] == 0x9b00dbd8);
    OK(rocrand_destroy_generator(generator));

    // Sobol's first dimension is the Gray code with its bits reversed.
    OK(rocrand_create_generator(&generator, ROCRAND_RNG_QUASI_SOBOL32));
    OK(rocrand_generate(generator, bits, N));
    OK(hipDeviceSynchronize());
    for (unsigned i = 0; i < N; i++)
        EXPECT(bits[i] == __builtin_bitreverse32(i ^ i >> 1));
    OK(rocrand_destroy_generator(generator));

    for (rocrand_rng_type type : {ROCRAND_RNG_PSEUDO_PHILOX4_32_10, ROCRAND_RNG_PSEUDO_MTGP32,
                                  ROCRAND_RNG_PSEUDO_XORWOW, ROCRAND_RNG_PSEUDO_MRG32K3A}) {
        OK(rocrand_create_generator(&generator, type));
        OK(rocrand_generate_uniform(generator, values, N));
        expect_moments(values, 0.5, 1.0 / 12);
        OK(rocrand_generate_normal(generator, values, N, 3, 2));
        expect_moments(values, 3, 4);
        OK(rocrand_destroy_generator(generator));
    }
}
