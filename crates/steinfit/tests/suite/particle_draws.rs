//! Draws in three dimensions or more, against shares that are known exactly.

use steinfit::Options;

/// 1 − Φ(1)
const BEYOND_ONE: f64 = 0.158_655;

/// The share of draws whose first column is above `cut`.
#[track_caller]
fn assert_share(columns: usize, domain: &str, formula: &str, cut: f64, exact: f64) {
    const COUNT: usize = 4000;
    let options = Options::formula(formula).columns((1..=columns).map(|k| format!("v{k}"))).domain(domain);
    let draws = steinfit::sample(&options, COUNT, None).unwrap();
    let share = draws.columns[0].iter().filter(|it| **it > cut).count() as f64 / COUNT as f64;
    let error =
        (exact * (1.0 - exact) * (1.0 / COUNT as f64 + 1.0 / draws.diagnostics.unwrap().effective_size))
            .sqrt();
    assert!((share - exact).abs() < 4.0 * error, "{formula}: {share} is not {exact}");
    assert!(draws.warnings.is_empty(), "{:?}", draws.warnings);
}

#[test]
fn separated_modes_get_their_weights() {
    assert_share(5, "real", "logsumexp([log(4) - sum(x^2)/2, -sum((x - 12)^2)/2])", 6.0, 0.2);
    assert_share(
        10,
        "real",
        "logsumexp([log(4) - sum(x^2)/2, 10*log(100) - 5000*sum((x - 5000)^2)])",
        60.0,
        0.2,
    );
    assert_share(4, "real", "log(exp(-sum((x + 300)^2)/2) + 3*exp(-sum((x - 800)^2)/2))", 0.0, 0.75);
    assert_share(5, "sphere", "logsumexp([log(3) + 200*x[1], 200*x[2]])", 0.7, 0.75);
    let counts = "logsumexp([sum(x)*log(2) - 8, log(3) + sum(x)*log(60) - 240]) - sum(lgamma(x + 1))";
    assert_share(4, "counts", counts, 25.0, 0.75);
    let far = "logsumexp([-sum((log(x) - 10)^2)/0.02, -sum((log(x) + 10)^2)/0.02]) - sum(log(x))";
    assert_share(3, "positive", far, 1.0, 0.5);
}

#[test]
fn a_pole_at_an_upper_bound_keeps_its_mass() {
    assert_share(3, "interval:0:1", "-0.95*sum(log(x) + log(1 - x))", 0.5, 0.5);
    assert_share(3, "interval:0:1", "-0.9*sum(log(1 - x))", 1.0 - 1e-10, 0.1);
}

#[test]
fn units_do_not_matter() {
    assert_share(3, "real", "-(x[1]*1e12)^2/2 - x[2]^2/2 - x[3]^2/2", 1e-12, BEYOND_ONE);
    assert_share(3, "real", "-((x[1] - 3e15)/1e13)^2/2 - x[2]^2/2 - (x[3]*1e20)^2/2", 3.01e15, BEYOND_ONE);
}

#[test]
fn flat_tops_thin_curves_and_heavy_tails() {
    let shoulder = std::f64::consts::PI.sqrt() / 2.0;
    assert_share(3, "real", "-sum(max(abs(x) - 1, 0)^2)", 1.0, shoulder / (2.0 + 2.0 * shoulder));
    assert_share(3, "real", "-x[1]^2/2 - 5000*(x[2] - x[1]^2)^2 - x[3]^2/2", 1.0, BEYOND_ONE);
    assert_share(5, "real", "-3*log1p(sum(x^2))", 10.0, 0.5 - 10f64.atan() / std::f64::consts::PI);
}
