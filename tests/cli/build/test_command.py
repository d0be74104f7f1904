"""`coload build`: its sources, targets, options and failures, and the CMake functions over it."""

import itertools
import json
import os
import re
import shutil
import unittest
from pathlib import Path

from support.commands import COLOAD, ROOT
from support.compilers import CLANG
from support.program import ProgramTest

KERNELS = Path(__file__).with_name("kernels")
BOTH = ("sm_80", "gfx1100")
HEADER = "#include <coload/kernel.h>\n"
CALLS_MIX = (
    "__device__ int mix(int);\n__global__ void k(int *out) { out[threadIdx.x] = mix(threadIdx.x + 1); }\n"
)
MIXED = "11 26 51 28\n"


class Build(ProgramTest):
    def setUp(self):
        super().setUp()
        self.scratch = self.folder / "scratch [1]"
        self.scratch.mkdir()
        self.environment["TMPDIR"] = str(self.scratch)
        self.addCleanup(lambda: self.assertEqual(list(self.scratch.iterdir()), []))

    def write(self, name, text):
        path = self.folder / name
        path.parent.mkdir(exist_ok=True)
        path.write_bytes(text.encode())
        return name

    def targets(self):
        return [
            image["target"] for image in json.loads(self.coload("list", "out", "--json").stdout)["images"]
        ]

    def assert_mixes(self, *sources, targets=BOTH):
        self.assertEqual(
            self.coload("build", *sources, "--target", ",".join(targets), "-o", "out").stderr, ""
        )
        for target in targets:
            self.assertEqual(
                self.coload("run", "out", "k", "--target", target, "--block", 4, "out:i32:4").stdout, MIXED
            )

    def test_the_default_targets_and_one_copy_of_a_warning(self):
        self.write("k.c", HEADER + "#warning careful\n__global__ void k(void) {}\n")
        self.assertEqual(self.coload("build", "k.c", "-o", "out").stderr.count("warning: careful"), 1)
        page = (ROOT / "docs/kernels.md").read_text()
        self.assertIn(",".join(self.targets()), page)

    def test_options_and_odd_names(self):
        self.write("my headers/a.h", "#define A 1\n")
        self.write("more/b.h", "#define B 20\n")
        text = (
            '#include <a.h>\n#include "b.h"\n__global__ void k(int *out) { *out = A + B + C + sizeof D; }\n'
        )
        name = self.write("-a b;$(c).C", "\ufeff" + (HEADER + text).replace("\n", "\r\n"))
        options = ["-I", "my headers", "-Imore", "-DC=300", "-D", 'D="x y"']
        self.assertEqual(self.coload("run", *options, "--", name, "k", "out:i32:1").stdout, "325\n")
        self.coload(
            "build", *options, "-O0", "-g", "--target=compute_80", "--compress", "-o", "out", "--", name
        )
        self.assertEqual(self.coload("run", "out", "k", "out:i32:1").stdout, "325\n")
        self.coload("extract", "out", "-o", "out.ptx")
        self.assertRegex((self.folder / "out.ptx").read_text(), r"\.target sm_80, debug(?s:.*)\.loc\s+\d+ 4 ")

    def test_ir_is_called_from_c_from_hip_and_from_the_host(self):
        self.assert_mixes(self.write("k.c", HEADER + CALLS_MIX), KERNELS / "mix.ll")
        self.write("k.hip", '#include <hip/hip_runtime.h>\nextern "C" ' + CALLS_MIX)
        self.assert_mixes(KERNELS / "mix.ll", "k.hip")
        self.coload("build", KERNELS / "mix.ll", "--target", "host", "-o", "mix.o")
        self.write("main.c", '#include <stdio.h>\nint mix(int);\nint main(void) { printf("%d", mix(3)); }\n')
        self.tool(CLANG, "main.c", "mix.o")
        self.assertEqual(self.tool("./a.out"), "51")

    def test_bitcode_for_the_host_serves_gpus(self):
        self.write(
            "mix.c", "int mix(int x) { int table[] = {7, 11, 13, 10 + 7 * !!x}; return table[x & 3] * x; }\n"
        )
        self.tool(
            CLANG,
            "-O1",
            "-g",
            "-fstack-protector-strong",
            "-Xclang",
            "-disable-llvm-passes",
            "-c",
            "-emit-llvm",
            "mix.c",
        )
        self.assert_mixes(self.write("k.c", HEADER + CALLS_MIX), "mix.bc")

    def test_relocatable_objects_are_finished(self):
        self.write(
            "mix.hip",
            "__device__ int mix(int x) { return x * (x == 1 ? 11 : x == 2 ? 13 : x == 3 ? 17 : 7); }",
        )
        rdc = [CLANG, "-c", "-O2", "-fgpu-rdc", "-nogpuinc", "-nogpulib", "--offload-arch=gfx90a,gfx1100"]
        self.write(
            "host.h",
            "#if __HIP_DEVICE_COMPILE__\n"
            + HEADER
            + "#else\n#define __device__ __attribute__((device))\n#endif\n",
        )
        self.write("k.hip", "#if __HIP_DEVICE_COMPILE__\n" + CALLS_MIX + "#endif\n")
        rdc += [f"-I{ROOT}/include", "-include", "host.h"]
        self.tool(*rdc, "k.hip")
        self.tool(*rdc, "--offload-new-driver", "mix.hip")
        self.coload("build", "k.o", "mix.o", "-o", "out")
        self.assertEqual(sorted(self.targets()), ["gfx1100", "gfx90a"])
        self.assert_mixes("k.o", "mix.hip", targets=["gfx90a"])
        self.refuses(1, "k.o has no code for sm_80", "build", "k.o", "--target", "sm_80", "-o", "out")

    def test_only_generic_targets_need_a_recent_loader(self):
        self.write("k.c", HEADER + CALLS_MIX)
        self.write("k.hip", 'extern "C" ' + CALLS_MIX)
        self.write("k.ll", "define amdgpu_kernel void @k() { ret void }")
        self.write("mix.c", "int mix(int x) { return x; }")
        self.tool(
            CLANG,
            "--target=amdgcn-amd-amdhsa",
            "-nogpulib",
            "-mcode-object-version=6",
            "-c",
            "-emit-llvm",
            "mix.c",
        )
        # EI_ABIVERSION is 3 for version 5, and 4 for version 6.
        for target, abi, *sources in (
            ("gfx942", 3, "k.c", "mix.bc"),
            ("gfx1030", 3, "k.hip", KERNELS / "mix.ll"),
            ("gfx90a", 3, "k.ll"),
            ("gfx90a", 3, KERNELS / "library.c"),
            ("gfx11-generic", 4, "k.c", KERNELS / "mix.ll"),
        ):
            with self.subTest(sources):
                self.coload("build", *sources, "--target", target, "-o", "out")
                self.coload("extract", "out", "-o", "out.hsaco")
                self.assertEqual((self.folder / "out.hsaco").read_bytes()[8], abi)

    def test_ir_is_not_mistaken_for_its_strings_or_attributes(self):
        self.write(
            "mix.ll",
            '@note = constant [29 x i8] c" amdgpu_kernel @llvm.amdgcn.x"\n'
            "@factors = constant [4 x i32] [i32 7, i32 11, i32 13, i32 17]\n"
            "define i32 @mix(i32 %x) #0 {\n"
            '  %"a = alloca b" = and i32 %x, 3\n'
            '  %p = getelementptr i32, ptr @factors, i32 %"a = alloca b"\n'
            "  %f = load i32, ptr %p\n  %r = mul i32 %f, %x\n  ret i32 %r\n}\n"
            'attributes #0 = { "target-cpu"="gfx90a" }\n',
        )
        self.assert_mixes(self.write("k.c", HEADER + CALLS_MIX), "mix.ll")

    def test_sources_without_a_kernel(self):
        self.write("k.ll", "define void @k(ptr %out) {\n  store i32 1, ptr %out\n  ret void\n}\n")
        self.refuses(
            1,
            "If @k in k.ll is one, write `define amdgpu_kernel",
            "build",
            "k.ll",
            "--target=gfx90a",
            "-o",
            "out",
        )
        done = self.coload("build", KERNELS / "mix.ll", "--target", ",".join(BOTH), "-o", "out")
        self.assertEqual(done.stderr.count("define no kernel"), 1)

    def test_no_output_replaces_a_source_or_a_header(self):
        header = self.write('a "b\\.h', "#define A 1\n")
        text = HEADER + f"#include <{header}>\n__global__ void k(int *out) {{ *out = A; }}\n"
        self.write("k.c", text)
        for path in ("k.c", header):
            self.refuses(1, "would replace the input", "run", "-I.", "k.c", "k", f"out:i32:1:{path}")
        build = ("build", "-I.", "k.c", "--target=sm_80", "-o")
        self.refuses(1, "would replace the input", *build, header)
        self.refuses(2, "both name", *build, "out", "--depfile", "./out")
        self.assertEqual(
            [(self.folder / name).read_text() for name in ("k.c", header)], [text, "#define A 1\n"]
        )

    def test_a_depfile_names_the_headers_for_each_language_and_vendor(self):
        self.write("own.h", "#define A 1\n")
        for source, target in itertools.product(("k.c", "k.cu"), ("sm_80", "gfx942")):
            self.write(source, HEADER + '#include "own.h"\n__global__ void k(int *out) { *out = A; }\n')
            self.coload("build", source, f"--target={target}", "--depfile=deps", "-o", "a $#")
            self.assertRegex((self.folder / "deps").read_text(), r"(?s)^a\\ \$\$\\#: .*own\.h")

    def test_no_store_truncates_a_register_that_may_hold_a_float(self):
        self.coload("build", KERNELS / "names.c", "--target=sm_80", "-o", "out")
        self.coload("extract", "out", "-o", "out.ptx")
        kernel = (self.folder / "out.ptx").read_text().split(".entry low_bits")[1].split("ret;")[0]
        self.assertEqual(re.findall(r"st\.global\.b\d+\s.*, (%\w+);", kernel), ["%low"] * 3)

    def test_a_failure_says_why_and_keeps_the_old_output(self):
        self.write("out", "old")
        self.write("bad.c", HEADER + "__global__ void k(void) { oops; }\n")
        self.write("open.c", HEADER + CALLS_MIX)
        self.write("good.c", HEADER + "__global__ void k(void) {}\n")
        self.write("bad.ll", "define nonsense\n")
        self.write("notes.txt", "words\n")
        for status, text, *words in [
            (1, "bad.c:2:27: error: use of undeclared identifier 'oops'", "bad.c"),
            (1, "undefined symbol: mix", "open.c", "--target=sm_80"),
            (1, "symbol: mix", "open.c", "--target=gfx90a"),
            (1, "bad.ll:1:8", "bad.ll"),
            (1, "build takes .c,", "notes.txt"),
            (1, "cannot open absent.c", "absent.c"),
            (1, "gfx9999", "good.c", "--target=gfx9999"),
            (2, "'volta' is not a target", "good.c", "--target=sm_80,volta"),
            (2, "on its own", "good.c", "--target=sm_80,host"),
            (2, "the levels are", "good.c", "-O9"),
        ]:
            with self.subTest(text):
                self.assertEqual(
                    self.refuses(status, text, "build", *words, "-o", "out").count("error: use of"),
                    int("oops" in text),
                )
        self.assertEqual((self.folder / "out").read_text(), "old")
        self.refuses(1, "would replace the input", "build", "good.c", "-o", "good.c")

    def test_a_missing_tool_is_named(self):
        self.environment["COLOAD_BITCODE_PATH"] = str(self.scratch)
        for target, package in zip(BOTH, ("nvidia-nvvm", "share/coload triton")):
            self.refuses(1, package, "build", KERNELS / "library.c", "--target", target, "-o", "out")
        self.assertIn("plain", self.coload("run", "--debug", KERNELS / "library.c", "speak", 1).stdout)
        self.environment.update(COLOAD_CLANG="", PATH=str(self.scratch))
        self.refuses(1, "apt install clang-22", "build", KERNELS / "library.c", "-o", "out")

    def test_cmake_builds_again_only_after_a_change(self):
        self.write("my src/value.h", "#define VALUE 1\n")
        self.write(
            "my src/k.c",
            HEADER + "#include <value.h>\n__global__ void k(int *out) { *out = VALUE + MORE; }\n",
        )
        self.write(
            "my src/main.c",
            '#include "code.h"\n#include <stdio.h>\n'
            'int main(void) { fwrite(code, 1, code_size, fopen("out", "w")); }\n',
        )
        self.write(
            "my src/CMakeLists.txt",
            f'cmake_minimum_required(VERSION 3.24)\nproject(p C)\ninclude("{ROOT}/cmake/ColoadBuild.cmake")\n'
            "add_executable(p main.c)\n"
            "coload_add_kernels(p NAME code SOURCES k.c TARGETS sm_80 "
            "INCLUDE_DIRECTORIES . DEFINITIONS MORE=10)\n",
        )
        cmake = os.environ["CMAKE"]
        generator = ["-GNinja"] if shutil.which("ninja") else []
        self.tool(cmake, "-S", "my src", "-B", "b", *generator, f"-DCOLOAD_EXECUTABLE={COLOAD}")
        for value in (1, 2):
            self.write("my src/value.h", f"#define VALUE {value}\n")
            self.assertIn("Building kernels", self.tool(cmake, "--build", "b"))
            self.assertNotIn("Building kernels", self.tool(cmake, "--build", "b"))
            self.tool("b/p")
            self.assertEqual(self.coload("run", "out", "k", "out:i32:1").stdout, f"{10 + value}\n")


if __name__ == "__main__":
    unittest.main()
