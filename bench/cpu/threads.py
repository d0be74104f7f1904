"""How much faster the kernels that have barriers run on all processors than on one, and their floors too."""

import argparse
import itertools
import os
import re
import sys
import tempfile
from pathlib import Path

from compare import Peer, Timer, coload_peers, opencl_source, print_table

ROUNDS, SECONDS = 4, 0.1


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("build", type=Path, help="a build folder configured with -DCOLOAD_BENCH=ON")
    folder = parser.parse_args().build / "bench/cpu"
    timer, peer = Timer(folder / "cpu_timer"), coload_peers(folder)[0]
    kernels = re.findall(r"^KERNEL (\w+)(.*?)^}", opencl_source(), re.MULTILINE | re.DOTALL)
    names = [name for name, body in kernels if "SYNC" in body]
    count = len(os.sched_getaffinity(0))
    floor = Peer("floor", "plain C", "floor", folder, folder)
    times = {(who.name, n): dict.fromkeys(names, float("inf")) for who in (peer, floor) for n in (1, count)}
    with tempfile.TemporaryDirectory() as cache:
        for _, who, threads in itertools.product(range(ROUNDS), (peer, floor), (1, count)):
            who.environment |= dict.fromkeys(["COLOAD_CPU_THREADS", "OMP_NUM_THREADS"], str(threads))
            least = times[who.name, threads]
            for name, timing in timer.run(who, who.all_kernels, Path(cache), SECONDS, names).items():
                least[name] = min(least[name], timing.least)
    columns = {f"on {threads}": times[peer.name, threads] for threads in (1, count)}
    for title, who in (("speed-up", peer), ("the floor's", floor)):
        columns[title] = {name: times[who.name, 1][name] / times[who.name, count][name] for name in names}
    print_table("threads, ms", {name: name for name in names}, columns, sums_up=True)
    return int(timer.failed)


if __name__ == "__main__":
    sys.exit(main())
