"""Turns what users hold into the core's tables. pandas is imported only when it is needed."""

from __future__ import annotations

import os
import sys
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from typing import TYPE_CHECKING, Any, TypeAlias

import numpy as np

from . import _native
from ._errors import InputError

if TYPE_CHECKING:
    from ._native import Column

TableLike: TypeAlias = Any
"""A NumPy array, a pandas, Polars, Arrow or Dask table, a mapping from names to columns, or a path."""

LARGEST_EXACT_INTEGER = 2**53


def is_path(table: TableLike) -> bool:
    return isinstance(table, str | os.PathLike)


def is_pandas(table: TableLike) -> bool:
    pandas = sys.modules.get("pandas")
    return pandas is not None and isinstance(table, pandas.DataFrame | pandas.Series)


def is_dask(table: TableLike) -> bool:
    return hasattr(table, "__dask_graph__")


def default_names(count: int) -> list[str]:
    return [f"x{index + 1}" for index in range(count)]


def named_columns(table: TableLike) -> list[tuple[str, Any]]:
    if is_pandas(table) and table.ndim == 2:
        is_unnamed = list(table.columns) == list(range(table.shape[1]))
        names = default_names(table.shape[1]) if is_unnamed else map(str, table.columns)
        return list(zip(names, (column for _, column in table.items()), strict=True))
    if isinstance(table, Mapping):
        indexes = [column.index for column in table.values() if is_pandas(column)]
        if not all(index.equals(indexes[0]) for index in indexes):
            raise InputError("the series have different indexes; align them with pandas.DataFrame first")
        return [(str(name), column) for name, column in table.items()]
    if hasattr(table, "collect"):
        raise InputError("a lazy table has no rows yet; collect it first")
    if hasattr(table, "column_names"):
        return list(zip(table.column_names, table.columns, strict=True))
    if hasattr(table, "get_columns"):
        return [(column.name, column) for column in table.get_columns()]
    if is_pandas(table) or isinstance(getattr(table, "name", None), str):
        return [(str(table.name or "x1"), table)]
    array = np.asanyarray(table)
    if array.dtype.names:
        return [(name, array[name]) for name in array.dtype.names]
    if array.ndim not in (1, 2):
        raise InputError(
            f"a table has one or two dimensions, but this {type(table).__name__} has {array.ndim}"
        )
    columns = array[None] if array.ndim == 1 else array.T
    return list(zip(default_names(len(columns)), columns, strict=True))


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


def converted(name: str, column: Any) -> Column:
    """Numbers with NaN where one is missing, or codes and their labels. Doubles are not copied."""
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
    return codes.astype(np.int64), texts


def remembered(table: TableLike) -> TableLike:
    """The same table after a change of folder, or an assignment to one of its columns."""
    if is_path(table):
        return os.path.abspath(table)
    if is_pandas(table):
        return table.copy(deep=False)
    return dict(table) if isinstance(table, Mapping) else table


def local(table: TableLike) -> _native.Table:
    """A table whose rows are all here."""
    if is_path(table):
        return _native.Table.open(table)
    if is_dask(table):
        raise InputError("this needs the rows in one place; call .compute() on the Dask table first")
    return _native.Table([(name, converted(name, column)) for name, column in named_columns(table)])


@contextmanager
def opened(table: TableLike) -> Iterator[_native.Table]:
    """Any table, for the length of one call."""
    if is_dask(table):
        from ._dask import Partitions

        with Partitions(table) as partitions:
            yield partitions
    else:
        yield local(table)
