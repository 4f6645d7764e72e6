//! What `fit` prints, and that each flag reaches the library.

use serde_json::{Value, json};

use crate::common::*;

/// The JSON of a normal fit to `rows`.
fn normal(rows: &str, flags: &[&str]) -> Value {
    Folder::new().pipe(rows, &[&["fit", "-", "--model", "normal", "--json"], flags].concat()).json()
}

#[test]
fn the_table_shows_each_estimate_to_the_digits_that_its_error_supports() {
    let (faithful, formula) = (data("faithful"), "a*x + b*x^2 + c*x^3 + e*x^4");
    let outcome = Folder::new()
        .run(&["fit", &faithful, "--columns", "eruptions", "--formula", formula, "--method", "sm"])
        .success();
    let lines: Vec<String> =
        outcome.stdout.lines().map(|line| line.split_whitespace().collect::<Vec<_>>().join(" ")).collect();
    // From 152.988 ± 15.574 and -1.20126 ± 0.12172, computed outside this project.
    for expected in [
        "Data eruptions; n = 272",
        "Estimate Std. error Lower 95% Upper 95% df t p-value",
        "a 153.0 15.6 121.7 184.2 76 9.75 <0.0001",
        "e -1.201 0.122 -1.447 -0.955 54 -9.80 <0.0001",
    ] {
        assert!(lines.iter().any(|line| line == expected), "no `{expected}` in\n{}", outcome.stdout);
    }
    assert!(outcome.stderr.lines().all(|line| line.contains("of its mass")), "{outcome:?}");
}

#[test]
fn json_is_alone_on_standard_output_and_has_the_promised_fields() {
    let outcome = Folder::new().run(&["fit", "small.csv", "--model", "normal", "--json"]);
    assert!(outcome.stderr.contains("warning: 1 row with a missing value"), "{outcome:?}");
    let fit = outcome.json();
    let promised = json!({
        "format": 1, "kind": "fit", "method": "mle", "n": 4, "level": 0.95, "se_method": "sandwich", "derived": []
    });
    promised.as_object().unwrap().iter().for_each(|(field, value)| assert_eq!(&fit[field], value, "{field}"));
    assert_eq!(fit["warnings"][0]["code"], "missing");
    // Four rows with a variance of 4.
    let log_likelihood = -2.0 * (8.0 * std::f64::consts::PI).ln() - 2.0;
    assert_close(&fit["log_likelihood"], log_likelihood);
    assert_close(&fit["aic"], 4.0 - 2.0 * log_likelihood);
    assert_close(&fit["covariance"][0][0], 1.0);
    let mean = &fit["parameters"][0];
    assert_eq!((&mean["name"], &mean["fixed"]), (&json!("mean"), &json!(false)));
    assert_close(&mean["estimate"], 3.0);
    assert_close(&mean["std_error"], 1.0);
    // Student's t with 2 degrees of freedom, widened by √2.
    assert_close(&mean["df"], 2.0);
    assert_close(&mean["ci"][1], 3.0 + 6.084_870);
    assert_close(&mean["p_value"], 0.167_949_706);
}

#[test]
fn quiet_keeps_warnings_in_the_json_only() {
    let outcome = Folder::new().run(&["fit", "small.csv", "--model", "normal", "--json", "--quiet"]);
    assert_eq!(outcome.stderr, "");
    assert_eq!(outcome.json()["warnings"][0]["code"], "missing");
}

#[test]
fn standard_input_and_any_number_of_threads_give_the_same_fit_as_a_file() {
    let from_file = Folder::new().run(&["fit", "small.csv", "--model", "normal", "--json"]).json();
    assert_eq!(normal(SMALL, &[]), from_file);
    assert_eq!(normal(SMALL, &["--threads", "3"]), from_file);
}

#[test]
fn a_formula_may_begin_with_a_minus_and_take_starting_values() {
    let arguments = ["fit", "small.csv", "--formula", "-((x - m)/s)^2/2", "--init", "m=2,s=-3", "--json"];
    assert_close(&Folder::new().run(&arguments).json()["parameters"][1]["estimate"], -2.0);
}

#[test]
fn a_comma_inside_brackets_does_not_split_a_list() {
    let arguments = ["fit", "-", "--model", "multivariate-normal", "--fix", "K[1,2]=0,mean[2]=0", "--json"];
    let fit = Folder::new().pipe("u,v\n1,2\n5,-2\n1,-2\n5,2\n", &arguments).json();
    let held = fit["parameters"].as_array().unwrap().iter().filter(|it| it["fixed"] == true);
    assert_eq!(held.map(|it| &it["name"]).collect::<Vec<_>>(), ["mean[2]", "K[1,2]"]);
}

#[test]
fn weights_and_clusters_are_used() {
    // The deviations from 2 total -3 and 3 in the two clusters.
    let fit = normal("x,w,g\n1,2,a\n1,1,a\n5,1,b\n", &["--weights", "w", "--cluster", "g"]);
    assert_close(&fit["parameters"][0]["estimate"], 2.0);
    assert_close(&fit["parameters"][0]["std_error"], 18f64.sqrt() / 4.0);
}

#[test]
fn estimator_flags_are_used() {
    assert_eq!(normal(SMALL, &["--method", "mle"])["method"], "mle");
    assert_close(&normal(SMALL, &["--level", "0.9"])["parameters"][0]["ci"][1], 3.0 + 4.129_483);
    assert_eq!(normal(SMALL, &["--method", "mle", "--se", "model"])["se_method"], "model");
    assert_eq!(normal(SMALL, &["--se", "none"])["parameters"][0].get("std_error"), Some(&Value::Null));
    assert_eq!(normal(SMALL, &["--seed", "7"])["settings"]["seed"], 7);
    assert_eq!(normal(SMALL, &["--no-standardize"])["settings"]["scales"], json!([1.0]));
}
