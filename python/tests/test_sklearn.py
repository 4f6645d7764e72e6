"""The scikit-learn estimator."""

import pickle

import numpy as np
import pandas as pd
import pytest
from scipy import stats
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils.estimator_checks import check_estimator
from steinfit import InputError, SteinfitWarning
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
    estimator = DensityEstimator().fit(table)
    expected = stats.multivariate_normal(table.mean(), table.cov(ddof=0)).logpdf(table)
    assert estimator.score_samples(table) == pytest.approx(expected, rel=1e-6)
    assert estimator.score(table) == pytest.approx(expected.mean())
    draws = estimator.sample(4000, random_state=0)
    assert np.all(np.abs(draws.mean(0) - table.mean()) < 4 * table.std() / np.sqrt(4000))


def test_losses_of_different_domains_are_compared_on_one(rng):
    x = rng.gamma(3, size=(3000, 1))
    with pytest.warns(SteinfitWarning, match="same domain"):
        DensityEstimator("gamma", normalize=False).fit(x).score(x)
    search = GridSearchCV(
        DensityEstimator(domain="positive", method="sm", normalize=False),
        {"model": ["normal", "gamma"]},
        error_score="raise",
    )
    with pytest.warns(SteinfitWarning, match="of its mass"):
        search.fit(x)
    assert search.best_params_ == {"model": "gamma"}


@pytest.mark.parametrize("method", ["auto", "sm"])
def test_the_score_is_the_mean_held_out_log_likelihood_in_any_dimension(rng, method):
    fitted, held_out = rng.normal(size=(2, 200, 5))
    estimator = DensityEstimator(method=method).fit(fitted)
    expected = stats.multivariate_normal(fitted.mean(0), np.cov(fitted.T, ddof=0)).logpdf(held_out)
    assert estimator.score_samples(held_out) == pytest.approx(expected)
    assert estimator.score(held_out) == pytest.approx(expected.mean())


def test_likelihoods_are_compared_across_parts_of_the_line_but_not_with_probabilities(rng):
    x = rng.gamma(3, size=(3000, 1))
    grid = {"model": ["normal", "gamma", "log-normal"]}
    assert GridSearchCV(DensityEstimator(), grid, error_score="raise").fit(x).best_params_["model"] == "gamma"
    counts = rng.poisson(3, (200, 1))
    with pytest.warns(SteinfitWarning, match="same domain"):
        DensityEstimator("poisson").fit(counts).score(counts)
    score = DensityEstimator("poisson", domain="counts").fit(counts).score(counts)
    assert score == pytest.approx(stats.poisson.logpmf(counts, counts.mean()).mean())


def test_a_loss_is_never_set_against_a_likelihood_in_silence(rng):
    x, quartic = rng.normal(size=(600, 3)), "-a*dot(x, x)^2"
    grid = [{"model": ["multivariate-normal"]}, {"formula": [quartic], "method": ["sm"]}]

    def search(**keywords):
        estimator = DensityEstimator(options={"quiet": True}, **keywords)
        return GridSearchCV(estimator, grid, cv=2, error_score="raise").fit(x)

    with pytest.warns(SteinfitWarning, match="normalize=False") as caught:
        search()
    assert {it.message.code for it in caught} == {"no-likelihood"}
    assert search(normalize=True).best_estimator_.model == "multivariate-normal"
    best = search(normalize=False).best_estimator_
    assert best.model == "multivariate-normal" and best.score(x) == -best.fit_.loss(x)
    with pytest.raises(InputError, match="`normalize` must"):
        DensityEstimator(normalize="yes").fit(x)


def test_the_score_counts_weights_and_leaves_out_missing_rows(rng):
    table = pd.DataFrame({"y": [np.nan, *rng.normal(size=99)], "w": rng.integers(0, 4, 100)})
    estimator = DensityEstimator("normal", options={"weights": "w", "quiet": True}).fit(table)
    assert estimator.score(table) == pytest.approx(estimator.fit_.log_likelihood / estimator.fit_.n)
    with pytest.raises(InputError, match="no complete row"):
        estimator.score(table[:1])


def test_a_row_at_a_pole_does_not_win_and_one_beyond_the_support_loses(rng):
    with pytest.raises(InputError, match="infinite"):
        DensityEstimator("gamma").fit(rng.gamma(0.5, size=(300, 1))).score([[0.0], [1.0]])
    bounded = DensityEstimator("generalized-extreme-value").fit(5 - rng.weibull(3, (300, 1)))
    assert bounded.score([[4.0], [50.0]]) == -np.inf


@pytest.mark.filterwarnings("ignore")
def test_it_passes_scikit_learns_own_checks():
    assert {it["status"] for it in check_estimator(DensityEstimator())} <= {"passed", "skipped"}
