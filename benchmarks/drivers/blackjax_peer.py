"""The double wells' log Z by BlackJAX's adaptive tempered SMC. Like steinfit, it starts from the rows."""

from collections.abc import Callable
from functools import partial
from typing import Any, NamedTuple

import blackjax
import jax
import jax.numpy as jnp
import numpy as np
from blackjax.smc import resampling

from .measure import Array

jax.config.update("jax_enable_x64", True)  # type: ignore[no-untyped-call, unused-ignore]
jax.config.update("jax_platforms", "cpu")  # type: ignore[no-untyped-call, unused-ignore]


class Tuning(NamedTuple):
    # With none, the moves are MALA's.
    leapfrogs: int
    step_size: float
    moves: int
    target_ess: float


# The least time for a given error among 16 trials of MALA and HMC, with 1 to 10 moves and a target ESS
# of 0.5 to 0.95. The best MALA took twice as long.
BEST = Tuning(leapfrogs=3, step_size=0.3, moves=1, target_ess=0.8)
# This comes near steinfit's error, so the time needs little scaling.
PARTICLES = 40_000


def log_density(theta: Array, x: jax.Array) -> jax.Array:
    h, a, b, coupling = theta.tolist()
    return jnp.asarray(jnp.sum(h * x + a * x**2 - b * x**4) + coupling * jnp.sum(x[:-1] * x[1:]))


def log_normalizer(tuning: Tuning, particles: int, theta: Array, rows: Array) -> Callable[[int], jax.Array]:
    """From a seed to an estimate. The reference is fitted here, outside the timing."""
    mean, covariance = rows.mean(axis=0), np.cov(rows.T)
    root, precision = np.linalg.cholesky(covariance), np.linalg.inv(covariance)
    constant = np.linalg.slogdet(2 * np.pi * covariance).logabsdet / 2

    def log_reference(x: jax.Array) -> jax.Array:
        return jnp.asarray(-jnp.sum((x - mean) * ((x - mean) @ precision)) / 2 - constant)

    sampler: Any = blackjax.hmc if tuning.leapfrogs else blackjax.mala
    move = partial(sampler.build_kernel(), step_size=tuning.step_size)
    if tuning.leapfrogs:
        # Bound here, the number of leapfrogs is a constant to the compiler.
        move = partial(move, inverse_mass_matrix=jnp.ones(len(mean)), num_integration_steps=tuning.leapfrogs)
    smc = blackjax.adaptive_tempered_smc(
        log_reference,
        lambda x: log_density(theta, x) - log_reference(x),
        move,
        sampler.init,
        {},
        resampling.systematic,
        tuning.target_ess,
        num_mcmc_steps=tuning.moves,
    )

    def stage(carry: tuple[jax.Array, Any, jax.Array]) -> tuple[jax.Array, Any, jax.Array]:
        key, state, total = carry
        key, subkey = jax.random.split(key)
        state, info = smc.step(subkey, state)
        return key, state, total + info.log_likelihood_increment

    def estimate(seed: int) -> jax.Array:
        key, subkey = jax.random.split(jax.random.key(seed))
        state = smc.init(mean + jax.random.normal(subkey, (particles, len(mean))) @ root.T)
        start = key, state, jnp.zeros(())
        return jax.lax.while_loop(lambda carry: carry[1].tempering_param < 1, stage, start)[2]

    return jax.jit(estimate)
