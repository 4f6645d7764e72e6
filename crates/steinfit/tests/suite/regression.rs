//! Linear predictors: their terms, links and names, and what is refused.

use rand_distr::{StandardNormal, Uniform};
use steinfit::{Error, Fit, Method, Options, Table};

use crate::common::*;

pub fn looms(terms: &str) -> Options {
    Options::model("poisson").columns(["breaks"]).regress(format!("mean ~ {terms}"))
}

fn refusal(rows: &Table, options: &Options) -> String {
    steinfit::fit(rows, options).unwrap_err().to_string()
}

#[test]
fn factors_and_their_interaction_are_statsmodels() {
    let fit = fit(&data("warpbreaks"), &looms("wool*tension"));
    for (name, estimate, std_error) in [
        ("mean~1", 3.2009381241815342, 0.1314728617335799),
        ("mean~wool[B]", -0.2682639865946753, 0.1548935306351089),
        ("mean~tension[L]", 0.5957987257890942, 0.18324826425865184),
        ("mean~wool[B]:tension[M]", 0.4498136406100496, 0.2178520057927906),
    ] {
        assert_estimate_within(&fit, name, estimate, std_error, 1e-5);
    }
    let json = fit.to_json();
    assert!(json.contains(r#""format": 2"#));
    assert_eq!(Fit::from_json(&json).unwrap().to_string(), fit.to_string());
}

#[test]
fn an_offset_gives_rates_and_no_intercept_gives_each_level() {
    let rows = csv("y,g,t\n3,b,2\n5,b,3\n1,a,10\n4,a,30\n2,c,1\n,unused,1\n");
    let fit = fit(&rows, &Options::model("poisson").regress("mean ~ 0 + g + offset(log(t))"));
    let names: Vec<&str> = fit.parameters().iter().map(|it| it.name.as_str()).collect();
    assert_eq!(names, ["mean~g[a]", "mean~g[b]", "mean~g[c]"]);
    for (parameter, rate) in fit.parameters().iter().zip([5.0 / 40.0, 8.0 / 5.0, 2.0]) {
        assert_close(parameter.estimate.exp(), rate, 1e-7);
    }
}

#[test]
fn every_method_finds_least_squares_or_comes_near_it() {
    let [t, z] = [0, 1].map(|seed| draws(StandardNormal, 400, seed));
    let year = map(&t, |t| 2000.0 + 10.0 * t);
    let y: Vec<f64> = t.iter().zip(&z).map(|(t, z)| 50.0 + 20.0 * t + z).collect();
    let (rows, slope) =
        (table([("y", &y), ("year", &year)]), covariance(&y, &year) / covariance(&year, &year));
    for (method, tolerance) in
        [(Method::Mle, 1e-8), (Method::Sm, 1e-8), (Method::Ksd, 0.01), (Method::Efficient, 0.01)]
    {
        let fit = fit(&rows, &Options::model("normal").regress("mean ~ year").method(method));
        assert_close(fit.get("mean~year").unwrap().estimate, slope, tolerance);
    }
}

#[test]
fn a_lag_drops_the_first_rows_and_may_name_the_modelled_column() {
    let x = column("eustock_logret_pct", "DAX");
    let fit = fit(
        &data("eustock_logret_pct"),
        &Options::model("normal").columns(["DAX"]).regress("mean ~ lag(DAX^2, 2)"),
    );
    let (now, before) = (&x[2..], map(&x[..x.len() - 2], |it| it * it));
    assert!(fit.warnings().is_empty() && fit.n() == now.len() as f64);
    let slope = covariance(now, &before) / covariance(&before, &before);
    assert_close(fit.get("mean~lag(DAX^2, 2)").unwrap().estimate, slope, 1e-7);
}

#[test]
fn a_spline_follows_a_curve_goes_on_straight_and_keeps_its_knots() {
    let t = draws(Uniform::new(0.0, 6.0).unwrap(), 2000, 0);
    let y: Vec<f64> =
        t.iter().zip(draws(StandardNormal, 2000, 1)).map(|(t, z): (&f64, f64)| t.sin() + 0.1 * z).collect();
    let fit = fit(&table([("y", &y), ("t", &t)]), &Options::model("normal").regress("mean ~ spline(t, 7)"));
    let at = table([("t", &[1.0, 2.5, 4.0, 8.0, 9.0, 10.0])]);
    let means =
        Fit::from_json(&fit.to_json()).unwrap().summarize(Some(&at), true, &[]).unwrap().columns.remove(0);
    // A fitted value has a standard error of about 0.006.
    assert!(
        [1.0f64, 2.5, 4.0].iter().zip(&means).all(|(t, mean)| (t.sin() - mean).abs() < 0.025),
        "{means:?}"
    );
    assert_close(means[4] - means[3], means[5] - means[4], 1e-6);
}

#[test]
fn an_angle_and_a_share_have_their_own_links() {
    let at = table([("t", &draws(StandardNormal, 3000, 0))]);
    let angle = Options::model("von-mises").degrees(true).regress("mu ~ t");
    let share =
        Options::model_source("x: binary\nparam p: between(0, 1)\nlog_density = x/2 * log(p/(1 - p))")
            .regress("p ~ t");
    for (model, truth, name, mean) in [
        (angle, "mu~1=170 mu~t=0.5 kappa=4", "mu~t", 170.0 + 2.0 * 0.5f64.atan().to_degrees() - 360.0),
        (share, "p~1=0 p~t=0.5", "p~t", 0.25f64.tanh()),
    ] {
        let stated = fixed(model.clone(), truth);
        let drawn = steinfit::sample(&stated, 1, Some(&at)).unwrap();
        let rows = Table::from_columns(drawn.names.iter().zip(drawn.columns)).unwrap();
        let slope = fit(&rows, &model).get(name).unwrap().clone();
        assert!((slope.estimate - 0.5).abs() < 3.0 * slope.std_error.unwrap(), "{slope:?}");
        let found = fit(&rows, &stated).summarize(Some(&table([("t", &[1.0])])), true, &[]).unwrap();
        assert_close(found.columns[0][0], mean, 1e-7);
    }
}

#[test]
fn empty_cells_collinear_terms_and_unseen_levels_are_named() {
    let rows = csv("y,a,b,u,v\n1,p,s,1,3\n2,p,s,2,5\n3,q,s,3,7\n5,q,s,4,9\n4,q,r,5,11\n6,q,r,7,15\n");
    let model = |terms: &str| Options::model("poisson").columns(["y"]).regress(format!("mean ~ {terms}"));
    assert_contains(&refusal(&rows, &model("a*b")), &["no row is in `a[p]:b[r]`", "mean~a[q]:b[s]"]);
    assert_eq!(fit(&rows, &model("a*b").fix("mean~a[q]:b[s]", 0.0)).n(), 6.0);
    assert_contains(&refusal(&rows, &model("u + a + v")), &["`v` is collinear with", "`u`"]);
    assert_contains(&refusal(&rows, &model("log(a)")), &["`a` holds labels"]);
    assert_contains(&refusal(&rows, &model("log(u - 1)")), &["`log(u - 1)` is not a finite number"]);
    assert_contains(&refusal(&rows, &model("u^2")), &["I(u^2)"]);
    assert_contains(&refusal(&rows, &model("y")), &["`y` is used twice"]);
    let unseen = fit(&rows, &model("a")).summarize(Some(&csv("a\np\nz\n")), true, &[]);
    assert!(
        matches!(&unseen, Err(it @ Error::Input(_)) if it.to_string().contains("line 3, column `a`: the level `z`"))
    );
}

#[test]
fn draws_give_factors_back_by_their_labels() {
    let rows = data("warpbreaks");
    let drawn = fit(&rows, &looms("tension")).sample(1, 0, Some(&csv("tension\nM\nH\n"))).unwrap();
    assert_eq!((drawn.names[1].as_str(), &drawn.columns[1][..]), ("tension", &[2.0, 0.0][..]));
    assert_eq!(drawn.levels[1], ["H", "L", "M"]);
}

#[test]
fn errors_in_time_order_are_newey_and_wests() {
    let (x, lags) = (column("eustock_logret_pct", "DAX"), 8);
    let (n, mean) = (x.len() as f64, x.iter().sum::<f64>() / x.len() as f64);
    let product = |lag: usize| x.iter().zip(&x[lag..]).map(|(a, b)| (a - mean) * (b - mean)).sum::<f64>();
    let beside: f64 = (1..=lags).map(|lag| 2.0 * (1.0 - lag as f64 / (lags + 1) as f64) * product(lag)).sum();
    let fit = fit(&data("eustock_logret_pct"), &Options::model("normal").columns(["DAX"]).serial(lags));
    assert_estimate_within(&fit, "mean", mean, (product(0) + beside).sqrt() / n, 1e-7);
}

#[test]
fn the_test_holds_its_level_on_a_series() {
    let p_value = |seed: u64| {
        let step = |last: &mut f64, z: f64| {
            *last = 0.6 * *last + 0.8 * z;
            Some(*last)
        };
        let rows =
            table([("x", &draws(StandardNormal, 600, seed).into_iter().scan(0.0, step).collect::<Vec<_>>())]);
        let options = steinfit::TestOptions::default().draws(99).seed(seed);
        fit(&rows, &fixed(Options::model("normal").serial(None), "mean=0 sd=1"))
            .test(&rows, &options)
            .unwrap()
            .p_value()
    };
    assert_mean(&(0..60).map(p_value).collect::<Vec<_>>(), 0.505);
}

#[test]
fn a_level_with_one_row_borrows_its_error_and_one_with_no_events_has_no_interval() {
    let z = draws(StandardNormal, 201, 0);
    let rows = table([("y", &z), ("g", &Vec::from_iter((0..201).map(|row| f64::from(row / 200))))]);
    let lone = fit(&rows, &Options::model("normal").regress("mean ~ factor(g)"));
    // By least squares it is the rows' own standard deviation. The ratio that it borrows has an error of about 10%.
    assert_close(get(&lone, "mean~factor(g)[1]").std_error.unwrap(), covariance(&z, &z).sqrt(), 0.2);
    assert_eq!(warning_codes(&lone), ["exact-fit"]);

    let rows = csv("y,g\n3,1\n5,1\n9,1\n0,3+\n0,3+\n0,3+\n2,2\n4,2\n");
    let fit = fit(&rows, &Options::model("poisson").columns(["y"]).regress("mean ~ factor(g)"));
    let lower = fit.summarize(Some(&rows), true, &[]).unwrap().columns.remove(1);
    assert!(lower[0] < 5.0 && lower[3].is_nan(), "{lower:?}");
}

#[test]
fn a_regression_of_four_columns_on_a_factor_gives_the_groups_means() {
    let fit = fit(&data("iris"), &Options::model("multivariate-normal").regress("mean ~ Species"));
    // From the pooled covariance, in closed form.
    assert_close(fit.log_likelihood().unwrap(), -98.412, 1e-5);
    assert_close(get(&fit, "mean[3]~Species[virginica]").estimate, 5.552 - 1.462, 1e-6);
}

#[test]
fn no_line_of_a_mixture_is_narrower_than_the_rounding_of_its_rows() {
    let options = Options::model("normal").columns(["waiting"]).components(2).regress("mean ~ eruptions");
    let fit = fit(&data("faithful"), &options);
    assert!(["sd@1", "sd@2"].iter().all(|it| get(&fit, it).estimate > 0.39));
}

#[test]
fn a_median_regressions_errors_hold_when_the_rows_are_no_laplace() {
    let (rows, t) = (20_000, draws(StandardNormal, 20_000, 1));
    let y: Vec<f64> =
        draws(StandardNormal, rows, 2).iter().zip(&t).map(|(noise, t)| 5.0 + t + noise).collect();
    let fit = fit(
        &table([("y", &y), ("t", &map(&t, |it| it + 3.0))]),
        &Options::model("laplace").regress("loc ~ t"),
    );
    // The slope's is 1/(2 f(0) √n). About 1,900 rows lie within the bandwidth, so it is estimated to 2.3%.
    let expected = (std::f64::consts::FRAC_PI_2 / rows as f64).sqrt();
    assert_close(get(&fit, "loc~t").std_error.unwrap() / expected, 1.0, 3.0 * 0.023);
}
