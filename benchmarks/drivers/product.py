"""steinfit as a contender: the whole command, or the library on rows that are already in memory."""

import json
import os
import subprocess
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import numpy as np

from .measure import Array, Contender, Result


def binary(name: str) -> Path:
    return Path(os.environ["CARGO_TARGET_DIR"]) / "release" / name


def fit_command(data: Path, *flags: str, verb: str = "fit") -> Contender:
    """`steinfit fit`, from start to exit. Its values are a row of estimates and a row of standard errors."""
    launcher = [sys.executable, "-I", "-S", str(Path(__file__).with_name("launcher.py"))]
    command = [*launcher, str(binary("steinfit")), verb, str(data), *flags, "--json", "--quiet"]

    def run() -> Result:
        output = subprocess.run(command, stdout=subprocess.PIPE, text=True, check=True).stdout
        fit, usage = output.rstrip().rsplit("\n", 1)
        seconds, peak_bytes = map(float, usage.split())
        free = [it for it in json.loads(fit)["parameters"] if not it["fixed"]]
        values = np.array([[it[field] for it in free] for field in ("estimate", "std_error")], np.float64)
        return Result(seconds, values, peak_bytes / 1e6)

    return run


@contextmanager
def library_job(job: str, rows: Array, folder: Path, *numbers: float) -> Iterator[Contender]:
    """One of the jobs in src/main.rs, in a process that sleeps between its turns."""
    path = folder / "rows.f64"
    columns = rows.reshape(len(rows), -1).T
    columns.astype("<f8").tofile(path)
    command = [str(binary("steinfit-benchmarks")), job, str(path), str(len(columns)), *map(str, numbers)]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True) as worker:

        def run() -> Result:
            assert worker.stdin and worker.stdout
            print(file=worker.stdin, flush=True)
            if not (line := worker.stdout.readline()):
                raise SystemExit(f"the job {job} failed")
            answer = json.loads(line)
            return Result(answer["seconds"], np.array(answer["values"], np.float64))

        yield run
