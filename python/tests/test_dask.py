"""Fits on a cluster of worker processes, against the same fits in one process."""

import os
import signal

import dask
import dask.array as da
import dask.dataframe as dd
import numpy as np
import pandas as pd
import pytest
import steinfit
from distributed import Client, LocalCluster
from steinfit import _dask

ROWS = 40_000
CUTS = [0, 0, 7, 9000, 9000, 9100, 31_000, ROWS, ROWS]
REGRESSION = """
covariate a
param slope = 0
param sd: positive = 1
log_density = -((x - slope * a) / sd)^2 / 2
log_normalizer = log(sd) + log(2 * pi) / 2
"""


@pytest.fixture(scope="module")
def client():
    settings = {"n_workers": 2, "threads_per_worker": 1, "host": "127.0.0.1", "dashboard_address": None}
    with LocalCluster(**settings) as cluster, Client(cluster) as client:
        yield client


@pytest.fixture(scope="module")
def table():
    rng = np.random.default_rng(0)
    values = rng.standard_t(6, (ROWS, 3)) @ [[1, 0.5, 0], [0, 3, 1], [0, 0, 20]]
    table = pd.DataFrame(values, columns=["a", "b", "c"]).sort_values("a", ignore_index=True)
    table.loc[::997, "b"] = np.nan
    table.loc[9000:9100, "a"] = np.nan
    return table


def spread(table):
    """Sorted, uneven and empty partitions, of which one has only missing values."""
    parts = [dask.delayed(table.iloc[start:end]) for start, end in zip(CUTS, CUTS[1:], strict=False)]
    return dd.from_delayed(parts, meta=table.iloc[:0]).persist()


def assert_same(there, here, std_errors=1e-9):
    assert (there.n, [it.code for it in there.warnings]) == (here.n, [it.code for it in here.warnings])
    for actual, expected in [(there.params, here.params), (there.bse, here.bse)]:
        assert ((actual - expected).abs() / here.bse).max() <= std_errors
    assert (there.df / here.df - 1).abs().max() <= 1e3 * std_errors


@pytest.mark.parametrize(
    ("keywords", "std_errors"),
    [
        ({"model": "multivariate-normal", "method": "sm"}, 1e-9),
        ({"model": "student-t", "columns": "a", "method": "sm"}, 1e-9),
        ({"model": "multivariate-normal", "method": "ksd", "rank": 40}, 1e-3),
        ({"model": "student-t", "columns": "a", "fix": {"nu": 6}, "method": "efficient"}, 1e-6),
        ({"model": "normal", "columns": "c", "method": "mle"}, 1e-4),
    ],
)
def test_a_continuous_fit_is_that_of_one_process(client, table, keywords, std_errors):
    assert_same(*(steinfit.fit(it, quiet=True, **keywords) for it in (spread(table), table)), std_errors)


@pytest.mark.parametrize(
    "keywords",
    [
        {"model": "multivariate-normal"},
        {"model": "student-t", "columns": "a"},
        {"model": "student-t", "columns": "a", "se": "model", "weights": "count"},
        {"model": "student-t", "columns": "flat"},
        {"model": "negative-binomial", "columns": "count"},
        {"formula": "-(nu + 1)/2 * log(1 + ((a - loc)/scale)^2/nu)"},
        {"formula": "-(b - intercept - slope*a)^2 / (2*variance)", "columns": "b"},
        {
            "formula": "count*(intercept + slope*a) - lgamma(count + 1)",
            "columns": "count",
            "domain": "counts",
        },
        {"model": REGRESSION, "columns": "b"},
    ],
)
def test_the_default_is_the_likelihood_of_one_process(client, table, keywords):
    if "columns" in keywords:
        rng = np.random.default_rng(1)
        means = np.exp(np.tanh(table["a"].fillna(0)))
        table = table.assign(count=rng.poisson(means), flat=rng.random(ROWS))
    there, here = (steinfit.fit(it, quiet=True, **keywords) for it in (spread(table), table))
    assert_same(there, here, 1e-4)
    assert (there.method, there.method_reason, there.at_limit) == ("mle", here.method_reason, here.at_limit)
    for name in ("log_likelihood", "aic", "bic", "log_normalizer"):
        expected = getattr(here, name)
        assert getattr(there, name) == (None if expected is None else pytest.approx(expected, rel=1e-8))


@pytest.mark.parametrize("method", ["auto", "mpf", "pseudo"])
def test_spins_with_labels_are_too(client, table, method):
    spins = (table > 0).map({True: "up", False: "down"}.get)
    assert_same(*(steinfit.fit(it, model="ising", method=method) for it in (spread(spins), spins)))


@pytest.mark.parametrize(
    ("model", "penalty"), [("gaussian", 0), ("truncated-gaussian", 0), ("square-root", None), ("torus", 0)]
)
def test_graphs_are_too(client, table, model, penalty):
    table = np.arctan(table).abs()
    there, here = (
        steinfit.graph(it, model=model, lambda_=penalty, missing="drop", quiet=True)
        for it in (spread(table), table)
    )
    pd.testing.assert_frame_equal(there.edges, here.edges, rtol=1e-5)
    pd.testing.assert_series_equal(there.bse, here.bse, rtol=1e-6)


def test_a_graph_does_not_drop_rows_whose_gaps_depend_on_their_values(client, table):
    table = table.assign(b=table["b"].where(table["c"] < 10))
    with pytest.raises(steinfit.InputError, match='bias.*missing="drop"'):
        steinfit.graph(spread(table), model="gaussian")


def test_an_array_is_fitted_and_tested(client, rng):
    values = rng.normal(size=(ROWS, 2))
    there, here = (
        steinfit.fit(it, model="multivariate-normal")
        for it in (da.from_array(values, chunks=(7000, 1)), values)
    )
    assert_same(there, here)
    assert there.test(draws=199).p_value == here.test(draws=199).p_value


@pytest.mark.parametrize("model", ["multivariate-normal", "ising"])
def test_predictions_are_spread_over_partitions_that_may_be_empty(client, table, model):
    table = (table > 0).map({True: "up", False: "down"}.get) if model == "ising" else table
    fit, there = steinfit.fit(table, model=model, quiet=True), spread(table)
    predicted = there.map_partitions(fit.predict, meta=fit.predict(there.head(0)))
    pd.testing.assert_frame_equal(predicted.compute(), fit.predict(table))


def watch(monkeypatch, after_each):
    original = _dask.Partitions.sum

    def watched(self, *arguments):
        answer = original(self, *arguments)
        after_each(answer)
        return answer

    monkeypatch.setattr(_dask.Partitions, "sum", watched)


def test_the_bytes_that_reach_the_client_do_not_grow_with_the_rows(client, monkeypatch):
    totals = []
    watch(monkeypatch, lambda answer: totals.append(totals.pop() + len(answer)))
    for rows in (100_000, 1_000_000):
        totals.append(0)
        steinfit.fit(
            da.random.default_rng(0).normal(size=(rows, 2), chunks=50_000), model="multivariate-normal"
        )
    # The pilot, and five estimating functions and a weight for each of the sampled rows, at 9 bytes a number.
    assert max(totals) < 400_000 + 16_384 * 6 * 9


def test_what_needs_all_rows_is_refused_and_bad_values_are_placed(client, table):
    for keywords in ({"method": "ksd", "rank": "exact"}, {"method": "cd"}, {"cluster": "b"}):
        with pytest.raises(steinfit.InputError, match="one place"):
            steinfit.fit(spread(table), model="normal", columns="a", **keywords)
    with pytest.raises(steinfit.InputError, match=r"partition \d+: line \d+, column `a`"):
        steinfit.fit(spread(table), model="gamma", columns="a")


def test_the_current_client_does_the_work_even_if_it_is_not_the_default(client, table, monkeypatch):
    seen = []
    watch(monkeypatch, lambda _: seen.append(Client.current()))
    with Client(client.scheduler.address, set_as_default=False) as other, other.as_current():
        steinfit.fit(dd.from_pandas(table, npartitions=3), model="normal", columns="c")
    assert seen and all(it is other for it in seen)


def test_values_that_change_between_passes_are_noticed(table):
    rows = dd.from_pandas(table[["c"]], npartitions=2).map_partitions(lambda it: it + np.random.random())
    with pytest.raises(steinfit.InputError, match="changes from one pass"):
        steinfit.fit(rows, model="normal")


def test_a_factor_is_read_alike_in_every_partition(client, table):
    table = table.assign(g=np.where(np.arange(ROWS) < 35_000, 1 + np.arange(ROWS) % 2, "3+"))
    keywords = {"model": "normal", "columns": "c", "regress": "mean ~ factor(g)"}
    assert_same(*(steinfit.fit(it, **keywords) for it in (spread(table), table)), 1e-4)


def test_killing_a_worker_changes_nothing(client, monkeypatch):
    values = da.random.default_rng(1).standard_t(5, size=400_000, chunks=50_000).persist()
    before, passes = steinfit.fit(values, model="student-t"), []
    victim = next(iter(client.run(os.getpid).values()))

    def kill_after_two(answer):
        passes.append(answer)
        if len(passes) == 2:
            os.kill(victim, signal.SIGKILL)

    watch(monkeypatch, kill_after_two)
    assert steinfit.fit(values, model="student-t").to_json() == before.to_json()
    assert len(passes) > 2 and victim not in client.run(os.getpid).values()
