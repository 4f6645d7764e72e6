//! From a table and options to rows, a model and settings.

use super::adam::Adam;
use super::batch::Level;
use super::frame::Frame;
use super::model::{Design, Model};
use super::options::{Loss, Net, TrainOptions};
use super::real::converted;
use super::{Settings, cautions, noise};
use crate::base::{Result, Setting, Stream, Warning};
use crate::data::{Chunk, ColumnNames, Table, load};
use crate::model::{ModelChoice, ModelText, Specification};

pub(super) const MAX_COLUMNS: usize = 1000;
/// The exact loss of an energy costs one pass for each dimension.
const MAX_EXACT_DIMENSION: usize = 64;
/// The most rows times columns that are held for training.
const MAX_VALUES: usize = 1 << 25;
const MIN_ROWS: usize = 20;
const MAX_HELD_OUT: usize = 8192;
const BATCH: usize = 256;
const STEPS: usize = 20_000;

pub(super) struct Setup {
    pub columns: Vec<String>,
    pub frame: Frame,
    pub design: Design,
    pub model: Model,
    pub settings: Settings,
    pub levels: Vec<Level<f32>>,
    /// Along the frame's axes, in random order. The first are held out.
    rows: Vec<f32>,
    pub warnings: Vec<Warning>,
}

impl Setup {
    pub fn new(table: &Table, options: &TrainOptions) -> Result<Self> {
        let (loss, columns) = (options.checked_loss()?, choose_columns(table, options)?);
        let (chunk, mut warnings) = shuffled_rows(table, &columns, options)?;
        let frame = Frame::new(&chunk.block(), &columns)?;
        warnings.extend(cautions::of_columns(&chunk.block(), &columns, &frame));
        let design = design(options, loss, frame.dimension())?;
        let rows: Vec<f32> =
            chunk.block().pieces(1024).flat_map(|it| converted(&frame.encode(&it.columns))).collect();
        // A wider layer adds up more weights, so each must move less.
        let step =
            if design.net == Net::Experts { 0.01 } else { 0.002 * 128.0 / design.hidden[0].max(64) as f64 };
        let noise_levels =
            if loss == Loss::Denoising { noise::levels(&rows, &frame.variances) } else { Vec::new() };
        let settings = Settings {
            seed: options.seed,
            batch: BATCH,
            step: options.step.unwrap_or(step),
            steps: options.steps.unwrap_or(STEPS),
            held_out: (chunk.len() / 10).min(MAX_HELD_OUT),
            noise_levels,
        };
        let levels = settings.levels(&frame);
        Ok(Self { columns, frame, model: Model::new(&design), design, settings, levels, rows, warnings })
    }

    /// The held-out rows, and the rest.
    pub fn split(&self) -> [Vec<&[f32]>; 2] {
        let mut rows = self.rows.chunks_exact(self.design.dimension);
        [rows.by_ref().take(self.settings.held_out).collect(), rows.collect()]
    }

    pub fn adam(&self) -> Adam<'_> {
        let [_, training] = self.split();
        Adam::new(&self.model, &self.settings, &self.levels, training)
    }
}

fn choose_columns(table: &Table, options: &TrainOptions) -> Result<Vec<String>> {
    let on_whole_space = Specification::new(ModelChoice::Text("x: real[d]\nlog_density = sum(x)".into()));
    let asked = Specification { columns: options.columns.clone(), ..on_whole_space };
    let columns = ModelText::find(&asked.model)?.choose_columns(table, &asked)?.0.columns;
    if columns.len() > MAX_COLUMNS {
        let remedy = message!("choose with {}", Setting::Columns);
        let count = columns.len();
        return Err(invalid!("{count} columns pass a network's limit of {MAX_COLUMNS}; {}", remedy));
    }
    Ok(columns)
}

fn shuffled_rows(table: &Table, columns: &[String], options: &TrainOptions) -> Result<(Chunk, Vec<Warning>)> {
    let (rows, mut warnings) =
        load(table, &ColumnNames::plain(columns), options.seed, &options.observer.watch())?;
    let (least, count) = (MIN_ROWS.max(2 * columns.len()), rows.len().min(MAX_VALUES / columns.len()));
    if count < least {
        return Err(invalid!(
            "a network needs {MIN_ROWS} complete rows, and twice as many as columns, but there are {count}; choose fewer \
             {}, or fit a formula",
            Setting::Columns
        ));
    }
    if count < rows.len() {
        warnings.push(warning!("subsample", "a random {count} of the {} rows were used", rows.len()));
    }
    let mut random = Stream::TrainingRows.generator(options.seed, 0);
    let order = rand::seq::index::sample(&mut random, rows.len(), count).into_vec();
    Ok((rows.gather(&order)?, warnings))
}

fn design(options: &TrainOptions, loss: Loss, dimension: usize) -> Result<Design> {
    let hidden = match (options.net, options.experts) {
        (Net::Experts, Some(count)) if count < dimension => {
            return Err(invalid!(
                "{count} experts cannot make a density in {dimension} dimensions; {} must be {dimension} or more",
                Setting::Experts
            ));
        }
        (Net::Experts, count) => vec![count.unwrap_or(dimension)],
        _ if loss == Loss::Exact && dimension > MAX_EXACT_DIMENSION => {
            return Err(invalid!(
                "the exact loss of an energy has a limit of {MAX_EXACT_DIMENSION} dimensions, not {dimension}; use {}",
                Setting::Loss.to("sliced")
            ));
        }
        _ => vec![options.width.unwrap_or((2 * dimension).next_multiple_of(64).clamp(128, 512)); 3],
    };
    Ok(Design { net: options.net, loss, dimension, hidden })
}
