"""Score matching for a multivariate normal, which has many parameters."""

import numpy as np

from .measure import Array, Result, Setting, check_fit
from .product import fit_command


def precision(dimension: int) -> Array:
    """A chain, in which each column depends on its neighbours."""
    return np.eye(dimension) - 0.4 * (np.eye(dimension, k=1) + np.eye(dimension, k=-1))


def draws(rows: int, dimension: int) -> Array:
    covariance = np.linalg.inv(precision(dimension))
    return np.random.default_rng(0).multivariate_normal(np.zeros(dimension), covariance, rows)


def flatten(mean: Array, matrix: Array) -> Array:
    """In the order of the model's parameters."""
    return np.concatenate([mean, matrix[np.triu_indices(len(mean))]])


def sample_moments(x: Array) -> Array:
    """Estimates and sandwich errors. A row's influence on K is K - zzᵀ, where z = K(x - mean)."""
    mean = x.mean(axis=0)
    k = np.linalg.inv(np.cov(x.T, bias=True)).astype(np.float64)
    squares = ((x - mean) @ k) ** 2
    variances = flatten(x.var(axis=0), squares.T @ squares / len(x) - k**2)
    return np.stack([flatten(mean, k), np.sqrt(variances / len(x))])


def fit(setting: Setting, dimension: int, once: bool) -> Result:
    x, path = draws(setting.size(10**4, 10**3), dimension), setting.folder / "rows.npy"
    expected = sample_moments(x)
    print(f"fit with standard errors, d = {dimension}, {expected.shape[1]:,} parameters, n = {len(x):,}")
    np.save(path, x)
    command = fit_command(path, "--model", "multivariate-normal", "--method", "sm")
    (ours,) = setting.race({"steinfit": command}, once).values()
    check_fit("the sample moments", ours.values, expected, 1e-6)
    setting.report("peak memory, MB", ours.peak_mb)
    return ours


def fifty_dimensions(setting: Setting) -> None:
    setting.report("seconds", fit(setting, setting.size(50, 10), once=False).seconds, most=10)


def ten_thousand_parameters(setting: Setting) -> None:
    fit(setting, setting.size(140, 14), once=True)
