"""The Python in the manual, and the examples, run."""

import re
import runpy
import shutil
from pathlib import Path

import pytest

pytestmark = pytest.mark.filterwarnings("default::steinfit.SteinfitWarning")


@pytest.mark.parametrize("page", ["README.md", "docs/tutorial.md", "docs/python.md"])
def test_a_pages_python_runs(page, tmp_path, monkeypatch):
    blocks = re.findall(r"```python\n(.*?)```", Path(page).read_text(), re.DOTALL)
    shutil.copytree("examples/data", tmp_path / "examples/data")
    monkeypatch.chdir(tmp_path)
    names = {}
    exec("\n".join(blocks), names)
    assert names["fit"].bse.notna().any()


def test_the_jax_example_recovers_its_model():
    pytest.importorskip("jax")
    estimate, truth = runpy.run_path("examples/jax_minimum_ksd.py")["main"]()
    # Its standard errors are at most 0.07.
    assert estimate == pytest.approx(truth, abs=4 * 0.07)
