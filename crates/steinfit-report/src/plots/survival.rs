//! One censored column: its survival curve, as the rows alone give it and as the model does.

use steinfit::api::{Data, Density};
use steinfit::{Error, Fit};

use super::sampling_note;
use crate::Plot;
use crate::draw::{Axis, DATA, Drawing, Frame, Key, Point, SERIES};
use crate::summary::evenly;

const ROUNDS: usize = 3000;

/// `None` unless there is one column, and it has bounds.
pub fn plot(data: &Data, fits: &[(&str, &Fit)]) -> Result<Option<Plot>, Error> {
    if data.columns.len() > 1 || data.bounds.is_empty() {
        return Ok(None);
    }
    let steps = turnbull(&data.bounds, &data.weights);
    let x = Axis::over(&data.columns[0], steps.iter().map(|it| it[0]));
    let (mut drawing, panel) = Drawing::single(380.0);
    let frame = Frame::new(panel, x, Axis::new("share above", [0.0, 1.0]));
    frame.draw(&mut drawing);
    drawing.lines([steps.iter().map(|it| frame.at(*it)).collect()], 1.8, DATA);
    let (grid, mut keys) = (evenly(frame.x.range, 200), vec![(Key::Line, DATA, "data")]);
    for ((name, fit), colour) in fits.iter().zip(SERIES) {
        let shares = Density::of(fit)?.survival(data, &grid)?;
        drawing.lines([grid.iter().zip(shares).map(|(x, y)| frame.at([*x, y])).collect()], 2.2, colour);
        keys.push((Key::Line, colour, name));
    }
    drawing.legend(&keys);
    let mut caption = String::from(
        "The data’s curve is Turnbull’s estimate, which for right censoring is Kaplan and Meier’s. It slopes where the rows \
         cannot tell more",
    );
    if !data.covariates.is_empty() {
        caption += ". The model’s is its mean over the rows’ covariates";
    }
    Ok(Some(Plot::new(
        "survival",
        "The survival curve",
        caption + "." + &sampling_note(data, usize::MAX),
        drawing,
    )))
}

/// The corners of the likeliest survival curve (Turnbull, 1976), up to any mass that has no finite place.
fn turnbull(bounds: &[[f64; 2]], weights: &[f64]) -> Vec<Point> {
    // An interval leaves out its lower end, so a row censored at a time outlives one that ends then.
    let ends = |(row, [low, high]): (usize, &[f64; 2])| {
        [(*low, if low == high { 0 } else { 2 }, row), (*high, 1, row)]
    };
    let mut ends: Vec<(f64, u8, usize)> = bounds.iter().enumerate().flat_map(ends).collect();
    ends.sort_by(|a, b| a.0.total_cmp(&b.0).then(a.1.cmp(&b.1)));
    // Mass can lie only where a lower end is followed by an upper one.
    let (mut places, mut spans) = (Vec::new(), vec![[0, 0]; bounds.len()]);
    for (at, (value, kind, row)) in ends.iter().enumerate() {
        if *kind == 1 && at > 0 && ends[at - 1].1 != 1 {
            places.push([ends[at - 1].0, *value]);
        }
        spans[*row][usize::from(*kind == 1)] = places.len();
    }
    let (mut masses, total) =
        (vec![(places.len() as f64).recip(); places.len()], weights.iter().sum::<f64>());
    for _ in 0..ROUNDS {
        let mut below = vec![0.0];
        masses.iter().for_each(|it| below.push(below[below.len() - 1] + it));
        let mut changes = vec![0.0; below.len()];
        for ([first, end], weight) in spans.iter().zip(weights) {
            let share = weight / total / (below[*end] - below[*first]);
            (changes[*first], changes[*end]) = (changes[*first] + share, changes[*end] - share);
        }
        let (mut factor, mut largest) = (0.0, 0f64);
        for (mass, change) in masses.iter_mut().zip(changes) {
            factor += change;
            (*mass, largest) = (*mass * factor, largest.max(factor));
        }
        if largest < 1.0 + 1e-5 {
            break;
        }
    }
    let (mut corners, mut above) = (Vec::new(), 1.0);
    for ([from, to], mass) in places.into_iter().zip(masses) {
        corners.extend([[from, above], [to, above - mass]].into_iter().filter(|it| it[0].is_finite()));
        above -= mass;
    }
    corners
}

#[test]
fn right_censoring_gives_kaplan_and_meiers_curve() {
    let after = f64::INFINITY;
    let corners = turnbull(&[[1.0, 1.0], [2.0, after], [2.0, 2.0], [3.0, 3.0], [4.0, after]], &[1.0; 5]);
    let expected = [[1.0, 1.0], [1.0, 0.8], [2.0, 0.8], [2.0, 0.6], [3.0, 0.6], [3.0, 0.3], [4.0, 0.3]];
    assert_eq!(corners.len(), expected.len());
    assert!(corners.concat().iter().zip(expected.concat()).all(|(a, b)| (a - b).abs() < 1e-4), "{corners:?}");
}
