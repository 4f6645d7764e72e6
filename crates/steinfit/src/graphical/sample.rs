//! Draws from a graph: independent ones for the Gaussian, and otherwise from Gibbs chains.

use faer::Mat;
use rand::{RngExt, SeedableRng};
use rand_chacha::ChaCha8Rng;
use rand_distr::StandardNormal;
use rayon::prelude::*;

use super::cautions::shrunk;
use super::density::{Density, other_fit};
use super::gibbs::Chain;
use super::{Graph, GraphModel};
use crate::base::error::Result;
use crate::base::linalg::Factor;
use crate::mcmc::{ChainDiagnostics, Draws, check_draw_count};
use crate::normalize::Columns;

const CHAINS: usize = 4;
const WARM_UP: usize = 500;
/// Fewer would make the diagnostics unreliable, so a small sample is thinned from these.
const FEWEST_DRAWS: usize = 1000;
/// The most sweeps between draws.
const MAX_SPACING: f64 = 50.0;

impl Graph {
    /// Draws `count` rows from the fitted model. It fails if that is not a density.
    pub fn sample(&self, count: usize, seed: u64) -> Result<Draws> {
        let (density, names) = (self.density()?, self.columns().to_vec());
        check_draw_count(count, names.len())?;
        if let Some(fault) = density.fault(&names) {
            return Err(failure!(NotADensity, "the graph is {fault}. {}", other_fit()));
        }
        let mut random = ChaCha8Rng::seed_from_u64(seed);
        let (columns, diagnostics) = match self.model() {
            GraphModel::Gaussian => (independent(&density, count, &mut random), None),
            _ => from_chains(&density, count, &mut random),
        };
        if !columns.iter().flatten().all(|value| value.is_finite()) {
            return Err(failure!(
                NotADensity,
                "the draws run away, so the graph is not a density. {}",
                other_fit()
            ));
        }
        let columns = self.0.names.coding.encode(columns, self.0.settings.unsigned_angles);
        let mixing = diagnostics.and_then(|it| it.warning(count));
        let warnings = shrunk(self.0.settings.multiplier).into_iter().chain(mixing).collect();
        Ok(Draws { names, columns, labels: self.0.names.coding.labels(), diagnostics, warnings })
    }
}

/// K⁻¹η + L⁻ᵀz, where K = LLᵀ.
fn independent(density: &Density, count: usize, random: &mut ChaCha8Rng) -> Columns {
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

fn from_chains(
    density: &Density,
    count: usize,
    random: &mut ChaCha8Rng,
) -> (Columns, Option<ChainDiagnostics>) {
    let mut chains: Vec<Chain> =
        (0..CHAINS).map(|_| Chain::new(density, ChaCha8Rng::from_rng(random))).collect();
    let mut run = |length, spacing| -> Vec<Columns> {
        chains.par_iter_mut().map(|it| it.run(length, spacing)).collect()
    };
    run(1, WARM_UP);
    // Draws are spaced by the time that the chains take to forget, as a trial shows it.
    let memory = (CHAINS * WARM_UP) as f64 / judge(density.model, &run(WARM_UP, 1)).effective_size;
    let (rounds, length) = (count.div_ceil(CHAINS), count.div_ceil(CHAINS).max(FEWEST_DRAWS));
    let traces = run(length, memory.ceil().clamp(1.0, MAX_SPACING).max(1.0) as usize);
    // The chains take turns, so that any part of the output holds all of them.
    let column = |node: usize| {
        (0..count).map(|draw| traces[draw % CHAINS][node][draw / CHAINS * length / rounds]).collect()
    };
    ((0..density.own.len()).map(column).collect(), Some(judge(density.model, &traces)))
}

fn judge(model: GraphModel, traces: &[Columns]) -> ChainDiagnostics {
    let of_node = |node: usize| {
        // An angle would jump at its seam.
        let statistic =
            |trace: &Columns, k: usize| trace[node].iter().map(|x| model.statistics(*x)[k]).collect();
        let of_chain = |trace| (0..model.width()).map(|k| statistic(trace, k)).collect();
        ChainDiagnostics::new(&traces.iter().map(of_chain).collect::<Vec<_>>(), 0.0)
    };
    let each: Vec<ChainDiagnostics> = (0..traces[0].len()).into_par_iter().map(of_node).collect();
    each.into_iter().reduce(ChainDiagnostics::worse).expect("there is a node")
}
