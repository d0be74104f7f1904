"""A loop along each thread's own row reads lines ahead. That must change no result, and never fault."""

import ctypes
import itertools
import mmap
import unittest
from pathlib import Path

import coload
import numpy as np
from support.commands import COLOAD, run, scratch_folder

TARGETS, THREADS = ["sm_80", "gfx942", "gfx1201"], 96
RNG = np.random.default_rng(18)


def between_guards(items, dtype):
    """Random items, of which the last lies just before a page that cannot be read."""
    size = items * np.dtype(dtype).itemsize
    end = mmap.PAGESIZE * (2 + size // mmap.PAGESIZE)
    pages = np.frombuffer(mmap.mmap(-1, end + mmap.PAGESIZE), np.uint8)
    for guard in (0, end):
        assert not ctypes.CDLL(None).mprotect(ctypes.c_void_p(pages.ctypes.data + guard), mmap.PAGESIZE, 0)
    pages[end - size : end] = RNG.integers(0, 256, size)
    return pages[end - size : end].view(dtype)


def hashes(rows, start=0):
    result = np.zeros(len(rows), np.uint32) + start
    for column in rows.T:
        result = 3 * result + column.astype(np.uint32)
    return result


class Walks(unittest.TestCase):
    @classmethod
    def setUpClass(cls):
        folder = scratch_folder(cls.addClassCleanup)
        cls.files = [folder / target for target in TARGETS]
        for file in cls.files:
            run(
                COLOAD,
                "build",
                Path(__file__).with_name("rows_of_threads.c"),
                "--target",
                file.name,
                "-o",
                file,
            )
        cls.modules = [coload.load(file, device="cpu") for file in cls.files]

    def launch(self, module, kernel, data, *numbers):
        out = np.zeros(THREADS, np.uint32)
        module[kernel](out, data, *map(np.int32, numbers), grid=1, block=THREADS)
        return out

    def test_each_kernel_has_such_a_load(self):
        for kernel in ("forward", "backward", "wide", "some", "wrapping", "again"):
            texts = [
                run(COLOAD, "ir", file, kernel, "--target", "cpu", "--block", THREADS) for file in self.files
            ]
            self.assertIn(".walks", "".join(texts), kernel)

    def test_rows_of_any_pitch_start_and_length(self):
        views = {
            "forward": lambda x: x,
            "backward": lambda x: x[:, ::-1],
            "wide": lambda x: x >> 7,
            "some": lambda x: np.where(sum(np.indices(x.shape)) % 5, x, 0),
        }
        for module, kernel, pitch, first, rows in itertools.product(
            self.modules, views, (48, 64, 50), (0, 3, 14), (THREADS, 37)
        ):
            count = int(RNG.integers(1, pitch - first + 1)) if first else pitch
            data = between_guards(rows * pitch, np.uint64 if kernel == "wide" else np.uint32)
            expected = hashes(views[kernel](data.reshape(rows, pitch)[:, first : first + count]))
            got = self.launch(module, kernel, data, rows, pitch, first, count)
            np.testing.assert_array_equal(got[:rows], expected, f"{kernel} {pitch} {first} {count}")

    def test_a_row_that_changes_between_walks(self):
        for module in self.modules:
            data = between_guards(THREADS * 16, np.uint32)
            rows, expected = data.reshape(THREADS, 16)[:, :12].copy(), 0
            for _ in range(3):
                rows[:, -1] = expected = hashes(rows, expected)
            np.testing.assert_array_equal(self.launch(module, "again", data, 3, 16, 0, 12), expected)

    def test_an_index_that_wraps_within_a_line(self):
        data = np.frombuffer(mmap.mmap(-1, 2**32 + mmap.PAGESIZE), np.uint32)[4:]
        first = -(5 * 32 + 6)
        places = (first + 32 * np.arange(THREADS)[:, None] + np.arange(20)) % 2**30
        data[places] = RNG.integers(1, 2**32, places.shape)
        for module in self.modules:
            got = self.launch(module, "wrapping", data.view(np.int8), THREADS, 32, 4 * first, 20)
            np.testing.assert_array_equal(got, hashes(data[places]))


if __name__ == "__main__":
    unittest.main()
