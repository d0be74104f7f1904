"""The samples in docs/api.md and docs/cli.md do what those pages say."""

import os
import re
import shlex
import shutil
import subprocess
import unittest
from pathlib import Path

from program import PTX, ProgramTest

ROOT = Path(__file__).resolve().parents[2]


def sample(page, language):
    return re.search(rf"```{language}\n(.*?)```", (ROOT / "docs" / page).read_text(), re.DOTALL)[1]


class Samples(ProgramTest):
    def setUp(self):
        super().setUp()
        shutil.copy(PTX, self.folder / "vector_add.ptx")

    def test_the_c_program(self):
        (self.folder / "sample.c").write_text(sample("api.md", "c"))
        library = Path(os.environ["COLOAD"]).parent
        flags = ["-std=c99", "-pedantic", "-Wall", "-Wextra", "-Werror", f"-I{ROOT}/include"]
        flags += [f"-fsanitize={kind}" for kind in os.environ["SANITIZE"].split()]
        link = [f"-L{library}", f"-Wl,-rpath,{library}", "-lcoload"]
        subprocess.run([os.environ["CC"], *flags, "sample.c", *link], cwd=self.folder, check=True)
        printed = subprocess.check_output(["./a.out"], cwd=self.folder, env=self.environment, text=True)
        self.assertEqual(printed, "2 4 6\n")

    def test_the_command(self):
        command, output = sample("cli.md", "console").split("\n", 1)
        self.assertEqual(self.coload(*shlex.split(command)[2:]).stdout, output)


if __name__ == "__main__":
    unittest.main()
