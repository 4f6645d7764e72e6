//! Lays a model or its draws over the data. If that cannot be done, the data is shown alone, with the reason.

use steinfit::api::Data;
use steinfit::{Draws, Error, Warning};

use crate::Plot;
use crate::page::{excuse, unavailable, worded};
use crate::plots::Cloud;

/// Particles in more dimensions would take far longer than the fit.
const MOST_DRAWN_COLUMNS: usize = 100;

/// Makes plots with the model or, if it cannot be had, of the data alone and with the reason.
pub fn with_model<T>(model: Result<T, Error>, plots: impl FnOnce(Option<&T>) -> Vec<Plot>) -> Vec<Plot> {
    let mut plots = plots(model.as_ref().ok());
    if let Err(error) = model {
        let reason = excuse("only the data is drawn, because ", &error);
        plots[0].caption = format!("{reason} {}", plots[0].caption);
    }
    plots
}

/// Plots against draws, which pass on the sampler's warnings. Without `weights` the draws count equally.
pub fn with_draws(
    draws: Result<Draws, Error>,
    weights: Option<&[f64]>,
    plots: impl FnOnce(Option<Cloud>) -> Vec<Plot>,
) -> Vec<Plot> {
    with_model(draws, |draws| {
        let Some(Draws { columns, warnings, .. }) = draws else { return plots(None) };
        let weights = weights.map_or_else(|| vec![1.0; columns[0].len()], <[f64]>::to_vec);
        let mut plots = plots(Some(Cloud { columns, weights: &weights }));
        warnings.iter().for_each(|it| plots[0].caption += &format!(" {}", worded(&it.parts)));
        plots
    })
}

/// How many draws to ask of a model that may need particles.
pub fn draw_count(data: &Data, warnings: &[Warning]) -> Result<usize, Error> {
    if warnings.iter().any(|it| it.code == "not-normalizable") {
        return Err(unavailable("the model is not a density: its total mass is infinite"));
    }
    match data.columns.len() {
        ..=20 => Ok(4000),
        21..=MOST_DRAWN_COLUMNS => Ok(1000),
        _ => Err(unavailable(format!(
            "the model has more than {MOST_DRAWN_COLUMNS} columns; `sample` draws from it"
        ))),
    }
}
