// A test suite as a project would have one: 300 different kernels, each launched twice on little data, and
// compared with the host's loop. The values are small whole numbers, so that every type is exact.
#include <cstdio>
#include <utility>

constexpr int BLOCK = 128, ITEMS = 16 * BLOCK, OPERATIONS = 10, PATTERNS = 6;

template <int Operation, class T> __host__ __device__ T apply(T x, T y) {
    int whole = int(x), other = int(y);
    switch (Operation) {
    case 0: return x + y;
    case 1: return x * y + T(3);
    case 2: return x < y ? y : x;
    case 3: return x * x + y * T(2);
    case 4: return T(whole / (other + 1));
    case 5: return T(whole % 5 ^ other << 1);
    case 6: return T(int(sqrtf(float(whole * other) + 0.5f)));
    case 7: return T(int(expf(float(whole % 4)) + 0.1f) + other);
    case 8: return T(int(log2(double(whole + other) + 1.5)));
    default:
        for (int rest; other; whole = other, other = rest)
            rest = whole % other;
        return T(whole);
    }
}

enum { MAP, STENCIL, GATHER, REVERSE, SCAN, REDUCE };

template <int Pattern, int Operation, class T> __host__ __device__ T item(const T *in, int i) {
    int other = Pattern == GATHER ? int(in[i]) * 97 % ITEMS : ITEMS - 1 - i;
    T sum = apply<Operation>(in[i], in[other]);
    for (int near = i - 1; Pattern == STENCIL && near <= i + 1; near += 2)
        if (near >= 0 && near < ITEMS)
            sum += apply<Operation>(in[near], in[i]);
    return sum;
}

template <int Pattern, int Operation, class T> __global__ void kernel(const T *in, T *out) {
    __shared__ T tile[BLOCK];
    int t = threadIdx.x, i = blockIdx.x * BLOCK + t;
    T value = item<Pattern, Operation>(in, i);
    for (int step = 1; Pattern >= REVERSE && step < (Pattern == REVERSE ? 2 : BLOCK); step *= 2) {
        tile[t] = value;
        __syncthreads();
        if (Pattern == REVERSE)
            value = tile[BLOCK - 1 - t];
        else if (Pattern == REDUCE || t >= step)
            value += tile[Pattern == REDUCE ? t ^ step : t - step];
        __syncthreads();
    }
    out[i] = value;
}

template <int Pattern, int Operation, class T> T expected(const T *in, int i) {
    int first = i / BLOCK * BLOCK;
    if (Pattern <= REVERSE)
        return item<Pattern, Operation>(in, Pattern == REVERSE ? first + BLOCK - 1 - i % BLOCK : i);
    T sum = 0;
    for (int other = first; other < (Pattern == SCAN ? i + 1 : first + BLOCK); other++)
        sum += item<Pattern, Operation>(in, other);
    return sum;
}

template <int Pattern, int Operation, class T> bool passes(void *memory) {
    T *in = static_cast<T *>(memory), *out = in + ITEMS;
    bool is_right = true;
    for (int round = 0; round < 2; round++) {
        for (int i = 0; i < ITEMS; i++)
            in[i] = T((i * 7 + round) % 13);
        kernel<Pattern, Operation><<<ITEMS / BLOCK, BLOCK>>>(in, out);
        is_right &= cudaDeviceSynchronize() == cudaSuccess;
        for (int i = 0; i<ITEMS; i += Pattern> REVERSE ? 37 : 1)
            is_right &= out[i] == expected<Pattern, Operation>(in, i);
    }
    return is_right;
}

template <class... Types> struct suite {
    template <int Test> static int failures(void *memory) {
        return (!passes<Test / OPERATIONS, Test % OPERATIONS, Types>(memory) + ...);
    }

    template <int... Tests> static int run(void *memory, std::integer_sequence<int, Tests...>) {
        int count = (failures<Tests>(memory) + ...);
        printf("%d of %zu kernels failed\n", count, sizeof...(Tests) * sizeof...(Types));
        return count > 0;
    }
};

int main() {
    void *memory;
    if (cudaMallocManaged(&memory, 2 * ITEMS * sizeof(double)) != cudaSuccess)
        return 1;
    return suite<short, int, long long, float, double>::run(
        memory, std::make_integer_sequence<int, PATTERNS * OPERATIONS>());
}
