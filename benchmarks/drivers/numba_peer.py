"""The KSD U-statistic with the IMQ kernel, derived by hand, in Numba.

With δ = x - y, c = 1/l² and k = (1 + c‖δ‖²)^-½, the Stein kernel is
k s(x)·s(y) + c k³ ((s(x) - s(y))·δ + d - 3c‖δ‖²k²). Like steinfit's, the loop works for any scores.
"""

import math

import numpy as np
from numba import njit, prange

from .measure import Array

# A constant, so that the loop over coordinates unrolls and the loop over j is vectorised.
DIMENSION = 5


@njit(fastmath=True, error_model="numpy")  # type: ignore[untyped-decorator, unused-ignore]
def sum_before(x: Array, s: Array, c: float, i: int) -> float:
    """The sum over j < i. Counting up from 0 spares Numba its check for negative indices."""
    total = 0.0
    for j in range(i):
        square = product = cross = 0.0
        for axis in range(DIMENSION):
            delta = x[axis, i] - x[axis, j]
            square += delta * delta
            product += s[axis, i] * s[axis, j]
            cross += (s[axis, i] - s[axis, j]) * delta
        k = 1.0 / math.sqrt(1.0 + c * square)
        ck2 = c * k * k
        total += k * (product + ck2 * (cross + DIMENSION - 3.0 * square * ck2))
    return total


@njit(fastmath=True, error_model="numpy", parallel=True)  # type: ignore[untyped-decorator, unused-ignore]
def sum_of_pairs(x: Array, s: Array, c: float) -> float:
    n = x.shape[1]
    total = sum_before(x, s, c, n // 2) if n % 2 else 0.0
    # Each step takes a short row and a long one, so that threads get equal shares of the triangle.
    for step in prange(n // 2):
        i = int(np.int64(step))
        total += sum_before(x, s, c, i) + sum_before(x, s, c, n - 1 - i)
    return total


def u_statistic(x: Array, scores: Array, bandwidth: float) -> float:
    n, dimension = x.shape
    assert dimension == DIMENSION
    total = sum_of_pairs(np.ascontiguousarray(x.T), np.ascontiguousarray(scores.T), bandwidth**-2)
    return float(2 * total / (n * (n - 1)))
