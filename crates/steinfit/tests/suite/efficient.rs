//! Optimally weighted Stein moments.

use steinfit::{Method, Options};

use crate::common::*;

#[test]
fn it_comes_close_to_the_likelihood_where_score_matching_does_not() {
    for (model, values) in [
        (Options::model("quartic"), "a=-2 b=1"),
        (Options::model("student-t").fix("nu", 3.0), "loc=0 scale=2"),
    ] {
        let data = simulate(&fixed(model.clone(), values), 20_000);
        let [matched, efficient, likelihood] =
            [Method::Sm, Method::Efficient, Method::Mle].map(|it| fit(&data, &model.clone().method(it)));
        assert_eq!(efficient.method(), Method::Efficient);
        for (name, _) in assignments(values) {
            let (best, error) = (get(&likelihood, name).estimate, get(&likelihood, name).std_error.unwrap());
            // At 95% efficiency the two differ by a quarter of a standard error.
            assert_estimate_within(&efficient, name, best, error, 1.0);
            assert!(
                get(&efficient, name).std_error.unwrap() < 1.05 * error
                    && get(&matched, name).std_error.unwrap() > 1.1 * error
            );
        }
    }
}

#[test]
fn it_gains_in_five_dimensions() {
    let columns = (0..5).map(|seed| {
        steinfit::sample(&fixed(Options::model("quartic"), "a=-2 b=1").seed(seed), 4000, None)
            .unwrap()
            .columns
            .remove(0)
    });
    let data = steinfit::Table::from_columns(["p", "q", "r", "s", "t"].into_iter().zip(columns)).unwrap();
    let model = Options::formula("-a*sum(x^2)/2 - b*sum(x^4)/4");
    let [matched, efficient] =
        [Method::Sm, Method::Efficient].map(|it| fit(&data, &model.clone().method(it)));
    assert_recovers(&efficient, "a=-2 b=1");
    assert!(get(&efficient, "a").std_error.unwrap() < 0.9 * get(&matched, "a").std_error.unwrap());
}

#[test]
fn it_falls_back_and_says_so_where_score_matching_is_the_likelihood() {
    let model = Options::model("multivariate-normal");
    let data = simulate(&fixed(model.clone(), "mean=0 K=0.2 K[1,1]=1 K[2,2]=1 K[3,3]=1"), 500);
    let efficient = fit(&data, &model.clone().method(Method::Efficient));
    assert_eq!((efficient.method(), warning_codes(&efficient)), (Method::Sm, vec!["fallback"]));
    assert_same_estimates(&efficient, &fit(&data, &model));
}

#[test]
fn it_works_on_every_continuous_domain() {
    for (name, values) in [
        ("gamma", "shape=0.7 rate=3"),
        ("beta", "alpha=0.5 beta=2"),
        ("von-mises", "kappa=2 mu=1"),
        ("von-mises-fisher", "eta[1]=1 eta[2]=0 eta[3]=-3"),
        ("dirichlet", "alpha[1]=0.5 alpha[2]=2 alpha[3]=4"),
        ("dirichlet", "alpha[1]=0.5 alpha[2]=2 alpha[3]=4 alpha[4]=1"),
    ] {
        let data = simulate(&fixed(Options::model(name), values), 3000);
        assert_recovers(&fit(&data, &Options::model(name).method(Method::Efficient)), values);
    }
}

#[test]
fn units_change_nothing_and_influences_give_the_errors() {
    let (x, options) = (column("bimodal", "x"), Options::model("quartic").method(Method::Efficient));
    let (data, scaled) = (table([("x", &x)]), table([("x", &map(&x, |x| 100.0 * x))]));
    let (plain, scaled) = (fit(&data, &options), fit(&scaled, &options));
    let (a, error) = (get(&plain, "a").estimate, get(&plain, "a").std_error.unwrap());
    assert_estimate_within(&scaled, "a", a / 1e4, error / 1e4, 1e-4);
    // Influence pools the folds' weights.
    let influence = plain.influence(&data, None).unwrap().columns.remove(0);
    assert_close(Textbook { estimate: a, influence }.std_error(), error, 0.1);
}
