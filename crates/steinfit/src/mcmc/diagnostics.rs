//! Split R-hat and the bulk effective sample size, both on normal scores of the ranks (Vehtari, Gelman, Simpson,
//! Carpenter and Bürkner 2021).

use crate::base::Warning;
use crate::base::linalg::dot;
use crate::data::{Columns, median};

/// Chains that are still correlated at this lag are poor whatever follows.
const MAX_LAG: usize = 2000;

/// How well Markov chains, or independent runs of particles, agree on their worst coordinate.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct ChainDiagnostics {
    /// Near 1 if the chains agree.
    pub r_hat: f64,
    /// How many independent draws the chains are worth, before any thinning.
    pub effective_size: f64,
    /// The share of steps that diverged and were kept. No present sampler keeps any.
    pub divergent: f64,
}

impl ChainDiagnostics {
    /// `traces` holds each chain's columns.
    pub(crate) fn new(traces: &[Columns]) -> Self {
        let half = traces[0][0].len() / 2;
        let judge = |axis: usize| {
            let values: Vec<f64> =
                traces.iter().flat_map(|chain| &chain[axis][..2 * half]).copied().collect();
            // Distances from the median show chains that differ only in spread.
            let centre = median(&values, None);
            let folded: Vec<f64> = values.iter().map(|value| (value - centre).abs()).collect();
            let [bulk, tails] = [values, folded].map(|values| SplitChains::new(normal_scores(&values), half));
            let r_hat = bulk.r_hat().max(tails.r_hat());
            Self { r_hat, effective_size: bulk.effective_size(), divergent: 0.0 }
        };
        (0..traces[0].len()).map(judge).reduce(Self::worse).expect("there is a coordinate")
    }

    pub(crate) fn worse(self, other: Self) -> Self {
        Self {
            r_hat: self.r_hat.max(other.r_hat),
            effective_size: self.effective_size.min(other.effective_size),
            divergent: self.divergent.max(other.divergent),
        }
    }

    pub(crate) fn warning(self, count: usize) -> Option<Warning> {
        let Self { r_hat, effective_size, .. } = self;
        let is_good = r_hat <= 1.01 && effective_size >= (count as f64 / 20.0).max(400.0);
        let message = format!(
            "the sampler mixed poorly (R-hat {r_hat:.3}, effective sample size {effective_size:.0}), so the draws may not \
             follow the model. Thin curved densities and strongly coupled columns do this"
        );
        (!is_good).then(|| Warning::new("mixing", message))
    }
}

/// Ties share their mean rank, so a stuck chain stays constant.
fn normal_scores(values: &[f64]) -> Vec<f64> {
    let mut order: Vec<usize> = (0..values.len()).collect();
    order.sort_unstable_by(|a, b| values[*a].total_cmp(&values[*b]));
    let (mut scores, mut below) = (vec![0.0; values.len()], 0.0);
    for tied in order.chunk_by(|a, b| values[*a] == values[*b]) {
        let rank = below + (tied.len() + 1) as f64 / 2.0;
        tied.iter()
            .for_each(|index| scores[*index] = xsf::ndtri((rank - 0.375) / (values.len() as f64 + 0.25)));
        below += tied.len() as f64;
    }
    scores
}

/// Runs of equal length, each less its own mean.
struct SplitChains {
    deviations: Vec<f64>,
    length: usize,
    within: f64,
    total: f64,
}

impl SplitChains {
    fn new(mut values: Vec<f64>, length: usize) -> Self {
        let mut means = Vec::new();
        for run in values.chunks_mut(length) {
            let mean = run.iter().sum::<f64>() / length as f64;
            run.iter_mut().for_each(|value| *value -= mean);
            means.push(mean);
        }
        let (runs, squares) = (means.len() as f64, dot(&values, &values));
        let between = (dot(&means, &means) - means.iter().sum::<f64>().powi(2) / runs) / (runs - 1.0);
        let within = squares / (runs * (length - 1) as f64);
        Self { total: squares / values.len() as f64 + between, deviations: values, length, within }
    }

    fn r_hat(&self) -> f64 {
        // A spin's distance from its median can be constant.
        if self.total < 1e-20 { 1.0 } else { (self.total / self.within).sqrt().min(f64::MAX) }
    }

    /// Geyer's initial monotone sequence.
    fn effective_size(&self) -> f64 {
        let draws = self.deviations.len() as f64;
        if self.total < 1e-20 {
            return draws;
        }
        let correlation = |lag: usize| {
            let runs = self.deviations.chunks(self.length);
            let products: f64 = runs.map(|run| dot(&run[lag..], &run[..self.length - lag])).sum();
            1.0 - (self.within - products / draws) / self.total
        };
        let (mut time, mut last) = (-1.0, f64::INFINITY);
        let pairs = (0..self.length.min(MAX_LAG) / 2).map(|k| correlation(2 * k) + correlation(2 * k + 1));
        for pair in pairs.take_while(|it| *it > 0.0) {
            last = last.min(pair);
            time += 2.0 * last;
        }
        draws / time.max(draws.log10().recip())
    }
}

#[cfg(test)]
mod tests {
    use rand::RngExt;
    use rand_distr::StandardNormal;

    use super::*;

    fn autoregression(seed: u64, shift: f64, spread: f64) -> Columns {
        let mut random = crate::base::random::Stream::Draws.generator(seed, 0);
        let step = |state: &mut f64, _| {
            *state = 0.6 * *state + random.sample::<f64, _>(StandardNormal);
            Some(shift + spread * *state)
        };
        vec![(0..10_000).scan(0.0, step).collect()]
    }

    #[test]
    fn an_autoregression_has_its_known_effective_size() {
        let it = ChainDiagnostics::new(&[0, 1, 2, 3].map(|seed| autoregression(seed, 0.0, 1.0)));
        // n(1 − ρ)/(1 + ρ). Summing about ten lags gives a relative error of √(2·21/n) = 3%.
        assert!(
            (it.effective_size / 10_000.0 - 1.0).abs() < 4.0 * 0.033 && it.warning(100).is_none(),
            "{it:?}"
        );
    }

    #[test]
    fn a_chain_with_another_centre_or_spread_is_noticed() {
        for odd in [autoregression(3, 1.0, 1.0), autoregression(3, 0.0, 2.0)] {
            let mut chains = [0, 1, 2, 3].map(|seed| autoregression(seed, 0.0, 1.0));
            chains[3] = odd;
            assert!(ChainDiagnostics::new(&chains).r_hat > 1.03);
        }
    }
}
