#!/usr/bin/env python3
"""Tensor maps and their copies, against NumPy. An H200 passes all of it."""

import ctypes as c
import functools
import itertools
import unittest

import numpy as np
from driver import TYPES, Buffer, Kernel, aligned_map, bits_of, call, encode, library, pointer, tensor_map

SHARED, INVALID_VALUE = 8192, 1
RNG = np.random.default_rng(5)
# Where each 16 bytes of a line of shared memory go, by the swizzle.
PATTERNS = [
    ["01234567"],
    ["01234567", "10325476"],
    ["01234567", "10325476", "23016745", "32107654"],
    ["01234567", "10325476", "23016745", "32107654", "45670123", "54761032", "67452301", "76543210"],
]
MAP_ADDRESSES = {
    "param": "mov.u64 %map, map; cvta.param.u64 %map, %map;",
    "const": "cvta.const.u64 %map, constant;",
    "global": "ld.param.u64 %map, [far];",
}


def source(rank, action="load", im2col=False, home="param", before="", blocks=1):
    """Each block's shared memory starts as its part of `image`, and ends there. `at` holds the box's offset,
    its bytes, the coordinates and the offsets. Of several blocks, the last loads for all but the first."""
    tensor = "[%map, {" + ", ".join(f"%c{i}" for i in range(rank)) + "}]"
    offsets = (", {" + ", ".join(f"%o{i}" for i in range(rank - 2)) + "}") * im2col
    meet = "barrier.cluster.arrive; barrier.cluster.wait;" if blocks > 1 else "bar.sync 0;"
    if action == "load":
        form, mask = f"{rank}d{{}}.global{'.im2col' * im2col}", f", {2**blocks - 2}" * (blocks > 1)
        copy = f"""@%sends prefetch.tensormap [%map];
    @%sends cp.async.bulk.prefetch.tensor.{form.format(".L2")} {tensor}{offsets};
    createpolicy.fractional.L2::evict_first.b64 %q, 1.0;
    @%sends cp.async.bulk.tensor.{form.format(".shared::cluster")}.mbarrier::complete_tx::bytes\
{".multicast::cluster" * (blocks > 1)}.L2::cache_hint [%box], {tensor}, [done]{offsets}{mask}, %q;
wait: mbarrier.try_wait.parity.shared.b64 %more, [done], 0; @!%more bra wait;"""
    else:
        name, operation = ("cp", "") if action == "store" else ("cp.reduce", f".{action}")
        copy = f"""@%sends {name}.async.bulk.tensor.{rank}d.global.shared::cta{operation}\
{".im2col_no_offs" * im2col}.bulk_group {tensor}, [%box];
    cp.async.bulk.commit_group; cp.async.bulk.wait_group 0;"""

    def whole(label, move):
        return f"""shl.b32 %i, %t, 2;
{label}: mad.wide.u32 %q, %i, 1, %p; mov.u32 %s, tile; add.u32 %s, %s, %i; {move}
    add.u32 %i, %i, 128; setp.lt.u32 %more, %i, {SHARED}; @%more bra {label};"""

    return f""".version 8.3 .target sm_90a .address_size 64
.const .align 64 .b8 constant[128];
.visible .entry test(.param .align 64 .b8 map[128], .param .u64 far, .param .u64 image,
                     .param .align 4 .b8 at[40])
{f".reqnctapercluster {blocks}" * (blocks > 1)} {{
    .shared .align 1024 .b8 tile[{SHARED}]; .shared .align 128 .b8 draft[128]; .shared .align 8 .b64 done;
    .reg .b32 %c<5>, %t, %i, %s, %w, %box, %bytes, %rank; .reg .b16 %o<3>; .reg .b64 %map, %p, %q;
    .reg .pred %more, %first, %sends;
    mov.u32 %t, %tid.x; mov.u32 %rank, %ctaid.x; setp.eq.u32 %first, %t, 0;
    setp.eq.and.u32 %sends, %rank, {blocks - 1}, %first;
    ld.param.u32 %i, [at]; mov.u32 %box, tile; add.u32 %box, %box, %i; ld.param.u32 %bytes, [at+4];
    {" ".join(f"ld.param.u32 %c{i}, [at+{8 + 4 * i}];" for i in range(rank))}
    {" ".join(f"ld.param.u16 %o{i}, [at+{8 + 4 * (rank + i)}];" for i in range(rank - 2))}
    {MAP_ADDRESSES[home]} {before}
    ld.param.u64 %p, [image]; mad.wide.u32 %p, %rank, {SHARED}, %p;
    {whole("fill", "ld.global.b32 %w, [%q]; st.shared.b32 [%s], %w;")}
    {"setp.eq.u32 %more, %rank, 0; @%more mov.u32 %bytes, 0;" * (blocks > 1)}
    @%first mbarrier.init.shared.b64 [done], 1;
    @%first mbarrier.arrive.expect_tx.shared.b64 _, [done], %bytes;
    fence.proxy.async; {meet}
    {copy}
    {meet}
    {whole("drain", "ld.shared.b32 %w, [%s]; st.global.b32 [%q], %w;")}
}}"""


def replacing(fields):
    """Makes the map in global memory from zeros, as Triton does. `map` holds the tensor's address."""
    widths = {"global_address": 64, "global_stride": 64}
    lines = "\n".join(
        f"@%first tensormap.replace.tile.{name}.shared::cta.b1024.b{widths.get(name, 32)} [draft], {rest};"
        for name, rest in fields
    )
    return f"""mov.u32 %s, draft; mad.lo.u32 %s, %t, 4, %s; st.shared.b32 [%s], 0; bar.warp.sync -1;
    ld.param.u64 %q, [map]; {lines} bar.warp.sync -1;
    tensormap.cp_fenceproxy.global.shared::cta.tensormap::generic.release.gpu.sync.aligned
        [%map], [draft], 128;
    fence.proxy.tensormap::generic.acquire.gpu [%map], 128;"""


FIELDS = [
    ("global_address", "%q"),
    ("rank", 1),
    ("elemtype", 9),
    ("interleave_layout", 0),
    ("swizzle_mode", 2),
]
FIELDS += [("box_dim", "0, 8"), ("box_dim", "1, 12"), ("global_dim", "0, 10"), ("global_dim", "1, 9")]
FIELDS += [
    ("global_stride", "0, 80"),
    ("element_stride", "0, 1"),
    ("element_stride", "1, 2"),
    ("fill_mode", 0),
]


def seeds():
    """For the fuzzer."""
    loads = [source(5, im2col=True), source(1, blocks=2), source(2, home="global", before=replacing(FIELDS))]
    return [*loads, source(4, "store", im2col=True), source(3, "min")]


@functools.cache
def kernel(*arguments, **options):
    return Kernel(source(*arguments, **options))


def noise(shape, size):
    return RNG.integers(0, 256, (*shape[:-1], shape[-1] * size), np.uint8).view(f"u{size}")


def tile_places(start, box, steps):
    """The coordinates of each element of a box, by dimension and then by row."""
    ranges = [np.arange(first, first + extent, step) for first, extent, step in zip(start, box, steps)]
    return np.array(np.meshgrid(*ranges[::-1], indexing="ij")[::-1]).reshape(len(box), -1, len(ranges[0]))


def pixel_places(start, offsets, box, sizes, steps, corners):
    """The same for im2col, from a list of all the places that a filter's corner visits."""
    ranges = [range(low, size + high, step) for low, high, size, step in zip(*corners, sizes[1:], steps[1:])]
    visits = [visit[::-1] for visit in itertools.product(range(sizes[-1] + box[1]), *ranges[::-1])]
    pixels = np.add(visits[visits.index(tuple(start[1:])) :][: box[1]], [*offsets, 0])
    return np.array([[(start[0] + i, *pixel) for i in range(box[0])] for pixel in pixels]).transpose(2, 0, 1)


def shared_bytes(rows, row_size, offset, swizzle, packed=False):
    """Where each byte of a box is."""
    pitch = row_size if packed else max(row_size, 16 << swizzle)
    plain = offset + pitch * np.arange(rows)[:, None] + np.arange(row_size)
    pattern = np.array([list(map(int, line)) for line in PATTERNS[swizzle]])
    return plain // 128 * 128 + pattern[plain // 128 % len(pattern), plain % 128 // 16] * 16 + plain % 16


class Copy:
    """A box of a tensor. The array's rows may be longer than the tensor's."""

    def __init__(self, type, array, sizes, box, start, steps=None, offset=0, offsets=(), **modes):
        self.array, self.buffer, steps = array, Buffer(array), steps or [1] * len(sizes)
        self.map = tensor_map(type, self.buffer, sizes, array.strides[-2::-1], box, steps, **modes)
        self.is_im2col, interleaved = "corners" in modes, "interleave" in modes
        if self.is_im2col:
            places = pixel_places(start, offsets, box, sizes, steps, modes["corners"])
        else:
            places = tile_places(start, box, [steps[0] if interleaved else 1, *steps[1:]])
        self.places, self.sizes = places, sizes
        self.bound(1)
        rows, length = self.inside.shape
        self.bytes = shared_bytes(rows, length * array.itemsize, offset, modes.get("swizzle", 0), interleaved)
        self.rank, self.at = len(sizes), np.resize(np.int32([offset, self.bytes.size, *start, *offsets]), 10)

    def bound(self, unit):
        """Finds the part within the tensor, whose rows end at a multiple of so many elements."""
        sizes = [self.sizes[0] + -self.sizes[0] % unit, *self.sizes[1:]]
        self.inside = np.all([(x >= 0) & (x < size) for x, size in zip(self.places, sizes)], 0)
        self.index = tuple(x[self.inside] for x in self.places[::-1])

    def run(self, image, action="load", blocks=1, **options):
        made = kernel(self.rank, action, self.is_im2col, blocks=blocks, **options)
        constant, image = c.c_uint64(), Buffer(image)
        call("cuModuleGetGlobal_v2", c.byref(constant), None, made.module, b"constant")
        call("cuMemcpyHtoD_v2", constant, pointer(self.map), c.c_size_t(128))
        made(self.map, Buffer(self.map), image, self.at, threads=32, grid=(blocks, 1, 1))
        return image.read()

    def loaded(self, **options):
        """The box, once the rest of shared memory has proved unchanged."""
        image = noise([SHARED], 1)
        after = self.run(image, **options)
        image[self.bytes] = after[self.bytes]
        np.testing.assert_array_equal(after, image)
        return np.ascontiguousarray(after[self.bytes]).view(self.array.dtype)

    def expected(self):
        box = np.zeros(self.inside.shape, self.array.dtype)
        box[self.inside] = self.array[self.index]
        return box

    def check_load(self, **options):
        assert self.inside.any()
        assert self.loaded(**options).tobytes() == self.expected().tobytes(), self.at

    def check_store(self, action="store", combine=lambda old, new: new, box=None):
        image = noise([SHARED], 1)
        if box is not None:
            image[self.bytes] = box.view(np.uint8)
        self.run(image, action)
        self.bound(max(16 // self.array.itemsize, 1))
        expected, box = self.array.copy(), np.ascontiguousarray(image[self.bytes]).view(self.array.dtype)
        expected[self.index] = combine(expected[self.index], box[self.inside])
        assert self.inside.any() and self.buffer.read().tobytes() == expected.tobytes(), (action, self.at)


def random_tile(rank, swizzle, is_load):
    size = int(RNG.choice([1, 2, 4, 8]))
    chunk, longest = 16 // size, [0, 12, 5, 3, 2][rank - 1]
    box = [chunk * int(RNG.choice([1 << (swizzle or 3), RNG.integers(1, 1 + (1 << (swizzle or 3)))]))]
    box += RNG.integers(1, longest + 1, rank - 1).tolist() if rank > 1 else []
    sizes = [int(RNG.integers(chunk, 2 * box[0] + 1)), *RNG.integers(3, 7, rank - 1).tolist()]
    steps = [1, *RNG.integers(1, 4, rank - 1).tolist()]
    start = [int(RNG.integers(0, size)) for size in sizes]
    start[0] -= start[0] % chunk
    for i, step in enumerate([chunk, *steps[1:]]):
        start[i] -= step * int(is_load and box[i] > step and RNG.integers(2))
    array = noise([*sizes[:0:-1], (sizes[0] // chunk + 1) * chunk], size)
    offset = 128 * int(RNG.integers(8))
    return Copy(f"u{8 * size}", array, sizes, box, start, steps, offset, swizzle=swizzle)


class Copies(unittest.TestCase):
    def test_tiles(self):
        for rank, swizzle, _ in itertools.product(range(1, 6), range(4), range(4)):
            random_tile(rank, swizzle, True).check_load(home=list(MAP_ADDRESSES)[rank % 3])
            random_tile(rank, swizzle, False).check_store()

    def test_multicast(self):
        copy, image = random_tile(2, 3, True), noise([3, SHARED], 1)
        after = copy.run(image, blocks=3)
        image[1:, copy.bytes] = copy.expected().view(np.uint8)
        np.testing.assert_array_equal(after, image)

    def test_interleaved(self):
        for interleave, swizzle, step in (1, 0, 1), (1, 3, 2), (2, 1, 1), (2, 1, 3), (2, 0, 1):
            array = noise([3, 2, 4, 10 * 2 * interleave], 8).view(f"V{16 * interleave}")
            shape = [10, 4, 2, 3], [8, 3, 1, 2], [4, 2, 1, 1], [step, 1, 1, 1]
            copy = Copy("f16", array, *shape, interleave=interleave, swizzle=swizzle)
            copy.check_load(home="const")
            copy.check_store()

    def test_im2col(self):
        for rank, swizzle, step in itertools.product((3, 4, 5), range(4), (1, 2)):
            sizes, channels = [72, *[7, 5, 4][: rank - 2], 3], 8 << swizzle
            corners = [-1, -2, 0][: rank - 2], [-1, 0, -1][: rank - 2]
            start = [16, *(low + step for low in corners[0]), 1]
            shape = noise(sizes[::-1], 2), sizes, [channels, 40], start, [1, *[step] * (rank - 2), 1]
            offsets = RNG.integers(0, 3, rank - 2).tolist()
            Copy("f16", *shape, offsets=offsets, corners=corners, swizzle=swizzle).check_load()
            if rank == 4:
                shape = *shape[:3], [16, 2, 4, 1], shape[4]
                Copy("f16", *shape, offsets=[0, 0], corners=([0, 0], [0, 0]), swizzle=swizzle).check_store()

    def test_nan_beyond_the_bounds(self):
        for type in "f16", "f32", "f64":
            array = RNG.random((4, 16)).astype(type.replace("f", "float"))
            copy = Copy(type, array, [13, 4], [16, 4], [8, -1], fill=1)
            nan = np.full(4, 0x7FF7, np.uint16).view(array.dtype)[0]
            expected = np.where(copy.inside, copy.expected(), nan)
            self.assertEqual(copy.loaded(home="global").tobytes().hex(), expected.tobytes().hex())

    def test_tf32_is_rounded(self):
        numbers = RNG.integers(2048, 4096, (4, 16)) + RNG.choice([0, 0.25], (4, 16))
        copy = Copy("tf32", numbers.astype(np.float32), [16, 4], [16, 4], [0, 0])
        np.testing.assert_array_equal(copy.loaded(home="global"), 2 * np.rint(numbers / 2))

    def test_reductions(self):
        operations = {
            "add": ("u32 s32 u64 f16 bf16 f32 f32.ftz", np.add),
            "min": ("u32 s32 u64 s64 f16 bf16", np.minimum),
            "max": ("u32 s32 u64 s64 f16 bf16", np.maximum),
            "inc": ("u32", lambda old, new: np.where(old >= new, 0, old + 1)),
            "dec": ("u32", lambda old, new: np.where((old == 0) | (old > new), new, old - 1)),
            "and": ("u32 u64", np.bitwise_and),
            "or": ("u32 u64", np.bitwise_or),
            "xor": ("u32 u64", np.bitwise_xor),
        }
        for action, (types, function) in operations.items():
            for type in types.split():
                kind = {"bf16": "u2", "f32.ftz": "f4"}.get(type) or f"{type[0]}{int(type[1:]) // 8}"
                numbers = RNG.integers(-9, 10, (2, 6, 16))
                if type[0] == "f":  # inexact sums, with subnormal halves among them
                    numbers = RNG.standard_normal(numbers.shape) * 8.0 ** RNG.integers(-7, 4, numbers.shape)
                old, new = bits_of(type, numbers).view(kind.replace("s", "i"))
                combine = function if type != "bf16" else functools.partial(on_bf16, function)
                Copy(type, old, [13, 6], [16, 6], [0, 1]).check_store(action, combine, new)

    def test_a_map_made_by_the_kernel(self):
        copy = Copy("f64", RNG.random((9, 10)), [10, 9], [8, 12], [4, 1], [1, 2], swizzle=2)
        copy.map = np.full(16, copy.buffer.address.value, np.uint64)
        copy.check_load(home="global", before=replacing(FIELDS))

    def test_a_new_address(self):
        copy = random_tile(2, 0, True)
        copy.array = ~copy.array
        other = Buffer(copy.array)
        call("cuTensorMapReplaceAddress", pointer(copy.map), other.address)
        copy.check_load(home="global")
        status = library().cuTensorMapReplaceAddress(pointer(copy.map), c.c_uint64(other.address.value + 8))
        self.assertEqual(status, INVALID_VALUE)


def on_bf16(function, *bits):
    return bits_of("bf16", function(*((x.astype(np.uint32) << 16).view(np.float32) for x in bits)))


class Arguments(unittest.TestCase):
    def check(self, good, right, wrong):
        good = {"out": aligned_map(), "type": "f16", "address": Buffer(np.zeros(64)).address.value} | good
        for changes in [{}, *right, *wrong]:
            with self.subTest(changes):
                arguments = good | changes
                arguments["address"] += arguments.pop("skew", 0)
                self.assertEqual(
                    encode(**arguments), INVALID_VALUE if any(changes is x for x in wrong) else 0
                )

    def test_tiled(self):
        flat = {"sizes": [64, 4], "strides": [128], "box": [16, 2]}
        right = [
            {"sizes": [2**32, 1, 1]},
            {"box": [256, 1, 1]},
            {"steps": [1, 8, 8]},
            {"fill": 1},
            {"skew": 16},
        ]
        right += [{"interleave": 2, "swizzle": 1}, {"box": [64, 2, 2], "swizzle": 3}, {"promotion": 3}, flat]
        right += [{"out": aligned_map(32)}, {"interleave": 2}, {"interleave": 2, "swizzle": 3}]
        wrong = [{"type": len(TYPES) + 3}, {"skew": 8}, {"promotion": 4}]
        wrong += [{"sizes": sizes} for sizes in ([], [64, 0, 4], [2**32 + 1, 1, 1])]
        wrong += [{"sizes": [8] * 6, "strides": [16] * 5, "box": [8] * 6}, flat | {"interleave": 1}]
        wrong += [{"strides": strides} for strides in ([136, 1024], [128, 2**40])]
        wrong += [{"box": box} for box in ([12, 2, 2], [16, 0, 2], [16, 257, 2], [16, 2**16 + 1, 2])]
        wrong += [{"steps": steps} for steps in ([1, 0, 1], [1, 1, 9], [1, 257, 1])]
        wrong += [{"interleave": 3}, {"interleave": 2, "swizzle": 1, "skew": 16}]
        wrong += [{"interleave": 2, "swizzle": 1, "strides": [144, 1024]}, {"swizzle": 7}]
        wrong += [{"box": [(8 << swizzle) + 8, 2, 2], "swizzle": swizzle} for swizzle in (1, 2, 3)]
        wrong += [{"fill": 2}, {"fill": 1, "type": "u16"}]
        self.check({"sizes": [64, 4, 4], "strides": [128, 1024], "box": [16, 2, 2]}, right, wrong)

    def test_im2col(self):
        good = {
            "sizes": [64, 8, 8, 2],
            "strides": [128, 1024, 8192],
            "box": [32, 64],
            "corners": ([0, 0], [0, 0]),
        }
        right = [{"box": [8, 1024]}, {"box": [256, 8]}, {"corners": ([-128, 4], [127, -3])}]
        wrong = [{"box": [264, 8]}, {"box": [8, 1025]}, {"swizzle": 1}, {"sizes": [64, 8], "strides": [128]}]
        wrong += [{"corners": x} for x in (([-129, 0], [0, 0]), ([0, 0], [0, 128]), ([4, 0], [-4, 0]))]
        self.check(good, right, wrong)


if __name__ == "__main__":
    unittest.main()
