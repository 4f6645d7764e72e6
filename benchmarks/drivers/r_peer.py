"""Packages of R as contenders, where R has them installed."""

import shutil
import subprocess
from pathlib import Path

import numpy as np

from .measure import Array, Contender, Result
from .product import launch


def is_installed(package: str) -> bool:
    probe = ["Rscript", "-e", f"library({package})"]
    if shutil.which("Rscript") and subprocess.run(probe, capture_output=True, check=False).returncode == 0:
        return True
    print(f"  R has no {package} here, so there is no ratio to it")
    return False


def script(name: str, x: Array, folder: Path, *arguments: object) -> Contender:
    """The script times itself, leaving out R's start. Its last line has the seconds, then any values."""
    path = folder / "rows.f64"
    x.T.astype("<f8").tofile(path)
    command = [shutil.which("Rscript"), Path(__file__).with_name(name), path, *x.shape, *arguments]

    def run() -> Result:
        output, usage = launch(*command)
        seconds, *values = map(float, output.splitlines()[-1].split())
        return Result(seconds, np.array(values), usage.peak_mb)

    return run
