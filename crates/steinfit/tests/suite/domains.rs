//! Fits on each domain, against outside values.

use std::f64::consts::PI;

use rand_distr::{Beta, Gamma};
use steinfit::{Kernel, Method, Options};

use crate::common::*;

/// The values come from automatic differentiation of the definitions.
#[track_caller]
fn assert_pinned(name: &str, options: &Options, expected: &[(&str, f64, f64)]) {
    let fit = fit(&data(name), options);
    assert!(fit.warnings().is_empty(), "{:?}", fit.warnings());
    for (parameter, estimate, std_error) in expected {
        assert_estimate_within(&fit, parameter, *estimate, *std_error, 1e-4);
    }
}

#[test]
fn rainfall_on_the_half_line() {
    let gamma = Options::model("gamma").diffusion("x");
    assert_pinned("precip", &gamma, &[("shape", 6.5717576, 1.30371362), ("rate", 0.18837962, 0.0324017758)]);
    assert_pinned(
        "precip",
        &gamma.method(Method::Ksd).bandwidth([15.0]),
        &[("shape", 7.23098508, 1.96375511), ("rate", 0.199236183, 0.0496304697)],
    );
}

#[test]
fn poles_on_the_sphere() {
    let fisher = Options::model("von-mises-fisher").method(Method::Sm);
    let expected = &[
        ("kappa", 4.73069377, 0.918622124),
        ("mu[1]", 0.0193196942, 0.0570552517),
        ("mu[2]", 0.221021187, 0.0737405157),
        ("mu[3]", -0.97507763, 0.0169875563),
    ];
    assert_pinned("polar_xyz", &fisher, expected);
    assert_pinned("polar_latlong", &fisher.clone().lat_lon(true), expected);
    let ksd = fisher.method(Method::Ksd).kernel([Kernel::Gaussian]).bandwidth([1.0]);
    assert_pinned(
        "polar_xyz",
        &ksd,
        &[
            ("kappa", 5.74744481, 1.19497131),
            ("mu[1]", 0.0199749107, 0.0532594909),
            ("mu[2]", 0.218115054, 0.0680918286),
            ("mu[3]", -0.97571862, 0.0155566754),
        ],
    );
    let bingham = &[("A[1,1]", -2.82008072, 1.01092945), ("A[1,2]", 0.640913031, 0.452611964)];
    assert_pinned("polar_xyz", &Options::model("bingham").method(Method::Sm), bingham);
}

#[test]
fn latitude_and_longitude_are_those_of_mu() {
    let fit =
        fit(&data("polar_latlong"), &Options::model("von-mises-fisher").method(Method::Sm).lat_lon(true));
    assert_close(get(&fit, "lat").estimate, (-0.9750776299f64).asin().to_degrees(), 1e-7);
    assert_close(get(&fit, "lon").estimate, 0.2210211869f64.atan2(0.01931969423).to_degrees(), 1e-7);
}

#[test]
fn a_circle_is_the_same_as_angles_and_as_unit_vectors() {
    let angles = map(&column("bessel2", "x"), |x| x.clamp(-3.0, 3.0) + 1.0);
    let vectors = table([("u", &map(&angles, f64::cos)), ("v", &map(&angles, f64::sin))]);
    for method in [Method::Sm, Method::Ksd, Method::Mle] {
        let on_torus = fit(&table([("x", &angles)]), &Options::model("von-mises").method(method));
        let kappa = get(&on_torus, "kappa");
        let on_sphere = fit(&vectors, &Options::model("von-mises-fisher").method(method));
        // The sphere's kernel adds k·(t·t′) between tangents, so its discrepancy is another one.
        let tolerance = if method == Method::Ksd { 1.0 } else { 1e-4 };
        assert_estimate_within(&on_sphere, "kappa", kappa.estimate, kappa.std_error.unwrap(), tolerance);
    }
}

#[test]
fn a_two_part_dirichlet_is_a_beta_under_the_matching_diffusion() {
    // The simplex has mmᵀ = a²·x(1 − x) along the first part.
    let mut x = draws(Beta::new(0.7, 2.0).unwrap(), 200, 1);
    x[..5].fill(0.0);
    let parts = table([("a", &map(&x, |x| 50.0 * x)), ("b", &map(&x, |x| 50.0 * (1.0 - x)))]);
    let (dirichlet, beta) =
        (fit(&parts, &Options::model("dirichlet")), Options::model("beta").diffusion("x*(1 - x)"));
    let beta = fit(&table([("x", &x)]), &beta);
    for (name, same) in [("alpha[1]", "alpha"), ("alpha[2]", "beta")] {
        assert_estimate(&dirichlet, name, get(&beta, same).estimate, get(&beta, same).std_error.unwrap());
    }
}

#[test]
fn the_likelihood_solves_its_textbook_equations() {
    let x = draws(Gamma::new(0.3, 2.0).unwrap(), 500, 2);
    let gamma = fit(&table([("x", &x)]), &Options::model("gamma").method(Method::Mle));
    let [shape, rate] = ["shape", "rate"].map(|name| get(&gamma, name).estimate);
    assert_close(shape / rate, mean(&x), 1e-7);
    assert_close(xsf::digamma(shape) - rate.ln(), mean(&map(&x, f64::ln)), 1e-7);

    let fisher = fit(&data("quakes_xyz"), &Options::model("von-mises-fisher").method(Method::Mle));
    let length =
        ["x", "y", "z"].map(|axis| mean(&column("quakes_xyz", axis)).powi(2)).iter().sum::<f64>().sqrt();
    let kappa = get(&fisher, "kappa").estimate;
    assert_close(1.0 - (1.0 / kappa.tanh() - 1.0 / kappa), 1.0 - length, 1e-5);

    let parts =
        [0.5, 2.0, 4.0].map(|shape| draws(Gamma::new(shape, 1.0).unwrap(), 300, (10.0 * shape) as u64));
    let dirichlet = fit(
        &table([("a", &parts[0]), ("b", &parts[1]), ("c", &parts[2])]),
        &Options::model("dirichlet").method(Method::Mle),
    );
    let total: f64 = dirichlet.parameters().iter().map(|it| it.estimate).sum();
    for (alpha, part) in dirichlet.parameters().iter().zip(&parts) {
        let logs: Vec<f64> =
            (0..300).map(|row| (part[row] / parts.iter().map(|it| it[row]).sum::<f64>()).ln()).collect();
        assert_close(xsf::digamma(alpha.estimate) - xsf::digamma(total), mean(&logs), 1e-5);
    }
}

#[test]
fn normalised_densities_have_their_known_constants() {
    let (_file, square) = polygon(HOLED_SQUARE);
    let cases = [
        (fixed(Options::model("normal"), "mean=1e9 sd=0.01"), "x\n1e9\n", -(0.01 * (2.0 * PI).sqrt()).ln()),
        (
            fixed(Options::model("normal").domain("positive"), "mean=0 sd=1"),
            "x\n1\n",
            (2.0 / PI).ln() / 2.0 - 0.5,
        ),
        (fixed(Options::model("gamma"), "shape=0.01 rate=1"), "x\n1\n", -1.0 - xsf::gammaln(0.01)),
        (fixed(Options::model("beta"), "alpha=1 beta=0.05"), "x\n0.5\n", (0.05 * 0.5f64.powf(-0.95)).ln()),
        (
            fixed(Options::model("von-mises"), "kappa=1e6 mu=3.1415"),
            "x\n3.1415\n",
            (1e6 / (2.0 * PI)).ln() / 2.0,
        ),
        (
            fixed(Options::model("von-mises-fisher"), "eta=0 eta[3]=2"),
            "x,y,z\n1,0,0\n",
            (2.0 / (4.0 * PI * 2f64.sinh())).ln(),
        ),
        (
            fixed(Options::model("dirichlet"), "alpha=0.5"),
            "a,b,c\n1,1,1\n",
            1.5 * 3f64.ln() - (2.0 * PI).ln(),
        ),
        (Options::formula("log(u*v)").domain(square), "u,v\n3,3\n", (9.0f64 / (64.0 - 2.25)).ln()),
    ];
    for (options, row, expected) in cases {
        let predicted = fit(&csv(row), &options).predict(&csv(row), true).unwrap();
        let actual = predicted.column("log_density").unwrap()[0];
        assert!((actual - expected).abs() < 1e-4, "{actual} is not {expected} for {options:?}");
    }
}

#[test]
fn each_row_is_normalised_given_its_covariates() {
    let rows = csv("y,t\n0.5,1\n0.5,1000\n2,1\n");
    let fit = fit(&rows, &Options::formula("-t*y").columns(["y"]).domain("positive"));
    let predicted = fit.predict(&rows, true).unwrap();
    for (actual, expected) in
        predicted.column("log_density").unwrap().iter().zip([-0.5, 1000f64.ln() - 500.0, -2.0])
    {
        assert_close(*actual, expected, 1e-8);
    }
}

#[test]
fn a_diffusion_that_is_wrong_for_the_boundary_gets_a_warning() {
    let poles = table([("x", &draws(Gamma::new(0.5, 1.0).unwrap(), 500, 3))]);
    for (data, options, text) in [
        (data("precip"), Options::model("normal").domain("positive").diffusion("1"), "does not vanish"),
        (data("precip"), Options::model("normal").domain("interval:0:70").diffusion("x"), "`inches` = 70"),
        (poles, Options::model("gamma").diffusion("sqrt(x)"), "too slowly"),
        (csv("x\n0\n0\n1\n2\n4\n3\n"), Options::formula("-a*x").domain("positive"), "33% of the rows"),
    ] {
        let fit = fit(&data, &options);
        assert_contains(&fit.warnings().iter().find(|it| it.code == "boundary").unwrap().message, &[text]);
    }
}

#[test]
fn a_truncated_fit_is_judged_on_its_own_domain() {
    let rising =
        |domain| Options::formula("x/100 - (x - m)^2/1e6 + x^2/1e5").method(Method::Sm).domain(domain);
    assert!(fit(&data("precip"), &rising("interval:0:100")).warnings().is_empty());
    assert_eq!(warning_codes(&fit(&data("precip"), &rising("positive"))), ["not-normalizable"]);
    let pole = Options::formula("-1.5*log(x) - b*x^2").method(Method::Sm).domain("positive").diffusion("x^2");
    assert_contains(&fit(&data("precip"), &pole).warnings()[0].message, &["rises so fast"]);
}

#[test]
fn a_robust_fit_on_the_sphere_ignores_a_distant_cluster() {
    let draws = steinfit::sample(
        &fixed(Options::model("von-mises-fisher"), "eta[1]=0 eta[2]=0 eta[3]=50"),
        400,
        None,
    )
    .unwrap();
    let [x, y, z] = [0, 1, 2].map(|axis| [&draws.columns[axis][..], &[f64::from(axis == 0); 60]].concat());
    let fit =
        fit(&table([("x", &x), ("y", &y), ("z", &z)]), &Options::model("von-mises-fisher").robust(true));
    let kappa = get(&fit, "kappa");
    assert!(
        kappa.std_error.unwrap() < 5.0 && (kappa.estimate - 50.0).abs() < 4.0 * kappa.std_error.unwrap(),
        "{fit}"
    );
}

#[test]
fn influence_gives_back_the_standard_error_on_each_domain() {
    for (name, options, parameter) in [
        ("precip", Options::model("gamma"), "shape"),
        ("polar_latlong", Options::model("von-mises-fisher").lat_lon(true).robust(true), "lon"),
        ("polar_latlong", Options::model("von-mises").columns(["long"]).degrees(true), "mu"),
        ("faithful", Options::model("dirichlet"), "alpha[2]"),
    ] {
        for method in [Method::Sm, Method::Ksd] {
            let fit = steinfit::Fit::from_json(&fit(&data(name), &options.clone().method(method)).to_json())
                .unwrap();
            let influence = fit.influence(&data(name), None).unwrap();
            let variance = mean(&map(influence.column(parameter).unwrap(), |it| it * it)) / fit.n();
            assert_close(get(&fit, parameter).std_error.unwrap(), variance.sqrt(), 1e-5);
        }
    }
}
