import dask.dataframe as dd
import numpy as np
import pandas as pd
import pytest
import steinfit
from pytest import approx


@pytest.fixture
def doses():
    rng = np.random.default_rng(0)
    dose = rng.choice(["low", "mid", "high"], 30_000)
    t = rng.standard_normal(len(dose))
    y = pd.Series(dose).map({"low": 1.0, "mid": 2.0, "high": 4.0}) + 0.5 * t + rng.standard_normal(len(dose))
    return pd.DataFrame({"y": y, "dose": dose, "t": t})


def test_a_data_frames_categories_keep_their_order(doses):
    doses["dose"] = pd.Categorical(doses["dose"], ["none", "mid", "low", "high"])
    fit = steinfit.fit(doses, columns="y", model="normal", regress="mean ~ dose")
    means = doses.groupby("dose", observed=True)["y"].mean()
    assert list(fit.params.index) == ["mean~1", "mean~dose[low]", "mean~dose[high]", "sd"]
    assert fit.params["mean~dose[low]"] == approx(means["low"] - means["mid"])
    new = pd.DataFrame({"dose": ["high", None]}, index=[7, 9])
    predicted = fit.predict(new, mean=True, quantile=0.5)
    assert predicted.loc[7, ["mean", "q50"]].tolist() == approx([means["high"]] * 2)
    assert predicted.loc[9].isna().all()
    assert fit.sample(at=new.dropna())["dose"].tolist() == ["high"]


def test_dask_gives_least_squares_and_refuses_a_lag(doses):
    spread = dd.from_pandas(doses, npartitions=3)
    fit = steinfit.fit(spread, model="normal", regress=["mean ~ 0 + dose + t"])
    design = pd.get_dummies(doses["dose"], dtype=float).assign(t=doses["t"])
    assert fit.params.to_numpy()[:4] == approx(np.linalg.lstsq(design, doses["y"])[0])
    with pytest.raises(steinfit.InputError, match="lags"):
        steinfit.fit(spread, columns="y", model="normal", regress="mean ~ lag(y, 1)")


def test_comparisons_derived_quantities_and_exports(doses, tmp_path):
    rows = doses.head(400)
    small, large = (
        steinfit.fit(rows, columns="y", model="normal", regress=f"mean ~ {it}") for it in ("dose", "dose + t")
    )
    comparison = steinfit.compare({"a": small, "b": large}, nested=True, report=tmp_path / "both.html")
    expected = 2 * len(rows) * np.log(small.params["sd"] / large.params["sd"])
    assert comparison.table.loc["b", "likelihood_ratio"] == approx(expected)
    assert "plot-residuals" in (tmp_path / "both.html").read_text()
    derived = large.derive(twice="2 * mean~t")
    assert derived.table.loc["twice", "std_error"] == approx(2 * large.bse["mean~t"])
    assert derived.p_value == approx(large.pvalues["mean~t"])
    assert "mean$\\sim$t" in large.to_latex()
    assert "| twice |" in derived.to_markdown()


def test_serial_is_a_switch_or_a_number_of_lags(doses):
    def error(serial):
        return steinfit.fit(doses.head(400), columns="y", model="normal", serial=serial).bse["mean"]

    assert error(True) == error(20) != error(False) == approx(error(0))
