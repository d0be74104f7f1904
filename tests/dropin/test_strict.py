"""What a GPU's API refuses, and what --strict adds, on the twins of programs/strict/twins.cu.

CUDA's codes are those that an H200 gave. HIP's are those of its headers.
"""

import signal
import unittest
from pathlib import Path

from running import BuiltProgramTest
from support.commands import attempt
from support.program import KERNELS, PTX

VENDORS = ("", "_hip")

# Scene: CUDA's code and HIP's, where 0 means that it is allowed, and the explanation.
REFUSALS = {
    "large_block": (1, 9, r"bounded: the block \(64, 32, 1\) has 2048 threads, and may have 1024"),
    "empty_grid": (1, 9, r"the grid is \(0, 1, 1\), and on \w+ its x must be from 1 "),
    "launch_bounds": (1, 719, "129 threads, and the kernel's launch bounds allow 128"),
    "opt_in": (1, 0, "50000 bytes .* may have 49152 until its attribute"),
    "shared_limit": (1, 1, "200000 bytes .* (sm_80 may have 166912|gfx90a may have 65536) in all"),
    "direction": (1, 0, "the destination, 0x.*, is not device memory"),
    "no_device_end": (1, 1, "the destination, 0x.*, is not device memory"),
    "long_copy": (1, 1, "256 bytes, from offset 4, run past the end of an allocation of 256 bytes"),
    "long_fill": (1, 1, "257 bytes, from offset 0, run past the end of an allocation of 256 bytes"),
    "pitch": (12, 12, "32 bytes wide, and the destination's pitch is only 8"),
    "long_symbol": (1, 1, "20 bytes, from offset 0, run past the end of a variable of 16 bytes"),
    "double_free": (1, 1, "it has been freed already"),
    "inner_free": (1, 1, "4 bytes into an allocation of 256 bytes"),
    "free_of_registered": (1, 1, "unregister it"),
    "free_of_pinned": (1, 0, "use cudaFreeHost"),
}
PAGEABLE = r"illegal \w+ of \d+ bytes at address 0x\w+, which is the host's pageable memory"
FAULTS = {
    "heap": (700, 700, PAGEABLE),
    "stack": (700, 700, PAGEABLE),
    "unregistered": (700, 700, PAGEABLE),
    "shallow_copy": (700, 700, PAGEABLE),
    "far_pointer": (700, 700, PAGEABLE),
    "misaligned": (716, 0, "misaligned write of 16 bytes at address 0x"),
    "misaligned_atomic": (716, 700, "misaligned atomic update of 4 bytes"),
    "misaligned_shared": (716, 0, "misaligned write of 4 bytes at offset 2 of shared memory"),
    "short_shared": (700, 700, r"thread \(16, 0, 0\): .* offset 64 of shared memory.* asked for 64 more"),
}


class MistakeTest(BuiltProgramTest):
    def play(self, vendor, *words, status=0):
        return self.run_program(f"bin/strict_twins{vendor}", *words, status=status)

    def passes(self, vendor, *words):
        done = self.play(vendor, *words)
        self.assertEqual((done.stdout, done.stderr), ("0\n", ""))

    def each(self, table, check):
        """Plays each correct twin, and hands the mistakes that the vendor does not allow to `check`."""
        for scene, (*codes, explanation) in table.items():
            for vendor, code in zip(VENDORS, codes):
                with self.subTest(scene + vendor):
                    self.passes(vendor, scene)
                    if code:
                        check(vendor, scene, code, explanation)
                    else:
                        self.passes(vendor, scene, "wrong")

    def is_reported(self, vendor, scene, code, explanation):
        done = self.play(vendor, scene, "wrong", status=1)
        self.assertEqual(done.stdout, f"{code}\n")
        self.assertRegex(done.stderr, f"^coload: .*{explanation}.*\n  at ")


class ByDefault(MistakeTest):
    def test_a_refusal_has_its_code_and_one_line(self):
        def check(vendor, scene, code, explanation):
            done = self.play(vendor, scene, "wrong")
            self.assertEqual(done.stdout, f"{code}\n")
            self.assertRegex(done.stderr, rf"^coload: \w+: .*{explanation}.*\n\Z")

        self.each(REFUSALS, check)

    def test_registers_come_from_the_cubin_for_the_gpu(self):
        registers, threads, error = map(int, self.play("", "registers").stdout.split())
        # As in cuda_occupancy.h: a warp takes units of 256, from one of four parts of 16,384.
        warps = 4 * (16384 // (-(-32 * registers // 256) * 256))
        self.assertGreaterEqual(registers, 80)
        self.assertEqual((threads, error), (32 * warps, 0))
        done = self.play("", "registers", "wrong")
        self.assertEqual(done.stdout.split()[-1], "701")
        self.assertIn(f"{registers} registers each, and sm_80 has registers for {threads}", done.stderr)

    def test_registers_are_not_guessed_from_ptx(self):
        self.environment["COLOAD_EXEC_TARGET"] = "sm_90"
        self.assertEqual(self.play("", "registers").stdout, "32 1024\n0\n")

    def test_a_kernel_may_use_pageable_memory(self):
        self.passes("", "heap", "wrong")

    def test_device_memory_is_hidden_where_that_is_free(self):
        if "ospke" in Path("/proc/cpuinfo").read_text():
            done = self.play("", "host_read", "wrong", status=-signal.SIGSEGV)
            self.assertRegex(done.stderr, "^coload: .*read from address .* which is device memory")
        self.environment["TAKE_KEYS"] = "1"
        self.passes("", "host_read", "wrong")

    def test_a_file_for_another_loader_is_a_warning(self):
        done = self.play("_hip", "load", PTX)
        self.assertEqual(done.stdout, "0\n")
        self.assertRegex(done.stderr, "warning: .* is code for NVIDIA's GPUs, which ROCm would not load")


class Strict(MistakeTest):
    def setUp(self):
        super().setUp()
        self.environment["COLOAD_STRICT"] = "1"

    def test_faults(self):
        self.each(FAULTS, self.is_reported)

    def test_a_refusal_fails_the_process(self):
        self.each({scene: REFUSALS[scene] for scene in ("empty_grid", "double_free")}, self.is_reported)

    def test_questions_are_quiet(self):
        for vendor in VENDORS:
            self.passes(vendor, "questions")

    def host_is_caught(self, vendor, scene, verb):
        self.passes(vendor, scene)
        done = self.play(vendor, scene, "wrong", status=-signal.SIGSEGV)
        self.assertRegex(
            done.stderr,
            rf"(?s)^coload: host code: {verb} .* device memory.*\n"
            r"  at \S*twins.cu:\d+.* allocated by \w+Malloc",
        )

    def test_the_host_cannot_use_device_memory(self):
        scenes = {"host_read": "read", "host_write": "wrote", "callback": "wrote", "exported": "read"}
        for vendor, has_keys in (("", True), ("_hip", False)):
            if not has_keys:
                self.environment["TAKE_KEYS"] = "1"
            for scene, verb in scenes.items():
                with self.subTest(scene + vendor, has_keys=has_keys):
                    self.host_is_caught(vendor, scene, verb)

    def test_files_that_the_vendor_would_not_load(self):
        self.passes("", "load", PTX)
        for vendor, file, fault in [
            ("_hip", PTX, "code for NVIDIA's GPUs"),
            ("", "/proc/self/exe", "a host file"),
            ("_hip", "/proc/self/exe", "a host file"),
            ("", KERNELS / "kernels.bundle", "in another toolchain's container"),
        ]:
            with self.subTest(vendor=vendor, file=file):
                done = self.play(vendor, "load", file, status=1)
                self.assertEqual(done.stdout, "200\n")
                self.assertIn(f"{file} is {fault}, which", done.stderr)

    def test_a_library_is_held_to_device_memory(self):
        self.assertEqual(self.run_program("strict_beyond", "library").stdout, "0\n")
        done = self.run_program("strict_beyond", "library", "wrong", status=1)
        self.assertEqual(done.stdout, "700\n")
        self.assertRegex(done.stderr, r"^coload: cublasSgemm\w*: .* 0x\w+ is not device memory")

    def test_the_own_api_keeps_its_one_memory_under_check_alone(self):
        for strict, check, output in [("0", "1", "done 7"), ("1", "0", "fault 0"), ("1", "1", "fault 0")]:
            self.environment.update(COLOAD_STRICT=strict, COLOAD_CHECK=check)
            done = attempt(self.program("strict_beyond"), "own_api", env=self.environment)
            self.assertEqual(done.stdout, f"{output}\n", done.stderr)

    def test_check_includes_it(self):
        del self.environment["COLOAD_STRICT"]
        self.environment["COLOAD_CHECK"] = "1"
        self.each({scene: FAULTS[scene] for scene in ("heap", "stack")}, self.is_reported)
        self.host_is_caught("", "host_read", "read")


if __name__ == "__main__":
    unittest.main()
