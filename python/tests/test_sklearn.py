"""The scikit-learn estimator."""

import pickle

import numpy as np
import pandas as pd
import pytest
from scipy import stats
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from steinfit import SteinfitWarning
from steinfit.sklearn import DensityEstimator


def test_a_grid_search_over_a_pipeline_finds_the_right_family(rng):
    x = rng.standard_t(3, (3000, 1))
    grid = {"densityestimator__model": ["normal", "student-t", "quartic"]}
    pipeline = make_pipeline(StandardScaler(), DensityEstimator(options={"quiet": True}))
    search = GridSearchCV(pipeline, grid, error_score="raise").fit(x)
    assert search.best_params_ == {"densityestimator__model": "student-t"}
    assert pickle.loads(pickle.dumps(search)).score(x) == search.score(x)


def test_scores_and_draws_of_a_normal(rng):
    table = pd.DataFrame(rng.normal(size=(300, 2)) @ [[1, 0.5], [0, 2]], columns=["a", "b"])
    estimator = DensityEstimator(normalize=True).fit(table)
    expected = stats.multivariate_normal(table.mean(), table.cov(ddof=0)).logpdf(table)
    assert estimator.score_samples(table) == pytest.approx(expected, rel=1e-6)
    draws = estimator.sample(4000, random_state=0)
    assert np.all(np.abs(draws.mean(0) - table.mean()) < 4 * table.std() / np.sqrt(4000))


def test_models_of_different_domains_are_compared_on_one(rng):
    x = rng.gamma(3, size=(3000, 1))
    with pytest.warns(SteinfitWarning, match="same domain"):
        DensityEstimator("gamma").fit(x).score(x)
    search = GridSearchCV(
        DensityEstimator(domain="positive"), {"model": ["normal", "gamma"]}, error_score="raise"
    )
    with pytest.warns(SteinfitWarning, match="of its mass"):
        search.fit(x)
    assert search.best_params_ == {"model": "gamma"}
