"""How long a first result takes with an empty cache, over ptxas's processor time for the same PTX.

That is about what NVIDIA's driver would spend on it. The programs are long kernels, and then suite.cu.
"""

from __future__ import annotations

import argparse
import contextlib
import os
import resource
import statistics
import subprocess
import tempfile
import time
from pathlib import Path

from scaling import STEPS, module

PATIENCE = 20  # seconds, after which ptxas is stopped and counts as done


def measure(*command: str | Path, patience: float | None = None, **variables: str) -> tuple[float, float]:
    """The seconds that it takes, by the clock and of processors."""
    start, before = time.perf_counter(), resource.getrusage(resource.RUSAGE_CHILDREN)
    with contextlib.suppress(subprocess.TimeoutExpired):
        subprocess.run(
            command, env=os.environ | variables, stdout=subprocess.DEVNULL, timeout=patience, check=True
        )
    after = resource.getrusage(resource.RUSAGE_CHILDREN)
    return time.perf_counter() - start, after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime


def assemble(nvcc: Path, ptx: Path, patience: float | None = None) -> float:
    ptxas = nvcc.resolve().with_name("ptxas")
    return measure(ptxas, "-arch=sm_80", ptx, "-o", ptx.with_suffix(".cubin"), patience=patience)[1]


def long_kernels(coload: str, nvcc: Path, folder: Path) -> None:
    print(f"{'steps of':16}{'count':>8}{'ms':>8}{'ptxas':>8}{'ratio':>8}")
    ptx, ratios = folder / "kernel.ptx", []
    command = [coload, "run", str(ptx), "k0", "--device=cpu", "--block=64", "out:u32:65536", "i32:1"]
    for name, step in STEPS.items():
        for count in (500, 2500):
            ptx.write_text(module(step, count, 1))
            ours, theirs = measure(*command, COLOAD_CACHE="0")[0], assemble(nvcc, ptx, PATIENCE)
            ratios.append(ours / theirs)
            print(f"{name:16}{count:8}{1e3 * ours:8.0f}{1e3 * theirs:8.0f}{ratios[-1]:8.2f}")
    print(f"geometric mean {statistics.geometric_mean(ratios):.2f}; most {max(ratios):.2f}")


def test_suite(coload: str, nvcc: Path, folder: Path) -> None:
    compiling: list[str | Path] = [nvcc, "-O1", "-arch=compute_80", Path(__file__).with_name("suite.cu")]
    measure(*compiling, f"-L{nvcc.resolve().parents[1] / 'lib'}", "-o", folder / "suite")
    measure(*compiling, "-ptx", "-o", folder / "suite.ptx")
    theirs = assemble(nvcc, folder / "suite.ptx")
    print(f"\n{'suite.cu':32}{'s':>8}{'of CPU':>8}{'/ptxas':>8}\n{'ptxas':32}{'':8}{theirs:8.2f}")
    for tier, title in ("0", "default"), ("2", "machine code alone"):
        variables = {"COLOAD_CPU_TIER": tier, "COLOAD_CACHE_DIR": str(folder / tier)}
        for cache in "cold", "warm":
            clock, processors = measure(coload, "exec", folder / "suite", patience=None, **variables)
            print(f"{f'{title}, {cache}':32}{clock:8.2f}{processors:8.2f}{clock / theirs:8.2f}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("coload")
    parser.add_argument("nvcc", type=Path)
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        long_kernels(options.coload, options.nvcc, Path(folder))
        test_suite(options.coload, options.nvcc, Path(folder))


if __name__ == "__main__":
    main()
