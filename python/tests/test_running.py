"""The GIL, Ctrl-C, forks and the import."""

import subprocess
import sys

import pytest


def output(script):
    return subprocess.check_output([sys.executable, "-c", script], text=True, timeout=120).strip()


def test_another_thread_runs_during_a_fit_and_can_interrupt_it():
    script = """
import os, signal, threading, numpy, steinfit
x = numpy.random.default_rng(0).standard_normal(2_000_000)
threading.Timer(0.5, os.kill, (os.getpid(), signal.SIGINT)).start()
try:
    steinfit.fit(x, model="normal", method="ksd", rank="exact")
except KeyboardInterrupt:
    print(steinfit.fit(x[:100], model="normal").n)
"""
    assert output(script) == "100"


@pytest.mark.parametrize(
    "work",
    [
        'steinfit.sample(10_000_000, formula="-dot(x, x)^2", columns=list("abcdefgh"))',
        'steinfit.fit(x, model="normal", method="ksd", rank="exact")',
        'steinfit.graph(x.reshape(-1, 500) > 0, model="ising", stability=1000)',
    ],
)
def test_no_work_goes_on_after_ctrl_c(work):
    script = f"""
import os, signal, threading, time, numpy, steinfit
x = numpy.random.default_rng(0).standard_normal(2_000_000)
threading.Timer(1, os.kill, (os.getpid(), signal.SIGINT)).start()
try:
    {work}
except KeyboardInterrupt:
    before = time.process_time()
    time.sleep(0.5)
    print(time.process_time() - before)
"""
    assert float(output(script)) < 0.1


def test_an_interrupted_training_raises_with_its_best_weights():
    script = """
import os, signal, threading, numpy, steinfit
x = numpy.random.default_rng(0).standard_normal((20_000, 4))
threading.Timer(1.5, os.kill, (os.getpid(), signal.SIGINT)).start()
try:
    steinfit.train(x, net="score", width=256, steps=1_000_000, quiet=True)
except KeyboardInterrupt as stop:
    print([it.code for it in stop.network.warnings], len(stop.network.predict(x[:3])))
"""
    assert "interrupted" in output(script)


def test_a_forked_process_can_fit():
    script = """
import multiprocessing, numpy, steinfit
def size(n):
    return steinfit.fit(numpy.arange(n), model="normal").n
size(50_000)
print(multiprocessing.get_context("fork").Pool(1).map(size, [60_000]))
"""
    assert output(script) == "[60000]"


def test_the_import_brings_in_no_large_package_but_numpy():
    assert output("import sys, steinfit; print({'pandas', 'dask', 'sklearn'} & set(sys.modules))") == "set()"
