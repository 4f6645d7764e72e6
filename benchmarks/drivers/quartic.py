"""The closed-form fit, by score matching, of exp(-a x²/2 - b x⁴/4) from a long CSV file."""

from pathlib import Path

import numpy as np
import pandas as pd

from .measure import Array, Setting, check_fit, timed
from .product import fit_command

FLAGS = ("--model", "quartic", "--method", "sm")


def draws(count: int) -> Array:
    """At (a, b) = (-2, 1), by rejection from the standard normal, which keeps over a quarter."""
    rng = np.random.default_rng(0)
    x = rng.standard_normal(5 * count)
    return x[rng.random(len(x)) < np.exp(-((x**2 - 3) ** 2) / 4)][:count]


def write_csv(path: Path, block: Array, copies: int) -> None:
    """Repeats one block, since formatting every row would take far longer than the benchmark."""
    text = "".join(f"{value!r}\n" for value in block.tolist()).encode()
    with path.open("wb") as file:
        file.write(b"x\n")
        for _ in range(copies):
            file.write(text)


def closed_form(x: Array) -> Array:
    """Estimates and sandwich errors. The score is -(a, b)·(x, x³)."""
    features, slopes = np.stack([x, x**3]), np.stack([np.ones_like(x), 3 * x**2])
    hessian = features @ features.T / len(x)
    theta = np.linalg.solve(hessian, slopes.mean(axis=1))
    influence = np.linalg.solve(hessian, slopes - features * (theta @ features))
    return np.stack([theta, np.linalg.norm(influence, axis=1) / len(x)])


def from_csv(setting: Setting) -> None:
    block, copies, path = draws(setting.size(10**6, 10**4)), 10, setting.folder / "rows.csv"
    print(f"the whole command against reading alone, {copies * len(block):,} rows")
    write_csv(path, block, copies)
    read_csv = timed(lambda: pd.read_csv(path)["x"].to_numpy())
    ours, peer = setting.race({"steinfit": fit_command(path, *FLAGS), "pandas.read_csv": read_csv}).values()
    check_fit("NumPy on the rows that pandas read", ours.values, closed_form(peer.values), 1e-6)
    setting.report("times as fast as pandas.read_csv", peer.seconds / ours.seconds, least=1)


def streamed(setting: Setting) -> None:
    block, copies, path = draws(setting.size(10**6, 10**4)), 100, setting.folder / "rows.csv"
    write_csv(path, block, copies)
    print(f"{copies * len(block):,} rows in {path.stat().st_size / 1e6:,.0f} MB of CSV")
    (ours,) = setting.race({"steinfit": fit_command(path, *FLAGS)}, once=True).values()
    expected = closed_form(block)
    expected[1] /= np.sqrt(copies)
    check_fit("NumPy", ours.values, expected, 1e-6)
    setting.report("peak memory, MB", ours.peak_mb, most=300)
