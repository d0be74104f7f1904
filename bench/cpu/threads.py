"""How much faster the kernels that have barriers run on all processors than on one."""

import argparse
import os
import re
import sys
import tempfile
from pathlib import Path

from compare import Timer, coload_peers, opencl_source, print_table

ROUNDS, SECONDS = 4, 0.1


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("build", type=Path, help="a build folder configured with -DCOLOAD_BENCH=ON")
    folder = parser.parse_args().build / "bench/cpu"
    timer, peer = Timer(folder / "cpu_timer"), coload_peers(folder)[0]
    kernels = re.findall(r"^KERNEL (\w+)(.*?)^}", opencl_source(), re.MULTILINE | re.DOTALL)
    names = [name for name, body in kernels if "SYNC" in body]
    count = len(os.sched_getaffinity(0))
    times = {threads: dict.fromkeys(names, float("inf")) for threads in (1, count)}
    with tempfile.TemporaryDirectory() as cache:
        for threads in [*times] * ROUNDS:
            peer.environment["COLOAD_CPU_THREADS"] = str(threads)
            for name, timing in timer.run(peer, peer.all_kernels, Path(cache), SECONDS, names).items():
                times[threads][name] = min(times[threads][name], timing.least)
    columns = {f"on {threads}": column for threads, column in times.items()}
    columns["speed-up"] = {name: times[1][name] / times[count][name] for name in names}
    print_table("threads, ms", {name: name for name in names}, columns, sums_up=True)
    return int(timer.failed)


if __name__ == "__main__":
    sys.exit(main())
