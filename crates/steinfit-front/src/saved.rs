//! What can be asked of a saved result of any kind.

use steinfit::{Draws, Error, Fit, Message, Sampler, Saved, Setting, Table};
use steinfit_report::Report;

/// For what only a fit can do.
pub fn as_fit(saved: &Saved) -> Result<&Fit, Error> {
    let (kind, others) = match saved {
        Saved::Fit(fit) => return Ok(fit),
        Saved::Graph(_) => ("graph", Message::from(", or fit its model with ") + Setting::Job.to("fit")),
        _ => ("network", Message::default()),
    };
    let refusal = format!(
        "this is a saved {kind}, not a fit, so it has no estimating equation for a test or for influence; \
         use `report` to check it"
    );
    Err(Error::Input(Message::from(refusal) + others))
}

/// `at` is for a fit, and `sampler` for a network.
pub fn sample(
    saved: &Saved,
    count: usize,
    seed: u64,
    at: Option<&Table>,
    sampler: Option<Sampler>,
) -> Result<Draws, Error> {
    match saved {
        Saved::Graph(_) | Saved::Network(_) if at.is_some() => Err(Error::Input(
            Message::from(Setting::At) + " gives covariates, but the model has none; leave it out",
        )),
        Saved::Network(network) => network.sample(count, seed, sampler.unwrap_or(Sampler::Annealed)),
        _ if sampler.is_some() => {
            Err(Error::Input(Message::from(Setting::Sampler) + " needs a saved network; leave it out"))
        }
        Saved::Graph(graph) => graph.sample(count, seed),
        other => as_fit(other)?.sample(count, seed, at),
    }
}

/// The report on how it suits this table.
pub fn report(saved: &Saved, table: &Table, seed: u64) -> Result<Report, Error> {
    match saved {
        Saved::Network(network) => Report::of_network(network, table, seed),
        Saved::Graph(graph) => Report::of_graph(graph, table, seed),
        other => Report::of_fit(as_fit(other)?, table, None, seed),
    }
}
