//! The commands. Each file holds one's flags and carries it out.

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

use crate::{Failure, Output};

#[derive(Subcommand)]
pub enum Command {
    /// Fit a model, and print its estimates with standard errors and intervals
    Fit(Box<fit::Arguments>),
    /// Fit what is free, and test whether the data could have come from the model
    Test(Box<test::Arguments>),
    /// Find a sparse graphical model, and print its edges
    Graph(Box<graph::Arguments>),
    /// Learn a density or its score with a network, for data that no formula describes
    Train(train::Arguments),
    /// Draw from a saved fit, graph or network, or from a model with every parameter fixed
    Sample(Box<sample::Arguments>),
    /// Give each row's log density and score under a saved fit, graph or network
    Predict(predict::Arguments),
    /// Give each row's influence on each estimate of a saved fit
    Influence(influence::Arguments),
    /// Write a page with the plots, estimates and checks of a saved fit, graph or network
    Report(report::Arguments),
    /// List the built-in models, or print the source of one
    Models(models::Arguments),
}

impl Command {
    pub fn run(&self, output: &Output) -> Result<(), Failure> {
        match self {
            Self::Fit(arguments) => fit::run(output, arguments),
            Self::Test(arguments) => test::run(output, arguments),
            Self::Graph(arguments) => graph::run(output, arguments),
            Self::Train(arguments) => train::run(output, arguments),
            Self::Sample(arguments) => sample::run(output, arguments),
            Self::Predict(arguments) => predict::run(output, arguments),
            Self::Influence(arguments) => influence::run(output, arguments),
            Self::Report(arguments) => report::run(arguments),
            Self::Models(arguments) => models::run(output, arguments),
        }
    }
}
