"""Turns one column, of any library's, into numbers or labels. pandas is imported only when it is needed."""

from __future__ import annotations

import sys
from typing import TYPE_CHECKING, Any

import numpy as np

from ._errors import InputError

if TYPE_CHECKING:
    from ._native import Column

LARGEST_EXACT_INTEGER = 2**53


def is_pandas(data: object) -> bool:
    pandas = sys.modules.get("pandas")
    return pandas is not None and isinstance(data, pandas.DataFrame | pandas.Series)


def unwrapped(column: Any) -> Any:
    """A NumPy array with NaN or None where a value is missing."""
    if type(column) is np.ndarray:
        return column
    if isinstance(column, np.ma.MaskedArray):
        return np.ma.filled(column.astype(np.float64 if column.dtype.kind in "biuf" else object), np.nan)
    if is_pandas(column) and not isinstance(column.dtype, np.dtype) and column.dtype.kind in "biuf":
        return column.to_numpy(np.float64, na_value=np.nan)
    # Arrow gives the nulls of a dictionary column as its first value.
    is_dictionary = hasattr(getattr(column, "type", None), "index_type")
    return np.asarray(column.cast(column.type.value_type) if is_dictionary else column)


def categories(column: Any) -> list[Any] | None:
    """Those of a pandas categorical or a Polars enum, in their order. Truth values are numbers."""
    levels = getattr(getattr(column, "dtype", None), "categories", None)
    listed: list[Any] = getattr(levels, "to_list", list)()
    return listed if listed and not any(isinstance(it, bool) for it in listed) else None


def converted(name: str, column: Any) -> Column:
    """Numbers with NaN where one is missing, or codes and their labels. Doubles are not copied."""
    if (levels := categories(column)) is not None:
        import pandas

        return (
            pandas.Index(levels).get_indexer(unwrapped(column)).astype(np.int64),
            list(map(str, levels)),
            True,
        )
    values = unwrapped(column)
    if values.ndim != 1 or values.dtype.kind == "c":
        raise InputError(f"column `{name}` must hold one real number or label in each row")
    if values.dtype.kind in "biuf":
        is_whole = "int" in str(getattr(column, "dtype", getattr(column, "type", values.dtype))).lower()
        if not (is_whole and (np.abs(values) >= LARGEST_EXACT_INTEGER).any()):
            return np.require(values, np.float64, "A")
        # Long identifiers would run together as doubles.
        exact = next(
            (getattr(column, it)() for it in ("to_pylist", "to_list", "tolist") if hasattr(column, it)),
            column,
        )
        values = np.array(exact, object)
    return labelled(values)


def labelled(values: Any) -> Column:
    import pandas

    try:
        codes, labels = pandas.factorize(values)
    except TypeError:
        # Lists cannot be hashed, and a column of them may well go unused.
        codes, labels = pandas.factorize(np.array([str(it) for it in values], object))
    if pandas.api.types.infer_dtype(labels) == "boolean":
        return np.where(codes < 0, np.nan, np.array(labels, np.float64)[codes])
    texts = [it.decode(errors="replace") if isinstance(it, bytes) else str(it) for it in labels]
    return codes.astype(np.int64), texts, False
