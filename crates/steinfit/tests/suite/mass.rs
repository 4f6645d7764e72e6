//! Warnings that a fit's mass is infinite or misplaced, and their advice.

use rand_distr::{Gamma, Poisson, StandardNormal, StudentT};
use steinfit::{Fit, Method, Options, Table};

use crate::common::*;

fn message<'a>(fit: &'a Fit, code: &str) -> &'a str {
    let found = fit.warnings().iter().find(|it| it.code == code);
    &found.unwrap_or_else(|| panic!("no `{code}` in {:?}", fit.warnings())).message
}

/// The percentages in a message, as shares.
fn shares(message: &str) -> Vec<f64> {
    message
        .split(' ')
        .flat_map(|word| word.strip_suffix('%')?.parse().ok())
        .map(|it: f64| it / 100.0)
        .collect()
}

#[test]
fn a_mode_with_the_wrong_weight_is_measured() {
    let options = Options::formula("a*x + b*x^2 + c*x^3 + e*x^4").method(Method::Sm).columns(["eruptions"]);
    let matched = fit(&data("faithful"), &options);
    let text = message(&matched, "misplaced-mass");
    assert_contains(text, &["`eruptions` is below", "Method::Mle"]);

    let cut: f64 = text.split("below ").nth(1).unwrap().split(',').next().unwrap().parse().unwrap();
    let height = |x: f64| {
        ["a", "b", "c", "e"]
            .iter()
            .zip(1..)
            .map(|(it, k)| get(&matched, it).estimate * x.powi(k))
            .sum::<f64>()
            .exp()
    };
    let mass_below =
        |end: f64| (0..(1000.0 * end) as i32).map(|k| height(f64::from(k) / 1000.0)).sum::<f64>();
    let expected = [
        mass_below(cut) / mass_below(8.0),
        mean(&map(&column("faithful", "eruptions"), |x| f64::from(x < cut))),
    ];
    assert!(
        shares(text).iter().zip(expected).all(|(a, b)| (a - b).abs() < 0.011),
        "{text}, not {expected:?}"
    );
    assert_eq!(warning_codes(&fit(&data("faithful"), &options.method(Method::Mle))), [""; 0]);
}

#[test]
fn misplaced_mass_is_found_on_every_kind_of_domain() {
    let log_normal = Options::formula("-(log(x) - m)^2/(2*s^2) - log(x)").domain("positive").columns(["PKA"]);
    for (name, options) in [
        ("faithful", Options::model("normal-mixture").columns(["eruptions"])),
        ("quakes_xyz", Options::model("fisher-bingham")),
        ("sachs", log_normal),
    ] {
        let matched = fit(&data(name), &options.method(Method::Sm));
        let [mass, rows] = shares(message(&matched, "misplaced-mass"))[..] else { panic!("two shares") };
        assert!(mass > rows + 0.1, "{name}");
    }
}

#[test]
fn a_misfit_that_the_likelihood_shares_is_left_to_the_test() {
    for (name, options) in [
        ("faithful", Options::model("normal").columns(["eruptions"])),
        ("quakes_xyz", Options::model("bingham")),
    ] {
        assert_eq!(warning_codes(&fit(&data(name), &options)), [""; 0], "{name}");
    }
    assert_eq!(warning_codes(&fit(&data("contaminated"), &Options::model("normal").robust(true))), [""; 0]);
}

#[test]
fn true_models_draw_no_warning() {
    for seed in 0..40 {
        let heavy = draws(StudentT::new(4.0).unwrap(), 300, seed);
        let skewed = draws(Gamma::new(0.7, 1.0).unwrap(), 300, seed);
        let rounded = map(&draws(StandardNormal, 3000, seed), |x| (2.0 * x).round());
        let counts = draws(Poisson::new(3.0).unwrap(), 300, seed);
        for (model, x) in
            [("student-t", heavy), ("gamma", skewed), ("normal", rounded), ("conway-maxwell-poisson", counts)]
        {
            let options = Options::model(model);
            let options = if model == "student-t" { options.fix("nu", 4.0) } else { options };
            assert!(
                !warning_codes(&fit(&table([("x", &x)]), &options)).contains(&"misplaced-mass"),
                "{model}, seed {seed}"
            );
        }
    }
}

#[test]
fn in_three_dimensions_only_a_deep_valley_misleads_score_matching() {
    let model = "x: real[3]\nparam w: between(0, 1) = 0.5\nparam m: positive = 2\n\
                 log_density = logsumexp([log(w) - sum((x - m)^2)/2, log(1 - w) - sum((x + m)^2)/2])";
    for (centre, is_parted) in [(0.8, false), (2.0, true)] {
        let column = |seed: u64| {
            let noise = draws(StandardNormal, 600, seed).into_iter().enumerate();
            (
                format!("x{seed}"),
                noise.map(|(row, z)| z + if row % 2 == 0 { centre } else { -centre }).collect(),
            )
        };
        let rows = Table::from_columns([1, 2, 3].map(column)).unwrap();
        let matched = fit(&rows, &Options::model_source(model).method(Method::Sm));
        assert_eq!((get(&matched, "w").estimate - 0.5).abs() > 0.15, is_parted, "{matched}");
        assert_eq!(warning_codes(&matched).contains(&"misplaced-mass"), is_parted);
    }
}

#[test]
fn a_forgotten_flag_is_named() {
    let regression = Options::formula("-(eruptions - a - b*waiting)^2/(2*s^2)");
    for (name, options, advice) in [
        ("discoveries", Options::formula("a*x - lgamma(x + 1)"), r#".domain("counts")"#),
        ("precip", Options::formula("-a*x"), r#".domain("positive")"#),
        ("polar_xyz", Options::formula("a*x + b*y + c*z"), r#".domain("sphere")"#),
        (
            "polar_latlong",
            Options::formula("k*cos(x)").columns(["long"]),
            r#"`.domain("torus")` and `.degrees(true)`"#,
        ),
        ("bimodal", Options::formula("exp(-a*x^2)").fix("a", 1.0), "the log of the density"),
        ("faithful", regression, "the response alone to `.columns("),
    ] {
        assert_contains(&estimation_error(&data(name), &options), &[advice]);
        assert_contains(
            message(&fit(&data(name), &options.method(Method::Sm)), "not-normalizable"),
            &[advice],
        );
    }
    let likelihood = Options::formula("-a*x").method(Method::Mle);
    assert_contains(&estimation_error(&data("precip"), &likelihood), &[r#".domain("positive")"#]);
}

#[test]
fn counts_on_the_whole_line_cannot_be_drawn_or_normalised() {
    let matched = fit(&data("discoveries"), &Options::formula("a*x - lgamma(x + 1)").method(Method::Sm));
    assert_contains(&matched.sample(5, 0, None).unwrap_err().to_string(), &["not a density"]);
    assert_contains(
        &matched.predict(&data("discoveries"), true).unwrap_err().to_string(),
        &["not a density"],
    );
}

#[test]
fn modes_that_no_column_shows_are_found_in_a_plane() {
    let corner = |axis: u64| -> Vec<f64> {
        let noise = draws(StandardNormal, 4000, axis).into_iter().enumerate();
        noise.map(|(row, z): (usize, f64)| z + if row >> axis & 1 == 0 { 5.0 } else { -5.0 }).collect()
    };
    let (u, v) = (corner(0), corner(1));
    // `w` moves mass from two opposite corners to the other two, and is truly 0.
    let formula = "logsumexp([w - ((u-m)^2 + (v-m)^2)/2, w - ((u+m)^2 + (v+m)^2)/2, \
                   -((u-m)^2 + (v+m)^2)/2, -((u+m)^2 + (v-m)^2)/2]) + c*u*v";
    let options = Options::formula(formula).method(Method::Sm).fix("m", 5.0);
    let codes =
        |w: f64| warning_codes(&fit(&table([("u", &u), ("v", &v)]), &options.clone().fix("w", w))).join(" ");
    assert_eq!([codes(0.0), codes(3.0)], ["", "misplaced-mass"]);
}

#[test]
fn a_frequency_table_warns_as_its_rows_do() {
    let rounded = map(&column("faithful", "eruptions"), |x| (4.0 * x).round() / 4.0);
    let values: Vec<f64> = (6..=21).map(|it| f64::from(it) / 4.0).collect();
    let counts = map(&values, |value| rounded.iter().filter(|it| **it == value).count() as f64);
    let options = Options::formula("a*x + b*x^2 + c*x^3 + e*x^4").method(Method::Sm);
    let (rows, tabulated) = (table([("x", &rounded)]), table([("x", &values), ("w", &counts)]));
    let [plain, weighted] = [fit(&rows, &options), fit(&tabulated, &options.weights("w"))];
    assert_eq!(shares(message(&plain, "misplaced-mass")), shares(message(&weighted, "misplaced-mass")));
}

#[test]
fn a_diffusion_may_discount_outliers() {
    let options = Options::model("normal").diffusion("1/(1 + (x - mean)^2)");
    assert_eq!(warning_codes(&fit(&data("contaminated"), &options)), [""; 0]);
}
