## What kernels use. A proc with `importc` is the function of that name in <coload/kernel.h>.

import std/macros

type
  DeviceArray*[T] = ptr UncheckedArray[T] ## A kernel's view of a `Buffer[T]`.
  Dim3* = object
    x*, y*, z*: int

  SharedStorage*[T] = object ## What `shared` declares.
    sharedValue*: T

  Word = int | int32 | int64 | uint | uint32 | uint64
  Number = Word | float32 | float64

template kernel*() {.pragma.} ## Marks a proc that `launch` can run.
template device*() {.pragma.} ## Marks a proc that kernels call. It stays an ordinary proc for the host.

macro shared*(section: untyped): untyped =
  ## `var tile {.shared.}: array[256, float32]` is one variable for the whole block, and starts undefined.
  let definition = section[0]
  if section.kind != nnkVarSection or definition[^1].kind != nnkEmpty:
    error("a shared variable is a `var` with a type and no initial value", definition)
  let name = if definition[0].kind == nnkPragmaExpr: definition[0][0] else: definition[0]
  let (typ, storage) = (definition[^2], genSym(nskVar, "shared"))
  quote:
    var `storage`: SharedStorage[`typ`]
    template `name`(): untyped =
      `storage`.sharedValue

proc cExpression*(code: string): int {.importc: "coload_thread_indices_are_only_for_kernels".}

template indices(name: static string): Dim3 =
  Dim3(x: cExpression(name & ".x"), y: cExpression(name & ".y"), z: cExpression(name & ".z"))

template threadIdx*(): Dim3 = indices("threadIdx")
template blockIdx*(): Dim3 = indices("blockIdx")
template blockDim*(): Dim3 = indices("blockDim")
template gridDim*(): Dim3 = indices("gridDim")
template warpSize*(): int = cExpression("warpSize")

template dynamicShared*(T: typedesc): untyped =
  ## The `sharedBytes` of the launch.
  cast[DeviceArray[T]](cExpression("(void *)dynamic_shared"))

iterator gridStride*(count: int): int =
  ## Deals the numbers below `count` out among all threads of a one-dimensional grid.
  var i = blockIdx.x * blockDim.x + threadIdx.x
  while i < count:
    yield i
    i += gridDim.x * blockDim.x

proc syncThreads*() {.importc: "__syncthreads".}
proc threadFence*() {.importc: "__threadfence".}

# Each of these returns the old value.
proc atomicAdd*[T: Number](place: var T, value: T): T {.importc, discardable.}
proc atomicSub*[T: Number](place: var T, value: T): T {.importc, discardable.}
proc atomicMin*[T: Number](place: var T, value: T): T {.importc, discardable.}
proc atomicMax*[T: Number](place: var T, value: T): T {.importc, discardable.}
proc atomicExch*[T: Number](place: var T, value: T): T {.importc, discardable.}
proc atomicCAS*[T: Number](place: var T, expected, value: T): T {.importc, discardable.}
proc atomicAnd*[T: Word](place: var T, value: T): T {.importc, discardable.}
proc atomicOr*[T: Word](place: var T, value: T): T {.importc, discardable.}
proc atomicXor*[T: Word](place: var T, value: T): T {.importc, discardable.}

# Among the lanes of a wave that are active.
proc shuffle*[T: Number](value: T, lane: int): T {.importc: "__shfl".}
proc shuffleUp*[T: Number](value: T, delta: int): T {.importc: "__shfl_up".}
proc shuffleDown*[T: Number](value: T, delta: int): T {.importc: "__shfl_down".}
proc shuffleXor*[T: Number](value: T, bits: int): T {.importc: "__shfl_xor".}
proc ballot*(predicate: bool): uint64 {.importc: "__ballot".}
