"""Penalty paths of graphical models, against genscore and scikit-learn's graphical lasso."""

import json
from pathlib import Path
from typing import Any

import numpy as np
from scipy.special import ndtr, ndtri
from sklearn.covariance import GraphicalLassoCV, graphical_lasso

from . import r_peer
from .measure import Array, Contender, Setting, check_agreement, timed
from .product import command

GIBBS_SWEEPS = 30


def banded(columns: int) -> Array:
    distance = np.abs(np.subtract.outer(np.arange(columns), np.arange(columns)))
    return np.select([distance == 0, distance == 1, distance == 2], [1.0, 0.3, 0.15])


def graph_command(data: Path, *flags: str) -> Contender:
    """It saves the graph beside the data."""
    return command("graph", data, *flags, "--out", data.with_suffix(".json"))


def saved(data: Path) -> Any:
    return json.loads(data.with_suffix(".json").read_text())


def eta_and_precision(graph: Any) -> tuple[Array, Array]:
    columns = len(graph["columns"])
    eta, precision = np.zeros(columns), np.zeros((columns, columns))
    for parameter in graph["parameters"]:
        place = [int(index) - 1 for index in parameter["name"].rstrip("]").split("[")[1].split(",")]
        if len(place) == 1:
            eta[place[0]] = parameter["estimate"]
        else:
            precision[place[0], place[1]] = precision[place[1], place[0]] = parameter["estimate"]
    return eta, precision


def f1(estimate: Array, truth: Array) -> float:
    found, true = np.triu(estimate, 1) != 0, np.triu(truth, 1) != 0
    return float(2 * np.sum(found & true) / (found.sum() + true.sum()))


def truncated_draws(rows: int, precision: Array) -> Array:
    """One Gibbs chain for each row. The precision has a unit diagonal."""
    random = np.random.default_rng(0)
    x = np.ones((len(precision), rows))
    for _ in range(GIBBS_SWEEPS):
        for node, row in enumerate(precision):
            mean = x[node] - row[row != 0] @ x[row != 0]
            x[node] = mean - ndtri(random.random(rows) * ndtr(mean))
    return np.ascontiguousarray(x.T)


def check_optimality(x: Array, graph: Any) -> None:
    """The KKT conditions of the chosen step, with h = min(x, 3), from the rows."""
    (eta, precision), h = eta_and_precision(graph), np.minimum(x, 3)
    pull = h * (eta - x @ precision) + (x < 3)
    ridge = (graph["settings"]["multiplier"] - 1) * (h.T @ x**2) * precision
    slopes = (ridge - pull.T @ x - np.diag(h.sum(axis=0))) / len(x)
    slopes = (slopes + slopes.T) / 2
    bound = graph["lambda"] * (1 - np.eye(len(eta)))
    allowed = np.where(precision == 0, np.clip(slopes, -bound, bound), -bound * np.sign(precision))
    check_agreement(
        "the KKT conditions",
        np.vstack([slopes - allowed, pull.mean(axis=0)]),
        np.zeros((len(eta) + 1, len(eta))),
        1e-6,
    )


def truncated_path(setting: Setting, rows: int, columns: int) -> None:
    print(f"\n  n = {rows:,}, p = {columns}")
    x, path = truncated_draws(rows, banded(columns)), setting.folder / "rows.npy"
    np.save(path, x)
    ratio = 6 * np.log(columns) / rows
    multiplier = float(2 - 1 / (1 + 4 * np.e * max(ratio, np.sqrt(ratio))))
    flags = [
        "--model",
        "truncated-gaussian",
        "--diffusion",
        "sqrt(min(x, 3))",
        "--no-standardize",
        "--path",
        "50",
        "--threads",
        "1",
    ]
    contenders = {
        "steinfit, with no multiplier": graph_command(path, *flags),
        "steinfit": graph_command(path, *flags, "--multiplier", str(multiplier)),
    }
    if r_peer.is_installed("genscore"):
        contenders["genscore"] = r_peer.script("genscore.R", x, setting.folder, multiplier)
    # On the larger size genscore takes minutes.
    results = setting.race(contenders, once=columns > 100)
    check_optimality(x, saved(path))
    setting.report("steps", len(saved(path)["path"]), least=50)
    setting.report("peak memory, MB", results["steinfit"].peak_mb)
    if peer := results.get("genscore"):
        setting.report("its peak memory, MB", peer.peak_mb)
        setting.report("times as fast as genscore", peer.seconds / results["steinfit"].seconds, least=10)


def against_genscore(setting: Setting) -> None:
    print("truncated Gaussian, 50 steps down to 1%, h = min(x, 3), on one core", end="")
    for rows, columns in [(200, 20)] if setting.small else [(1000, 100), (2000, 300)]:
        truncated_path(setting, rows, columns)


def gaussian(setting: Setting, rows: int, columns: int, is_large: bool) -> None:
    print(f"Gaussian, n = {rows:,}, p = {columns:,}")
    truth, path = banded(columns), setting.folder / "rows.npy"
    noise = np.random.default_rng(0).standard_normal((columns, rows))
    x = np.ascontiguousarray(np.linalg.solve(np.linalg.cholesky(truth).T, noise).T)
    np.save(path, x)
    # The usual order of penalty for recovering the edges.
    alpha = 1.5 * np.sqrt(np.log(columns) / rows)
    peers = {"graphical lasso, one penalty": timed(lambda: graphical_lasso(np.corrcoef(x.T), alpha)[1])}
    if not is_large:
        peers["GraphicalLassoCV"] = timed(lambda: GraphicalLassoCV().fit(x / x.std(axis=0)).precision_)
    results = setting.race(
        {"steinfit, path and eBIC": graph_command(path, "--model", "gaussian"), **peers}, once=is_large
    )
    ours = results["steinfit, path and eBIC"]
    setting.report("steps", len(saved(path)["path"]))
    setting.report("peak memory, MB", ours.peak_mb, most=4000)
    setting.report("F1, steinfit", f1(eta_and_precision(saved(path))[1], truth))
    for name in peers:
        setting.report(f"F1, {name}", f1(results[name].values, truth))
        setting.report(f"times as fast as {name.split(',')[0]}", results[name].seconds / ours.seconds)


def against_graphical_lasso(setting: Setting) -> None:
    gaussian(setting, setting.size(2000, 200), setting.size(100, 20), is_large=False)


def two_thousand_columns(setting: Setting) -> None:
    gaussian(setting, setting.size(2000, 200), setting.size(2000, 50), is_large=True)


def two_hundred_angles(setting: Setting) -> None:
    rows, columns = setting.size(2000, 500), setting.size(200, 10)
    print(f"torus chain, n = {rows:,}, {columns} angles")
    # In a chain with only cos(xⱼ - xₖ), the differences are independent.
    random, path = np.random.default_rng(0), setting.folder / "rows.npy"
    start, steps = random.uniform(0, 2 * np.pi, (rows, 1)), random.vonmises(0, 0.6, (rows, columns - 1))
    np.save(path, np.cumsum(np.hstack([start, steps]), axis=1) % (2 * np.pi))
    (ours,) = setting.race(
        {"steinfit": graph_command(path, "--model", "torus", "--path", "50")}, once=True
    ).values()
    graph, found = saved(path), np.zeros((columns, columns))
    for edge in graph["edges"]:
        found[graph["columns"].index(edge["from"]), graph["columns"].index(edge["to"])] = 1
    setting.report("steps", len(graph["path"]), least=50)
    setting.report("peak memory, MB", ours.peak_mb, most=4000)
    setting.report("F1", f1(found, np.eye(columns, k=1)))
