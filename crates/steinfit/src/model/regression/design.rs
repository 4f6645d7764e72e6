//! The columns of a linear predictor, as nodes of the model's graph.

use std::cell::RefCell;

use faer::Mat;
use steinfit_expr::{Constants, Graph, MAX_PARAMETERS, Node, Sparse, Summarize, Summary};

use super::terms::{Regression, Term, fault};
use super::variable::{Basis, Variable};
use crate::base::{Result, Setting, listed};
use crate::data::{ColumnNames, Plan, Rows, median};
use crate::model::Form;

/// A column of which the earlier ones leave less than this share of the variance depends on them.
const COLLINEAR: f64 = 1e-11;
/// The same, of its mean square. The covariance of the coefficients would have no digits left.
const COLLINEAR_UNCENTRED: f64 = 1e-12;

#[derive(Clone)]
pub(crate) struct Design {
    /// The scalar parameters that each have coefficients for it.
    pub parameters: Vec<String>,
    /// With the names of their coefficients. Any intercept is first.
    pub columns: Vec<(String, Node)>,
    pub offset: Node,
    /// By name.
    pub link: &'static str,
    /// Each combination of the levels of factors that interact.
    cells: Vec<(String, Node)>,
}

/// The mean products of a design's columns, about `centres`, and last those of its offset and of 1.
pub(super) struct Products {
    matrix: Mat<f64>,
    centres: Vec<f64>,
}

impl Design {
    /// What it needs of `data` is kept in `constants`, and without data comes from there.
    pub(super) fn new(
        regression: &Regression,
        graph: &mut Graph,
        names: &ColumnNames,
        (constants, data): (&mut Constants, Option<&dyn Summarize>),
    ) -> Result<Self> {
        let mut basis = |variable: Variable| {
            let saved = constants.get(&variable.name);
            let data = data.filter(|_| saved.is_none());
            let kept = Kept { data, values: saved.cloned().unwrap_or_default().into(), next: 0.into() };
            let basis = variable.basis(graph, names, &kept)?;
            constants.extend(Some((variable.name.clone(), kept.values.take())).filter(|it| !it.1.is_empty()));
            Ok((variable.name, basis))
        };
        let bases: Vec<(String, Basis)> =
            regression.variables.iter().map(|it| basis(Variable::parse(it)?)).collect::<Result<_>>()?;
        let offsets: Vec<(String, Basis)> =
            regression.offsets.iter().map(|it| basis(Variable::arithmetic(it)?)).collect::<Result<_>>()?;
        if let Some((name, _)) = offsets.iter().find(|it| it.1.is_factor) {
            return Err(fault(format!("`{name}` needs numbers, not labels")));
        }
        let offset = graph.sum(&offsets.iter().map(|it| it.1.columns[0].1).collect::<Vec<_>>());
        let (mut columns, mut cells, mut spanned) = (Vec::new(), Vec::new(), Vec::<Term>::new());
        for term in &regression.terms {
            let margin =
                |variable: &usize| -> Term { term.iter().copied().filter(|it| it != variable).collect() };
            let factors: Vec<usize> = term.iter().copied().filter(|it| bases[*it].1.is_factor).collect();
            // A factor loses its first level where the term without it is already spanned.
            let coded = |variable: &usize| {
                let (name, Basis { columns, is_factor }) = &bases[*variable];
                (name, &columns[usize::from(*is_factor && spanned.contains(&margin(variable)))..])
            };
            multiply(graph, term.iter().map(coded), &mut columns)?;
            if factors.len() > 1 {
                multiply(
                    graph,
                    factors.iter().map(|it| (&bases[*it].0, &bases[*it].1.columns[..])),
                    &mut cells,
                )?;
            }
            spanned.extend(factors.iter().map(margin).chain([term.clone()]));
        }
        Ok(Self { parameters: Vec::new(), columns, offset, link: "", cells })
    }

    pub(super) fn has_intercept(&self) -> bool {
        self.columns.first().is_some_and(|it| it.1 == Node::ONE)
    }

    pub(super) fn products(&self, mut form: Form, rows: &Rows) -> Result<Products> {
        let nodes: Vec<Node> = self.columns.iter().map(|it| it.1).chain([self.offset, Node::ONE]).collect();
        let sample = form.columns(&nodes, &[], &rows.pilot().head(256));
        // Centred, so that years keep their digits.
        let centre = |(node, values): (&Node, &Vec<f64>)| match *node != Node::ONE && self.has_intercept() {
            true => Some(median(values, None)).filter(|it| it.is_finite()).unwrap_or(0.0),
            false => 0.0,
        };
        let centres: Vec<f64> = nodes.iter().zip(&sample).map(centre).collect();
        let centred: Sparse = nodes
            .iter()
            .zip(&centres)
            .map(|(it, centre)| form.graph.shift(*it, -centre))
            .enumerate()
            .collect();
        let (sums, slot) = Plan::only(&mut form.graph, rows.layout(), |plan| plan.gram(&[centred]))?;
        let matrix = slot.read(&rows.fold(&sums.at(&[]))?, nodes.len(), rows.n().recip());
        let names = self.columns.iter().map(|it| it.0.as_str()).chain(["offset"]);
        match names.enumerate().find(|(k, _)| !matrix[(*k, *k)].is_finite()) {
            Some((_, name)) => Err(fault(format!("`{name}` is not a finite number on every row"))),
            None => Ok(Products { matrix, centres }),
        }
    }

    /// Fails if the column of one of the `free` coefficients adds nothing to the others.
    pub(super) fn check(
        &self,
        products: &Products,
        free: &[usize],
        graph: &Graph,
        rows: &Rows,
    ) -> Result<()> {
        let Some((column, others)) = products.sweep(free).1.into_iter().next() else { return Ok(()) };
        let (name, parameter) = (&self.columns[column].0, &self.parameters[0]);
        let (sums, slots) = Plan::only(&mut graph.clone(), rows.layout(), |plan| {
            self.cells.iter().map(|it| plan.scalar(it.1)).collect::<Vec<_>>()
        })?;
        let counts = if slots.is_empty() { Vec::new() } else { rows.fold(&sums.at(&[]))? };
        let empty: Vec<_> =
            self.cells.iter().zip(slots).filter(|it| counts[it.1] == 0.0).map(|it| &it.0.0).collect();
        let finding = match &others[..] {
            _ if !empty.is_empty() && name.contains(':') => format!("no row is in {}", listed(empty)),
            _ if products.centres[column].powi(2) > 100.0 * products.matrix[(column, column)]
                && name.contains('(') =>
            {
                format!(
                    "`{name}` cannot be told from the terms before it; if it is a power, centre its column first"
                )
            }
            [] => format!("`{name}` is the same on every row"),
            _ => {
                format!("`{name}` is collinear with {}", listed(others.iter().map(|it| &self.columns[*it].0)))
            }
        };
        Err(failure!(
            NotIdentifiable,
            "not identifiable: {finding}. Leave the term out, or hold `{parameter}~{name}` at 0 with {}",
            Setting::Fix
        ))
    }
}

/// Adds every product of one column from each variable to `all`.
fn multiply<'a>(
    graph: &mut Graph,
    variables: impl Iterator<Item = (&'a String, &'a [(String, Node)])>,
    all: &mut Vec<(String, Node)>,
) -> Result<()> {
    let mut products = vec![(String::new(), Node::ONE)];
    for (name, columns) in variables {
        if all.len() + columns.len() * products.len() > MAX_PARAMETERS {
            return Err(fault(format!("there are more than the limit of {MAX_PARAMETERS} coefficients")));
        }
        let pairs = columns.iter().flat_map(|own| products.iter().map(move |before| (before, own)));
        let product = |((before, a), (label, b)): (&(String, Node), &(String, Node))| {
            (format!("{before}:{name}{label}"), graph.mul(*a, *b))
        };
        products = pairs.map(product).collect();
    }
    all.extend(products.into_iter().map(|(name, node)| (name.get(1..).unwrap_or("1").into(), node)));
    Ok(())
}

impl Products {
    /// A column whose values all lie far from zero.
    pub fn far_from_zero(&self) -> Option<usize> {
        (0..self.centres.len() - 2).find(|k| self.centres[*k].powi(2) > 9.0 * self.matrix[(*k, *k)])
    }

    /// The coefficients that bring the predictor, with its offset, nearest to `value` on every row.
    pub fn least_squares(&self, value: f64, has_intercept: bool) -> Vec<f64> {
        let count = self.centres.len() - 2;
        if has_intercept {
            let mean_offset = self.centres[count] + self.matrix[(count + 1, count)];
            return (0..count).map(|k| if k == 0 { value - mean_offset } else { 0.0 }).collect();
        }
        let (swept, dependent) = self.sweep(&(0..count).collect::<Vec<_>>());
        let is_used = |k: usize| dependent.iter().all(|it| it.0 != k);
        (0..count)
            .map(|k| if is_used(k) { value * swept[(k, count + 1)] - swept[(k, count)] } else { 0.0 })
            .collect()
    }

    /// Gauss–Jordan elimination on the `columns` in turn, after which a swept row holds the coefficients of the others on
    /// it. Also each column that depends on earlier ones, with those.
    fn sweep(&self, columns: &[usize]) -> (Mat<f64>, Vec<(usize, Vec<usize>)>) {
        let (mut matrix, mut swept, mut dependent) = (self.matrix.clone(), Vec::<usize>::new(), Vec::new());
        for k in columns.iter().copied() {
            let (pivot, whole) = (matrix[(k, k)], self.matrix[(k, k)]);
            if pivot <= COLLINEAR * whole + COLLINEAR_UNCENTRED * self.centres[k].powi(2) {
                let matters =
                    |j: &usize| self.matrix[(*j, *j)] * matrix[(*j, k)].powi(2) > 1e-8 * whole && whole > 0.0;
                dependent.push((k, swept.iter().copied().filter(matters).collect()));
                continue;
            }
            let (row, column) = (matrix.row(k) / pivot, matrix.col(k).to_owned());
            matrix -= &column * &row;
            matrix.row_mut(k).copy_from(&row);
            swept.push(k);
        }
        (matrix, dependent)
    }
}

/// Summaries that are noted as they are computed, or else read back in the same order.
struct Kept<'a> {
    data: Option<&'a dyn Summarize>,
    values: RefCell<Vec<f64>>,
    next: RefCell<usize>,
}

impl Summarize for Kept<'_> {
    fn summarize(&self, summary: Summary, graph: &Graph, nodes: &[Node]) -> Result<Vec<f64>, String> {
        if let Some(data) = self.data {
            self.values.borrow_mut().extend(data.summarize(summary, graph, nodes)?);
        }
        let first = self.next.replace_with(|it| *it + nodes.len());
        let values = self.values.borrow().get(first..first + nodes.len()).map(Vec::from);
        values.ok_or("this needs the data".into())
    }
}
