//! Constants that differ from row to row: regressions as bare formulas, and the pseudolikelihood of counts.

use rand::SeedableRng;
use rand_distr::{Distribution, Poisson, StandardNormal};
use steinfit::{Method, Options};

use crate::common::*;

fn counts(means: &[f64], seed: u64) -> Vec<f64> {
    let mut random = rand_chacha::ChaCha8Rng::seed_from_u64(seed);
    means.iter().map(|mean| Poisson::new(*mean).unwrap().sample(&mut random)).collect()
}

#[test]
fn an_interpolated_constant_gives_the_fit_of_the_stated_one() {
    const ROWS: usize = 4000;
    let [s, t, z] = [0, 1, 2].map(|seed| draws(StandardNormal, ROWS, seed));
    let count = counts(&zip(&s, &t, |s, t| (1.0 + 0.8 * s - 0.5 * t).exp()), 3);
    let size = zip(&zip(&z, &t, |z, t| z * (0.3 * t).exp()), &s, |noise, s| noise + 2.0 * s);
    for (y, domain, log_density, log_normalizer) in [
        (&count, "counts", "x*a + x*b*s + c*t*x - lgamma(x + 1)", "exp(a + b*s + c*t)"),
        (&size, "real", "-((x - a - b*s)/exp(c*t))^2/2", "c*t + log(2*pi)/2"),
    ] {
        let model = format!(
            "x: {domain}\ncovariate s\ncovariate t\nparam a = 0\nparam b = 0\nparam c = 0\nlog_density = {log_density}"
        );
        let rows = table([("y", y), ("s", &s), ("t", &t)]);
        let stated =
            fit(&rows, &Options::model_source(format!("{model}\nlog_normalizer = {log_normalizer}")));
        let computed = fit(&rows, &Options::model_source(model));
        assert_same_estimates(&computed, &stated);
        assert_close(computed.log_likelihood().unwrap(), stated.log_likelihood().unwrap(), 1e-8);
    }
}

#[test]
fn pseudolikelihood_of_counts_solves_the_poisson_regressions_together() {
    let v = counts(&[300.0; 1000], 0);
    let u = counts(&map(&v, |v| (9.0 - 0.01 * v).exp()), 1);
    let options = Options::formula("a*u + b*v + J*u*v - lgamma(u + 1) - lgamma(v + 1)").domain("counts");
    let fit = fit(&table([("u", &u), ("v", &v)]), &options.method(Method::Pseudo));
    let [a, b, coupling] = ["a", "b", "J"].map(|name| get(&fit, name).estimate);
    let [first, second] = [(&u, &v, a), (&v, &u, b)]
        .map(|(own, other, base)| zip(own, other, |x, y| x - (base + coupling * y).exp()));
    let both = zip(&zip(&first, &v, |gap, v| gap * v), &zip(&second, &u, |gap, u| gap * u), |a, b| a + b);
    for score in [first, second, both].map(|it| Textbook::mean(&it)) {
        assert!(score.estimate.abs() < 1e-4 * score.std_error(), "{fit}");
    }
}
