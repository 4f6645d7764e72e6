//! Every built-in continuous model: draws at known parameters, fitted again by each method that accepts them.

use steinfit::{Method, Options};

use crate::common::*;

const ROWS: usize = 1500;

/// The model, its parameters, and whether it is smooth enough for score matching.
const MODELS: [(&str, &str, bool); 23] = [
    ("normal", "mean=3 sd=2", true),
    ("multivariate-normal", "mean=1 mean[3]=-2 K=0.4 K[1,1]=1 K[2,2]=2 K[3,3]=3", true),
    ("student-t", "loc=25 scale=10 nu=3", true),
    ("multivariate-t", "loc=1 loc[2]=-2 K=0.4 K[1,1]=1 K[2,2]=2 nu=3", true),
    ("quartic", "a=-2 b=1", true),
    ("normal-mixture", "weight=0.4 mean1=-1.5 sd1=0.8 mean2=1.5 sd2=1", true),
    ("laplace", "loc=1 scale=2", false),
    ("generalized-normal", "loc=1 scale=2 power=4", true),
    ("bessel", "loc=1 scale=2 s=3.5", true),
    ("skew-normal", "loc=1 scale=2 shape=3", true),
    ("generalized-extreme-value", "loc=1 scale=2 shape=0.1", false),
    ("gamma", "shape=0.5 rate=3", true),
    ("beta", "alpha=0.5 beta=2", true),
    ("log-normal", "meanlog=1 sdlog=0.5", true),
    ("weibull", "shape=2 scale=3", true),
    ("von-mises", "kappa=2 mu=1", true),
    (
        "torus-graph",
        "cos_own=0.5 sin_own=-0.3 cos_diff=0.4 sin_diff=0.2 cos_sum=0 sin_sum=0 sin_sum[1,3]=-0.5",
        true,
    ),
    ("von-mises-fisher", "eta=1 eta[5]=-4", true),
    ("bingham", "A=0.5 A[1,1]=-2 A[2,3]=1", true),
    ("fisher-bingham", "eta=1 eta[3]=2 A=0 A[1,2]=1.5", true),
    ("kent", "eta=1 eta[3]=6 oval=1 oval[2]=-0.5", true),
    ("dirichlet", "alpha=2 alpha[4]=0.5", true),
    ("ppi", "A=-2 A[1,2]=1 b=1 beta=0.5 beta[3]=-0.5", true),
];

#[test]
fn every_model_is_recovered_within_four_standard_errors() {
    assert!(
        steinfit::models()
            .iter()
            .filter(|it| !it.source.contains("x: binary") && !it.source.contains("x: counts"))
            .map(|model| model.name)
            .eq(MODELS.map(|(name, ..)| name))
    );
    for (name, values, is_smooth) in MODELS {
        let truth = fixed(Options::model(name), values);
        let data = simulate(&truth, ROWS);
        let truth = fit(&data, &truth.method(Method::Ksd));
        for method in [Method::Sm, Method::Ksd, Method::Auto].into_iter().skip(usize::from(!is_smooth)) {
            let fit = steinfit::fit(&data, &Options::model(name).method(method));
            let fit = fit.unwrap_or_else(|error| panic!("{name} by {method}: {error}"));
            for (it, truth) in fit.parameters().iter().zip(truth.parameters()) {
                let gap = (it.estimate - truth.estimate).abs() / it.std_error.unwrap_or(f64::NAN);
                assert!(
                    gap < 4.0,
                    "{} should be {} in\n{fit}\n{:?}",
                    it.name,
                    truth.estimate,
                    fit.warnings()
                );
            }
        }
    }
}

#[test]
fn truncated_normals_are_recovered_with_honest_errors() {
    let (_file, square) = polygon(HOLED_SQUARE);
    for domain in ["positive", "interval:0:3", "interval:-inf:2", &square] {
        let model = Options::model("multivariate-normal").columns(["u", "v"]).domain(domain);
        let values = "mean[1]=1 mean[2]=1.5 K[1,1]=1 K[1,2]=0.3 K[2,2]=1.5";
        let data = simulate(&fixed(model.clone(), values), 3000);
        for method in [Method::Sm, Method::Ksd, Method::Mle] {
            let fit = fit(&data, &model.clone().method(method));
            for (name, truth) in assignments(values) {
                let (it, error) = (get(&fit, name), get(&fit, name).std_error.unwrap());
                assert!(
                    error < 0.2 && (it.estimate - truth).abs() < 4.0 * error && fit.warnings().is_empty(),
                    "{fit}"
                );
            }
        }
    }
}
