//! Draws against known distribution functions and moments.

use std::f64::consts::PI;

use steinfit::{Draws, Error, Fit, Options};

use crate::common::*;

const COUNT: usize = 20_000;

fn sample(options: Options, values: &str) -> Draws {
    steinfit::sample(&fixed(options, values), COUNT, None).unwrap()
}

/// At each decile, the share of draws below it is within four standard errors.
#[track_caller]
fn assert_follows(draws: &Draws, values: &[f64], cdf: impl Fn(f64) -> f64) {
    // The chains' bulk size is optimistic for a tail.
    let size =
        draws.diagnostics.map_or(values.len() as f64, |it| it.effective_size.min(values.len() as f64) / 2.0);
    for level in (1..10).map(|tenth| f64::from(tenth) / 10.0) {
        let share = mean(&map(values, |value| f64::from(cdf(value) < level)));
        assert!((share - level).abs() < 4.0 * (level * (1.0 - level) / size).sqrt(), "{share} at {level}");
    }
    assert!(draws.warnings.is_empty(), "{:?}", draws.warnings);
}

#[test]
fn one_dimension_follows_its_distribution_function() {
    let check = |options, values, cdf: fn(f64) -> f64| {
        let draws = sample(options, values);
        assert_follows(&draws, &draws.columns[0], cdf);
    };
    check(Options::model("normal"), "mean=1e9 sd=0.01", |x| xsf::ndtr((x - 1e9) / 0.01));
    check(Options::model("student-t"), "loc=0 scale=1e-9 nu=1", |x| 0.5 + (x * 1e9).atan() / PI);
    check(Options::model("laplace"), "loc=0 scale=1", |x| 0.5 - x.signum() * (-x.abs()).exp_m1() / 2.0);
    check(Options::model("gamma"), "shape=0.5 rate=0.5", |x| 2.0 * xsf::ndtr(x.sqrt()) - 1.0);
    check(Options::model("beta"), "alpha=0.5 beta=0.5", |x| 2.0 / PI * x.sqrt().asin());
    check(Options::model("normal").domain("interval:-inf:0"), "mean=0 sd=1", |x| 2.0 * xsf::ndtr(x));
    check(Options::model("von-mises").degrees(true), "kappa=1e6 mu=90", |x| {
        xsf::ndtr((x - 90.0).to_radians() * 1e3)
    });
}

#[test]
fn separated_modes_get_their_true_weights() {
    let draws = sample(Options::model("normal-mixture"), "weight=0.8 mean1=-5 sd1=1 mean2=5000 sd2=0.001");
    assert_follows(&draws, &draws.columns[0], |x| {
        0.8 * xsf::ndtr(x + 5.0) + 0.2 * xsf::ndtr((x - 5000.0) * 1e3)
    });
    let plane =
        Options::formula("logsumexp([log(0.7) - dot(x - 50, x - 50)/2, log(30) - 50*dot(x + 20, x + 20)])");
    let draws = sample(plane.columns(["u", "v"]), "");
    assert_follows(&draws, &draws.columns[1], |v| {
        0.7 * xsf::ndtr(v - 50.0) + 0.3 * xsf::ndtr(10.0 * (v + 20.0))
    });
}

#[test]
fn a_thin_ridge_has_its_margin() {
    let draws = sample(Options::formula("-(u - 100)^2/2 - (v - 3*u)^2*1e8").columns(["u", "v"]), "");
    assert_follows(&draws, &draws.columns[0], |u| xsf::ndtr(u - 100.0));
}

#[test]
fn a_thin_ring_is_followed_all_the_way_round() {
    let draws = sample(Options::formula("-300*(u^2 + v^2 - 9)^2").columns(["u", "v"]), "");
    assert_follows(&draws, &zip(&draws.columns[1], &draws.columns[0], f64::atan2), |angle| {
        0.5 + angle / (2.0 * PI)
    });
}

#[test]
fn the_sphere_has_the_known_law_of_its_height() {
    let height = |z: f64| (3.0 * (z + 1.0)).exp_m1() / 6f64.exp_m1();
    let draws = sample(Options::model("von-mises-fisher"), "eta=0 eta[1]=3 eta[3]=0");
    assert_follows(&draws, &draws.columns[0], height);
    let draws = sample(Options::model("von-mises-fisher").lat_lon(true), "eta=0 eta[3]=3");
    assert_follows(&draws, &draws.columns[0], |lat| height(lat.to_radians().sin()));
    assert_follows(&draws, &draws.columns[1], |lon| 0.5 + lon / 360.0);
    // In five coordinates the height has the density (1 − z²)·exp(3z).
    let integral = |z: f64| (3.0 * z).exp() * ((1.0 - z * z) / 3.0 + 2.0 * z / 9.0 - 2.0 / 27.0);
    let draws = sample(Options::model("von-mises-fisher"), "eta=0 eta[5]=3");
    assert_follows(&draws, &draws.columns[4], |z| {
        (integral(z) - integral(-1.0)) / (integral(1.0) - integral(-1.0))
    });
}

#[test]
fn a_dirichlet_has_beta_margins_by_either_engine() {
    for (values, others) in
        [("alpha[1]=0.5 alpha[2]=1.5 alpha[3]=1", 2.0), ("alpha=0.5 alpha[3]=1 alpha[5]=2", 3.5)]
    {
        let draws = sample(Options::model("dirichlet"), values);
        assert_follows(&draws, &draws.columns[2], |x| 1.0 - (1.0 - x).powf(others));
    }
}

#[test]
fn chains_follow_a_half_line_an_interval_and_a_torus() {
    let formula = |text| Options::formula(text).columns(["u", "v", "w"]);
    let draws = sample(formula("-u - 1e6*v - w^2").domain("positive"), "");
    assert_follows(&draws, &draws.columns[1], |v| -(-1e6 * v).exp_m1());
    let draws = sample(formula("log(u) + v + w").domain("interval:0:2"), "");
    assert_follows(&draws, &draws.columns[0], |u| u * u / 4.0);
    let draws = sample(formula("log(1 + cos(u)/2) + cos(v - w)").domain("torus"), "");
    assert_follows(&draws, &draws.columns[0], |u| (u + PI + u.sin() / 2.0) / (2.0 * PI));
}

#[test]
fn a_polygon_is_filled_around_its_hole() {
    let (_file, square) = polygon(HOLED_SQUARE);
    let draws = sample(Options::formula("0*u*v").columns(["u", "v"]).domain(square), "");
    assert_follows(&draws, &draws.columns[1], |v| (4.0 * v - (v - 1.0).clamp(0.0, 1.0)) / 15.0);
    assert!(
        draws.columns[0]
            .iter()
            .zip(&draws.columns[1])
            .all(|(u, v)| (u - 1.5).abs().max((v - 1.5).abs()) >= 0.5)
    );
}

#[test]
fn a_saved_regression_is_sampled_at_given_covariates() {
    let fit = Fit::from_json(&fit(&data("faithful"), &regression_options()).to_json()).unwrap();
    let [b0, b1, v] = ["b0", "b1", "v"].map(|name| get(&fit, name).estimate);
    let mut draws = fit.sample(COUNT / 2, 0, Some(&csv("waiting\n50\nNA\n5000\n"))).unwrap();
    assert_eq!(
        (draws.names.join(","), draws.warnings.remove(0).code),
        ("eruptions,waiting".into(), "missing".into())
    );
    let residuals = zip(&draws.columns[0], &draws.columns[1], |y, t| (y - b0 - b1 * t) / v.sqrt());
    assert_follows(&draws, &residuals, xsf::ndtr);
    assert!(matches!(fit.sample(1, 0, None), Err(it @ Error::Input(_)) if it.to_string().contains("`at`")));
}

#[test]
fn eight_separate_modes_get_their_weights() {
    let draws = sample(Options::formula("-sum((x^2 - 25)^2) + 0.05*u").columns(["u", "v", "w"]), "");
    assert!(draws.warnings.is_empty());
    assert_mean(&map(&draws.columns[0], f64::signum), 0.25f64.tanh());
    assert_mean(&zip(&draws.columns[1], &draws.columns[2], |v, w| (v * w).signum()), 0.0);
}

#[test]
fn what_is_not_a_density_is_refused() {
    let three = |text| Options::formula(text).columns(["u", "v", "w"]);
    for options in [
        Options::formula("x^2"),
        Options::formula("-x^2 + x^3/1000"),
        Options::formula("-log(x) - x").domain("positive"),
        Options::formula("-log(1 - x)").domain("interval:0:1"),
        three("-u^2 - v^2 + 0*w"),
        three("-dot(x, x) + 3*u*v"),
        three("-1.5*log(u) - sum(x)").domain("positive"),
    ] {
        let result = steinfit::sample(&options, 10, None);
        assert!(
            matches!(&result, Err(it @ Error::Estimation(_)) if it.to_string().contains("not a density")),
            "{options:?}: {result:?}"
        );
    }
}

#[test]
fn a_model_without_data_must_be_complete() {
    for (options, part) in [
        (Options::model("normal").fix("mean", 0.0), "`sd`"),
        (Options::model_source("const c = mean(x)\nlog_density = -(x - c)^2"), "saved fit"),
    ] {
        assert!(
            matches!(steinfit::sample(&options, 1, None), Err(it @ Error::Input(_)) if it.to_string().contains(part))
        );
    }
}

#[test]
fn the_seed_alone_decides_the_draws() {
    let on = |threads, seed| {
        let pool = rayon::ThreadPoolBuilder::new().num_threads(threads).build().unwrap();
        pool.install(|| {
            steinfit::sample(&fixed(Options::model("dirichlet"), "alpha=2 alpha[4]=1").seed(seed), 50, None)
                .unwrap()
                .columns
        })
    };
    assert!(on(1, 7) == on(3, 7) && on(1, 7) != on(1, 8));
}

#[test]
fn opposite_modes_on_a_sphere_get_their_weights() {
    let axial = Options::formula("30*w^2 + 0.5*w").columns(["w", "p", "q", "r"]).domain("sphere");
    let draws = steinfit::sample(&axial, 4000, None).unwrap();
    // Near either pole |w| is about 1 − 3/120.
    assert_mean(&map(&draws.columns[0], |w| f64::from(w > 0.0)), 1.0 / (1.0 + (-0.975_f64).exp()));
}
