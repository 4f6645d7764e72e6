"""A fitted model."""

from __future__ import annotations

import json
import math
from collections.abc import Sequence
from typing import TYPE_CHECKING, Unpack

import numpy as np

from . import _frames
from ._errors import InputError, warn
from ._keywords import TestKeywords
from ._result import Estimated
from ._tables import TableLike, held, local, local_if_any, opened
from ._tabular import Derived
from ._test import Test

if TYPE_CHECKING:
    from pandas import DataFrame, Series


class Fit(Estimated):
    """A fitted model, from `steinfit.fit` or `steinfit.load`. `params` includes the fixed parameters."""

    _KIND = "fit"

    @property
    def method(self) -> str:
        """The estimator that was used, which is never `auto`."""
        return str(self._record["method"])

    @property
    def method_reason(self) -> str | None:
        """Why `auto` chose it, or None if it was asked for by name."""
        reason: str | None = self._record.get("method_reason")
        return reason

    def _number(self, name: str) -> float | None:
        return None if self._record[name] is None else float(self._record[name])

    @property
    def log_likelihood(self) -> float | None:
        """Summed over the fitted rows. None if it does not exist, or if the constant is not cheap."""
        return self._number("log_likelihood")

    @property
    def aic(self) -> float | None:
        """Akaike's criterion, lower being better, or None without a `log_likelihood`."""
        return self._number("aic")

    @property
    def bic(self) -> float | None:
        """Schwarz's criterion, lower being better, or None without a `log_likelihood`."""
        return self._number("bic")

    @property
    def smic(self) -> float | None:
        """After score matching, its information criterion. Lower is better."""
        return self._number("smic")

    @property
    def log_normalizer(self) -> float | None:
        """log Z at the estimate. None if it is not cheap, and with covariates, where each row has its own."""
        return self._number("log_normalizer")

    @property
    def monte_carlo_error(self) -> float | None:
        """The standard deviation of log Z, if particles found it. The log-likelihood's is n times it."""
        return self._number("monte_carlo_error")

    @property
    def at_limit(self) -> list[str]:
        """The parameters whose maximum lies at an end of their range, such as a Student-t's `nu` at infinity.

        Each has a value in `params` that stands in for the limit, and no standard error or interval.
        """
        return [it["name"] for it in self._record["parameters"] if it.get("at_limit")]

    @property
    def objective(self) -> float:
        """The estimator's objective at the estimate, or NaN if it has none."""
        return math.nan if self._record["objective"] is None else float(self._record["objective"])

    @property
    def df(self) -> Series:
        """The degrees of freedom of each parameter's interval and p-value, with NaN where there are none."""
        return self._estimates["df"].copy()

    @property
    def derived(self) -> DataFrame:
        """The model's derived quantities, each with its standard error and interval."""
        return _frames.estimates(self._record["derived"])

    @property
    def trace(self) -> DataFrame:
        """The optimiser's path. It is not saved."""
        return _frames.numbered(self._model.trace(), "step")

    def cov_params(self) -> DataFrame:
        """The covariance of the free parameters, with NaN for any that is `at_limit`."""
        if "covariance" not in self._record:
            raise InputError(
                "this fit has no covariance: it has no standard errors, or over 500 free parameters"
            )
        names = [it["name"] for it in self._record["parameters"] if not it["fixed"]]
        table = _frames.frame(self._record["covariance"], index=names, columns=names, dtype=float)
        table.loc[self.at_limit, :] = table.loc[:, self.at_limit] = math.nan
        return table

    def predict(
        self,
        table: TableLike = None,
        *,
        normalize: bool = False,
        mean: bool = False,
        quantile: float | Sequence[float] = (),
        fill: bool = False,
    ) -> DataFrame:
        """Each row's `log_density`, up to a constant unless `normalize` is set, and its score.

        With `mean` or `quantile` it gives those instead, with intervals, and needs only the covariates.
        With `fill` it gives the modelled columns, with each censored or missing cell at its conditional mean.
        """
        shares = [float(it) for it in np.atleast_1d(quantile)]
        if fill + normalize + bool(mean or shares) > 1:
            raise InputError("give one of `normalize`, `fill`, and `mean` or `quantile`")
        if fill:
            table = self._or_own(table)
            return _frames.aligned(self._model.fill(local(table)), table)
        if not mean and not shares:
            return self._predict(self._or_own(table), normalize, None)
        if table is None and self._record["covariates"]:
            table = self._or_own(table)
        return _frames.aligned(self._model.summarize(local_if_any(self._held(table)), mean, shares), table)

    def derive(self, *expressions: str, **named: str) -> Derived:
        """Functions of the parameters, such as "exp(mean~age)", with intervals and a joint test."""
        return Derived(*self._model.derive([*expressions, *(f"{name} = {it}" for name, it in named.items())]))

    def to_markdown(self) -> str:
        """The table of estimates, as Markdown."""
        return self._model.export()[1]

    def to_latex(self) -> str:
        """The table of estimates, as LaTeX."""
        return self._model.export()[2]

    def sample(self, n: int = 1, *, seed: int = 0, at: TableLike = None, fill: TableLike = None) -> DataFrame:
        """Draws `n` rows, or `n` for each row of covariates in `at`. Any diagnostics are in `attrs`.

        With `fill` it gives each of that table's rows `n` times, with its censored and missing cells drawn.
        """
        if fill is not None:
            if at is not None:
                raise InputError("give `at` or `fill`, not both")
            return _frames.draws(self._model.impute(local(self._held(fill)), n, seed))
        return _frames.draws(self._model.sample(n, seed, local_if_any(self._held(at)), None))

    def influence(self, table: TableLike = None, *, at: TableLike = None) -> DataFrame:
        """Each fitted row's influence on each estimate, or that of the points `at`.

        Leaving a row out changes an estimate by about minus its influence over n. A parameter that is fixed
        or `at_limit` has no column.
        """
        table = self._or_own(table)
        with opened(table) as data:
            rows = self._model.influence(data, local_if_any(self._held(at)))
        return _frames.aligned(rows, table if at is None else at)

    def test(self, table: TableLike = None, **keywords: Unpack[TestKeywords]) -> Test:
        """Tests the goodness of fit, on the fitted rows or on new ones, allowing for the estimates' error."""
        with opened(held(self._or_own(table), keywords.get("encoding"))) as data:
            saved, text, found = self._model.test(data, keywords)
        if table is None and json.loads(saved)["kind"] != "fit" and not keywords.get("weights"):
            raise InputError("the table has changed since the fit; pass it to test it as new rows")
        warn(found, keywords.get("quiet", False))
        return Test(saved, text)

    def loss(self, table: TableLike = None) -> float:
        """The score-matching loss, or on a discrete domain the probability flow; lower is better.

        It is comparable between all models of the same columns on the same domain.
        """
        with opened(self._or_own(table)) as data:
            return self._model.loss(data)
