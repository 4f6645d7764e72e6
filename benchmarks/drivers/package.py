"""The Python package: a small fit, the import, and what a Dask fit sends to its client."""

import subprocess
import sys
import time
from typing import Any
from unittest import mock

import numpy as np
import steinfit

from .measure import Setting, check_agreement, timed


def small_fit(setting: Setting) -> None:
    repeats, formula = setting.size(1000, 10), "-a*x^2/2 - b*x^4/4"
    print(f"{repeats} fits of the quartic by score matching, n = 1,000, against its closed form in NumPy")
    x = steinfit.sample(1000, formula=formula, fix={"a": -2, "b": 1})["x"].to_numpy()

    def by_numpy() -> Any:
        slopes, bends = np.stack([x, x**3]), np.stack([np.ones_like(x), 3 * x**2])
        inverse = np.linalg.inv(slopes @ slopes.T)
        estimate = inverse @ bends.sum(1)
        return estimate, np.linalg.norm(inverse @ (slopes * (estimate @ slopes) - bends), axis=1)

    def fits() -> Any:
        last = [steinfit.fit(x, formula=formula, method="sm") for _ in range(repeats)][-1]
        return last.params, last.bse

    contenders = {
        "steinfit": timed(fits),
        "NumPy, by hand": timed(lambda: [by_numpy() for _ in range(repeats)][-1]),
    }
    ours, peer = setting.race(contenders).values()
    check_agreement("NumPy", ours.values, peer.values, 1e-9)
    setting.report("milliseconds a fit", 1e3 * ours.seconds / repeats, most=1)


def import_time(setting: Setting) -> None:
    print("a new interpreter that imports one package")

    def importing(name: str) -> Any:
        return timed(lambda: [float(subprocess.check_call([sys.executable, "-c", f"import {name}"]))])

    ours, peer = setting.race({name: importing(name) for name in ("steinfit", "numpy")}).values()
    setting.report("milliseconds more than NumPy", 1e3 * (ours.seconds - peer.seconds), most=50)


def dask_traffic(setting: Setting) -> None:
    import dask.array as da
    from distributed import Client, LocalCluster
    from steinfit._dask import Partitions

    print("a normal with d = 5 on two worker processes, in partitions of 250,000 rows")
    sizes: list[int] = []
    original = Partitions.sum

    def counted(*arguments: Any) -> bytes | None:
        answer = original(*arguments)
        sizes.append(len(answer or b""))
        return answer

    cluster = LocalCluster(n_workers=2, threads_per_worker=1, host="127.0.0.1", dashboard_address=None)
    with cluster, Client(cluster), mock.patch.object(Partitions, "sum", counted):
        for rows in (10**5, 10**6, 10**7)[: setting.size(3, 1)]:
            values = da.random.default_rng(0).normal(size=(rows, 5), chunks=(250_000, 5)).persist()
            values.sum().compute()
            for method, rank in [("sm", None), ("ksd", 64)]:
                sizes.clear()
                start = time.perf_counter()
                steinfit.fit(values, model="multivariate-normal", method=method, rank=rank)
                seconds = time.perf_counter() - start
                print(f"  {rows:>10,} rows, {method}: {len(sizes)} passes, {sum(sizes):,} B, {seconds:.2f} s")
