"""Results that are tables: functions of a fit's parameters, and comparisons of fits."""

from __future__ import annotations

import json
import os
from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any

from . import _frames, _native
from ._errors import InputError, SteinfitWarning, as_warnings, warn
from ._tables import TableLike, opened
from ._text import Text

if TYPE_CHECKING:
    from pandas import DataFrame

    from ._fit import Fit


class Tabular:
    def __init__(self, saved: str, exported: Sequence[str]) -> None:
        self._json, (self._text, self._markdown, self._latex) = saved, exported
        self._record: dict[str, Any] = json.loads(saved)

    def to_json(self) -> str:
        """What the command prints with `--json`."""
        return self._json

    def to_markdown(self) -> str:
        """The printed table, as Markdown."""
        return self._markdown

    def to_latex(self) -> str:
        """The printed table, as LaTeX."""
        return self._latex

    def __repr__(self) -> str:
        return self._text

    def _repr_html_(self) -> str:
        return Text(self._text)._repr_html_()


class Derived(Tabular):
    """Functions of a fit's parameters, from `Fit.derive`."""

    @property
    def table(self) -> DataFrame:
        """Each one's estimate, standard error, interval and p-value."""
        return _frames.estimates(self._record["derived"])

    @property
    def p_value(self) -> float | None:
        """That of the Wald test that all are 0, or None if one of them cannot be."""
        return None if self._record["wald"] is None else float(self._record["wald"]["p_value"])


class Comparison(Tabular):
    """Fits of the same rows side by side, from `steinfit.compare`."""

    @property
    def table(self) -> DataFrame:
        """A row for each fit, in the order that they were given."""
        table = _frames.frame(self._record["models"]).set_index("name").dropna(axis=1, how="all")
        return table.rename_axis(None)

    warnings: list[SteinfitWarning]
    """What to know before relying on it."""


def compare(
    fits: Mapping[str, Fit] | Sequence[Fit],
    table: TableLike = None,
    *,
    nested: bool = False,
    report: str | os.PathLike[str] | None = None,
) -> Comparison:
    """Ranks fits of the same rows, which are those of the first fit unless `table` is given.

    With `nested`, each is tested against the one before. `report` names an HTML page to write.
    """
    named = dict(fits) if isinstance(fits, Mapping) else {f"model {k}": it for k, it in enumerate(fits, 1)}
    if len(named) < 2:
        raise InputError("give two fits or more to compare")
    with opened(next(iter(named.values()))._or_own(table)) as data:
        models = [(str(name), it._model) for name, it in named.items()]
        saved, exported, found, page = _native.compare(data, models, nested, report is not None)
    if report is not None and page is not None:
        _native.write(report, "html", page.encode())
    warn(found, False)
    comparison = Comparison(saved, exported)
    comparison.warnings = as_warnings(found)
    return comparison
