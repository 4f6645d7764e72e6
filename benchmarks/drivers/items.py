"""Networks of questionnaire items with their resamples, and of many spins."""

import numpy as np

from . import r_peer
from .graph import banded, f1, graph_command, saved
from .measure import Array, Setting, check_agreement


def latent(rows: int, columns: int) -> Array:
    noise = np.random.default_rng(0).standard_normal((columns, rows))
    return np.ascontiguousarray(np.linalg.solve(np.linalg.cholesky(banded(columns)).T, noise).T)


def resampled(setting: Setting) -> None:
    x, count = latent(setting.size(2800, 300), setting.size(25, 6)), setting.size(1000, 20)
    print(f"whole commands with {count:,} resamples, n = {len(x):,}, p = {x.shape[1]}")
    np.save(normal := setting.folder / "normal.npy", x)
    np.save(items := setting.folder / "items.npy", 1.0 + np.digitize(x, [-1.3, -0.5, 0.3, 1.2]))
    contenders = {
        "ordinal": graph_command(items, "--model", "ordinal", "--stability", str(count)),
        "gaussian": graph_command(normal, "--model", "gaussian", "--stability", str(count)),
    }
    if r_peer.is_installed("qgraph"):
        contenders["qgraph"] = r_peer.script("qgraph.R", x, setting.folder, count)
    results = setting.race(contenders, once=True)
    setting.report("seconds, ordinal", results["ordinal"].seconds, most=60)
    if peer := results.get("qgraph"):
        check_agreement("qgraph's weights", weights(saved(normal)).ravel(), peer.values, 0.15)
        setting.report("times as fast as qgraph", peer.seconds / results["gaussian"].seconds, least=5)


def weights(graph: dict[str, list[dict[str, str]]]) -> Array:
    places = {str(name): place for place, name in enumerate(graph["columns"])}
    matrix = np.zeros((len(places), len(places)))
    for edge in graph["edges"]:
        matrix[places[edge["from"]], places[edge["to"]]] = edge["weight"]
    return matrix + matrix.T


def many_spins(setting: Setting) -> None:
    rows, columns = setting.size(400, 200), setting.size(500, 20)
    print(f"a chain of {columns} spins, n = {rows}")
    # Each spin is the one before, flipped with a fixed chance.
    flips = np.random.default_rng(0).random((rows, columns)) < np.r_[0.5, np.full(columns - 1, 0.3)]
    np.save(path := setting.folder / "rows.npy", np.cumsum(flips, axis=1) % 2.0)
    (ours,) = setting.race({"steinfit": graph_command(path, "--model", "ising")}, once=True).values()
    setting.report("seconds", ours.seconds, most=10)
    setting.report("F1", f1(weights(saved(path)), np.eye(columns, k=1)))
