"""Random tables, each sent by every route, give the fit that NumPy finds from their values."""

import unicodedata
from decimal import Decimal

import dask.dataframe as dd
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
import steinfit

ROWS = 60
LEVELS = ["é", "è", "+", "-", "a, b"]

# Ways to hold whole numbers, of which None is missing.
NUMBERS = [
    lambda values: pd.Series(values, dtype=float),
    lambda values: pd.Series(values, dtype="float32"),
    lambda values: pd.Series(values, dtype="Int64"),
    lambda values: pd.Series([it if it is None else Decimal(it).quantize(Decimal("0.01")) for it in values]),
    lambda values: pd.Series([it if it is None else f"{it},0" for it in values]),
    lambda values: pd.Series(values, dtype="Int64").astype("category"),
]
NOT_DATA = {
    "Unnamed: 0": np.arange(ROWS),
    "wait": pd.to_timedelta(np.arange(ROWS), "s"),
    "month": pd.period_range("2020-01", periods=ROWS, freq="M"),
    "day": pd.date_range("2020-01-01", periods=ROWS),
    "flag": np.arange(ROWS) % 3 == 0,
    "nothing": np.full(ROWS, np.nan),
    "chunks": ["a", "b"] * (ROWS // 2),
}


class Stream:
    def __init__(self, table):
        self.table = table

    def __arrow_c_stream__(self, requested_schema=None):
        return self.table.__arrow_c_stream__(requested_schema)


def routes(frame, folder):
    arrow, flat = pa.Table.from_pandas(frame), frame.reset_index(drop=True)
    frame.to_csv(folder / "t.csv", index=frame.index.name is None)
    flat.to_csv(folder / "t.csv.gz", sep=";", index=False)
    # pandas writes a duration to a sheet as a plain number.
    flat.drop(columns="wait", errors="ignore").to_excel(folder / "t.xlsx", index=False)
    frame.to_parquet(folder / "t.parquet", row_group_size=25)
    (folder / "parts").mkdir()
    for part in range(12):
        pq.write_table(arrow.slice(5 * part, 5), folder / "parts" / f"part.{part}.parquet")
    polars = pl.from_arrow(pa.Table.from_pandas(flat.drop(columns="month", errors="ignore")))
    polars.write_parquet(folder / "polars.parquet")
    yield from ((path.name, path) for path in sorted(folder.iterdir()))
    yield from {"pandas": frame, "mapping": dict(flat.items()), "arrow": arrow, "polars": polars}.items()
    yield "chunks", pa.concat_tables([arrow.slice(0, 20), arrow.slice(20)])
    yield "stream", Stream(arrow)
    yield "polars' stream", Stream(polars.cast({"g": pl.Categorical}))
    yield "read_csv", pd.read_csv(folder / "t.csv")
    yield "dask", dd.from_pandas(flat, npartitions=4)


@pytest.mark.parametrize("seed", range(12))
def test_every_route_gives_the_same_fit(seed, tmp_path):
    rng = np.random.default_rng(seed)
    u, v, groups = rng.integers(-50, 50, ROWS), rng.integers(0, 9, ROWS), rng.permutation(np.arange(ROWS) % 5)
    gap = rng.integers(ROWS)
    spelt = [unicodedata.normalize(rng.choice(["NFC", "NFD"]), LEVELS[it]) for it in groups]
    frame = pd.DataFrame(
        {
            "u": NUMBERS[seed % 5]([None if row == gap else int(it) for row, it in enumerate(u)]),
            "v": NUMBERS[seed % 6](v.tolist()),
            "g": spelt,
            **{name: column for name, column in NOT_DATA.items() if rng.random() < 0.6},
        }
    )
    frame.index = pd.Index(rng.permutation(ROWS), name=[None, "id"][seed % 2])
    u, v, groups = (np.delete(it, gap) for it in (u, v, groups))
    for route, table in routes(frame, tmp_path):
        fit = steinfit.fit(table, model="multivariate-normal", missing="drop", quiet=True)
        assert (fit.columns, fit.n) == (["u", "v"], ROWS - 1), route
        assert fit.params[["mean[1]", "mean[2]"]].tolist() == pytest.approx([u.mean(), v.mean()]), route
        fit = steinfit.fit(table, model="normal", columns="u", regress="mean ~ 0 + g", quiet=True)
        means = {f"mean~g[{level}]": u[groups == code].mean() for code, level in enumerate(LEVELS)}
        assert fit.params.drop("sd").to_dict() == pytest.approx(means, abs=1e-6), route


def test_categories_keep_their_order_and_records_their_fields(rng, tmp_path):
    order = ["low", "mid", "high"]
    frame = pd.DataFrame(
        {
            "s": [{"y": it} for it in rng.normal(size=30)],
            "g": pd.Categorical(["mid", "high", "low"] * 10, order),
        }
    )
    polars = pl.from_pandas(frame).cast({"g": pl.Enum(order)})
    frame.to_parquet(tmp_path / "pandas.parquet")
    polars.write_parquet(tmp_path / "polars.parquet")
    for table in [frame, polars, polars.to_arrow(), pa.Table.from_pandas(frame), *tmp_path.iterdir()]:
        fit = steinfit.fit(table, model="normal", regress="mean ~ g")
        assert (fit.columns, list(fit.params.index)[:3]) == (
            ["s.y"],
            ["mean~1", "mean~g[mid]", "mean~g[high]"],
        )


def test_wide_decimals_and_coded_nulls(tmp_path):
    wide = pa.array([Decimal(it + 0.5) for it in range(-9, 12)] + [None], pa.decimal256(70, 45))
    coded = pa.chunked_array([pa.array([it + 0.5 for it in range(-9, 12)] + [None]).dictionary_encode()])
    pq.write_table(pa.table({"x": wide}), path := tmp_path / "wide.parquet")
    for table in [path, pa.table({"x": wide}), coded, {"x": coded}]:
        fit = steinfit.fit(table, model="normal", quiet=True)
        assert (fit.n, fit.params["mean"]) == (21, pytest.approx(1.5))


def test_a_date_is_the_same_level_by_every_route(rng, tmp_path):
    frame = pd.DataFrame({"y": rng.normal(size=30), "day": pd.to_datetime(["1970-01-02", "2020-02-29"] * 15)})
    frame = frame.assign(band=pd.cut(frame["y"], 3), id=2**60 + np.arange(30) % 2)
    frame.drop(columns="band").to_parquet(tmp_path / "t.parquet")
    frame.to_csv(tmp_path / "t.csv")
    frame.astype({"band": str, "id": str}).to_excel(tmp_path / "t.xlsx")
    for table in [frame, pa.table(frame), *tmp_path.iterdir()]:
        for terms, name in [("day", "day[2020-02-29]"), ("factor(id)", f"factor(id)[{2**60 + 1}]")]:
            fit = steinfit.fit(table, model="normal", columns="y", regress=f"mean ~ {terms}")
            assert fit.params[f"mean~{name}"] == pytest.approx(
                frame["y"][1::2].mean() - frame["y"][::2].mean()
            )


def test_dask_judges_a_column_of_text_by_more_than_its_first_partition(rng):
    texts = ["NA"] * 3000 + [str(it) for it in rng.normal(size=40)]
    frame = pd.DataFrame({"c": texts, "ids": ["1"] * 20 + ["A7"] * 3020})
    assert steinfit.fit(dd.from_pandas(frame, npartitions=200), model="normal", quiet=True).n == 40
