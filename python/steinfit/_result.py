"""What fits, graphs and networks have in common."""

from __future__ import annotations

import json
import math
import os
from functools import cached_property
from typing import TYPE_CHECKING, Any, ClassVar, Self

from . import _frames, _native
from ._columns import is_pandas
from ._errors import InputError, SteinfitWarning, as_warnings
from ._plot import Plot
from ._tables import File, TableLike, held, is_dask, local, names_if_empty, opened, remembered
from ._text import Text

if TYPE_CHECKING:
    from pandas import DataFrame, Series


class Result:
    """It remembers its table, without a copy, until it is saved or pickled."""

    _KIND: ClassVar[str]

    def __init__(self, model: _native.Model, table: TableLike = None, encoding: str | None = None) -> None:
        self._model, self._table = model, remembered(table)
        self._encoding = table.encoding if isinstance(table, File) else encoding

    @classmethod
    def _from_bytes(cls, saved: bytes) -> Self:
        return cls(_native.Model.from_bytes(cls._KIND, saved))

    def __reduce__(self) -> tuple[Any, ...]:
        return self._from_bytes, (self._model.to_bytes(),)

    @cached_property
    def _record(self) -> dict[str, Any]:
        record: dict[str, Any] = json.loads(self.to_json())
        return record

    def _or_own(self, table: TableLike) -> TableLike:
        if table is None and self._table is None:
            raise InputError(f"a {self._KIND} that was loaded or unpickled has no data; pass the table")
        return self._table if table is None else self._held(table)

    def _held(self, table: TableLike) -> TableLike:
        """With the fitted table's encoding, and its names for columns that are only numbered."""
        if is_pandas(table) and table.ndim == 2 and table.columns.dtype.kind in "iu":
            known = {*self.columns, *self._record.get("covariates", [])}
            is_literal = any(str(it) in known for it in table.columns)
            return table.rename(columns=lambda it: str(it) if is_literal else f"x{it + 1}")
        return held(table, None if isinstance(table, File) else self._encoding)

    @property
    def columns(self) -> list[str]:
        """The modelled columns, in order."""
        return list(self._record["columns"])

    @property
    def n(self) -> float:
        """The number of rows used, or the sum of their weights."""
        n: float = self._record["n"]
        return n

    @property
    def warnings(self) -> list[SteinfitWarning]:
        """What to know before relying on it."""
        return as_warnings(self._model.warnings())

    def summary(self) -> str:
        """What the command prints, and then any warnings."""
        return Text("\n".join([str(self._model), *(f"warning: {it}" for it in self.warnings)]))

    def __repr__(self) -> str:
        return str(self.summary())

    def _repr_html_(self) -> str:
        return Text(self.summary())._repr_html_()

    def to_json(self) -> str:
        """What the command prints with `--json`."""
        return self._model.to_json()

    def save(self, path: str | os.PathLike[str]) -> None:
        """Writes what the command's `--out` writes, which `steinfit.load` and the command both open."""
        self._model.save(path)

    def _predict(self, table: TableLike, normalize: bool, noise: float | None) -> DataFrame:
        table = self._held(table)
        if is_dask(table):
            raise InputError(
                "for a Dask table, use table.map_partitions(fit.predict, meta=fit.predict(table.head(0)))"
            )
        if names := names_if_empty(table):
            # The core refuses a table without rows. One of missing values gets the same columns from it.
            lines, titles, columns = self._model.predict(
                local(dict.fromkeys(names, [math.nan])), normalize, noise
            )
            return _frames.aligned((lines[:0], titles, [it[:0] for it in columns]), table)
        return _frames.aligned(self._model.predict(local(table), normalize, noise), table)

    def _plots(self, table: TableLike, seed: int, *, every: bool) -> dict[str, Plot]:
        with opened(self._or_own(table)) as data:
            drawn = self._model.plots(data, seed, every)
        return {
            name: Plot(title=title, caption=caption, svg=svg, png=png)
            for name, title, caption, svg, png in drawn
        }

    def plot(self, table: TableLike = None, *, seed: int = 0) -> Plot:
        """The report's main plot. `table` is the fitted one by default."""
        return next(iter(self._plots(table, seed, every=False).values()))

    def plots(self, table: TableLike = None, *, seed: int = 0) -> dict[str, Plot]:
        """Every plot of the report, by name."""
        return self._plots(table, seed, every=True)

    def report(self, path: str | os.PathLike[str], *, table: TableLike = None, seed: int = 0) -> None:
        """Writes the report, as one HTML page."""
        with opened(self._or_own(table)) as data:
            page = self._model.report(data, seed)
        _native.write(path, "html", page.encode())


class Estimated(Result):
    """A result with named parameters."""

    @cached_property
    def _estimates(self) -> DataFrame:
        return _frames.estimates(self._record["parameters"])

    @property
    def params(self) -> Series:
        """The estimates, by name."""
        return self._estimates["estimate"].copy()

    @property
    def bse(self) -> Series:
        """The standard errors, with NaN where there is none."""
        return self._estimates["std_error"].copy()

    @property
    def pvalues(self) -> Series:
        """For each parameter's being 0, with NaN where there is none."""
        return self._estimates["p_value"].copy()

    def conf_int(self) -> DataFrame:
        """The `lower` and `upper` ends of the intervals, at the `level` that was asked for."""
        return self._estimates[["lower", "upper"]].copy()

    def predict(self, table: TableLike, *, normalize: bool = False) -> DataFrame:
        """Each row's `log_density`, up to a constant unless `normalize` is set, and its score."""
        return self._predict(table, normalize, None)
