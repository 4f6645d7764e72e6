"""The default method from Python, where it is maximum likelihood."""

from functools import partial
from typing import Any

import numpy as np
import steinfit
from scipy import stats

from .measure import Array, Setting, check_agreement, timed

STUDENT = "-(nu + 1)/2 * log(1 + ((x - loc)/scale)^2/nu)"


def heavy_tails(rows: int) -> Array:
    return 25 + 10 * np.random.default_rng(0).standard_t(5, rows)


def against_scipy(setting: Setting) -> None:
    x = heavy_tails(setting.size(10**6, 10**4))
    print(f"the default Student-t fit with standard errors, n = {len(x):,}, against SciPy's without them")

    def by_default() -> Any:
        return steinfit.fit(x, model="student-t").params[["nu", "loc", "scale"]]

    (ours,) = setting.race({"steinfit": timed(by_default)}).values()
    # It takes far longer, and has nothing to warm up.
    (peer,) = setting.race({"scipy.stats.t.fit": timed(lambda: stats.t.fit(x))}, once=True).values()
    # SciPy's search can stop short of the maximum, so ours need only be as high by SciPy's own density.
    reached, of_peer = (stats.t.logpdf(x, *it).sum() for it in (ours.values, peer.values))
    if not reached >= of_peer - 1e-3:
        raise SystemExit(f"steinfit's log-likelihood is {reached}, which is below SciPy's {of_peer}")
    setting.report("log-likelihood above SciPy's", reached - of_peer)
    setting.report("times as fast as scipy.stats.t.fit", peer.seconds / ours.seconds, least=300)


def small_fits(setting: Setting) -> None:
    repeats, rng = setting.size(20, 2), np.random.default_rng(1)
    print(f"{repeats} default fits of each model with standard errors, n = 1,000")
    tails, waits = heavy_tails(1000), rng.gamma(3, 2, 1000)
    modes = np.where(rng.random(1000) < 0.35, rng.normal(2, 0.3, 1000), rng.normal(4.3, 0.4, 1000))

    def fits(x: Array, **keywords: Any) -> Any:
        last = [steinfit.fit(x, **keywords) for _ in range(repeats)][-1]
        return [last.log_likelihood]

    def of_scipy(law: Any, x: Array, *shapes: float, **others: float) -> float:
        return float(law.logpdf(x, *law.fit(x, *shapes, **others)).sum())

    cases = {
        "student-t": partial(fits, tails, model="student-t"),
        "gamma": partial(fits, waits, model="gamma"),
        "normal-mixture": partial(fits, modes, model="normal-mixture"),
        "Student-t formula": partial(fits, tails, formula=STUDENT),
    }
    results = setting.race({name: timed(job) for name, job in cases.items()})
    # From its own start, SciPy stops short of the maximum.
    of_student = of_scipy(stats.t, tails, 5, loc=25, scale=10)
    expected = [of_student, of_scipy(stats.gamma, waits, floc=0), mixture_by_em(modes), of_student]
    found = np.concatenate([it.values for it in results.values()])
    check_agreement("the log-likelihoods of SciPy and of EM", found, np.array(expected), 1e-3)
    for name, result in results.items():
        setting.report(f"milliseconds a fit, {name}", 1e3 * result.seconds / repeats, most=10)


def mixture_by_em(x: Array) -> float:
    """The log-likelihood of two well-separated normal components."""
    shares = np.stack([x < x.mean(), x >= x.mean()]).astype(np.float64)
    for _ in range(100):
        sizes = shares.sum(axis=1, keepdims=True)
        means = (shares * x).sum(axis=1, keepdims=True) / sizes
        sds = np.sqrt((shares * (x - means) ** 2).sum(axis=1, keepdims=True) / sizes)
        parts = sizes / len(x) * stats.norm.pdf(x, means, sds)
        shares = parts / parts.sum(axis=0)
    return float(np.log(parts.sum(axis=0)).sum())
