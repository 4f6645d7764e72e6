//! One column against the model's distribution function: quantile residuals (Dunn and Smyth, 1996), and the tails.

use steinfit::api::{Data, Density, Space, normal_quantile};
use steinfit::{Error, Fit};

use super::{Cloud, axis, imputed_note, sampling_note};
use crate::Plot;
use crate::draw::{Axis, Colour, DATA, Drawing, Frame, Key, MODEL, Point, RULE, SERIES};
use crate::summary::evenly;

/// With covariates, each row costs an integral.
const MOST_ROWS: usize = 1000;
/// An integral resolves no smaller share.
const SMALLEST_SHARE: f64 = 1e-15;
const MOST_PANELS: usize = 6;

/// None unless there is one column, with an order. Several `fits` are overlaid, and take their covariates from `data`.
pub fn plots(data: &Data, fits: &[(&str, &Fit)]) -> Result<Vec<Plot>, Error> {
    if data.columns.len() > 1 || !matches!(data.space, Space::Flat(_) | Space::Counts) {
        return Ok(Vec::new());
    }
    let fits = &fits[..fits.len().min(SERIES.len())];
    let models: Vec<Density> = fits.iter().map(|it| Density::of(it.1)).collect::<Result<_, _>>()?;
    let keys: Vec<(Key, Colour, &str)> = match fits {
        [_] => vec![(Key::Line, MODEL, "fitted model")],
        _ => fits.iter().zip(SERIES).map(|(it, colour)| (Key::Line, colour, it.0)).collect(),
    };
    let mut plots = vec![residuals(data, &models, &keys)?];
    if data.covariates.is_empty() && data.bounds.is_empty() {
        plots.push(tails(data, &models, &keys)?);
    }
    Ok(plots.into_iter().map(|it| it.noting(imputed_note(data))).collect())
}

/// The rows in rising order, each with the weight before it and up to it, as shares.
fn ranked(values: &[f64], weights: &[f64]) -> Vec<(f64, [f64; 2])> {
    let mut pairs: Vec<(f64, f64)> = values.iter().copied().zip(weights.iter().copied()).collect();
    pairs.sort_by(|a, b| a.0.total_cmp(&b.0));
    let (total, mut below) = (pairs.iter().map(|it| it.1).sum::<f64>(), 0.0);
    let step = |(value, weight): (f64, f64)| {
        below += weight;
        (value, [(below - weight) / total, below / total])
    };
    pairs.into_iter().map(step).collect()
}

/// Every point near the ends, where they differ, and fewer between.
fn thinned(points: &[Point]) -> impl Iterator<Item = Point> {
    let stride = points.len() / 500 + 1;
    let is_kept = move |at: &usize| at.is_multiple_of(stride) || (*at).min(points.len() - at) <= 200;
    (0..points.len()).filter(is_kept).map(|at| points[at])
}

fn residuals(data: &Data, models: &[Density], keys: &[(Key, Colour, &str)]) -> Result<Plot, Error> {
    let count =
        if data.covariates.is_empty() { data.weights.len() } else { data.weights.len().min(MOST_ROWS) };
    // A count takes a place within its own step. The rows are in random order, so evenly spread places will do.
    let score = |(row, [below, above]): (usize, [f64; 2])| {
        let (own, place) = ((1.0 - below - above).max(0.0), ((row + 1) as f64 * 0.618_033_988_75).fract());
        let own = if data.space == Space::Counts { own } else { 0.0 };
        let [below, above] = [below + place * own, above + (1.0 - place) * own];
        normal_quantile(below.min(above).max(SMALLEST_SHARE)) * (above - below).signum()
    };
    let of = |model: &Density| {
        Ok(model.shares(data, &data.values[0][..count])?.into_iter().enumerate().map(score).collect())
    };
    let scores: Vec<Vec<f64>> = models.iter().map(of).collect::<Result<_, Error>>()?;
    let covariates = if models.len() == 1 { data.covariates.len().min(MOST_PANELS - 1) } else { 0 };
    let (mut drawing, panels) = Drawing::panels(1 + covariates);
    let y = Axis::over("quantile residual", scores.iter().flatten().copied().chain([-2.0, 2.0]));
    let quantiles = |scores: &Vec<f64>| -> Vec<Point> {
        let ranked = ranked(scores, &data.weights).into_iter();
        ranked.map(|(score, [before, after])| [normal_quantile(before.midpoint(after)), score]).collect()
    };
    let clouds: Vec<Vec<Point>> = scores.iter().map(quantiles).collect();
    let frame =
        Frame::new(panels[0], Axis::over("normal quantile", clouds[0].iter().map(|it| it[0])), y.clone());
    frame.draw(&mut drawing);
    drawing.lines([frame.curve(evenly(frame.x.range, 50).into_iter().map(|it| [it, it]))], 1.4, RULE);
    for (cloud, (_, colour, _)) in clouds.iter().zip(keys) {
        let colour = if models.len() == 1 { DATA } else { *colour };
        drawing.dots(thinned(cloud).map(|it| (frame.at(it), 2.2)), colour.faded(0.7));
    }
    for (covariate, panel) in panels[1..].iter().enumerate() {
        let (levels, values) = (&data.levels[covariate], &data.values[1 + covariate]);
        let frame = Frame::new(*panel, axis(data, 1 + covariate, 0.03), y.clone());
        frame.draw(&mut drawing);
        drawing.lines([frame.x.range.map(|x| frame.at([x, 0.0])).into()], 1.4, RULE);
        let jitter = |row: usize| f64::from(!levels.is_empty()) * ((row as f64 * 0.414).fract() - 0.5) * 0.4;
        let cloud = Cloud { columns: &scores, weights: &data.weights[..count] };
        cloud.scatter(&mut drawing, DATA, |row| frame.inside([values[row] + jitter(row), scores[0][row]]));
    }
    if models.len() > 1 {
        drawing.legend(&keys.iter().map(|(_, colour, name)| (Key::Dot, *colour, *name)).collect::<Vec<_>>());
    }
    let mut caption = String::from(
        "Each row’s place in the model’s distribution, on the scale of a normal. Under the right model they follow the line",
    );
    if covariates > 0 {
        caption += ", and show no pattern against a covariate";
    }
    Ok(Plot::new("residuals", "Quantile residuals", caption + "." + &sampling_note(data, count), drawing))
}

fn tails(data: &Data, models: &[Density], keys: &[(Key, Colour, &str)]) -> Result<Plot, Error> {
    let (rows, name) = (ranked(&data.values[0], &data.weights), &data.columns[0]);
    let (median, is_count) = (Cloud::of(data).column(0).quantiles([0.5])[0], data.space == Space::Counts);
    let (mut drawing, panels) = Drawing::panels(2);
    for (side, panel) in panels.into_iter().enumerate() {
        let beyond = |ties: &[(f64, [f64; 2])]| {
            [ties[0].0, if side == 0 { ties[ties.len() - 1].1[1] } else { 1.0 - ties[0].1[0] }.log10()]
        };
        let is_own = |it: &Point| if side == 0 { it[0] <= median } else { it[0] >= median };
        let points: Vec<Point> = rows.chunk_by(|a, b| a.0 == b.0).map(beyond).filter(is_own).collect();
        let x = Axis::over(name, points.iter().map(|it| it[0]));
        let least = points.iter().map(|it| it[1]).fold(-1.0, f64::min);
        let label = format!("share at or {}", ["below", "above"][side]);
        let frame = Frame::new(
            panel,
            if is_count { x.whole() } else { x },
            Axis::new(&label, [least - 0.5, 0.0]).of_logarithms(),
        );
        frame.draw(&mut drawing);
        drawing.dots(thinned(&points).map(|it| (frame.at(it), 2.2)), DATA.faded(0.6));
        let mut grid = evenly([points[0][0], points[points.len() - 1][0]], 120);
        grid.iter_mut().filter(|_| is_count).for_each(|it| *it = it.round());
        for (model, (_, colour, _)) in models.iter().zip(keys) {
            let share = |it: &[f64; 2]| if is_count { 1.0 - it[1 - side] } else { it[side] };
            let shares = model.shares(data, &grid)?;
            let curve = grid.iter().zip(&shares).map(|(x, it)| [*x, share(it).max(SMALLEST_SHARE).log10()]);
            drawing.lines([frame.curve(curve)], 2.2, *colour);
        }
    }
    drawing.legend(&[&[(Key::Dot, DATA, "data")], keys].concat());
    let caption =
        "The share of the rows, and of the model’s mass, that lies as far out as each value, on a log scale.";
    Ok(Plot::new("tails", "The tails", caption.to_string() + &sampling_note(data, usize::MAX), drawing))
}
