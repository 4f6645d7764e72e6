"""A scikit-learn estimator, for `Pipeline` and `GridSearchCV`."""

import json
from collections.abc import Hashable, Mapping
from typing import Any, Literal, Self

import numpy as np
from numpy.typing import NDArray
from sklearn.base import BaseEstimator, DensityMixin
from sklearn.utils import check_random_state
from sklearn.utils.validation import check_is_fitted, validate_data

from . import _functions
from ._columns import unwrapped
from ._errors import InputError, warn
from ._tables import TableLike, named_columns

__all__ = ["DensityEstimator"]

# Densities on these are all per unit of the columns' own volume.
_FLAT_DOMAINS = ("real", "positive", "interval", "polygon")
_NO_LIKELIHOOD = (
    "this fit has no likelihood, so its score is minus the score-matching loss, which cannot be compared "
    "with another model's log-likelihood; give them all normalize=False to score them all by the loss"
)


class DensityEstimator(DensityMixin, BaseEstimator):  # type: ignore[misc]
    """Fits a density with `steinfit.fit`, whose result is kept as `fit_`.

    `model`, `formula`, `method`, `domain`, `fix` and `robust` are its keywords; `options` holds any others.
    With neither a model nor a formula, it fits the multivariate normal.

    `normalize` chooses between two kinds of score, which must not be compared with each other:

    True: `score_samples` is the log density, and `score` its mean. It is an error if the constant is unknown
    False: `score_samples` is up to a constant, and `score` is minus the score-matching loss
    "auto": True if the fit has a log-likelihood; else False, and `score` gives the warning `no-likelihood`

    After `fit`, `normalize_` says which it is.
    """

    def __init__(
        self,
        model: str | None = None,
        *,
        formula: str | None = None,
        method: str | None = "auto",
        domain: str | None = None,
        fix: Mapping[str, float] | None = None,
        robust: bool = False,
        normalize: bool | Literal["auto"] = "auto",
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

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = True
        return tags

    def _table(self, X: TableLike, reset: bool = False) -> TableLike:
        """Later tables get the fitted one's names, as scikit-learn matches columns by position."""
        if not reset:
            check_is_fitted(self)
        rows = 2 if reset else 1
        array = validate_data(
            self, X, reset=reset, dtype=None, ensure_all_finite=False, ensure_min_samples=rows
        )
        if (
            array.dtype == object
            and not hasattr(X, "columns")
            and not all(isinstance(it, Hashable) for it in array.flat)
        ):
            raise TypeError("each cell of the argument must be a string or a number")
        names = getattr(self, "feature_names_in_", None)
        return (
            array if names is None else X if hasattr(X, "columns") else dict(zip(names, array.T, strict=True))
        )

    def fit(self, X: TableLike, y: object = None) -> Self:
        """Fits the rows of `X`, and ignores `y`."""
        if self.normalize not in (True, False, "auto"):
            raise InputError(f'`normalize` must be True, False or "auto", but it is {self.normalize!r}')
        keywords: Any = {
            name: getattr(self, name) for name in ("model", "formula", "method", "domain", "fix", "robust")
        }
        if self.model is None and self.formula is None:
            keywords["model"] = "multivariate-normal"
        self.fit_ = _functions.fit(self._table(X, reset=True), **keywords, **(self.options or {}))
        has_likelihood = self.fit_.log_likelihood is not None
        self.normalize_ = has_likelihood if self.normalize == "auto" else bool(self.normalize)
        return self

    def score_samples(self, X: TableLike) -> NDArray[np.float64]:
        """Each row's log density, which is up to a constant unless `normalize_` is set."""
        table = self._table(X)
        return np.asarray(self.fit_.predict(table, normalize=self.normalize_)["log_density"], np.float64)

    def score(self, X: TableLike, y: object = None) -> float:
        """The mean log-likelihood of a row of `X` if `normalize_` is set, or else minus the loss.

        Higher is better. Rows count by the fit's `weights`, and those with a missing value are left out.
        """
        table = self._table(X)
        record = json.loads(self.fit_.to_json())
        if not self.normalize_ and self.normalize == "auto":
            warn([("no-likelihood", _NO_LIKELIHOOD)])
        shared = _FLAT_DOMAINS if self.normalize_ else "real"
        if self.domain is None and not record["domain"].startswith(shared):
            message = "this score compares only with models on the same domain; give them all one `domain`"
            warn([("domain", message)])
        return self._mean_log_density(table, record["weights"]) if self.normalize_ else -self.fit_.loss(table)

    def _mean_log_density(self, table: TableLike, weighted_by: str | None) -> float:
        predicted, weights = self.fit_.predict(table, normalize=True), None
        # A row that was left out has no score either. Any other NaN must spoil the mean.
        is_used = predicted.notna().any(axis=1).to_numpy()
        if weighted_by is not None:
            weights = np.asarray(unwrapped(dict(named_columns(table))[weighted_by]), np.float64)
            if (weights < 0).any():
                raise InputError(f"the weights in column `{weighted_by}` must not be negative")
            is_used = is_used & (weights > 0)
            weights = weights[is_used]
        if not is_used.any():
            raise InputError("there is no complete row to score")
        log_densities = predicted["log_density"].to_numpy()[is_used]
        if np.isposinf(log_densities).any():
            raise InputError(
                "the density is infinite at a row, so these rows have no likelihood; try normalize=False"
            )
        return float(np.average(log_densities, weights=weights))

    def sample(self, n_samples: int = 1, random_state: Any = None) -> NDArray[Any]:
        """Draws, with a row for each."""
        check_is_fitted(self)
        seed = int(check_random_state(random_state).randint(2**31 - 1))
        return np.asarray(self.fit_.sample(n_samples, seed=seed))
