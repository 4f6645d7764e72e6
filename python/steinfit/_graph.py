"""A fitted graphical model."""

from __future__ import annotations

from typing import TYPE_CHECKING

from . import _frames
from ._result import Estimated

if TYPE_CHECKING:
    from pandas import DataFrame


class Graph(Estimated):
    """A sparse graph, from `steinfit.graph` or `steinfit.load`. `params` lists only those that are not zero.

    `save` writes the graph to a .json file, or its edges to a .csv or .graphml one.
    """

    _KIND = "graph"

    @property
    def edges(self) -> DataFrame:
        """`from`, `to` and `weight`; with `lambda_=0`, p-values too."""
        table = _frames.frame(
            self._record["edges"], columns=["from", "to", "weight", "p_value", "adjusted_p_value"]
        )
        return table.astype(dict.fromkeys(table.columns[2:], float))

    @property
    def path(self) -> DataFrame:
        """Each penalty, with its number of edges, its criterion and whether it was chosen."""
        return _frames.frame(self._record["path"])

    def sample(self, n: int = 1, *, seed: int = 0) -> DataFrame:
        """Draws `n` rows. Any chains' diagnostics are in `attrs`."""
        return _frames.draws(self._model.sample(n, seed, None, None))
