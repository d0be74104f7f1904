## Adds two vectors that are longer than the grid.

import std/sequtils
import coload

proc addVectors(sums, a, b: DeviceArray[int32], count: int) {.kernel.} =
  for i in gridStride(count):
    sums[i] = a[i] + b[i]

const count = 100_003
let
  a = toSeq(0'i32 ..< int32(count))
  b = a.mapIt(it mod 1000 * -7)
  sums = newBuffer[int32](count)
launch addVectors(sums, a.toBuffer, b.toBuffer, count), blocks = 64, threads = 128

doAssert sums.read == zip(a, b).mapIt(it[0] + it[1])
echo count, " sums on ", defaultDevice().id, ": correct"
