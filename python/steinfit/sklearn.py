"""A scikit-learn estimator, for `Pipeline` and `GridSearchCV`."""

import json
from collections.abc import Mapping
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray
from sklearn.base import BaseEstimator, DensityMixin
from sklearn.utils import check_random_state
from sklearn.utils.validation import check_is_fitted, validate_data

from . import _functions
from ._errors import warn
from ._tables import TableLike

__all__ = ["DensityEstimator"]


class DensityEstimator(DensityMixin, BaseEstimator):  # type: ignore[misc]
    """Fits a density with `steinfit.fit`, whose result is kept as `fit_`.

    `model`, `formula`, `method`, `domain`, `fix` and `robust` are its keywords; `options` holds any others.
    With neither a model nor a formula, it fits the multivariate normal. `score_samples` is up to a constant
    unless `normalize` is set, which needs one or two dimensions.
    """

    def __init__(
        self,
        model: str | None = None,
        *,
        formula: str | None = None,
        method: str | None = None,
        domain: str | None = None,
        fix: Mapping[str, float] | None = None,
        robust: bool = False,
        normalize: bool = False,
        options: Mapping[str, Any] | None = None,
    ) -> None:
        self.model = model
        self.formula = formula
        self.method = method
        self.domain = domain
        self.fix = fix
        self.robust = robust
        self.normalize = normalize
        self.options = options

    def _table(self, X: TableLike, reset: bool = False) -> TableLike:
        """Later tables get the fitted one's names, as scikit-learn matches columns by position."""
        if not reset:
            check_is_fitted(self)
        array = validate_data(self, X, reset=reset, dtype=None, ensure_all_finite=False)
        names = getattr(self, "feature_names_in_", None)
        return (
            array if names is None else X if hasattr(X, "columns") else dict(zip(names, array.T, strict=True))
        )

    def fit(self, X: TableLike, y: object = None) -> Self:
        """Fits the rows of `X`, and ignores `y`."""
        keywords: Any = {
            name: getattr(self, name) for name in ("model", "formula", "method", "domain", "fix", "robust")
        }
        if self.model is None and self.formula is None:
            keywords["model"] = "multivariate-normal"
        self.fit_ = _functions.fit(self._table(X, reset=True), **keywords, **(self.options or {}))
        return self

    def score_samples(self, X: TableLike) -> NDArray[np.float64]:
        """Each row's log density."""
        table = self._table(X)
        return np.asarray(self.fit_.predict(table, normalize=self.normalize)["log_density"], np.float64)

    def score(self, X: TableLike, y: object = None) -> float:
        """Minus the score-matching loss on `X`: higher is better. Models on one domain are comparable."""
        check_is_fitted(self)
        if self.domain is None and json.loads(self.fit_.to_json())["domain"] != "real":
            message = "this score compares only with models on the same domain; give them all one `domain`"
            warn([("domain", message)])
        table = self._table(X)
        return -self.fit_.loss(table)

    def sample(self, n_samples: int = 1, random_state: Any = None) -> NDArray[Any]:
        """Draws, with a row for each."""
        check_is_fitted(self)
        seed = int(check_random_state(random_state).randint(2**31 - 1))
        return np.asarray(self.fit_.sample(n_samples, seed=seed))
