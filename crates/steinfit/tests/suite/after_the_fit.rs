//! Means and quantiles, functions of the parameters, and comparisons.

use rand_distr::{Gamma, StandardNormal};
use steinfit::{Fit, Method, Options, compare};

use crate::common::*;
use crate::regression::looms;

fn summary(fit: &Fit, mean: bool, shares: &[f64]) -> Vec<f64> {
    fit.summarize(None, mean, shares).unwrap().columns.concat()
}

fn stated(options: Options, values: &str) -> Fit {
    let options = fixed(options, values);
    let drawn = steinfit::sample(&options, 50, None).unwrap();
    fit(&steinfit::Table::from_columns(drawn.names.iter().zip(drawn.columns)).unwrap(), &options)
}

#[test]
fn means_and_quantiles_are_the_known_ones() {
    let mirrored = Options::formula("a*x").domain("interval:-inf:0");
    for (options, values, mean, share, quantile) in [
        // The quantiles are SciPy's.
        (Options::model("gamma"), "shape=0.3 rate=2", 0.15, 0.5, 0.0365655679334759),
        (Options::model("student-t"), "loc=1 scale=2 nu=3", 1.0, 0.01, 1.0 - 2.0 * 4.5407028585681335),
        (Options::model("poisson"), "mean=7.5", 7.5, 0.9, 11.0),
        (mirrored, "a=2", -0.5, 0.1, 0.1f64.ln() / 2.0),
    ] {
        let found = summary(&stated(options, values), true, &[share]);
        assert_close(found[0], mean, 1e-7);
        assert_close(found[3], quantile, 1e-7);
    }
    assert!(summary(&stated(Options::model("student-t"), "loc=1 scale=2 nu=1"), true, &[])[0].is_nan());
    for count in [3, 5] {
        let parts = Options::model("dirichlet").columns((1..=count).map(|it| format!("p{it}")));
        let mean = summary(&stated(parts, "alpha=1 alpha[1]=4"), true, &[])[0];
        // Five parts take draws, whose mean has an error of 0.0004.
        assert!((mean - 4.0 / (3 + count) as f64).abs() < if count == 3 { 1e-6 } else { 0.002 }, "{mean}");
    }
}

#[test]
fn the_interval_of_a_quantile_is_that_of_its_formula() {
    let fit = fit(&data("precip"), &Options::model("normal"));
    let derived = fit.derive(["mean", "mean - 2.3263478740408408*sd"]).unwrap();
    let expected =
        derived.estimates().iter().flat_map(|it| [it.estimate, it.ci.unwrap()[0], it.ci.unwrap()[1]]);
    summary(&fit, true, &[0.01])
        .into_iter()
        .zip(expected)
        .for_each(|(found, it)| assert_close(found, it, 1e-6));
}

#[test]
fn a_mean_direction_is_given_by_latitude_and_longitude() {
    let fit = fit(&data("polar_latlong"), &Options::model("von-mises-fisher").lat_lon(true));
    let found = summary(&fit, true, &[]);
    for (name, cells) in ["lat", "lon"].into_iter().zip(found.chunks(3)) {
        let own = fit.get(name).unwrap();
        assert_close(cells[0], own.estimate, 1e-5);
        assert!((cells[2] - own.ci.unwrap()[1]).abs() < 0.1 * own.std_error.unwrap());
    }
    assert!(fit.summarize(None, false, &[0.5]).is_err());
}

#[test]
fn a_derived_parameter_is_the_fits_own_and_the_joint_test_is_walds() {
    let fit = fit(&data("warpbreaks"), &looms("wool*tension"));
    let names = ["mean~wool[B]:tension[L]", "mean~wool[B]:tension[M]"];
    let derived = fit
        .derive([names[0], names[1], "sum = mean~wool[B]:tension[L] + mean ~ wool[B]:tension[M]"])
        .unwrap();
    let own = fit.get(names[1]).unwrap();
    assert_close(derived.estimates()[1].p_value.unwrap(), own.p_value.unwrap(), 1e-9);
    let (v, [a, b]) = (fit.covariance().unwrap(), names.map(|it| fit.get(it).unwrap().estimate));
    let plain =
        (a * a * v[5][5] - 2.0 * a * b * v[4][5] + b * b * v[4][4]) / (v[4][4] * v[5][5] - v[4][5].powi(2));
    let wald = derived.wald().unwrap();
    assert_eq!(wald.df, 2);
    assert_close(wald.statistic, plain * 48.0 / 54.0, 1e-8);
    let ratio = fit.derive(["exp(mean~wool[B])"]).unwrap();
    assert_close(
        ratio.estimates()[0].ci.unwrap()[0],
        fit.get("mean~wool[B]").unwrap().ci.unwrap()[0].exp(),
        1e-9,
    );
    assert!(ratio.wald().is_none());
}

#[test]
fn nested_fits_have_rs_deviance_and_other_rows_are_refused() {
    let rows = data("warpbreaks");
    let [small, large] = ["wool + tension", "wool*tension"].map(|it| fit(&rows, &looms(it)));
    let comparison = compare(&rows, &[("main", &small), ("a_b", &large)], true).unwrap();
    let last = &comparison.models()[1];
    assert_eq!((last.df, last.rank), (Some(2), Some(1)));
    assert_close(last.likelihood_ratio.unwrap(), 28.086757, 1e-6);
    // The counts are four times as variable as a Poisson's, for which the p-value would be 8e-7.
    assert!((0.01..0.1).contains(&last.p_value.unwrap()), "{last:?}");
    assert_contains(&comparison.table().to_latex(), &["a\\_b & 6 & $-$228.48"]);
    assert_contains(&comparison.table().to_markdown(), &["| a\\_b | 6 | -228.48 |"]);
    let refusal =
        |other: &Fit, nested| compare(&rows, &[("a", &large), ("b", other)], nested).unwrap_err().to_string();
    assert_contains(&refusal(&small, true), &["smaller first"]);
    assert_contains(&refusal(&fit(&rows, &looms("lag(breaks, 1)")), false), &["different rows", "54 and 53"]);
    assert_contains(&refusal(&fit(&rows, &Options::model("gamma")), false), &["not in the units"]);
}

#[test]
fn the_ratios_p_value_is_uniform_under_a_wrong_model() {
    let p_value = |seed: u64| {
        let [u, v] = [1, 2].map(|k| draws(StandardNormal, 300, 3 * seed + k));
        let y = map(&draws(Gamma::new(2.0, 5.0).unwrap(), 300, 3 * seed), f64::round);
        let rows = table([("y", &y), ("u", &u), ("v", &v)]);
        let model = Options::model("poisson").columns(["y"]).method(Method::Mle);
        let [small, large] = [model.clone(), model.regress("mean ~ u + v")].map(|it| fit(&rows, &it));
        compare(&rows, &[("a", &small), ("b", &large)], true).unwrap().models()[1].p_value.unwrap()
    };
    assert_mean(&(0..200).map(p_value).collect::<Vec<_>>(), 0.5);
}
