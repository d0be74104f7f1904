// Thrust's algorithms on the device, against the standard library's on the host.
#include "either.h"

#include <thrust/device_vector.h>
#include <thrust/reduce.h>
#include <thrust/scan.h>
#include <thrust/sort.h>

#include <algorithm>
#include <numeric>
#include <random>
#include <vector>

struct by_last_digit {
    __host__ __device__ bool operator()(int a, int b) const {
        return a % 10 < b % 10;
    }
};

template <typename T> static std::vector<T> fetched(const thrust::device_vector<T> &device) {
    std::vector<T> host(device.size());
    thrust::copy(device.begin(), device.end(), host.begin());
    return host;
}

int main() {
    std::mt19937 random(1);
    for (size_t size : {1, 777, 300001}) {
        std::vector<int> host(size), sums(size);
        std::generate(host.begin(), host.end(), [&] { return (int)(random() % 2001) - 1000; });
        thrust::device_vector<int> device(host.begin(), host.end()), out(size);
        EXPECT(thrust::reduce(device.begin(), device.end(), 0LL) ==
               std::accumulate(host.begin(), host.end(), 0LL));

        thrust::inclusive_scan(device.begin(), device.end(), out.begin());
        std::partial_sum(host.begin(), host.end(), sums.begin());
        EXPECT(fetched(out) == sums);

        thrust::sort(device.begin(), device.end());
        std::sort(host.begin(), host.end());
        EXPECT(fetched(device) == host);

        thrust::stable_sort(device.begin(), device.end(), by_last_digit());
        std::stable_sort(host.begin(), host.end(), by_last_digit());
        EXPECT(fetched(device) == host);
    }
}
