//! `sample` writes CSV that `fit` reads back.

use crate::common::*;

#[test]
fn draws_from_a_saved_fit_keep_its_columns_and_units() {
    let folder = Folder::new();
    let model = ["--model", "von-mises-fisher", "--lat-lon"];
    folder.run(&[&["fit", &data("polar_latlong"), "--out", "fit.json"], &model[..]].concat()).success();
    let draws = folder.run(&["sample", "fit.json", "-n", "2000"]).success().stdout;
    assert!(draws.starts_with("lat,long\n") && draws.lines().count() == 2001);
    let refit = folder.pipe(&draws, &[&["fit", "-", "--json"], &model[..]].concat()).json();
    let [estimate, error] = ["estimate", "std_error"].map(|key| refit["derived"][0][key].as_f64().unwrap());
    assert!((estimate - 4.7307).abs() < 4.0 * error, "{refit}");
}

#[test]
fn chains_report_their_diagnostics_and_json_stands_beside_a_file() {
    let folder = Folder::new();
    let flags = "sample --model dirichlet --fix alpha=2 --columns a,b,c,d -n 3 --out draws.csv --json";
    let outcome = folder.run(&flags.split(' ').collect::<Vec<_>>());
    assert!(outcome.stderr.contains("R-hat"));
    let json = outcome.json();
    assert!(json["chains"]["r_hat"].as_f64().unwrap() < 1.01 && json["rows"].as_array().unwrap().len() == 3);
    assert_eq!(folder.read("draws.csv").lines().count(), 4);
}

#[test]
fn a_column_name_stays_text_in_a_spreadsheet() {
    let outcome = Folder::new().run(&["sample", "--formula", "-x^2", "--columns", "=1+1", "-n", "1"]);
    assert!(outcome.success().stdout.starts_with("'=1+1\n"));
}

#[test]
fn refusals_have_their_statuses() {
    let folder = Folder::with_saved_fit();
    folder.run(&["sample", "--formula", "x^2", "-n", "5"]).assert_failure(3, "not a density");
    folder.run(&["sample", "fit.json", "-n", "99999999999"]).assert_failure(2, "limit");
    folder
        .run(&["sample", "fit.json", "--model", "normal", "-n", "5"])
        .assert_failure(2, "cannot be used with");
}

#[test]
fn spins_are_drawn_as_their_own_labels_which_stay_text() {
    let folder = Folder::new();
    let flags = ["fit", "-", "--domain", "binary", "--formula", "h*x", "--out", "fit.json"];
    folder.pipe("vote\n=yes\n\"no, never\"\n=yes\n=yes\n\"no, never\"\n", &flags).success();
    let draws = folder.run(&["sample", "fit.json", "-n", "200"]).success().stdout;
    let distinct: std::collections::BTreeSet<&str> = draws.lines().skip(1).collect();
    assert_eq!(Vec::from_iter(distinct), ["\"no, never\"", "'=yes"]);
}

#[test]
fn a_count_may_have_an_exponent_but_must_be_whole() {
    let folder = Folder::with_saved_fit();
    assert_eq!(folder.run_line("sample fit.json -n 1e2 --json").json()["n"], 100);
    folder.run_line("sample fit.json -n 2.5").assert_failure(2, "whole number");
}
