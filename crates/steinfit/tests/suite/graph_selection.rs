//! The penalty path, and the step that is chosen on it.

use std::ops::ControlFlow;

use steinfit::{Error, Graph, GraphModel, GraphOptions, Selection};

use crate::common::{assert_close, covariance, data, zip};
use crate::graph_common::{MODELS, chain, codes, graph, named, pairs};

/// Against the chain through the columns in order.
fn f1(graph: &Graph) -> f64 {
    let found = pairs(graph).iter().filter(|[j, k]| k - j == 1).count();
    2.0 * found as f64 / (graph.edges().len() + graph.columns().len() - 1) as f64
}

#[test]
fn both_criteria_recover_a_chain_under_every_model() {
    for model in MODELS {
        let table = named(&chain(model, 14, 1000, 1), &[]);
        for selection in [Selection::Ebic, Selection::Cv] {
            let graph = graph(&table, &GraphOptions::new(model).select(selection).path(20));
            assert!(f1(&graph) >= 0.9 && graph.selection() == Some(selection), "{graph}");
        }
    }
}

#[test]
fn a_chain_is_recovered_from_fewer_rows_than_columns() {
    let graph = graph(
        &named(&chain(GraphModel::Gaussian, 130, 120, 2), &[]),
        &GraphOptions::new(GraphModel::Gaussian),
    );
    assert!(f1(&graph) >= 0.9 && graph.path().len() < 50, "{graph}");
}

#[test]
fn independent_columns_have_no_edge() {
    for model in MODELS {
        let columns: Vec<Vec<f64>> = (0..10).map(|seed| chain(model, 1, 400, seed).remove(0)).collect();
        assert_eq!(graph(&named(&columns, &[]), &GraphOptions::new(model)).edges(), []);
    }
}

#[test]
fn two_columns_that_are_very_alike_do_not_hide_weaker_edges() {
    let (mut x, pair) = (chain(GraphModel::Gaussian, 20, 150, 3), chain(GraphModel::Gaussian, 2, 150, 4));
    x.extend([pair[0].clone(), zip(&pair[0], &pair[1], |a, b| a + 0.15 * b)]);
    let graph = graph(&named(&x, &[]), &GraphOptions::new(GraphModel::Gaussian));
    assert!(pairs(&graph).iter().filter(|[j, k]| k - j == 1).count() >= 18, "{graph}");
}

#[test]
fn the_path_runs_from_the_empty_graph_to_a_hundredth_of_its_penalty() {
    let (x, options) = (chain(GraphModel::Gaussian, 8, 200, 5), GraphOptions::new(GraphModel::Gaussian));
    let correlation = |j: usize, k: usize| {
        covariance(&x[j], &x[k]) / (covariance(&x[j], &x[j]) * covariance(&x[k], &x[k])).sqrt()
    };
    let largest = (0..8).flat_map(|k| (0..k).map(move |j| correlation(j, k).abs())).fold(0.0, f64::max);
    let whole = graph(&named(&x, &[]), &options.clone().path(11));
    let path = whole.path();
    assert_eq!((path.len(), path[0].edges), (11, 0));
    assert_close(path[0].lambda, largest, 1e-9);
    assert_close(path[10].lambda, largest / 100.0, 1e-9);
    let chosen = path.iter().find(|step| step.chosen).unwrap();
    assert!(path.iter().all(|step| step.criterion.is_none_or(|it| it >= chosen.criterion.unwrap())));
    for step in path {
        assert_eq!(graph(&named(&x, &[]), &options.clone().lambda(step.lambda)).edges().len(), step.edges);
    }
}

#[test]
fn a_nearly_complete_graph_names_a_penalty_that_gives_a_sparse_one() {
    let (proteins, options) = (data("sachs_log1p"), GraphOptions::new(GraphModel::Gaussian));
    let printed = graph(&proteins, &options).to_string();
    let advice: Vec<&str> = printed.split_once("a lambda of ").unwrap().1.split_whitespace().collect();
    let edges = graph(&proteins, &options.lambda(advice[0].parse().unwrap())).edges().len();
    assert!(edges <= 22 && edges.to_string() == advice[3], "{printed}");
}

#[test]
fn clusters_keep_copied_rows_from_making_edges() {
    let copied = |column: Vec<f64>| column.repeat(30);
    let columns: Vec<Vec<f64>> =
        (0..8).map(|seed| copied(chain(GraphModel::Gaussian, 1, 200, seed).remove(0))).collect();
    let table = named(&columns, &[("g", &copied((0..200).map(f64::from).collect()))]);
    for selection in [Selection::Ebic, Selection::Cv] {
        let options = GraphOptions::new(GraphModel::Gaussian)
            .select(selection)
            .columns((1..=8).map(|k| format!("x{k}")));
        assert!(graph(&table, &options).edges().len() > 10);
        assert!(graph(&table, &options.cluster("g")).edges().len() <= 2);
    }
}

#[test]
fn a_loss_without_a_minimum_ends_the_path_or_fails() {
    let table = named(&chain(GraphModel::Gaussian, 16, 10, 6), &[]);
    let options = GraphOptions::new(GraphModel::Gaussian).multiplier(1.0);
    let short = graph(&table, &options.clone().path(50));
    assert!(short.path().len() < 50 && codes(&short).contains(&"path"), "{short}");
    assert!(
        matches!(steinfit::graph(&table, &options.lambda(1e-3)), Err(it @ Error::Estimation(_)) if it.to_string().contains(".multiplier("))
    );
}

#[test]
fn the_progress_callback_can_stop_a_path() {
    let options = GraphOptions::new(GraphModel::Gaussian).progress(|it| {
        if it.stage == "reading" { ControlFlow::Continue(()) } else { ControlFlow::Break(()) }
    });
    assert!(matches!(
        steinfit::graph(&named(&chain(GraphModel::Gaussian, 5, 50, 7), &[]), &options),
        Err(Error::Interrupted)
    ));
}
