#!/usr/bin/env python3
"""Triton's code for sm_90a, against NumPy. Its layouts have met a GPU, so this checks coload's reading of the
manual against another. Except in attention, all numbers are small, so that every sum is exact.

usage: triton_kernels.py [--all | NAME...]
"""

import os
import sys
import tempfile

import numpy as np
import triton
import triton.language as tl
from driver import Buffer, Kernel, bits_of, tensor_map
from triton.backends.compiler import GPUTarget

RNG = np.random.default_rng(9)
NAMES = {
    "f16": "fp16",
    "bf16": "bf16",
    "f32": "fp32",
    "e4m3": "fp8e4nv",
    "e5m2": "fp8e5",
    "s8": "i8",
    "s32": "i32",
}


@triton.jit
def tile(
    row, column, ROWS: tl.constexpr, COLUMNS: tl.constexpr, rows, columns, TRANSPOSED: tl.constexpr = False
):
    i, j = row + tl.arange(0, ROWS)[:, None], column + tl.arange(0, COLUMNS)[None, :]
    return i + j * rows if TRANSPOSED else i * columns + j


@triton.jit
def product(
    a,
    b,
    out,
    m,
    n,
    k,
    M: tl.constexpr,
    N: tl.constexpr,
    K: tl.constexpr,
    A_T: tl.constexpr,
    B_T: tl.constexpr,
):
    row, column = tl.program_id(0) * M, tl.program_id(1) * N
    total = tl.zeros((M, N), out.dtype.element_ty)
    for step in range(0, k, K):
        x, y = tl.load(a + tile(row, step, M, K, m, k, A_T)), tl.load(b + tile(step, column, K, N, k, n, B_T))
        total = tl.dot(x, y, total, out_dtype=out.dtype.element_ty)
    tl.store(out + tile(row, column, M, N, m, n), total)


@triton.jit
def attention(q, k, v, out, length, M: tl.constexpr, N: tl.constexpr, D: tl.constexpr):
    own = tile(tl.program_id(0) * M, 0, M, D, length, D)
    query, total = tl.load(q + own), tl.zeros((M, D), tl.float32)
    most, weight = tl.full((M,), -float("inf"), tl.float32), tl.zeros((M,), tl.float32)
    for step in range(0, length, N):
        scores = tl.dot(query, tl.load(k + tile(step, 0, N, D, length, D)).T)
        new_most = tl.maximum(most, tl.max(scores, 1))
        shares, decay = tl.exp(scores - new_most[:, None]), tl.exp(most - new_most)
        values = tl.load(v + tile(step, 0, N, D, length, D))
        total = tl.dot(shares.to(tl.float16), values, total * decay[:, None])
        most, weight = new_most, weight * decay + tl.sum(shares, 1)
    tl.store(out + own, total / weight[:, None])


@triton.jit
def with_host_maps(a, b, out, k, M: tl.constexpr, N: tl.constexpr, K: tl.constexpr):
    row, column, total = tl.program_id(0) * M, tl.program_id(1) * N, tl.zeros((M, N), tl.float32)
    for step in range(0, k, K):
        total = tl.dot(a.load([row, step]), b.load([column, step]).T, total)
    out.store([row, column], total.to(out.dtype))


@triton.jit
def with_own_maps(
    a, b, out, m, n, k, M: tl.constexpr, N: tl.constexpr, K: tl.constexpr, SPECIALIZES: tl.constexpr
):
    x = tl.make_tensor_descriptor(a, [m, k], [k, 1], [M, K])
    y = tl.make_tensor_descriptor(b, [k, n], [n, 1], [K, N])
    z = tl.make_tensor_descriptor(out, [m, n], [n, 1], [M, N])
    row, column, total = tl.program_id(0) * M, tl.program_id(1) * N, tl.zeros((M, N), tl.float32)
    for step in tl.range(0, k, K, warp_specialize=SPECIALIZES):
        total = tl.dot(x.load([row, step]), y.load([step, column]), total)
    if SPECIALIZES:
        z.store([row, column], total)
    else:
        z.atomic_add([row, column], total)


def launch(kernel, expects, grid, arguments, options, **constants):
    """An argument is a number, (type, buffer), or (type, buffer, box) for a tensor descriptor."""
    signature, hints = dict.fromkeys(kernel.arg_names, "constexpr"), {}
    for i, (name, x) in enumerate(zip(kernel.arg_names, arguments)):
        if isinstance(x, int) or len(x) == 2:
            signature[name] = "i32" if isinstance(x, int) else f"*{NAMES[x[0]]}"
            hints[i,] = [["tt.divisibility", 16]]
        else:
            signature[name] = f"tensordesc<{NAMES[x[0]]}{list(x[2])}>"
    source = triton.compiler.ASTSource(kernel, signature, constants, attrs=hints)
    compiled = triton.compile(source, GPUTarget("cuda", 90, 32), options)
    metadata, values = compiled.metadata, []
    for word in expects.split():
        assert word in compiled.asm["ptx"], f"Triton no longer emits {word}"
    maps = iter(metadata.tensordesc_meta or ())
    for x in arguments:
        if isinstance(x, int) or len(x) == 2:
            values.append(np.int32(x) if isinstance(x, int) else x[1])
            continue
        array, wanted = x[1].array, next(maps)
        shapes = array.shape[::-1], array.strides[-2::-1], wanted["block_size"][::-1]
        values.append(tensor_map(x[0].replace("e4m3", "u8"), x[1], *shapes, swizzle=wanted["swizzle"]))
        values += [*map(np.int32, array.shape), *(np.int64(s // array.itemsize) for s in array.strides)]
    grid = grid[0] * metadata.num_ctas, grid[1]
    scratch = Buffer(np.zeros(max(metadata.global_scratch_size * np.prod(grid), 1), np.uint8))
    Kernel(compiled.asm["ptx"], compiled.name)(
        *values,
        scratch,
        np.uint64(0),
        grid=(*grid, 1),
        threads=32 * metadata.num_warps,
        shared=metadata.shared,
    )


def factors(m, n, k):
    return RNG.integers(-4, 5, (m, k)), RNG.integers(-4, 5, (k, n))


def blocks(sizes, box):
    return [triton.cdiv(size, extent) for size, extent in zip(sizes, box[:2])]


def check_product(type, sum, box, transposed, warps=4):
    sizes = 2 * box[0], 2 * box[1], 3 * box[2]
    a, b = factors(*sizes)
    out = Buffer(bits_of(sum, np.zeros(sizes[:2])))
    inputs = [(type, Buffer(bits_of(type, x.T if turned else x))) for x, turned in zip((a, b), transposed)]
    constants = dict(zip(("M", "N", "K", "A_T", "B_T"), box + transposed))
    launch(product, "wgmma", (2, 2), [*inputs, (sum, out), *sizes], {"num_warps": warps}, **constants)
    np.testing.assert_array_equal(out.read(), bits_of(sum, a @ b))


def check_attention():
    q, k, v = (RNG.standard_normal((3, 128, 64)) / 2).astype(np.float16)
    out = Buffer(np.zeros(q.shape, np.float32))
    inputs = [("f16", Buffer(x)) for x in (q, k, v)]
    launch(attention, "wgmma", (2, 1), [*inputs, ("f32", out), 128], {}, M=64, N=32, D=64)
    shares = np.exp(q.astype(float) @ k.T.astype(float))
    np.testing.assert_allclose(out.read(), shares / shares.sum(1, keepdims=True) @ v, atol=1e-3)


def check_host_maps(type, box, cluster=1):
    (m, n, k), (rows, columns, depth) = (200, 136, 7 * box[2] - 16), box
    a, b = factors(m, n, k)
    out = Buffer(np.zeros((m, n), np.float16))
    maps = [(type, Buffer(bits_of(type, x)), (lines, depth)) for x, lines in ((a, rows), (b.T, columns))]
    expects = "wgmma cp.async.bulk.tensor" + " barrier.cluster" * (cluster > 1)
    arguments = [*maps, ("f16", out, (rows, columns)), k]
    launch(
        with_host_maps,
        expects,
        blocks((m, n), box),
        arguments,
        {"num_ctas": cluster},
        M=rows,
        N=columns,
        K=depth,
    )
    np.testing.assert_array_equal(out.read(), a @ b)


def check_own_maps(type, box, specializes=False):
    sizes = 144, 112, 272
    (a, b), c = factors(*sizes), RNG.integers(-9, 9, sizes[:2])
    out = Buffer(c.astype(np.float32))
    arguments = [*((type, Buffer(bits_of(type, x))) for x in (a, b)), ("f32", out), *sizes]
    expects = "tensormap.replace tensormap.cp_fenceproxy " + (
        "setmaxnreg" if specializes else "cp.reduce.async"
    )
    launch(
        with_own_maps,
        expects,
        blocks(sizes, box),
        arguments,
        {},
        **dict(zip("MNK", box)),
        SPECIALIZES=specializes,
    )
    np.testing.assert_array_equal(out.read(), a @ b + c * (not specializes))


# The length of a tile's lines decides its swizzle.
SAMPLE = {
    "f16_transposed": (check_product, "f16", "f32", (64, 32, 16), (True, False)),
    "host_maps": (check_host_maps, "f16", (64, 32, 64)),
    "specialized": (check_own_maps, "f16", (128, 32, 32), True),
}
CASES = SAMPLE | {
    "f16_32": (check_product, "f16", "f32", (64, 16, 16), (False, False)),
    "f16_64": (check_product, "f16", "f16", (64, 32, 32), (False, True)),
    "f16_large": (check_product, "f16", "f32", (128, 256, 64), (False, False), 8),
    "bf16": (check_product, "bf16", "f32", (128, 64, 128), (True, True)),
    "tf32": (check_product, "f32", "f32", (64, 64, 32), (False, True)),
    "e4m3": (check_product, "e4m3", "f32", (64, 32, 64), (False, True)),
    "e5m2": (check_product, "e5m2", "f32", (64, 32, 32), (False, False)),
    "s8": (check_product, "s8", "s32", (64, 64, 128), (False, True)),
    "attention": (check_attention,),
    "host_maps_32": (check_host_maps, "bf16", (64, 16, 16)),
    "host_maps_64": (check_host_maps, "e4m3", (64, 32, 64)),
    "cluster": (check_host_maps, "f16", (128, 64, 64), 2),
    "own_maps_32": (check_own_maps, "f16", (64, 16, 16)),
    "own_maps_128": (check_own_maps, "bf16", (64, 128, 64)),
}

if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        os.environ.setdefault("TRITON_CACHE_DIR", folder)
        os.environ.setdefault("TRITON_DEFAULT_FP_FUSION", "1")
        for name in CASES if "--all" in sys.argv else sys.argv[1:] or SAMPLE:
            check, *arguments = CASES[name]
            check(*arguments)
            print(f"{name}: right", flush=True)
