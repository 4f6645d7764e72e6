//! Saved graphs: reading them, and their densities and draws against those of the same model in `fit`.

use serde_json::{Value, json};
use steinfit::{Error, Graph, GraphModel, GraphOptions};

use crate::common::{Textbook, assert_close, data, fit, map, zip};
use crate::graph_common::{MODELS, chain, codes, graph, held_at, named};

fn edited(graph: &Graph, edit: impl FnOnce(&mut Value)) -> Result<Graph, Error> {
    let mut value: Value = serde_json::from_str(&graph.to_json()).unwrap();
    edit(&mut value);
    Graph::from_json(&value.to_string())
}

/// A complete graph of positive or real columns, with these values of η and then of K, by rows.
fn with_values(model: GraphModel, columns: usize, values: &[f64]) -> Graph {
    let fitted = graph(&named(&chain(model, columns, 100, 0), &[]), &GraphOptions::new(model).lambda(0.0));
    edited(&fitted, |it| {
        values.iter().enumerate().for_each(|(k, value)| it["parameters"][k]["estimate"] = json!(value))
    })
    .unwrap()
}

#[test]
fn predictions_are_those_of_the_model_at_the_same_values() {
    for model in MODELS {
        let table = named(&chain(model, 4, 200, 1), &[]);
        let graph = Graph::from_json(&graph(&table, &GraphOptions::new(model)).to_json()).unwrap();
        let (actual, expected) = (
            graph.predict(&table, false).unwrap(),
            fit(&table, &held_at(&graph)).predict(&table, false).unwrap(),
        );
        assert_eq!(actual.names, expected.names);
        assert!(
            zip(&actual.columns.concat(), &expected.columns.concat(), |a, b| (a - b).abs())
                .iter()
                .all(|gap| *gap < 1e-9)
        );
    }
}

#[test]
fn a_gaussian_graph_is_normalised_even_far_from_zero() {
    let x = chain(GraphModel::Gaussian, 2, 100, 2);
    let (table, options) = (named(&x, &[]), GraphOptions::new(GraphModel::Gaussian).lambda(0.1));
    let expected = fit(&table, &held_at(&graph(&table, &options))).predict(&table, true).unwrap();
    for shift in [0.0, 1e8] {
        let table = named(&[map(&x[0], |x| x + shift), x[1].clone()], &[]);
        let actual = graph(&table, &options).predict(&table, true).unwrap();
        actual.columns[0].iter().zip(&expected.columns[0]).for_each(|(a, b)| assert_close(*a, *b, 1e-5));
    }
}

/// Two columns are integrated. With no edges, each further pair adds its own constant.
#[test]
fn any_graph_is_normalised_in_any_dimension() {
    for model in MODELS {
        let (x, options) = (chain(model, 2, 300, 5), GraphOptions::new(model).lambda(1e6));
        let log_density = |columns: &[Vec<f64>]| {
            graph(&named(columns, &[]), &options).predict(&named(columns, &[]), true).unwrap().columns[0][0]
        };
        let pairs = if model == GraphModel::Ising { 11 } else { 2 };
        let turned = |pair: usize| {
            x.iter().map(move |column| [&column[..1], &column[1 + pair..], &column[1..1 + pair]].concat())
        };
        let all: Vec<Vec<f64>> = (0..pairs).flat_map(turned).collect();
        assert!((log_density(&all) - pairs as f64 * log_density(&x)).abs() < 0.04, "{model}");

        let table = named(&chain(model, 4, 400, 6), &[]);
        let graph = graph(&table, &GraphOptions::new(model).lambda(0.05));
        let [ours, of_formula] =
            [graph.predict(&table, true), fit(&table, &held_at(&graph)).predict(&table, true)];
        assert!((ours.unwrap().columns[0][0] - of_formula.unwrap().columns[0][0]).abs() < 0.06, "{model}");
    }
}

#[test]
fn draws_have_the_moments_of_exact_draws() {
    const DRAWS: usize = 20_000;
    let fitted = |model| graph(&named(&chain(model, 2, 500, 3), &[]), &GraphOptions::new(model).lambda(0.01));
    let with_pole = with_values(GraphModel::Gamma, 2, &[-0.7, 0.3, 1.0, -0.5, 2.0]);
    let at_edge = with_values(GraphModel::TruncatedGaussian, 2, &[-3.0, 0.0, 1.0, 1.5, 1.0]);
    for graph in MODELS.map(fitted).into_iter().chain([with_pole, at_edge]) {
        let ours = graph.sample(DRAWS, 1).unwrap();
        assert!(
            ours.warnings.is_empty() && ours.diagnostics.is_none() == (graph.model() == GraphModel::Gaussian)
        );
        let exact = steinfit::sample(&held_at(&graph).columns(["x1", "x2"]), DRAWS, None).unwrap();
        let statistics: [fn(f64, f64) -> f64; 4] =
            [|a, _| a.sin(), |_, b| b.cos(), |a, b| (a - b).cos(), |a, b| (a + b).sin()];
        for statistic in statistics {
            let [a, b] =
                [&ours, &exact].map(|it| Textbook::mean(&zip(&it.columns[0], &it.columns[1], statistic)));
            // Spacing leaves the chains' draws worth at least half as many independent ones.
            assert!((a.estimate - b.estimate).abs() < 4.0 * 3f64.sqrt() * b.std_error(), "{graph}");
        }
    }
}

#[test]
fn a_graph_that_is_not_a_density_is_warned_of_and_not_sampled() {
    let proteins = graph(&data("sachs_log1p"), &GraphOptions::new(GraphModel::Gamma));
    assert!(codes(&proteins).contains(&"not-normalizable"));
    // No two columns rise together, but all three do.
    let three = [0.0, 0.0, 0.0, 1.0, -0.6, -0.6, 1.0, -0.6, 1.0];
    for graph in [
        proteins,
        with_values(GraphModel::Gaussian, 2, &[0.0, 0.0, 1.0, 1.5, 1.0]),
        with_values(GraphModel::TruncatedGaussian, 2, &[0.0, 0.0, -1.0, 0.1, 1.0]),
        with_values(GraphModel::SquareRoot, 3, &three),
    ] {
        assert!(
            matches!(graph.sample(5, 0), Err(it @ Error::Estimation(_)) if it.to_string().contains("not a density"))
        );
    }
}

#[test]
fn a_damaged_graph_is_refused() {
    let graph =
        graph(&named(&chain(GraphModel::Ising, 4, 300, 4), &[]), &GraphOptions::new(GraphModel::Ising));
    for (place, value) in [
        ("/model", json!("gaussian")),
        ("/domain", json!("torus")),
        ("/levels", json!([])),
        ("/columns/1", json!("x1")),
        ("/edges/0/to", json!("x1")),
        ("/edges", json!([])),
        ("/path", json!([])),
        ("/parameters/0/name", json!("h[9]")),
        ("/parameters/4/estimate", json!(null)),
        ("/settings/origin", json!([1.0])),
    ] {
        assert!(
            matches!(edited(&graph, |it| *it.pointer_mut(place).unwrap() = value), Err(Error::Input(_))),
            "{place}"
        );
    }
}
