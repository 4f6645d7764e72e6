"""Fits a model that is written in JAX by minimum kernel Stein discrepancy.

steinfit gives the discrepancy's gradient in the scores, and JAX carries it back to the parameters.

    pip install jax scipy && python examples/jax_minimum_ksd.py
"""

from typing import Any

import jax
import numpy as np
import steinfit
from scipy.optimize import minimize

jax.config.update("jax_enable_x64", True)


def log_density(theta: Any, x: Any) -> Any:
    """A banana: the second column bends with the square of the first."""
    centre, bend, log_width = theta
    return -((x[0] - centre) ** 2) / 2 - ((x[1] - bend * x[0] ** 2) / jax.numpy.exp(log_width)) ** 2 / 2


def main() -> tuple[list[float], list[float]]:
    truth = [0.5, 0.8, -0.7]
    first, noise = np.random.default_rng(0).standard_normal((2, 2000))
    first += truth[0]
    points = np.column_stack([first, truth[1] * first**2 + np.exp(truth[2]) * noise])
    scores = jax.jit(lambda theta: jax.vmap(jax.grad(log_density, 1), (None, 0))(theta, points))

    def objective(theta: Any) -> tuple[float, Any]:
        values, pull_back = jax.vjp(scores, theta)
        found = steinfit.ksd(points, values, test=False, gradient=True)
        return found.ksd2, np.asarray(pull_back(found.gradient)[0])

    estimate = minimize(objective, np.zeros(3), jac=True, method="BFGS").x.tolist()
    print(f"estimate {np.round(estimate, 3)}, truth {truth}")
    return estimate, truth


if __name__ == "__main__":
    main()
