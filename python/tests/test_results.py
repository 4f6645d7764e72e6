"""The package against textbook values, and against its own command."""

import json
import pickle
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
import steinfit
from scipy import stats

STUDENT = "examples/data/student.csv"


def command(*arguments):
    done = subprocess.run(
        [sys.executable, "-m", "steinfit", *arguments], capture_output=True, text=True, check=True
    )
    return done.stdout


def test_each_kind_of_standard_error_can_be_asked_for(rng):
    x = rng.exponential(size=50)
    errors = {
        se: steinfit.fit(x, model="normal", method="mle", se=se).bse["sd"] for se in (True, "model", False)
    }
    assert errors["model"] == pytest.approx(x.std() / 10, rel=1e-4)
    assert errors[True] > errors["model"]
    assert np.isnan(errors[False])


def test_a_normal_has_its_textbook_estimates_errors_and_influence(rng):
    x = pd.Series(rng.normal(3, 2, 200), index=range(500, 700), name="height")
    fit = steinfit.fit(x, model="normal", level=0.9)
    error = x.std(ddof=0) / np.sqrt(200)
    assert fit.params.to_dict() == pytest.approx({"mean": x.mean(), "sd": x.std(ddof=0)})
    assert (fit.bse["mean"], fit.cov_params().loc["mean", "mean"]) == pytest.approx((error, error**2))
    df = min(198, 400 / (stats.kurtosis(x, fisher=False) - 1))
    reach = stats.t.ppf(0.95, df) * np.sqrt(200 / 198) * error
    assert (fit.df["mean"], fit.conf_int().loc["mean", "upper"]) == pytest.approx((df, x.mean() + reach))
    pd.testing.assert_series_equal(fit.influence()["mean"], x - x.mean(), check_names=False)
    assert fit.loss() == pytest.approx(-0.5 / x.var(ddof=0))
    assert fit.predict(x, normalize=True)["log_density"].mean() == pytest.approx(
        -np.log(2 * np.pi * np.e * x.var(ddof=0)) / 2
    )


@pytest.mark.parametrize(
    ("flags", "keywords"),
    [
        (
            "--model student-t --method ksd --fix nu=5 --rank 20",
            {"model": "student-t", "method": "ksd", "fix": {"nu": 5}, "rank": 20},
        ),
        (
            "--model normal --robust --se none --seed 3",
            {"model": "normal", "robust": True, "se": "none", "seed": 3},
        ),
        (
            "--model normal --method cd --sweeps 2",
            {"model": "normal", "method": "cd", "sweeps": 2, "threads": 1},
        ),
    ],
)
def test_the_command_gives_the_same_file(flags, keywords):
    assert (
        command("fit", STUDENT, "--json", *flags.split()).strip()
        == steinfit.fit(STUDENT, **keywords).to_json()
    )


def test_draws_and_tests_are_the_commands(tmp_path):
    fit = steinfit.fit(STUDENT, model="normal")
    fit.save(saved := tmp_path / "fit.json")
    assert [float(it) for it in command("sample", saved, "-n", "5").split()[1:]] == fit.sample(5)[
        "x"
    ].tolist()
    assert json.loads(command("test", STUDENT, "--saved", saved, "--json"))["p_value"] == fit.test().p_value


def test_every_kind_of_result_survives_a_pickle_and_a_file(tmp_path):
    table = pd.read_csv("examples/data/faithful.csv")
    for result, name in [
        (steinfit.fit(table, model="multivariate-normal"), "fit.json"),
        (steinfit.graph(table, model="gaussian"), "graph.json"),
        (steinfit.train(table, net="experts", steps=200, quiet=True), "net.safetensors"),
    ]:
        result.save(tmp_path / name)
        for copy in (steinfit.load(tmp_path / name), pickle.loads(pickle.dumps(result))):
            assert type(copy) is type(result) and copy.summary() == result.summary()
            pd.testing.assert_frame_equal(copy.predict(table), result.predict(table))
            assert copy.plot(table).png.startswith(b"\x89PNG")
            with pytest.raises(steinfit.InputError, match="pass the table"):
                copy.plot()


def test_an_unpenalised_gaussian_graph_has_the_partial_correlations(tmp_path):
    table = pd.read_csv("examples/data/eustock_logret_pct.csv")
    graph, precision = steinfit.graph(table, model="gaussian", lambda_=0), np.linalg.inv(table.cov())
    edge = graph.edges.set_index(["from", "to"]).loc["DAX", "SMI"]
    assert edge["weight"] == pytest.approx(-precision[0, 1] / np.sqrt(precision[0, 0] * precision[1, 1]))
    graph.save(tmp_path / "edges.csv")
    assert len(pd.read_csv(tmp_path / "edges.csv")) == 6


def test_a_name_that_promises_another_format_is_refused(tmp_path):
    with pytest.raises(steinfit.InputError, match=r"end its name with \.json"):
        steinfit.fit(STUDENT, model="normal").save(tmp_path / "estimates.csv")
    assert not list(tmp_path.iterdir())


def test_errors_and_warnings_are_typed():
    with pytest.raises(steinfit.InputError, match="did you mean `normal`"):
        steinfit.fit(STUDENT, model="normel")
    with pytest.raises(steinfit.EstimationError, match="not identifiable"):
        steinfit.fit(STUDENT, formula="-(a + b)*x^2")
    with pytest.raises(TypeError, match="metod"):
        steinfit.fit(STUDENT, model="normal", metod="ksd")
    with pytest.raises(steinfit.InputError, match="level="):
        steinfit.fit(STUDENT, model="normal", level="high")
    with pytest.warns(steinfit.SteinfitWarning, match="1 row") as caught:
        steinfit.fit([*range(30), np.nan], model="normal")
    assert (caught[0].message.code, caught[0].filename) == ("missing", __file__)


def test_names_stay_text_in_a_notebook(rng):
    fit = steinfit.fit({"<script>": rng.normal(size=50)}, model="normal")
    assert "&lt;script&gt;" in fit._repr_html_() and "<script>" not in fit._repr_html_() + fit.plot().svg
