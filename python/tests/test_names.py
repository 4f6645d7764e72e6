"""The public names, which are permanent, and the words that messages use for them."""

import dataclasses
import inspect
import pickle
import pkgutil
import re
import subprocess
import sys

import pytest
import steinfit
from steinfit import _keywords
from steinfit.sklearn import DensityEstimator

STUDENT = "examples/data/student.csv"
RESULT = (
    "columns n warnings summary() to_json() save(path) plot(table) plots(table) report(path) sample(n) "
    "predict(table)"
)
ESTIMATES = "params bse pvalues conf_int()"
# With the arguments that may be given by position.
MEMBERS = {
    "Fit": f"{RESULT} {ESTIMATES} derived method objective trace cov_params() "
    "influence(table) test(table) loss(table)",
    "Graph": f"{RESULT} {ESTIMATES} edges path",
    "Network": f"{RESULT} loss_curve filters",
    "Test": "ksd2 p_value loss disagreements to_json()",
    "Discrepancy": "ksd2 p_value gradient",
    "Plot": "title caption svg png save(path)",
}
FUNCTIONS = "fit(table) graph(table) train(table) sample(n) load(path) ksd(points,scores) models()"
EXCEPTIONS = "SteinfitError InputError EstimationError SteinfitWarning"


def described(owner, name):
    member = getattr(owner, name, None)
    if not inspect.isfunction(member):
        return name
    parameters = inspect.signature(member).parameters.values()
    positional = [it.name for it in parameters if it.kind <= it.POSITIONAL_OR_KEYWORD and it.name != "self"]
    return f"{name}({','.join(positional)})"


def public(owner):
    names = {*dir(owner), *inspect.get_annotations(owner)}
    return {described(owner, name) for name in names if not name.startswith("_")}


def test_the_package_has_just_these_names():
    assert public(steinfit) - {"sklearn"} == {*FUNCTIONS.split(), *EXCEPTIONS.split(), *MEMBERS}
    assert set(steinfit.__all__) == {it.partition("(")[0] for it in public(steinfit)} - {"sklearn"}
    assert [it.name for it in pkgutil.iter_modules(steinfit.__path__) if it.name[0] != "_"] == ["sklearn"]
    assert steinfit.sklearn.__all__ == ["DensityEstimator"]
    assert described(DensityEstimator, "__init__") == "__init__(model)"


@pytest.mark.parametrize("name", MEMBERS)
def test_a_class_has_just_these_members(name):
    kind = getattr(steinfit, name)
    assert public(kind) == set(MEMBERS[name].split())
    assert not dataclasses.is_dataclass(kind) or kind.__match_args__ == ()


@pytest.mark.parametrize(
    ("command", "keywords"),
    [("fit", _keywords.FitKeywords), ("graph", _keywords.GraphKeywords), ("train", _keywords.TrainKeywords)],
)
def test_keywords_are_the_flags(command, keywords):
    text = subprocess.check_output([sys.executable, "-m", "steinfit", command, "--help"], text=True)
    flags = {it.replace("-", "_") for it in re.findall(r"^ {2}(?:-., | {4})--([a-z-]+)", text, re.MULTILINE)}
    named = {*keywords.__annotations__, *inspect.signature(getattr(steinfit, command)).parameters}
    # Files are written by a result's methods.
    flags -= {"help", "json", "out", "trace", "report", "plots", "plot_format"}
    assert {it.rstrip("_") for it in named} - {"table", "keywords"} == flags


def test_a_pickle_names_no_private_module():
    warning = steinfit.SteinfitWarning("a row was left out", code="missing")
    pickled = pickle.dumps([steinfit.fit(STUDENT, model="normal"), warning, steinfit.InputError("no")])
    assert b"steinfit._" not in pickled and pickle.loads(pickled)[1].code == "missing"


def test_the_cores_errors_and_warnings_name_keywords():
    with pytest.raises(steinfit.InputError, match='^joint=True applies only to method="ksd"'):
        steinfit.fit(STUDENT, model="normal", joint=True)
    with pytest.warns(steinfit.SteinfitWarning, match="degrees=True"):
        steinfit.fit([it / 20 for it in range(60)], model="von-mises", degrees=True)


@pytest.mark.parametrize(
    ("message", "expected"),
    [
        ("choose with --columns", "choose with `columns`"),
        ("give --rank a number, or --se none", 'give `rank` a number, or se="none"'),
        ("Leave out --lambda 0, or --no-standardize", "Leave out lambda_=0, or no_standardize=True"),
        ("to --optimizer natural-sgd or sgd", 'to optimizer="natural-sgd" or "sgd"'),
        ("as in --domain interval:0:100, or `x`", 'as in domain="interval:0:100", or `x`'),
        ("or `steinfit graph --model ising`", 'or `steinfit.graph(model="ising")`'),
        (" --> --formula:1:5\n  |\n1 | a --step", " --> `formula`:1:5\n  |\n1 | a --step"),
        ("no column `a--fix`, `--fix` or ``; --other", "no column `a--fix`, `--fix` or ``; --other"),
    ],
)
def test_flags_become_keywords_and_the_users_own_text_stays(message, expected):
    assert str(steinfit.InputError(message)) == expected
