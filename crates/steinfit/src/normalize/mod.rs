//! Whatever needs a model's total mass asks a [`Normalizer`], which integrates the density, sums it over states, or weighs
//! particles.

mod completion;
mod infinite_mass;
mod lattice;
mod law;
mod marginal;
mod normalized;
pub(crate) mod particles;
mod quadrature;
mod region;
mod wide_counts;

use std::sync::Arc;

use crate::base::lanes::exponentiate;
use crate::data::{Block, Columns, Spread};
use crate::domain::Domain;
use crate::mcmc::LogIntegrand;
pub(crate) use completion::{Completed, Completer, Link, no_completion};
pub(crate) use infinite_mass::find_infinite_mass;
use lattice::Lattice;
pub(crate) use law::Law;
pub(crate) use marginal::{Marginal, Marginals, Quantile, Sloped};
use normalized::{Mass, Normalized};
use particles::Pools;
use quadrature::Quadrature;
pub(crate) use region::MAX_AXES;
use region::Region;
pub(crate) use wide_counts::treats_counts_alike;

/// The centre and scale of a coordinate of which nothing is known. A chart takes NaN for its origin.
pub(crate) const UNKNOWN_EXTENT: [f64; 2] = [f64::NAN, 1.0];

/// A density as weighted points.
#[derive(Clone)]
pub(crate) struct Nodes {
    pub coordinates: Columns,
    /// They add up to 1.
    pub weights: Vec<f64>,
    /// The log of the integral, and a bound on its error.
    pub log_mass: f64,
    pub error: f64,
}

impl Nodes {
    /// `None` if the weights' sum is infinite or zero.
    fn new(coordinates: Columns, log_weights: &[f64], error: f64) -> Option<Self> {
        let (weights, log_mass) = normalized(log_weights)?;
        Some(Self { coordinates, weights, log_mass, error })
    }

    /// Derivatives need not exist where there is no mass.
    fn without_weightless(mut self) -> Self {
        for column in &mut self.coordinates {
            let mut weights = self.weights.iter();
            column.retain(|_| weights.next().is_some_and(|it| *it > 0.0));
        }
        self.weights.retain(|it| *it > 0.0);
        self
    }
}

/// Weights that add up to 1, and the log of their former sum; `None` if that is infinite or zero.
pub(crate) fn normalized(log_weights: &[f64]) -> Option<(Vec<f64>, f64)> {
    let peak = Some(highest(log_weights)).filter(|it| it.is_finite())?;
    let mut weights: Vec<f64> = log_weights.iter().map(|it| (it - peak).max(f64::NEG_INFINITY)).collect();
    exponentiate(&mut weights);
    let total: f64 = weights.iter().sum();
    weights.iter_mut().for_each(|it| *it /= total);
    Some((weights, peak + total.ln()))
}

/// log Z by particles, and its standard deviation.
#[derive(Clone, Copy)]
pub(crate) struct LogMass {
    pub value: f64,
    pub error: f64,
}

/// NaN counts as a density of zero.
fn highest(log_values: &[f64]) -> f64 {
    log_values.iter().copied().fold(f64::NEG_INFINITY, f64::max)
}

/// A way to find a density's total mass. Each result is `None` if that is infinite, zero or out of reach.
#[derive(Clone, serde::Serialize, serde::Deserialize)]
pub(crate) enum Normalizer {
    Integral(Box<Quadrature>),
    /// With a state near the centre.
    Sum(Lattice, Vec<f64>),
    /// Both, on a domain with continuous and discrete columns.
    Mixed(Region),
    /// They were drawn for one value of the parameters, and never travel to other machines.
    #[serde(skip)]
    Particles(Arc<Pools>),
}

impl Normalizer {
    /// The integral or the sum, if the domain is small enough. It is placed by each coordinate's centre and scale.
    pub fn new(domain: &Domain, extent: &[[f64; 2]]) -> Option<Self> {
        let centre = || extent.iter().map(|[centre, _]| centre.max(0.0).round()).collect();
        domain.is_small(extent.len()).then(|| match domain.is_discrete() {
            _ if domain.is_mixed() => Self::Mixed(Region::new(domain, extent)),
            true => Self::Sum(Lattice::new(domain, extent.len()), centre()),
            false => Self::Integral(Quadrature::new(domain, extent).into()),
        })
    }

    /// Placed over the data instead.
    pub fn over(self, data: &Block) -> Self {
        match self {
            Self::Integral(quadrature) => Self::Integral(quadrature.over(data).into()),
            Self::Mixed(region) => {
                let spreads = Spread::of_inputs(data).into_iter().take(data.layout.dimension);
                Self::Mixed(region.placed(spreads.map(|it| [it.centre, it.scale]).collect()))
            }
            other => other,
        }
    }

    /// Lets a sum over very many counts be an integral, if the formula [`treats_counts_alike`]. Its nodes are then no
    /// states, so it cannot draw.
    pub fn integrating_counts(mut self, is_allowed: bool) -> Self {
        if let Self::Sum(lattice, _) = &mut self {
            lattice.may_integrate = is_allowed;
        }
        self
    }

    /// No mode that holds one of `seeds` is missed.
    pub fn nodes(&self, log_density: LogIntegrand, seeds: &Block) -> Option<Nodes> {
        match self {
            Self::Integral(it) => it.nodes(&it.integrate(log_density, &it.locate(seeds))?),
            Self::Sum(lattice, _) => Some(lattice.sum(log_density, &seeds.points())?.nodes),
            Self::Mixed(region) => Some(region.whole(log_density)?.nodes.without_weightless()),
            Self::Particles(pools) => {
                pools.get(&seeds.point(0)[seeds.layout.dimension..])?.nodes(log_density)
            }
        }
    }

    /// With no rows to show where the mass is, an integral scans about `points` points for it. `hints` are values of a
    /// coordinate where a narrow mode may be.
    pub fn search<'a>(
        &self,
        log_q: LogIntegrand<'a>,
        points: usize,
        hints: &[f64],
    ) -> Option<Normalized<'a>> {
        let (log_mass, mass) = match self {
            Self::Integral(quadrature) => {
                let (placed, modes) = quadrature.surveyed(log_q, points, hints);
                let cells = placed.integrate(log_q, &modes)?;
                (cells.log_mass, Mass::Cells(placed.into(), cells))
            }
            Self::Sum(lattice, centre) => {
                let states = lattice.sum(log_q, std::slice::from_ref(centre))?;
                (states.nodes.log_mass, Mass::States(states))
            }
            Self::Mixed(region) => {
                let portion = region.whole(log_q)?;
                (portion.nodes.log_mass, Mass::Mixed(portion))
            }
            Self::Particles(_) => return None,
        };
        Some(Normalized { log_mass, log_q, mass })
    }
}
