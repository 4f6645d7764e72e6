//! The report of a trained network.

use steinfit::api::{Data, Variables};
use steinfit::{Error, Network, Sampler, Table};

use crate::overlay::with_draws;
use crate::page::{Block, Section, excuse, printed_facts, subject, unavailable};
use crate::plots::{curves, draws, field, filters};
use crate::{Plot, Report};

impl Report {
    /// The report of a network, with its draws against `table`. It fails only if the table lacks its columns.
    pub fn of_network(network: &Network, table: &Table, seed: u64) -> Result<Self, Error> {
        let data = Variables::on_the_whole_space(network.columns()).read(table, seed)?;
        let count = if data.columns.len() <= 20 { 2000 } else { 500 };
        let plots = with_draws(network.sample(count, seed, Sampler::Annealed), None, |draws| {
            let mut plots = draws::plots(&data, draws);
            plots.extend(draws.filter(|_| data.columns.len() > 1).map(|it| draws::side_by_side(&data, it)));
            plots
        });
        let field = score_field(network, &data).map_or_else(
            |error| Block::Text(excuse("the score is not drawn, because ", &error)),
            Block::Plot,
        );
        let sections = vec![
            Section::new("Model", [Block::Facts(printed_facts(&network.to_string()))]),
            Section::of_warnings(network.warnings()),
            Section::of_plots("Draws", plots),
            Section::new("Score", [field]),
            Section::of_plots("Filters", filters::plot(&data, &network.filters())),
            Section::of_plots("Training", [curves::loss_curve(&network.loss_curve())]),
        ];
        Ok(Self { title: format!("Learned density of {}", subject(network.columns())), sections })
    }
}

fn score_field(network: &Network, data: &Data) -> Result<Plot, Error> {
    field::plot(data, |points| {
        let mut columns =
            network.predict(&Table::from_columns(data.columns.iter().zip(points))?, false, None)?.columns;
        if columns.iter().flatten().any(|it| it.is_nan()) {
            let reason =
                "the columns are linearly dependent, and the network has a score only where they agree";
            return Err(unavailable(reason));
        }
        // Any log density comes before the scores.
        Ok(columns.split_off(columns.len() - data.columns.len()))
    })
}
