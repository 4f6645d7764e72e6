"""The kernel Stein discrepancy of any model whose scores are known."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Unpack

import numpy as np
from numpy.typing import NDArray

from . import _native
from ._errors import EstimationError, InputError, warn
from ._keywords import KsdKeywords
from ._tables import TableLike, default_names, named_columns


@dataclass(frozen=True, kw_only=True, eq=False)
class Discrepancy:
    """The result of `steinfit.ksd`."""

    ksd2: float
    """The squared discrepancy, as a U-statistic."""
    p_value: float | None
    """For the points' following the model; `None` without the test, or if chains are too sticky for one."""
    gradient: NDArray[np.float64] | None = field(repr=False)
    """The derivative of `ksd2` by each score, in their shape, if asked for. Listed chains are stacked."""


def _chains(table: TableLike) -> list[TableLike]:
    """Several chains are an array of three dimensions, or a list of tables."""
    if isinstance(table, list | tuple):
        are_tables = bool(table) and all(isinstance(it, Mapping) or np.ndim(it) == 2 for it in table)
        return list(table) if are_tables else [table]
    return list(np.asanyarray(table)) if getattr(table, "ndim", 2) == 3 else [table]


def _columns(table: TableLike, order: list[str] | None = None) -> tuple[list[str], NDArray[np.float64]]:
    """The names, and a row for each column. They follow `order` if it has the same names."""
    named = named_columns(table)
    names = [name for name, _ in named]
    if order is not None and sorted(names) == sorted(order):
        named.sort(key=lambda it: order.index(it[0]))
    elif order is not None and set(names) & set(order) and default_names(len(order)) not in (names, order):
        raise InputError(f"the columns {names} do not match the points' columns {order}")
    try:
        return names, np.array([np.ma.filled(np.ma.asarray(it, np.float64), np.nan) for _, it in named])
    except (TypeError, ValueError) as error:
        raise InputError(f"every point and every score must be a number: {error}") from None


def ksd(
    points: TableLike,
    scores: TableLike,
    *,
    domain: str | None = None,
    test: bool = True,
    gradient: bool = False,
    **keywords: Unpack[KsdKeywords],
) -> Discrepancy:
    """The discrepancy between points and a model, given its score ∇ₓ log q at each.

    Both have a row for each point, and their columns are matched by name. Several chains are a list of
    tables, or an array of shape (chains, draws, columns). `domain` is as for `fit`, and real by default.

    The test takes the model as stated, not as fitted to these points. If the rows are autocorrelated, as a
    Markov chain's are, it takes them in blocks and gives a warning.
    """
    chains = [_chains(it) for it in (points, scores)]
    names, score_names = (_columns(it[0])[0] for it in chains)
    first, second = ([_columns(it, names)[1] for it in own] for own in chains)
    shapes = [[it.shape[::-1] for it in own] for own in (first, second)]
    if shapes[0] != shapes[1] or any(it[1:] != (len(names),) or it[0] < 2 for it in shapes[0]):
        given = [", ".join(map(str, it)) for it in shapes]
        raise InputError(
            f"points {given[0]} and scores {given[1]} need the same shape, with two rows or more"
        )
    arrays = [np.ascontiguousarray(np.hstack(it)) for it in (first, second)]
    if not all(np.isfinite(it).all() for it in arrays):
        raise InputError("every point and every score must be finite")
    columns, lengths = (names, list(arrays[0]), list(arrays[1])), [it[0] for it in shapes[0]]
    ksd2, p_value, slopes, found = _native.discrepancy(columns, domain, lengths, test, gradient, keywords)
    if not np.isfinite(ksd2):
        raise EstimationError("the discrepancy overflows: the scores are too large")
    warn(found, keywords.get("quiet", False))
    if slopes is not None:
        slopes = slopes.reshape(len(names), -1).T
        if sorted(score_names) == sorted(names):
            slopes = slopes[:, [names.index(it) for it in score_names]]
        is_array = isinstance(scores, np.ndarray) or len(lengths) == 1 and np.ndim(scores) == 1
        slopes = slopes.reshape(np.shape(scores)) if is_array else slopes
    return Discrepancy(ksd2=ksd2, p_value=p_value, gradient=slopes)
