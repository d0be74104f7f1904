"""Prints the table of calls in docs/exec.md. Usage: call_table.py FOLDER, that of the drop-in libraries.

A call that is implemented is a strong symbol, and one that refuses is a weak one."""

import re
import subprocess
import sys
from pathlib import Path

LIBRARIES = {
    "libcudart": ["libcudart.so.12", "libcudart.so.13"],
    "libcuda": ["libcuda.so.1"],
    "libamdhip64": ["libamdhip64.so.7"],
}

# A call belongs to the first area whose pattern is in its name.
AREAS = {
    "Compiler's calls": "^__",
    "Errors, versions": "Error|Version$|Init$|ProcAddress|EntryPoint|Profiler",
    "Graphs": "Graph|Capture|Capturing",
    "Events": "Event",
    "Copies, fills": "Memcpy|Memset",
    "Kernels": "Launch.*Kernel|Func[A-Z]|Occupancy|^[a-z]+(Get)?Kernel",
    "Modules": "Module|Library",
    "Memory": "Mem(?!Config)|Malloc|Free|Host(?!Func)|Pointer|Symbol|Channel",
    "Streams": "^[a-z]+Stream|HostFunc",
    "Contexts": "Ctx",
    "Devices": "",
}


def symbols(library):
    """Each exported function, as name or name@@version, and whether it is implemented."""
    listing = subprocess.run(
        ["nm", "-D", "--defined-only", library], capture_output=True, text=True, check=True
    )
    rows = (line.split() for line in listing.stdout.splitlines())
    return {name: kind == "T" for _, kind, name in rows if kind in "TW"}


def implemented(folder, files):
    names = (name for file in files for name, is_real in symbols(folder / file).items() if is_real)
    plain = {re.sub(r"(_v\d|R0\d00)?(_ptsz|_ptds|_spt)?(@.*)?$", "", name) for name in names}
    return {name for name in plain if not name.startswith("_Z")} - {
        "cuGetExportTable",
        "hipApiName",
        "hipGetCmdName",
    }


def table(folder):
    cells = {area: {library: [] for library in LIBRARIES} for area in AREAS}
    for library, files in LIBRARIES.items():
        for name in sorted(implemented(folder, files)):
            area = next(area for area, pattern in AREAS.items() if re.search(pattern, name))
            cells[area][library].append(name)
    lines = ["| Area | " + " | ".join(LIBRARIES) + " |", "|---" * (len(LIBRARIES) + 1) + "|"]
    for area in sorted(AREAS):
        lines.append(
            f"| {area} | " + " | ".join(" ".join(f"`{n}`" for n in c) for c in cells[area].values()) + " |"
        )
    return "\n".join(lines) + "\n"


if __name__ == "__main__":
    print(table(Path(sys.argv[1])), end="")
