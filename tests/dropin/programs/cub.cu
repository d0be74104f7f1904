// CUB's device algorithms, against plain loops. This one is built with a default stream for each thread.
#include "either.h"

#include <cub/device/device_histogram.cuh>
#include <cub/device/device_radix_sort.cuh>
#include <cub/device/device_reduce.cuh>
#include <cub/device/device_scan.cuh>
#include <cub/device/device_select.cuh>

#include <algorithm>
#include <numeric>
#include <random>
#include <vector>

enum { N = 100003, BINS = 50 };

template <typename T> static T *managed(size_t count) {
    T *address = nullptr;
    OK(cudaMallocManaged(&address, count * sizeof(T)));
    return address;
}

// Each algorithm first says how much scratch memory it needs.
#define RUN(algorithm, ...)                                                                                  \
    do {                                                                                                     \
        size_t size = 0;                                                                                     \
        OK(algorithm(nullptr, size, __VA_ARGS__));                                                           \
        OK(algorithm(managed<char>(size), size, __VA_ARGS__));                                               \
        OK(cudaStreamSynchronize(cudaStreamPerThread));                                                      \
    } while (0)

int main() {
    int *in = managed<int>(N), *out = managed<int>(N), *places = managed<int>(N), *count = managed<int>(1);
    float *keys = managed<float>(N), *sorted = managed<float>(N);
    std::mt19937 random(2);
    for (int i = 0; i < N; i++) {
        in[i] = (int)(random() % BINS);
        keys[i] = (float)(random() % 20000) / 8 - 1000;
        places[i] = i;
    }
    std::vector<int> expected(N);

    RUN(cub::DeviceReduce::Sum, in, out, (int)N);
    EXPECT(*out == std::accumulate(in, in + N, 0));

    RUN(cub::DeviceScan::ExclusiveSum, in, out, (int)N);
    std::exclusive_scan(in, in + N, expected.begin(), 0);
    EXPECT(std::equal(out, out + N, expected.begin()));

    RUN(cub::DeviceSelect::Unique, in, out, count, (int)N);
    EXPECT(std::equal(out, out + *count, expected.begin(), std::unique_copy(in, in + N, expected.begin())));

    RUN(cub::DeviceHistogram::HistogramEven, in, out, BINS + 1, 0, (int)BINS, (int)N);
    for (int bin = 0; bin < BINS; bin++)
        EXPECT(out[bin] == std::count(in, in + N, bin));

    RUN(cub::DeviceRadixSort::SortPairs, keys, sorted, places, out, (int)N);
    std::stable_sort(places, places + N, [&](int a, int b) { return keys[a] < keys[b]; });
    EXPECT(std::equal(out, out + N, places) && std::is_sorted(sorted, sorted + N));
}
