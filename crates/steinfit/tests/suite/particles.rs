//! The likelihood by particles, against maxima and constants in closed form.

use std::f64::consts::{PI, TAU};
use std::ops::ControlFlow;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

use rand_distr::{Bernoulli, Exp1, LogNormal, Poisson, StandardNormal};
use steinfit::{Error, Fit, Method, Options, Table};

use crate::common::*;

/// Consecutive parts of `values`, as the columns v1, v2 and so on.
fn columns(values: &[f64], count: usize) -> Table {
    let named =
        values.chunks(values.len() / count).zip(1..).map(|(column, k)| (format!("v{k}"), column.to_vec()));
    Table::from_columns(named).unwrap()
}

/// Within four of its own Monte Carlo errors, which are near a tenth of a standard error.
#[track_caller]
fn assert_reaches(fit: &Fit, name: &str, exact: f64) {
    let it = get(fit, name);
    let (noise, std_error) = (it.monte_carlo_error.unwrap(), it.std_error.unwrap());
    assert!(noise < 0.16 * std_error, "{fit}");
    assert!((it.estimate - exact).abs() < 4.0 * noise + 0.02 * std_error, "{name} is not {exact}:\n{fit}");
}

#[track_caller]
fn assert_constant(table: &Table, options: Options, exact: f64) {
    let fit = fit(table, &options);
    let (found, error) = (fit.log_normalizer().unwrap(), fit.monte_carlo_error().unwrap());
    assert!(error < 0.015 && (found - exact).abs() < 4.0 * error + 1e-3, "{found} ± {error} is not {exact}");
}

/// I₀, by its series.
fn bessel_i0(x: f64) -> f64 {
    (1..60)
        .scan(1.0, |term, k| {
            *term *= (x / 2.0 / f64::from(k)).powi(2);
            Some(*term)
        })
        .sum::<f64>()
        + 1.0
}

#[test]
fn constants_on_every_domain() {
    let normals = draws(StandardNormal, 240, 1);
    let on = |domain: &str, formula: &str| Options::formula(formula).domain(domain);
    assert_constant(&columns(&normals, 6), on("real", "-sum(abs(x - 3))"), 6.0 * 2f64.ln());
    let positive = map(&normals, f64::exp);
    assert_constant(&columns(&positive, 4), on("positive", "sum(-log(x)/2 - x)"), 2.0 * PI.ln());
    assert_constant(&columns(&positive, 5), on("simplex", "sum(log(x))"), -362_880f64.ln());
    assert_constant(
        &columns(&map(&normals, f64::tanh), 3),
        on("interval:-1:1", "sum(x)"),
        3.0 * (2.0 * 1f64.sinh()).ln(),
    );
    // A chain of angles has independent differences.
    let chain = TAU.ln() + 3.0 * (TAU * bessel_i0(4.0)).ln();
    assert_constant(&columns(&normals, 4), on("torus", "4*sum(cos(x[1:3] - x[2:4]))"), chain);
    // On the sphere in five coordinates the height has the density 2π²(1 − t²).
    let cap = (2.0 * PI * PI * 4.0 * (6.0 * 6f64.cosh() - 6f64.sinh()) / 216.0).ln();
    let lengths: Vec<f64> =
        (0..48).map(|row| (0..5).map(|k| normals[48 * k + row].powi(2)).sum::<f64>().sqrt()).collect();
    assert_constant(
        &columns(&zip(&normals, &lengths.repeat(5), |x, length| x / length), 5),
        on("sphere", "6*x[2]"),
        cap,
    );
    let spins = columns(&map(&normals, f64::signum), 24);
    assert_constant(
        &spins,
        on("binary", "0.8*dot(x[1:23], x[2:24])"),
        2f64.ln() + 23.0 * (2.0 * 0.8f64.cosh()).ln(),
    );
    assert_constant(
        &columns(&map(&positive, f64::round), 5),
        on("counts", "sum(x*log(7) - lgamma(x + 1))"),
        35.0,
    );
}

/// Quantiles and even steps of so few rows give knots that differ only by rounding.
#[test]
fn five_rows_give_the_same_constant() {
    for seed in 0..6 {
        assert_constant(
            &columns(&draws(StandardNormal, 40, seed), 8),
            Options::formula("-sum(abs(x))").seed(seed),
            8.0 * 2f64.ln(),
        );
    }
}

#[test]
fn a_normal_in_awkward_units() {
    let x = map(&draws(StandardNormal, 1200, 2), |it| 1e6 + 0.01 * it);
    let fit = fit(&columns(&x, 4), &Options::formula("-sum((x - m)^2)/(2*s^2)"));
    assert_eq!(fit.method(), Method::Mle);
    assert_reaches(&fit, "m", mean(&x));
    assert_reaches(&fit, "s", covariance(&x, &x).sqrt());
    assert_close(get(&fit, "m").std_error.unwrap(), (covariance(&x, &x) / 1200.0).sqrt(), 0.12);
    let exact = -600.0 * (1.0 + (TAU * covariance(&x, &x)).ln());
    assert!(
        (fit.log_likelihood().unwrap() - exact).abs() < 4.0 * 300.0 * fit.monte_carlo_error().unwrap() + 0.05
    );
}

#[test]
fn a_kink() {
    let mut x = zip(&draws(Exp1, 903, 3), &draws(Exp1, 903, 4), |a, b| 1.0 + 2.0 * (a - b));
    let fit = fit(&columns(&x, 3), &Options::formula("-sum(abs(x - m))/b"));
    x.sort_by(f64::total_cmp);
    assert_reaches(&fit, "b", mean(&map(&x, |it| (it - x[451]).abs())));
    // The likelihood is flat between rows, so the median is judged by the log-likelihood that is lost.
    let cost = |centre: f64| map(&x, |it| (it - centre).abs() / 2.0).iter().sum::<f64>();
    assert!(cost(get(&fit, "m").estimate) - cost(x[451]) < 0.1, "{fit}");
}

/// Score matching cannot tell this share.
#[test]
fn separated_clouds_get_their_shares_and_keep_them_when_saved() {
    let noise = draws(StandardNormal, 1600, 5);
    let x: Vec<f64> =
        noise.iter().enumerate().map(|(at, it)| it + if at % 400 < 100 { 40.0 } else { 0.0 }).collect();
    // No difference of x and a constant shows where the second cloud is.
    let (table, options) =
        (columns(&x, 4), Options::formula("logsumexp([w + m*sum(x) - 2*m^2, 0]) - sum(x^2)/2"));
    let found = fit(&table, &options.init("m", 39.0));
    assert_reaches(&found, "w", -3f64.ln());
    let drawn = Fit::from_json(&found.to_json()).unwrap().sample(4000, 1, None).unwrap();
    let share = mean(&map(&drawn.columns[0], |it| f64::from(it > 20.0)));
    assert!((share - 0.25).abs() < 5.0 * (0.25f64 * 0.75 / 4000.0).sqrt(), "{share}");
}

#[test]
fn spins_and_counts() {
    let spins: Vec<f64> = draws(StandardNormal, 9000, 6).iter().map(|it: &f64| (it + 0.3).signum()).collect();
    assert_reaches(
        &fit(&columns(&spins, 30), &Options::formula("h*sum(x)").domain("binary")),
        "h",
        mean(&spins).atanh(),
    );
    let counts = draws(Poisson::new(40.0).unwrap(), 1500, 7);
    let options = Options::formula("sum(x*log(m) - lgamma(x + 1))").domain("counts");
    assert_reaches(&fit(&columns(&counts, 5), &options), "m", mean(&counts));
}

#[test]
fn each_row_of_covariates_has_its_own_constant() {
    let (t, noise) = (draws(StandardNormal, 60, 8), draws(StandardNormal, 180, 9));
    let y = zip(&t.repeat(3), &noise, |t, noise| 2.0 + 3.0 * t + noise);
    let data = table([("u", &y[..60]), ("v", &y[60..120]), ("w", &y[120..]), ("t", &t)]);
    let fit = fit(&data, &Options::formula("-sum((x - a - b*t)^2)/2").columns(["u", "v", "w"]));
    let means: Vec<f64> = (0..60).map(|row| (y[row] + y[60 + row] + y[120 + row]) / 3.0).collect();
    let [_, slope, _] = Textbook::regression(&means, &t);
    assert_reaches(&fit, "b", slope.estimate);
    assert_close(get(&fit, "b").std_error.unwrap(), slope.std_error(), 0.1);
    assert_eq!(fit.log_normalizer(), None);

    let influence = &fit.influence(&data, None).unwrap().columns[1];
    assert!(covariance(influence, &slope.influence) > 0.9 * covariance(&slope.influence, &slope.influence));
    let row = table([("u", &[1.0]), ("v", &[2.0]), ("w", &[3.0]), ("t", &[0.5])]);
    let [bare, normalized] = [false, true].map(|it| fit.predict(&row, it).unwrap().columns[0][0]);
    assert!((bare - normalized - 1.5 * TAU.ln()).abs() < 0.04);
}

#[test]
fn a_maximum_at_the_wall_of_finite_mass() {
    let x = draws(LogNormal::new(0.0, 1.0).unwrap(), 1200, 10);
    let fit = fit(&columns(&x, 3), &Options::formula("-a*sum(x) - b*sum(x^2)").domain("positive"));
    assert!(get(&fit, "b").at_limit && get(&fit, "b").estimate == 0.0, "{fit}");
    assert_reaches(&fit, "a", mean(&x).recip());
}

#[test]
fn a_mixture_of_a_formula_has_true_weights() {
    use rand_distr::Distribution;
    let is_wide = draws(Bernoulli::new(0.3).unwrap().map(f64::from), 300, 11);
    let x = zip(&draws(StandardNormal, 900, 12), &is_wide.repeat(3), |z, wide| z + wide * (30.0 + 2.0 * z));
    let fit = fit(&columns(&x, 3), &Options::formula("-sum((x - m)^2)/(2*s^2)").components(2));
    let weight = get(&fit, "weight[1]");
    assert!((weight.estimate - (1.0 - mean(&is_wide))).abs() < 0.4 * weight.std_error.unwrap(), "{fit}");
}

#[test]
fn a_stated_constant_is_checked_and_then_used() {
    let data = columns(&draws(StandardNormal, 400, 13), 4);
    let model = |constant: &str| {
        Options::model_source(format!(
            "x: real[d]\nparam s: positive\nlog_density = -dot(x, x)/(2*s^2)\nlog_normalizer = {constant}"
        ))
    };
    assert_eq!(fit(&data, &model("d*log(s) + d/2*log(2*pi)")).monte_carlo_error(), None);
    assert_contains(&input_error(&data, &model("log(s) + d/2*log(2*pi)")), &["`log_normalizer` is wrong"]);
}

#[test]
fn it_gives_the_same_bits_on_any_threads() {
    let (data, options) =
        (columns(&draws(StandardNormal, 600, 14), 3), Options::formula("a*sum(x) - b*sum(x^4)"));
    let [one, three] = [1, 3].map(|threads| {
        let pool = rayon::ThreadPoolBuilder::new().num_threads(threads).build().unwrap();
        pool.install(|| {
            let fit = fit(&data, &options);
            (fit.to_json(), fit.sample(3000, 0, None).unwrap().columns)
        })
    });
    assert_eq!(one, three);
}

#[test]
fn it_reports_its_progress_and_stops_on_request() {
    let (data, reports) = (columns(&draws(StandardNormal, 600, 15), 3), Arc::new(AtomicUsize::new(0)));
    let seen = reports.clone();
    let options = Options::formula("-b*sum(x^4)").progress(move |it| {
        let is_late = it.stage.starts_with("particles") && seen.fetch_add(1, Ordering::Relaxed) >= 1;
        if is_late { ControlFlow::Break(()) } else { ControlFlow::Continue(()) }
    });
    assert!(matches!(steinfit::fit(&data, &options), Err(Error::Interrupted)));
    assert_eq!(reports.load(Ordering::Relaxed), 2);
}

/// The edges are three standard deviations out or more, so they hardly matter.
#[test]
fn a_correlated_normal_on_the_positive_quadrant() {
    let fit = fit(&data("faithful"), &Options::model("multivariate-normal").domain("positive"));
    let [u, v] = ["eruptions", "waiting"].map(|name| column("faithful", name));
    let determinant = covariance(&u, &u) * covariance(&v, &v) - covariance(&u, &v).powi(2);
    let whole_plane = -272.0 * (1.0 + TAU.ln() + determinant.ln() / 2.0);
    assert!((0.0..1.0).contains(&(fit.log_likelihood().unwrap() - whole_plane)), "{fit}");
}
