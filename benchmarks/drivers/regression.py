"""Regressions of counts on five covariates, whole fits with standard errors."""

from typing import Any

import numpy as np
import statsmodels.api as sm
import steinfit
from scipy.special import gammaln, softmax

from . import r_peer
from .measure import Array, Setting, check_agreement, check_fit, timed
from .product import fit_command

SLOPES = np.array([0.3, -0.2, 0.1, 0.25, -0.15])
TERMS = "x2 + x3 + x4 + x5 + x6"
NU = 0.7


def counts(rows: int, nu: float) -> Array:
    """A column of Conway-Maxwell-Poisson counts, and then the covariates."""
    rng, values = np.random.default_rng(0), np.arange(150)
    covariates = rng.standard_normal((rows, len(SLOPES)))
    chances = softmax(np.outer(1 + covariates @ SLOPES, values) - nu * gammaln(values + 1), axis=1)
    y = (chances.cumsum(axis=1) < rng.random((rows, 1))).sum(axis=1)
    return np.asfortranarray(np.column_stack([y, covariates]))


def ours(x: Array, model: str, parameter: str) -> Any:
    return steinfit.fit(x, columns="x1", model=model, regress=f"{parameter} ~ {TERMS}")


def against_statsmodels(setting: Setting) -> None:
    rows = setting.size(10**5, 2000)
    print(f"from Python, n = {rows:,}, with sandwich errors")
    plain, spread = counts(rows, 1), counts(rows, NU)

    def table(fit: Any) -> Any:
        return [fit.params, fit.bse]

    def glm() -> Any:
        return table(
            sm.GLM(plain[:, 0], sm.add_constant(plain[:, 1:]), sm.families.Poisson()).fit(cov_type="HC0")
        )

    contenders = {
        "steinfit, Poisson": timed(lambda: table(ours(plain, "poisson", "mean"))),
        "steinfit, COM-Poisson": timed(lambda: table(ours(spread, "conway-maxwell-poisson", "lambda"))),
        "statsmodels' GLM, Poisson": timed(glm),
    }
    poisson, conway, peer = setting.race(contenders).values()
    check_fit("statsmodels", poisson.values, peer.values, 1e-3)
    check_agreement("the true values", conway.values[0], np.array([1, *SLOPES, NU]), 4 * conway.values[1])
    setting.report("Poisson: times as fast as the GLM", peer.seconds / poisson.seconds, least=1)
    setting.report("COM-Poisson: time over the GLM's", conway.seconds / peer.seconds, most=4)
    np.save(path := setting.folder / "counts.npy", spread)
    flags = "--columns", "x1", "--model", "conway-maxwell-poisson", "--regress", f"lambda ~ {TERMS}"
    setting.report("COM-Poisson: peak MB of the command", fit_command(path, *flags)().peak_mb, most=300)


def against_glmmtmb(setting: Setting) -> None:
    x = counts(setting.size(2000, 200), NU)
    print(
        f"COM-Poisson regression, n = {len(x):,}; glmmTMB links the mean, so its model is a little different"
    )
    (own,) = setting.race(
        {"steinfit": timed(lambda: [ours(x, "conway-maxwell-poisson", "lambda").log_likelihood])}
    ).values()
    if r_peer.is_installed("glmmTMB"):
        (peer,) = setting.race({"glmmTMB": r_peer.script("glmmTMB.R", x, setting.folder)}, once=True).values()
        check_agreement("glmmTMB's log-likelihood", own.values, peer.values, 5)
        setting.report("times as fast as glmmTMB", peer.seconds / own.seconds)
