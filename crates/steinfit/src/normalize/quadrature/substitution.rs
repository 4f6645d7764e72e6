//! From the coordinates t of the cells to a chart's coordinates y.

use super::Columns;
use super::cells::{NODES, Sides};
use crate::data::Spread;
use crate::domain::Trapezoid;

/// The first cells' edges on each side of 0. The last is about 10⁵² scales away.
const EDGES: [f64; 9] = [0.0, 1.0, 2.0, 4.0, 8.0, 15.0, 30.0, 60.0, 120.0];

#[derive(Clone, serde::Serialize, serde::Deserialize)]
pub(super) enum Substitution {
    /// y = centre + A·sinh(t), which turns even power-law tails into exponential ones. `shear` is how the
    /// second coordinate follows the first, so that a thin ridge lies along an axis.
    Sinh { spreads: Vec<Spread>, shear: f64 },
    /// Piece k is the image of the unit square that starts at (2k, 0).
    Pieces(Vec<Trapezoid>),
}

impl Substitution {
    /// Placed over these points.
    pub fn over(points: &[Vec<f64>]) -> Self {
        let mut spreads: Vec<Spread> = points.iter().map(|column| Spread::of(column, None)).collect();
        let mut shear = 0.0;
        if let [first, second] = spreads[..] {
            let centred =
                points[0].iter().zip(&points[1]).map(|(a, b)| (a - first.centre, b - second.centre));
            let central =
                centred.clone().filter(|(a, b)| a.abs() < 5.0 * first.scale && b.abs() < 5.0 * second.scale);
            let slope =
                central.clone().map(|(a, b)| a * b).sum::<f64>() / central.map(|(a, _)| a * a).sum::<f64>();
            let residual = Spread::of(&centred.map(|(a, b)| b - slope * a).collect::<Vec<_>>(), None);
            // Shearing would turn a kink along an axis into a slanted one, so it must be worth it.
            if residual.scale < 0.3 * second.scale && !residual.tied {
                shear = slope;
                spreads[1] = Spread { centre: second.centre + residual.centre, ..residual };
            }
        }
        Self::Sinh { spreads, shear }
    }

    pub fn first_cells(&self) -> Vec<Sides> {
        let sides =
            EDGES.windows(2).flat_map(|edge| [edge[0], -edge[1]].map(|start| (start, edge[1] - edge[0])));
        match self {
            Self::Pieces(pieces) => {
                (0..pieces.len()).map(|k| vec![(2.0 * k as f64, 1.0), (0.0, 1.0)]).collect()
            }
            Self::Sinh { spreads, .. } if spreads.len() == 1 => sides.map(|side| vec![side]).collect(),
            Self::Sinh { .. } => {
                sides.clone().flat_map(|first| sides.clone().map(move |second| vec![first, second])).collect()
            }
        }
    }

    /// Where the integrand must have vanished.
    pub fn rim(&self) -> f64 {
        if matches!(self, Self::Sinh { .. }) { EDGES[EDGES.len() - 1] } else { f64::INFINITY }
    }

    /// y, and log |dy/dt|.
    pub fn apply(&self, t: &[Vec<f64>]) -> (Columns, Vec<f64>) {
        let mut log_slopes = vec![0.0; t[0].len()];
        let mut y = t.to_vec();
        match self {
            Self::Sinh { spreads, shear } => {
                for ((y, t), spread) in y.iter_mut().zip(t).zip(spreads) {
                    // A cell's nodes repeat each value many times.
                    let mut known = [(f64::NAN, 0.0, 0.0); NODES];
                    for (row, t) in t.iter().enumerate() {
                        let (slot, previous) = (row % NODES, known[(row + NODES - 1) % NODES]);
                        if known[slot].0 != *t {
                            known[slot] = if previous.0 == *t {
                                previous
                            } else {
                                let sinh = t.sinh();
                                (*t, spread.scale * sinh, (spread.scale * (1.0 + sinh * sinh).sqrt()).ln())
                            };
                        }
                        y[row] = known[slot].1;
                        log_slopes[row] += known[slot].2;
                    }
                }
                if let [first, second] = &mut y[..] {
                    second.iter_mut().zip(first).for_each(|(second, first)| *second += shear * *first);
                }
                y.iter_mut()
                    .zip(spreads)
                    .for_each(|(y, spread)| y.iter_mut().for_each(|it| *it += spread.centre));
            }
            Self::Pieces(pieces) => {
                for (row, log_slope) in log_slopes.iter_mut().enumerate() {
                    let index = (t[0][row] / 2.0) as usize;
                    let Trapezoid { sides, lower, upper } = &pieces[index];
                    let [x, bottom, top] =
                        [sides, lower, upper].map(|ends| between(ends, t[0][row] - 2.0 * index as f64));
                    (y[0][row], y[1][row]) = (x, between(&[bottom, top], t[1][row]));
                    *log_slope = ((sides[1] - sides[0]) * (top - bottom)).ln();
                }
            }
        }
        (y, log_slopes)
    }

    /// The t of a point, if it has one.
    pub fn locate(&self, y: &[f64]) -> Option<Vec<f64>> {
        match self {
            Self::Sinh { spreads, shear } => {
                let sheared = [0.0, shear * (y[0] - spreads[0].centre)];
                let offsets = y.iter().zip(sheared).zip(spreads);
                Some(
                    offsets
                        .map(|((y, sheared), it)| ((y - it.centre - sheared) / it.scale).asinh())
                        .collect(),
                )
            }
            Self::Pieces(pieces) => pieces.iter().enumerate().find_map(|(index, piece)| {
                let share = |value: f64, [from, to]: [f64; 2]| {
                    Some((value - from) / (to - from)).filter(|it| (0.0..=1.0).contains(it))
                };
                let across = share(y[0], piece.sides)?;
                let up = share(y[1], [&piece.lower, &piece.upper].map(|ends| between(ends, across)))?;
                Some(vec![2.0 * index as f64 + across, up])
            }),
        }
    }
}

fn between([from, to]: &[f64; 2], share: f64) -> f64 {
    from + share * (to - from)
}
