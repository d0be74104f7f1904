"""Installs the package with pip, from the repository's HEAD."""

import os
import subprocess
import tempfile
import venv
from pathlib import Path

with tempfile.TemporaryDirectory() as folder:
    venv.create(folder, with_pip=True)
    programs = Path(folder, "bin")
    repository = Path(__file__).resolve().parents[2].as_uri()
    subprocess.run([programs / "pip", "install", "--quiet", "numpy", f"git+{repository}"], check=True)
    subprocess.run([programs / "python", "-I", Path(__file__).with_name("test_python.py")], check=True)
    words = ["run", os.environ["KERNELS"], "plain", "--device", "cpu", "out:f32:1", "i32:3", "f32:2"]
    assert subprocess.check_output([programs / "coload", *words], text=True) == "6\n"
