"""The wheel's command ends as the Rust binary does, whose own tests try every output of every command."""

import os
import resource
import signal
import subprocess
import sys
import time
from pathlib import Path

import pytest
import steinfit

COMMAND = [sys.executable, "-m", "steinfit"]
STUDENT = Path(__file__).parents[2] / "examples/data/student.csv"
EARLIER = dict.fromkeys(["fit.json", "trace.csv", "fit.html"], "earlier")
FLAGS = [
    "--model",
    "normal",
    "--out",
    "fit.json",
    "--trace",
    "trace.csv",
    "--report",
    "fit.html",
    "--plots",
    "plots",
]


@pytest.fixture
def folder(tmp_path):
    for name, text in EARLIER.items():
        (tmp_path / name).write_text(text)
    return tmp_path


def contents(folder):
    return {it.name: it.is_file() and it.read_text() for it in folder.iterdir()}


def fit(folder, **how):
    return subprocess.run(
        [*COMMAND, "fit", STUDENT, *FLAGS], cwd=folder, stderr=subprocess.PIPE, text=True, **how
    )


def test_a_closed_pipe_ends_quietly_and_costs_no_file(folder):
    reader, writer = os.pipe()
    os.close(reader)
    with open(writer, "wb") as closed:
        helped = subprocess.run([*COMMAND, "--help"], stdout=closed, stderr=subprocess.PIPE, text=True)
        assert [(it.returncode, it.stderr) for it in (helped, fit(folder, stdout=closed))] == [(0, "")] * 2
        assert subprocess.run([*COMMAND, "fit"], stderr=closed).returncode == 2
    assert set(contents(folder)) == {*EARLIER, "plots"} and "earlier" not in contents(folder).values()


def test_no_file_takes_the_place_of_a_closed_standard_output(folder):
    done = subprocess.run(["sh", "-c", 'exec "$@" >&-', "sh", *COMMAND, "fit", STUDENT, *FLAGS], cwd=folder)
    assert done.returncode == 0 and steinfit.load(folder / "fit.json").n == 300
    assert (folder / "fit.html").read_text().rstrip().endswith("</html>")


def test_a_full_disk_leaves_the_folder_as_it_was(folder):
    # The fit and its trace are within this, and the report is not.
    done = fit(folder, preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (8192, 8192)))
    assert (done.returncode, contents(folder)) == (2, EARLIER) and "cannot write fit.html" in done.stderr


@pytest.mark.parametrize("sent", [signal.SIGINT, signal.SIGTERM])
def test_a_signal_leaves_the_folder_as_it_was(folder, sent):
    with subprocess.Popen([*COMMAND, "fit", "-", *FLAGS], cwd=folder, stdin=subprocess.PIPE) as waiting:
        while len(list(folder.glob(".steinfit-*"))) < len(EARLIER) and waiting.poll() is None:
            time.sleep(0.01)
        waiting.send_signal(sent)
        assert (waiting.wait(), contents(folder)) == (-sent, EARLIER)
