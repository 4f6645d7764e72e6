//! The report of a graphical model.

use steinfit::api::GraphOutline;
use steinfit::{Edge, Error, Graph, Table};

use crate::overlay::{draw_count, with_draws};
use crate::page::{Block, Section, subject};
use crate::plots::{curves, draws, edges, strengths};
use crate::{Plot, Report};

impl Report {
    /// The report of a graph, with its draws against `table`. It fails only if the table does not suit the graph.
    pub fn of_graph(graph: &Graph, table: &Table, seed: u64) -> Result<Self, Error> {
        let GraphOutline { facts, variables } = GraphOutline::of(graph);
        let data = variables.read(table, seed)?;
        let strongest = GraphOutline::strongest_edges(graph);
        let draws = draw_count(&data, graph.warnings()).and_then(|count| graph.sample(count, seed));
        let table_of = |(titles, rows): (_, Vec<_>)| {
            (!rows.is_empty()).then_some(Block::Table { titles, rows, names: 2 })
        };
        let [edge_table, differences] = GraphOutline::tables(graph).map(table_of);
        let sections = vec![
            Section::new("Model", [Block::Facts(facts)]),
            Section::of_warnings(graph.warnings()),
            Section::of_plots("Network", network_plots(graph, &strongest)),
            Section::of_plots("Penalty", curves::penalty_path(graph.path(), graph.selection())),
            Section::new("Edges", edge_table),
            Section::new("Differences between groups", differences),
            Section::of_plots("Draws", with_draws(draws, None, |draws| draws::plots(&data, draws))),
        ];
        Ok(Self { title: format!("Graph of {}", subject(graph.columns())), sections })
    }
}

fn network_plots(graph: &Graph, strongest: &[&Edge]) -> Vec<Plot> {
    let discoveries = GraphOutline::discoveries(graph);
    let found = discoveries.as_ref().map_or(strongest, |it| &it.0);
    let mut plot = edges::plot(graph.columns(), found);
    if let Some((_, rate)) = discoveries {
        plot.caption += &format!(" A pair counts as an edge if its adjusted p-value is below {rate}.");
    }
    [Some(plot), strengths::of_nodes(graph.columns(), found), strengths::of_edges(found)]
        .into_iter()
        .flatten()
        .collect()
}
