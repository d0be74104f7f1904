"""The kernel cache, through the coload program ($COLOAD) and private copies of the libraries beside it.

The loader's log shows whether a run loaded the compiler, which tells a miss from a hit.
"""

import os
import shutil
import subprocess
import sys
import unittest
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from support.commands import scratch_folder

sys.path.append(str(Path(__file__).resolve().parents[2] / "object"))
from forge import PTX as PTX_KIND
from forge import fatbin, fatbin_entry

PROGRAM = Path(os.environ["COLOAD"])
PLUGIN = "libcoload-jit.so"
PTX = """.version 7.0
.target sm_52
.address_size 64
.entry answer(.param .u64 out) {
    .reg .u64 %out;
    ld.param.u64 %out, [out];
    st.u32 [%out], NUMBER;
}
.entry other(.param .u64 out) {
    .reg .u64 %out;
    ld.param.u64 %out, [out];
    st.u32 [%out], 1;
}
"""


class CacheTest(unittest.TestCase):
    def setUp(self):
        self.folder = scratch_folder(self.addCleanup, prefix="with space ")
        self.cache = self.folder / "new/cache"
        self.program = PROGRAM
        self.environment = {
            name: value for name, value in os.environ.items() if not name.startswith(("COLOAD_", "XDG_"))
        }
        self.environment |= {"COLOAD_CACHE_DIR": str(self.cache), "HOME": str(self.folder / "home")}
        self.write_kernel(42)

    def write_kernel(self, number):
        self.number = number
        (self.folder / "kernel.ptx").write_text(PTX.replace("NUMBER", str(number)))

    def run_kernel(self, *options, kernel="answer", **variables):
        command = [self.program, "run", "kernel.ptx", kernel, "--device", "cpu", "out:u32:1", *options]
        environment = self.environment | variables
        return subprocess.run(
            command, cwd=self.folder, env=environment, capture_output=True, text=True, timeout=120
        )

    def compiles(self, *options, kernel="answer", **variables):
        done = self.run_kernel(*options, kernel=kernel, LD_DEBUG="files", **variables)
        self.assertEqual(done.returncode, 0, done.stderr)
        self.assertEqual(int(done.stdout), self.number if kernel == "answer" else 1)
        return PLUGIN in done.stderr

    def entries(self, folder=None):
        return sorted((folder or self.cache).rglob("*.coload"))

    def install_privately(self):
        self.program = Path(shutil.copy(PROGRAM, self.folder))
        for library in PROGRAM.parent.glob("libcoload*.so*"):
            shutil.copy(library, self.folder, follow_symlinks=False)

    def test_a_second_run_needs_no_compiler(self):
        self.assertTrue(self.compiles())
        self.assertFalse(self.compiles("--grid", "3"))

    def test_whatever_changes_the_code_misses(self):
        self.compiles()
        self.assertTrue(self.compiles("--block", "2"))
        self.assertTrue(self.compiles("--block", "1,2"))
        self.assertTrue(self.compiles(kernel="other"))
        has_avx512 = "avx512" in subprocess.check_output(
            [PROGRAM, "devices"], env=self.environment, text=True
        )
        self.assertEqual(self.compiles(COLOAD_CPU_ISA="avx2"), has_avx512)
        self.write_kernel(43)
        self.assertTrue(self.compiles())

    def test_machine_code_outlives_a_change_to_another_kernel(self):
        steps = "".join(f"st.volatile.u32 [%out], {i};" for i in range(60))

        def new_entries(before, last):
            text = PTX.replace("st.u32 [%out], 1;", f"{steps} st.volatile.u32 [%out], {last};")
            (self.folder / "kernel.ptx").write_text(text.replace("NUMBER;", before))
            old = len(self.entries())
            self.assertEqual(int(self.run_kernel(kernel="other", COLOAD_CPU_TIER="2").stdout), last)
            return len(self.entries()) - old

        self.assertEqual(new_entries("1;", 7), 2)  # one for the image, and one for the code
        self.assertEqual(new_entries("2;\n\n st.u32 [%out], 3;", 7), 1)
        self.assertEqual(new_entries("1;", 8), 2)

    def test_a_changed_or_missing_compiler_is_noticed(self):
        self.install_privately()
        self.compiles()
        self.assertFalse(self.compiles())
        plugin = self.folder / PLUGIN
        notes = subprocess.check_output(["readelf", "--notes", plugin], text=True)
        build = bytes.fromhex(notes.partition("Build ID:")[2].split()[0])
        plugin.write_bytes(plugin.read_bytes().replace(build, bytes(len(build))))
        self.assertTrue(self.compiles())
        (self.folder / PLUGIN).write_text("not a library")
        self.assertIn("coload's compiler does not load", self.run_kernel().stderr)
        (self.folder / PLUGIN).unlink()
        self.assertIn(f"{PLUGIN}, is not in {self.folder.resolve()}", self.run_kernel().stderr)

    def test_another_copy_of_the_same_build_hits(self):
        self.compiles()
        self.install_privately()
        self.assertFalse(self.compiles())

    def test_a_changed_llvm_is_noticed(self):
        listing = subprocess.check_output(["ldd", PROGRAM.parent / PLUGIN], text=True)
        shared = [Path(line.split()[2]) for line in listing.splitlines() if "libLLVM" in line]
        self.assertEqual(len(shared), 0 if os.environ["STATIC_LLVM"] == "1" else 1)
        for llvm in shared:
            link = self.folder / llvm.name
            link.symlink_to(llvm)
            self.assertTrue(self.compiles(LD_LIBRARY_PATH=str(self.folder)))
            self.assertFalse(self.compiles())
            link.unlink()
            link.write_text("another LLVM")
            self.assertTrue(self.compiles())

    def test_damage_is_repaired(self):
        self.compiles(kernel="other")
        (stranger,) = self.entries()
        self.compiles()
        (entry,) = set(self.entries()) - {stranger}
        good = entry.read_bytes()
        flipped = [good[:i] + bytes([good[i] ^ 0x40]) + good[i + 1 :] for i in (3, 24, len(good) - 1)]
        for damaged in [
            b"",
            good[:10],
            good[:-1],
            good + b"\0",
            bytes(len(good)),
            stranger.read_bytes(),
            *flipped,
        ]:
            entry.write_bytes(damaged)
            self.assertTrue(self.compiles())
            self.assertFalse(self.compiles())
        entry.unlink()
        os.mkfifo(entry, 0o600)
        self.assertTrue(self.compiles())

    def write_large_unit(self, number, fault=""):
        """A fatbin of plain PTX, in which the kernel `other` is long."""
        self.number = number
        filler = "    add.u64 %out, %out, 0;\n" * 5000
        text = PTX.replace("NUMBER", str(number)).removesuffix("}\n") + filler + fault + '}\n.file 1 "a.cu"'
        text = text.replace("    st.u32", "    .loc 1 77 1\n    st.u32", 1)
        (self.folder / "kernel.ptx").write_bytes(fatbin(fatbin_entry(PTX_KIND, 52, text.encode())))

    def test_a_large_unit_has_an_outline(self):
        self.write_large_unit(42)
        self.assertTrue(self.compiles())
        (outline,) = (entry for entry in self.entries() if b".entry other" in entry.read_bytes())
        good = outline.read_bytes()
        self.assertNotIn(b"add.u64", good)
        self.assertFalse(self.compiles())
        self.assertTrue(self.compiles("--block", "2"))
        for damaged in (b"", good[:-1], good.replace(b".entry answer", b".entry answeR")):
            outline.write_bytes(damaged)
            self.assertFalse(self.compiles())
            self.assertEqual(outline.read_bytes(), good)
        self.write_large_unit(43)
        self.assertTrue(self.compiles())

    def test_an_outline_leaves_messages_their_lines(self):
        self.write_large_unit(42, fault="bra nowhere;\n")
        outside = [self.program, "run", "kernel.ptx", "answer", "--device", "cpu", "--check", "out:u8:1"]
        for _ in ("cold", "warm"):
            self.assertIn(":5014:5: nowhere is not declared", self.run_kernel(kernel="other").stderr)
            done = subprocess.run(
                outside, cwd=self.folder, env=self.environment, capture_output=True, text=True
            )
            self.assertIn("a.cu:77", done.stderr)

    def test_it_is_private(self):
        self.compiles()
        (entry,) = self.entries()
        for path in (entry, entry.parent, self.cache):
            self.assertEqual(path.stat().st_mode & 0o077, 0)
        entry.chmod(0o666)
        self.assertTrue(self.compiles())
        entry.parent.chmod(0o777)
        self.assertTrue(self.compiles())
        self.assertEqual(self.run_kernel().stderr.count(f"{entry.parent} can be written by others"), 1)

    def test_the_oldest_entries_and_stale_drafts_make_room(self):
        self.compiles()
        (entry,) = self.entries()
        entry.unlink()
        names = [f"{1:032x}-dead-1.coload", f"{2:032x}.coload", f"{3:032x}.coload", "notes.coload"]
        for age, name in enumerate(names):
            (entry.parent / name).write_bytes(bytes(40 << 10))
            os.utime(entry.parent / name, (age, age))
        self.compiles(COLOAD_CACHE_MB="1")  # 64 KiB for each folder
        self.assertEqual({path.name for path in self.entries()}, {entry.name, *names[2:]})

    def test_processes_share_a_cold_cache(self):
        with ThreadPoolExecutor(6) as pool:
            list(pool.map(lambda _: self.compiles(), range(6)))
        self.assertEqual(len(self.entries()), 1)
        self.assertFalse(self.compiles())

    def test_the_default_places(self):
        self.compiles(COLOAD_CACHE_DIR="", XDG_CACHE_HOME=str(self.folder / "xdg"))
        self.assertEqual(len(self.entries(self.folder / "xdg/coload")), 1)
        self.compiles(COLOAD_CACHE_DIR="", XDG_CACHE_HOME="relative")
        self.assertEqual(len(self.entries(self.folder / "home/.cache/coload")), 1)

    def test_nowhere_to_write_is_no_error(self):
        for home in ("/proc", str(self.folder / "kernel.ptx"), ""):
            done = self.run_kernel(COLOAD_CACHE_DIR="", HOME=home)
            self.assertEqual((done.returncode, done.stdout.strip(), done.stderr), (0, "42", ""))

    def test_it_can_be_turned_off(self):
        self.compiles(COLOAD_CACHE="0")
        self.assertFalse(self.cache.exists())
        self.compiles()
        self.assertTrue(self.compiles(COLOAD_CACHE="0"))
        self.assertIn("==== ", self.run_kernel(COLOAD_CPU_DUMP="1").stderr)


if __name__ == "__main__":
    unittest.main()
