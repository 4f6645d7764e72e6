"""Chooses benchmarks by name and runs them."""

import argparse
import importlib
import os
import platform
import tempfile
from pathlib import Path

from .measure import Setting

# Modules are imported on demand, so that one benchmark does not need another's peers.
BENCHMARKS = {
    "student-pass": ("student_t", "one_pass"),
    "student-fit": ("student_t", "whole_fit"),
    "quartic-csv": ("quartic", "from_csv"),
    "quartic-memory": ("quartic", "streamed"),
    "normal-50": ("normal", "fifty_dimensions"),
    "normal-140": ("normal", "ten_thousand_parameters"),
    "wells-fit": ("particles", "whole_fit"),
    "wells-constant": ("particles", "constant"),
    "ksd-exact": ("ksd", "exact_evaluation"),
    "ksd-exact-fit": ("ksd", "exact_fit"),
    "ksd-fit": ("ksd", "whole_fit"),
    "test": ("ksd", "test_of_fit"),
    "bingham": ("surfaces", "bingham"),
    "ppi": ("surfaces", "ppi"),
    "many-columns": ("surfaces", "many_columns"),
    "bessel": ("bessel", "free_shape"),
    "graph-truncated": ("graph", "against_genscore"),
    "graph-gaussian": ("graph", "against_graphical_lasso"),
    "graph-2000": ("graph", "two_thousand_columns"),
    "graph-torus": ("graph", "two_hundred_angles"),
    "graph-resamples": ("items", "resampled"),
    "graph-spins": ("items", "many_spins"),
    "network-step": ("network", "training_step"),
    "network-sachs": ("network_data", "proteins"),
    "network-filters": ("network_data", "image_filters"),
    "python-fit": ("package", "small_fit"),
    "python-default": ("likelihood", "small_fits"),
    "python-student": ("likelihood", "against_scipy"),
    "regression": ("regression", "against_statsmodels"),
    "regression-r": ("regression", "against_glmmtmb"),
    "censored": ("censored", "against_scipy"),
    "python-import": ("package", "import_time"),
    "python-dask": ("package", "dask_traffic"),
    "scaling": ("scaling", "ten_times_the_rows"),
}


def main() -> None:
    parser = argparse.ArgumentParser(prog="benchmarks/run", description="Times steinfit against its peers.")
    parser.add_argument("names", nargs="*", metavar="NAME", help=f"{', '.join(BENCHMARKS)} (default: all)")
    parser.add_argument("--small", action="store_true", help="small sizes, only to check that it all runs")
    parser.add_argument("--rounds", type=int, default=5, help="timed turns for each side (default: 5)")
    arguments = parser.parse_args()
    if unknown := [name for name in arguments.names if name not in BENCHMARKS]:
        parser.error(f"there is no benchmark {unknown[0]}; they are {', '.join(BENCHMARKS)}")
    if arguments.rounds < 1:
        parser.error("--rounds must be at least 1")

    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
    print(f"{platform.machine()}, {cores} cores, f64. Times are medians, with the least and the most.")
    for name in arguments.names or BENCHMARKS:
        module, function = BENCHMARKS[name]
        benchmark = getattr(importlib.import_module(f".{module}", __package__), function)
        print(f"\n{name}: ", end="", flush=True)
        with tempfile.TemporaryDirectory() as folder:
            benchmark(Setting(Path(folder), arguments.small, arguments.rounds))


main()
