// Kernels with every kind of signature and resource. It compiles as CUDA and as HIP, with no vendor's
// headers.
#define __global__ __attribute__((global))
#define __device__ __attribute__((device))
#define __shared__ __attribute__((shared))
#define __constant__ __attribute__((constant))

// What clang's host-side stubs call.
struct dim3 {
    unsigned x, y, z;
};
extern "C" int hipLaunchKernel(const void *, dim3, dim3, void **, unsigned long, void *);
extern "C" int cudaLaunchKernel(const void *, dim3, dim3, void **, unsigned long, void *);

#if defined(__HIP__)
#define THREAD __builtin_amdgcn_workitem_id_x()
#define BARRIER __builtin_amdgcn_s_barrier()
#define AT_MOST(threads) __attribute__((amdgpu_flat_work_group_size(1, threads)))
#else
#define THREAD __nvvm_read_ptx_sreg_tid_x()
#define BARRIER __syncthreads()
#define AT_MOST(threads) __attribute__((launch_bounds(threads)))
#endif

#if defined(SECOND_UNIT)

__global__ void scale(double *values, double factor) {
    values[THREAD] *= factor;
}

#else

struct Pair {
    char tag;
    double value;
};

__device__ int counter;
__constant__ float weights[16];

__global__ void vector_add(float *out, const float *a, const float *b, int n) {
    if ((int)THREAD < n)
        out[THREAD] = a[THREAD] + b[THREAD];
}

__global__ void scale(float *values, float factor) {
    values[THREAD] *= factor;
}

extern "C" __global__ void AT_MOST(64) reverse(float *values) {
    __shared__ float tile[64];
    tile[THREAD] = values[THREAD] * weights[THREAD % 16];
    BARRIER;
    values[THREAD] = tile[63 - THREAD];
    counter = 1;
}

__global__ void mixed(signed char a, Pair pair, unsigned short b, bool flag, unsigned long long c,
                      double *out) {
    volatile int local[20];
    local[a] = b;
    *out = flag ? pair.value : local[c];
}

#endif

// Both units have fill<int>.
namespace ops {
template <class T> __global__ void fill(T *out, T value) {
    out[THREAD] = value;
}
template __global__ void fill<int>(int *, int);
template __global__ void fill<float>(float *, float);
} // namespace ops

#if defined(UNDEFINED)
__device__ float elsewhere(float);

__global__ void incomplete(float *out) {
    *out = elsewhere(*out);
}
#endif
