version = "0.1.0"
author = "The coload authors"
description = "GPU kernels in ordinary Nim, for NVIDIA, AMD and the CPU from one executable"
license = "MIT"
srcDir = "src"

requires "nim >= 2.2.0"
