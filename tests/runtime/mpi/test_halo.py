"""The halo example ($EXAMPLES/halo) on Open MPI, with all ranks on this machine."""

import os
import re
import shutil
import subprocess
import sys
import tempfile
import unittest
from pathlib import Path

EXAMPLES = Path(os.environ["EXAMPLES"])
SETTINGS = {
    "COLOAD_DEVICE": "cpu",
    "COLOAD_CPU_DEVICES": "4",
    "OMPI_ALLOW_RUN_AS_ROOT": "1",
    "OMPI_ALLOW_RUN_AS_ROOT_CONFIRM": "1",
    "OMPI_MCA_pml": "ob1",
    "OMPI_MCA_btl": "self,vader",  # shared memory, and no network
    "OMPI_MCA_btl_vader_single_copy_mechanism": "none",  # containers forbid the others
    "OMPI_MCA_plm": "isolated",  # needs no ssh
    "OMPI_MCA_mpi_yield_when_idle": "1",
    "ASAN_OPTIONS": "detect_leaks=0",  # Open MPI leaks
}


class HaloTest(unittest.TestCase):
    def run_halo(self, ranks, cache, tier):
        """The line with the result, and each rank's device and threads."""
        command = [
            "mpirun",
            "--oversubscribe",
            "--bind-to",
            "none",
            "-n",
            str(ranks),
            "./halo",
            "halo.bundle",
        ]
        environment = os.environ | SETTINGS | {"COLOAD_CACHE_DIR": cache, "COLOAD_CPU_TIER": tier}
        done = subprocess.run(
            command, cwd=EXAMPLES, env=environment, capture_output=True, text=True, timeout=300
        )
        self.assertEqual(done.returncode, 0, done.stdout + done.stderr)
        result = re.search(r"total heat .*: 60900 of 60900 cells are correct", done.stdout)
        self.assertTrue(result, done.stdout)
        places = sorted(re.findall(r"rank (\d) uses (\S+), multiprocessors: (\d+)", done.stdout))
        return result[0], [device for _, device, _ in places], sum(int(threads) for _, _, threads in places)

    def test_four_ranks_on_a_cold_cache_agree_with_one(self):
        # Bytecode is one entry, and machine code two. Left to choose, a kernel may reach either or both.
        for tier, entries in {"0": (1, 2, 3), "1": (1,), "2": (2,)}.items():
            with self.subTest(tier=tier), tempfile.TemporaryDirectory() as cache:
                shared_result, devices, shared_threads = self.run_halo(4, cache, tier)
                self.assertIn(len(list(Path(cache).rglob("*.coload"))), entries)
                result, _, threads = self.run_halo(1, cache, tier)
                self.assertEqual(shared_result, result)
                self.assertEqual(devices, ["cpu:0", "cpu:1", "cpu:2", "cpu:3"])
                self.assertEqual(shared_threads, max(threads, 4))

    def test_the_library_does_not_link_mpi(self):
        libraries = subprocess.check_output(["ldd", os.environ["COLOAD"]], text=True)
        self.assertIn("libcoload", libraries)
        self.assertNotIn("libmpi", libraries)


if __name__ == "__main__":
    if not shutil.which("mpirun") or not (EXAMPLES / "halo").exists():
        sys.exit("this needs Open MPI, and a build with -DCOLOAD_EXAMPLES=ON")
    unittest.main()
