"""The Python in the manual, and the examples, run."""

import doctest
import re
import runpy
import shutil
from pathlib import Path

import pytest
import steinfit

pytestmark = pytest.mark.filterwarnings("default::steinfit.SteinfitWarning")

ROOT = Path(__file__).parents[2]
BLOCK = re.compile(r"^```python\n(.*?)^```", re.DOTALL | re.MULTILINE)
PAGES = [
    it for it in [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))] if BLOCK.search(it.read_text("utf-8"))
]


def test_pages_are_found():
    assert {"python.md", "tutorial.md"} <= {it.name for it in PAGES}


@pytest.mark.parametrize("page", PAGES, ids=lambda it: it.name)
def test_a_pages_python_runs(page, tmp_path, monkeypatch):
    """A page's blocks run in order, and each can use the names of those before it."""
    shutil.copytree("examples/data", tmp_path / "examples/data")
    monkeypatch.chdir(tmp_path)
    names = {}
    exec("\n".join(BLOCK.findall(page.read_text("utf-8"))), names)
    assert all(it.bse.notna().any() for it in names.values() if isinstance(it, steinfit.Fit))


def test_the_docstrings_examples_hold():
    failed, attempted = doctest.testmod(steinfit)
    assert failed == 0 < attempted


def test_the_jax_example_recovers_its_model():
    pytest.importorskip("jax")
    estimate, truth = runpy.run_path("examples/jax_minimum_ksd.py")["main"]()
    # Its standard errors are at most 0.07.
    assert estimate == pytest.approx(truth, abs=4 * 0.07)
