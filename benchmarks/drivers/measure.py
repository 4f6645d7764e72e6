"""Times contenders in turn, checks that they agree, and prints figures beside their targets."""

import statistics
import time
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from numpy.typing import ArrayLike, NDArray

Array = NDArray[np.float64]

# Idle thread pools spin for a while, on the cores that the next contender needs.
SETTLE_SECONDS = 0.25


@dataclass(frozen=True)
class Result:
    seconds: float
    values: Array
    peak_mb: float = float("nan")


Contender = Callable[[], Result]


def timed(job: Callable[[], ArrayLike]) -> Contender:
    """A contender in this process. The conversion to NumPy waits for any asynchronous work."""

    def run() -> Result:
        start = time.perf_counter()
        values = np.asarray(job())
        seconds = time.perf_counter() - start
        if values.dtype != np.float64:
            raise SystemExit(f"a peer worked in {values.dtype}, not float64")
        return Result(seconds, values)

    return run


def check_agreement(what: str, actual: Array, expected: Array, tolerance: ArrayLike) -> None:
    """Stops the run on a mismatch: the time of a wrong answer means nothing."""
    if actual.shape != expected.shape or not np.all(np.abs(actual - expected) <= np.asarray(tolerance)):
        raise SystemExit(f"steinfit disagrees with {what}:\n{actual}\n{expected}")
    print(f"  agrees with {what}")


def check_fit(what: str, actual: Array, expected: Array, std_errors: float) -> None:
    """Compares rows of estimates and of standard errors, to within so many standard errors."""
    check_agreement(what, actual, expected, std_errors * expected[1])


@dataclass(frozen=True)
class Setting:
    folder: Path
    small: bool
    rounds: int

    def size(self, full: int, small: int) -> int:
        return small if self.small else full

    def race(self, contenders: Mapping[str, Contender], once: bool = False) -> dict[str, Result]:
        """Each contender's median time and highest peak, after an untimed turn to compile and fill caches."""
        turns: dict[str, list[Result]] = {name: [] for name in contenders}
        for _ in range(1 if once else 1 + self.rounds):
            for name, contender in contenders.items():
                time.sleep(SETTLE_SECONDS)
                turns[name].append(contender())
        summaries = {}
        for name, results in turns.items():
            times = [result.seconds for result in (results if once else results[1:])]
            median = statistics.median(times)
            spread = "one run" if len(times) == 1 else f"{min(times):.4g} to {max(times):.4g}"
            print(f"  {name:<44}{median:>10.4g} s  ({spread})")
            summaries[name] = Result(median, results[-1].values, max(result.peak_mb for result in results))
        return summaries

    def report(self, what: str, value: float, least: float | None = None, most: float | None = None) -> None:
        verdict = ""
        if not self.small and least is not None:
            verdict = f"    target at least {least:g}: {'met' if value >= least else 'MISSED'}"
        if not self.small and most is not None:
            verdict = f"    target at most {most:g}: {'met' if value <= most else 'MISSED'}"
        print(f"  {what:<44}{value:>10.4g}{verdict}")
