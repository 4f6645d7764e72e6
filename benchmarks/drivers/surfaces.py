"""Score matching on the sphere and the simplex, for two models that are linear in their parameters."""

from collections.abc import Callable
from pathlib import Path

import numpy as np

from . import r_peer
from .measure import Array, Setting, check_agreement, check_fit
from .product import fit_command

DIMENSION = 10


def thin(rng: np.random.Generator, proposals: Array, log_chances: Array, count: int) -> Array:
    kept: Array = proposals[np.log(rng.random(len(proposals))) < log_chances]
    assert len(kept) >= count
    return kept[:count]


def symmetric_basis(side: int) -> Array:
    """A matrix of the full size for each i ≤ j < side, in the order of the model's parameters."""
    rows, columns = np.triu_indices(side)
    basis, places = np.zeros((len(rows), DIMENSION, DIMENSION)), np.arange(len(rows))
    basis[places, rows, columns] = basis[places, columns, rows] = 1
    return basis


def closed_form(gradients: Array, metrics: Array, divergences: Array) -> Array:
    """Estimates and sandwich errors, from each row's gradients of the statistics, its M, and div(M∇t)."""
    grams = gradients @ metrics @ gradients.transpose(0, 2, 1)
    hessian = grams.mean(axis=0)
    theta = -np.linalg.solve(hessian, divergences.mean(axis=0))
    influence = np.linalg.solve(hessian, (grams @ theta + divergences).T)
    return np.stack([theta, np.linalg.norm(influence, axis=1) / len(grams)])


def bingham_closed_form(x: Array) -> Array:
    """With tr B = 0, the sphere's Laplacian of xᵀBx is -2d·xᵀBx."""
    basis = symmetric_basis(DIMENSION)[:-1]
    basis[:, -1, -1] = -np.trace(basis, axis1=1, axis2=2)
    gradients = 2 * np.einsum("kij,nj->nki", basis, x)
    projectors = np.eye(DIMENSION) - x[:, :, None] * x[:, None, :]
    return closed_form(gradients, projectors, -DIMENSION * np.einsum("nki,ni->nk", gradients, x))


def ppi_closed_form(x: Array) -> Array:
    """M = V², with V = diag x - xxᵀ. So div(M∇t) = tr(M∇²t) + V(2 - (d + 2)x)·∇t."""
    basis, identity = symmetric_basis(DIMENSION - 1), np.eye(DIMENSION)
    v = x[:, :, None] * (identity - x[:, None, :])
    m = v @ v
    linear = np.broadcast_to(identity[:-1], (len(x), DIMENSION - 1, DIMENSION))
    gradients = np.hstack([2 * np.einsum("kij,nj->nki", basis, x), linear, identity / x[:, :, None]])
    of_logs = -np.einsum("nii->ni", m) / x**2
    traces = np.hstack([2 * np.einsum("kij,nij->nk", basis, m), np.zeros(linear.shape[:2]), of_logs])
    drift = np.einsum("nij,nj->ni", v, 2 - (DIMENSION + 2) * x)
    return closed_form(gradients, m, traces + np.einsum("nki,ni->nk", gradients, drift))


def fit(setting: Setting, model: str, x: Array, reference: Callable[[Array], Array]) -> None:
    print(f"the whole command with standard errors, {DIMENSION} columns, n = {len(x):,}")
    path, header = setting.folder / "rows.csv", ",".join(f"x{index + 1}" for index in range(DIMENSION))
    np.savetxt(path, x, fmt="%.17g", delimiter=",", header=header, comments="")
    (ours,) = setting.race({"steinfit": fit_command(path, "--model", model, "--method", "sm")}).values()
    check_fit("NumPy", ours.values, reference(x), 1e-6)
    setting.report("seconds", ours.seconds, most=0.3)
    setting.report("peak memory, MB", ours.peak_mb, most=100)
    if r_peer.is_installed("scorematchingad"):
        against_scorematchingad(setting, model, x, path)


def against_scorematchingad(setting: Setting, model: str, x: Array, path: Path) -> None:
    contenders = {
        "steinfit, one core": fit_command(path, "--model", model, "--method", "sm", "--threads", "1"),
        "scorematchingad": r_peer.script("scorematchingad.R", x, setting.folder, model),
    }
    ours, peer = Setting(setting.folder, setting.small, rounds=1).race(contenders).values()
    estimates, std_errors = peer.values.reshape(2, -1)
    # On the simplex the two weigh the boundary differently, so they agree only statistically.
    tolerance = (1e-6 if model == "bingham" else 4) * std_errors
    check_agreement("scorematchingad", ours.values[0, : len(estimates)], estimates, tolerance)
    setting.report("its peak memory, MB", peer.peak_mb)
    setting.report("times as fast as scorematchingad", peer.seconds / ours.seconds, least=50)


def bingham_draws(count: int) -> Array:
    """A is diagonal. The draws are by rejection from the uniform law."""
    rng = np.random.default_rng(0)
    x = rng.standard_normal((20 * count, DIMENSION))
    x /= np.linalg.norm(x, axis=1, keepdims=True)
    return thin(rng, x, x**2 @ np.linspace(-4, 0, DIMENSION), count)


def ppi_draws(count: int) -> Array:
    """A = -10·I and b = 0. The draws are by rejection from a Dirichlet law with poles."""
    rng = np.random.default_rng(0)
    x = rng.dirichlet(np.linspace(0.5, 3, DIMENSION), 20 * count)
    return thin(rng, x, -10 * np.sum(x[:, :-1] ** 2, axis=1), count)


def bingham(setting: Setting) -> None:
    fit(setting, "bingham", bingham_draws(setting.size(10**4, 10**3)), bingham_closed_form)


def ppi(setting: Setting) -> None:
    fit(setting, "ppi", ppi_draws(setting.size(10**4, 10**3)), ppi_closed_form)


def many_columns(setting: Setting) -> None:
    rng, rows, size, parts = np.random.default_rng(0), 1000, setting.size(768, 50), setting.size(1000, 50)
    print(f"whole commands by sm on {rows:,} rows: von Mises-Fisher, d = {size}; Dirichlet, d = {parts}")
    x = rng.standard_normal((rows, size)) + 0.5
    x /= np.linalg.norm(x, axis=1, keepdims=True)
    shares = rng.dirichlet(np.full(parts, 0.5), rows)
    expected = {
        "von-mises-fisher": (size - 1) * np.linalg.solve(np.eye(size) - x.T @ x / rows, x.mean(axis=0)),
        "dirichlet": shares.mean(axis=0) * (1 - np.sum(shares**2) / rows) / shares.var(axis=0).sum(),
    }
    for (model, estimates), table in zip(expected.items(), (x, shares), strict=True):
        path = setting.folder / f"{model}.npy"
        np.save(path, table)
        (ours,) = setting.race({model: fit_command(path, "--model", model, "--method", "sm")}).values()
        check_agreement("its closed form", ours.values[0], estimates, 1e-6 * ours.values[1])
        setting.report("seconds", ours.seconds, most=3)
        setting.report("peak memory, MB", ours.peak_mb, most=300)
