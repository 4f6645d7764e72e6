//! Data and helpers for the tests of graphs.

use rand::{RngExt, SeedableRng};
use rand_chacha::ChaCha8Rng;
use rand_distr::StandardNormal;
use steinfit::{Graph, GraphModel, GraphOptions, Method, Options, Table};

pub const MODELS: [GraphModel; 6] = [
    GraphModel::Gaussian,
    GraphModel::TruncatedGaussian,
    GraphModel::SquareRoot,
    GraphModel::Gamma,
    GraphModel::Torus,
    GraphModel::Ising,
];

/// Columns in the model's domain, each of which depends on the others only through its neighbours in order.
pub fn chain(model: GraphModel, columns: usize, rows: usize, seed: u64) -> Vec<Vec<f64>> {
    let mut random = ChaCha8Rng::seed_from_u64(seed);
    let mut all: Vec<Vec<f64>> = Vec::new();
    for _ in 0..columns {
        let mut draw = |row: usize| {
            let (before, z) = (all.last().map(|it| it[row]), random.sample::<f64, _>(StandardNormal));
            match model {
                GraphModel::Gaussian => 0.6 * before.unwrap_or(0.0) + 1.0 + z,
                GraphModel::TruncatedGaussian => (0.6 * before.unwrap_or(2.0) + 1.0 + z).abs(),
                GraphModel::Torus => {
                    (before.unwrap_or(3.0 * z) + 0.4 + 1.3 * z).rem_euclid(std::f64::consts::TAU)
                }
                GraphModel::Ising => (0.6 * before.unwrap_or(0.0) + 0.1 + z).signum(),
                _ => (0.6 * before.unwrap_or(6.0).sqrt() + 1.2 + 0.7 * z).powi(2),
            }
        };
        all.push((0..rows).map(&mut draw).collect());
    }
    all
}

/// The columns are `x1`, `x2`, and so on, and then the others.
pub fn named(columns: &[Vec<f64>], others: &[(&str, &[f64])]) -> Table {
    let nodes = columns.iter().enumerate().map(|(index, column)| (format!("x{}", index + 1), column.clone()));
    Table::from_columns(nodes.chain(others.iter().map(|(name, values)| (name.to_string(), values.to_vec()))))
        .unwrap()
}

/// The same density as a model of `fit`, which shares no code with graphs.
pub fn as_model(model: GraphModel) -> Options {
    let with_precision = |domain: &str, log_density: &str| {
        Options::model_source(format!(
            "x: {domain}[d]\nparam eta: vector[d] = 0\nparam K: symmetric[d] = 0\nlog_density = {log_density}"
        ))
        .method(Method::Sm)
    };
    match model {
        GraphModel::Gaussian => with_precision("real", "dot(eta, x) - quad(K, x) / 2"),
        GraphModel::TruncatedGaussian => with_precision("positive", "dot(eta, x) - quad(K, x) / 2"),
        GraphModel::SquareRoot => with_precision("positive", "2 * dot(eta, sqrt(x)) - quad(K, sqrt(x))"),
        GraphModel::Gamma => with_precision("positive", "dot(eta, log(x)) - quad(K, sqrt(x))"),
        GraphModel::Torus => Options::model("torus-graph").method(Method::Sm),
        _ => Options::model("ising").method(Method::Pseudo),
    }
}

/// That model, held at a graph's estimates.
pub fn held_at(graph: &Graph) -> Options {
    let names: &[&str] = match graph.model() {
        GraphModel::Torus => &["cos_own", "sin_own", "cos_diff", "sin_diff", "cos_sum", "sin_sum"],
        GraphModel::Ising => &["h", "J"],
        _ => &["eta", "K"],
    };
    let zero = names.iter().fold(as_model(graph.model()), |options, name| options.fix(*name, 0.0));
    graph.parameters().iter().fold(zero, |options, it| options.fix(&it.name, it.estimate))
}

#[track_caller]
pub fn graph(table: &Table, options: &GraphOptions) -> Graph {
    steinfit::graph(table, options).unwrap()
}

pub fn estimate(graph: &Graph, name: &str) -> f64 {
    graph.parameters().iter().find(|it| it.name == name).map_or(0.0, |it| it.estimate)
}

pub fn pairs(graph: &Graph) -> Vec<[usize; 2]> {
    let place = |name: &String| graph.columns().iter().position(|it| it == name).unwrap();
    graph.edges().iter().map(|edge| [place(&edge.from), place(&edge.to)]).collect()
}

pub fn codes(graph: &Graph) -> Vec<&str> {
    graph.warnings().iter().map(|it| it.code.as_str()).collect()
}
