"""Score matching for a Student-t in JAX. Like steinfit, it is given only the log density."""

from collections.abc import Callable
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from scipy.optimize import minimize

from .measure import Array

jax.config.update("jax_enable_x64", True)  # type: ignore[no-untyped-call, unused-ignore]
jax.config.update("jax_platforms", "cpu")  # type: ignore[no-untyped-call, unused-ignore]

NU = 5.0
# It must divide the number of rows.
BLOCK_ROWS = 10_000

# From (theta, x) to an array of means over the rows.
Means = Callable[[jax.Array, jax.Array], jax.Array]


def log_density(x: jax.Array, loc: jax.Array, scale: jax.Array) -> jax.Array:
    return -(NU + 1) / 2 * jnp.log1p(((x - loc) / scale) ** 2 / NU)


def row_loss(loc: jax.Array, scale: jax.Array, x: jax.Array) -> jax.Array:
    score, slope = jax.value_and_grad(jax.grad(log_density))(x, loc, scale)
    return jnp.asarray(score**2 / 2 + slope)


def over_rows(function: Callable[..., Any], theta: jax.Array, x: jax.Array) -> Any:
    return jax.vmap(function, (None, None, 0))(theta[0], theta[1], x)


def gradient_of_mean(theta: jax.Array, x: jax.Array) -> jax.Array:
    """The objective and its gradient, as they are usually written."""
    return jnp.hstack(jax.value_and_grad(lambda theta: over_rows(row_loss, theta, x).mean())(theta))


def mean_of_gradients(theta: jax.Array, x: jax.Array) -> jax.Array:
    """The same, in a form that XLA fuses better within a block."""
    loss, gradient = over_rows(jax.value_and_grad(row_loss, (0, 1)), theta, x)
    return jnp.stack([column.mean() for column in (loss, *gradient)])


def hessian_and_scatter(theta: jax.Array, x: jax.Array) -> jax.Array:
    psi = over_rows(jax.grad(row_loss, (0, 1)), theta, x)
    hessian = over_rows(jax.jacrev(jax.grad(row_loss, (0, 1)), (0, 1)), theta, x)
    scatter = [[a * b for b in psi] for a in psi]
    return jnp.array([[[entry.mean() for entry in row] for row in it] for it in (hessian, scatter)])


def in_blocks(means: Means) -> Means:
    """Keeps XLA's intermediate arrays in cache, which is several times as fast as whole arrays."""

    def blocked(theta: jax.Array, x: jax.Array) -> jax.Array:
        return jnp.mean(jax.lax.map(lambda block: means(theta, block), x.reshape(-1, BLOCK_ROWS)), axis=0)

    return blocked


class Mode(NamedTuple):
    gradient: Means
    sandwich: Means


PLAIN = "JAX"
MODES = {
    PLAIN: Mode(gradient_of_mean, hessian_and_scatter),
    "JAX tuned, in blocks": Mode(in_blocks(mean_of_gradients), in_blocks(hessian_and_scatter)),
}


def one_pass(mode: Mode, x: Array, theta: Array) -> Callable[[], Array]:
    compiled, rows, point = jax.jit(mode.gradient), jnp.asarray(x), jnp.asarray(theta)
    return lambda: np.asarray(compiled(point, rows))


def whole_fit(mode: Mode, x: Array) -> Callable[[], Array]:
    compiled, sandwich, rows = jax.jit(mode.gradient), jax.jit(mode.sandwich), jnp.asarray(x)

    def fit() -> Array:
        # A start like steinfit's: the median and the robust scale of 10,000 rows.
        centre = np.median(x[:10_000])
        unit = 1.4826 * np.median(np.abs(x[:10_000] - centre))

        # In these units the Hessian is near the identity, which is BFGS's first guess.
        def scaled(point: Array) -> tuple[float, Array]:
            values = np.asarray(compiled(unit * point, rows)) * unit**2
            return values[0], values[1:] * unit

        # This stops about a hundredth of a standard error from the minimum; steinfit goes much closer.
        options = {"gtol": 0.005 / np.sqrt(len(x))}
        theta = unit * minimize(scaled, [centre / unit, 1], jac=True, method="BFGS", options=options).x
        hessian, scatter = np.asarray(sandwich(theta, rows))
        bread = np.linalg.inv(hessian)
        return np.stack([theta, np.sqrt(np.diag(bread @ scatter @ bread) / len(x))])

    return fit
