"""`coload exec` and the drop-in libraries, as a user meets them."""

import os
import re
import shutil
import signal
import sys
import unittest
from pathlib import Path

import call_table
from running import PROGRAMS, ExecTest

HERE = Path(__file__).parent
ROOT = HERE.parent.parent
COLOAD = Path(os.environ["COLOAD"])
DROPINS = COLOAD.parent / "dropin"


class Command(ExecTest):
    def shell(self, script, *arguments, status=0):
        return self.coload("exec", "--", "sh", "-c", script, "sh", *arguments, status=status)

    def test_passes_on_arguments_status_and_signals(self):
        words = ["two words", "", "--help", "--", "--device", "$HOME"]
        self.assertEqual(self.shell('printf "%s\n" "$@"', *words).stdout.splitlines(), words)
        self.shell("exit 42", status=42)
        self.shell("kill -TERM $$", status=-signal.SIGTERM)

    def test_reaches_children_and_wins_over_their_rpath(self):
        done = self.shell('env "$1" identity', self.program("features_hip"))
        self.assertIn("hipSuccess", done.stdout)

    def test_loads_nothing_into_other_programs(self):
        self.assertNotIn("libcoload-dropin", self.shell("cat /proc/self/maps").stdout)

    def test_redirects_full_paths_and_the_names_in_wheels(self):
        for name, dropin in {
            "/opt/rocm/lib/libamdhip64.so.6.2.60204": "libamdhip64.so.6",
            "libamdhip64.so": "libamdhip64.so.7",
            "libcudart-9335f6a2.so.12": "libcudart.so.12",
        }.items():
            script = 'LD_TRACE_LOADED_OBJECTS=1 LD_PRELOAD="$1" /bin/true'
            self.assertIn(str(DROPINS.resolve() / dropin), self.shell(script, name).stdout)

    def test_works_from_a_prefix_that_has_moved(self):
        prefix = self.folder / "a prefix"
        shutil.copytree(DROPINS, prefix / "lib/coload")
        (prefix / "bin").mkdir()
        moved = shutil.copy(COLOAD, prefix / "bin")
        script = (
            'LD_AUDIT= LD_LIBRARY_PATH="$1" "$2" exec --target sm_86 -- sh -c \'echo "$LD_AUDIT"; "$0"\' "$3"'
        )
        done = self.shell(script, COLOAD.parent, moved, self.program("properties_cuda_13"))
        self.assertRegex(done.stdout, "a prefix/lib/coload/libcoload-redirect.so\ncoload on ")

    def test_refuses_wrong_usage(self):
        self.refuses(2, "PROGRAM", "exec")
        self.refuses(2, "'pascal' is not a GPU", "exec", "--target", "sm_80,pascal", "--", "true")
        self.refuses(2, "'tpu' is not a device", "exec", "--device", "tpu", "--", "true")
        self.refuses(1, "cannot run no-such-program", "exec", "--", "no-such-program")

    def test_names_the_flag_to_rebuild_with(self):
        # NVIDIA's static runtime keeps its allocations to the end.
        self.environment["ASAN_OPTIONS"] = "detect_leaks=0"
        for name, flag in {"static_runtime": "-cudart shared", "cubin_only": "code=compute_80"}.items():
            self.refuses(1, flag, "exec", "--", self.program(name))
            self.assertIn(flag, self.shell('"$1"; true', self.program(name)).stderr)

    def test_a_dropin_is_never_its_own_back_end(self):
        self.environment["LD_LIBRARY_PATH"] = str(DROPINS)
        self.environment["COLOAD_EXEC_DEVICE"] = "cuda"
        for name, text in {"driver_codes": "its own back end", "modules_7": "back end"}.items():
            done = self.shell('"$@"; true', self.program(name), PROGRAMS / "features.bundle")
            self.assertIn(text, done.stderr)


class Recordings(ExecTest):
    """The files in recorded/ are these programs' output on an H200, with driver 580 and the real libraries.

    That for CUDA 12 has only the scenes without kernels."""

    maxDiff = None

    def test_runtime(self):
        for release in ("12", "13"):
            recording = (HERE / f"recorded/runtime_codes_{release}.txt").read_text()
            for scene, expected in re.findall(r"(?ms)^== (\w+)\n(.*?)(?=^==|\Z)", recording):
                with self.subTest(release=release, scene=scene):
                    self.assertEqual(self.exec(f"runtime_codes_{release}", scene).stdout, expected)

    def test_driver(self):
        self.assertEqual(self.exec("driver_codes").stdout, (HERE / "recorded/driver_codes.txt").read_text())


class Programs(ExecTest):
    def identity(self, vendor, *options):
        return self.exec(f"features_{vendor}", "identity", options=options).stdout.split()

    def test_features(self):
        for vendor, options in [("cuda", ()), ("hip", ("--target=gfx90a",)), ("hip", ("--target=gfx1100",))]:
            with self.subTest(vendor=vendor, options=options):
                self.assertEqual(self.exec(f"features_{vendor}", options=options).stderr, "")

    def test_two_devices(self):
        self.environment["COLOAD_CPU_DEVICES"] = "2"
        for vendor in ("cuda", "hip"):
            with self.subTest(vendor):
                self.exec(f"features_{vendor}", "two_devices")

    def test_modules_and_registering_by_hand(self):
        for release in "567":
            with self.subTest(release):
                self.assertEqual(
                    self.exec(f"modules_{release}", PROGRAMS / "features.bundle").stdout, f"HIP {release}\n"
                )

    def test_each_release_has_its_struct(self):
        for release in ("cuda_12", "cuda_13", "hip_5", "hip_6", "hip_7"):
            with self.subTest(release):
                done = self.exec(f"properties_{release}", options=["--target=sm_86,gfx942:xnack-"])
                self.assertRegex(done.stdout, "^coload on " if "cuda" in release else "^gfx942:xnack-$")

    def test_an_nvidia_device_agrees_with_the_code(self):
        self.assertEqual(self.identity("cuda"), ["sm", "8.6", "32", "cudaSuccess", "86"])
        self.assertEqual(self.identity("cuda", "--target=sm_80"), ["sm", "8.0", "32", "cudaSuccess", "75"])
        self.assertEqual(self.identity("cuda", "--target=sm_70")[3], "cudaErrorNoKernelImageForDevice")

    def test_an_amd_device_agrees_with_the_code(self):
        wide, narrow = (
            ["gfx90a", "9.0", "64", "hipSuccess", "64"],
            ["gfx1100", "11.0", "32", "hipSuccess", "32"],
        )
        self.assertIn(self.identity("hip"), [wide, narrow])
        self.assertEqual(self.identity("hip", "--target=gfx90a"), wide)
        self.assertEqual(self.identity("hip", "--target=gfx1100"), narrow)
        self.assertEqual(self.identity("hip", "--target=gfx906")[3], "hipErrorNoBinaryForGpu")

    def test_a_call_that_is_not_implemented_says_so(self):
        for vendor in ("cuda", "hip"):
            done = self.exec(f"features_{vendor}", "not_implemented")
            self.assertEqual(done.stdout.split(), [f"{vendor}ErrorNotSupported"] * 2)
            self.assertEqual(done.stderr, f"coload: {vendor}IpcGetMemHandle: this call is not implemented\n")
            self.assertEqual(
                self.exec(f"features_{vendor}", "not_implemented", options=["--quiet"]).stderr, ""
            )

    def test_a_fault_names_its_kernel(self):
        for vendor in ("cuda", "hip"):
            done = self.exec(f"features_{vendor}", "wild_pointer")
            self.assertEqual(done.stdout, f"{vendor}ErrorIllegalAddress\n")
            self.assertRegex(done.stderr, "append<int>.*address 0x40")

    def test_check_finds_a_bad_access_and_nothing_else(self):
        for vendor in ("cuda", "hip"):
            self.assertEqual(self.exec(f"features_{vendor}", options=["--check"]).stderr, "")
            self.exec(f"features_{vendor}", "past_the_end")
            done = self.exec(f"features_{vendor}", "past_the_end", options=["--check"], status=1)
            self.assertIn("append<int>", done.stderr)

    def test_trace(self):
        for vendor in ("cuda", "hip"):
            trace = self.exec(f"features_{vendor}", "saxpy", options=["--trace"]).stderr
            x, y = re.findall(rf"{vendor}Malloc\(out=\[(0x\w+)\], size=4000\) = {vendor}Success", trace)
            self.assertIn(f"saxpy<<<(4, 1, 1), (256, 1, 1), 0>>>(999, 2.5, {x}, {y}) took ", trace)


class Exports(ExecTest):
    def test_names_and_versions_are_the_real_libraries(self):
        for real in map(Path, filter(None, os.environ["REAL_LIBRARIES"].split(":"))):
            wanted = {name for name in call_table.symbols(real) if re.match("_*(cuda|hip(?!rtc))", name)}
            self.assertGreater(len(wanted), 300)
            self.assertEqual(wanted - set(call_table.symbols(DROPINS / real.name)), set())

    def test_every_name_in_the_table_is_exported(self):
        rows = (ROOT / "src/dropin/front/calls.def").read_text()
        exported = {
            n.split("@")[0]
            for files in call_table.LIBRARIES.values()
            for f in files
            for n in call_table.symbols(DROPINS / f)
        }
        self.assertEqual(set(re.findall(r"\b(?:cuda|cu|hip)[A-Z]\w+", rows)) - exported, set())

    def test_the_docs_have_the_table_of_calls(self):
        self.assertTrue(
            call_table.table(DROPINS) in (ROOT / "docs/exec.md").read_text(),
            f"replace it with the output of: {sys.executable} {call_table.__file__} {DROPINS}",
        )


if __name__ == "__main__":
    unittest.main()
