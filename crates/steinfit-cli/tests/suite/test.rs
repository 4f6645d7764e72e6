//! `test`, on the fitted rows and with a saved fit.

use crate::common::*;

#[test]
fn a_test_adds_its_fields_to_the_fit_and_a_saved_fit_gives_the_same() {
    let (folder, returns) = (Folder::new(), data("eustock_logret_pct"));
    let flags = ["--columns", "DAX", "--model", "normal", "--out", "fit.json", "--json"];
    let tested = folder.run(&[&["test", &returns], &flags[..]].concat()).json();
    assert_eq!((&tested["kind"], tested["p_value"].as_f64()), (&"fit".into(), Some(1.0 / 2000.0)));
    assert_eq!(
        folder.run(&["test", &returns, "--saved", "fit.json", "--json"]).json()["ksd2"],
        tested["ksd2"]
    );
}

#[test]
fn new_rows_get_their_own_loss() {
    let folder = Folder::with_saved_fit();
    let tested = folder.pipe("x\n3\n7\n3\n-1\n3\n", &["test", "-", "--saved", "fit.json", "--json"]).json();
    assert_eq!((&tested["kind"], &tested["n"]), (&"test".into(), &5.into()));
    // With mean 3 and variance 4, the loss is mean (x − 3)²/32 − 1/4.
    assert_close(&tested["loss"], 6.4 / 32.0 - 0.25);
    folder
        .run(&["test", "small.csv", "--saved", "fit.json", "--method", "ksd"])
        .assert_failure(2, "cannot be used");
}

#[test]
fn kernel_flags_reach_the_test_under_any_method() {
    let flags = ["--model", "normal", "--kernel", "gaussian", "--bandwidth", "2", "--json"];
    let tested = Folder::new().run(&[&["test", "small.csv"], &flags[..]].concat()).json();
    assert_eq!((&tested["method"], &tested["test"]["kernels"][0]), (&"mle".into(), &"gaussian".into()));
}
