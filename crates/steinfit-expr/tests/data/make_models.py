"""Writes the built-in models' normalised log densities beside this file. Needs scipy and mpmath.

A row is `model; parameters; point; values`. In `densities.txt` the value is scipy's. In
`densities_at_limits.txt` it is mpmath's, and its first two derivatives in the last parameter follow.
"""

# Each lambda is used before its loop moves on.
# ruff: noqa: B023, E731

from pathlib import Path

import mpmath as mp
import numpy as np
from make import difference
from scipy import integrate, special, stats


def densities():
    for x in [-1.3, 4.0]:
        yield "normal", [1, 2], [x], stats.norm.logpdf(x, 1, 2)
        yield "student-t", [1, 2, 3.5], [x], stats.t.logpdf(x, 3.5, 1, 2)
        yield "laplace", [1, 2], [x], stats.laplace.logpdf(x, 1, 2)
        yield "generalized-normal", [1, 2, 1.4], [x], stats.gennorm.logpdf(x, 1.4, 1, 2)
        mixture = 0.3 * stats.norm.pdf(x, 1, 2) + 0.7 * stats.norm.pdf(x, 3, 0.5)
        yield "normal-mixture", [0.3, 1, 2, 3, 0.5], [x], np.log(mixture)
        yield "von-mises", [2.5, 1], [x], stats.vonmises.logpdf(x, 2.5, 1)
        for shape in [-3, 60]:
            yield "skew-normal", [1, 2, shape], [x], stats.skewnorm.logpdf(x, shape, 1, 2)
        for shape in [-0.9, -0.2, 0, 0.3, 1.5]:
            # scipy's shape has the other sign.
            yield "generalized-extreme-value", [1, 2, shape], [x], stats.genextreme.logpdf(x, -shape, 1, 2)
    for x in [0.02, 0.8]:
        yield "gamma", [2.5, 3], [x], stats.gamma.logpdf(x, 2.5, scale=1 / 3)
        yield "beta", [0.5, 3], [x], stats.beta.logpdf(x, 0.5, 3)
        yield "log-normal", [1, 2], [x], stats.lognorm.logpdf(x, 2, scale=np.e)
        yield "weibull", [1.7, 2], [x], stats.weibull_min.logpdf(x, 1.7, scale=2)
    for x in [0, 1, 40]:
        yield "poisson", [3.5], [x], stats.poisson.logpmf(x, 3.5)
        for size in [0.2, 30]:
            yield "negative-binomial", [3.5, size], [x], stats.nbinom.logpmf(x, size, size / (size + 3.5))
    x = [0.2, 0.3, 0.5]
    yield "dirichlet", [0.5, 2, 3], x, stats.dirichlet.logpdf(x, [0.5, 2, 3])
    covariance = np.linalg.inv([[2, 0.5, -1], [0.5, 3, 0.2], [-1, 0.2, 4]])
    value = stats.multivariate_normal.logpdf(x, [1, 2, 3], covariance)
    yield "multivariate-normal", [1, 2, 3, 2, 0.5, -1, 3, 0.2, 4], x, value
    for eta in [[1, -2], [1, -2, 3], [300, 400, 0, 10, 900]]:
        x, kappa = [0.6, 0.8] + [0] * (len(eta) - 2), np.linalg.norm(eta)
        yield "von-mises-fisher", eta, x, stats.vonmises_fisher.logpdf(x, np.divide(eta, kappa), kappa)
    yield "von-mises-fisher", [0, 0, 0], [0, 0, 1], -np.log(4 * np.pi)
    for d, area in [(1, 2), (2, 2 * np.pi), (3, 4 * np.pi)]:
        height = lambda r: (r / 2) ** (2.7 - d / 2) * special.kv(2.7 - d / 2, r / 2)
        mass = integrate.quad(lambda r: area * r ** (d - 1) * height(r), 0, 200, epsrel=1e-13, limit=200)[0]
        yield "bessel", [0] * d + [2, 2.7], [1] * d, np.log(height(d**0.5) / mass)


def student_t(nu, x):
    constant = mp.loggamma((nu + 1) / 2) - mp.loggamma(nu / 2) - mp.log(nu * mp.pi) / 2
    return constant - (nu + 1) / 2 * mp.log1p(x**2 / nu)


def negative_binomial(size, x):
    return mp.log(mp.binomial(x + size - 1, x) * (size / (size + 3)) ** size * (3 / (size + 3)) ** x)


def extreme_value(shape, x):
    t = (1 + shape * x) ** (-1 / shape) if shape else mp.exp(-x)
    return (shape + 1) * mp.log(t) - t


def densities_at_limits():
    cases = [("student-t", student_t, [0, 1, nu], 0) for nu in [0.1, 29, 31, 1e6, 1e12]]
    for size in [1e-3, 14, 16, 1e6, 1e12]:
        cases += [("negative-binomial", negative_binomial, [3, size], x) for x in [0, 9]]
    for shape in [-0.1, -1e-9, 0, 1e-13, 1e-4, 0.2]:
        cases += [("generalized-extreme-value", extreme_value, [0, 1, shape], x) for x in [-1.5, 4]]
    with mp.workdps(150):
        for name, function, parameters, x in cases:
            values = [difference(function, mp.mpf(parameters[-1]), mp.mpf(x), i, 0) for i in range(3)]
            yield name, parameters, [x], values


def numbers(values):
    return " ".join(repr(float(value)) for value in np.ravel(values))


if __name__ == "__main__":
    for table in [densities, densities_at_limits]:
        lines = ["; ".join([name, *map(numbers, fields)]) for name, *fields in table()]
        Path(__file__).with_name(f"{table.__name__}.txt").write_text("\n".join(lines) + "\n")
