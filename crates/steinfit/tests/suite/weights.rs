//! Frequency weights are the same as repeated rows.

use steinfit::{Method, Options};

use crate::common::*;

/// Fits Old Faithful with weights 0, 1, 2, 3, 0, …, and again with each row written out so many times.
#[track_caller]
fn assert_weights_repeat_rows(options: Options) {
    let (eruptions, waiting) = (column("faithful", "eruptions"), column("faithful", "waiting"));
    let counts: Vec<f64> = (0..eruptions.len()).map(|row| (row % 4) as f64).collect();
    let groups: Vec<f64> = (0..eruptions.len()).map(|row| (row / 5) as f64).collect();
    let repeat = |values: &[f64]| -> Vec<f64> {
        values.iter().zip(&counts).flat_map(|(value, count)| vec![*value; *count as usize]).collect()
    };
    let short = table([("eruptions", &eruptions), ("waiting", &waiting), ("g", &groups), ("w", &counts)]);
    let long =
        table([("eruptions", &repeat(&eruptions)), ("waiting", &repeat(&waiting)), ("g", &repeat(&groups))]);
    let (weighted, repeated) = (fit(&short, &options.clone().weights("w")), fit(&long, &options));
    assert_same_estimates(&weighted, &repeated);
    for it in repeated.parameters() {
        assert_close(get(&weighted, &it.name).df.unwrap(), it.df.unwrap(), 1e-3);
    }
    assert_close(weighted.objective(), repeated.objective(), 1e-9);
    assert_eq!(weighted.n(), counts.iter().sum::<f64>());
}

#[test]
fn in_a_closed_form_whose_column_scales_matter() {
    let options = Options::formula("a*sum(x) - b*dot(x, x) + c*prod(x)");
    assert_weights_repeat_rows(options.columns(["eruptions", "waiting"]));
}

#[test]
fn in_a_search() {
    assert_weights_repeat_rows(Options::model("normal-mixture").columns(["waiting"]));
}

#[test]
fn in_the_likelihood() {
    assert_weights_repeat_rows(Options::model("normal-mixture").columns(["waiting"]).method(Method::Mle));
}

#[test]
fn with_covariates() {
    assert_weights_repeat_rows(regression_options());
    assert_weights_repeat_rows(regression_options().method(Method::Mle));
}

#[test]
fn with_clusters() {
    assert_weights_repeat_rows(Options::model("normal").columns(["waiting"]).cluster("g"));
}

#[test]
fn fractional_weights_are_used_with_a_warning() {
    let fit = fit(&csv("x,w\n1,0.5\n2,1.5\n5,2\n"), &Options::model("normal").weights("w"));
    assert_close(get(&fit, "mean").estimate, (0.5 + 3.0 + 10.0) / 4.0, 1e-12);
    assert!(warning_codes(&fit).contains(&"weights"));
}

#[test]
fn a_negative_weight_is_refused_with_its_place() {
    let message = input_error(&csv("x,w\n1,1\n2,-1\n5,2\n"), &Options::model("normal").weights("w"));
    assert_contains(&message, &["line 3", "`w`", "negative"]);
}
