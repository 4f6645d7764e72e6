//! 0 is a result, 2 bad usage or input, and 3 valid input with no valid estimate.

use crate::common::*;

#[test]
fn bad_usage_is_2() {
    let folder = Folder::new();
    folder.run(&[]).assert_failure(2, "Usage");
    folder.run(&["fit", "small.csv"]).assert_failure(2, "--model");
    for (flag, value, reason) in [
        ("--formula", "-x^2", "cannot be used with"),
        ("--method", "mlee", "did you mean `mle`"),
        ("--fix", "sd", "NAME=NUMBER"),
        ("--fix", "mean=[1,2]", "mean[1]=2"),
        ("--columns=x", "note", "a list takes commas"),
        ("--init", "sd=big", "not a number"),
        ("--level", "95", "between 0 and 1"),
        ("--threads", "0", "--threads"),
    ] {
        folder.run(&["fit", "small.csv", "--model", "normal", flag, value]).assert_failure(2, reason);
    }
}

#[test]
fn bad_input_is_2() {
    let folder = Folder::new();
    folder.run(&["fit", "absent.csv", "--model", "normal"]).assert_failure(2, "absent.csv");
    folder.run(&["fit", "small.csv", "--formula", "-sqr(x)"]).assert_failure(2, "`sqrt`");
    folder.run(&["predict", "small.csv", "small.csv"]).assert_failure(2, "not a saved fit");
    folder.pipe("", &["fit", "-", "--model", "normal"]).assert_failure(2, "standard input");
    folder.pipe("x\n1\n2\noops\n4\n5\n", &["fit", "-", "--model", "normal"]).assert_failure(2, "line 4");
}

#[test]
fn parameters_that_are_not_identifiable_are_3_and_print_no_json() {
    let outcome = Folder::new().run(&["fit", "small.csv", "--formula", "a*x + b*x - x^2", "--json"]);
    outcome.assert_failure(3, "not identifiable");
}

#[test]
fn no_convergence_is_3() {
    // Evenly spaced values have lighter tails than any Student-t.
    let rows: String = (0..200).map(|row| format!("{row}\n")).collect();
    let outcome =
        Folder::new().pipe(&format!("x\n{rows}"), &["fit", "-", "--model", "student-t", "--method", "sm"]);
    outcome.assert_failure(3, "did not converge");
}

#[test]
fn a_named_methods_fit_that_is_no_density_is_0_with_a_warning() {
    let outcome = Folder::new().run(&[
        "fit",
        &data("bimodal"),
        "--formula",
        "a*x^2 + b*x^3",
        "--method",
        "sm",
        "--json",
    ]);
    assert!(outcome.stderr.starts_with("warning: "), "{outcome:?}");
    assert_eq!(outcome.json()["warnings"][0]["code"], "not-normalizable");
}

#[test]
fn a_file_that_its_library_panics_on_gets_only_an_error() {
    let file = crate::common::root().join("crates/steinfit-io/tests/data/damaged.bin");
    let outcome = Folder::new().run(&["fit", file.to_str().unwrap(), "--model", "multivariate-normal"]);
    assert_eq!(outcome.status, Some(2));
    assert!(
        outcome.stderr.starts_with("error: ") && !outcome.stderr.contains("panicked"),
        "{}",
        outcome.stderr
    );
}
