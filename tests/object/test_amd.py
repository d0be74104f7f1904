"""AMD code objects and clang's containers, against llvm-readelf and clang-offload-bundler."""

import unittest
from pathlib import Path

import forge
import oracles
from case import FILES, Case
from tools import run, tool

BOTH = [("hsaco", "gfx1100"), ("hsaco", "gfx90a:xnack+")]


class CodeObjects(Case):
    def test_metadata_agrees_with_readelf(self):
        for name in ("v4.hsaco", "v5.hsaco", "v6.hsaco", "relocatable.hsaco"):
            with self.subTest(name):
                target, kernels = oracles.hsaco_kernels(FILES / name)
                [image] = self.images("info", FILES / name)
                self.assertGreaterEqual(len(kernels), 6)
                self.assertEqual((image["kind"], image["target"]), ("hsaco", target))
                self.assertEqual(oracles.kernels_like(image, kernels), kernels)

    def test_signatures_agree_with_cxxfilt(self):
        for kernel in self.images("info", FILES / "v5.hsaco")[0]["kernels"]:
            expected = run(tool("llvm-cxxfilt"), kernel["symbol"]).decode().strip()
            self.assertEqual(kernel["signature"], expected.removeprefix("void "))

    def test_variables(self):
        [image] = self.images("info", FILES / "v6.hsaco")
        self.assertEqual({v["name"]: v["size"] for v in image["variables"]}, {"counter": 4, "weights": 64})

    def test_an_undefined_symbol_counts_only_if_it_is_used(self):
        source = b"""__asm__(".globl left_behind");
            extern int elsewhere __attribute__((visibility("default"))); int *pointer = &elsewhere;
            __attribute__((amdgpu_kernel)) void k(void) { *pointer = 1; }"""
        target = ("--target=amdgcn-amd-amdhsa", "-mcpu=gfx90a", "-nogpulib", "-O1")
        run(tool("clang"), *target, "-c", "-x", "c", "-", "-o", FILES / "loose.o", input=source)
        run(tool("clang"), *target, FILES / "loose.o", "-Wl,-z,undefs", "-o", FILES / "loose.hsaco")
        self.assertIn(b"left_behind", run(tool("llvm-readelf"), "--dyn-syms", FILES / "loose.hsaco"))
        self.assertEqual(self.images("info", FILES / "loose.hsaco")[0]["undefined"], ["elsewhere"])

    def test_every_processor_that_clang_knows_is_named(self):
        listed = run(
            "sh", "-c", '"$0" --target=amdgcn-amd-amdhsa -nogpulib -print-supported-cpus 2>&1', tool("clang")
        )
        processors = [word for word in listed.decode().split() if word.startswith("gfx")]
        self.assertIn("gfx90a", processors)
        members = {}
        for processor in processors:
            members[processor] = run(
                tool("llvm-mc"),
                "--triple=amdgcn-amd-amdhsa",
                f"--mcpu={processor}",
                "--filetype=obj",
                input=b"",
            )
        self.assertEqual(
            [target for _, target in self.listing(self.write(forge.archive(members)))], processors
        )

    def test_a_processor_newer_than_the_table_is_named_by_its_metadata(self):
        data = (FILES / "v5.hsaco").read_bytes().replace(b"--gfx942", b"--gfx9zz")
        self.assertEqual(self.listing(self.write(forge.patch(data, 48, "B", 0xFE))), [("hsaco", "gfx9zz")])


class Bundles(Case):
    def assert_like_bundler(self, path, bundle):
        expected = {
            name: file.read_bytes() for name, file in oracles.unbundle(bundle, f"{path.name}.parts").items()
        }
        self.assertTrue(expected)
        ids = [image["id"] for image in self.images("list", path)]
        self.assertEqual(dict(zip(ids, self.extracted(path))), expected)

    def test_files(self):
        paths = sorted(FILES.glob("*.bundle"))
        self.assertEqual(len(paths), 7)
        for path in paths:
            with self.subTest(path.name):
                self.assert_like_bundler(path, path)

    def test_sections_of_host_objects(self):
        for name in ("hip.o", "hip-second.o", "hip-new.o"):
            with self.subTest(name):
                self.assertEqual(sorted(self.listing(FILES / name)), BOTH)
                self.assert_like_bundler(FILES / name, oracles.section(FILES / name, ".hip_fatbin", name))

    def test_bitcode_is_listed_and_extracted(self):
        self.assert_like_bundler(FILES / "hip-rdc.o", FILES / "hip-rdc.o")
        for name in ("hip-rdc.o", "hip-rdc-new.o"):
            images = self.images("info", FILES / name)
            self.assertEqual(
                [(i["kind"], i["target"], i["unit"]) for i in images], [("bitcode", t, 0) for _, t in BOTH]
            )
            self.assertIn("--hip-link", images[0]["remedy"])
            self.assertEqual([data[:4] for data in self.extracted(FILES / name)], [b"BC\xc0\xde"] * 2)

    def test_offload_binary(self):
        self.assertEqual(self.extracted(FILES / "amd.offload"), [(FILES / "v5.hsaco").read_bytes()])

    def test_every_spelling_of_an_id_gives_the_target(self):
        spirv = b"\x03\x02\x23\x07" + bytes(16)
        for name, target in [
            ("hip-amdgcn-amd-amdhsa-gfx906", "gfx906"),
            ("hipv4-amdgcn-amd-amdhsa--gfx90a:sramecc+:xnack-", "gfx90a:sramecc+:xnack-"),
            ("hip-amdgpu-amd-amdhsa--gfx10-3-generic", "gfx10-3-generic"),
            ("hip-amdgpu12.01-amd-amdhsa-unknown-gfx1201", "gfx1201"),
            ("amdgcn-amd-amdhsa--gfx1030", "gfx1030"),
            ("openmp-nvptx64-nvidia-cuda-sm_70", "sm_70"),
            ("hip-spirv64-amd-amdhsa--amdgcnspirv", ""),
        ]:
            self.assertEqual(self.listing(self.write(forge.bundle({name: spirv}))), [("spirv", target)])


class HostFiles(Case):
    def test_libraries_and_archives_hold_each_unit(self):
        expected = self.extracted(FILES / "hip.o") + self.extracted(FILES / "hip-second.o")
        for name in ("libhip.so", "gnu.a", "bsd.a"):
            with self.subTest(name):
                self.assertEqual(self.extracted(FILES / name), expected)
                self.assertEqual([image["unit"] for image in self.images("list", FILES / name)], [0, 0, 1, 1])
        for name in ("gnu.a", "bsd.a"):
            member = self.images("list", FILES / name)[-1]["containers"][1]
            self.assertEqual(member, {"kind": "member", "name": "a member with a very long name.o"})

    def test_code_outside_the_usual_sections_is_found(self):
        run(tool("llvm-objcopy"), "--rename-section=.hip_fatbin=.elsewhere", FILES / "libhip.so", "renamed")
        run(tool("llvm-objcopy"), "--strip-sections", FILES / "libhip.so", "sectionless")
        for name in ("renamed", "sectionless"):
            self.assertEqual(self.extracted(name), self.extracted(FILES / "libhip.so"))

    def test_stripped_code_and_kpack_references_are_explained(self):
        run(tool("llvm-objcopy"), "--only-keep-debug", FILES / "libhip.so", "debug")
        self.assertEqual(self.listing("debug"), [("stripped", "")])
        self.refused("stripped", "extract", "debug")
        self.refused("split from", "run", "debug", "vector_add", "--device", "cpu")

        reference = b"\x81\xabkernel_name\xa3lib"
        zeros, marker = self.write(bytes(64), "zeros"), self.write(reference, "marker")
        run(
            tool("llvm-objcopy"),
            f"--update-section=.hip_fatbin={zeros}",
            f"--add-section=.rocm_kpack_ref={marker}",
            FILES / "hip.o",
            "split",
        )
        self.assertEqual(self.listing("split"), [("stripped", ""), ("kpack", "")])
        self.assertEqual(self.extracted("split"), [reference])
        self.refused(r"\.kpack archive", "run", "split", "vector_add", "--device", "cpu")

    def test_any_order_of_nesting(self):
        ptx = (FILES / "first.ptx").read_bytes()
        fatbin = forge.fatbin(
            forge.fatbin_entry(forge.PTX, 75, forge.zstd(ptx + b"\0"), forge.ZSTD, len(ptx) + 1)
        )
        inner = forge.archive({"odd": b"x", "a.o": (FILES / "hip-second.o").read_bytes(), "b": fatbin})
        outer = forge.compressed_bundle(
            forge.bundle({"hip-a": inner, "hip-b": (FILES / "amd.offload").read_bytes()})
        )
        expected = [*self.extracted(FILES / "hip-second.o"), ptx, (FILES / "v5.hsaco").read_bytes()]
        self.assertEqual(self.extracted(self.write(outer)), expected)

    def test_magic_inside_a_payload_is_not_a_container(self):
        code = (FILES / "v5.hsaco").read_bytes() + (FILES / "amd.bundle").read_bytes()
        twice = (forge.bundle({"hip-x": code}) + bytes(5)) * 2
        self.assertEqual(self.extracted(self.write(twice)), [code, code])

    def test_first_version_of_compressed_bundles_end_to_end(self):
        names = ("zlib-v1.bundle", "zstd-v1.bundle", "zlib-v1.bundle")
        Path("all").write_bytes(b"".join((FILES / name).read_bytes() for name in names))
        self.assertEqual(self.extracted("all"), [(FILES / "v5.hsaco").read_bytes()] * 3)


if __name__ == "__main__":
    unittest.main()
