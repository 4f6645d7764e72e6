//! `predict` writes one row for each row of its input.

use serde_json::json;

use crate::common::*;

/// The fit has mean 3 and standard deviation 2. Line 1 is a comment, and line 4 has no value.
const ROWS: &str = "# new rows\nnote,x\na,7\nb,\nc,1\n";
const PREDICTED: &str = "line,log_density,score\n3,-2,-1\n4,,\n5,-0.5,0.5\n";

#[test]
fn rows_keep_their_line_numbers_and_are_blank_where_a_value_is_missing() {
    let outcome = Folder::with_saved_fit().pipe(ROWS, &["predict", "fit.json", "-"]);
    assert_eq!(outcome.success().stdout, PREDICTED);
}

#[test]
fn out_takes_the_place_of_standard_output() {
    let folder = Folder::with_saved_fit();
    assert_eq!(folder.pipe(ROWS, &["predict", "fit.json", "-", "--out", "rows.csv"]).success().stdout, "");
    assert_eq!(folder.read("rows.csv"), PREDICTED);
}

#[test]
fn json_has_null_where_a_value_is_missing() {
    let rows = json!([
        {"line": 3, "log_density": -2.0, "score": -1.0},
        {"line": 4, "log_density": null, "score": null},
        {"line": 5, "log_density": -0.5, "score": 0.5},
    ]);
    let outcome = Folder::with_saved_fit().pipe(ROWS, &["predict", "fit.json", "-", "--json"]);
    assert_eq!(outcome.json(), json!({"format": 1, "kind": "predict", "rows": rows}));
}

#[test]
fn many_blocks_make_one_table_or_one_object() {
    let folder = Folder::with_saved_fit();
    folder.write("long.csv", &format!("x\n{}", "7.00000000000000000000\n".repeat(50_000)));
    let rows: String = (2..=50_001).map(|line| format!("{line},-2,-1\n")).collect();
    let printed = folder.run(&["predict", "fit.json", "long.csv"]).success().stdout;
    assert!(printed == format!("line,log_density,score\n{rows}"));
    let json = folder.run(&["predict", "fit.json", "long.csv", "--json"]).json();
    assert_eq!(json["rows"].as_array().unwrap().len(), 50_000);
}
