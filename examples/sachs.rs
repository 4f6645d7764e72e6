//! The signalling network of 11 proteins in 7,466 cells (Sachs et al. 2005), against the accepted edges.
//!
//!     cargo run --release --example sachs

use std::error::Error;

use steinfit::{Edge, GraphModel, GraphOptions, Table};

fn main() -> Result<(), Box<dyn Error>> {
    let folder = concat!(env!("CARGO_MANIFEST_DIR"), "/data");
    let table = Table::open(format!("{folder}/sachs_log1p.csv"))?;
    let text = std::fs::read_to_string(format!("{folder}/sachs_consensus_edges.csv"))?;
    let accepted: Vec<(&str, &str)> = text.lines().skip(1).filter_map(|line| line.split_once(',')).collect();
    let is_accepted = |edge: &Edge| {
        accepted.contains(&(&edge.from, &edge.to)) || accepted.contains(&(&edge.to, &edge.from))
    };

    let count = accepted.len();
    println!(
        "{count} of the 55 pairs are accepted edges, so {count} chosen by chance would hold {:.1}.\n",
        (count * count) as f64 / 55.0
    );
    println!("{:<20}{:>8}{:>10}{:>28}", "model", "edges", "accepted", format!("among the {count} strongest"));
    for model in
        [GraphModel::Gaussian, GraphModel::TruncatedGaussian, GraphModel::SquareRoot, GraphModel::Gamma]
    {
        let mut edges = steinfit::graph(&table, &GraphOptions::new(model))?.edges().to_vec();
        edges.sort_by(|a, b| b.weight.abs().total_cmp(&a.weight.abs()));
        let among = |most: usize| edges.iter().take(most).filter(|edge| is_accepted(edge)).count();
        println!("{model:<20}{:>8}{:>10}{:>28}", edges.len(), among(edges.len()), among(count));
    }
    Ok(())
}
