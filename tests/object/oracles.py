"""What cuobjdump, clang-offload-bundler and llvm-readelf say of a file, in the shape of coload's JSON."""

import re
from pathlib import Path

from tools import run, tool

USAGE = r"Function (\S+):\n\s*REG:(\d+) STACK:(\w+) SHARED:(\d+)"


def cuobjdump_extract(path, folder):
    """The extracted files in cuobjdump's order, by kind. It spells no suffix f in a name."""
    Path(folder).mkdir()
    output = run(tool("cuobjdump"), "-xelf", "all", "-xptx", "all", Path(path).resolve(), cwd=folder).decode()
    found = {"cubin": [], "ptx": []}
    for name, target, kind in re.findall(r"\d+: (\S+\.(sm_\d+a?)f?\.(cubin|ptx))", output):
        found[kind].append((target, Path(folder, name)))
    return found


def cubin_kernels(path, target):
    """Symbol to parameters and resources."""
    dump = run(tool("cuobjdump"), "-elf", path).decode()
    usage = run(tool("cuobjdump"), "-res-usage", path).decode()
    symbols = run(tool("cuobjdump"), "-symbols", path).decode()
    entries = set(re.findall(r"STO_ENTRY\s+(\S+)", symbols))
    infos = dict(re.findall(r"^\.nv\.info\.(\S+)\n((?:\t.*\n|\n)*)", dump, re.MULTILINE))
    kernels = {}
    for symbol, registers, stack, shared in re.findall(USAGE, usage):
        if symbol not in entries:
            continue
        records = re.findall(r"Ordinal\s*: 0x(\w+)\s+Offset\s*: 0x(\w+)\s+Size\s*: 0x(\w+)", infos[symbol])
        params = sorted([int(field, 16) for field in record] for record in records)
        # cuobjdump counts the kilobyte that the driver reserves; the driver's own figure does not.
        reserved = 1024 if int(re.sub(r"\D", "", target)) >= 90 and int(shared) > 0 else 0
        kernels[symbol] = {
            "params": [(offset, size) for _, offset, size in params],
            "registers": int(registers),
            "shared_bytes": int(shared) - reserved,
            **({"local_bytes": int(stack)} if stack.isdigit() else {}),
        }
    return kernels


def hsaco_kernels(path):
    """The target, and symbol to parameters and resources."""
    notes = run(tool("llvm-readelf"), "--notes", path).decode()
    keys = {
        "registers": "vgpr_count",
        "scalar_registers": "sgpr_count",
        "shared_bytes": "group_segment_fixed_size",
        "local_bytes": "private_segment_fixed_size",
        "wave_size": "wavefront_size",
        "max_threads": "max_flat_workgroup_size",
    }
    kernels = {}
    for entry in re.split(r"^  - (?=\.)", notes, flags=re.MULTILINE)[1:]:
        fields = dict(re.findall(r"^(?:    )?\.(\w+): +(\S+)", entry, re.MULTILINE))
        arguments = re.findall(r"\.offset: +(\d+)\s+\.size: +(\d+).*?\.value_kind: +(\w+)", entry, re.DOTALL)
        kernels[fields["name"]] = {
            "params": [
                (int(offset), int(size)) for offset, size, kind in arguments if not kind.startswith("hidden_")
            ],
            **{ours: int(fields[theirs]) for ours, theirs in keys.items()},
        }
    return re.search(r"amdhsa\.target: +'?amdgcn-amd-amdhsa--([^'\s]+)", notes)[1], kernels


def kernels_like(image, expected):
    """An image of `coload info --json`, cut down to the keys that the oracle has."""
    kernels = {}
    for kernel in image["kernels"]:
        flat = {**kernel, "params": [(param["offset"], param["size"]) for param in kernel["params"]]}
        kernels[kernel["symbol"]] = {key: flat[key] for key in expected.get(kernel["symbol"], ())}
    return kernels


def unbundle(path, folder):
    """Each device entry's id, to the file that the bundler extracts. Old releases need these flags."""
    bundler = [tool("clang-offload-bundler"), "--type=o", f"--inputs={path}"]
    ids = [name for name in run(*bundler, "--list").decode().split() if not name.startswith("host-")]
    Path(folder).mkdir()
    files = {name: Path(folder, str(number)) for number, name in enumerate(ids)}
    for name, file in files.items():
        run(*bundler, "--unbundle", f"--targets={name}", f"--outputs={file}")
    return files


def section(path, name, output):
    run(tool("llvm-objcopy"), f"--dump-section={name}={output}", path, "/dev/null")
    return output
