"""The training step of docs/networks.md in JAX: noise, the loss's gradient, Adam and the running average."""

from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np

from .measure import Array

BATCH, WIDTH, STEP = 256, 128, 0.002
FEATURE_SCALES = np.array([0.02, 0.08, 0.3, 1.2], np.float32)

Layers = list[tuple[jax.Array, jax.Array]]


class State(NamedTuple):
    params: Layers
    mean: Layers
    square: Layers
    average: Layers
    taken: jax.Array
    key: jax.Array


def perceptron(params: Layers, inputs: jax.Array) -> jax.Array:
    for weights, biases in params[:-1]:
        z = inputs @ weights + biases
        inputs = z * (0.5 + 0.5 * z * jax.lax.rsqrt(z * z + 4))
    return inputs @ params[-1][0] + params[-1][1]


def initial(sizes: list[int]) -> Layers:
    rng = np.random.default_rng(0)
    return [
        (
            jnp.asarray(gain / np.sqrt(inputs) * rng.standard_normal((inputs, outputs)), jnp.float32),
            jnp.asarray(0.3 * gain * rng.standard_normal(outputs), jnp.float32),
        )
        for inputs, outputs, gain in zip(sizes[:-1], sizes[1:], [1.5, 1.2, 1.2, 0], strict=True)
    ]


class Trainer:
    def __init__(self, rows: Array, levels: Array, is_energy: bool, steps: int) -> None:
        standardized, d = (rows - rows.mean(axis=0)) / rows.std(axis=0), rows.shape[1]
        variances, axes = np.linalg.eigh(standardized.T @ standardized / len(rows))
        self.rows, self.variances, self.levels = (
            jnp.asarray(it, jnp.float32) for it in (standardized @ axes, variances, levels)
        )
        self.is_energy, self.steps = is_energy, steps
        params = initial([d + len(FEATURE_SCALES), WIDTH, WIDTH, WIDTH, 1 if is_energy else d])
        mean, square, average = (jax.tree.map(jnp.zeros_like, params) for _ in range(3))
        self.state = State(params, mean, square, average, jnp.float32(0), jax.random.key(0))
        self.one = jax.jit(self.step, donate_argnums=0)
        self.many = jax.jit(lambda it: jax.lax.scan(self.step, it, length=steps), donate_argnums=0)

    def loss(self, params: Layers, key: jax.Array) -> jax.Array:
        keys = jax.random.split(key, 3)
        rows = jnp.tile(jax.random.choice(keys[0], self.rows, (BATCH // 2,)), (2, 1))
        sigma = jnp.tile(jax.random.choice(keys[1], self.levels, (BATCH // 2, 1)), (2, 1))
        half = jax.random.normal(keys[2], (BATCH // 2, rows.shape[1]), jnp.float32)
        noise, whitening = jnp.concatenate([half, -half]), jax.lax.rsqrt(self.variances + sigma**2)
        features = 2 * sigma**2 / (sigma**2 + FEATURE_SCALES**2) - 1
        gain = 0.25 * jnp.sqrt((sigma**2 + 1) / (sigma**2 + 0.01))

        def outputs(points: jax.Array) -> jax.Array:
            return gain * perceptron(params, jnp.concatenate([points, features], axis=1))

        points = (rows + sigma * noise) * whitening
        correction = jax.grad(lambda it: outputs(it).sum())(points) if self.is_energy else outputs(points)
        scaled = sigma * whitening * (correction - points)
        return jnp.sum((1 + 0.01 / sigma**2) * scaled * (scaled / 2 + noise)) / BATCH

    def step(self, state: State, _: None = None) -> tuple[State, jax.Array]:
        (key, used), count = jax.random.split(state.key), state.taken + 1
        loss, gradient = jax.value_and_grad(self.loss)(state.params, used)
        mean = jax.tree.map(lambda it, g: it + 0.1 * (g - it), state.mean, gradient)
        square = jax.tree.map(lambda it, g: it + 0.01 * (g * g + 1e-17 - it), state.square, gradient)
        size = STEP * jnp.minimum(count / 100, 1) * jnp.sqrt(1 - 0.99**count) / (1 - 0.9**count)
        params = jax.tree.map(lambda it, m, v: it - size * m * jax.lax.rsqrt(v), state.params, mean, square)
        average = jax.tree.map(lambda it, p: it + (p - it) / (0.9 + 0.1 * count), state.average, params)
        return State(params, mean, square, average, count, key), loss

    def step_by_step(self) -> Array:
        losses = []
        for _ in range(self.steps):
            self.state, loss = self.one(self.state)
            losses.append(loss)
        return np.array([np.array(losses).mean()], np.float64)

    def scanned(self) -> Array:
        self.state, losses = self.many(self.state)
        return np.array([np.array(losses).mean()], np.float64)
