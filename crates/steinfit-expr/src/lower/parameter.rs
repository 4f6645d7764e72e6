//! Parameter declarations: shapes, bounds and starting values.

use super::expression::Expander;
use super::{Array, Shape, matrix};
use crate::error::{Error, suggestion};
use crate::syntax::Qualifier;
use crate::{Binary, Graph, MAX_PARAMETERS, Node};

/// One scalar parameter.
#[derive(Clone, Debug)]
pub struct Parameter {
    /// Its name, with indices if it is part of an array: `K[1,2]`.
    pub name: String,
    /// The other name of an element of a symmetric matrix: `K[2,1]`.
    pub alias: Option<String>,
    /// Its open lower bound, or −∞.
    pub lower: f64,
    /// Its open upper bound, or ∞.
    pub upper: f64,
    /// Whether it is an angle, in the data's unit. Formulas see it in radians.
    pub is_angle: bool,
    /// Its starting value.
    pub start: f64,
    /// Whether the model's text gives a starting value. It does not depend on there being data to compute one.
    pub has_start: bool,
}

/// A symmetric matrix of parameters that must be positive definite.
#[derive(Clone, Debug)]
pub struct Definite {
    /// Its name, without indices.
    pub name: String,
    /// How many rows it has.
    pub size: usize,
    /// The index of its first parameter. The rest of its upper triangle follows, row by row.
    pub first: usize,
    /// 1 where it is positive definite, and undefined elsewhere. It has no derivative.
    pub guard: Node,
}

impl Definite {
    pub(super) fn new(graph: &mut Graph, name: &str, first: usize, array: &Array) -> Result<Self, String> {
        let log_determinant = matrix::logdet(graph, array)?.nodes[0];
        let [least, undefined] = [f64::NEG_INFINITY, f64::NAN].map(|it| graph.constant(it));
        let holds = graph.binary(Binary::Less, least, log_determinant);
        let guard = graph.select(holds, Node::ONE, undefined);
        Ok(Self { name: name.into(), size: array.shape.as_matrix().0, first, guard: graph.hold(guard) })
    }

    /// The indices of its parameters.
    pub fn indices(&self) -> std::ops::Range<usize> {
        self.first..self.first + self.size * (self.size + 1) / 2
    }

    /// The index of the parameter in this row and column, which count from 0.
    pub fn index(&self, row: usize, column: usize) -> usize {
        let (upper, right) = (row.min(column), row.max(column));
        self.first + upper * self.size - upper * (upper + 1) / 2 + right
    }
}

const QUALIFIERS: [(&str, &str); 14] = [
    ("real", "real"),
    ("point", "point"),
    ("vector", "vector[length]"),
    ("matrix", "matrix[rows, columns]"),
    ("symmetric", "symmetric[size]"),
    ("zero_diagonal", "symmetric[size] zero_diagonal"),
    ("zero_trace", "symmetric[size] zero_trace"),
    ("definite", "symmetric[size] definite"),
    ("pairs", "pairs[size]"),
    ("angle", "angle"),
    ("positive", "positive"),
    ("above", "above(lower)"),
    ("below", "below(upper)"),
    ("between", "between(lower, upper)"),
];

pub(super) struct Type {
    pub shape: Shape,
    symmetric: bool,
    pub is_definite: bool,
    /// Only the elements above the diagonal are not zero.
    pairs: bool,
    is_angle: bool,
    zero_diagonal: bool,
    zero_trace: bool,
    lower: f64,
    upper: f64,
}

/// What a declaration adds to a model.
pub(super) struct Declared {
    pub array: Array,
    /// Each scalar parameter, with its position in the array.
    pub elements: Vec<(usize, Parameter)>,
    /// The element that a zero trace determines.
    pub implied: Option<(String, Node)>,
}

impl Type {
    /// `point` is the shape of one row of the modelled columns.
    pub fn read(expander: &mut Expander, qualifiers: &[Qualifier], point: Shape) -> Result<Self, Error> {
        let (lower, upper) = (f64::NEG_INFINITY, f64::INFINITY);
        let mut it = Self {
            shape: Shape::Scalar,
            symmetric: false,
            is_definite: false,
            pairs: false,
            is_angle: false,
            zero_diagonal: false,
            zero_trace: false,
            lower,
            upper,
        };
        let is_shape =
            |it: &&Qualifier| ["point", "vector", "matrix", "symmetric", "pairs"].contains(&&*it.name.text);
        if let Some(second) = qualifiers.iter().filter(is_shape).nth(1) {
            return Err(expander.source.error(&second.name.span, "a parameter has one shape"));
        }
        for qualifier in qualifiers {
            it.qualify(expander, qualifier, point)?;
        }
        let (rows, columns) = it.shape.as_matrix();
        let constrained = it.zero_diagonal || it.zero_trace;
        let fault = if constrained && !(matches!(it.shape, Shape::Matrix(..)) && rows == columns) {
            "only a square matrix can have a zero diagonal or a zero trace".into()
        } else if it.is_definite && !it.symmetric {
            "`definite` is used as `symmetric[size] definite`".into()
        } else if it.is_definite
            && (constrained || it.is_angle || it.lower.is_finite() || it.upper.is_finite())
        {
            "a definite matrix can have no other constraint".into()
        } else if it.zero_trace && (it.lower.is_finite() || it.upper.is_finite()) {
            "a matrix with a zero trace cannot be bounded".into()
        } else if it.is_angle && (it.zero_trace || it.lower.is_finite() || it.upper.is_finite()) {
            "an angle cannot be constrained".into()
        } else if it.lower >= it.upper {
            "the lower bound must be less than the upper bound".into()
        } else if it.shape.size() > 3 * MAX_PARAMETERS {
            too_many_parameters()
        } else {
            return Ok(it);
        };
        Err(expander.source.error(&qualifiers[0].name.span, fault))
    }

    fn qualify(&mut self, expander: &mut Expander, qualifier: &Qualifier, point: Shape) -> Result<(), Error> {
        let word = qualifier.name.text.as_str();
        let mut size = |expr| expander.count(expr, MAX_PARAMETERS, "size");
        match (word, &qualifier.arguments[..]) {
            ("real", []) => {}
            ("point", []) => self.shape = point,
            ("vector", [length]) => self.shape = Shape::Vector(size(length)?),
            ("matrix", [rows, columns]) => self.shape = Shape::Matrix(size(rows)?, size(columns)?),
            ("symmetric", [side]) => {
                (self.shape, self.symmetric) = (Shape::Matrix(size(side)?, size(side)?), true)
            }
            ("pairs", [side]) => (self.shape, self.pairs) = (Shape::Matrix(size(side)?, size(side)?), true),
            ("definite", []) => self.is_definite = true,
            ("angle", []) => self.is_angle = true,
            ("zero_diagonal", []) => self.zero_diagonal = true,
            ("zero_trace", []) => self.zero_trace = true,
            ("positive", []) => self.lower = 0.0,
            ("above", [lower]) => self.lower = expander.number(lower)?,
            ("below", [upper]) => self.upper = expander.number(upper)?,
            ("between", [lower, upper]) => {
                (self.lower, self.upper) = (expander.number(lower)?, expander.number(upper)?)
            }
            _ => {
                let message = match QUALIFIERS.iter().find(|(known, _)| *known == word) {
                    Some((_, usage)) => format!("`{word}` is used as `{usage}`"),
                    None => match suggestion(word, QUALIFIERS.map(|(known, _)| known)) {
                        hint if hint.is_empty() => {
                            format!(
                                "unknown type `{word}`; the types are {}",
                                QUALIFIERS.map(|it| it.0).join(", ")
                            )
                        }
                        hint => format!("unknown type `{word}`{hint}"),
                    },
                };
                return Err(expander.source.error(&qualifier.name.span, message));
            }
        }
        Ok(())
    }

    /// 1, where the bounds allow it. A definite matrix starts as the identity.
    fn default_start(&self, is_diagonal: bool) -> f64 {
        match (self.lower, self.upper) {
            _ if self.is_definite => f64::from(is_diagonal),
            (lower, upper) if lower < 1.0 && 1.0 < upper => 1.0,
            (lower, f64::INFINITY) => lower + lower.abs(),
            (f64::NEG_INFINITY, upper) => upper - upper.abs().max(1.0),
            (lower, upper) => lower.midpoint(upper),
        }
    }

    /// Numbers the free elements from `first_index`. `start` holds one value, or one for each element.
    pub fn declare(
        &self,
        graph: &mut Graph,
        name: &str,
        first_index: usize,
        start: Option<&[f64]>,
        has_start: bool,
        angle_unit: f64,
    ) -> Declared {
        let unit = if self.is_angle { angle_unit } else { 1.0 };
        let (_, columns) = self.shape.as_matrix();
        let last = self.shape.size() - 1;
        let (mut nodes, mut elements, mut implied) = (Vec::new(), Vec::new(), None);
        for position in 0..=last {
            let (row, column) = (position / columns, position % columns);
            let mirror = column * columns + row;
            let name_at = |position| self.shape.element_name(name, position);
            nodes.push(if self.symmetric && row > column {
                nodes[mirror]
            } else if (self.zero_diagonal && row == column) || (self.pairs && row >= column) {
                Node::ZERO
            } else if self.zero_trace && position == last {
                let others: Vec<Node> = nodes.iter().step_by(columns + 1).copied().collect();
                let total = graph.sum(&others);
                implied.insert((name_at(position), graph.scale(-1.0, total))).1
            } else {
                let parameter = Parameter {
                    name: name_at(position),
                    alias: (self.symmetric && row != column).then(|| name_at(mirror)),
                    lower: if self.is_definite && row == column { 0.0 } else { self.lower },
                    upper: self.upper,
                    is_angle: self.is_angle,
                    start: start.map_or_else(
                        || self.default_start(row == column),
                        |values| values[position % values.len()],
                    ) / unit,
                    has_start,
                };
                elements.push((position, parameter));
                let parameter = graph.param(first_index + elements.len() - 1);
                graph.scale(unit, parameter)
            });
        }
        Declared { array: Array { shape: self.shape, nodes }, elements, implied }
    }
}

pub(super) fn too_many_parameters() -> String {
    format!("the model has more than the limit of {MAX_PARAMETERS} parameters")
}
