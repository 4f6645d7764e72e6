"""The commands, as functions."""

from __future__ import annotations

import json
import os
from typing import TYPE_CHECKING, Unpack

from . import _frames, _native
from ._errors import warn
from ._fit import Fit
from ._graph import Graph
from ._keywords import FitKeywords, GraphKeywords, ModelKeywords, TrainKeywords
from ._network import Network
from ._tables import TableLike, held, local, local_if_any, opened

if TYPE_CHECKING:
    from pandas import DataFrame


def fit(table: TableLike, **keywords: Unpack[FitKeywords]) -> Fit:
    """Fits a model, with standard errors.

    `table` is a NumPy array, a pandas, Polars, Arrow or Dask table, a mapping of columns, or a path.
    The keywords are the flags of `steinfit fit`, with `_` for `-`. The main ones are:

    model: a built-in model (see `models`), the path of a model file, or the text of one
    formula: the log density up to a constant, in place of `model`
    columns, weights, cluster: the names of columns
    encoding: that of a text file, which the result uses for any later file too
    domain: real, positive, interval:LO:HI, polygon:FILE, sphere, torus, simplex, binary or counts
    fix, init: mappings from parameters' names to values
    method: "auto", the default, is maximum likelihood wherever that exists and is affordable,
        and else a Stein estimate; `Fit.method` says which. Or insist on mle, sm, ksd, efficient or cd; on
        discrete domains mle, mpf, pseudo, ratio or cd
    se: "auto" holds under a wrong model too, "model" is the likelihood's inverse observed information,
        and "none" skips the standard errors
    robust: bounds the influence of outliers; "auto" then means sm, as it means ksd if a kernel is set

    It raises `InputError` or `EstimationError`, and gives each `SteinfitWarning` unless `quiet` is set.
    """
    table = held(table, keywords.get("encoding"))
    with opened(table) as data:
        model = _native.fit(data, keywords)
    warn(model.warnings(), keywords.get("quiet", False))
    return Fit(model, table)


def graph(table: TableLike, *, model: str, **keywords: Unpack[GraphKeywords]) -> Graph:
    """Fits a sparse graph: gaussian, truncated-gaussian, square-root, gamma, torus, ising, ordinal or mixed.

    The keywords are the flags of `steinfit graph`, with `lambda_` for `--lambda`.
    """
    table = held(table, keywords.get("encoding"))
    with opened(table) as data:
        fitted = _native.graph(data, {"model": model, **keywords})
    warn(fitted.warnings(), keywords.get("quiet", False))
    return Graph(fitted, table)


def train(table: TableLike, *, net: str, **keywords: Unpack[TrainKeywords]) -> Network:
    """Learns a density with a network: score, energy or experts.

    The keywords are the flags of `steinfit train`. After Ctrl-C, the `KeyboardInterrupt` has the best
    weights so far as its `network`, or None.
    """
    table = held(table, keywords.get("encoding"))
    try:
        trained = _native.train(local(table), {"net": net, **keywords})
    except BaseException as error:
        best = getattr(error, "network", None)
        vars(error)["network"] = best and Network(best, table)
        raise
    warn(trained.warnings(), keywords.get("quiet", False))
    return Network(trained, table)


def sample(n: int = 1, *, at: TableLike = None, **keywords: Unpack[ModelKeywords]) -> DataFrame:
    """Draws from a model whose parameters are all given in `fix`: `n` rows, or `n` for each row of `at`."""
    at = held(at, keywords.get("encoding"))
    return _frames.draws(_native.sample(n, local_if_any(at), keywords), keywords.get("quiet", False))


def load(path: str | os.PathLike[str], *, encoding: str | None = None) -> Fit | Graph | Network:
    """Opens what `save`, or the command's `--out`, wrote. `encoding` is that of its later tables."""
    model = _native.Model.load(path)
    kinds: dict[str, type[Fit | Graph | Network]] = {"fit": Fit, "graph": Graph, "network": Network}
    return kinds[json.loads(model.to_json())["kind"]](model, encoding=encoding)


def models() -> dict[str, str]:
    """The source of each built-in model, by name."""
    return dict(_native.builtin_models())
