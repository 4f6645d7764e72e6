"""A learned density."""

from __future__ import annotations

from typing import TYPE_CHECKING

from . import _frames
from ._result import Result
from ._tables import TableLike

if TYPE_CHECKING:
    from pandas import DataFrame


class Network(Result):
    """A trained network, from `steinfit.train` or `steinfit.load`."""

    _KIND = "network"

    @property
    def loss_curve(self) -> DataFrame:
        """The `training` and `held_out` losses at each check, as `--trace` writes them."""
        return _frames.numbered(self._model.trace(), "step")

    @property
    def filters(self) -> DataFrame:
        """A row for each expert, the weightiest first; none for other networks."""
        return _frames.frame([it["filter"] for it in self._record.get("experts", [])], columns=self.columns)

    def sample(self, n: int = 1, *, seed: int = 0, sampler: str = "annealed") -> DataFrame:
        """Draws `n` rows by Langevin steps, `annealed` or `plain`."""
        return _frames.draws(self._model.sample(n, seed, None, sampler))

    def predict(self, table: TableLike, *, normalize: bool = False, noise: float | None = None) -> DataFrame:
        """Each row's score and any log density; given `noise` in standard deviations, the denoised row."""
        return self._predict(table, normalize, noise)
