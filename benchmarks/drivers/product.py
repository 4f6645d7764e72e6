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


def launch(*words: object) -> tuple[str, Result]:
    """What a program prints, and its time and memory from start to exit."""
    launcher = [sys.executable, "-I", "-S", str(Path(__file__).with_name("launcher.py"))]
    done = subprocess.run([*launcher, *map(str, words)], stdout=subprocess.PIPE, text=True, check=True)
    output, _, usage = done.stdout.rstrip().rpartition("\n")
    seconds, peak_bytes = map(float, usage.split())
    return output, Result(seconds, np.empty(0), peak_bytes / 1e6)


def command(*words: object) -> Contender:
    """Any of steinfit's commands. It has no values."""
    return lambda: launch(binary("steinfit"), *words, "--quiet")[1]


def fit_command(data: Path, *flags: str, verb: str = "fit") -> Contender:
    """Its values are a row of estimates and a row of standard errors."""

    def run() -> Result:
        fit, usage = launch(binary("steinfit"), verb, data, *flags, "--json", "--quiet")
        free = [it for it in json.loads(fit)["parameters"] if not it["fixed"]]
        values = np.array([[it[field] for it in free] for field in ("estimate", "std_error")], np.float64)
        return Result(usage.seconds, values, usage.peak_mb)

    return run


@contextmanager
def library_job(job: str, rows: Array, folder: Path, *numbers: float) -> Iterator[Contender]:
    """One of the jobs in src/main.rs, in a process that sleeps between its turns."""
    path = folder / f"{job}.f64"
    columns = rows.reshape(len(rows), -1).T
    columns.astype("<f8").tofile(path)
    words = [str(binary("steinfit-benchmarks")), job, str(path), str(len(columns)), *map(str, numbers)]
    with subprocess.Popen(words, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True) as worker:

        def run() -> Result:
            assert worker.stdin and worker.stdout
            print(file=worker.stdin, flush=True)
            if not (line := worker.stdout.readline()):
                raise SystemExit(f"the job {job} failed")
            answer = json.loads(line)
            return Result(answer["seconds"], np.array(answer["values"], np.float64))

        yield run
