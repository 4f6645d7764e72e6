"""A graph's resamples and groups, as tables."""

import numpy as np
import pandas as pd
import steinfit


def test_intervals_and_differences_are_tables(rng):
    a, noise, c = rng.normal(size=(3, 600))
    sign = np.repeat([1, -1], [450, 150])
    rows = pd.DataFrame({"a": a, "b": sign * a + noise, "c": c, "site": np.where(sign > 0, "north", "south")})
    graph = steinfit.graph(rows, model="gaussian", stability=True, group="site")
    edge = graph.edges.iloc[0]
    assert (edge["from"], edge["to"], edge["stability"]) == ("a", "b", 1)
    assert 0 < edge["lower"] < edge["weight"] < edge["upper"]
    assert len(graph.stability) >= len(graph.edges)
    first = graph.differences.iloc[0]
    assert first["weight_north"] > 0.6 and first["weight_south"] < -0.5 and first["adjusted_p_value"] < 1e-6
