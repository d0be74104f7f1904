// Programs that use clusters through cooperative groups and the runtime API, against plain loops.
// nvcc: -arch=compute_90
// exec: --target sm_90
// environment: COLOAD_CPU_THREADS=1
#include "either.h"

#include <cooperative_groups.h>
#include <stdio.h>

namespace cg = cooperative_groups;

enum { COUNT = 20000, BINS = 480, THREADS = 96, STEPS = 11, MOST_BLOCKS = 24 };

__managed__ unsigned input[COUNT], output[MOST_BLOCKS * THREADS];
static unsigned expected[MOST_BLOCKS * THREADS];
static int failures;

// The bins are spread over the shared memory of each cluster.
__global__ void histogram(unsigned bins_each) {
    extern __shared__ unsigned bins[];
    cg::cluster_group cluster = cg::this_cluster();
    for (unsigned i = threadIdx.x; i < bins_each; i += blockDim.x)
        bins[i] = 0;
    cluster.sync();
    for (unsigned i = blockIdx.x * blockDim.x + threadIdx.x; i < COUNT; i += gridDim.x * blockDim.x)
        atomicAdd(cluster.map_shared_rank(bins, input[i] / bins_each) + input[i] % bins_each, 1);
    cluster.sync();
    for (unsigned i = threadIdx.x; i < bins_each; i += blockDim.x)
        atomicAdd(&output[cluster.block_rank() * bins_each + i], bins[i]);
}

__noinline__ __device__ unsigned fetch(const unsigned *from) {
    unsigned value = from[THREADS - 1 - threadIdx.x];
    cg::this_cluster().sync();
    return value;
}

// At each step, a block takes the next one's values, reversed.
__device__ void exchange() {
    __shared__ unsigned values[THREADS];
    cg::cluster_group cluster = cg::this_cluster();
    const unsigned *next = cluster.map_shared_rank(values, (cluster.block_rank() + 1) % cluster.num_blocks());
    unsigned own = blockIdx.x * THREADS + threadIdx.x, value = input[own];
    for (unsigned step = 0; step < STEPS; step++) {
        values[threadIdx.x] = value;
        auto token = cluster.barrier_arrive();
        value = 3 * value + cluster.query_shared_rank(next);
        cluster.barrier_wait(static_cast<decltype(token) &&>(token));
        value += fetch(next);
    }
    output[own] = value;
}

__global__ void __cluster_dims__(4) ring() {
    exchange();
}

__global__ void __block_size__((THREADS, 1, 1), (4, 1, 1)) ring_by_clusters() {
    exchange();
}

// Clusters wait for each other too.
__global__ void __cluster_dims__(2) across_the_grid() {
    __shared__ unsigned own;
    cg::cluster_group cluster = cg::this_cluster();
    if (threadIdx.x == 0)
        output[MOST_BLOCKS + blockIdx.x] = input[blockIdx.x];
    cg::this_grid().sync();
    if (threadIdx.x == 0)
        own = output[MOST_BLOCKS + gridDim.x - 1 - blockIdx.x];
    cluster.sync();
    if (threadIdx.x == 0)
        output[blockIdx.x] = *cluster.map_shared_rank(&own, cluster.block_rank() ^ 1);
    cluster.sync();
}

static void check(const char *name, unsigned count) {
    OK(cudaGetLastError());
    OK(cudaDeviceSynchronize());
    unsigned wrong = 0;
    for (unsigned i = 0; i < count; i++)
        wrong += output[i] != expected[i];
    printf("%s: %u of %u wrong\n", name, wrong, count);
    failures += wrong != 0;
    memset(output, 0, sizeof output);
}

static void launch_histogram(unsigned size, cudaStream_t stream) {
    cudaLaunchAttribute shape = {cudaLaunchAttributeClusterDimension};
    shape.val.clusterDim = {size, 1, 1};
    cudaLaunchConfig_t config = {MOST_BLOCKS, THREADS, BINS / size * sizeof(unsigned), stream, &shape, 1};
    OK(cudaLaunchKernelEx(&config, histogram, BINS / size));
}

static void histograms() {
    for (unsigned i = 0; i < COUNT; i++)
        expected[input[i]]++;
    for (unsigned size : {1, 3, 8}) {
        launch_histogram(size, 0);
        check("histogram", BINS);
    }
    cudaStream_t stream;
    cudaGraph_t graph;
    cudaGraphExec_t executable;
    OK(cudaStreamCreate(&stream));
    OK(cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal));
    launch_histogram(8, stream);
    OK(cudaStreamEndCapture(stream, &graph));
    OK(cudaGraphInstantiate(&executable, graph, 0));
    OK(cudaGraphLaunch(executable, stream));
    check("captured histogram", BINS);
    OK(cudaGraphExecDestroy(executable));
    OK(cudaGraphDestroy(graph));
    OK(cudaStreamDestroy(stream));
}

static void rings() {
    static unsigned before[MOST_BLOCKS][THREADS];
    memcpy(expected, input, sizeof expected);
    for (unsigned step = 0; step < STEPS; step++) {
        memcpy(before, expected, sizeof before);
        for (unsigned block = 0; block < MOST_BLOCKS; block++) {
            unsigned next = (block + 1) % 4;
            for (unsigned t = 0; t < THREADS; t++)
                expected[block * THREADS + t] =
                    3 * before[block][t] + next + before[block / 4 * 4 + next][THREADS - 1 - t];
        }
    }
    ring<<<MOST_BLOCKS, THREADS>>>();
    check("ring", MOST_BLOCKS * THREADS);
    ring_by_clusters<<<MOST_BLOCKS / 4>>>();
    check("ring by clusters", MOST_BLOCKS * THREADS);
}

int main() {
    for (unsigned i = 0; i < COUNT; i++)
        input[i] = (i * 2654435761u >> 9) % BINS;
    histograms();
    rings();
    for (unsigned block = 0; block < MOST_BLOCKS; block++)
        expected[block] = input[MOST_BLOCKS - 1 - (block ^ 1)];
    OK(cudaLaunchCooperativeKernel((void *)across_the_grid, MOST_BLOCKS, THREADS, nullptr));
    check("across the grid", MOST_BLOCKS);
    return failures != 0;
}
