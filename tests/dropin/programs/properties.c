/* Reads a device's properties through a release's real struct, and compares them with its attributes by name.
 */
#include "either.h"

#include <string.h>

static void compare(size_t field, int attribute, const char *name) {
    int value = 0;
    OK(EITHER(cudaDeviceGetAttribute, hipDeviceGetAttribute)(&value, attribute, 0));
    if (value == 0 || (size_t)value != field) {
        fprintf(stderr, "%s is %zu, but its attribute is %d\n", name, field, value);
        exit(1);
    }
}

#define COMPARE_AS(field, cuda, hip)                                                                         \
    compare((size_t)guarded.device.field, EITHER(cudaDevAttr##cuda, hipDeviceAttribute##hip), #field)
#define COMPARE(field, name) COMPARE_AS(field, name, name)

int main(void) {
    struct {
        EITHER(struct cudaDeviceProp, hipDeviceProp_t) device;
        char after;
    } guarded;
    memset(&guarded, 1, sizeof guarded);
    OK(GPU(GetDeviceProperties)(&guarded.device, 0));
    EXPECT(guarded.after == 1 && ((char *)&guarded)[sizeof guarded.device - 1] == 0);
    EXPECT(guarded.device.totalGlobalMem >= 1 << 28 && guarded.device.ECCEnabled == 0);
    COMPARE(sharedMemPerBlock, MaxSharedMemoryPerBlock);
    COMPARE(totalConstMem, TotalConstantMemory);
    COMPARE(regsPerBlock, MaxRegistersPerBlock);
    COMPARE(warpSize, WarpSize);
    COMPARE(major, ComputeCapabilityMajor);
    COMPARE(minor, ComputeCapabilityMinor);
    COMPARE_AS(multiProcessorCount, MultiProcessorCount, MultiprocessorCount);
    COMPARE(maxThreadsPerBlock, MaxThreadsPerBlock);
    COMPARE(maxThreadsPerMultiProcessor, MaxThreadsPerMultiProcessor);
    COMPARE(maxThreadsDim[0], MaxBlockDimX);
    COMPARE(maxThreadsDim[2], MaxBlockDimZ);
    COMPARE(maxGridSize[0], MaxGridDimX);
    COMPARE(maxGridSize[2], MaxGridDimZ);
    COMPARE(memPitch, MaxPitch);
    COMPARE(textureAlignment, TextureAlignment);
    COMPARE_AS(memoryBusWidth, GlobalMemoryBusWidth, MemoryBusWidth);
    COMPARE(l2CacheSize, L2CacheSize);
    COMPARE(pciBusID, PciBusId);
    COMPARE(concurrentKernels, ConcurrentKernels);
    COMPARE(canMapHostMemory, CanMapHostMemory);
    COMPARE(managedMemory, ManagedMemory);
    COMPARE(concurrentManagedAccess, ConcurrentManagedAccess);
    COMPARE(cooperativeLaunch, CooperativeLaunch);
    COMPARE(EITHER(sharedMemPerMultiprocessor, maxSharedMemoryPerMultiProcessor),
            MaxSharedMemoryPerMultiprocessor);
    puts(EITHER(guarded.device.name, guarded.device.gcnArchName));
    return 0;
}
