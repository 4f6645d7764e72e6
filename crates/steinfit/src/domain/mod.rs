//! The set that the data lives on. A domain supplies tangent directions, a default diffusion, the kernel's
//! coordinates, checks on the data, and charts for integration and sampling. None knows a model or an estimator.

mod boundary;
mod chart;
mod coding;
mod levels;
mod neighbours;
mod polygon;
mod product;
mod suspicion;

use std::f64::consts::TAU;
use std::fmt;
use std::ops::Range;
use std::path::Path;

use serde::{Deserialize, Serialize};
use steinfit_expr::{Graph, Node, Unary};

use crate::base::linalg::dot;
use crate::base::{Error, Result, Setting, alternatives};
pub(crate) use boundary::Approach;
pub(crate) use chart::{Chart, Purpose};
pub(crate) use coding::Coding;
pub(crate) use levels::{Level, Sighting, choose_levels};
pub(crate) use neighbours::Neighbour;
pub(crate) use polygon::{Polygon, Trapezoid};

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub(crate) enum Domain {
    #[default]
    Real,
    Positive,
    /// The same for every column. An absent end is infinite.
    Interval {
        lower: Option<f64>,
        upper: Option<f64>,
    },
    Polygon(Polygon),
    Sphere,
    Torus,
    Simplex,
    /// Spins, ±1.
    Binary,
    Counts,
    /// Whole numbers in a range.
    Whole {
        lower: f64,
        upper: Option<f64>,
    },
    /// One for each column, of which some differ.
    Product(Vec<Domain>),
}

/// The constraint that ties the columns together.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Surface {
    /// ‖x‖ = 1
    Sphere,
    /// Σx = 1
    Simplex,
}

impl Domain {
    /// Those that a model file can state.
    pub const DECLARABLE: &[&str] =
        &["real", "positive", "interval", "sphere", "torus", "simplex", "binary", "counts"];

    /// Reads a domain as users type it.
    pub fn parse(text: &str, read_polygon: impl FnOnce(&Path) -> Result<Polygon>) -> Result<Self> {
        let (name, rest) = text.split_once(':').unwrap_or((text, ""));
        let name = name.trim().to_lowercase();
        match (name.as_str(), rest) {
            ("polygon", "") => Err(invalid!("a polygon needs its file of vertices, as in polygon:FILE")),
            ("polygon", path) => Ok(Self::Polygon(read_polygon(Path::new(path))?)),
            (_, "") => Self::named(&name, &[]),
            _ => {
                let ends = rest.split(':').map(|end| end.trim().parse().unwrap_or(f64::NAN));
                Self::named(&name, &ends.collect::<Vec<f64>>())
            }
        }
    }

    pub fn named(name: &str, arguments: &[f64]) -> Result<Self> {
        let finite = |end: f64| end.is_finite().then_some(end);
        Ok(match (name, arguments) {
            ("real", []) | ("interval", [f64::NEG_INFINITY, f64::INFINITY]) => Self::Real,
            ("positive", []) | ("interval", [0.0, f64::INFINITY]) => Self::Positive,
            ("interval", ends) if ends.iter().any(is_out_of_reach) => {
                return Err(invalid!(
                    "an interval's finite ends must lie within ±1e100; write inf for no end"
                ));
            }
            ("interval", &[lower, upper]) if lower < upper => {
                Self::Interval { lower: finite(lower), upper: finite(upper) }
            }
            ("sphere", []) => Self::Sphere,
            ("torus", []) => Self::Torus,
            ("simplex", []) => Self::Simplex,
            ("binary", []) => Self::Binary,
            ("counts", [] | [0.0, f64::INFINITY]) => Self::Counts,
            ("counts", &[lower, upper]) if Self::are_whole_ends(lower, upper) => {
                Self::Whole { lower, upper: finite(upper) }
            }
            ("counts", _) => {
                return Err(invalid!(
                    "a range of counts needs a whole number and a larger one or inf, as in {}",
                    Setting::Domain.to("counts:1:5")
                ));
            }
            ("interval", _) => {
                return Err(invalid!(
                    "an interval needs a lower end and a larger upper one, as in {}, or `x: interval(0, 100)` in a \
                     model file",
                    Setting::Domain.to("interval:0:100")
                ));
            }
            ("circle", _) => {
                return Err(invalid!("angles are on {}, even a single one", Setting::Domain.to("torus")));
            }
            _ if Self::DECLARABLE.contains(&name) => {
                return Err(invalid!("the domain `{name}` takes no numbers"));
            }
            _ => {
                let hint = alternatives(name, &[Self::DECLARABLE, &["polygon"]].concat(), "domains");
                return Err(invalid!("unknown domain `{name}`{hint}"));
            }
        })
    }

    fn are_whole_ends(lower: f64, upper: f64) -> bool {
        let is_whole = |end: f64| end.fract() == 0.0 && end.abs() <= 1e12;
        lower < upper && is_whole(lower) && (is_whole(upper) || upper == f64::INFINITY)
    }

    /// Whether a density on it can be integrated, or summed over its states.
    pub fn is_small(&self, dimension: usize) -> bool {
        if self.is_mixed() {
            return self.parts().iter().filter(|it| !it.is_discrete()).count() <= 3;
        }
        let most = match self {
            Self::Binary => 20,
            _ if self.is_counts() => 3,
            _ => 2,
        };
        self.freedom(dimension) <= most
    }

    /// Whether a continuous density on it can have a pole at a boundary.
    pub fn has_edges(&self) -> bool {
        self.parts().iter().any(|it| matches!(it, Self::Positive | Self::Interval { .. } | Self::Simplex))
    }

    /// Whether one that was read from a file has an inside.
    pub fn is_sound(&self) -> bool {
        match self {
            Self::Polygon(polygon) => !polygon.trapezoids().is_empty(),
            Self::Whole { .. } => Self::are_whole_ends(self.range()[0], self.range()[1]),
            Self::Product(parts) => {
                parts.len() > 1
                    && parts.iter().all(Self::is_sound)
                    && Self::product(parts.clone()).is_ok_and(|it| it == *self)
            }
            _ => self.bounds().is_none_or(|ends| ends[0] < ends[1] && !ends.iter().any(is_out_of_reach)),
        }
    }

    /// The ends of each column's range, if every column is on the same stretch of the line.
    pub fn bounds(&self) -> Option<[f64; 2]> {
        match self {
            Self::Real => Some([f64::NEG_INFINITY, f64::INFINITY]),
            Self::Positive => Some([0.0, f64::INFINITY]),
            Self::Interval { lower, upper } => {
                Some([lower.unwrap_or(f64::NEG_INFINITY), upper.unwrap_or(f64::INFINITY)])
            }
            _ => None,
        }
    }

    /// Whether a model on `self` can be restricted to `other`.
    pub fn includes(&self, other: &Self) -> bool {
        if let Some(count) = [self, other].map(|it| it.parts().len()).into_iter().max().filter(|it| *it > 1) {
            return (0..count).all(|axis| self.axis(axis).includes(other.axis(axis)));
        } else if let (Self::Counts | Self::Whole { .. }, Self::Counts | Self::Whole { .. }) = (self, other) {
            return self.range()[0] <= other.range()[0] && other.range()[1] <= self.range()[1];
        }
        let range = match other {
            Self::Polygon(polygon) => Some(polygon.range()),
            Self::Simplex => Some([0.0, 1.0]),
            other => other.bounds(),
        };
        let covers = |([lower, upper], [low, high]): ([f64; 2], [f64; 2])| lower <= low && high <= upper;
        self == other || *self == Self::Real || self.bounds().zip(range).is_some_and(covers)
    }

    pub fn surface(&self) -> Option<Surface> {
        match self {
            Self::Sphere => Some(Surface::Sphere),
            Self::Simplex => Some(Surface::Simplex),
            _ => None,
        }
    }

    /// Whether the columns have units of their own, which defaults may scale away.
    pub fn is_flat(&self) -> bool {
        !self.parts().iter().any(|it| matches!(it, Self::Sphere | Self::Torus | Self::Simplex | Self::Binary))
    }

    pub fn is_discrete(&self) -> bool {
        self.parts().iter().all(|it| matches!(it, Self::Binary | Self::Counts | Self::Whole { .. }))
    }

    /// The number of directions in which a point of so many coordinates can move.
    pub fn freedom(&self, dimension: usize) -> usize {
        dimension - usize::from(self.surface().is_some())
    }

    /// The coordinates in which distances between rows are measured.
    pub fn embed(&self, graph: &mut Graph, dimension: usize) -> Vec<Node> {
        let mut own = |axis: usize| match (self.axis(axis), graph.input(axis)) {
            (Self::Torus, x) => [Unary::Cos, Unary::Sin].map(|op| graph.unary(op, x)).to_vec(),
            (_, x) => vec![x],
        };
        (0..dimension).flat_map(&mut own).collect()
    }

    pub fn embedded_dimension(&self, dimension: usize) -> usize {
        dimension + self.angles(dimension).count()
    }

    /// The columns that are angles.
    pub fn angles(&self, dimension: usize) -> impl Iterator<Item = usize> {
        (0..dimension).filter(|axis| *self.axis(*axis) == Self::Torus)
    }
}

/// A chart reaches no further than 1e100 from a finite end.
fn is_out_of_reach(end: &f64) -> bool {
    end.is_finite() && end.abs() > 1e100
}

/// Fails if a full turn of any of these runs of `angles` changes what `evaluate` gives, beyond rounding. Values count as
/// no smaller than `unit`.
pub(crate) fn check_periodic(
    what: &str,
    angles: &[Vec<f64>],
    runs: impl IntoIterator<Item = Range<usize>>,
    unit: f64,
    evaluate: impl Fn(&[Vec<f64>]) -> Vec<f64>,
) -> Result<()> {
    let before = evaluate(angles);
    let tolerance = 1e-8 * before.iter().fold(unit, |size, value| size.max(value.abs()));
    let changes = |run: Range<usize>| {
        let mut turned = angles.to_vec();
        turned[run].iter_mut().flatten().for_each(|angle| *angle += TAU);
        before.iter().zip(evaluate(&turned)).any(|(before, after)| (before - after).abs() > tolerance)
    };
    if runs.into_iter().any(changes) { Err(not_periodic(what)) } else { Ok(()) }
}

fn not_periodic(what: &str) -> Error {
    invalid!(
        "on the torus the {what} must be the same after a full turn of any angle, but is not. Write it with sin \
         and cos of whole multiples of the angles, which it sees in radians"
    )
}

impl Surface {
    /// The part of a vector that lies along the surface.
    pub fn tangent(self, graph: &mut Graph, vector: &[Node]) -> Vec<Node> {
        let even = graph.constant((vector.len() as f64).sqrt().recip());
        let entry = |axis: usize| if self == Self::Sphere { graph.input(axis) } else { even };
        let normal: Vec<Node> = (0..vector.len()).map(entry).collect();
        let height = graph.dot(&normal, vector);
        let flatten = |(entry, normal): (&Node, Node)| {
            let across = graph.mul(height, normal);
            graph.sub(*entry, across)
        };
        vector.iter().zip(normal).map(flatten).collect()
    }

    /// What a point is divided by to bring it onto the surface.
    pub fn length(self, point: &[f64]) -> f64 {
        if self == Self::Sphere { dot(point, point).sqrt() } else { point.iter().sum() }
    }

    pub fn retract(self, point: &mut [f64]) {
        let length = self.length(point);
        point.iter_mut().for_each(|value| *value /= length);
    }
}

impl fmt::Display for Domain {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match (self, self.bounds()) {
            (Self::Real, _) => write!(f, "the whole space"),
            (Self::Positive, _) => write!(f, "the positive numbers"),
            (_, Some([lower, upper])) => write!(f, "the interval from {lower} to {upper}"),
            (Self::Sphere, _) => write!(f, "the sphere"),
            (Self::Torus, _) => write!(f, "the torus"),
            (Self::Simplex, _) => write!(f, "the simplex"),
            (Self::Binary, _) => write!(f, "spins"),
            (Self::Counts, _) => write!(f, "the counts"),
            (Self::Whole { lower, .. }, _) => {
                write!(f, "the whole numbers from {lower} to {}", self.range()[1])
            }
            (Self::Product(parts), _) => {
                let name = |part: &Self| match part {
                    Self::Real => "the line".into(),
                    Self::Torus => "the circle".into(),
                    other => other.to_string(),
                };
                write!(f, "{}", parts.iter().map(name).collect::<Vec<_>>().join(" × "))
            }
            _ => write!(f, "the polygon"),
        }
    }
}
