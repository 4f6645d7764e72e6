"""The U-statistic of numba_peer.py in KeOps, on the CPU. KeOps sums over all pairs, in both orders."""

import atexit
import os
import shutil
import tempfile

import numpy as np

from .measure import Array


def configure() -> None:
    """Call this first: KeOps reads its settings as it is imported."""
    # Numba gets the like, and they make KeOps several times as fast. A fresh cache ensures that they apply.
    os.environ.setdefault("CXXFLAGS", "-march=native -ffast-math")
    cache = tempfile.mkdtemp()
    # KeOps writes there at exit; its handlers are registered later, so they run before this one.
    atexit.register(shutil.rmtree, cache)
    os.environ.update(KEOPS_CACHE_FOLDER=cache, KEOPS_VERBOSE="0", PYKEOPS_VERBOSE="0")


def u_statistic(x: Array, scores: Array, bandwidth: float) -> float:
    from pykeops.numpy import Pm, Vi, Vj

    n, dimension = x.shape
    c = Pm(np.array([bandwidth**-2]))
    delta = Vi(x) - Vj(x)
    square = delta.sqnorm2()
    k = (1 + c * square).rsqrt()
    ck2 = c * k.square()
    cross = (Vi(scores) - Vj(scores)) | delta
    stein = k * ((Vi(scores) | Vj(scores)) + ck2 * (cross + dimension - 3 * square * ck2))
    diagonal = np.sum(scores**2) + n * dimension / bandwidth**2
    return float((stein.sum(dim=1, backend="CPU").sum() - diagonal) / (n * (n - 1)))
