/* One step of heat flow on a strip of a plate. The strip has a halo row above and below, and the plate's left
 * and right edges stay as they are. */
#include <gpuintrin.h>

__gpu_kernel void diffuse(float *out, const float *in, int width) {
    int x = __gpu_block_id_x() * __gpu_num_threads_x() + __gpu_thread_id_x();
    int i = (__gpu_block_id_y() + 1) * width + x;
    if (x > 0 && x < width - 1)
        out[i] = (in[i - 1] + in[i + 1] + in[i - width] + in[i + width]) * 0.25f;
}
