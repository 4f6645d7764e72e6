//! How well the default selection recovers chains and random graphs, for each graph model.
//!
//!     cargo run --release --example graph_recovery [-- COLUMNS ROWS [cv]]

use std::collections::HashSet;
use std::f64::consts::TAU;

use rand::RngExt;
use steinfit::{Error, GraphModel, GraphOptions, Selection, Table};
use steinfit_examples::{Rng, mean, normal, replicate};

const REPLICATIONS: usize = 10;
const MOST_NEIGHBOURS: usize = 3;
const WARM_UP: usize = 20;
/// Metropolis sweeps between rows.
const SPACING: usize = 20;

/// log q is the sum of `own` over the nodes, given each one's degree, and of `edge` over the edges.
struct Law {
    title: &'static str,
    model: GraphModel,
    own: fn(f64, f64) -> f64,
    edge: fn(f64, f64) -> f64,
}

const LAWS: [Law; 7] = [
    Law {
        title: "gaussian, K = 0.3",
        model: GraphModel::Gaussian,
        own: |x, _| -x * x / 2.0,
        edge: |x, y| -0.3 * x * y,
    },
    Law {
        title: "truncated-gaussian, K = -0.3",
        model: GraphModel::TruncatedGaussian,
        own: |x, _| -x * x / 2.0,
        edge: |x, y| 0.3 * x * y,
    },
    Law {
        title: "truncated-gaussian, K = 0.3, eta = K·1",
        model: GraphModel::TruncatedGaussian,
        own: |x, degree| (1.0 + 0.3 * degree) * x - x * x / 2.0,
        edge: |x, y| -0.3 * x * y,
    },
    Law {
        title: "square-root, K = -0.3, eta = 0",
        model: GraphModel::SquareRoot,
        own: |x, _| -x,
        edge: |x, y| 0.6 * (x * y).sqrt(),
    },
    Law {
        title: "gamma, K = -0.3, eta = 0.5",
        model: GraphModel::Gamma,
        own: |x, _| 0.5 * x.ln() - x,
        edge: |x, y| 0.6 * (x * y).sqrt(),
    },
    Law {
        title: "torus, cos_diff = 0.6",
        model: GraphModel::Torus,
        own: |_, _| 0.0,
        edge: |x, y| 0.6 * (x - y).cos(),
    },
    Law { title: "ising, J = 0.3", model: GraphModel::Ising, own: |_, _| 0.0, edge: |x, y| 0.3 * x * y },
];

/// Each node's neighbours, in a chain or in a random graph with as many edges.
fn network(rng: &mut Rng, nodes: usize, is_chain: bool) -> Vec<Vec<usize>> {
    let (mut neighbours, mut edges) = (vec![Vec::new(); nodes], 0);
    while edges < nodes - 1 {
        let [j, k] = if is_chain { [edges, edges + 1] } else { [(); 2].map(|_| rng.random_range(0..nodes)) };
        if j != k
            && !neighbours[j].contains(&k)
            && neighbours[j].len().max(neighbours[k].len()) < MOST_NEIGHBOURS
        {
            neighbours[j].push(k);
            neighbours[k].push(j);
            edges += 1;
        }
    }
    neighbours
}

fn simulate(rng: &mut Rng, law: &Law, neighbours: &[Vec<usize>], rows: usize) -> Result<Table, Error> {
    let (mut x, mut columns) = (vec![1.0; neighbours.len()], vec![Vec::new(); neighbours.len()]);
    for row in 0..WARM_UP + rows {
        for node in (0..SPACING * x.len()).map(|turn| turn % neighbours.len()) {
            let trial = match law.model {
                GraphModel::Ising => [-1.0, 1.0][rng.random_range(0..2)],
                GraphModel::Torus => rng.random_range(0.0..TAU),
                GraphModel::Gaussian => x[node] + 2.0 * normal(rng),
                _ => (x[node] + 2.0 * normal(rng)).abs(),
            };
            let log_density = |value: f64| {
                let edges: f64 = neighbours[node].iter().map(|other| (law.edge)(value, x[*other])).sum();
                (law.own)(value, neighbours[node].len() as f64) + edges
            };
            if rng.random::<f64>().ln() < log_density(trial) - log_density(x[node]) {
                x[node] = trial;
            }
        }
        columns.iter_mut().zip(&x).filter(|_| row >= WARM_UP).for_each(|(column, x)| column.push(*x));
    }
    Table::from_columns(columns.into_iter().enumerate().map(|(node, column)| (node.to_string(), column)))
}

fn main() -> Result<(), Error> {
    let arguments: Vec<String> = std::env::args().skip(1).collect();
    let number =
        |place: usize, default| arguments.get(place).map_or(default, |it| it.parse().expect("a count"));
    let (nodes, rows): (usize, usize) = (number(0, 50), number(1, 2000));
    let selection = arguments.get(2).map_or(Ok(Selection::Ebic), |it| it.parse())?;
    println!(
        "F1 of the edges, p = {nodes}, n = {rows}: the mean of {REPLICATIONS} replications, and the worst"
    );
    println!("{:<40}{:>16}{:>16}", "", "chain", "random");
    for law in &LAWS {
        print!("{:<40}", law.title);
        for is_chain in [true, false] {
            let trial = |rng: &mut Rng| {
                let neighbours = network(rng, nodes, is_chain);
                let table = simulate(rng, law, &neighbours, rows)?;
                let graph = steinfit::graph(&table, &GraphOptions::new(law.model).select(selection))?;
                let ends = |(node, others): (usize, &Vec<usize>)| {
                    others.iter().map(|it| [node, *it].map(|it| it.to_string())).collect::<Vec<_>>()
                };
                let truth: HashSet<[String; 2]> = neighbours.iter().enumerate().flat_map(ends).collect();
                let found = graph
                    .edges()
                    .iter()
                    .filter(|it| truth.contains(&[it.from.clone(), it.to.clone()]))
                    .count();
                Ok(2.0 * found as f64 / (graph.edges().len() + nodes - 1) as f64)
            };
            let scores: Vec<f64> =
                replicate(REPLICATIONS, 0, trial).into_iter().collect::<Result<_, Error>>()?;
            print!("{:>9.3} ({:.2})", mean(&scores).value, scores.iter().copied().fold(1.0, f64::min));
        }
        println!();
    }
    Ok(())
}
