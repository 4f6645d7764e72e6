"""A fitted graphical model."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

from . import _frames
from ._result import Estimated

if TYPE_CHECKING:
    from pandas import DataFrame


def _with_numbers(rows: list[dict[str, Any]], numbers: list[str]) -> DataFrame:
    return _frames.frame(rows, columns=["from", "to", *numbers]).astype(dict.fromkeys(numbers, float))


def _edge_table(edges: list[dict[str, Any]]) -> DataFrame:
    resampled = ["stability", "lower", "upper"] if any("stability" in it for it in edges) else []
    rows = [it | dict(zip(["lower", "upper"], it.get("ci", []), strict=False)) for it in edges]
    return _with_numbers(rows, ["weight", "p_value", "adjusted_p_value", *resampled])


class Graph(Estimated):
    """A sparse graph, from `steinfit.graph` or `steinfit.load`. `params` lists only those that are not zero.

    `save` writes the graph to a .json file, or its edges to a .csv or .graphml one.
    """

    _KIND = "graph"

    @property
    def edges(self) -> DataFrame:
        """`from`, `to` and `weight`; with `lambda_=0`, p-values; with `stability`, that and an interval."""
        return _edge_table(self._record["edges"])

    @property
    def stability(self) -> DataFrame:
        """The same for every pair that some resample chose. One that is no edge has the weight 0."""
        return _edge_table(self._record.get("stability", []))

    @property
    def differences(self) -> DataFrame:
        """With `group`, each pair's `weight_NAME` in each group, and the test of their being equal."""
        weights = [f"weight_{name}" for name in self._record.get("groups", [])]
        rows = [
            it | dict(zip(weights, it["weights"], strict=True)) for it in self._record.get("differences", [])
        ]
        return _with_numbers(rows, [*weights, "p_value", "adjusted_p_value"])

    @property
    def path(self) -> DataFrame:
        """Each penalty, with its number of edges, its criterion and whether it was chosen."""
        return _frames.frame(self._record["path"])

    def sample(self, n: int = 1, *, seed: int = 0) -> DataFrame:
        """Draws `n` rows. Any chains' diagnostics are in `attrs`."""
        return _frames.draws(self._model.sample(n, seed, None, None))
