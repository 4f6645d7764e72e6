//! Cluster-robust standard errors: influences are summed within each cluster before squaring.

use std::collections::BTreeMap;

use rand_distr::StandardNormal;
use steinfit::{Fit, Method, Options};

use crate::common::*;

#[track_caller]
fn assert_clustered(fit: &Fit, name: &str, expected: &Textbook, groups: &[f64]) {
    let mut totals = BTreeMap::new();
    for (group, influence) in groups.iter().zip(&expected.influence) {
        *totals.entry(*group as u64).or_insert(0.0) += influence;
    }
    let sum_of_squares: f64 = totals.values().map(|total| total * total).sum();
    assert_estimate(fit, name, expected.estimate, sum_of_squares.sqrt() / groups.len() as f64);
}

#[test]
fn a_regression_has_the_errors_of_liang_and_zeger() {
    let (y, t) = (column("faithful", "eruptions"), column("faithful", "waiting"));
    let groups: Vec<f64> = (0..y.len()).map(|row| (row * row % 97) as f64).collect();
    let table = table([("eruptions", &y), ("waiting", &t), ("g", &groups)]);
    for method in [Method::Sm, Method::Mle] {
        let fit = fit(&table, &regression_options().cluster("g").method(method));
        for (expected, name) in Textbook::regression(&y, &t).iter().zip(["b0", "b1", "v"]) {
            assert_clustered(&fit, name, expected, &groups);
        }
    }
}

#[test]
fn a_cluster_may_be_spread_over_a_long_table() {
    let (effects, noise) = (draws(StandardNormal, 101, 1), draws(StandardNormal, 30_000, 2));
    let groups: Vec<f64> = (0..noise.len()).map(|row| (row % effects.len()) as f64).collect();
    let x = zip(&groups, &noise, |group, noise| effects[group as usize] + noise);
    let fit = fit(&table([("x", &x), ("g", &groups)]), &Options::model("normal").cluster("g"));
    assert_clustered(&fit, "mean", &Textbook::mean(&x), &groups);
    assert_clustered(&fit, "sd", &Textbook::sd(&x), &groups);
}

#[test]
fn copies_of_a_row_under_one_text_label_add_no_information() {
    let x = column("student", "x");
    let rows: String = x.iter().enumerate().map(|(row, x)| format!("{x},site{row}\n").repeat(3)).collect();
    let options = Options::model("student-t").fix("nu", 5.0);
    let copied = fit(&csv(&format!("x,site\n{rows}")), &options.clone().cluster("site"));
    assert_same_estimates(&copied, &fit(&data("student"), &options));
}

#[test]
fn one_cluster_gives_no_standard_errors() {
    let fit = fit(&csv("x,g\n1,a\n2,a\n6,a\n"), &Options::model("normal").cluster("g"));
    assert_eq!(get(&fit, "mean").std_error, None);
    assert_eq!(warning_codes(&fit), ["few-clusters"]);
}
