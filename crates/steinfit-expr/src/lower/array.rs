//! Scalars, vectors and matrices of nodes.

use std::fmt;

use crate::Node;

/// The dimensions of a value.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Shape {
    /// One number.
    Scalar,
    /// A vector of this length.
    Vector(usize),
    /// Rows and columns.
    Matrix(usize, usize),
}

impl Shape {
    pub(crate) fn size(self) -> usize {
        let (rows, columns) = self.as_matrix();
        rows.saturating_mul(columns)
    }

    /// Rows and columns, with a vector as one column.
    pub(crate) fn as_matrix(self) -> (usize, usize) {
        match self {
            Self::Scalar => (1, 1),
            Self::Vector(length) => (length, 1),
            Self::Matrix(rows, columns) => (rows, columns),
        }
    }

    /// The name of the element at `position`, such as `K[1,2]`.
    pub(crate) fn element_name(self, name: &str, position: usize) -> String {
        match self {
            Self::Scalar => name.into(),
            Self::Vector(_) => format!("{name}[{}]", position + 1),
            Self::Matrix(_, columns) => {
                format!("{name}[{},{}]", position / columns + 1, position % columns + 1)
            }
        }
    }
}

impl fmt::Display for Shape {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::Scalar => write!(f, "a scalar"),
            Self::Vector(length) => write!(f, "a vector of length {length}"),
            Self::Matrix(rows, columns) => write!(f, "a {rows}×{columns} matrix"),
        }
    }
}

/// A value, element by element. A matrix is laid out by rows.
#[derive(Clone, Debug)]
pub struct Array {
    /// Its dimensions.
    pub shape: Shape,
    /// Its elements.
    pub nodes: Vec<Node>,
}

impl Array {
    /// One number.
    pub fn scalar(node: Node) -> Self {
        Self { shape: Shape::Scalar, nodes: vec![node] }
    }

    /// A vector.
    pub fn vector(nodes: Vec<Node>) -> Self {
        Self { shape: Shape::Vector(nodes.len()), nodes }
    }

    pub(crate) fn matrix(rows: usize, columns: usize, mut element: impl FnMut(usize, usize) -> Node) -> Self {
        let nodes = (0..rows * columns).map(|at| element(at / columns, at % columns)).collect();
        Self { shape: Shape::Matrix(rows, columns), nodes }
    }

    pub(crate) fn at(&self, row: usize, column: usize) -> Node {
        self.nodes[row * self.shape.as_matrix().1 + column]
    }

    /// The element at `position`, with a single value standing for all.
    pub(crate) fn broadcast(&self, position: usize) -> Node {
        self.nodes[if self.nodes.len() == 1 { 0 } else { position }]
    }

    pub(crate) fn transposed(&self) -> Self {
        let (rows, columns) = self.shape.as_matrix();
        Self::matrix(columns, rows, |row, column| self.at(column, row))
    }

    pub(crate) fn is_symmetric(&self) -> bool {
        matches!(self.shape, Shape::Matrix(rows, columns) if rows == columns)
            && self.nodes == self.transposed().nodes
    }
}
