import dask.dataframe as dd
import numpy as np
import pandas as pd
import steinfit
from pytest import approx


def test_limits_in_a_frame_and_a_pair_of_limits_give_the_closed_form():
    x = np.random.default_rng(0).exponential(2, 500)
    marked = pd.DataFrame({"x": [">3" if it >= 3 else str(it) for it in x]})
    model = {"formula": "-rate*x", "domain": "positive"}
    rate = (x < 3).sum() / np.minimum(x, 3).sum()
    assert steinfit.fit({"x": x}, censor_at=(None, 3), **model).params["rate"] == approx(rate)
    fit = steinfit.fit(marked, **model)
    assert fit.params["rate"] == approx(rate)
    # An exponential forgets how long it has lasted.
    assert fit.predict(fill=True)["x"].to_numpy() == approx(np.where(x < 3, x, 3 + 1 / rate))
    assert (fit.sample(fill=marked)["x"][x >= 3] > 3).all()
    assert next(iter(fit.plots())) == "survival"


def test_dask_uses_rows_with_gaps():
    u, z = np.random.default_rng(0).standard_normal((2, 12_000))
    rows = pd.DataFrame({"u": u, "v": np.where(u > 1.5, np.nan, u + z)})
    seen = rows.dropna()
    fit = steinfit.fit(dd.from_pandas(rows, npartitions=3), model="multivariate-normal")
    assert fit.n == len(rows)
    assert fit.params["mean[2]"] == approx(
        np.polyval(np.polyfit(seen["u"], seen["v"], 1), u.mean()), abs=1e-5
    )
