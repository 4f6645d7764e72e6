//! The report of a graphical model.

use steinfit::api::{GraphOutline, show_p_value};
use steinfit::{Edge, Error, Graph, Table};

use crate::overlay::{draw_count, with_draws};
use crate::page::{Block, Section, subject};
use crate::plots::{curves, draws, edges};
use crate::{Plot, Report};

impl Report {
    /// The report of a graph, with its draws against `table`. It fails only if the table does not suit the graph.
    pub fn of_graph(graph: &Graph, table: &Table, seed: u64) -> Result<Self, Error> {
        let GraphOutline { facts, variables } = GraphOutline::of(graph);
        let data = variables.read(table, seed)?;
        let strongest = GraphOutline::strongest_edges(graph);
        let draws = draw_count(&data, graph.warnings()).and_then(|count| graph.sample(count, seed));
        let sections = vec![
            Section::new("Model", [Block::Facts(facts)]),
            Section::of_warnings(graph.warnings()),
            Section::of_plots("Network", [network_plot(graph, &strongest)]),
            Section::of_plots("Penalty", curves::penalty_path(graph.path(), graph.selection())),
            Section::new("Edges", (!strongest.is_empty()).then(|| edge_table(&strongest))),
            Section::of_plots("Draws", with_draws(draws, None, |draws| draws::plots(&data, draws))),
        ];
        Ok(Self { title: format!("Graph of {}", subject(graph.columns())), sections })
    }
}

fn network_plot(graph: &Graph, strongest: &[&Edge]) -> Plot {
    let Some((found, rate)) = GraphOutline::discoveries(graph) else {
        return edges::plot(graph.columns(), strongest);
    };
    let mut plot = edges::plot(graph.columns(), &found);
    plot.caption += &format!(" A pair counts as an edge if its adjusted p-value is below {rate}.");
    plot
}

fn edge_table(edges: &[&Edge]) -> Block {
    let row = |edge: &&Edge| {
        let [p_value, adjusted] =
            [edge.p_value, edge.adjusted_p_value].map(|it| it.map(show_p_value).unwrap_or_default());
        vec![edge.from.clone(), edge.to.clone(), format!("{:.4}", edge.weight), p_value, adjusted]
    };
    let titles = ["From", "To", "Weight", "p-value", "Adjusted"].map(String::from).into();
    Block::Table { titles, rows: edges.iter().map(row).collect(), names: 2 }
}
