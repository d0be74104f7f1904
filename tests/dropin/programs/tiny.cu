// Launches a kernel and, like many programs, takes no notice of errors.
__global__ void nothing() {
}

int main() {
    nothing<<<1, 1>>>();
}
