"""A Weibull whose rows are each censored at a time of their own."""

from functools import partial
from typing import Any

import numpy as np
import steinfit
from scipy import stats

from .measure import Array, Setting, check_agreement, timed


def lifetimes(rows: int) -> dict[str, Array]:
    rng = np.random.default_rng(0)
    failures, ends = 1000 * rng.weibull(1.7, rows), rng.uniform(0, 2200, rows)
    return {"hours": np.minimum(failures, ends), "failed": (failures < ends).astype(np.float64)}


def ours(table: dict[str, Array]) -> Any:
    fit = steinfit.fit(table, model="weibull", event="failed")
    return [fit.params[["shape", "scale"]], fit.bse[["shape", "scale"]]]


def of_scipy(table: dict[str, Array]) -> Any:
    data = stats.CensoredData.right_censored(table["hours"], table["failed"] == 0)
    shape, _, scale = stats.weibull_min.fit(data, floc=0)
    return [shape, scale]


def against_scipy(setting: Setting) -> None:
    rows = setting.size(10**5, 2000)
    usual, large = lifetimes(rows), lifetimes(10 * rows)
    print(f"from Python, n = {rows:,}, {1 - usual['failed'].mean():.0%} censored; SciPy gives no errors")
    contenders = {
        "steinfit": timed(partial(ours, usual)),
        "steinfit, ten times the rows": timed(partial(ours, large)),
        "scipy.stats.weibull_min.fit": timed(partial(of_scipy, usual)),
    }
    own, tenfold, peer = setting.race(contenders).values()
    check_agreement("SciPy", own.values[0], peer.values, 0.02 * own.values[1])
    setting.report("times as fast as SciPy", peer.seconds / own.seconds, least=10)
    setting.report("cost of ten times the rows", tenfold.seconds / own.seconds, most=12)
