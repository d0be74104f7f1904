// A second unit of features.cu, and so a second fat binary.
#include "either.h"

__managed__ int shared_with_host = 5;

__global__ void triple() {
    shared_with_host *= 3;
}

void managed_variable() {
    EXPECT(shared_with_host == 5);
    shared_with_host = 7;
    triple<<<1, 1>>>();
    OK(GPU(DeviceSynchronize)());
    EXPECT(shared_with_host == 21);
}
