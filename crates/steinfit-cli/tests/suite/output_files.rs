//! `--out` writes a whole result or nothing.

use crate::common::*;

#[test]
fn a_fit_replaces_the_file_with_the_json_that_it_would_print() {
    let folder = Folder::new();
    folder.write("fit.json", "earlier");
    let outcome = folder.run(&["fit", "small.csv", "--model", "normal", "--json", "--out", "fit.json"]);
    assert_eq!(folder.read("fit.json"), outcome.success().stdout);
    assert_eq!(folder.names(), ["fit.json", "small.csv"]);
}

#[test]
fn a_failed_fit_leaves_the_folder_as_it_was() {
    let folder = Folder::new();
    folder.write("earlier.json", "earlier");
    for out in ["earlier.json", "new.json"] {
        for (formula, status) in [("a*x +", 2), ("a*x + b*x - x^2", 3)] {
            folder
                .run(&["fit", "small.csv", "--formula", formula, "--out", out])
                .assert_failure(status, "error");
        }
    }
    assert_eq!(folder.read("earlier.json"), "earlier");
    assert_eq!(folder.names(), ["earlier.json", "small.csv"]);
}

#[test]
fn a_prediction_that_fails_late_leaves_the_folder_as_it_was() {
    let folder = Folder::with_saved_fit();
    folder.write("rows.csv", "earlier");
    // Long enough that blocks are written before the bad row is met.
    let rows = format!("x\n{}oops\n1\n", "1.2345678901234567\n".repeat(300_000));
    let outcome = folder.pipe(&rows, &["predict", "fit.json", "-", "--out", "rows.csv", "--threads", "1"]);
    outcome.assert_failure(2, "line 300002");
    assert_eq!(folder.read("rows.csv"), "earlier");
    assert_eq!(folder.names(), ["fit.json", "rows.csv", "small.csv"]);
}

#[test]
fn an_input_is_never_replaced() {
    let folder = Folder::with_saved_fit();
    let saved = folder.read("fit.json");
    folder.run(&["fit", "small.csv", "--model", "normal", "--out", "./small.csv"]).assert_failure(2, "input");
    for out in ["small.csv", "fit.json"] {
        folder.run(&["predict", "fit.json", "small.csv", "--out", out]).assert_failure(2, "input");
    }
    assert_eq!((folder.read("small.csv").as_str(), folder.read("fit.json")), (SMALL, saved));
}

#[test]
fn a_file_redirected_to_standard_input_is_an_input() {
    let folder = Folder::with_saved_fit();
    folder.write("rows.csv", "earlier");
    let predict_into = |out: &str| {
        let rows = std::fs::File::open(folder.path().join("small.csv")).unwrap();
        Outcome::of(folder.command(&format!("predict fit.json - --out {out}")).stdin(rows))
    };
    predict_into("small.csv").assert_failure(2, "would replace the input");
    assert_eq!(folder.read("small.csv"), SMALL);
    predict_into("rows.csv").success();
}

#[test]
fn a_place_that_cannot_be_written_is_named() {
    let outcome = Folder::new().run(&["fit", "small.csv", "--model", "normal", "--out", "absent/fit.json"]);
    outcome.assert_failure(2, "absent/fit.json");
}

#[test]
fn an_output_never_replaces_the_model_file() {
    let (folder, source) = (Folder::new(), "param m\nlog_density = -(x - m)^2/2\n");
    folder.write("m.stein", source);
    for flag in ["--out", "--trace"] {
        folder.run(&["fit", "small.csv", "--model", "m.stein", flag, "m.stein"]).assert_failure(2, "replace");
    }
    assert_eq!(folder.read("m.stein"), source);
}

#[test]
fn two_outputs_never_share_a_file() {
    let folder = Folder::new();
    let fit_with = |flags: &str| folder.run_line(&format!("fit small.csv --model normal {flags}"));
    fit_with("--plots new --out a --trace new/../a").assert_failure(2, "name the same file");
    assert_eq!(folder.names(), ["small.csv"]);
}

#[test]
fn a_name_that_promises_another_format_is_refused() {
    let folder = Folder::with_saved_fit();
    for (line, format) in [
        ("fit small.csv --model normal --out estimates.CSV", ".json"),
        ("fit small.csv --model normal --report fit.pdf", ".html"),
        ("sample fit.json -n 2 --out draws.parquet", ".csv"),
        ("train small.csv --net score --out net.json", ".safetensors"),
    ] {
        folder.run_line(line).assert_failure(2, &format!("end its name with {format}"));
    }
    assert_eq!(folder.names(), ["fit.json", "small.csv"]);
}

#[test]
fn a_dash_is_not_taken_for_an_output_file() {
    let outcome = Folder::new().run(&["fit", &data("chem"), "--model", "normal", "--out", "-"]);
    assert!(outcome.stdout.is_empty() && outcome.stderr.contains("/dev/stdout"), "{outcome:?}");
}
