//! Draws from a network. Each ends a chain of its own.

use super::langevin::Chains;
use super::model::Field;
use super::real::{converted, dot};
use super::{Loss, Net, Network, Sampler};
use crate::base::{ParallelMap, Result, Setting, Stream, Warning};
use crate::data::append_rows;
use crate::mcmc::{Draws, check_draw_count};

const PIECE_ROWS: usize = 128;
/// A draw has strayed at so many times the highest level, which reaches nearly every row.
const STRAY: f32 = 5.0;

impl Network {
    /// Draws `count` rows, each independent of the others.
    pub fn sample(&self, count: usize, seed: u64, sampler: Sampler) -> Result<Draws> {
        check_draw_count(count, self.columns().len())?;
        let levels = self.record.settings.levels(&self.frame);
        let draw = |index: usize| {
            let mut chains = Chains {
                field: Field::new(&self.model, &self.params),
                random: Stream::Draws.generator(seed, index),
                length: PIECE_ROWS.min(count - index * PIECE_ROWS) * self.frame.dimension(),
            };
            let (rows, stuck) = match (sampler, self.model.loss) {
                (Sampler::Annealed, Loss::Denoising) => (chains.down_the_levels(&levels), 0),
                _ => chains.on_lowest_level(self, &levels[levels.len() - 1], sampler),
            };
            let is_stray = |row: &&[f32]| {
                self.model.loss == Loss::Denoising && dot(row, row).sqrt() > STRAY * levels[0].sigma
            };
            let strays = rows.chunks_exact(self.frame.dimension()).filter(is_stray).count();
            (self.frame.decode(&converted(&rows)), stuck + strays)
        };
        let pieces: Vec<_> = (0..count.div_ceil(PIECE_ROWS)).par_map(draw).collect();
        let (mut columns, mut stuck) = (Vec::new(), 0);
        for (piece, more_stuck) in pieces {
            append_rows(&mut columns, piece);
            stuck += more_stuck;
        }
        if !columns.iter().flatten().all(|value| value.is_finite()) {
            return Err(failure!(
                NotConverged,
                "the Langevin steps diverged; train the network again with a smaller {}",
                Setting::Step
            ));
        }
        let lasting = ["smoothed", "interrupted", "unfinished", "ties", "outliers", "collinear"];
        let mut warnings: Vec<Warning> =
            self.warnings().iter().filter(|it| lasting.contains(&&*it.code)).cloned().collect();
        if stuck * 1000 > count {
            let message = format!(
                "{stuck} of the {count} chains hardly moved, or strayed far from the data, so the draws may not follow the network"
            );
            warnings.push(Warning::new("mixing", message));
        }
        // A product of these experts has one mode.
        let blind = match (self.record.design.net, self.model.loss, sampler) {
            (Net::Experts, ..) | (_, Loss::Denoising, Sampler::Annealed) => None,
            (_, Loss::Denoising, _) => Some("plain Langevin steps miss"),
            _ => Some("an energy that is trained without noise misses"),
        };
        warnings.extend(blind.map(|it| warning!("modes", "{it} the weights of any separated modes")));
        Ok(Draws {
            names: self.columns().to_vec(),
            labels: Vec::new(),
            levels: Vec::new(),
            columns,
            diagnostics: None,
            warnings,
        })
    }
}
