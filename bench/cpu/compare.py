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
SUITES = ("core", "more", "kinds", "unseen")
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
    files = {"nvcc": ("ptx", "ptx"), "gfx942": ("bundle", "hsaco"), "gfx1201": ("bundle", "hsaco")}
    return [
        Peer(name, "coload", "coload", folder / f"all.{name}.{every}", folder / f"first.{name}.{first}")
        for name, (every, first) in files.items()
    ]


def opencl_source() -> str:
    return "".join((KERNELS / f"{suite}.h").read_text() for suite in SUITES)


def opencl_peers(timer: Timer, prefixes: list[Path], scratch: Path) -> list[Peer]:
    source = scratch / "all.cl"
    source.write_text(opencl_source())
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
    cases = [name for name in cases if peer.name != "floor" or name not in ("first", "empty")]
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


def quotients(above: Peer, below: Peer) -> dict[str, float]:
    return {row: above.times[row] / below.times[row] for row in above.times.keys() & below.times.keys()}


def print_table(
    title: str, rows: dict[str, str], columns: dict[str, dict[str, float]], sums_up: bool
) -> None:
    """A mean is left out unless it covers every row."""
    table = [[title, *columns]]
    for row, label in rows.items():
        table.append(
            [label] + [f"{values[row]:.2f}" if row in values else "-" for values in columns.values()]
        )
    if sums_up:
        whole = [
            [values[row] for row in rows] if rows.keys() <= values.keys() else []
            for values in columns.values()
        ]
        table.append(
            ["geometric mean"] + [f"{statistics.geometric_mean(x):.2f}" if x else "-" for x in whole]
        )
        table.append(["most"] + [f"{max(x):.2f}" if x else "-" for x in whole])
    widths = [max(map(len, column)) for column in zip(*table)]
    print()
    for line in table:
        print(line[0].ljust(widths[0]), *(cell.rjust(width + 1) for cell, width in zip(line[1:], widths[1:])))


def report(suites: dict[str, str], peers: list[Peer]) -> None:
    """Times, then coload's over Intel's, and last the share of coload's that no code could avoid."""
    named = {peer.name: peer for peer in peers}
    ours = [peer for peer in peers if peer.selector == "coload"]
    columns = {peer.name: peer.times for peer in peers}
    if "Intel" in named:
        columns |= {f"{peer.name}/Intel": quotients(peer, named["Intel"]) for peer in ours}
    if "floor" in named and ours:
        columns[f"floor/{ours[0].name}"] = quotients(named["floor"], ours[0])
    for peer in peers:
        print(f"{peer.name}: {peer.description}")
    print(f"Cores: {len(os.sched_getaffinity(0))}")
    for suite in SUITES:
        rows = {name: name for name in suites if suites[name] == suite}
        if rows:
            print_table(f"{suite}.h, ms", rows, columns, sums_up=True)
    rows = {row: label for row, label in OVERHEADS.items() if any(row in peer.times for peer in peers)}
    if rows:
        print_table("overheads", rows, columns, sums_up=False)


def parse_options() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("build", type=Path, help="a build folder configured with -DCOLOAD_BENCH=ON")
    parser.add_argument(
        "cases", nargs="*", help=f"kernels, or the suites {', '.join(SUITES)} and overhead (default: all)"
    )
    parser.add_argument("--peer", action="append", help="only peers with this in their name; may be repeated")
    parser.add_argument("--cores", type=int, help="run on this many cores")
    parser.add_argument("--seconds", type=float, default=0.15, help="to spend repeating each kernel")
    parser.add_argument("--rounds", type=int, default=4, help="go through the peers this many times")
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
        found.append(Peer("floor", "memory's bandwidth, or peak arithmetic", "floor", folder, folder))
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
