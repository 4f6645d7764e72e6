"""Sums over the partitions of a Dask table, where they live. Dask schedules and retries the tasks."""

from __future__ import annotations

import zlib
from collections.abc import Callable
from itertools import accumulate
from typing import TYPE_CHECKING, Any, TypeVar

import numpy as np
from dask.delayed import delayed

from . import _native
from ._columns import converted
from ._errors import InputError
from ._tables import default_names, own_columns

if TYPE_CHECKING:
    from ._native import Column

T = TypeVar("T")

FAN_IN = 8
HEAD_LABELS = 1000


class Partitions:
    """The core calls `sum`. It cannot carry an exception, so one is kept and raised on the way out.

    Only a first look at the rows may fail with an `InputError` and be tried in another way.
    """

    def __init__(self, table: Any) -> None:
        self._is_array = hasattr(type(table), "chunks")
        if self._is_array:
            if table.ndim not in (1, 2):
                raise InputError(f"a table has one or two dimensions, but this array has {table.ndim}")
            table = table[:, None] if table.ndim == 1 else table.rechunk({1: -1})
            self._dtypes = dict.fromkeys(default_names(table.shape[1]), table.dtype)
        else:
            table = table.to_frame(table.name or "x1") if table.ndim == 1 else table
            self._dtypes = {name: column.dtype for name, column in own_columns(table._meta)}
        self._table = table
        self._plans: dict[tuple[str, ...], tuple[list[Any], Any]] = {}
        self._error: BaseException | None = None

    def __enter__(self) -> _native.Table:
        """The core is shown the first values of each column, from which it tells what they hold."""
        heads = self._heads(tuple(self._dtypes))
        rows = max(1, *(len(values) for _, values, _ in heads.values()))

        def padded(kind: str, values: Any, labels: list[str]) -> Column:
            return kind, np.pad(values, (0, rows - len(values)), constant_values=-1), labels

        return _native.Table([(name, padded(*head)) for name, head in heads.items()], (), self)

    def _heads(self, columns: tuple[str, ...]) -> dict[str, Column]:
        """Partitions are read in turn until each column has shown enough values."""
        heads: dict[str, Column] = dict.fromkeys(columns, ("other", np.zeros(0), []))
        pending, first = columns, 0
        while pending and (parts := self._parts(pending)[first : 2 * first + 1]):
            for found in delayed(list)([delayed(head)(part) for part in parts]).compute():
                heads.update((name, joined(heads[name], it)) for name, it in zip(pending, found, strict=True))
            pending, first = tuple(it for it in pending if not is_enough(heads[it])), 2 * first + 1
        return heads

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
            self._error = None if isinstance(error, InputError) and recount else error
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
        if self._is_array:
            return [part[:, places] for part in self._table.to_delayed().ravel()]
        return list(self._table[[self._table.columns[place] for place in places]].to_delayed())


def head(part: Any) -> list[Column]:
    """Each column's first values that are not missing. One will do where its type says what it holds."""

    def first(kind: str, values: Any, labels: list[str]) -> Column:
        if kind in ("numbers", "truths", "other"):
            return kind, values[~np.isnan(values)][:1], []
        codes = values[values >= 0].astype(int)
        # A run of `NA` at the top tells nothing.
        codes = codes[max(0, int(np.argmax(codes != codes[0])) - 1) if len(codes) else 0 :][:HEAD_LABELS]
        return (
            kind,
            codes.astype(float),
            labels if kind == "categories" else labels[: codes.max(initial=0) + 1],
        )

    return [first(*converted(column)) for _, column in own_columns(part)]


def is_enough(column: Column) -> bool:
    kind, values, labels = column
    return len(values) >= HEAD_LABELS and len(set(labels)) > 1 if kind == "text" else len(values) > 0


def joined(earlier: Column, later: Column) -> Column:
    (kind, values, labels), (_, more, others) = earlier, later
    if len(values) == 0 or (kind == "text" and len(set(labels)) == 1 and len(values) >= HEAD_LABELS):
        return later if len(more) else earlier
    return earlier if is_enough(earlier) else (kind, np.append(values, more + len(labels)), labels + others)


def beside(
    part: Any, names: tuple[str, ...], index: int, work: Callable[[_native.Table], T]
) -> tuple[T | None, int]:
    """What `work` makes of a partition, and a checksum of its values."""
    columns, checksum = [converted(column) for _, column in own_columns(part)], 0
    for _, values, labels in columns:
        checksum = zlib.crc32(repr(labels).encode(), zlib.crc32(np.ascontiguousarray(values).data, checksum))
    try:
        return work(_native.Table(list(zip(names, columns, strict=True)))) if len(part) else None, checksum
    except InputError as error:
        raise InputError(f"partition {index}: {error}") from None


def count(request: bytes, part: Any, columns: tuple[str, ...], index: int) -> tuple[int, int]:
    """The rows that take part, and the checksum."""
    used, checksum = beside(part, columns, index, lambda table: _native.count(request, table))
    return used or 0, checksum


def first_rows(counts: list[tuple[int, int]]) -> list[tuple[int, int]]:
    """Each partition's first number, and its checksum."""
    firsts = accumulate((used for used, _ in counts), initial=0)
    return [(first, checksum) for first, (_, checksum) in zip(firsts, counts, strict=False)]


def reduce(
    request: bytes, part: Any, columns: tuple[str, ...], index: int, firsts: list[tuple[int, int]]
) -> bytes | None:
    first, expected = firsts[index]
    answer, checksum = beside(part, columns, index, lambda table: _native.reduce(request, table, first))
    if checksum != expected:
        raise InputError(f"partition {index} changes from one pass to the next; persist the table first")
    return answer


def merge(request: bytes, answers: list[bytes | None]) -> bytes | None:
    present = [answer for answer in answers if answer is not None]
    return _native.merge(request, present) if present else None
