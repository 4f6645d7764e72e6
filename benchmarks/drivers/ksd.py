"""The kernel Stein discrepancy in five dimensions: all pairs, and the whole fit in linear time."""

import numpy as np

from . import keops_peer, normal, numba_peer
from .measure import Setting, check_agreement, timed
from .numba_peer import DIMENSION
from .product import fit_command, library_job

# Near the median distance between standard normal points.
BANDWIDTH = 3.0


def exact_evaluation(setting: Setting) -> None:
    # Shifted off the model, a standard normal, so that the statistic is more than rounding error.
    x = 0.2 + np.random.default_rng(0).standard_normal((setting.size(20_000, 1001), DIMENSION))
    print(f"one U-statistic, IMQ kernel, d = {DIMENSION}, n = {len(x):,}; peers are compiled beforehand")
    keops_peer.configure()
    numba = timed(lambda: [numba_peer.u_statistic(x, -x, BANDWIDTH)])
    keops = timed(lambda: [keops_peer.u_statistic(x, -x, BANDWIDTH)])
    with library_job("ksd-pass", x, setting.folder, BANDWIDTH) as steinfit:
        results = setting.race({"steinfit": steinfit, "Numba": numba, "KeOps": keops})
    ours = results["steinfit"]
    for name, target in [("Numba", 1.5), ("KeOps", 8)]:
        peer = results[name]
        check_agreement(name, ours.values, peer.values, 1e-9 * np.abs(peer.values))
        setting.report(f"times as fast as {name}", peer.seconds / ours.seconds, least=target)


def exact_fit(setting: Setting) -> None:
    x = 1.2 * np.random.default_rng(0).standard_normal((setting.size(20_000, 1001), DIMENSION))
    print(f"a normal's one parameter, with its error, over all pairs; d = {DIMENSION}, n = {len(x):,}")
    with (
        library_job("ksd-pass", x, setting.folder, BANDWIDTH) as evaluation,
        library_job("ksd-linear", x, setting.folder, BANDWIDTH) as linear,
        library_job("ksd-curved", x, setting.folder, BANDWIDTH) as curved,
    ):
        contenders = {"one evaluation": evaluation, "its precision": linear, "its standard deviation": curved}
        unit, precision, deviation = setting.race(contenders).values()
    # The discrepancy is a parabola in the precision.
    low, middle, high = (numba_peer.u_statistic(x, -a * x, BANDWIDTH) for a in (0.0, 1.0, 2.0))
    least = 1 - (high - low) / (2 * (high - 2 * middle + low))
    estimates = np.array([precision.values[0], deviation.values[0] ** -2])
    check_agreement("Numba's minimum", estimates, np.full(2, least), 1e-4 * precision.values[1])
    setting.report("evaluations' time, in closed form", precision.seconds / unit.seconds, most=5)
    setting.report("evaluations' time, by Newton's method", deviation.seconds / unit.seconds, most=5)


def whole_fit(setting: Setting) -> None:
    n, few = setting.size(10**6, 50_000), setting.size(20_000, 2000)
    print(f"the whole command with standard errors, a normal with d = {DIMENSION}")
    x = normal.draws(n, DIMENSION)
    contenders = {}
    for rows in (n // 10, n):
        path = setting.folder / f"{rows}.npy"
        np.save(path, x[:rows])
        command = fit_command(path, "--model", "multivariate-normal", "--method", "ksd")
        contenders[f"steinfit, n = {rows:,}"] = command
    precision = normal.precision(DIMENSION)
    scores = -x[:few] @ precision
    numba = timed(lambda: numba_peer.u_statistic(x[:few], scores, BANDWIDTH))
    tenth, whole, peer = setting.race({**contenders, f"Numba, one evaluation, n = {few:,}": numba}).values()

    # No peer makes this fit, so the check is against the values that made the data.
    truth = normal.flatten(np.zeros(DIMENSION), precision)
    for rows, (estimates, std_errors) in [(n // 10, tenth.values), (n, whole.values)]:
        check_agreement(f"the truth to 4.5 standard errors, n = {rows:,}", estimates, truth, 4.5 * std_errors)
    # This favours Numba, whose rows would no longer fit in cache.
    extrapolated = peer.seconds * n * (n - 1) / (few * (few - 1))
    print(f"  Numba at n = {n:,} is not run: {extrapolated:.4g} s is extrapolated by the number of pairs")
    setting.report("times as fast as one Numba evaluation", extrapolated / whole.seconds, least=400)
    setting.report("cost of ten times the rows", whole.seconds / tenth.seconds, most=12)
    setting.report("peak memory, MB", whole.peak_mb, most=500)


def test_of_fit(setting: Setting) -> None:
    n = setting.size(10**6, 50_000)
    print(f"the commands `fit` and `test` on a CSV file, a normal with d = {DIMENSION}, n = {n:,}")
    path = setting.folder / "rows.csv"
    np.savetxt(path, normal.draws(n, DIMENSION), delimiter=",", fmt="%.15g")
    for method in ("sm", "ksd"):
        flags = ("--model", "multivariate-normal", "--method", method)
        commands = {f"{verb}, by {method}": fit_command(path, *flags, verb=verb) for verb in ("fit", "test")}
        fit, test = setting.race(commands).values()
        setting.report("the test's time over the fit's", test.seconds / fit.seconds, most=5)
        setting.report("peak memory, MB", test.peak_mb, most=1000)
