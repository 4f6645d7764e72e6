//! Contrastive divergence (Hinton 2002): solves mean E[g(chain's end) − g(row)] = 0, where g = ∇θ log q and each
//! chain starts at its row. Persistent chains (Tieleman 2008) never go back, and solve the likelihood's equation.
//!
//! It assumes only that the chains preserve the model. The equation is no gradient, so there is no objective. Near
//! the truth its Jacobian is ½E[δδᵀ], with δ the change in g, and that preconditions the steps.

mod chains;
mod influence;
mod unit;

use steinfit_expr::{BoundTape, Tape};

use super::settings::ChainSettings;
use super::{Derivatives, Problem, Root, Setup};
use crate::base::linalg::{Factor, add_gram, add_scaled, add_to, dot, from_lower};
use crate::base::{Result, Setting, Stream};
use crate::data::{Chunk, Plan, Reduction, Sums, SymmetricSlot, VectorSlot};
use crate::mcmc::{BoundSweep, Sweep};
use crate::model::dense;
use crate::solve::{Minimum, NoisyEquations, Preconditioner, solve_averaged};
use chains::{Piece, Population};
pub(super) use unit::{MAX_SWEEPS, Unit};

/// Every row's chain is held in memory.
const MAX_VALUES: usize = 50_000_000;
/// Fewer chains would make the steps noisy enough to bias their average.
const FEWEST_CHAINS: usize = 4000;
const MOST_COPIES: f64 = 200_000.0;
const MAX_MEMORY_SWEEPS: usize = 256;
/// A Jacobian for more would need too many chains.
const MAX_UNKNOWNS_WITH_ERRORS: usize = 1000;

struct ContrastiveDivergence {
    rows: Chunk,
    n: f64,
    settings: ChainSettings,
    seed: u64,
    /// Of each coordinate.
    scales: Vec<f64>,
    sweep: Sweep,
    count: usize,
    /// Stores g.
    statistics: Tape,
    /// Weighted sums of g, and of ∇g.
    mean: (Sums, VectorSlot),
    curvature: (Sums, SymmetricSlot),
}

/// The chains at one value of θ.
struct Simulator<'a> {
    divergence: &'a ContrastiveDivergence,
    sweep: BoundSweep<'a>,
    statistics: BoundTape<'a>,
    /// The sweeps between a row and the end of its chain. Persistent chains have forgotten their rows by then.
    length: usize,
}

impl ContrastiveDivergence {
    fn new(Setup { problem, form, smoothness, .. }: &mut Setup) -> Result<Self> {
        let (Problem { rows, settings, .. }, derivatives) = (*problem, smoothness.derivatives());
        let (layout, count) = (rows.layout(), form.unknowns.len());
        if rows.len().saturating_mul(layout.columns()) > MAX_VALUES {
            return Err(invalid!(
                "rows times columns pass the limit of {MAX_VALUES} for contrastive divergence"
            ));
        }
        let differentiated = if count <= MAX_UNKNOWNS_WITH_ERRORS { count } else { 0 };
        let sweep = Sweep::new(form, layout.inputs(), differentiated)?;
        let gradient = form.statistics();
        let mean = Plan::only(&mut form.graph, layout.for_points(true), |plan| plan.vector(&gradient))?;
        let is_curved = differentiated > 0 && matches!(derivatives, Derivatives::Second);
        let curved = if is_curved { gradient.clone() } else { Vec::new() };
        let curvature =
            Plan::only(&mut form.graph, layout.for_points(true), |plan| plan.symmetric_jacobian(&curved))?;
        let statistics = Tape::compile(&form.graph, &[], &dense(gradient, count));
        Ok(Self {
            rows: rows.all()?,
            n: rows.n(),
            settings: settings.chains.expect("the unit has configured its chains"),
            seed: settings.seed,
            scales: problem.scales(),
            sweep,
            count,
            statistics,
            mean,
            curvature,
        })
    }

    fn population(&self, size: usize, stream: Stream) -> Population {
        Population::new(&self.rows.block(), size, self.seed, stream)
    }

    /// So many rows, evenly spaced.
    fn some_rows(&self, count: usize) -> Chunk {
        self.rows.block().gather(&(0..count).map(|index| index * self.rows.len() / count).collect::<Vec<_>>())
    }

    fn widths(&self, theta: &[f64]) -> Vec<f64> {
        let mut random = Stream::Tuning.generator(self.seed, 0);
        self.sweep.tune(theta, &self.scales, &self.some_rows(1000).columns, &mut random)
    }

    fn simulator(&self, theta: &[f64], widths: &[f64]) -> Simulator<'_> {
        Simulator {
            divergence: self,
            sweep: self.sweep.bind(theta, widths),
            statistics: self.statistics.bind(theta),
            length: self.settings.sweeps,
        }
    }
}

impl Root for ContrastiveDivergence {
    fn solve(&self, setup: &mut Setup, start: &[f64]) -> Result<Minimum> {
        let chains = self.population(FEWEST_CHAINS.max(self.n.min(MOST_COPIES) as usize), Stream::Steps);
        let tolerance =
            if chains.len() * self.settings.sweeps * self.count < 20_000_000 { 0.05 } else { 0.2 };
        let mut steps = Steps { divergence: self, widths: self.widths(start), chains };
        let (minimum, error) =
            solve_averaged(&mut steps, &setup.form.unknowns, start, tolerance, setup.problem.rows.monitor())?;
        if error > 0.1 {
            let finding = format!("would move the estimates by about {error:.2} standard errors");
            setup.search_warnings.push(warning!("monte-carlo", "another {} {finding}", Setting::Seed));
        }
        if self.settings.persistent && !self.simulator(&minimum.theta, &steps.widths).forgets()? {
            setup.search_warnings.push(warning!(
                "mixing",
                "the chains do not forget the rows that they started at, as when modes are separated. The estimate is \
                 then not the likelihood's, and its standard errors cannot be trusted"
            ));
        }
        let hessian = (self.count <= MAX_UNKNOWNS_WITH_ERRORS).then(|| Factor::identity(self.count));
        Ok(Minimum { hessian, ..minimum })
    }
}

impl Simulator<'_> {
    /// Runs a piece's chains afresh. Gives the change in g, times the root of each chain's weight.
    fn changes(&self, piece: &mut Piece, path_scores: Option<&mut [f64]>) -> Vec<f64> {
        piece.state.clone_from(&piece.start);
        self.sweep.run(&mut piece.state.columns, self.length, path_scores, &mut piece.random);
        let mut changes = self.weighted_statistics(&piece.state);
        add_scaled(&mut changes, -1.0, &self.weighted_statistics(&piece.start));
        changes
    }

    fn weighted_statistics(&self, chains: &Chunk) -> Vec<f64> {
        let mut statistics = self.statistics.columns(&chains.block().columns, chains.len());
        chains.block().weigh_by_roots(&mut statistics);
        statistics
    }

    /// For each unknown: ½E δ², the mean square of E[δ | row], and the variance of g over the chains' ends.
    fn spreads(&self) -> Result<[Vec<f64>; 3]> {
        let ContrastiveDivergence { count, seed, rows, .. } = self.divergence;
        let some = self.divergence.some_rows(rows.len().min(FEWEST_CHAINS));
        let mut chains = Population::new(&some.block(), FEWEST_CHAINS, *seed, Stream::Spreads);
        let sums = chains.sum(4 * count, |piece, sums| {
            let ([first, second], rows) = ([(); 2].map(|()| self.changes(piece, None)), piece.start.len());
            let (ends, mut roots) = (self.weighted_statistics(&piece.state), vec![1.0; rows]);
            piece.start.block().weigh_by_roots(&mut roots);
            for (k, sums) in sums.chunks_mut(4).enumerate() {
                let [a, b, end] = [&first, &second, &ends].map(|it| &it[k * rows..][..rows]);
                add_to(sums, &[(dot(a, a) + dot(b, b)) / 4.0, dot(a, b), dot(end, end), dot(end, &roots)]);
            }
            Ok(())
        })?;
        let each = |read: fn(&[f64]) -> f64| sums.chunks(4).map(read).collect();
        Ok([each(|it| it[0]), each(|it| it[1]), each(|it| it[2] - it[3] * it[3])])
    }

    /// The variance of a row's ψ over the Jacobian, on average over the unknowns. It lies between 0 and 2.
    fn signal(&self) -> Result<f64> {
        let [halves, squares, _] = self.spreads()?;
        let shares: Vec<f64> =
            squares.iter().zip(halves).filter(|(_, half)| *half > 0.0).map(|(it, half)| it / half).collect();
        Ok((shares.iter().sum::<f64>() / shares.len().max(1) as f64).clamp(0.02, 2.0))
    }

    /// Makes the chains of a persistent fit so long that g moves no further.
    fn lengthened(mut self) -> Result<Self> {
        let mut last: Option<Vec<f64>> = None;
        while self.divergence.settings.persistent && self.length < MAX_MEMORY_SWEEPS {
            self.length = if last.is_none() { 4 } else { 2 * self.length };
            let [halves, ..] = self.spreads()?;
            let growth = |last: Vec<f64>| {
                halves.iter().zip(last).map(|(now, last)| (now / last).min(9.0)).sum::<f64>()
                    / halves.len() as f64
            };
            if last.replace(halves.clone()).is_some_and(|last| growth(last) < 1.04) {
                break;
            }
        }
        Ok(self)
    }

    /// Whether long chains end independently of their rows. With covariates, g varies between rows anyway.
    fn forgets(self) -> Result<bool> {
        let long = self.lengthened()?;
        let [halves, _, variances] = long.spreads()?;
        let is_conditional = long.divergence.rows.layout.covariates > 0;
        let have_mixed = halves.iter().zip(variances).all(|(half, variance)| *half > 0.7 * variance);
        Ok(long.length < MAX_MEMORY_SWEEPS && (is_conditional || have_mixed))
    }
}

struct Steps<'a> {
    divergence: &'a ContrastiveDivergence,
    widths: Vec<f64>,
    chains: Population,
}

impl NoisyEquations for Steps<'_> {
    fn simulate(&mut self, theta: &[f64]) -> Result<Vec<f64>> {
        let ContrastiveDivergence { settings, mean: (sums, slot), sweep, .. } = self.divergence;
        let (sweep, sums) = (sweep.bind(theta, &self.widths), sums.at(theta));
        let totals = self.chains.sum(sums.partial_size(), |piece, totals| {
            if !settings.persistent {
                piece.state.clone_from(&piece.start);
            }
            sweep.run(&mut piece.state.columns, settings.sweeps, None, &mut piece.random);
            add_scaled(totals, 1.0, &sums.reduce(&piece.state.block())?);
            add_scaled(totals, -1.0, &sums.reduce(&piece.start.block())?);
            Ok(())
        })?;
        Ok(slot.read(&totals, theta.len(), 1.0))
    }

    fn preconditioner(&self, theta: &[f64]) -> Result<Preconditioner> {
        let (divergence, count) = (self.divergence, theta.len());
        let simulator = divergence.simulator(theta, &self.widths).lengthened()?;
        let mut chains = divergence.population((6 * count).max(4 * FEWEST_CHAINS), Stream::Metric);
        let gram = chains.sum(count * count, |piece, gram| {
            add_gram(gram, &simulator.changes(piece, None), piece.start.len());
            Ok(())
        })?;
        // The smallest eigenvalue of a Gram matrix falls short by this factor (Marchenko and Pastur).
        let shortfall = (1.0 - (count as f64 / chains.len() as f64).sqrt()).powi(2);
        let gain = shortfall.min(0.7) / if divergence.settings.persistent { 2.0 } else { 1.0 };
        let error = simulator.signal()? * count as f64 / divergence.n;
        Ok(Preconditioner { metric: from_lower(&gram, count, 0.5), error, gain })
    }
}
