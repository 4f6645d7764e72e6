//! Whatever needs a model's total mass asks a [`Normalizer`], which integrates the density or sums it over states.

mod infinite_mass;
mod lattice;
mod law;
mod quadrature;
mod wide_counts;

use crate::base::{Error, Message, Random, Setting};
use crate::data::{Block, Columns};
use crate::domain::Domain;
use crate::mcmc::LogIntegrand;
pub(crate) use infinite_mass::find_infinite_mass;
use lattice::Lattice;
pub(crate) use law::Law;
use quadrature::Quadrature;
pub(crate) use wide_counts::treats_counts_alike;

/// The centre and scale of a coordinate of which nothing is known. A chart takes NaN for its origin.
pub(crate) const UNKNOWN_EXTENT: [f64; 2] = [f64::NAN, 1.0];

/// A density as weighted points.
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
        let peak = Some(highest(log_weights)).filter(|it| it.is_finite())?;
        let mut weights: Vec<f64> = log_weights.iter().map(|it| (it - peak).exp().max(0.0)).collect();
        let total: f64 = weights.iter().sum();
        weights.iter_mut().for_each(|it| *it /= total);
        Some(Self { coordinates, weights, log_mass: peak + total.ln(), error })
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

/// NaN counts as a density of zero.
fn highest(log_values: &[f64]) -> f64 {
    log_values.iter().copied().fold(f64::NEG_INFINITY, f64::max)
}

/// A density whose mass has been found.
pub(crate) struct Normalized<'a> {
    pub log_mass: f64,
    /// So many independent points, at least one.
    pub draw: Draw<'a>,
}

type Draw<'a> = Box<dyn Fn(usize, &mut Random) -> Columns + 'a>;

/// Why there is no way to find the mass, as the rest of a sentence.
#[derive(Debug)]
pub(crate) struct TooManyDimensions(String);

impl TooManyDimensions {
    /// `purpose` is what needed the mass.
    pub fn refusing(self, purpose: impl Into<Message>, alternative: impl Into<Message>) -> Error {
        invalid!("{} {}; {}", purpose.into(), self.0, alternative.into())
    }

    pub fn refusing_normalize(self) -> Error {
        self.refusing(message!("{}", Setting::Normalize), "leave it out for the log density up to a constant")
    }
}

/// A way to find a density's total mass. Each result is `None` if that is infinite, zero or out of reach.
#[derive(serde::Serialize, serde::Deserialize)]
pub(crate) enum Normalizer {
    Integral(Box<Quadrature>),
    /// With a state near the centre.
    Sum(Lattice, Vec<f64>),
}

impl Normalizer {
    /// Placed by each coordinate's centre and scale.
    pub fn new(domain: &Domain, extent: &[[f64; 2]]) -> Result<Self, TooManyDimensions> {
        if !domain.is_discrete() {
            return Ok(Self::Integral(Quadrature::new(domain, extent)?.into()));
        }
        let centre = extent.iter().map(|[centre, _]| centre.max(0.0).round()).collect();
        Ok(Self::Sum(Lattice::new(domain, extent.len())?, centre))
    }

    /// Placed over the data instead.
    pub fn over(self, data: &Block) -> Self {
        match self {
            Self::Integral(quadrature) => Self::Integral(quadrature.over(data).into()),
            sum => sum,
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
        }
    }

    /// A quick picture of a broad density, where there is one. Its error is unknown.
    pub fn coarse_nodes(&self, log_density: LogIntegrand) -> Option<Nodes> {
        if let Self::Integral(quadrature) = self { quadrature.coarse_nodes(log_density) } else { None }
    }

    /// With no rows to show where the mass is, an integral scans about `points` points for it. `hints` are values of a
    /// coordinate where a narrow mode may be.
    pub fn search<'a>(
        &self,
        log_q: LogIntegrand<'a>,
        points: usize,
        hints: &[f64],
    ) -> Option<Normalized<'a>> {
        let (log_mass, draw): (f64, Draw) = match self {
            Self::Integral(quadrature) => {
                let (placed, modes) = quadrature.surveyed(log_q, points, hints);
                let cells = placed.integrate(log_q, &modes)?;
                (cells.log_mass, Box::new(move |count, random| placed.draw(log_q, &cells, count, random)))
            }
            Self::Sum(lattice, centre) => {
                let states = lattice.sum(log_q, std::slice::from_ref(centre))?;
                (states.nodes.log_mass, Box::new(move |count, random| states.draw(count, random)))
            }
        };
        Some(Normalized { log_mass, draw })
    }
}
