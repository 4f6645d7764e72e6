//! The commands. Each file holds one's flags and carries it out.

mod compare;
mod derive;
mod fit;
mod graph;
mod influence;
mod models;
mod predict;
mod report;
mod sample;
mod test;
mod train;

use clap::Subcommand;
use steinfit::Error;

use crate::console::Console;

#[derive(Subcommand)]
pub enum Command {
    /// Fit a model, and print its estimates with standard errors and intervals
    Fit(Box<fit::Arguments>),
    /// Fit a model, or take a saved fit, and test whether the data could have come from it
    Test(Box<test::Arguments>),
    /// Find a sparse graphical model, and print its edges
    Graph(Box<graph::Arguments>),
    /// Learn a density or its score with a network, for data that no formula describes
    Train(train::Arguments),
    /// Draw from a saved fit, graph or network, or from a model with every parameter fixed
    Sample(Box<sample::Arguments>),
    /// Give each row's log density and score under a saved result, or a fit's mean and quantiles
    Predict(predict::Arguments),
    /// Rank saved fits of the same rows, or test nested ones against each other
    Compare(compare::Arguments),
    /// Give functions of a saved fit's parameters, with intervals and a joint test
    Derive(derive::Arguments),
    /// Give each row's influence on each estimate of a saved fit
    Influence(influence::Arguments),
    /// Write a page with the plots, estimates and checks of a saved fit, graph or network
    Report(report::Arguments),
    /// List the built-in models, or print the source of one
    Models(models::Arguments),
}

impl Command {
    pub fn run(&self, console: &Console) -> Result<(), Error> {
        match self {
            Self::Fit(arguments) => fit::run(console, arguments),
            Self::Test(arguments) => test::run(console, arguments),
            Self::Graph(arguments) => graph::run(console, arguments),
            Self::Train(arguments) => train::run(console, arguments),
            Self::Sample(arguments) => sample::run(console, arguments),
            Self::Predict(arguments) => predict::run(console, arguments),
            Self::Compare(arguments) => compare::run(console, arguments),
            Self::Derive(arguments) => derive::run(console, arguments),
            Self::Influence(arguments) => influence::run(console, arguments),
            Self::Report(arguments) => report::run(console, arguments),
            Self::Models(arguments) => models::run(console, arguments),
        }
    }
}
