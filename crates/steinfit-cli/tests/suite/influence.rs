//! `influence`, `--trace` and the kernel's flags.

use crate::common::*;

#[test]
fn influence_has_a_row_for_each_input_row_or_point() {
    // Mean 3 and standard deviation 2: the influences are x − 3 and ((x − 3)² − 4)/4.
    let folder = Folder::with_saved_fit();
    let rows = folder.run(&["influence", "fit.json", "small.csv", "--json"]).json()["rows"].clone();
    assert_eq!(rows.as_array().unwrap().len(), 5);
    assert_close(&rows[0]["mean"], -2.0);
    assert!(rows[2]["line"] == 4 && rows[2]["mean"].is_null());
    let point = folder.pipe("x\n7\n", &["influence", "fit.json", "small.csv", "--at", "-", "--json"]).json();
    assert_close(&point["rows"][0]["mean"], 4.0);
    assert_close(&point["rows"][0]["sd"], 3.0);
}

#[test]
fn trace_writes_one_row_a_step() {
    let (folder, data) = (Folder::new(), data("student"));
    let flags = "--model normal --method dksd --optimizer natural-sgd --batch 50 --step 0.1 --steps 20 --trace path.csv";
    folder.run(&[vec!["fit", &data], flags.split(' ').collect()].concat()).success();
    let path = folder.read("path.csv");
    assert!(path.starts_with("step,objective,mean,sd\n0,") && path.lines().count() == 22, "{path}");
}

#[test]
fn lists_of_kernels_and_the_rank_are_recorded() {
    let flags = ["--method", "ksd", "--kernel", "imq, matern52", "--bandwidth", "1,2", "--rank", "40"];
    let model = ["--model", "multivariate-normal", "--json"];
    let fit = Folder::new().run(&[&["fit", &data("plane")], &model[..], &flags].concat()).json();
    let kernel = &fit["settings"]["kernel"];
    assert!(kernel["families"][1] == "matern52" && kernel["bandwidths"][1] == 2.0 && kernel["rank"] == 40);
}
