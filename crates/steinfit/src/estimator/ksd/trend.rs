//! The kernel's coordinates in a regression: each modelled column less its trend in the covariates.
//!
//! On the raw columns, the default bandwidth would follow the spread of the trend and not that of the residuals.
//! The scale is then biased downwards, the more so the better the regression fits. Any trend gives a valid kernel,
//! so this one is a robust linear fit: on the covariates, and on the model's own functions of them.

use faer::Mat;
use steinfit_expr::{Graph, Node, Tape};

use crate::base::linalg::{Factor, add_gram, dot, from_lower};
use crate::data::{Block, Spread};
use crate::model::Model;

const ROUNDS: usize = 30;
const ROWS_PER_TERM: usize = 5;
const MAX_TERMS: usize = 300;

/// Each modelled column less its trend.
///
/// `graph` is a copy of the model's, whose functions are taken at the declared parameters `reference`. Each of
/// `responses` stands for a modelled column.
pub(crate) fn residuals(
    model: &Model,
    graph: &mut Graph,
    reference: &[f64],
    responses: &[Node],
    pilot: &Block,
) -> Vec<Node> {
    let (log_density, dimension, rows) = (model.definition.log_density, model.dimension, pilot.len());
    let values: Vec<Node> = reference.iter().map(|value| graph.constant(*value)).collect();
    let log_density = graph.substitute(&[log_density], &values)[0];
    let mut terms: Vec<Node> = (dimension..pilot.layout.inputs()).map(|input| graph.input(input)).collect();
    terms.extend(graph.parts_free_of(log_density, dimension));
    terms.truncate((rows / ROWS_PER_TERM).min(MAX_TERMS));

    let stored = Tape::compile(graph, &[], &terms).bind(&[]).columns(&pilot.columns, rows);
    let (mut basis, mut design) = (vec![Node::ONE], vec![1.0; rows]);
    let terms = terms.iter().zip(stored.chunks(rows));
    for (term, column) in terms.filter(|(_, it)| it.iter().all(|value| value.is_finite())) {
        let Spread { centre, scale, .. } = Spread::of(column, pilot.weights());
        let deviation = graph.shift(*term, -centre);
        basis.push(graph.scale(scale.recip(), deviation));
        design.extend(column.iter().map(|value| (value - centre) / scale));
    }
    let stored = Tape::compile(graph, &[], responses).bind(&[]).columns(&pilot.columns, rows);
    let detrend = |(input, column): (&Node, &[f64])| {
        let centre = Spread::of(column, pilot.weights()).centre;
        let response: Vec<f64> = column.iter().map(|value| value - centre).collect();
        let coefficients = robust_regression(&design, &response, pilot);
        let factors: Vec<Node> = coefficients.iter().map(|it| graph.constant(*it)).collect();
        let (deviation, trend) = (graph.shift(*input, -centre), graph.dot(&factors, &basis));
        graph.sub(deviation, trend)
    };
    responses.iter().zip(stored.chunks(rows)).map(detrend).collect()
}

/// The coefficients, by least squares with weights that fall for outlying rows.
fn robust_regression(design: &[f64], response: &[f64], pilot: &Block) -> Vec<f64> {
    let (rows, terms) = (response.len(), design.len() / response.len());
    let decay = |square: f64| (1.0 + square * square).recip();
    let leverage =
        |row: usize| design[row..].iter().step_by(rows).map(|it| it * it).sum::<f64>() / terms as f64;
    let base: Vec<f64> = (0..rows).map(|row| pilot.weight(row) * decay(leverage(row) / 9.0)).collect();
    let (mut coefficients, mut residuals, mut weights) = (vec![0.0; terms], response.to_vec(), base.clone());
    for _ in 0..ROUNDS {
        let roots: Vec<f64> = weights.iter().map(|weight| weight.sqrt()).collect();
        let weigh = |values: &[f64]| -> Vec<f64> {
            values.iter().zip(roots.iter().cycle()).map(|(it, root)| it * root).collect()
        };
        let (weighted, target, mut gram) = (weigh(design), weigh(&residuals), vec![0.0; terms * terms]);
        add_gram(&mut gram, &weighted, rows);
        // Terms often repeat each other.
        let matrix = from_lower(&gram, terms, 1.0) + 1e-9 * gram[0] * Mat::<f64>::identity(terms, terms);
        let Some(factor) = Factor::new(&matrix) else { break };
        let step =
            factor.solve(&weighted.chunks(rows).map(|column| dot(column, &target)).collect::<Vec<_>>());
        for ((coefficient, step), column) in coefficients.iter_mut().zip(step).zip(design.chunks(rows)) {
            *coefficient += step;
            residuals.iter_mut().zip(column).for_each(|(residual, value)| *residual -= step * value);
        }
        let Spread { centre, scale, .. } = Spread::of(&residuals, pilot.weights());
        let weight = |(it, base): (&f64, &f64)| base * decay(((it - centre) / (2.0 * scale)).powi(2));
        weights = residuals.iter().zip(&base).map(weight).collect();
    }
    coefficients
}
