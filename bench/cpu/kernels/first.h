/* For the time to a first result. A file of its own, since an OpenCL runtime compiles all that it is given.
 */
#ifdef __OPENCL_VERSION__
__kernel void first(int n, float a, __global const float *x, __global float *y) {
    int i = get_global_id(0);
#else
extern "C" __global__ void first(int n, float a, const float *x, float *y) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
#endif
    if (i < n)
        y[i] = a * x[i] + y[i];
}
