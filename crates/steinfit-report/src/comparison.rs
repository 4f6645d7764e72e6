//! The report of a comparison: its table, and the models laid over one another.

use steinfit::api::{Data, Density, Outline, Space};
use steinfit::{Comparison, Error, Fit, Table};

use crate::draw::SERIES;
use crate::page::{Block, Section, excuse, subject};
use crate::plots::{LogDensity, effects, histogram, residuals, survival};
use crate::{Plot, Report};

impl Report {
    /// `fits` and `table` are those that were compared.
    pub fn of_comparison(
        comparison: &Comparison,
        fits: &[(&str, &Fit)],
        table: &Table,
    ) -> Result<Self, Error> {
        let mut order: Vec<usize> = (0..fits.len()).collect();
        order.sort_by_key(|it| comparison.models()[*it].rank);
        let best: Vec<(&str, &Fit)> = order.iter().take(SERIES.len()).map(|it| fits[*it]).collect();
        let variables =
            best.iter().map(|it| Outline::of(it.1).variables).reduce(|all, next| all.joined(&next));
        let data = variables.expect("there are fits").read(table, 0)?;
        let cells = comparison.table();
        let mut blocks = vec![
            Block::Table { titles: cells.titles().into(), rows: cells.rows().into(), names: 1 },
            Block::Note(
                "A lower AIC, BIC or SMIC is better. The best of several models may still be wrong.".into(),
            ),
        ];
        if best.len() < fits.len() {
            blocks.push(Block::Text(format!("The plots show the best {}.", best.len())));
        }
        let overlaid = match plots(&data, &best) {
            Ok(plots) if plots.is_empty() => {
                vec![Block::Text("These models cannot share a plot; see each fit’s own report.".into())]
            }
            Ok(plots) => plots.into_iter().map(Block::Plot).collect(),
            Err(error) => vec![Block::Text(excuse("the models could not be drawn: ", &error))],
        };
        let sections = vec![
            Section::new("Models", blocks),
            Section::of_warnings(comparison.warnings()),
            Section::new("Plots", overlaid),
        ];
        Ok(Self { title: format!("Models of {}", subject(&data.columns)), sections })
    }
}

fn plots(data: &Data, fits: &[(&str, &Fit)]) -> Result<Vec<Plot>, Error> {
    // Cells that were drawn from one model would favour it.
    if !data.bounds.is_empty() {
        return Ok(survival::plot(data, fits)?.into_iter().collect());
    }
    let mut plots = Vec::new();
    if !data.covariates.is_empty() {
        plots.push(effects::plot(data, fits)?);
    } else if data.columns.len() == 1 && matches!(data.space, Space::Flat(_) | Space::Counts) {
        let models: Vec<Density> =
            fits.iter().map(|it| Density::of(it.1)?.normalized()).collect::<Result<_, _>>()?;
        let curves: Vec<_> = models.iter().map(|model| |points: &[Vec<f64>]| model.log_at(points)).collect();
        let named: Vec<_> =
            fits.iter().zip(&curves).map(|(fit, curve)| (fit.0, curve as LogDensity)).collect();
        plots.push(histogram::overlay(data, &named));
    }
    plots.extend(residuals::plots(data, fits)?);
    Ok(plots)
}
