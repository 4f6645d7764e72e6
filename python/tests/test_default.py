"""The default method, against SciPy's likelihoods."""

import pickle

import numpy as np
import pytest
import steinfit
from scipy import stats

STUDENT = "examples/data/student.csv"
PRECIPITATION = "examples/data/precip.csv"
# The parameter that goes to its limit comes first, so that nothing lines up without it by luck.
NU_FIRST = """
param nu: positive = 5
param loc = median(x)
param scale: positive = mad(x)
log_density = -(nu + 1) / 2 * log1p(((x - loc) / scale)^2 / nu)
"""
# Each model's law in SciPy, from its parameters in order, and values for them.
LAWS = {
    "student-t": (lambda loc, scale, nu: stats.t(nu, loc, scale), [3, 2, 4]),
    "log-normal": (lambda meanlog, sdlog: stats.lognorm(sdlog, scale=np.exp(meanlog)), [1, 0.5]),
    "weibull": (lambda shape, scale: stats.weibull_min(shape, scale=scale), [1.5, 20]),
    "skew-normal": (lambda loc, scale, shape: stats.skewnorm(shape, loc, scale), [1, 2, 3]),
    "generalized-extreme-value": (
        lambda loc, scale, shape: stats.genextreme(-shape, loc, scale),
        [9, 2, 0.2],
    ),
    "poisson": (stats.poisson, [4]),
    "negative-binomial": (lambda mean, size: stats.nbinom(size, size / (size + mean)), [6, 2]),
}


@pytest.mark.parametrize("model", LAWS)
def test_the_default_is_the_maximum_of_scipys_likelihood(model, rng):
    law, truth = LAWS[model]
    x = law(*truth).rvs(500, random_state=rng)

    def total(values):
        at = law(*values)
        return (at.logpmf if hasattr(at, "logpmf") else at.logpdf)(x).sum()

    fit, count = steinfit.fit(x, model=model), len(truth)
    best = total(fit.params)
    assert (fit.method, fit.at_limit) == ("mle", []) and "constant" in fit.method_reason
    assert fit.to_json() == steinfit.fit(x, model=model, method="auto").to_json()
    assert (fit.log_likelihood, fit.aic, fit.bic) == pytest.approx(
        (best, 2 * count - 2 * best, count * np.log(500) - 2 * best)
    )
    steps = 0.01 * np.diag(fit.bse)
    assert all(total(fit.params + step) < best for step in [*steps, *-steps])
    raw, normalized = (fit.predict(x, normalize=it)["log_density"] for it in (False, True))
    assert (raw - normalized).tolist() == pytest.approx([fit.log_normalizer] * 500)
    assert fit.plot().title == "The fitted model over the data"


def test_what_a_fit_does_not_have_is_none(rng):
    fit = steinfit.fit(rng.normal(size=(200, 3)), formula="-a*dot(x, x)^2", method="sm", quiet=True)
    assert [fit.log_likelihood, fit.aic, fit.bic, fit.log_normalizer] == [None] * 4
    assert steinfit.fit(STUDENT, model="normal", method="sm").method_reason is None

    table = {"t": (t := rng.normal(size=200)), "y": rng.poisson(np.exp(1 + t / 2))}
    fit = steinfit.fit(table, formula="y*(a + b*t) - lgamma(y + 1)", columns="y", domain="counts")
    means = np.exp(fit.params["a"] + fit.params["b"] * t)
    assert fit.log_likelihood == pytest.approx(stats.poisson.logpmf(table["y"], means).sum())
    assert fit.log_normalizer is None


def test_a_kernel_means_ksd_in_a_fit_but_not_in_its_test():
    assert steinfit.fit(STUDENT, model="normal", kernel="gaussian").method == "ksd"
    assert steinfit.fit(STUDENT, model="normal", robust=True).method == "sm"
    assert '"method": "mle"' in steinfit.fit(STUDENT, model="normal").test(kernel="gaussian").to_json()


def test_a_parameter_at_its_limit_has_no_error_and_the_rest_are_the_limiting_fits():
    with pytest.warns(steinfit.SteinfitWarning, match="nu = infinity") as caught:
        fit = steinfit.fit(PRECIPITATION, model=NU_FIRST)
    normal, rest = steinfit.fit(PRECIPITATION, model="normal"), ["loc", "scale"]
    assert [it.message.code for it in caught] == ["at-limit"]
    assert fit.at_limit == pickle.loads(pickle.dumps(fit)).at_limit == ["nu"]
    assert fit.log_likelihood == pytest.approx(normal.log_likelihood, abs=1e-3)
    covariance = fit.cov_params()
    assert np.isnan([fit.bse["nu"], fit.df["nu"], *fit.conf_int().loc["nu"]]).all()
    assert covariance["nu"].isna().all() and covariance.loc["nu"].isna().all()
    assert covariance.loc[rest, rest].to_numpy() == pytest.approx(normal.cov_params().to_numpy(), rel=1e-3)
    assert fit.influence().columns.tolist() == rest


def test_a_report_shows_the_likelihood_and_ranks_influence_past_a_limit(tmp_path):
    fit = steinfit.fit(PRECIPITATION, model=NU_FIRST, quiet=True)
    fit.report(tmp_path / "fit.html")
    page = (tmp_path / "fit.html").read_text("utf-8")
    for text in (fit.method_reason, f"AIC {fit.aic:.2f}", "<td>at limit</td>", "stands in for the limit"):
        assert text in page
    shifts = (fit.influence() / fit.n / fit.bse[["loc", "scale"]]).abs().max()
    assert f"would move {shifts.idxmax()} by about {shifts.max():.2f} standard errors" in page


def test_advice_gives_a_rank_as_a_number():
    with pytest.raises(steinfit.InputError, match="^rank=1 is too small"):
        steinfit.fit(STUDENT, model="student-t", rank=1)
