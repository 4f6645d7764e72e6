//! Spins and counts: the estimators, the sums over states, and the samplers.

use steinfit::{Method, Options};

use crate::common::*;

const ISING: &str =
    "h[1]=0.3 h[2]=-0.2 h[3]=0 h[4]=0.1 J[1,2]=0.5 J[1,3]=0 J[1,4]=-0.3 J[2,3]=0.4 J[2,4]=0 J[3,4]=0.2";

#[test]
fn a_saturated_pair_of_spins_gives_the_log_odds_ratio_by_every_method() {
    let counts = [30.0, 12.0, 20.0, 38.0];
    let data = table([("a", &[0.0, 0.0, 1.0, 1.0]), ("b", &[0.0, 1.0, 0.0, 1.0]), ("n", &counts)]);
    // Woolf's standard error.
    let error = counts.iter().map(|it| 1.0 / it).sum::<f64>().sqrt() / 4.0;
    for method in [Method::Mpf, Method::Pseudo, Method::Ratio, Method::Mle] {
        let fit = fit(&data, &Options::model("ising").weights("n").method(method));
        assert_estimate(&fit, "J[1,2]", (30.0 * 38.0 / (12.0 * 20.0_f64)).ln() / 4.0, error);
    }
}

#[test]
fn the_objectives_of_a_formula_that_is_not_linear_follow_their_definitions() {
    let data = table([("a", &[1.0, -1.0, 1.0]), ("b", &[1.0, 1.0, -1.0]), ("c", &[-1.0, 1.0, -1.0])]);
    let formula =
        "softplus(0.7*a - b + 0.2*c*a) + a*b*c/3 + where(a < b, c, 2*b) + log(exp(40*a) + exp(b))/40";
    let log_q = |[a, b, c]: [f64; 3]| {
        (0.7 * a - b + 0.2 * c * a).exp().ln_1p()
            + a * b * c / 3.0
            + if a < b { c } else { 2.0 * b }
            + ((40.0 * a).exp() + b.exp()).ln() / 40.0
    };
    let flip = |x: [f64; 3], j: usize| std::array::from_fn(|i| if i == j { -x[i] } else { x[i] });
    let rows = [[1.0, 1.0, -1.0], [-1.0, 1.0, 1.0], [1.0, -1.0, -1.0]];
    let rises: Vec<f64> = rows.iter().flat_map(|x| (0..3).map(|j| log_q(flip(*x, j)) - log_q(*x))).collect();
    let losses: [fn(f64) -> f64; 3] =
        [|it| (it / 2.0).exp(), |it| it.exp().ln_1p(), |it| (1.0 + (-it).exp()).powi(-2)];
    for (method, loss) in [Method::Mpf, Method::Pseudo, Method::Ratio].into_iter().zip(losses) {
        let fit = fit(&data, &Options::formula(formula).domain("binary").method(method));
        assert_close(fit.objective(), 3.0 * mean(&map(&rises, loss)), 1e-12);
    }
}

#[test]
fn a_poisson_rate_has_its_closed_forms() {
    let (data, x) = (data("discoveries"), column("discoveries", "count"));
    let options = Options::model("conway-maxwell-poisson").method(Method::Mpf).fix("nu", 1.0);
    Textbook::mean(&x).assert_matches(&fit(&data, &options.clone().method(Method::Mle)), "lambda");
    // The flow is √λ·mean (x + 1)^−½ + mean √x/√λ.
    let flow = mean(&map(&x, f64::sqrt)) / mean(&map(&x, |x| (x + 1.0).sqrt().recip()));
    assert_close(get(&fit(&data, &options), "lambda").estimate, flow, 1e-8);
}

#[test]
fn counts_are_normalised_with_a_large_mean_a_slow_tail_or_an_end() {
    let at = table([("x", &[3.0, 4.0])]);
    let log_poisson = 3.0 * 1e5_f64.ln() - 1e5 - 6f64.ln();
    let zeta = std::f64::consts::PI.powi(2) / 6.0;
    for (formula, expected) in [
        ("x*log(100000) - lgamma(x + 1)", log_poisson),
        ("-2*log(x + 1)", -(16.0 * zeta).ln()),
        ("-lgamma(x + 1) - lgamma(10 - x + 1)", (120.0_f64 / 1024.0).ln()),
    ] {
        let predicted = fit(&at, &Options::formula(formula).method(Method::Mpf).domain("counts"))
            .predict(&at, true)
            .unwrap();
        assert_close(predicted.columns[0][0], expected, 1e-9);
    }
    let endless = fit(&at, &Options::formula("-log(x + 1)").method(Method::Mpf).domain("counts"));
    assert_eq!(warning_codes(&endless), ["not-normalizable"]);
    assert!(endless.sample(5, 0, None).is_err());
}

#[test]
fn exact_draws_are_recovered_by_every_method() {
    let spins = simulate(&fixed(Options::model("ising"), ISING), 3000);
    for method in [Method::Mpf, Method::Pseudo, Method::Ratio, Method::Mle] {
        assert_recovers(&fit(&spins, &Options::model("ising").method(method)), ISING);
    }
    let (model, values) = (Options::model("conway-maxwell-poisson"), "lambda=900 nu=2");
    let counts = simulate(&fixed(model.clone(), values), 3000);
    for method in [Method::Mpf, Method::Mle] {
        assert_recovers(&fit(&counts, &model.clone().method(method)), values);
    }
}

#[test]
fn a_count_regression_is_recovered() {
    let t = draws(rand_distr::Uniform::new(0.0, 100.0).unwrap(), 500, 1);
    let y: Vec<f64> = (0..500)
        .map(|row| draws(rand_distr::Poisson::new((0.5 + 0.02 * t[row]).exp()).unwrap(), 1, row as u64)[0])
        .collect();
    let options = Options::formula("y*(a + b*t) - nu*lgamma(y + 1)").columns(["y"]).domain("counts");
    for method in [Method::Mpf, Method::Mle, Method::Cd] {
        assert_recovers(
            &fit(&table([("y", &y), ("t", &t)]), &options.clone().method(method)),
            "a=0.5 b=0.02 nu=1",
        );
    }
}

fn chain(spins: usize, coupling: f64) -> Options {
    let free = Options::model("ising").fix("h", 0.0).fix("J", 0.0);
    (1..spins).fold(free, |options, i| options.fix(format!("J[{i},{}]", i + 1), coupling))
}

#[test]
fn gibbs_draws_of_a_chain_have_its_known_correlations() {
    let draws = steinfit::sample(&chain(24, 0.6), 6000, None).unwrap();
    assert!(draws.warnings.is_empty() && draws.diagnostics.unwrap().r_hat < 1.01, "{:?}", draws.warnings);
    for gap in [1, 3] {
        assert_mean(
            &zip(&draws.columns[5], &draws.columns[5 + gap], |a, b| a * b),
            0.6_f64.tanh().powi(gap as i32),
        );
    }
    let counts =
        Options::formula("sum(x*log(40) - lgamma(x + 1))").columns(["a", "b", "c", "d"]).domain("counts");
    let draws = steinfit::sample(&counts, 4000, None).unwrap();
    assert_mean(&draws.columns[2], 40.0);
    assert_mean(&map(&draws.columns[2], |x| (x - 40.0).powi(2)), 40.0);
}

#[test]
fn two_frozen_phases_get_their_weights() {
    let frozen = Options::formula("0.2*sum(x)^2 + 0.02*sum(x)")
        .columns((0..25).map(|i| format!("s{i}")))
        .domain("binary");
    let draws = steinfit::sample(&frozen, 2000, None).unwrap();
    assert!(draws.warnings.is_empty());
    // Nearly all the mass is on the two states whose spins agree.
    assert_mean(&draws.columns[0], 0.5f64.tanh());
}

#[test]
fn many_couplings_reach_the_minimum() {
    let data = simulate(&chain(30, 0.4), 1500);
    let fit = fit(&data, &Options::model("ising").method(Method::Pseudo));
    let gaps: Vec<f64> = (1..30)
        .map(|i| get(&fit, &format!("J[{i},{}]", i + 1)))
        .map(|it| (it.estimate - 0.4) / it.std_error.unwrap())
        .collect();
    assert!(gaps.iter().all(|gap| gap.abs() < 4.5), "{gaps:?}");
    // Only at the minimum do the influences add up to nothing.
    let influence = fit.influence(&data, None).unwrap();
    assert!(influence.columns.iter().all(|column| mean(column).abs() < 1e-5));
}

#[test]
fn a_curved_valley_gives_the_errors_of_its_straight_form() {
    for (mean, seed) in [(1000.0, 0), (1000.0, 1), (5000.0, 2), (5000.0, 3)] {
        let data = table([("x", &draws(rand_distr::Poisson::new(mean).unwrap(), 500, seed))]);
        let straight = fit(&data, &Options::formula("a*x - nu*lgamma(x + 1)").domain("counts"));
        let curved = "x: counts\nparam rate: positive = mean(x)\nparam nu: positive\nlog_density = x*log(rate) - nu*lgamma(x + 1)";
        for model in [Options::model("conway-maxwell-poisson"), Options::model_source(curved)] {
            let nu = get(&straight, "nu");
            assert_estimate_within(&fit(&data, &model), "nu", nu.estimate, nu.std_error.unwrap(), 1e-2);
        }
    }
}

#[test]
fn a_distant_narrow_mode_gets_its_weight_and_endless_mass_is_refused() {
    let inflated =
        Options::formula("where(x < 0.5, 0, x*log(200000) - 200000 - lgamma(x + 1))").domain("counts");
    assert_mean(
        &map(&steinfit::sample(&inflated, 4000, None).unwrap().columns[0], |x| f64::from(x == 0.0)),
        0.5,
    );
    for columns in [&["a", "b"][..], &["a", "b", "c", "d"]] {
        let endless =
            Options::formula("0.01*a*b + sum(x - lgamma(x + 1))").columns(columns.to_vec()).domain("counts");
        assert_contains(&steinfit::sample(&endless, 2, None).unwrap_err().to_string(), &["not a density"]);
    }
}
