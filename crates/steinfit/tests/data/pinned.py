"""Prints the values of `pinned.rs` and `ksd_pinned.rs`, from each estimator's definition in docs/methods.md.

Run it from the repository's root. It needs JAX, pandas and SciPy, and does not use steinfit.
"""

import jax
import jax.numpy as jnp
import numpy as np
import pandas as pd
from jax.scipy.special import logsumexp
from scipy import optimize

jax.config.update("jax_enable_x64", True)


def table(name, *columns):
    frame = pd.read_csv(f"examples/data/{name}.csv")
    return jnp.array(frame[list(columns or frame)], float)


def identity(x, _):
    return jnp.eye(len(x))


# A loss takes θ, the θ inside the diffusion m, and the rows. It gives each row's term, or mean over pairs.


def score_matching(log_q, m=identity, covariates=0):
    """½‖mᵀs‖² + div(mmᵀs). The last columns are covariates."""

    def term(theta, inner, row):
        x, given = row[: len(row) - covariates], row[len(row) - covariates :]

        def field(x):
            return m(x, inner).T @ jax.grad(log_q)(x, theta, *given)

        return field(x) @ field(x) / 2 + jnp.trace(jax.jacfwd(lambda x: m(x, inner) @ field(x))(x))

    return jax.vmap(term, (None, None, 0))


def likelihood(log_q, grid):
    """The trapezoid rule is exact to rounding for a smooth density that vanishes at both ends."""

    def terms(theta, _, rows):
        at = jax.vmap(log_q, (0, None))
        return logsumexp(at(grid[:, None], theta)) + jnp.log(grid[1] - grid[0]) - at(rows, theta)

    return terms


def stein_discrepancy(log_q, kernel, bandwidth, m=identity):
    """Each column of m gives the operator f ↦ div(q·mⱼ·f)/q, which is applied to both sides of the kernel."""

    def pair(theta, inner, x, y):
        def operator(f, x):
            slope, spread = jax.grad(log_q)(x, theta), jax.jacfwd(lambda x: m(x, inner) * f(x))(x)
            return slope @ (m(x, inner) * f(x)) + jnp.einsum("iji->j", spread)

        def k(x, y):
            return kernel(jnp.sum((x - y) ** 2) / bandwidth**2)

        return jnp.sum(operator(lambda x: operator(lambda y: k(x, y), y), x))

    def terms(theta, inner, rows):
        pairs = jax.vmap(jax.vmap(pair, (None, None, None, 0)), (None, None, 0, None))(
            theta, inner, rows, rows
        )
        return (pairs.sum(1) - jnp.diag(pairs)) / (len(rows) - 1)

    terms.order = 2
    return terms


def imq(square):
    return (1 + square) ** -0.5


def gaussian(square):
    return jnp.exp(-square / 2)


def report(title, loss, rows, joint=False, **start):
    """Solves for a zero gradient, with m held unless `joint`, and prints the sandwich's standard errors."""

    def terms(theta, held):
        return loss(theta, theta if joint else held, rows)

    slope = jax.grad(lambda theta, held: terms(theta, held).mean())
    gradient, jacobian = jax.jit(lambda it: slope(it, it)), jax.jit(jax.jacfwd(lambda it: slope(it, it)))
    theta = optimize.root(gradient, np.array([*start.values()], float), jac=jacobian, tol=1e-14).x
    psi = getattr(loss, "order", 1) * jax.jit(jax.jacfwd(terms))(theta, theta)
    influence = np.linalg.solve(jax.jit(jax.jacfwd(slope))(theta, theta), psi.T)
    print(f"{title}: objective {float(jax.jit(terms)(theta, theta).mean())!r}")
    for name, estimate, error in zip(
        start, theta, np.linalg.norm(influence, axis=1) / len(rows), strict=True
    ):
        print(f'    ("{name}", {float(estimate)!r}, {float(error)!r})')


def quartic(x, theta):
    return -theta[0] * x[0] ** 2 / 2 - theta[1] * x[0] ** 4 / 4


def polynomial(x, theta):
    return sum(it * x[0] ** power for power, it in enumerate(theta, 1))


def normal(x, theta):
    return -(((x[0] - theta[0]) / theta[1]) ** 2) / 2


def shift(x, theta):
    return -((x[0] - theta[0]) ** 2) / 2


def student(x, theta):
    return -3 * jnp.log1p(((x[0] - theta[0]) / theta[1]) ** 2 / 5)


def mixture(x, theta):
    return jnp.logaddexp(theta[0] + normal(x, theta[1:3]), normal(x, theta[3:]))


def line(x, theta, covariate):
    return -((x[0] - theta[0] - theta[1] * covariate) ** 2) / (2 * theta[2])


def bessel(x, theta):
    """With s = 2 in one dimension, r^ν·K_ν(r) is (1 + r)·exp(−r) times a constant."""
    r = jnp.abs(x[0] - theta[0]) / theta[1]
    return jnp.log1p(r) - r


def plane(x, theta):
    u, v = x
    return theta @ jnp.array([u, v, -(u**2) / 2, -(v**2) / 2, -u * v])


def decaying(x, _):
    return jnp.diag(1 / (1 + x**2))


def growing(x, theta):
    return jnp.diag(1 + ((x - theta[0]) / theta[1]) ** 2)


def diagonal(x, _):
    return jnp.diag(jnp.array([1 / (1 + x[0] ** 2 / 4), 1 + x[1] ** 2 / 9]))


def full(x, _):
    return jnp.array([[1, jnp.tanh(x[0]) / 2], [jnp.sin(x[1]) / 4, 1 + x[0] ** 2 / 10]])


def main():
    sm, ksd, bimodal, heavy = score_matching, stein_discrepancy, table("bimodal"), table("student")
    report("quartic", sm(quartic), bimodal, a=-2, b=1)
    report("quartic by likelihood", likelihood(quartic, jnp.linspace(-8, 8, 4001)), bimodal, a=-2, b=1)
    for column in ("eruptions", "waiting"):
        report(f"full quartic of {column}", sm(polynomial), table("faithful", column), t1=0, t2=0, t3=0, t4=0)
    report("normal", sm(normal), table("galaxies"), mean=20_000, sd=4500)
    report("DAX", sm(student), table("eustock_logret_pct", "DAX"), loc=0, scale=0.7)
    report("student", sm(student), heavy, m=25, s=10)
    report("mixture", sm(mixture), table("faithful", "waiting"), w=0, m1=55, s1=6, m2=80, s2=6)
    report("regression", sm(line, covariates=1), table("faithful"), b0=-2, b1=0.077, v=0.25)

    for kernel in (imq, gaussian):
        report(f"quartic, {kernel.__name__}", ksd(quartic, kernel, 1), bimodal, a=-2, b=1)
    report("scalar diffusion, sm", sm(shift, decaying), table("contaminated"), m=0)
    report("scalar diffusion, ksd", ksd(shift, imq, 1, decaying), table("contaminated"), m=0)
    report("student, ksd", ksd(student, imq, 10), heavy, loc=25, scale=10)
    for joint in (False, True):
        report(f"student, joint={joint}", ksd(student, imq, 10, growing), heavy, joint, loc=25, scale=10)
    report("bessel", ksd(bessel, gaussian, 2), table("bessel2"), loc=0.1, scale=1)
    for m in (diagonal, full):
        for name, loss in {"sm": sm(plane, m), "ksd": ksd(plane, imq, 2, m)}.items():
            report(f"{m.__name__} diffusion, {name}", loss, table("plane"), **dict.fromkeys("abpqr", 0))


if __name__ == "__main__":
    main()
