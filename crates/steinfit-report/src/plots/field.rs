//! A learned score: a curve over one column, or arrows over the first two.

use steinfit::Error;
use steinfit::api::Data;

use super::{Cloud, MOST_DOTS, axis, sampling_note};
use crate::Plot;
use crate::draw::{Axis, DATA, Drawing, Frame, Key, MODEL, Point, RULE, polar};
use crate::summary::{Column, evenly};

/// Across and up.
const ARROWS: [usize; 2] = [26, 17];
const LONGEST: f64 = 22.0;

/// `scores` takes columns of points to the columns of their scores.
pub fn plot(
    data: &Data,
    scores: impl Fn(Vec<Vec<f64>>) -> Result<Vec<Vec<f64>>, Error>,
) -> Result<Plot, Error> {
    let (x, cloud) = (axis(data, 0, 0.12), Cloud::of(data));
    if data.columns.len() == 1 {
        let grid = evenly(x.range, 300);
        return Ok(curve(x, &grid, &scores(vec![grid.clone()])?[0]));
    }
    let (mut drawing, panel) = Drawing::single(500.0);
    let frame = Frame::new(panel, x, axis(data, 1, 0.12));
    let [across, up] = ARROWS;
    let shares = |cell: usize| {
        [((cell % across) as f64 + 0.5) / across as f64, ((cell / across) as f64 + 0.5) / up as f64]
    };
    let column = |index: usize| match index {
        0 | 1 => {
            (0..across * up).map(|cell| [&frame.x, &frame.y][index].value(shares(cell)[index])).collect()
        }
        _ => vec![cloud.column(index).quantiles([0.5])[0]; across * up],
    };
    let scores = scores((0..data.columns.len()).map(column).collect())?;
    // The gradient with respect to pixels, which points uphill as the plot shows it.
    let per_pixel = [(&frame.x, frame.inner.width), (&frame.y, frame.inner.height)]
        .map(|(axis, pixels)| (axis.range[1] - axis.range[0]) / pixels);
    let slopes: Vec<Point> =
        (0..across * up).map(|cell| [0, 1].map(|k| scores[k][cell] * per_pixel[k])).collect();
    let sizes: Vec<f64> = slopes.iter().map(|[x, y]| x.hypot(*y)).collect();
    let [large] = Column { values: &sizes, weights: &vec![1.0; sizes.len()] }.quantiles([0.9]);
    let arrow = |cell: usize| {
        let (centre, angle) = (frame.inner.at(shares(cell)), slopes[cell][1].atan2(slopes[cell][0]));
        let length = LONGEST * (sizes[cell] / large).sqrt().min(1.0);
        let [tail, tip] = [-0.5, 0.5].map(|it| polar(centre, it * length, angle));
        let [left, right] = [-0.45, 0.45].map(|it| polar(tip, -(0.4 * length).min(5.5), angle + it));
        [vec![tail, tip], vec![left, tip, right]]
    };
    frame.draw_axes(&mut drawing);
    cloud.scatter(&mut drawing, DATA, |row| frame.inside(cloud.pair([0, 1], row)));
    drawing.lines((0..across * up).flat_map(arrow), 1.2, MODEL);
    drawing.legend(&[(Key::Dot, DATA, "data"), (Key::Line, MODEL, "learned score")]);
    let mut caption = String::from(
        "Arrows point to where the log density rises fastest, and are longer where it is steeper. Far from the rows \
         they are a guess.",
    );
    if data.columns.len() > 2 {
        caption += " This is a slice: the other columns are held at their medians.";
    }
    Ok(Plot::new("score", "The score field", caption + &sampling_note(data, MOST_DOTS), drawing))
}

fn curve(x: Axis, grid: &[f64], scores: &[f64]) -> Plot {
    let (mut drawing, panel) = Drawing::single(320.0);
    let frame = Frame::new(panel, x, Axis::over("score", scores.iter().copied().chain([0.0])));
    frame.draw(&mut drawing);
    drawing.lines([frame.x.range.map(|x| frame.at([x, 0.0])).into()], 1.0, RULE);
    drawing.lines([frame.curve(grid.iter().zip(scores).map(|(x, y)| [*x, *y]))], 2.4, MODEL);
    Plot::new(
        "score",
        "The score",
        "The slope of the log density. It falls through zero at each mode.",
        drawing,
    )
}
