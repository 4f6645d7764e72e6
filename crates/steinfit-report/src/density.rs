//! Chooses the plots of a fitted density over the data, by its domain, dimension and covariates.

use steinfit::Fit;
use steinfit::api::{Data, Density, Space};

use crate::Plot;
use crate::overlay::{draw_count, with_draws, with_model};
use crate::plots::regions::{self, Regions};
use crate::plots::{
    LogDensity, circle, conditional, draws, effects, histogram, imputed_note, residuals, sphere, survival,
};

/// The directions in which a row can move.
fn freedom(data: &Data) -> usize {
    data.columns.len() - usize::from(matches!(data.space, Space::Sphere | Space::Simplex) && !data.lat_lon)
}

/// Whether both columns are continuous, and in the density's own units.
fn is_a_plane(data: &Data, parts: &[Space]) -> bool {
    data.angle_unit() == 1.0 && parts.iter().all(|it| matches!(it, Space::Flat(_) | Space::Torus))
}

/// At least one.
pub fn plots(fit: &Fit, data: &Data, seed: u64) -> Vec<Plot> {
    let mut plots = over_the_data(fit, data, seed);
    // If the model is no density, the first plot says so.
    plots.extend(residuals::plots(data, &[("", fit)]).unwrap_or_default());
    plots
}

/// The first of those, and any that come with it.
pub fn over_the_data(fit: &Fit, data: &Data, seed: u64) -> Vec<Plot> {
    let mut plots: Vec<Plot> =
        by_domain(fit, data, seed).into_iter().map(|it| it.noting(imputed_note(data))).collect();
    plots.splice(0..0, survival::plot(data, &[("fitted model", fit)]).ok().flatten());
    plots
}

fn by_domain(fit: &Fit, data: &Data, seed: u64) -> Vec<Plot> {
    match (&data.space, freedom(data)) {
        _ if !data.covariates.is_empty() => conditional_plots(fit, data, seed),
        (Space::Binary, _) | (Space::Counts, 2) | (_, 3..) => {
            let draws = draw_count(data, fit.warnings()).and_then(|count| fit.sample(count, seed, None));
            with_draws(draws, None, |draws| draws::plots(data, draws))
        }
        (Space::Product(parts), _) if !is_a_plane(data, parts) => {
            with_draws(fit.sample(4000, seed, None), None, |draws| draws::plots(data, draws))
        }
        (space, 1) => with_model(Density::of(fit).and_then(Density::normalized), |model| {
            let log_density = model.map(|model| |points: &[Vec<f64>]| model.log_at(points));
            let plot =
                if matches!(space, Space::Sphere | Space::Torus) { circle::plot } else { histogram::plot };
            vec![plot(data, log_density.as_ref().map(|it| it as LogDensity))]
        }),
        (space, _) => {
            let model = Density::of(fit).and_then(|it| Ok((it, fit.sample(20_000, seed, None)?.columns)));
            let plot = match space {
                Space::Sphere => sphere::plot,
                Space::Simplex => regions::ternary,
                _ => regions::plane,
            };
            with_model(model, |model| {
                let Some((density, draws)) = model else { return vec![plot(data, None)] };
                let mut draws = sphere::coordinates(data, draws);
                if *space == Space::Torus {
                    draws.iter_mut().flatten().for_each(|it| *it *= data.angle_unit());
                }
                vec![plot(data, Some(&Regions::new(&|points| density.log_at(points), &draws)))]
            })
        }
    }
}

fn conditional_plots(fit: &Fit, data: &Data, seed: u64) -> Vec<Plot> {
    let draw_at =
        |count: usize, columns: Vec<Vec<f64>>| fit.sample(count, seed, Some(&data.table_of(columns)?));
    let effects = draw_count(data, fit.warnings()).and_then(|_| effects::plot(data, &[("", fit)]));
    if data.values.len() == 2
        && data.levels[0].is_empty()
        && matches!(data.space, Space::Flat(_) | Space::Counts)
    {
        let stations = conditional::stations(data);
        return with_model(draw_at(10_000, vec![stations.clone()]), |draws| match draws {
            Some(draws) => [conditional::quantiles(data, &stations, &draws.columns[0])]
                .into_iter()
                .chain(effects)
                .collect(),
            None => vec![conditional::scatters(data)],
        });
    }
    // Each row costs an integral, or a run of particles.
    let rows = data.weights.len().min([1000, 200, 40][freedom(data).min(3) - 1]);
    let each = 4000usize.div_ceil(rows);
    let covariates = data.values[data.columns.len()..].iter().map(|it| it[..rows].to_vec()).collect();
    let weights: Vec<f64> =
        data.weights[..rows].iter().flat_map(|it| std::iter::repeat_n(*it, each)).collect();
    let draws = draw_count(data, fit.warnings()).and_then(|_| draw_at(each, covariates));
    let mut plots = with_draws(draws, Some(&weights), |draws| {
        let mut plots = draws::plots(data, draws);
        if draws.is_some() {
            plots[0].caption += &format!(" The draws are made at the covariates of {rows} rows.");
        }
        plots
    });
    let title = "The first column against the covariates".into();
    match effects {
        Ok(plot) => plots.insert(0, plot),
        Err(_) => plots.push(Plot { name: "covariates", title, ..conditional::scatters(data) }),
    }
    plots
}
