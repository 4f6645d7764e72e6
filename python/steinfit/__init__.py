"""Fits any density that you can write down, without its normalising constant.

>>> import steinfit
>>> fit = steinfit.fit("examples/data/student.csv", model="student-t", fix={"nu": 5})
>>> round(float(fit.params["loc"]))
25
"""

from ._errors import EstimationError, InputError, SteinfitError, SteinfitWarning
from ._fit import Fit
from ._functions import fit, graph, load, models, sample, train
from ._graph import Graph
from ._ksd import Discrepancy, ksd
from ._native import VERSION as _VERSION
from ._network import Network
from ._plot import Plot
from ._tabular import Comparison, Derived, compare
from ._test import Test

__version__ = _VERSION
__all__ = [
    "Comparison",
    "Derived",
    "Discrepancy",
    "EstimationError",
    "Fit",
    "Graph",
    "InputError",
    "Network",
    "Plot",
    "SteinfitError",
    "SteinfitWarning",
    "Test",
    "compare",
    "fit",
    "graph",
    "ksd",
    "load",
    "models",
    "sample",
    "train",
]

# Tracebacks and pickles then hold the public names, and the private modules are free to move.
for _name in __all__:
    globals()[_name].__module__ = __name__
