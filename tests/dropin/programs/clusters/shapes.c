// Where a launch's cluster comes from, and which shapes are refused.
// nvcc: -cudart none -lcuda -w
// exec: --target sm_90
// environment: COLOAD_CPU_THREADS=1
#include "driver.h"

// Each block counts itself, and reports its cluster's size and whether that was asked for.
#define KERNEL(name, directives)                                                                             \
    ".visible .entry " name "(.param .u64 to) " directives " {\n"                                            \
    "  .reg .u64 %to; .reg .u32 %r; .reg .pred %p; ld.param.u64 %to, [to]; red.add.u32 [%to], 1;\n"          \
    "  mov.u32 %r, %cluster_nctarank; mov.pred %p, %is_explicit_cluster; @%p add.u32 %r, %r, 100;\n"         \
    "  st.volatile.u32 [%to+4], %r; ret;\n}\n"

static const char kernels[] = ".version 7.8\n.target sm_90\n.address_size 64\n" //
    KERNEL("any", "")                                                           //
    KERNEL("fixed", ".explicitcluster .reqnctapercluster 2, 2")                 //
    KERNEL("open", ".explicitcluster")                                          //
    KERNEL("small", ".maxclusterrank 4");

static CUfunction any, fixed, open_ended, small;

// A grid of 48 by 2 blocks. There is no attribute if `x` is 0.
static CUlaunchConfig *in_clusters(unsigned x, unsigned y) {
    static CUlaunchAttribute shape;
    static CUlaunchConfig config;
    shape = (CUlaunchAttribute){.id = CU_LAUNCH_ATTRIBUTE_CLUSTER_DIMENSION, .value.clusterDim = {x, y, 1}};
    config = (CUlaunchConfig){48, 2, 1, 1, 1, 1, 0, NULL, &shape, x != 0};
    return &config;
}

// What the kernel reported, or an error with its sign changed.
static int outcome(CUresult error) {
    OK(cuCtxSynchronize());
    int reported = error ? -(int)error : words[0] == 96 ? (int)words[1] : 0;
    words[0] = words[1] = 0;
    return reported;
}

static int launch(CUfunction function, unsigned x, unsigned y) {
    return outcome(cuLaunchKernelEx(in_clusters(x, y), function, (void *[]){(void *)&words}, NULL));
}

static int as_node(CUfunction function, unsigned x, unsigned y) {
    CUgraph graph;
    CUgraphNode node;
    CUgraphExec executable;
    CUDA_KERNEL_NODE_PARAMS form = {
        .func = function, 48, 2, 1, 1, 1, 1, .kernelParams = (void *[]){(void *)&words}};
    OK(cuGraphCreate(&graph, 0));
    OK(cuGraphAddKernelNode(&node, graph, NULL, 0, &form));
    if (x)
        OK(cuGraphKernelNodeSetAttribute(node, CU_LAUNCH_ATTRIBUTE_CLUSTER_DIMENSION,
                                         &in_clusters(x, y)->attrs->value));
    OK(cuGraphInstantiate(&executable, graph, 0));
    int reported = outcome(cuGraphLaunch(executable, NULL));
    OK(cuGraphExecDestroy(executable));
    OK(cuGraphDestroy(graph));
    return reported;
}

static int attribute(CUfunction function, CUfunction_attribute which) {
    int value;
    OK(cuFuncGetAttribute(&value, which, function));
    return value;
}

static int largest(CUfunction function) {
    int blocks;
    OK(cuOccupancyMaxPotentialClusterSize(&blocks, function, in_clusters(0, 0)));
    return blocks;
}

static int fits(CUfunction function, unsigned x, unsigned y) {
    int clusters;
    CUresult error = cuOccupancyMaxActiveClusters(&clusters, function, in_clusters(x, y));
    return error ? -(int)error : clusters > 0;
}

int main(void) {
    CUmodule module;
    int has_clusters;
    set_up();
    OK(cuModuleLoadData(&module, kernels));
    OK(cuModuleGetFunction(&any, module, "any"));
    OK(cuModuleGetFunction(&fixed, module, "fixed"));
    OK(cuModuleGetFunction(&open_ended, module, "open"));
    OK(cuModuleGetFunction(&small, module, "small"));
    OK(cuDeviceGetAttribute(&has_clusters, CU_DEVICE_ATTRIBUTE_CLUSTER_LAUNCH, 0));
    SHOW(has_clusters);

    SHOW(launch(any, 0, 0));
    SHOW(launch(any, 3, 2));
    SHOW(launch(any, 5, 1));
    SHOW(launch(any, 8, 2));
    SHOW(as_node(any, 4, 2));
    SHOW(largest(any));
    SHOW(fits(any, 8, 1));
    OK(cuFuncSetAttribute(any, CU_FUNC_ATTRIBUTE_NON_PORTABLE_CLUSTER_SIZE_ALLOWED, 1));
    SHOW(launch(any, 8, 2));
    SHOW(launch(any, 16, 2));
    SHOW(largest(any));

    SHOW(launch(fixed, 0, 0));
    SHOW(launch(fixed, 2, 2));
    SHOW(launch(fixed, 4, 1));
    SHOW(outcome(cuLaunchKernel(fixed, 3, 2, 1, 1, 1, 1, 0, NULL, (void *[]){(void *)&words}, NULL)));
    SHOW(as_node(fixed, 0, 0));
    SHOW(attribute(fixed, CU_FUNC_ATTRIBUTE_REQUIRED_CLUSTER_HEIGHT));
    SHOW(attribute(fixed, CU_FUNC_ATTRIBUTE_REQUIRED_CLUSTER_DEPTH));
    SHOW(cuFuncSetAttribute(fixed, CU_FUNC_ATTRIBUTE_REQUIRED_CLUSTER_WIDTH, 4));
    SHOW(largest(fixed));
    SHOW(fits(fixed, 0, 0));
    SHOW(fits(fixed, 2, 1));

    SHOW(attribute(any, CU_FUNC_ATTRIBUTE_CLUSTER_SIZE_MUST_BE_SET));
    SHOW(attribute(open_ended, CU_FUNC_ATTRIBUTE_CLUSTER_SIZE_MUST_BE_SET));
    SHOW(launch(open_ended, 0, 0));
    SHOW(launch(open_ended, 2, 1));
    OK(cuFuncSetAttribute(open_ended, CU_FUNC_ATTRIBUTE_REQUIRED_CLUSTER_WIDTH, 3));
    SHOW(launch(open_ended, 0, 0));
    OK(cuFuncSetAttribute(open_ended, CU_FUNC_ATTRIBUTE_REQUIRED_CLUSTER_HEIGHT, 1));
    OK(cuFuncSetAttribute(open_ended, CU_FUNC_ATTRIBUTE_REQUIRED_CLUSTER_DEPTH, 1));
    SHOW(launch(open_ended, 0, 0));

    SHOW(launch(small, 2, 2));
    SHOW(launch(small, 3, 2));
    SHOW(largest(small));
}
