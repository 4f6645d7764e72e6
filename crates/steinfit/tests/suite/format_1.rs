//! The files in tests/data stand for those on users' disks: add to them, and never rewrite them.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use serde_json::{Value, json};
use steinfit::{Error, Fit, Graph, Network, RowValues, Sampler, Saved, Table};

use crate::common::{assert_close, assert_contains, table};

pub fn path(name: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/data").join(name)
}

/// Each file's name, and what predictions.py says that it predicts at the first of its [`rows`].
pub fn files() -> BTreeMap<String, Vec<f64>> {
    serde_json::from_str(include_str!("../data/predictions.json")).unwrap()
}

pub fn rows(saved: &Saved) -> Table {
    match saved {
        Saved::Network(_) => table([("eruptions", &[3.0]), ("waiting", &[60.0])]),
        _ => Table::open(path("rows.csv")).unwrap(),
    }
}

pub fn predict(saved: &Saved) -> Result<RowValues, Error> {
    match saved {
        Saved::Fit(fit) => fit.predict(&rows(saved), false),
        Saved::Graph(graph) => graph.predict(&rows(saved), false),
        Saved::Network(network) => network.predict(&rows(saved), false, None),
        _ => unreachable!(),
    }
}

/// Three draws, by columns.
pub fn draw(saved: &Saved) -> Result<Vec<Vec<f64>>, Error> {
    let draws = match saved {
        Saved::Fit(fit) if fit.to_json().contains("\"covariates\": []") => fit.sample(3, 0, None),
        Saved::Fit(fit) => fit.sample(3, 0, Some(&table([("t", &[1.0])]))),
        Saved::Graph(graph) => graph.sample(3, 0),
        Saved::Network(network) => network.sample(3, 0, Sampler::Annealed),
        _ => unreachable!(),
    };
    Ok(draws?.columns)
}

#[test]
fn each_file_predicts_its_pinned_values_and_can_be_drawn_from() {
    for (name, expected) in files() {
        println!("{name}");
        let saved = Saved::load(path(&name)).unwrap();
        let columns = predict(&saved).unwrap().columns;
        assert_eq!(columns.len(), expected.len());
        // A graph 10⁷ from the origin keeps fewer digits.
        let tolerance = if name.contains("graph-gaussian") { 1e-7 } else { 1e-10 };
        columns
            .iter()
            .zip(expected)
            .for_each(|(column, expected)| assert_close(column[0], expected, tolerance));
        assert!(draw(&saved).unwrap().iter().all(|it| it.len() == 3 && it.iter().all(|it| it.is_finite())));
    }
}

/// The kernel, the weights and the scales must mean what they did when the standard errors were saved.
#[test]
fn the_saved_settings_rebuild_the_estimator() {
    let rows = Table::open(path("rows.csv")).unwrap();
    for name in
        ["ksd", "joint", "robust", "polygon", "degrees", "lat-lon", "simplex", "efficient", "mpf", "ratio"]
    {
        println!("{name}");
        let fit = Fit::load(path(&format!("format-1-{name}.json"))).unwrap();
        let influence = fit.influence(&rows, None).unwrap();
        // Its influence pools the folds' weights, which its standard errors keep apart.
        let tolerance = if name == "efficient" { 0.1 } else { 1e-5 };
        for (parameter, column) in fit.parameters().iter().zip(&influence.columns) {
            let std_error = column.iter().map(|it| it * it).sum::<f64>().sqrt() / fit.n();
            assert_close(std_error, parameter.std_error.unwrap(), tolerance);
        }
    }
}

#[test]
fn no_field_is_lost_on_opening() {
    fn is_within(part: &Value, whole: &Value) -> bool {
        match (part, whole) {
            (Value::Object(fields), _) => {
                fields.iter().all(|(key, it)| whole.get(key).is_some_and(|other| is_within(it, other)))
            }
            (Value::Array(a), Value::Array(b)) => {
                a.len() == b.len() && a.iter().zip(b).all(|(a, b)| is_within(a, b))
            }
            _ => part == whole,
        }
    }
    for name in files().into_keys() {
        let again = match Saved::load(path(&name)).unwrap() {
            Saved::Fit(fit) => fit.to_json(),
            Saved::Graph(graph) => graph.to_json(),
            _ => continue,
        };
        let [before, after] = [std::fs::read_to_string(path(&name)).unwrap(), again]
            .map(|it| serde_json::from_str(&it).unwrap());
        assert!(is_within(&before, &after), "{name}");
    }
}

#[test]
fn a_newer_format_is_refused_whatever_else_has_changed() {
    let file = tempfile::NamedTempFile::new().unwrap();
    for newer in [
        json!({"format": 3, "kind": "fit", "parameters": {"a": 1}}),
        json!({"kind": "graph", "edges": "elsewhere", "format": 3}),
        json!({"format": 3, "kind": {"network": 3}}),
        json!({"format": 2.5}),
    ] {
        let text = newer.to_string();
        let header = json!({"__metadata__": {"steinfit": text}}).to_string();
        let network = [&(header.len() as u64).to_le_bytes(), header.as_bytes()].concat();
        let mut refusals = vec![
            Fit::from_json(&text).err(),
            Graph::from_json(&text).err(),
            Network::from_bytes(&network).err(),
        ];
        for bytes in [text.as_bytes(), &network] {
            std::fs::write(&file, bytes).unwrap();
            refusals.push(Saved::load(&file).err());
        }
        for refusal in refusals {
            let Some(error @ Error::Input(_)) = refusal else { panic!("{text} gave {refusal:?}") };
            assert_contains(
                &error.to_string(),
                &[&format!("format {}", newer["format"]), "newer steinfit", "upgrade"],
            );
        }
    }
}
