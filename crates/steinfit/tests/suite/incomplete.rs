//! Censored and missing cells, and a domain for each column.

use rand_distr::{Exp1, Gamma, Poisson, StandardNormal};
use steinfit::{Fit, Method, Missing, Options, Table, TestOptions, compare};

use crate::common::*;

#[test]
fn a_censored_exponential_has_its_closed_form_however_that_is_told() {
    let times = draws(Exp1, 20_000, 0);
    let (ends, limits) = (map(&draws(Exp1, 20_000, 1), |it| 2.0 * it), [f64::NEG_INFINITY, 1.5]);
    let (seen, event) = (zip(&times, &ends, f64::min), zip(&times, &ends, |a, b| f64::from(a < b)));
    let upper = zip(&seen, &event, |time, event| if event == 1.0 { time } else { f64::NAN });
    let cell = |(time, event): (&f64, &f64)| format!("{}{time}\n", if *event == 1.0 { "" } else { ">" });
    let marked = csv(&format!("x\n{}", seen.iter().zip(&event).map(cell).collect::<String>()));
    let model = Options::formula("-rate*x").domain("positive");
    let (events, rate) = (mean(&event) * 2e4, mean(&event) / mean(&seen));
    for (rows, options) in [
        (table([("x", &seen), ("e", &event)]), model.clone().event("e")),
        (table([("x", &seen), ("u", &upper)]), model.clone().upper("u")),
        (marked, model.clone()),
    ] {
        let fit = fit(&rows, &options.se(steinfit::StandardErrors::Model));
        assert_estimate_within(&fit, "rate", rate, rate / events.sqrt(), 1e-4);
        assert_close(fit.log_likelihood().unwrap(), events * (rate.ln() - 1.0), 1e-7);
    }
    let capped = fit(&table([("x", &times)]), &model.censor_at(limits));
    let expected = mean(&map(&times, |it| f64::from(it < 1.5))) / mean(&map(&times, |it| it.min(1.5)));
    assert_close(get(&capped, "rate").estimate, expected, 1e-6);
}

#[test]
fn non_detects_are_scipys_and_count_in_influence_and_comparisons() {
    let rows = data("non_detects");
    let gamma = fit(&rows, &Options::model("gamma"));
    assert_estimate_within(&gamma, "shape", 1.1534661721193364, 0.12457473620699971, 1e-3);
    let influence =
        Fit::from_json(&gamma.to_json()).unwrap().influence(&rows, None).unwrap().columns.remove(0);
    assert_close((covariance(&influence, &influence) / 200.0).sqrt(), 0.12457473620699971, 1e-3);
    let other = fit(&rows, &Options::model("log-normal"));
    // SciPy's log-likelihoods are −348.02 and −345.71.
    assert_eq!(compare(&rows, &[("a", &gamma), ("b", &other)], false).unwrap().models()[0].rank, Some(2));
    assert_contains(
        &input_error(&rows, &Options::model("gamma").method(Method::Sm)),
        &["only the likelihood"],
    );
}

#[test]
fn a_support_that_ends_beyond_the_limit_gives_scipys_errors() {
    let x: Vec<f64> =
        (0..300).map(|k| (1.0 - (-((f64::from(k) + 0.5) / 300.0).ln()).powf(0.4)) / 0.4).collect();
    let options = Options::model("generalized-extreme-value").censor_at([f64::NEG_INFINITY, 1.0]);
    let fit = fit(&table([("x", &x)]), &options.se(steinfit::StandardErrors::Model));
    assert_estimate_within(&fit, "shape", -0.39369, 0.08263872, 0.01);
    assert_close(fit.log_likelihood().unwrap(), -394.20155547165984, 1e-7);
}

#[test]
fn mass_closer_to_a_bound_than_numbers_can_tell_is_refused() {
    let x: Vec<f64> = (0..300).map(|k| ((f64::from(k) + 0.5) / 300.0).powi(20)).collect();
    let low = fit(&table([("x", &x)]), &Options::model("beta").censor_at([0.01, f64::INFINITY]));
    assert_close(get(&low, "alpha").estimate, 0.05, 0.03);
    let mirrored = table([("x", &map(&x, |it| 1.0 - it))]);
    let error = estimation_error(&mirrored, &Options::model("beta").censor_at([f64::NEG_INFINITY, 0.99]));
    assert_contains(&error, &["1 - x"]);
}

#[test]
fn a_censored_row_is_predicted_by_its_mass_and_filled_only_with_a_finite_mean() {
    let rows = csv("x,e\n1,1\n2,0\n3,1\n");
    let exponential = fit(&rows, &Options::formula("-rate*x").domain("positive").event("e"));
    let predicted = exponential.predict(&rows, true).unwrap().columns;
    assert_close(predicted[0][0], -3f64.ln() - 1.0 / 3.0, 1e-4);
    assert_close(predicted[0][1], -2.0 / 3.0, 1e-3);
    assert!(predicted[1][1].is_nan());
    let filled = |nu: f64| {
        let fit =
            fit(&rows, &fixed(Options::model("student-t"), &format!("loc=0 scale=1 nu={nu}")).event("e"));
        fit.fill(&rows).unwrap().columns[0][1]
    };
    assert!(filled(1.0).is_nan());
    // With two degrees of freedom, the mean above c is c + √(c² + 2).
    assert_close(filled(2.0), 2.0 + 6f64.sqrt(), 1e-3);
}

#[test]
fn a_strict_limit_on_a_count_leaves_that_count_out() {
    // With only "0" and "more", the mean is −log of the share of zeros.
    let fit = fit(&csv("n\n0\n<1\n0\n>0\n>=1\n"), &Options::model("poisson").columns(["n"]));
    assert_close(get(&fit, "mean").estimate, -0.6f64.ln(), 1e-6);
}

#[test]
fn a_monotone_gap_gives_the_regression_estimate_and_is_filled_along_its_line() {
    let [u, z] = [0, 1].map(|seed| draws(StandardNormal, 200, seed));
    let v = zip(&u, &z, |u, z| if u > 0.3 { f64::NAN } else { 5.0 + 2.0 * u + z });
    let (seen_u, seen_v): (Vec<f64>, Vec<f64>) = u.iter().zip(&v).filter(|it| !it.1.is_nan()).unzip();
    let line = |at: f64| {
        mean(&seen_v) + covariance(&seen_u, &seen_v) / covariance(&seen_u, &seen_u) * (at - mean(&seen_u))
    };
    let (rows, model) = (table([("u", &u), ("v", &v)]), Options::model("multivariate-normal"));
    let whole = fit(&rows, &model);
    assert_close(get(&whole, "mean[2]").estimate, line(mean(&u)), 1e-5);
    assert_contains(&whole.to_string(), &[&format!("n = 200, {} with missing cells", 200 - seen_u.len())]);
    for dropped in [model.clone().missing(Missing::Drop), model.method(Method::Sm)].map(|it| fit(&rows, &it))
    {
        assert_close(get(&dropped, "mean[2]").estimate, mean(&seen_v), 1e-7);
    }
    let gap = table([("u", &[2.0]), ("v", &[f64::NAN])]);
    assert_close(whole.fill(&gap).unwrap().columns[1][0], line(2.0), 1e-5);
    let drawn = whole.impute(&gap, 4000, 0).unwrap().columns.remove(1);
    assert_mean(&drawn, line(2.0));
    assert_mean(&map(&drawn, |it| (it - line(2.0)).powi(2)), get(&whole, "K[2,2]").estimate.recip());
}

#[test]
fn three_missing_cells_give_the_exact_marginal() {
    let fit = fit(&data("gaps"), &Options::model("multivariate-normal"));
    // By the marginal normal of each row's own cells.
    assert_estimate_within(&fit, "K[1,1]", 1.757322432185516, 0.15201982988458312, 0.005);
    assert_estimate_within(&fit, "mean[4]", 3.073422288836925, 0.0670788253243027, 0.005);
}

#[test]
fn a_missing_cell_keeps_both_of_a_mixtures_distant_modes() {
    let model = Options::formula("logsumexp([-(u^2 + v^2)/2, log(3) - (u^2 + (v - m)^2)/2])").fix("m", 400.0);
    let fit = fit(&csv("u,v\n0,0\n1,400\n0.5,\n"), &model);
    assert_close(fit.fill(&csv("u,v\n0.5,NA\n")).unwrap().columns[1][0], 300.0, 1e-5);
}

#[test]
fn bad_censoring_is_named_with_its_line() {
    let model = Options::model("gamma").columns(["x"]);
    for (text, options, expected) in [
        ("x,e\n1,1\n2,2\n", model.clone().event("e"), "line 3, column `e`: an event is 1"),
        ("x,u\n1,1\n3,2\n", model.clone().upper("u"), "line 3, column `u`: the upper end 2"),
        ("x,e\n1,0\n2,0\n", model.clone().event("e"), "every row is censored"),
        ("x\n1\n<0\n", model.clone(), "line 3, column `x`: no part of"),
    ] {
        assert_contains(&input_error(&csv(text), &options), &[expected]);
    }
}

#[test]
fn p_values_are_uniform_on_censored_rows() {
    let p_value = |seed: u64| {
        let rows = table([("x", &draws(Gamma::new(2.0, 1.0).unwrap(), 200, seed))]);
        let fit = fit(&rows, &Options::model("gamma").censor_at([1.4, f64::INFINITY]));
        fit.test(&rows, &TestOptions::default().draws(99).seed(seed)).unwrap().p_value()
    };
    assert_mean(&(0..80).map(p_value).collect::<Vec<_>>(), 0.505);
}

#[test]
fn a_cylinder_has_its_closed_form_and_the_stein_methods_come_near() {
    let rows = data("cylinder");
    let model = Options::formula("(a - 1)*log(speed) - (speed/s)^a*(1 - r*cos(bearing - m))");
    let model = model.domain("bearing=torus,speed=positive").init("r", 0.5);
    let best = fit(&rows, &model);
    assert_estimate_within(&best, "r", 0.7835632204523206, 0.023660124823268, 1e-3);
    for method in [Method::Sm, Method::Ksd] {
        let start = model.clone().init("a", 2.0).init("s", 5.0).init("m", get(&best, "m").estimate);
        let own = get(&fit(&rows, &start.method(method)), "r").clone();
        assert!((own.estimate - 0.7836).abs() < 3.0 * own.std_error.unwrap(), "{own:?}");
    }
    let saved = Fit::from_json(&best.to_json()).unwrap();
    assert!(saved.test(&rows, &TestOptions::default()).unwrap().p_value() > 0.01);
    assert!(saved.sample(100, 0, None).unwrap().columns[1].iter().all(|it| *it > 0.0));
}

#[test]
fn counts_that_start_at_one_and_items_with_two_ends() {
    let counts: Vec<f64> =
        draws(Poisson::new(1.5).unwrap(), 2000, 0).into_iter().filter(|it| *it > 0.0).collect();
    let (rows, model) = (table([("n", &counts)]), Options::model("poisson").domain("counts:1:inf"));
    let rate = get(&fit(&rows, &model), "mean").estimate;
    assert_close(rate / (1.0 - (-rate).exp()), mean(&counts), 1e-7);
    let flow = get(&fit(&rows, &model.method(Method::Mpf)), "mean").clone();
    assert!((flow.estimate - 1.5).abs() < 3.0 * flow.std_error.unwrap(), "{flow:?}");
    for (text, domain) in [("x\n1\n2\n2\n2\n", "counts:1:2"), ("x\n-1\n0\n0\n0\n", "counts:-1:0")] {
        assert_close(
            get(&fit(&csv(text), &Options::formula("a*x").domain(domain)), "a").estimate,
            3f64.ln(),
            1e-6,
        );
    }
}

#[test]
fn a_label_beside_a_number_gives_each_groups_mean_and_is_drawn_and_tested() {
    let z = draws(StandardNormal, 300, 0);
    let y: Vec<f64> = z.iter().zip(0..).map(|(z, row)| z + if row < 100 { -1.0 } else { 2.0 }).collect();
    let line = |(y, row): (&f64, usize)| format!("{},{y}\n", if row < 100 { "no" } else { "yes" });
    let rows = csv(&format!("s,y\n{}", y.iter().zip(0..).map(line).collect::<String>()));
    let source =
        "x: [binary, real]\nparam h\nparam a\nparam b\nlog_density = h*x[1] - (x[2] - a - b*x[1])^2/2";
    let fit = fit(&rows, &Options::model_source(source).columns(["s", "y"]));
    assert_close(get(&fit, "h").estimate, 2f64.ln() / 2.0, 1e-6);
    assert_close(get(&fit, "b").estimate, (mean(&y[100..]) - mean(&y[..100])) / 2.0, 1e-6);
    let drawn = fit.sample(4000, 0, None).unwrap();
    assert_mean(&drawn.columns[0], 2.0 / 3.0);
    assert_mean(&drawn.columns[1], mean(&y));
    assert!(fit.test(&rows, &TestOptions::default()).unwrap().p_value() > 0.01);
    let shifted = Table::from_columns([("s", vec![1.0]), ("y", vec![0.0])]).unwrap();
    assert!(fit.predict(&shifted, false).is_err());
}

#[test]
fn rows_too_dear_to_use_are_dropped_only_if_their_other_cells_look_like_the_rest() {
    let fit_without = |is_gap: &dyn Fn(usize, f64) -> bool| {
        let mut columns: Vec<Vec<f64>> =
            (0..20).map(|seed| draws(rand_distr::StandardNormal, 600, seed)).collect();
        for row in (0..600).filter(|row| is_gap(*row, columns[0][*row])).collect::<Vec<_>>() {
            columns[1][row] = f64::NAN;
        }
        let table = steinfit::Table::from_columns((0..).map(|it| format!("v{it}")).zip(columns)).unwrap();
        steinfit::fit(&table, &Options::model("multivariate-normal"))
    };
    assert_eq!(fit_without(&|row, _| row % 4 == 0).unwrap().n(), 450.0);
    assert!(
        fit_without(&|_, first| first > 0.7)
            .unwrap_err()
            .to_string()
            .contains("differ from the rest in `v0`")
    );
}
