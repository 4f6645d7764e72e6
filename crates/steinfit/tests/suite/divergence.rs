//! Contrastive divergence.

use steinfit::{Method, Options};

use crate::common::*;

#[test]
fn one_gibbs_step_on_a_single_spin_solves_the_likelihood() {
    let data = table([("s", &[0.0, 1.0]), ("n", &[90.0, 210.0])]);
    let fit = fit(&data, &Options::formula("h*s").domain("binary").weights("n").method(Method::Cd));
    assert_estimate_within(
        &fit,
        "h",
        (210.0_f64 / 90.0).ln() / 2.0,
        (1.0 / 90.0 + 1.0 / 210.0_f64).sqrt() / 2.0,
        0.2,
    );
    assert_close(get(&fit, "h").std_error.unwrap(), (1.0 / 90.0 + 1.0 / 210.0_f64).sqrt() / 2.0, 0.1);
}

#[test]
fn long_or_persistent_chains_give_the_likelihoods_estimate_and_error_under_a_wrong_model() {
    let (data, x) = (data("student"), column("student", "x"));
    let options = Options::model("normal").method(Method::Cd);
    for options in [options.clone().persistent(true), options.sweeps(60).se(false)] {
        let fit = fit(&data, &options);
        for (name, expected) in [("mean", Textbook::mean(&x)), ("sd", Textbook::sd(&x))] {
            let (it, error) = (get(&fit, name), expected.std_error());
            assert!((it.estimate - expected.estimate).abs() < 0.25 * error, "{fit}");
            assert!(it.std_error.is_none_or(|it| (it / error - 1.0).abs() < 0.08), "{fit}");
        }
    }
}

#[test]
fn every_kind_of_domain_is_recovered() {
    let (_file, square) = polygon(HOLED_SQUARE);
    let truncated = Options::model("multivariate-normal").columns(["u", "v"]).domain(square);
    for (model, values) in [
        (Options::model("laplace"), "loc=1 scale=2"),
        (Options::model("gamma"), "shape=0.5 rate=3"),
        (Options::model("beta"), "alpha=2 beta=3"),
        (Options::model("von-mises"), "kappa=2 mu=1"),
        (Options::model("von-mises-fisher"), "eta[1]=1 eta[2]=0 eta[3]=-3"),
        (Options::model("dirichlet"), "alpha[1]=0.5 alpha[2]=2 alpha[3]=4"),
        (truncated, "mean[1]=2 mean[2]=1.5 K[1,1]=1 K[1,2]=0.3 K[2,2]=1.5"),
        (Options::model("ising"), "h[1]=0.3 h[2]=0 h[3]=0 J[1,2]=0.5 J[1,3]=0 J[2,3]=-0.4"),
    ] {
        assert_recovers(
            &fit(&simulate(&fixed(model.clone(), values), 1500), &model.method(Method::Cd)),
            values,
        );
    }
}

#[test]
fn influence_predicts_a_refit_under_a_wrong_model() {
    let x = column("discoveries", "count");
    let options = Options::formula("a*x - lgamma(x + 1)").domain("counts").method(Method::Cd).weights("w");
    let with = |extra: f64| {
        table([("x", &[&x[..], &[9.0]].concat()), ("w", &[vec![1.0; 100], vec![extra]].concat())])
    };
    let [before, middle, after] = [0.0, 5.0, 10.0].map(|extra| fit(&with(extra), &options));
    let influence = middle.influence(&with(5.0), Some(&table([("x", &[9.0; 200])]))).unwrap();
    let (shift, error) =
        (get(&after, "a").estimate - get(&before, "a").estimate, get(&middle, "a").std_error.unwrap());
    // Each fit has a Monte Carlo error of a twentieth of a standard error.
    assert!(shift > 1.5 * error && (shift - 10.0 / 105.0 * mean(&influence.columns[0])).abs() < 0.4 * error);
}

#[test]
fn chains_that_run_away_are_reported() {
    let options = Options::formula("a*x^3 - b*x^2").method(Method::Cd).persistent(true);
    let skewed = draws(rand_distr::Exp::new(1.0).unwrap(), 300, 0);
    assert_contains(&estimation_error(&table([("x", &skewed)]), &options), &["diverged"]);
}
