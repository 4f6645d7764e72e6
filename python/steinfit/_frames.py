"""The core's results as pandas tables."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from typing import TYPE_CHECKING, Any

import numpy as np

from ._columns import is_pandas
from ._errors import warn
from ._tables import TableLike, is_path

if TYPE_CHECKING:
    from pandas import DataFrame

    from ._native import Rows, Sample


def frame(data: Any, **layout: Any) -> DataFrame:
    import pandas

    return pandas.DataFrame(data, **layout)


def numbered(rows: Rows, title: str) -> DataFrame:
    lines, names, columns = rows
    return frame(
        dict(zip(names, columns, strict=True)), index=lines.astype(np.int64), copy=False
    ).rename_axis(title)


def aligned(rows: Rows, source: TableLike) -> DataFrame:
    """With the index of a pandas source, the lines of a file, or else positions from 0."""
    table = numbered(rows, "line")
    if is_pandas(source):
        return table.set_axis(source.index)
    return table if is_path(source) else table.reset_index(drop=True)


def draws(sample: Sample, quiet: bool = False) -> DataFrame:
    """It gives the sample's warnings too."""
    names, columns, labels, found, chains = sample
    warn(found, quiet)
    table = frame(dict(zip(names, columns, strict=True)), copy=False)
    for name, own in zip(names, labels, strict=True):
        if own:
            table[name] = np.array(own)[table[name].to_numpy(int)]
    if chains is not None:
        table.attrs.update(zip(("r_hat", "effective_size", "divergent"), chains, strict=True))
    return table


def estimates(rows: Iterable[Mapping[str, Any]]) -> DataFrame:
    rows = list(rows)
    values = [
        [it["estimate"], it["std_error"], *(it["ci"] or (None, None)), it.get("df"), it["p_value"]]
        for it in rows
    ]
    titles = ["estimate", "std_error", "lower", "upper", "df", "p_value"]
    return frame(
        np.array(values, np.float64).reshape(-1, 6), index=[it["name"] for it in rows], columns=titles
    )
