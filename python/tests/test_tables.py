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


def test_a_column_that_no_model_could_use_does_not_stop_the_others(rng, tmp_path):
    x, path = rng.normal(size=20), tmp_path / "rows.npy"
    records = np.zeros(20, [("höhe", "f8"), ("wave", "c16"), ("grid", "f4", 3)])
    records["höhe"] = x
    np.save(path, records)
    nested = {"höhe": x, "grid": pl.Series(np.ones((20, 3))), "who": [{"name": "a", "town": "b"}] * 20}
    for table in [
        path,
        records,
        pl.DataFrame(nested),
        pl.DataFrame(nested).to_arrow(),
        {"höhe": x, "z": x * 1j},
    ]:
        fit = steinfit.fit(table, model="normal")
        assert (fit.columns, fit.params["mean"]) == (["höhe"], pytest.approx(x.mean()))


def test_sparse_parquet_is_not_taken_for_a_bomb(rng, tmp_path):
    ones = rng.random((150_000, 100)) < 0.001
    pl.DataFrame(ones.astype(float)).write_parquet(path := tmp_path / "sparse.parquet")
    model = "x: real[d]\nparam m: vector[d]\nlog_density = dot(m, x) - dot(x, x)/2"
    fit = steinfit.fit(path, model=model, method="sm", se="none", quiet=True)
    assert fit.params.tolist() == pytest.approx(ones.mean(0))


def test_columns_may_be_named_by_whole_numbers(rng):
    table = pd.DataFrame(rng.normal(size=(40, 3)))
    for named in [table, table.set_axis([2020, 2021, 2022], axis=1)]:
        fit = steinfit.fit(named, model="multivariate-normal")
        assert fit.predict(named.iloc[:, ::-1]).equals(fit.predict(named))
    assert len(steinfit.fit(table[[0]], model="normal").predict(table[[2, 0]])) == 40
    assert len(steinfit.fit(table[[1, 2]], model="multivariate-normal").predict(table)) == 40


def test_draws_of_signs_can_be_read_back(rng, tmp_path):
    fit = steinfit.fit(pd.DataFrame(rng.choice(["+", "-"], (100, 2)), columns=["a", "b"]), model="ising")
    fit.save(saved := tmp_path / "fit.json")
    command = [sys.executable, "-m", "steinfit", "sample", saved, "-n", "30", "--out", tmp_path / "draws.csv"]
    subprocess.run(command, check=True)
    assert fit.predict(tmp_path / "draws.csv").to_numpy() == pytest.approx(
        fit.predict(fit.sample(30)).to_numpy()
    )


def test_an_encoding_is_asked_for_and_then_remembered(rng, tmp_path):
    table = pd.DataFrame({"Größe": rng.normal(size=40), "g": ["é", "è"] * 20})
    table.to_csv(path := tmp_path / "rows.csv", index=False, encoding="cp1252")
    with pytest.raises(steinfit.InputError, match='line 2.*encoding="windows-1252"'):
        steinfit.fit(path, model="normal", regress="mean ~ g")
    with pytest.warns(steinfit.SteinfitWarning, match="could not be decoded"):
        steinfit.fit(path, model="normal")
    fit = steinfit.fit(path, model="normal", regress="mean ~ g", encoding="cp1252")
    means = table.groupby("g")["Größe"].mean()
    assert fit.params["mean~g[é]"] == pytest.approx(means["é"] - means["è"])
    assert len(fit.predict()) == len(fit.predict(path)) == 40
