"""The likelihood by particles, on a chain of double wells whose transfer matrix gives the exact answers."""

import json
import statistics
import time
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from .measure import SETTLE_SECONDS, Array, Result, Setting, check_agreement, timed
from .product import binary, launch

FORMULA = "sum(h*x + a*x^2 - b*x^4) + J*dot(x[1:9], x[2:10])"
TRUTH = {"h": 0.15, "a": 3.0, "b": 0.5, "J": 0.1}
THETA = np.array(list(TRUTH.values()))
COLUMNS = 10
# The density is smooth and nil at the ends, so sums over this grid are its integrals, to rounding.
GRID, SPACING = np.linspace(-4, 4, 801, retstep=True)

# From a seed to a timed estimate of log Z.
Estimator = Callable[[int], Result]


def transfer(theta: Array) -> tuple[Array, list[Array]]:
    """The factor between neighbours and, for each column, the weight of the chain from there on."""
    h, a, b, coupling = theta
    site = SPACING * np.exp(h * GRID + a * GRID**2 - b * GRID**4)
    link = np.exp(coupling * np.outer(GRID, GRID))
    tails = [site]
    for _ in range(COLUMNS - 1):
        tails.append(site * (link @ tails[-1]))
    return link, tails[::-1]


def exact_log_z(theta: Array) -> float:
    return float(np.log(transfer(theta)[1][0].sum()))


def draws(rows: int) -> Array:
    rng = np.random.default_rng(0)
    link, (first, *rest) = transfer(THETA)
    cells = [rng.choice(len(GRID), rows, p=first / first.sum())]
    for tail in rest:
        following = np.empty(rows, np.int64)
        for cell in np.unique(cells[-1]):
            here, weights = cells[-1] == cell, link[cell] * tail
            following[here] = rng.choice(len(GRID), here.sum(), p=weights / weights.sum())
        cells.append(following)
    # Spreading each cell breaks the ties. It adds under 1e-5 to a variance.
    return np.asarray(GRID[np.stack(cells, axis=1)] + SPACING * rng.uniform(-0.5, 0.5, (rows, COLUMNS)))


def slopes(function: Callable[[Array], Any], theta: Array) -> Array:
    step = 1e-4
    return np.array([(function(theta + it) - function(theta - it)) / (2 * step) for it in step * np.eye(4)])


def exact_maximum(x: Array) -> tuple[Array, Array]:
    """Estimates and standard errors. The family is exponential, so Newton's method matches its moments."""
    moments = np.array([x.sum(), (x**2).sum(), -(x**4).sum(), (x[:, :-1] * x[:, 1:]).sum()]) / len(x)
    expected = partial(slopes, exact_log_z)
    theta = THETA
    for _ in range(20):
        inverse = np.linalg.inv(slopes(expected, theta))
        step, std_errors = inverse @ (moments - expected(theta)), np.sqrt(np.diag(inverse) / len(x))
        theta = theta + step
        if np.all(np.abs(step) < 1e-3 * std_errors):
            return theta, std_errors
    raise SystemExit("the exact maximum was not found")


def fit(data: Path, *flags: object) -> tuple[dict[str, Any], Result]:
    output, usage = launch(binary("steinfit"), "fit", data, "--formula", FORMULA, *flags, "--json", "--quiet")
    return json.loads(output), usage


def default_fit(data: Path) -> Result:
    """Its values are rows of estimates, standard errors and Monte Carlo errors."""
    answer, usage = fit(data)
    named = {it["name"]: it for it in answer["parameters"]}
    fields = "estimate", "std_error", "monte_carlo_error"
    values = np.array([[named[name][field] for name in TRUTH] for field in fields], np.float64)
    return Result(usage.seconds, values, usage.peak_mb)


def saved(x: Array, setting: Setting) -> Path:
    path = setting.folder / f"{len(x)}.npy"
    np.save(path, x)
    return path


def whole_fit(setting: Setting) -> None:
    print(f"the whole command for a chain of {COLUMNS} double wells; errors are the worst parameter's")
    usual = setting.size(1000, 200)
    previous = None
    for rows in (usual, 10 * usual) if setting.small else (usual, 10 * usual, 100 * usual):
        x, name = draws(rows), f"steinfit, n = {rows:,}"
        ours = setting.race({name: partial(default_fit, saved(x, setting))}, once=setting.small)[name]
        estimates, std_errors, monte_carlo = ours.values
        exact, exact_errors = exact_maximum(x)
        check_agreement("the exact maximum", estimates, exact, 5 * monte_carlo)
        if previous is None:
            setting.report("  seconds", ours.seconds, most=10)
        else:
            setting.report("  time ratio to a tenth of the rows", ours.seconds / previous.seconds, most=12)
        setting.report("  peak MB", ours.peak_mb, most=500 if previous is None else None)
        setting.report("  standard errors from the exact maximum", max(abs(estimates - exact) / exact_errors))
        setting.report("  Monte Carlo error, in standard errors", max(monte_carlo / std_errors))
        previous = ours


def fixed_fit(data: Path, seed: int) -> Result:
    fixed = ",".join(f"{name}={value}" for name, value in TRUTH.items())
    answer, usage = fit(data, "--fix", fixed, "--seed", seed)
    return Result(usage.seconds, np.array(answer["log_normalizer"]), usage.peak_mb)


def in_process(estimate: Callable[[int], Any], seed: int) -> Result:
    return timed(partial(estimate, seed))()


@dataclass(frozen=True)
class Accuracy:
    seconds: float
    rms_error: float

    def seconds_for(self, rms_error: float) -> float:
        """Squared error falls in proportion to the particles, and time grows with them."""
        return self.seconds * (self.rms_error / rms_error) ** 2


def over_seeds(estimators: Mapping[str, Estimator], seeds: int) -> dict[str, Accuracy]:
    """Each one's median time and real error, in turns, after an untimed one to compile and fill caches."""
    turns: dict[str, list[Result]] = {name: [] for name in estimators}
    for seed in range(1 + seeds):
        for name, estimator in estimators.items():
            time.sleep(SETTLE_SECONDS)
            turns[name].append(estimator(seed))
    summaries = {}
    for name, (_, *results) in turns.items():
        times = [it.seconds for it in results]
        errors = np.array([it.values for it in results]) - exact_log_z(THETA)
        summary = summaries[name] = Accuracy(statistics.median(times), float(np.sqrt(np.mean(errors**2))))
        print(f"  {name:<44}{summary.seconds:>10.4g} s  ({min(times):.4g} to {max(times):.4g})")
        print(f"  {'  root mean squared error':<44}{summary.rms_error:>10.3g}    (mean {errors.mean():+.2g})")
        # A wrong answer would otherwise pass for a noisy one.
        if not abs(np.median(errors)) < 0.5:
            raise SystemExit(f"{name} disagrees with the exact log Z")
    return summaries


def constant(setting: Setting) -> None:
    # Imported here, so that the fit's benchmark runs without BlackJAX.
    from . import blackjax_peer

    seeds, particles = setting.size(50, 2), setting.size(blackjax_peer.PARTICLES, 2000)
    print(f"log Z = {exact_log_z(THETA):.6f} of the double wells, {seeds} seeds; JAX is compiled beforehand")
    x = draws(1000)
    ours, peer = "steinfit, 1,000 rows", f"BlackJAX, {particles:,} particles"
    estimators = {
        ours: partial(fixed_fit, saved(x, setting)),
        # Too few rows to help with the reference.
        "steinfit, 5 rows": partial(fixed_fit, saved(x[:5], setting)),
        peer: partial(in_process, blackjax_peer.log_normalizer(blackjax_peer.BEST, particles, THETA, x)),
    }
    results = over_seeds(estimators, seeds)
    print("  BlackJAX's reference is fitted to the 1,000 rows; its time is scaled by the squared errors")
    matched = results[peer].seconds_for(results[ours].rms_error)
    setting.report("BlackJAX's seconds at steinfit's error", matched)
    setting.report("times as fast as BlackJAX", matched / results[ours].seconds, least=10)
    # Each mean squared error has a relative variance of 2 / seeds.
    print(f"  the seeds leave the ratio uncertain by about {2 / np.sqrt(seeds):.0%}")
