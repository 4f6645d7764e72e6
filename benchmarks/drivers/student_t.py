"""Score matching for a Student-t's location and scale, against JAX."""

import numpy as np

from . import jax_peer
from .jax_peer import NU
from .measure import Array, Result, Setting, check_agreement, check_fit, timed
from .product import library_job

BY_HAND = "a Rust loop, fused by hand"


def draws(setting: Setting) -> Array:
    return 25 + 10 * np.random.default_rng(0).standard_t(NU, setting.size(10**7, 10**5))


def report_speed(setting: Setting, ours: Result, peers: dict[str, Result], target: float) -> None:
    """The target is against JAX as it is usually written. The tuned form is shown beside it."""
    for name, peer in peers.items():
        least = target if name == jax_peer.PLAIN else None
        setting.report(f"times as fast as {name}", peer.seconds / ours.seconds, least=least)


def one_pass(setting: Setting) -> None:
    x, theta = draws(setting), np.array([24.0, 9.0])
    print(f"objective and gradient, n = {len(x):,}; JAX is compiled beforehand")
    peers = {name: timed(jax_peer.one_pass(mode, x, theta)) for name, mode in jax_peer.MODES.items()}
    with (
        library_job("student-pass", x, setting.folder, NU, *theta) as steinfit,
        library_job("student-loop", x, setting.folder, NU, *theta) as by_hand,
    ):
        results = setting.race({"steinfit": steinfit, BY_HAND: by_hand, **peers})
    ours = results.pop("steinfit")
    for name, peer in results.items():
        check_agreement(name, ours.values, peer.values, 1e-9 * np.abs(peer.values))
    setting.report(f"time over that of {BY_HAND}", ours.seconds / results.pop(BY_HAND).seconds, most=4)
    report_speed(setting, ours, results, 5)


def whole_fit(setting: Setting) -> None:
    x = draws(setting)
    print(f"fit with standard errors, n = {len(x):,} in memory; JAX with SciPy, compiled beforehand")
    peers = {name: timed(jax_peer.whole_fit(mode, x)) for name, mode in jax_peer.MODES.items()}
    with library_job("student-fit", x, setting.folder, NU) as steinfit:
        results = setting.race({"steinfit": steinfit, **peers})
    ours = results.pop("steinfit")
    for name, peer in results.items():
        check_fit(name, ours.values.reshape(2, -1), peer.values, 0.02)
    report_speed(setting, ours, results, 10)
