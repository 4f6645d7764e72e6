"""Sums over the partitions of a Dask table, where they live. Dask schedules and retries the tasks."""

from __future__ import annotations

from collections.abc import Callable
from itertools import accumulate
from typing import TYPE_CHECKING, Any, TypeVar

import numpy as np
from dask.delayed import delayed

from . import _native
from ._columns import converted
from ._errors import InputError
from ._tables import default_names, named_columns

if TYPE_CHECKING:
    from ._native import Column

T = TypeVar("T")

FAN_IN = 8


class Partitions:
    """The core calls `sum`. It cannot carry an exception, so the first is kept and raised on the way out."""

    def __init__(self, table: Any) -> None:
        if hasattr(table, "chunks"):
            if table.ndim not in (1, 2):
                raise InputError(f"a table has one or two dimensions, but this array has {table.ndim}")
            table = table[:, None] if table.ndim == 1 else table.rechunk({1: -1})
            self._dtypes = dict.fromkeys(default_names(table.shape[1]), table.dtype)
        else:
            table = table.to_frame(table.name or "x1") if table.ndim == 1 else table
            self._dtypes = {name: column.dtype for name, column in named_columns(table._meta)}
        self._table = table
        self._plans: dict[tuple[str, ...], tuple[list[Any], Any]] = {}
        self._error: BaseException | None = None

    def __enter__(self) -> _native.Table:
        def stand_in(dtype: Any) -> Column:
            labels = [str(it) for it in getattr(dtype, "categories", [])]
            return np.zeros(1) if dtype.kind in "biuf" else (np.zeros(1, np.int64), ["text", *labels], True)

        return _native.Table([(name, stand_in(dtype)) for name, dtype in self._dtypes.items()], self)

    def __exit__(self, *_: object) -> None:
        error, self._error = self._error, InputError("the call is over")
        if error is not None:
            raise error from None

    def sum(self, columns: list[str], request: bytes, recount: bool) -> bytes | None:
        if self._error is not None:
            raise self._error
        try:
            answer: bytes | None = self._graph(tuple(columns), delayed(request), recount).compute()
        except BaseException as error:
            self._error = error
            raise
        return answer

    def _graph(self, columns: tuple[str, ...], request: Any, recount: bool) -> Any:
        if recount:
            parts = self._parts(columns)
            counts = [delayed(count)(request, part, columns, index) for index, part in enumerate(parts)]
            self._plans[columns] = (parts, delayed(first_rows)(counts).persist())
        parts, firsts = self._plans[columns]
        answers = [delayed(reduce)(request, part, columns, index, firsts) for index, part in enumerate(parts)]
        while len(answers) > 1:
            answers = [
                delayed(merge)(request, answers[at : at + FAN_IN]) for at in range(0, len(answers), FAN_IN)
            ]
        return answers[0]

    def _parts(self, columns: tuple[str, ...]) -> list[Any]:
        places = [list(self._dtypes).index(name) for name in columns]
        if hasattr(self._table, "chunks"):
            return [part[:, places] for part in self._table.to_delayed().ravel()]
        return list(self._table[[self._table.columns[place] for place in places]].to_delayed())


def beside(part: Any, columns: tuple[str, ...], index: int, work: Callable[[_native.Table], T]) -> T | None:
    if len(part) == 0:
        return None
    try:
        values = (column for _, column in named_columns(part))
        return work(
            _native.Table([(name, converted(name, it)) for name, it in zip(columns, values, strict=True)])
        )
    except InputError as error:
        raise InputError(f"partition {index}: {error}") from None


def count(request: bytes, part: Any, columns: tuple[str, ...], index: int) -> tuple[int, int]:
    """The rows that take part, and all the rows."""
    return beside(part, columns, index, lambda table: _native.count(request, table)) or 0, len(part)


def first_rows(counts: list[tuple[int, int]]) -> list[tuple[int, int]]:
    """Each partition's first number, and its length."""
    firsts = accumulate((used for used, _ in counts), initial=0)
    return [(first, length) for first, (_, length) in zip(firsts, counts, strict=False)]


def reduce(
    request: bytes, part: Any, columns: tuple[str, ...], index: int, firsts: list[tuple[int, int]]
) -> bytes | None:
    first, length = firsts[index]
    if len(part) != length:
        raise InputError(f"partition {index} changes from one pass to the next; persist the table first")
    return beside(part, columns, index, lambda table: _native.reduce(request, table, first))


def merge(request: bytes, answers: list[bytes | None]) -> bytes | None:
    present = [answer for answer in answers if answer is not None]
    return _native.merge(request, present) if present else None
