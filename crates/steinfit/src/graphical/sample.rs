//! Draws from a graph: independent ones for the Gaussian, and otherwise from Gibbs chains.

use faer::Mat;
use rand::{RngExt, SeedableRng};
use rand_distr::StandardNormal;

use super::cautions::shrunk;
use super::density::{Density, refit};
use super::gibbs::Chain;
use super::stack::Stack;
use super::{Graph, GraphModel, Record};
use crate::base::linalg::Factor;
use crate::base::{Monitor, ParallelMap, Random, Result, Stream};
use crate::data::{Chunk, ColumnNames, Columns, Table, load};
use crate::mcmc::{ChainDiagnostics, Draws, Schedule, check_draw_count};

const CHAINS: usize = 4;
/// Draws are kept one correlation time apart.
const SCHEDULE: Schedule = Schedule { warm_up: 500, trial: Some((500, f64::ceil)), fewest_draws: 1000 };

impl Graph {
    /// Draws `count` rows from the fitted model. It fails if that is not a density.
    pub fn sample(&self, count: usize, seed: u64) -> Result<Draws> {
        check_draw_count(count, self.columns().len())?;
        let (columns, diagnostics) = self.draw(count, seed)?;
        let Record { names, settings, .. } = &self.0;
        let mixing = diagnostics.and_then(|it| it.warning(count));
        let warnings =
            shrunk(settings.multiplier).filter(|_| !settings.refitted).into_iter().chain(mixing).collect();
        Ok(Draws { diagnostics, warnings, ..Draws::of(names, columns, settings.unsigned_angles) })
    }

    /// A random sample of the rows, with one draw for each missing cell. If the graph is no density, other rows give those.
    pub(crate) fn imputed(&self, table: &Table, seed: u64) -> Result<Chunk> {
        let names = ColumnNames { cluster: None, ..self.0.names.clone() };
        let (rows, density) = (load(table, &names, seed, &Monitor::default())?.0, self.density()?);
        let (pilot, mut random) = (rows.pilot(), Stream::Imputation.generator(seed, 0));
        let mut stack = Stack::new(&pilot, &density.nodes, &[], self.columns(), &mut random)?;
        if self.fault(&density).is_none() {
            stack.draw(&density, 50, &mut random);
        }
        let mut columns = stack.first_copies(&density.nodes);
        columns.extend(pilot.columns[columns.len()..].iter().map(|it| it.to_vec()));
        Ok(Chunk { layout: pilot.layout, columns })
    }

    pub(super) fn fault(&self, density: &Density) -> Option<String> {
        density.fault(&density.nodes.names(&self.0.names))
    }

    /// In the domain's own coordinates.
    pub(super) fn draw(&self, count: usize, seed: u64) -> Result<(Columns, Option<ChainDiagnostics>)> {
        let density = self.density()?;
        if let Some(fault) = self.fault(&density) {
            return Err(failure!(NotADensity, "the graph is {fault}. {}", refit()));
        }
        let mut random = Stream::Draws.generator(seed, 0);
        let (columns, diagnostics) = match self.model() {
            GraphModel::Gaussian => (independent(&density, count, &mut random), None),
            model => {
                let mut chains: Vec<Chain> =
                    (0..CHAINS).map(|_| Chain::new(&density, Random::from_rng(&mut random))).collect();
                let advance = |run| Ok(chains.iter_mut().par_map(|chain| chain.run(run)).collect());
                let (columns, diagnostics) =
                    SCHEDULE.draw(CHAINS, count, advance, |it| diagnose(model, it))?;
                (columns, Some(diagnostics))
            }
        };
        if !columns.iter().flatten().all(|value| value.is_finite()) {
            let finding = "the draws run away, so the graph is not a density";
            return Err(failure!(NotADensity, "{finding}. {}", refit()));
        }
        Ok((columns, diagnostics))
    }
}

/// K⁻¹η + L⁻ᵀz, where K = LLᵀ.
fn independent(density: &Density, count: usize, random: &mut Random) -> Columns {
    const PIECE: usize = 1024;
    let factor = Factor::new(&density.precision()).expect("the graph is a density");
    let (means, root) =
        (factor.solve(&density.own.iter().map(|own| own[0]).collect::<Vec<_>>()), factor.inverse_root());
    let mut columns = vec![Vec::new(); means.len()];
    for start in (0..count).step_by(PIECE) {
        let noise: Mat<f64> =
            Mat::from_fn(means.len(), PIECE.min(count - start), |_, _| random.sample(StandardNormal));
        let deviations = noise.transpose() * root.transpose();
        for (node, (column, mean)) in columns.iter_mut().zip(&means).enumerate() {
            column.extend(deviations.col_as_slice(node).iter().map(|deviation| mean + deviation));
        }
    }
    columns
}

fn diagnose(model: GraphModel, traces: &[Columns]) -> ChainDiagnostics {
    let of_node = |node: usize| {
        // An angle would jump at its seam.
        let statistic =
            |trace: &Columns, k: usize| trace[node].iter().map(|x| model.statistics(*x)[k]).collect();
        let of_chain = |trace| (0..model.width()).map(|k| statistic(trace, k)).collect();
        ChainDiagnostics::new(&traces.iter().map(of_chain).collect::<Vec<_>>())
    };
    let each: Vec<ChainDiagnostics> = (0..traces[0].len()).par_map(of_node).collect();
    each.into_iter().reduce(ChainDiagnostics::worse).expect("there is a node")
}
