"""Times GPU kernels on coload's CPU device and on each OpenCL CPU platform, and prints the ratios.

Each peer runs in processes of its own, so that its idle threads disturb no other. docs/performance.md
describes the method.
"""

from __future__ import annotations

import argparse
import json
import os
import statistics
import subprocess
import sys
import tempfile
from dataclasses import dataclass, field
from pathlib import Path

KERNELS = Path(__file__).parent / "kernels"
FIRST_RESULT_RUNS = 3
OVERHEADS = {
    "empty": "empty launch and wait, us",
    "cold": "first result, cold cache, ms",
    "warm": "first result, warm cache, ms",
}


@dataclass
class Peer:
    name: str
    description: str
    selector: str  # the timer's first argument
    all_kernels: Path
    first_kernel: Path
    environment: dict[str, str] = field(default_factory=dict)
    times: dict[str, float] = field(default_factory=dict)

    def note(self, row: str, time: float) -> None:
        self.times[row] = min(time, self.times.get(row, time))


@dataclass
class Timing:
    first_result: float
    least: float
    median: float
    least_processor: float


class Timer:
    """The cpu_timer program."""

    def __init__(self, program: Path) -> None:
        self.program = program
        self.failed = False

    def lines(self, arguments: list[str], environment: dict[str, str]) -> list[str]:
        done = subprocess.run(
            [self.program, *arguments],
            env=os.environ | environment,
            capture_output=True,
            text=True,
            check=False,
        )
        if done.returncode != 0:
            self.failed = True
            print(
                f"{' '.join(arguments[:2])}: status {done.returncode}: {done.stderr.strip()}", file=sys.stderr
            )
        return done.stdout.splitlines()

    def run(self, peer: Peer, file: Path, cache: Path, seconds: float, cases: list[str]) -> dict[str, Timing]:
        """Leaves out the cases that fail, each of which ends a process."""
        environment = peer.environment | {"COLOAD_CACHE_DIR": str(cache), "POCL_CACHE_DIR": str(cache)}
        timings: dict[str, Timing] = {}
        while cases:
            lines = self.lines([peer.selector, str(file), str(seconds), *cases], environment)
            for name, *times in map(str.split, lines):
                timings[name] = Timing(*map(float, times))
            cases = cases[len(lines) + 1 :]
        return timings


def coload_peers(folder: Path) -> list[Peer]:
    peers = []
    for compiler in ("clang", "nvcc"):
        kernels, first = folder / f"all.{compiler}.ptx", folder / f"first.{compiler}.ptx"
        if kernels.exists():
            peers.append(Peer(f"coload/{compiler}", f"PTX from {compiler}", "coload", kernels, first))
    for target in ("gfx942", "gfx1201"):
        kernels, first = folder / f"all.{target}.hsaco", folder / f"first.{target}.hsaco"
        peers.append(Peer(f"coload/{target}", f"AMD code for {target}", "coload", kernels, first))
    return peers


def opencl_peers(timer: Timer, prefixes: list[Path], scratch: Path) -> list[Peer]:
    source = scratch / "all.cl"
    source.write_text((KERNELS / "core.h").read_text() + (KERNELS / "more.h").read_text())
    environments: list[dict[str, str]] = [{}]
    for prefix in prefixes:
        vendors = prefix / "etc/OpenCL/vendors"
        if not vendors.is_dir():
            sys.exit(f"{prefix} has no OpenCL runtime: {vendors} does not exist")
        environments.append({"OCL_ICD_VENDORS": str(vendors), "LD_LIBRARY_PATH": str(prefix / "lib")})
    peers: dict[str, Peer] = {}
    for environment in environments:
        for line in timer.lines(["platforms"], environment):
            index, description = line.split(" ", 1)
            name = (
                "PoCL" if description.startswith("Portable") else description.split()[0].removesuffix("(R)")
            )
            peers.setdefault(
                description, Peer(name, description, index, source, KERNELS / "first.h", environment)
            )
    return list(peers.values())


def measure(timer: Timer, peer: Peer, cases: list[str], options: argparse.Namespace, scratch: Path) -> None:
    repeated = [name for name in cases if name != "first"]
    for name, timing in timer.run(
        peer, peer.all_kernels, scratch / "cache", options.seconds, repeated
    ).items():
        least = timing.least_processor if options.processor_time else timing.least
        peer.note(name, timing.median * 1000 if name == "empty" else least)
    for _ in range(FIRST_RESULT_RUNS if "first" in cases else 0):
        cache = Path(tempfile.mkdtemp(dir=scratch))
        for row in ("cold", "warm"):
            for timing in timer.run(peer, peer.first_kernel, cache, 0, ["first"]).values():
                peer.note(row, timing.first_result)


def print_table(title: str, rows: dict[str, str], peers: list[Peer], with_mean: bool) -> None:
    """Times, then each other time over each from PTX. A mean is left out unless it covers every row."""
    ours = [peer for peer in peers if peer.all_kernels.suffix == ".ptx"]
    pairs = [(other, own) for other in peers if other not in ours for own in ours]
    columns = [(peer.name, peer.times) for peer in peers]
    for other, own in pairs:
        ratios = {row: other.times[row] / own.times[row] for row in other.times.keys() & own.times.keys()}
        columns.append((f"vs {other.name.removeprefix('coload/')}{own.name.removeprefix('coload')}", ratios))
    table = [[title] + [heading for heading, _ in columns]]
    for row, label in rows.items():
        table.append([label] + [f"{values[row]:.2f}" if row in values else "-" for _, values in columns])
    if with_mean:
        table.append(["geometric mean"])
        for _, values in columns:
            complete = rows.keys() <= values.keys()
            table[-1].append(
                f"{statistics.geometric_mean(values[row] for row in rows):.2f}" if complete else "-"
            )
    widths = [max(map(len, column)) for column in zip(*table)]
    print()
    for line in table:
        print(line[0].ljust(widths[0]), *(cell.rjust(width + 1) for cell, width in zip(line[1:], widths[1:])))


def report(suites: dict[str, str], peers: list[Peer]) -> None:
    for peer in peers:
        print(f"{peer.name}: {peer.description}")
    print(f"Cores: {len(os.sched_getaffinity(0))}")
    print("'vs' is that peer's time over coload's from PTX: above 1, that is faster.")
    for suite in ("core", "more"):
        rows = {name: name for name in suites if suites[name] == suite}
        if rows:
            print_table(f"{suite}.h, ms", rows, peers, with_mean=True)
    rows = {row: label for row, label in OVERHEADS.items() if any(row in peer.times for peer in peers)}
    if rows:
        print_table("overheads", rows, peers, with_mean=False)


def parse_options() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("build", type=Path, help="a build folder configured with -DCOLOAD_BENCH=ON")
    parser.add_argument(
        "cases", nargs="*", help="kernels, or the suites core, more and overhead (default: all)"
    )
    parser.add_argument("--peer", action="append", help="only peers with this in their name; may be repeated")
    parser.add_argument("--cores", type=int, help="run on this many cores")
    parser.add_argument("--seconds", type=float, default=0.3, help="to spend repeating each kernel")
    parser.add_argument("--rounds", type=int, default=1, help="go through the peers this many times")
    parser.add_argument(
        "--processor-time",
        action="store_true",
        help="count CPU time; with --cores 1, steadier on a busy machine",
    )
    parser.add_argument(
        "--opencl-prefix",
        action="append",
        type=Path,
        default=[],
        help="a conda environment with an OpenCL runtime",
    )
    parser.add_argument("--json", action="store_true", help="print the times alone, by peer")
    return parser.parse_intermixed_args()


def main() -> int:
    options = parse_options()
    folder = options.build / "bench/cpu"
    timer = Timer(folder / "cpu_timer")
    if not timer.program.exists():
        sys.exit(f"{timer.program} does not exist; `make bench` builds it")
    suites = dict(line.split() for line in timer.lines(["cases"], {}))
    for unknown in set(options.cases) - suites.keys() - set(suites.values()):
        sys.exit(f"there is no case '{unknown}'; choose from {', '.join(suites)}")
    if options.cases:
        suites = {name: suite for name, suite in suites.items() if {name, suite} & set(options.cases)}
    if options.cores:
        os.sched_setaffinity(0, sorted(os.sched_getaffinity(0))[: options.cores])
    # PoCL counts the machine's cores, not the process's.
    os.environ["POCL_MAX_PTHREAD_COUNT"] = str(len(os.sched_getaffinity(0)))
    conda = os.environ.get("CONDA_PREFIX")
    if conda and Path(conda, "etc/OpenCL/vendors").is_dir():
        options.opencl_prefix.append(Path(conda))

    with tempfile.TemporaryDirectory() as scratch:
        found = coload_peers(folder) + opencl_peers(timer, options.opencl_prefix, Path(scratch))
        peers = [
            peer for peer in found if any(word.lower() in peer.name.lower() for word in options.peer or [""])
        ]
        if not peers:
            sys.exit(f"no peer has such a name; found {', '.join(peer.name for peer in found)}")
        for peer in peers * options.rounds:
            measure(timer, peer, list(suites), options, Path(scratch))
    if options.json:
        print(json.dumps({peer.name: peer.times for peer in peers}, indent=2))
    else:
        report(suites, peers)
    return 1 if timer.failed else 0


if __name__ == "__main__":
    sys.exit(main())
