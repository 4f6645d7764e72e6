"""Turns what users hold into the core's tables."""

from __future__ import annotations

import os
import sys
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from operator import length_hint
from typing import Any, TypeAlias

import numpy as np

from . import _native
from ._columns import converted, fields, is_arrow, is_pandas
from ._errors import InputError

TableLike: TypeAlias = Any
"""A NumPy array, a pandas, Polars, Arrow or Dask table, a mapping from names to columns, or a path."""


@dataclass(frozen=True)
class File:
    """A path to a table, with the encoding of its text."""

    path: str
    encoding: str | None

    def __fspath__(self) -> str:
        return self.path


def is_path(table: TableLike) -> bool:
    return isinstance(table, str | os.PathLike)


def held(table: TableLike, encoding: str | None = None) -> TableLike:
    """The table in a form that can be read again: a path with its encoding, and a stream's rows."""
    if is_path(table):
        return File(os.fspath(table), encoding or getattr(table, "encoding", None))
    is_known = is_pandas(table) or is_arrow(table) or hasattr(table, "__array__") or is_dask(table)
    if is_known or not hasattr(table, "__arrow_c_stream__") or hasattr(table, "collect"):
        return table
    try:
        import pyarrow
    except ImportError:
        raise InputError(f"a {type(table).__name__} is read through pyarrow; install that") from None
    try:
        return pyarrow.RecordBatchReader.from_stream(table).read_all()
    except pyarrow.ArrowInvalid:
        # It is one column.
        return pyarrow.chunked_array(table)


def is_dask(table: TableLike) -> bool:
    return hasattr(table, "__dask_graph__")


def default_names(count: int) -> list[str]:
    return [f"x{index + 1}" for index in range(count)]


def named_columns(table: TableLike) -> list[tuple[str, Any]]:
    """With the fields of records as `outer.inner`, as in Parquet."""

    def flat(name: str, column: Any) -> list[tuple[str, Any]]:
        parts = fields(column) if is_pandas(column) or is_arrow(column) or hasattr(column, "struct") else []
        return [leaf for inner, it in parts for leaf in flat(f"{name}.{inner}", it)] or [(name, column)]

    return [leaf for name, column in own_columns(table) for leaf in flat(name, column)]


def own_columns(table: TableLike) -> list[tuple[str, Any]]:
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
        # Only pandas knows its periods, and that its categories have an order.
        own = {it["field_name"] for it in of_pandas(table, "columns") if it["pandas_type"] == "categorical"}
        return [
            (name, as_in_pandas(column, name in own))
            for name, column in zip(table.column_names, table.columns, strict=True)
        ]
    if is_arrow(table):
        return [("x1", table)]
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


def as_in_pandas(column: Any, is_categorical: bool) -> Any:
    if is_categorical and hasattr(column.type, "index_type"):
        ordered = sys.modules["pyarrow"].dictionary(column.type.index_type, column.type.value_type, True)
        return column.cast(ordered)
    return column.to_pandas() if "pandas." in getattr(column.type, "extension_name", "") else column


def of_pandas(table: TableLike, key: str) -> list[Any]:
    """What an Arrow table remembers of the data frame that it came from."""
    metadata = table.schema.pandas_metadata if hasattr(type(table), "replace_schema_metadata") else None
    return list((metadata or {}).get(key, []))


def remembered(table: TableLike) -> TableLike:
    """The same table after a change of folder, or an assignment to one of its columns."""
    if is_path(table):
        return File(os.path.abspath(table), held(table).encoding)
    if is_pandas(table):
        return table.copy(deep=False)
    return dict(table) if isinstance(table, Mapping) else table


def local(table: TableLike) -> _native.Table:
    """A table whose rows are all here."""
    table = held(table)
    if is_path(table):
        return _native.Table.open(table, table.encoding)
    if is_dask(table):
        raise InputError("this needs the rows in one place; call .compute() on the Dask table first")
    index = [it for it in of_pandas(table, "index_columns") if isinstance(it, str)]
    return _native.Table([(name, converted(column)) for name, column in named_columns(table)], index)


def local_if_any(table: TableLike) -> _native.Table | None:
    return None if table is None else local(table)


def names_if_empty(table: TableLike) -> list[str]:
    """The columns of a table in memory that has no rows; otherwise none."""
    columns = [] if is_path(table) else named_columns(table)
    is_empty = all(length_hint(column, 1) == 0 for _, column in columns)
    return [name for name, _ in columns if is_empty]


@contextmanager
def opened(table: TableLike) -> Iterator[_native.Table]:
    """Any table, for the length of one call."""
    if is_dask(table):
        from ._dask import Partitions

        with Partitions(table) as partitions:
            yield partitions
    else:
        yield local(table)
