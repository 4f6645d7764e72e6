"""Every kind of table gives the same fit."""

import subprocess
import sys

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
import steinfit


def test_every_container_gives_the_mean_of_the_complete_rows(rng):
    values = rng.integers(0, 100, (60, 2)).astype(float)
    values[7, 1] = np.nan
    columns = {"x1": values[:, 0], "x2": values[:, 1]}
    nullable = {
        name: [None if np.isnan(it) else int(it) for it in column] for name, column in columns.items()
    }
    for table in [
        values,
        np.asfortranarray(values),
        values.astype(">f4"),
        values.tolist(),
        np.ma.masked_equal(np.nan_to_num(values, nan=-999), -999),
        pd.DataFrame(values),
        pd.DataFrame(columns).to_records(index=False),
        pd.DataFrame(nullable, dtype="Int64").assign(note="text", day=pd.Timestamp("2020-01-01")),
        columns,
        pl.DataFrame(nullable),
        pa.table(nullable),
    ]:
        fit = steinfit.fit(table, model="multivariate-normal", missing="drop", quiet=True)
        assert (fit.n, fit.columns) == (59, ["x1", "x2"])
        assert fit.params[["mean[1]", "mean[2]"]].tolist() == pytest.approx(np.delete(values, 7, 0).mean(0))


def test_a_stray_word_is_an_error_and_not_a_dropped_column():
    table = pd.DataFrame({"a": range(30), "b": [*map(str, range(29)), "oops"]})
    with pytest.raises(steinfit.InputError, match="oops"):
        steinfit.fit(table, model="multivariate-normal")


@pytest.mark.parametrize(
    "table", [np.zeros((2, 2, 2)), np.ones(5, complex), None, [], pl.LazyFrame({"a": [1.0]}), "absent.csv"]
)
def test_what_is_no_table_is_refused(table):
    with pytest.raises(steinfit.InputError):
        steinfit.fit(table, model="normal")


def test_labels_come_back_in_draws_and_long_identifiers_stay_apart(rng):
    votes = pd.DataFrame(rng.choice(["no", "yes"], (100, 2)), columns=["a", "b"])
    assert set(steinfit.fit(votes, model="ising").sample(50)["a"]) == {"no", "yes"}
    table = {"x": rng.normal(size=100), "id": 2**60 + np.arange(100)}
    clustered, plain = (steinfit.fit(table, model="normal", columns="x", cluster=it) for it in ("id", None))
    assert clustered.bse.tolist() == pytest.approx(plain.bse.tolist())


def test_a_column_of_doubles_is_not_copied():
    script = """
import resource, numpy, steinfit
x = numpy.random.default_rng(0).standard_normal(15_000_000)
before = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
steinfit.fit(x, model="normal")
print(resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / before)
"""
    # The column is most of the memory that was held before.
    assert float(subprocess.check_output([sys.executable, "-c", script])) < 1.4


def test_nulls_stay_missing_in_dictionaries_booleans_and_long_identifiers():
    x = [float(it % 7) for it in range(60)]
    coded = pa.table({"x": pa.array([*x, None]).dictionary_encode()})
    assert steinfit.fit(coded, model="normal", quiet=True).params["mean"] == pytest.approx(np.mean(x))
    flags = {"x": np.array([True, True, False, None], object), "unused": pd.Series([[1], [2], [], [3]])}
    fit = steinfit.fit(flags, formula="h*x", domain="binary", quiet=True)
    assert fit.predict({"x": [True]})["log_density"][0] == pytest.approx(np.log(2) / 2)
    ids = {"x": [*x, 0.0], "id": [*range(10**17, 10**17 + 60), None]}
    for table in (
        pl.DataFrame(ids),
        pa.table(ids),
        pd.DataFrame({**ids, "id": pd.array(ids["id"], "Int64")}),
    ):
        fit = steinfit.fit(table, model="normal", cluster="id", quiet=True)
        assert fit.bse["mean"] == pytest.approx(np.std(x) / np.sqrt(60))


def test_a_table_that_changed_after_the_fit_is_not_tested_as_its_own(rng):
    x = rng.normal(size=100)
    fit = steinfit.fit(x, model="normal")
    x *= 3
    with pytest.raises(steinfit.InputError, match="changed"):
        fit.test()


def test_an_index_or_a_span_of_time_is_not_modelled_by_any_route(rng, tmp_path):
    frame = pd.DataFrame(
        rng.normal(size=(30, 2)), columns=["u", "v"], index=pd.Index(rng.permutation(30), name="id")
    )
    frame = frame.assign(
        wait=pd.to_timedelta(range(30), "s"), month=pd.period_range("2020-01", periods=30, freq="M")
    )
    frame.to_parquet(path := tmp_path / "rows.parquet")
    plain = frame[["u", "v"]].rename_axis(None)
    for table in [frame, path, pa.Table.from_pandas(plain), plain.assign(**{"Unnamed: 0": range(30)})]:
        assert steinfit.fit(table, model="multivariate-normal").columns == ["u", "v"]
