"""Usage: compilers.py FOLDER

Times the bench kernels from `coload build` against nvcc's, on an NVIDIA GPU. FOLDER is bench/cpu in the build
tree. Every result is checked first, and the driver compiles both sides' PTX.
"""

import statistics
import subprocess
import sys
from pathlib import Path

SECONDS_EACH = "0.1"
CONTENDERS = [
    ("C", "core.c.bundle", "core"),
    ("CUDA", "all.cu.bundle", "core"),
    ("CUDA", "all.cu.bundle", "more"),
]


def timer(folder: Path, *words: str) -> list[list[str]]:
    printed = subprocess.check_output([folder / "cpu_timer", *words], cwd=folder, text=True)
    return [line.split() for line in printed.splitlines()]


def medians(folder: Path, file: str, cases: list[str]) -> list[float]:
    return [float(row[3]) for row in timer(folder, "gpu", file, SECONDS_EACH, *cases)]


def main() -> None:
    folder = Path(sys.argv[1]).resolve()
    for language, file, suite in CONTENDERS:
        cases = [name for name, its_suite in timer(folder, "cases") if its_suite == suite]
        pairs = list(zip(medians(folder, file, cases), medians(folder, "all.nvcc.ptx", cases)))
        print(f"\nThe {suite} kernels as {language}: ms a batch from coload build and nvcc, and their ratio")
        for name, (ours, theirs) in zip(cases, pairs):
            print(f"{name:16}{ours:9.3f}{theirs:9.3f}{ours / theirs:7.2f}")
        print(
            f"{'geometric mean':34}{statistics.geometric_mean(ours / theirs for ours, theirs in pairs):7.2f}"
        )


if __name__ == "__main__":
    main()
