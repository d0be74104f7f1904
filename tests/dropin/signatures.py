"""Checks that each parameter in calls.def has the size that the vendor's header gives it.

Usage: signatures.py CLANG CUDA_HEADERS HIP_HEADERS
"""

import re
import subprocess
import sys
from pathlib import Path

CORE = Path(__file__).resolve().parents[2] / "src/dropin"

# For each column of the table, the headers' folder among the arguments and the header.
COLUMNS = [(2, "cuda_runtime_api.h"), (2, "cuda.h"), (3, "hip/hip_runtime_api.h")]

ROWS = f"""
#define CALL(runtime, driver, hip, action, ...) ROW runtime driver hip __VA_ARGS__
#define EARLY CALL
#define BARE(...)
#include "{CORE}/front/calls.def"
"""

# The table may leave out parameters at the end.
AGREES = """
template <class... Ours> struct ours {
    template <class Result, class... Theirs> static constexpr bool agree(Result (*)(Theirs...)) {
        constexpr size_t left[] = {sizeof(Ours)...}, right[] = {sizeof(Theirs)...};
        for (size_t i = 0; i < sizeof...(Ours); i++)
            if (i >= sizeof...(Theirs) || left[i] != right[i])
                return false;
        return true;
    }
};
"""


def compile_text(text, *flags):
    command = [sys.argv[1], "-w", "-D__HIP_PLATFORM_AMD__", "-D__HIP_DISABLE_CPP_FUNCTIONS__", *flags, "-"]
    return subprocess.run(command, input=text, stdout=subprocess.PIPE, text=True, check=True).stdout


def main():
    if not all(Path(sys.argv[argument], header).exists() for argument, header in COLUMNS):
        print("skipped: the CUDA 13 or HIP 7 headers are not installed")
        return 77
    rows = compile_text(ROWS, "-E", "-P", "-x", "c").split("ROW ")[1:]
    for column, (argument, header) in enumerate(COLUMNS):
        search = f"-I{sys.argv[argument]}"
        # Read as C, the header has neither overloads nor default arguments; and it has renamed its own calls.
        declarations = compile_text(f"#include <{header}>", "-E", "-P", "-x", "c", search)
        declared = dict(
            re.findall(r"(?:cudaError_t|CUresult|hipError_t)\s+(\w+)\s*\(([^;{]*)\)\s*;", declarations)
        )
        checks = []
        for row in rows:
            name, types = row.split()[column], ", ".join(re.findall(r"\(([^(),]+),", row))
            if name in declared:
                theirs = f"(int (*)({declared[name]})) nullptr"
                checks.append(f'static_assert(ours<{types}>::agree({theirs}), "{name}");')
        print(f"{header}: {len(checks)} calls")
        source = "\n".join([f'#include <{header}>\n#include "{CORE}/core/core.h"', AGREES, *checks])
        compile_text(source, "-fsyntax-only", "-std=c++17", "-x", "c++", search)
        if len(checks) < 100:
            return 1
    return 0


if __name__ == "__main__":
    sys.exit(main())
