//! `steinfit report`, `--report` and `--plots`.

use std::fs;

use crate::common::{Folder, SMALL, data};

const FIT: [&str; 6] = ["fit", "small.csv", "--model", "normal", "--method", "sm"];

#[test]
fn a_saved_fit_gives_the_same_page_on_any_number_of_threads() {
    let folder = Folder::new();
    folder.run(&[&FIT[..], &["--out", "fit.json"]].concat()).success();
    let printed = folder.run(&[&FIT[..], &["--report", "a.html", "--threads", "1"]].concat()).success();
    assert_eq!(printed.stdout, folder.run(&FIT).stdout);
    let outcome = folder.pipe(SMALL, &["report", "fit.json", "-", "--out", "b.html", "--threads", "3"]);
    assert_eq!(outcome.success().stdout, "");
    assert_eq!(folder.read("a.html"), folder.read("b.html"));
    assert!(folder.read("a.html").contains("1 row with a missing value was left out."));
}

#[test]
fn the_page_holds_the_test_that_was_asked_for() {
    let (folder, table) = (Folder::new(), data("precip"));
    folder
        .run(&["test", &table, "--model", "normal", "--draws", "99", "--report", "a.html", "--json"])
        .json();
    assert!(folder.read("a.html").contains("from 99 draws"));
}

#[test]
fn plots_are_saved_in_either_format() {
    let folder = Folder::with_saved_fit();
    folder.run(&[&FIT[..], &["--plots", "new/plots"]].concat()).success();
    assert!(folder.read("new/plots/density.svg").starts_with("<svg"));
    folder.run(&["report", "fit.json", "small.csv", "--plots", ".", "--plot-format", "png"]).success();
    assert!(fs::read(folder.path().join("influence.png")).unwrap().starts_with(b"\x89PNG"));
}

#[test]
fn json_lists_the_files() {
    let folder = Folder::with_saved_fit();
    let files =
        folder.run_line("report fit.json small.csv --out a.html --plots . --json").json()["files"].take();
    let mut listed: Vec<_> = files.as_array().unwrap().iter().map(|it| it.as_str().unwrap()).collect();
    listed.extend(["fit.json", "small.csv"]);
    listed.sort_by_key(|it| it.trim_start_matches("./"));
    assert_eq!(Vec::from_iter(listed.iter().map(|it| it.trim_start_matches("./"))), folder.names());
}

#[test]
fn a_graph_is_reported_at_once_or_from_its_file() {
    let (folder, table) = (Folder::new(), data("eustock_logret_pct"));
    folder.run(&["graph", &table, "--model", "gaussian", "--out", "g.json", "--report", "a.html"]).success();
    folder.run(&["report", "g.json", &table, "--out", "b.html"]).success();
    assert!(folder.read("a.html").contains("id=\"plot-network\""));
    assert_eq!(folder.read("a.html"), folder.read("b.html"));
}

#[test]
fn a_failed_report_changes_no_file() {
    let folder = Folder::with_saved_fit();
    folder.write("old.html", "old");
    let (before, other) = (folder.names(), data("faithful"));
    let fit_with = |flags: &[&str]| folder.run(&[&FIT[..], flags].concat());
    fit_with(&["--report", "small.csv"]).assert_failure(2, "would replace the input");
    fit_with(&["--report", "a", "--out", "./a"]).assert_failure(2, "name the same file");
    fit_with(&["--report", "none/a.html"]).assert_failure(2, "cannot write none/a.html");
    fit_with(&["--plots", "old.html"]).assert_failure(2, "needs a folder");
    fit_with(&["--plot-format", "png"]).assert_failure(2, "--plots");
    fit_with(&["--fix", "nothing=1", "--report", "old.html", "--plots", "new"]).assert_failure(2, "nothing");
    folder.run(&["report", "fit.json", "small.csv"]).assert_failure(2, "--out");
    folder.run(&["report", "fit.json", "small.csv", "--out", "fit.json"]).assert_failure(2, "would replace");
    folder.run(&["report", "fit.json", &other, "--out", "old.html"]).assert_failure(2, "no column `x`");
    assert_eq!((folder.names(), folder.read("old.html")), (before, "old".into()));
}

#[test]
fn a_network_is_reported_at_once_or_from_its_file() {
    let (folder, table) = (Folder::new(), data("student"));
    folder
        .run(&["train", &table, "--net", "experts", "--steps", "200", "--out", "n", "--report", "a.html"])
        .success();
    folder.run(&["report", "n", &table, "--out", "b.html"]).success();
    assert!(folder.read("a.html").contains("id=\"plot-loss\""));
    assert_eq!(folder.read("a.html"), folder.read("b.html"));
}
