"""Hands one column, of any library's, to the core, which decides what it means.

pandas is imported only when it is needed.
"""

from __future__ import annotations

import sys
from typing import TYPE_CHECKING, Any

import numpy as np

if TYPE_CHECKING:
    from ._native import Column

LARGEST_EXACT_INTEGER = 2**53
TIMES = ("date", "time", "period")


def is_pandas(data: object) -> bool:
    pandas = sys.modules.get("pandas")
    return pandas is not None and isinstance(data, pandas.DataFrame | pandas.Series)


def is_arrow(data: object) -> bool:
    arrow = sys.modules.get("pyarrow")
    return arrow is not None and isinstance(data, arrow.Array | arrow.ChunkedArray)


def fields(column: Any) -> list[tuple[str, Any]]:
    """The parts of a column of records; none for any other column."""
    if is_arrow(column):
        is_struct = sys.modules["pyarrow"].types.is_struct(column.type)
        return (
            [(it.name, part) for it, part in zip(column.type, column.flatten(), strict=True)]
            if is_struct
            else []
        )
    if is_pandas(column):
        if not column.dtype.name.startswith(("object", "struct")) or not isinstance(
            next(iter(column.dropna()), 0), dict
        ):
            return []
        parts = sys.modules["pandas"].DataFrame([it if isinstance(it, dict) else {} for it in column])
        return list(parts.items())
    return [(it.name, column.struct.field(it.name)) for it in getattr(column.dtype, "fields", None) or []]


def unwrapped(column: Any) -> Any:
    """A NumPy array with NaN or None where a value is missing."""
    if isinstance(column, np.ma.MaskedArray):
        return np.ma.filled(column.astype(np.float64 if column.dtype.kind in "iuf" else object), np.nan)
    if is_pandas(column) and not isinstance(column.dtype, np.dtype) and column.dtype.kind in "iuf":
        return column.to_numpy(np.float64, na_value=np.nan)
    return np.asarray(column)


def converted(column: Any) -> Column:
    """Numbers with NaN where one is missing, or codes and their labels. Doubles are not copied."""
    if is_arrow(column) and hasattr(column.type, "index_type"):
        return from_dictionary(column)
    if levels := categories(column):
        import pandas

        codes = (
            column.cat.codes.to_numpy()
            if is_pandas(column)
            else pandas.Index(levels).get_indexer(unwrapped(column))
        )
        return coded(codes, levels, "categories")
    values = unwrapped(column)
    if values.ndim != 1 or values.dtype.kind in "cV":
        return "other", np.zeros(len(values) if values.ndim else 1), []
    if values.dtype.kind in "biuf":
        is_whole = "int" in str(getattr(column, "dtype", getattr(column, "type", values.dtype))).lower()
        if not (is_whole and (np.abs(values) >= LARGEST_EXACT_INTEGER).any()):
            return (
                "truths" if values.dtype.kind == "b" else "numbers",
                np.require(values, np.float64, "A"),
                [],
            )
        # Long identifiers would run together as doubles.
        exact = (getattr(column, it)() for it in ("to_pylist", "to_list", "tolist") if hasattr(column, it))
        values = np.array(next(exact, column), object)
    return labelled(values)


def from_dictionary(column: Any) -> Column:
    """Arrow's own conversions give a null as the first value, and fail for some types of label."""
    arrow = sys.modules["pyarrow"]
    places: dict[Any, int] = {}
    codes = [np.zeros(0)]
    for chunk in getattr(column, "chunks", [column]):
        labels = [str(it) if isinstance(it, dict | list) else it for it in chunk.dictionary.to_pylist()]
        own = np.array([-1 if it is None else places.setdefault(it, len(places)) for it in labels] + [-1])
        codes.append(own[np.asarray(chunk.indices.cast(arrow.int64()).fill_null(-1))])
    return coded(
        np.concatenate(codes).astype(int), list(places), "categories" if column.type.ordered else "text"
    )


def categories(column: Any) -> list[Any]:
    """Those of a pandas categorical or a Polars enum, in their order."""
    levels = getattr(getattr(column, "dtype", None), "categories", None)
    listed: list[Any] = getattr(levels, "to_list", list)()
    return listed


def labelled(values: Any) -> Column:
    import pandas

    try:
        codes, labels = pandas.factorize(values)
    except TypeError:
        # Lists cannot be hashed.
        return "other", np.zeros(len(values)), []
    return coded(codes, labels, "text")


def coded(codes: Any, labels: Any, kind: str) -> Column:
    import pandas

    held = pandas.api.types.infer_dtype(labels)
    if held == "boolean":
        return "truths", np.where(codes < 0, np.nan, np.array(labels, np.float64)[codes]), []
    if held.startswith("datetime"):
        return (
            "times",
            codes.astype(np.float64),
            [str(it).removesuffix(" 00:00:00") for it in pandas.Index(labels)],
        )
    texts = [it.decode(errors="replace") if isinstance(it, bytes) else str(it) for it in labels]
    return "times" if held.startswith(TIMES) else kind, codes.astype(np.float64), texts
