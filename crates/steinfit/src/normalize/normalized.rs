//! A density whose mass has been integrated or summed: its draws, its nodes and its tails.

use super::Nodes;
use super::lattice::States;
use super::quadrature::{Partition, Quadrature};
use super::region::Portion;
use crate::base::Random;
use crate::data::Columns;
use crate::mcmc::LogIntegrand;

pub(crate) struct Normalized<'a> {
    pub log_mass: f64,
    pub(super) log_q: LogIntegrand<'a>,
    pub(super) mass: Mass,
}

pub(super) enum Mass {
    Cells(Box<Quadrature>, Partition),
    States(States),
    Mixed(Portion),
}

/// The mass below a quantile.
pub(crate) struct Tail {
    pub points: Columns,
    /// They add up to the quantile's share.
    pub weights: Vec<f64>,
    pub end: f64,
    pub density: f64,
}

impl Normalized<'_> {
    /// So many independent points, at least one.
    pub fn draw(&self, count: usize, random: &mut Random) -> Columns {
        match &self.mass {
            Mass::Cells(placed, cells) => placed.draw(self.log_q, cells, count, random),
            Mass::States(states) => states.draw(count, random),
            Mass::Mixed(portion) => portion.draw(&[self.log_q], count, random),
        }
    }

    pub fn nodes(&self) -> Option<Nodes> {
        match &self.mass {
            Mass::Cells(placed, cells) => placed.nodes(cells),
            Mass::States(States { nodes, .. }) | Mass::Mixed(Portion { nodes, .. }) => {
                Some(nodes.clone().without_weightless())
            }
        }
    }

    /// Of one column; `None` if that is discrete.
    pub fn tail(&self, share: f64) -> Option<Tail> {
        let Mass::Cells(placed, cells) = &self.mass else { return None };
        let (end, points, weights) = placed.tail(self.log_q, cells, share);
        Some(Tail { points, weights, end, density: ((self.log_q)(&[vec![end]])[0] - self.log_mass).exp() })
    }

    /// For one column: the shares of the mass below this value, and above it.
    pub fn shares(&self, x: f64) -> [f64; 2] {
        match &self.mass {
            Mass::Cells(placed, cells) => placed.shares(self.log_q, cells, x),
            Mass::States(States { nodes, .. }) | Mass::Mixed(Portion { nodes, .. }) => {
                [-1.0, 1.0].map(|side| {
                    let states = nodes.coordinates[0].iter().zip(&nodes.weights);
                    states.filter(|(it, _)| side * (*it - x) > 0.0).map(|it| it.1).sum()
                })
            }
        }
    }
}
