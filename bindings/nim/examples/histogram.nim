## Counts bytes with atomics: first in each block's shared memory, then in global memory.

import std/[random, sequtils]
import coload

proc histogram(bins: DeviceArray[int32], bytes: DeviceArray[uint8], count: int) {.kernel.} =
  var counts {.shared.}: array[256, int32]
  counts[threadIdx.x] = 0
  syncThreads()
  for i in gridStride(count):
    atomicAdd(counts[bytes[i]], 1)
  syncThreads()
  atomicAdd(bins[threadIdx.x], counts[threadIdx.x])

let
  bytes = newSeqWith(1 shl 20, rand(uint8))
  bins = newBuffer[int32](256)
launch histogram(bins, bytes.toBuffer, bytes.len), blocks = 32, threads = 256

var expected = newSeq[int32](256)
for value in bytes:
  inc expected[value]
doAssert bins.read == expected
echo "a histogram of ", bytes.len, " bytes on ", defaultDevice().id, ": correct"
