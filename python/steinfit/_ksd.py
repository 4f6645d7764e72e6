"""The kernel Stein discrepancy of any model whose scores are known."""

from dataclasses import dataclass, field
from typing import Unpack

import numpy as np
from numpy.typing import ArrayLike, NDArray

from . import _native
from ._columns import is_pandas
from ._errors import EstimationError, InputError, warn
from ._keywords import KsdKeywords


@dataclass(frozen=True, kw_only=True, eq=False)
class Discrepancy:
    """The result of `steinfit.ksd`."""

    ksd2: float
    """The squared discrepancy, as a U-statistic."""
    p_value: float | None
    """For the points' following the model; `None` without the test."""
    gradient: NDArray[np.float64] | None = field(repr=False)
    """The derivative of `ksd2` by each score, in their shape, if it was asked for."""


def ksd(
    points: ArrayLike,
    scores: ArrayLike,
    *,
    test: bool = True,
    gradient: bool = False,
    **keywords: Unpack[KsdKeywords],
) -> Discrepancy:
    """The discrepancy between points and a model on the whole space, given its score ∇ₓ log q at each.

    Both have a row for each point. The test takes the model as stated, not as fitted to these points. If the
    rows are autocorrelated, as a Markov chain's are, it takes them in blocks and gives a warning.
    """
    first, second = (list(getattr(it, "columns", [])) for it in (points, scores))
    if is_pandas(points) and first != second and set(first) == set(second):
        raise InputError("points and scores have their columns in different orders")
    arrays = [np.ma.filled(np.ma.asarray(it, np.float64), np.nan) for it in (points, scores)]
    shape = arrays[1].shape
    if arrays[0].shape != shape or len(shape) not in (1, 2) or shape[0] < 2:
        raise InputError(
            f"points {arrays[0].shape} and scores {shape} need the same shape, with two rows or more"
        )
    if not all(np.isfinite(it).all() for it in arrays):
        raise InputError("every point and every score must be finite")
    point_columns, score_columns = (list(np.ascontiguousarray(it.reshape(shape[0], -1).T)) for it in arrays)
    ksd2, p_value, slopes, found = _native.discrepancy(point_columns, score_columns, test, gradient, keywords)
    if not np.isfinite(ksd2):
        raise EstimationError("the discrepancy overflows: the scores are too large")
    warn(found, keywords.get("quiet", False))
    by_point = None if slopes is None else slopes.reshape(-1, shape[0]).T.reshape(shape)
    return Discrepancy(ksd2=ksd2, p_value=p_value, gradient=by_point)
