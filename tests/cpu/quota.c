/* Usage: cpu_quota ROOT. Prints the CPU quota that the control-group files under ROOT give. */
#include "backend/cpu/host.h"

#include <stdio.h>

int main(int argc, char **argv) {
    return argc != 2 || printf("%u\n", coload_cpu_cgroup_quota(argv[1])) < 0;
}
