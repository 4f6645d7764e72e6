"""Writes the tables of exact derivatives beside this file. Needs mpmath.

A row is `formula; a; x; values`. The values are the derivatives of order i in `a` and j in `x`, for
i + j <= 4 with j running fastest. A formula without `a` has the first five; `nan` marks one that does
not exist.
"""

# Each lambda is used before its loop moves on.
# ruff: noqa: B023, E731

from functools import cache, partial
from pathlib import Path

import mpmath as mp

ORDERS = [(i, j) for i in range(5) for j in range(5 - i)]


def stencil(order):
    return [(mp.mpf(order) / 2 - k, (-1) ** k * mp.binomial(order, k)) for k in range(order + 1)]


def difference(function, a, x, i, j):
    """A central difference. The working precision leaves room for its cancellation."""
    da, dx = mp.mpf(10) ** -12, mp.mpf(10) ** -12 * min(abs(x) or 1, 1)
    terms = (u * v * function(a + s * da, x + t * dx) for s, u in stencil(i) for t, v in stencil(j))
    return mp.fsum(terms) / (da**i * dx**j)


def row(formula, a, x, values):
    return f"{formula}; {a!r}; {x!r}; " + " ".join(f"{float(value):.15g}" for value in values)


def of_one(formula, function, points, digits=800):
    with mp.workdps(digits):
        for x in points:
            values = [difference(lambda _, x: function(x), 0, mp.mpf(x), 0, j) for j in range(5)]
            yield row(formula, 0, x, values)


@cache
def log_k(order, z):
    return mp.log(mp.besselk(order, z))


def log_matern(order, r):
    return order * mp.log(r) + log_k(order, r)


def log_matern_series(terms, order, r):
    """The even powers of r, which are all that matter to a derivative at 0 of order below 2 * order."""
    series = mp.fsum((r / 2) ** (2 * k) / (mp.factorial(k) * mp.rf(1 - order, k)) for k in range(terms))
    return mp.loggamma(order) + (order - 1) * mp.log(2) + mp.log(series)


def bessel():
    orders = [-2.3, 0, 1e-6, 0.5, 1, 2.7, 49.5, 60.2]
    points = [(a, x) for a in orders for x in [1e-20, 1e-4, 1.3, 40, 2e4, 1e12]]
    points += [(a, x) for a in [1000.3, 100000.3] for x in [1e-20, 1.3, 500, 1e12]]
    for a, x in points:
        with mp.workdps(100 + 4 * max(0, -int(mp.log10(x)))):
            for formula, function in [("log_bessel_k(a, x)", log_k), ("log_matern(a, x)", log_matern)]:
                values = [difference(function, mp.mpf(a), mp.mpf(x), i, j) for i, j in ORDERS]
                yield row(formula, a, x, values)


def matern_at_zero():
    with mp.workdps(120):
        for a in [0.01, 0.3, 1.02, 1.5, 2.05, 3, 60.2, 1000.3]:
            values = [
                difference(partial(log_matern_series, j // 2 + 1), mp.mpf(a), 0, i, j) if j < 2 * a else "nan"
                for i, j in ORDERS
            ]
            yield row("log_matern(a, x)", a, 0, values)


def tails():
    points = [sign * x for x in [1e-9, 0.7, 5, 19, 21, 40, 300, 800, 1e8] for sign in [-1, 1]]
    yield from of_one("softplus(x)", lambda x: mp.log1p(mp.exp(x)), points)
    yield from of_one("sigmoid(x)", lambda x: 1 / (1 + mp.exp(-x)), points)
    yield from of_one("logcosh(x)", lambda x: mp.log(mp.cosh(x)), points)
    yield from of_one("tanh(x)", mp.tanh, points)


def mixtures():
    def mixture(x):
        return mp.log(mp.exp(-((x - 1) ** 2) / 2) + mp.exp(-((x + 2) ** 2) / 8) + mp.exp(-(x**2)))

    points = [sign * x for x in [0.3, 3, 12, 40, 800, 1e5, 1e8] for sign in [-1, 1]]
    yield from of_one("logsumexp([0, x])", lambda x: mp.log1p(mp.exp(x)), points)
    yield from of_one("logsumexp([-(x - 1)^2 / 2, -(x + 2)^2 / 8, -x^2])", mixture, points)


def gamma_and_erf():
    points = [-20.3, -0.5, 1e-30, 1e-5, 0.5, 1.2, 3, 9.9, 170.5, 1e6, 1e15]
    yield from of_one("lgamma(x)", lambda x: mp.loggamma(x).real, points)
    yield from of_one("erf(x)", mp.erf, [-25, -6, -1, -1e-12, 1e-3, 0.5, 2, 4.5, 10])


def of_two(formula, function, points):
    with mp.workdps(150):
        for a, x in points:
            values = [difference(function, mp.mpf(a), mp.mpf(x), i, j) for i, j in ORDERS]
            yield row(formula, a, x, values)


def inverse_functions():
    for name in ["asin", "acos"]:
        yield from of_one(f"{name}(x)", getattr(mp, name), [-0.999999, -0.3, 0.01, 0.8])
    for name in ["atan", "asinh", "sinh", "erfc"]:
        yield from of_one(f"{name}(x)", getattr(mp, name), [-20, -0.3, 0.01, 2, 9])
    points = [-0.999, -0.26, -0.24, -1e-9, 0, 1e-4, 0.24, 0.26, 3, 1e9]
    yield from of_one("log1p_ratio(x)", lambda x: mp.log1p(x) / x if x else mp.mpf(1), points)


def normal_tail():
    points = [-1e8, -1e4, -40, -9, -4.01, -3.99, -1, 0, 0.5, 6, 30]
    yield from of_one("log_normal_cdf(x)", lambda x: mp.log(mp.ncdf(x)), points)
    for formula, factor, sign in [
        ("log(1 + erf(x))", 1, -1),
        ("log(0.5 * (1 + erf(x)))", 0.5, -1),
        ("log((erf(x) + 1) / 2)", 0.5, -1),
        ("log(0.5 + erf(x) / 2)", 0.5, -1),
        ("log1p(erf(x))", 1, -1),
        ("log(erfc(x))", 1, 1),
        ("log(1 - erf(x))", 1, 1),
        ("log(0.5 - 0.5 * erf(x))", 0.5, 1),
        ("log1p(-erf(x))", 1, 1),
    ]:
        yield from of_one(formula, lambda x: mp.log(factor * mp.erfc(sign * x)), [0.7, sign * 40])
    yield from of_one("log(x^2 * (1 + erf(x)) / 3)", lambda x: mp.log(x * x * mp.erfc(-x) / 3), [-40])
    yield from of_one("log(2 + erf(x))", lambda x: mp.log(2 + mp.erf(x)), [-2])


def bessel_i():
    for order in [-0.75, 0, 0.5, 4, 49, 600]:
        function = lambda x: mp.log(mp.besseli(order, x, maxterms=10**6))
        points = [1e-6, 1.3, 40, 495, 505, 3000, 1e7]
        yield from of_one(f"log_bessel_i({order}, x)", function, points, digits=150)
    yield from of_one("log_hyp0f1(1.5, x^2)", lambda x: mp.log(mp.hyp0f1(1.5, x * x)), [0, 2])


def gamma_ratio():
    def ratio(a, k):
        return mp.loggamma(a + k) - mp.loggamma(a) - k * mp.log(a)

    points = [(a, k) for a in [0.01, 2.5, 14.9, 15.1, 1e3, 1e12] for k in [0.5, 7, 300]]
    yield from of_two("log_gamma_ratio(a, x)", ratio, points)


if __name__ == "__main__":
    tables = [tails, mixtures, gamma_and_erf, matern_at_zero, bessel]
    tables += [inverse_functions, normal_tail, bessel_i, gamma_ratio]
    for table in tables:
        Path(__file__).with_name(f"{table.__name__}.txt").write_text("\n".join(table()) + "\n")
