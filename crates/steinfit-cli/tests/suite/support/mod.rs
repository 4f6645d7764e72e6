//! Every command, by every method, on every domain, works or is refused with an alternative.
//!
//! docs/support.md is made from the outcomes. `STEINFIT_REWRITE=1` rewrites it.

mod domains;
mod page;

use std::{env, fs};

use rayon::prelude::*;

use crate::common::{Folder, in_parallel, root};
use domains::{DOMAINS, Domain, ROWS, SQUARE};
use page::{Cell, Page, Refusal, Row};

const METHODS: [&str; 8] = ["sm", "ksd", "efficient", "mle", "cd", "mpf", "pseudo", "ratio"];

/// Each with the domain of a table that suits it.
const GRAPHS: [(&str, &str); 6] = [
    ("gaussian", "`real`"),
    ("truncated-gaussian", "`positive`"),
    ("square-root", "`positive`"),
    ("gamma", "`positive`"),
    ("torus", "`torus`"),
    ("ising", "`binary`"),
];

const NETWORKS: [&str; 5] = ["score", "energy", "energy --loss sliced", "energy --loss exact", "experts"];

/// The title and the line of each command that takes a saved result.
const SAVED_COMMANDS: [(&str, &str); 6] = [
    ("test --saved", "test data.csv --saved saved --draws 99"),
    ("sample", "sample saved -n 150"),
    ("predict", "predict saved data.csv"),
    ("predict --normalize", "predict saved data.csv --normalize"),
    ("influence", "influence saved data.csv"),
    ("report", "report saved data.csv --out report.html"),
];

fn folder_for(domain: &Domain) -> Folder {
    let folder = Folder::new();
    folder.write("data.csv", &domain.table());
    folder.write("square.csv", SQUARE);
    folder
}

/// `None` is a result, with no number missing from its estimates or rows.
fn refusal(folder: &Folder, line: &str) -> Option<Refusal> {
    let outcome = folder.run_line(&format!("{line} --json --quiet --threads 1"));
    // These have no --domain, so valid rows from another can leave them without an estimate.
    let takes_any_rows = line.starts_with("graph") || line.starts_with("train");
    if outcome.status == Some(2) || (outcome.status == Some(3) && takes_any_rows) {
        assert_eq!(outcome.stdout, "", "{line}");
        return Some(Refusal::new(line, outcome.status.unwrap(), &outcome.stderr));
    }
    assert_eq!(outcome.status, Some(0), "{line}\n{}", outcome.stderr);
    let result = outcome.json();
    if let Some(rows) = result["rows"].as_array() {
        let is_whole = |row: &serde_json::Value| row.as_object().unwrap().values().all(|it| it.is_number());
        assert!(rows.len() == ROWS && rows.iter().all(is_whole), "{line}: {result}");
    } else if result["kind"] == "fit" {
        let mut parameters = result["parameters"].as_array().unwrap().iter();
        assert!(
            parameters.all(|it| it["estimate"].is_number() && it["std_error"].is_number()),
            "{line}: {result}"
        );
    }
    None
}

fn graph_line(model: &str) -> String {
    format!("graph data.csv --model {model} --path 5 --out saved.json")
}

fn train_line(network: &str) -> String {
    let size = if network == "experts" { "--steps 300" } else { "--steps 20 --width 8" };
    format!("train data.csv --net {network} {size} --out saved")
}

fn method_cell(domain: &Domain, method: &str) -> Cell {
    let (folder, job) = (folder_for(domain), format!("data.csv {} --method {method}", domain.model));
    let of_test = refusal(&folder, &format!("test {job} --draws 99"));
    if let Some(of_fit) = refusal(&folder, &format!("fit {job} --out saved")) {
        assert_eq!(of_test.as_ref(), Some(&of_fit));
        return Cell::Refused(of_fit);
    }
    let of_saved = SAVED_COMMANDS.map(|(title, line)| (title, refusal(&folder, line)));
    let all = [("test", of_test)].into_iter().chain(of_saved);
    Cell::WorksBut(all.filter_map(|(title, refusal)| Some((title, refusal?))).collect())
}

/// A row for each domain.
fn by_domain(columns: &[&str], cell: impl Fn(&Domain, &str) -> Cell + Sync) -> Vec<Row> {
    let row =
        |domain: &Domain| (domain.title.into(), columns.par_iter().map(|it| cell(domain, it)).collect());
    DOMAINS.par_iter().map(row).collect()
}

/// What can be done with the result of `line`, on the domain with this title.
fn saved_row(title: String, line: &str, domain: &str) -> Row {
    let folder = folder_for(DOMAINS.iter().find(|it| it.title == domain).unwrap());
    assert_eq!(refusal(&folder, line), None);
    fs::rename(folder.path().join(line.rsplit(' ').next().unwrap()), folder.path().join("saved")).unwrap();
    (title, SAVED_COMMANDS.iter().map(|(_, line)| refusal(&folder, line).into()).collect())
}

fn made_page() -> String {
    let mut page = Page::new();
    page.table(
        "Fits",
        "A cell stands for `fit` and `test`, and then for `test --saved`, `sample`, `predict`, `predict --normalize`,\n\
         `influence` and `report` on the saved fit. A row without a number of columns has one or two dimensions, or\n\
         few states. In the other rows, `mle`, `sample` and `--normalize` use particles.",
        ("`--domain`, `--method`", &METHODS),
        by_domain(&METHODS, method_cell),
    );

    let (models, kinds) = (GRAPHS.map(|it| it.0), ["score", "energy", "experts"]);
    let columns = [&models[..], &kinds].concat();
    page.table(
        "Graphs and networks",
        "`graph --model` and `train --net` take no domain. A graph checks the rows against its own model's, and a\n\
         network takes every column as continuous and unbounded. So ✓ means that the rows are accepted, and not that\n\
         the model suits them: draws from a `gaussian` graph or a network need not lie in the rows' domain.\n\
         The cells of `torus` and `experts` depend on the values too.",
        ("Rows from", &columns),
        by_domain(&columns, |domain, name| {
            let line = if models.contains(&name) { graph_line(name) } else { train_line(name) };
            refusal(&folder_for(domain), &line).into()
        }),
    );

    let graphs = GRAPHS.map(|(model, domain)| (format!("graph `{model}`"), graph_line(model), domain));
    let networks = NETWORKS.map(|network| (format!("network `{network}`"), train_line(network), "`real`"));
    let saved = [&graphs[..], &networks].concat();
    page.table(
        "Saved graphs and networks",
        "A network of the kind `score` has no density.",
        ("Saved", &SAVED_COMMANDS.map(|it| it.0)),
        saved.into_par_iter().map(|(title, line, domain)| saved_row(title, &line, domain)).collect(),
    );
    page.finish()
}

#[test]
fn the_page_says_what_works_and_every_refusal_has_an_alternative() {
    let (path, made) = (root().join("docs/support.md"), in_parallel(made_page));
    if env::var_os("STEINFIT_REWRITE").is_some() {
        fs::write(&path, &made).unwrap();
    }
    let kept = fs::read_to_string(path).unwrap();
    let difference = made.lines().zip(kept.lines()).find(|(made, kept)| made != kept);
    assert!(made == kept, "docs/support.md is out of date; STEINFIT_REWRITE=1 rewrites it\n{difference:#?}");
}
