## A dot product, by a reduction in shared memory.

import std/sequtils
import coload

const threadsPerBlock = 256

proc dot(total, a, b: DeviceArray[float], count: int) {.kernel.} =
  var partial {.shared.}: array[threadsPerBlock, float]
  var own = 0.0
  for i in gridStride(count):
    own += a[i] * b[i]
  partial[threadIdx.x] = own

  var half = threadsPerBlock div 2
  while half > 0:
    syncThreads()
    if threadIdx.x < half:
      partial[threadIdx.x] += partial[threadIdx.x + half]
    half = half div 2
  if threadIdx.x == 0:
    atomicAdd(total[0], partial[0])

const count = 100_000
let
  a = toSeq(0 ..< count).mapIt(it.float)
  total = newBuffer[float](1)
launch dot(total, a.toBuffer, a.mapIt(2 * it).toBuffer, count), blocks = 32, threads = threadsPerBlock

doAssert total[0] == float((count - 1) * count * (2 * count - 1) div 3) # twice the sum of the squares
echo "a . b = ", total[0], " on ", defaultDevice().id, ": correct"
