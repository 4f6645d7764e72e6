"""`steinfit.ksd`, for scores computed elsewhere."""

import numpy as np
import pytest
import steinfit


def by_definition(x, s, bandwidth):
    delta = x[:, None] - x
    square = (delta**2).sum(-1) / bandwidth**2
    drift = ((s[:, None] - s) * delta).sum(-1)
    pairs = np.exp(-square / 2) * (s @ s.T + (drift + x.shape[1] - square) / bandwidth**2)
    return (pairs.sum() - pairs.trace()) / (len(x) * (len(x) - 1))


def test_the_discrepancy_follows_its_definition(rng):
    x, s = rng.normal(size=(2, 150, 3))
    assert steinfit.ksd(x, s, kernel="gaussian", bandwidth=1.5).ksd2 == pytest.approx(
        by_definition(x, s, 1.5), rel=1e-10
    )


@pytest.mark.parametrize("keywords", [{}, {"rank": 12}, {"bandwidth": [1.0, 30.0]}])
def test_the_gradient_is_the_slope_of_the_discrepancy(rng, keywords):
    x, s, direction = rng.normal(size=(3, 700, 2)) * [1, 20]
    above, below = (steinfit.ksd(x, s + it * direction, test=False, **keywords).ksd2 for it in (1, -1))
    gradient = steinfit.ksd(x, s, test=False, gradient=True, **keywords).gradient
    # It is quadratic in the scores, so a central difference is exact.
    assert (gradient * direction).sum() == pytest.approx((above - below) / 2, rel=1e-7)


def test_a_correct_chain_is_not_rejected_for_its_autocorrelation_but_a_wrong_one_is(rng):
    chains = rng.normal(size=(4000, 30))
    for step in range(1, len(chains)):
        chains[step] = 0.8 * chains[step - 1] + 0.6 * chains[step]
    p_values = [steinfit.ksd(x, -x, draws=199, quiet=True).p_value for x in chains.T]
    assert abs(np.mean(p_values) - 0.5) < 4 / np.sqrt(12 * len(p_values))
    with pytest.warns(steinfit.SteinfitWarning, match="blocks"):
        assert steinfit.ksd(chains[:, 0], 0.5 - chains[:, 0]).p_value < 0.01


def test_shapes_must_agree():
    with pytest.raises(steinfit.InputError, match="same shape"):
        steinfit.ksd(np.zeros((5, 2)), np.zeros(5))


def test_exact_draws_pass_on_their_own_domain(rng):
    x = rng.exponential(size=(30, 400))
    p_values = [steinfit.ksd(it, -np.ones(400), domain="positive", draws=199).p_value for it in x]
    assert abs(np.mean(p_values) - 0.5) < 4 / np.sqrt(12 * len(p_values))
    assert steinfit.ksd(x[0], np.full(400, -2.0), domain="positive").p_value < 0.01
    with pytest.warns(steinfit.SteinfitWarning, match="`domain`"):
        steinfit.ksd(x[0], -np.ones(400))


@pytest.mark.parametrize("domain", ["positive", "sphere", "simplex", "torus"])
def test_the_gradient_holds_on_every_domain(rng, domain):
    x, s, direction = rng.normal(size=(3, 200, 3))
    x = np.abs(x) / np.linalg.norm(x, axis=1, keepdims=True)
    above, below = (steinfit.ksd(x, s + it * direction, domain=domain, test=False).ksd2 for it in (1, -1))
    gradient = steinfit.ksd(x, s, domain=domain, test=False, gradient=True).gradient
    assert (gradient * direction).sum() == pytest.approx((above - below) / 2, rel=1e-7)


def test_columns_are_matched_by_name(rng):
    u, v = rng.normal(size=(2, 200))
    plain = steinfit.ksd(np.c_[u, v], np.c_[-u, -3 * v], gradient=True)
    named = steinfit.ksd({"u": u, "x": v}, {"x": -3 * v, "u": -u}, gradient=True)
    assert named.ksd2 == plain.ksd2 and np.array_equal(named.gradient, plain.gradient[:, ::-1])
    with pytest.raises(steinfit.InputError, match="do not match"):
        steinfit.ksd({"u": u, "v": v}, {"w": -v, "u": -u})


def test_sticky_chains_are_tested_together_or_not_at_all(rng):
    def sticky(chains):
        return np.repeat(rng.normal(size=(chains, 12, 1)), 40, axis=1)

    p_values = [steinfit.ksd(x, -x, draws=199, quiet=True).p_value for x in map(sticky, [12] * 20)]
    assert abs(np.mean(p_values) - 0.5) < 4 / np.sqrt(12 * len(p_values))
    x = sticky(12)
    assert steinfit.ksd(list(x), list(1 - x), quiet=True).p_value < 0.01
    with pytest.warns(steinfit.SteinfitWarning, match="too few for a p-value"):
        found = steinfit.ksd(x[0], -x[0])
    assert found.p_value is None and np.isfinite(found.ksd2)
