"""The public names, which are permanent, and the words that messages use for them."""

import dataclasses
import inspect
import pickle
import pkgutil
import re

import pytest
import steinfit
from steinfit import _keywords, _native
from steinfit.sklearn import DensityEstimator

STUDENT = "examples/data/student.csv"
RESULT = (
    "columns n warnings summary() to_json() save(path) plot(table) plots(table) report(path) sample(n) "
    "predict(table)"
)
ESTIMATES = "params bse pvalues conf_int()"
# With the arguments that may be given by position.
MEMBERS = {
    "Fit": f"{RESULT} {ESTIMATES} derived df method method_reason objective trace cov_params() "
    "log_likelihood aic bic smic log_normalizer monte_carlo_error at_limit "
    "influence(table) test(table) loss(table) derive() to_markdown() to_latex()",
    "Comparison": "table warnings to_json() to_markdown() to_latex()",
    "Derived": "table p_value to_json() to_markdown() to_latex()",
    "Graph": f"{RESULT} {ESTIMATES} edges stability differences path",
    "Network": f"{RESULT} loss_curve filters",
    "Test": "ksd2 p_value loss disagreements to_json()",
    "Discrepancy": "ksd2 p_value gradient",
    "Plot": "title caption svg png save(path)",
}
FUNCTIONS = (
    "fit(table) graph(table) train(table) sample(n) load(path) ksd(points,scores) "
    "compare(fits,table) models()"
)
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
    ("job", "hints"),
    [
        ("Fit", _keywords.FitKeywords.__annotations__),
        ("Sample", _keywords.ModelKeywords.__annotations__),
        ("Test", _keywords.TestKeywords.__annotations__),
        ("Graph", {"model": str, **_keywords.GraphKeywords.__annotations__}),
        ("Train", {"net": str, **_keywords.TrainKeywords.__annotations__}),
    ],
)
def test_typed_keywords_are_the_declared_options(job, hints):
    declared = {name: (kind, is_list) for owner, name, kind, is_list in _native.declared() if owner == job}
    assert set(hints) - {"threads", "quiet", "encoding"} == set(declared)
    types = {"Switch": "bool", "Count": "int", "Number": "float", "Assignment": r"Mapping\[str, float"}
    types["CountOrAuto"] = "bool . int"
    for name, (kind, is_list) in declared.items():
        hint = str(hints[name])
        assert re.search(types.get(kind, "str|Literal"), hint), name
        assert ("Sequence" in hint or "Mapping" in hint) == is_list, name


def test_the_estimators_own_parameters_are_options_of_a_fit():
    names = set(DensityEstimator().get_params()) - {"normalize", "options"}
    assert names <= set(_keywords.FitKeywords.__annotations__)


def test_a_pickle_names_no_private_module():
    warning = steinfit.SteinfitWarning("a row was left out", code="missing")
    pickled = pickle.dumps([steinfit.fit(STUDENT, model="normal"), warning, steinfit.InputError("no")])
    assert b"steinfit._" not in pickled and pickle.loads(pickled)[1].code == "missing"


def test_the_cores_errors_and_warnings_name_keywords():
    with pytest.raises(steinfit.InputError, match='^joint=True applies only to method="ksd"'):
        steinfit.fit(STUDENT, model="normal", method="sm", joint=True)
    with pytest.warns(steinfit.SteinfitWarning, match="degrees=True"):
        steinfit.fit([it / 20 for it in range(60)], model="von-mises", degrees=True)


@pytest.mark.parametrize(
    ("keywords", "advice"),
    [
        ({"model": "normal", "level": 95}, "`level` must"),
        ({"model": "exponential"}, 'fix={"shape": 1}'),
        ({"model": "zipf"}, "`steinfit.models()`"),
        ({}, "either `model` or `formula`"),
        ({"model": "normal", "columns": "--fix"}, "`--fix`"),
    ],
)
def test_advice_names_keywords_and_the_users_own_text_stays(keywords, advice):
    with pytest.raises(steinfit.InputError, match=re.escape(advice)):
        steinfit.fit(STUDENT, **keywords)
