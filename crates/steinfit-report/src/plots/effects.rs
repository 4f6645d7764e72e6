//! The fitted mean or median, with its interval, against each covariate in turn.

use std::collections::BTreeMap;

use steinfit::api::{Data, Space};
use steinfit::{Error, Fit};

use super::{Cloud, axis, sampling_note};
use crate::Plot;
use crate::draw::{Axis, DATA, Drawing, Frame, Key, MODEL, Point, SERIES, WHITE};
use crate::summary::{Column, evenly};

const MOST_PANELS: usize = 12;
const DOTS_IN_A_PANEL: usize = 500;

/// One curve of a panel: a fit, perhaps for the rows at one level of a factor.
struct Series {
    name: String,
    level: Option<(usize, f64)>,
    /// The values of the covariate that are shown, and the columns of the summaries there.
    stations: Vec<f64>,
    summaries: Vec<Vec<f64>>,
}

struct Sweep {
    covariate: usize,
    series: Vec<Series>,
}

/// Several `fits` are overlaid. One is drawn for each level of a factor, if there is one with few levels.
pub fn plot(data: &Data, fits: &[(&str, &Fit)]) -> Result<Plot, Error> {
    let columns = data.columns.len().min(MOST_PANELS);
    let covariates = data.covariates.len().min(MOST_PANELS / columns).min(6);
    let sweeps = |is_mean: bool| {
        (0..covariates).map(|it| sweep(data, fits, it, is_mean)).collect::<Result<Vec<_>, _>>()
    };
    let means = sweeps(true)?;
    let lacks_mean =
        means.iter().flat_map(|it| &it.series).flat_map(|it| &it.summaries[0]).any(|it| it.is_nan());
    let (centre, sweeps) = match data.space {
        Space::Sphere | Space::Torus => ("mean direction", means),
        _ if lacks_mean => ("median", sweeps(false)?),
        _ => ("mean", means),
    };
    let (mut drawing, panels) = Drawing::panels(columns * covariates);
    let mut panels = panels.into_iter();
    for sweep in &sweeps {
        for (column, panel) in (0..columns).zip(&mut panels) {
            let frame = Frame::new(
                panel,
                axis(data, data.columns.len() + sweep.covariate, 0.03),
                upwards(data, column, sweep),
            );
            frame.draw(&mut drawing);
            draw_panel(&mut drawing, &frame, data, column, sweep);
        }
    }
    let keys: Vec<_> =
        sweeps[0].series.iter().zip(SERIES).map(|(it, colour)| (Key::Line, colour, &*it.name)).collect();
    let fitted = format!("fitted {centre}");
    let alone = [(Key::Dot, DATA, "data"), (Key::Line, MODEL, &*fitted)];
    drawing.legend(if keys.len() > 1 { &keys } else { &alone });
    let dots = if data.space == Space::Binary { "the means of groups of rows" } else { "the data" };
    let mut caption = format!("Dots are {dots}. The fitted {centre} is drawn with its confidence interval");
    if data.covariates.len() > 1 {
        caption += ", with any other covariates at their medians or commonest levels";
    }
    if covariates < data.covariates.len() {
        caption += &format!(", for the first {covariates} of the {} covariates", data.covariates.len());
    }
    let caption = caption + "." + &sampling_note(data, DOTS_IN_A_PANEL);
    Ok(Plot::new("covariates", format!("The fitted {centre} against the covariates"), caption, drawing))
}

fn sweep(data: &Data, fits: &[(&str, &Fit)], covariate: usize, is_mean: bool) -> Result<Sweep, Error> {
    let first = data.columns.len();
    let series = |name: String, fit: &Fit, level: Option<(usize, f64)>| {
        // A group's curve stays among its own rows.
        let is_own =
            |row: &usize| level.is_none_or(|(factor, code)| data.values[first + factor][*row] == code);
        let mut rows: Vec<usize> = (0..data.weights.len()).filter(is_own).collect();
        // A rare level may be missing from the sample.
        if rows.is_empty() {
            rows.extend(0..data.weights.len());
        }
        let gather = |column: &Vec<f64>| rows.iter().map(|row| column[*row]).collect::<Vec<f64>>();
        let [values, weights] = [&data.values[first + covariate], &data.weights].map(gather);
        let (own, all) = (Column { values: &values, weights: &weights }, Cloud::of(data));
        let stations: Vec<f64> = match (data.levels[covariate].len(), level) {
            (_, Some((factor, code))) if factor == covariate => vec![code],
            // Past three columns each station costs a run of particles.
            (0, _) => evenly(own.window(), if first > 3 { 7 } else { 40 }),
            (count, _) => (0..count).map(|it| it as f64).collect(),
        };
        let typical = |other: usize| {
            let share = |code: &usize| all.column(first + other).mean_of(|it| f64::from(it == *code as f64));
            let commonest = (0..data.levels[other].len()).rev().max_by(|a, b| share(a).total_cmp(&share(b)));
            commonest.map_or_else(|| all.column(first + other).quantiles([0.5])[0], |it| it as f64)
        };
        let mut at: Vec<Vec<f64>> =
            (0..data.covariates.len()).map(|it| vec![typical(it); stations.len()]).collect();
        level.into_iter().for_each(|(factor, code)| at[factor].fill(code));
        at[covariate].clone_from(&stations);
        let found = fit.summarize(Some(&data.table_of(at)?), is_mean, if is_mean { &[] } else { &[0.5] })?;
        Ok(Series { name, level, stations, summaries: found.columns })
    };
    let has_few_levels = |other: &usize| (2..=SERIES.len()).contains(&data.levels[*other].len());
    let series: Result<_, Error> = match (fits, (0..data.covariates.len()).find(has_few_levels)) {
        ([(_, fit)], Some(factor)) => {
            let name = |level: &String| format!("{} = {level}", data.covariates[factor]);
            let levels = data.levels[factor].iter().enumerate();
            levels.map(|(code, level)| series(name(level), fit, Some((factor, code as f64)))).collect()
        }
        _ => fits.iter().take(SERIES.len()).map(|(name, fit)| series(name.to_string(), fit, None)).collect(),
    };
    Ok(Sweep { covariate, series: series? })
}

/// It holds the rows and the curves.
fn upwards(data: &Data, column: usize, sweep: &Sweep) -> Axis {
    let own = axis(data, column, 0.05);
    if *data.space.axis(column) == Space::Torus {
        return own;
    }
    let curves = sweep.series.iter().flat_map(|it| &it.summaries[3 * column]).copied();
    Axis::over(&own.label, curves.chain(Cloud::of(data).column(column).window()))
}

/// The means of a pair of columns, within each level or eighth of the first.
fn grouped(
    rows: Cloud,
    pair: [usize; 2],
    is_factor: bool,
    is_own: impl Fn(usize) -> bool,
) -> impl Iterator<Item = Point> {
    let edges = rows.column(pair[0]).quantiles([1, 2, 3, 4, 5, 6, 7].map(|it| f64::from(it) / 8.0));
    let mut sums = BTreeMap::<usize, [f64; 3]>::new();
    for (row, weight) in rows.weights.iter().enumerate().filter(|it| is_own(it.0)) {
        let [x, y] = rows.pair(pair, row);
        let group = sums.entry(if is_factor { x as usize } else { edges.partition_point(|it| *it < x) });
        group.or_default().iter_mut().zip([1.0, x, y]).for_each(|(sum, term)| *sum += weight * term);
    }
    sums.into_values().map(|[total, x, y]| [x / total, y / total])
}

fn draw_panel(drawing: &mut Drawing, frame: &Frame, data: &Data, column: usize, sweep: &Sweep) {
    let (rows, first, count) = (Cloud::of(data), data.columns.len(), sweep.series.len());
    let is_factor = !data.levels[sweep.covariate].is_empty();
    let colour = |place: usize| if count == 1 { MODEL } else { SERIES[place] };
    // Side by side within each level.
    let shift = |place: usize| {
        if is_factor && sweep.series[0].stations.len() > 1 {
            0.7 * ((place as f64 + 0.5) / count as f64 - 0.5)
        } else {
            0.0
        }
    };
    let groups = if sweep.series[0].level.is_some() { count } else { 1 };
    for (place, Series { level, .. }) in sweep.series.iter().enumerate().take(groups) {
        let (tint, across) =
            if groups == 1 { (DATA, 0.0) } else { (colour(place).towards(WHITE, 0.35), shift(place)) };
        let is_own = |row: usize| level.is_none_or(|(factor, code)| data.values[first + factor][row] == code);
        if *data.space.axis(column) == Space::Binary {
            let means = grouped(rows, [first + sweep.covariate, column], is_factor, is_own);
            drawing.dots(
                means.map(|[x, y]| (frame.at([x + across - 0.06 * f64::from(is_factor), y]), 3.2)),
                tint.faded(0.7),
            );
            continue;
        }
        rows.scatter_some(drawing, DOTS_IN_A_PANEL, tint, |row| {
            let [x, y] = rows.pair([first + sweep.covariate, column], row);
            let jitter = f64::from(is_factor) * ((row as f64 * 0.618).fract() - 0.5) * 0.35 / groups as f64;
            frame.inside([x + jitter + across, y]).filter(|_| is_own(row))
        });
    }
    // An angle that passes the seam comes back in at the other side.
    let turn = data.turn[1] - data.turn[0];
    let is_angle = *data.space.axis(column) == Space::Torus || (data.lat_lon && column == 1);
    for (place, Series { stations, summaries, .. }) in sweep.series.iter().enumerate() {
        let centres = &summaries[3 * column];
        let mut unwound = vec![0.0];
        for pair in centres.windows(2) {
            let laps = if is_angle { ((pair[0] - pair[1]) / turn).round() } else { 0.0 };
            unwound.push(unwound[unwound.len() - 1] + laps * turn);
        }
        for lap in [0.0, -turn, turn].into_iter().take(if is_angle { 3 } else { 1 }) {
            let [centre, lower, upper] = [0, 1, 2].map(|end| -> Vec<Point> {
                let values = summaries[3 * column + end].iter().zip(&unwound);
                stations.iter().zip(values).map(|(x, (y, by))| [x + shift(place), y + by + lap]).collect()
            });
            if is_factor {
                drawing.lines(
                    lower.iter().zip(&upper).map(|(a, b)| vec![frame.at(*a), frame.at(*b)]),
                    2.4,
                    colour(place),
                );
                drawing.dots(centre.iter().filter_map(|it| Some((frame.inside(*it)?, 6.5))), WHITE);
                drawing.dots(centre.iter().filter_map(|it| Some((frame.inside(*it)?, 5.0))), colour(place));
            } else {
                let ring = lower.iter().chain(upper.iter().rev()).map(|it| frame.at(*it)).collect();
                drawing.area([ring], colour(place).faded(0.18));
                drawing.lines([frame.curve(centre)], 2.2, colour(place));
            }
        }
    }
}
