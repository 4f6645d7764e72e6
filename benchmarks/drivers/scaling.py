"""Each command at its usual size and at ten times the rows, or the columns."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import numpy as np

from . import censored, graph, normal, quartic, surfaces
from .measure import Array, Setting
from .product import command


@dataclass(frozen=True)
class Job:
    name: str
    size: int
    draw: Callable[[int], Array]
    # DATA is the table, SAVED a normal that was fitted to it, OUT a new file, ROWS the size, and
    # TERMS a regression of the first column on the others.
    words: str
    # What ten times the size may cost.
    needs: int = 10
    counts: str = "rows"


def five_columns(rows: int) -> Array:
    return normal.draws(rows, 5)


def heavy_tails(rows: int) -> Array:
    return 25 + 10 * np.random.default_rng(0).standard_t(5, rows)


def two_modes(rows: int) -> Array:
    return np.resize(quartic.draws(10**6), rows)


def spins(rows: int) -> Array:
    return np.sign(normal.draws(rows, 20))


def truncated(rows: int) -> Array:
    return graph.truncated_draws(rows, graph.banded(100))


def counts(rows: int, covariates: int = 5) -> Array:
    rng = np.random.default_rng(0)
    given = rng.normal(size=(rows, covariates))
    return np.column_stack([rng.negative_binomial(5, 1 / (1 + np.exp(given[:, 0] / 3))), given])


def lifetimes(rows: int) -> Array:
    return np.column_stack(list(censored.lifetimes(rows).values()))


def gaps(rows: int, columns: int = 4) -> Array:
    """Every fourth row lacks a cell."""
    values, lacking = normal.draws(rows, columns), np.arange(0, rows, 4)
    values[lacking, lacking // 4 % columns] = np.nan
    return values


def clouds(rows: int, columns: int = 2) -> Array:
    values = normal.draws(rows, columns)
    values[::3] += 6
    return values


def items(rows: int, columns: int = 10) -> Array:
    return np.digitize(normal.draws(rows, columns), [-1, 0, 1]).astype(np.float64)


NORMAL = "DATA --model multivariate-normal"
REGRESSION = "fit DATA --model negative-binomial --regress TERMS"
PARTICLES = "fit DATA --formula=-a*sum(x^2)-b*sum(x^4)"
JOBS = [
    Job("quartic", 10**7, two_modes, "fit DATA --model quartic --method sm"),
    Job("student-t", 10**7, heavy_tails, "fit DATA --model student-t --fix nu=5 --method sm"),
    Job("student-t, efficient", 10**6, heavy_tails, "fit DATA --model student-t --method efficient"),
    Job("student-t, mle", 10**6, heavy_tails, "fit DATA --model student-t --method mle"),
    Job("normal, 50 columns", 10**4, lambda rows: normal.draws(rows, 50), f"fit {NORMAL} --method sm"),
    Job("bingham", 10**4, surfaces.bingham_draws, "fit DATA --model bingham --method sm"),
    Job("ppi", 10**4, surfaces.ppi_draws, "fit DATA --model ppi --method sm"),
    Job("ksd, landmarks", 10**6, five_columns, f"fit {NORMAL} --method ksd"),
    Job("ksd, all pairs", 5000, five_columns, f"fit {NORMAL} --method ksd --rank exact", needs=100),
    Job("ising, mpf", 10**5, spins, "fit DATA --model ising --method mpf"),
    Job("ising, cd", 10**4, spins, "fit DATA --model ising --method cd"),
    Job("test", 10**6, five_columns, f"test {NORMAL} --method sm"),
    Job("graph, gaussian", 2000, lambda rows: normal.draws(rows, 100), "graph DATA --model gaussian"),
    Job("graph, truncated", 1000, truncated, "graph DATA --model truncated-gaussian"),
    Job("train", 10**5, five_columns, "train DATA --net score --steps 2000 --out OUT"),
    Job("predict", 10**5, five_columns, "predict SAVED DATA --out OUT"),
    Job("influence", 10**5, five_columns, "influence SAVED DATA --out OUT"),
    Job("sample", 10**5, five_columns, "sample SAVED -n ROWS --out OUT"),
    Job("report", 10**5, five_columns, "report SAVED DATA --out OUT"),
    Job("regression", 10**5, counts, REGRESSION),
    Job("regression", 5, partial(counts, 10**4), REGRESSION, 100, "covariates"),
    Job("censored", 10**5, lifetimes, "fit DATA --model weibull --event x2"),
    Job("gaps", 2000, gaps, f"fit {NORMAL}"),
    Job("gaps", 4, partial(gaps, 2000), f"fit {NORMAL}", 1000, "columns"),
    Job("mixture", 10**4, clouds, f"fit {NORMAL} --components 2"),
    Job("mixture", 1, partial(clouds, 2000), f"fit {NORMAL} --components 2", 1000, "columns"),
    Job("particles", 1000, five_columns, PARTICLES),
    Job("particles", 5, partial(normal.draws, 1000), PARTICLES, 100, "columns"),
    Job("graph, ordinal", 2000, items, "graph DATA --model ordinal"),
    Job("graph, ordinal", 10, partial(items, 2000), "graph DATA --model ordinal", 100, "columns"),
]


def words_at(job: Job, rows: int, folder: Path) -> list[object]:
    data, saved = folder / f"{rows}.npy", folder / f"{rows}.json"
    np.save(data, values := job.draw(rows))
    terms = "mean ~ " + " + ".join(f"x{it + 1}" for it in range(1, values[0].size))
    if "SAVED" in job.words:
        command("fit", data, "--model", "multivariate-normal", "--method", "sm", "--out", saved)()
    places = {"DATA": data, "SAVED": saved, "OUT": folder / "out", "ROWS": rows, "TERMS": terms}
    return [places.get(word, word) for word in job.words.split()]


def ten_times_the_rows(setting: Setting) -> None:
    print("whole commands on .npy files, one run each")
    for job in JOBS:
        usual = setting.size(job.size, 500) if job.counts == "rows" else job.size
        small, large = (command(*words_at(job, rows, setting.folder))() for rows in (usual, 10 * usual))
        print(
            f"  {job.name}, {usual:,} {job.counts}: {small.seconds:.3g} s and {small.peak_mb:.0f} MB;",
            end=" ",
        )
        print(f"then {large.seconds:.3g} s and {large.peak_mb:.0f} MB")
        setting.report("  time ratio", large.seconds / small.seconds, most=1.2 * job.needs)
        setting.report(
            "  memory ratio", large.peak_mb / small.peak_mb, most=10 if job.counts == "rows" else job.needs
        )
        for path in setting.folder.iterdir():
            path.unlink()
