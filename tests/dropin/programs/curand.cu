// cuRAND's device API, against the same functions compiled for the host.
#define QUALIFIERS static __forceinline__ __host__ __device__
#include "either.h"

#include <curand_kernel.h>

enum { N = 200 };

struct draws {
    unsigned bits;
    float uniform, normal;
};

template <typename State> __host__ __device__ draws draw(unsigned sequence) {
    State state;
    curand_init(1234, sequence, 5, &state);
    return {curand(&state), curand_uniform(&state), curand_normal(&state)};
}

template <typename State> __global__ void draw_all(draws *out) {
    out[threadIdx.x] = draw<State>(threadIdx.x);
}

template <typename State> static void check() {
    draws *out;
    OK(cudaMallocManaged(&out, N * sizeof *out));
    draw_all<State><<<1, N>>>(out);
    OK(cudaGetLastError());
    OK(cudaDeviceSynchronize());
    for (unsigned i = 0; i < N; i++) {
        draws expected = draw<State>(i);
        EXPECT(out[i].bits == expected.bits && fabsf(out[i].uniform - expected.uniform) < 1e-6f);
        EXPECT(fabsf(out[i].normal - expected.normal) < 1e-3f);
    }
}

int main() {
    check<curandStateXORWOW_t>();
    check<curandStatePhilox4_32_10_t>();
    check<curandStateMRG32k3a_t>();
}
