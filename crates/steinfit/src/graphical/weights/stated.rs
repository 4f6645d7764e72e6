//! Weights from a diffusion that the user states, and the checks that it needs.

use std::collections::HashSet;

use steinfit_expr::{Array, Constants, Formula, Graph, Node, Shape, Wrt};

use super::Weights;
use crate::base::{Result, Setting, Warning, listed_where};
use crate::data::{Chunk, ColumnNames, Rows, Summarizer, at_columns, transposed};
use crate::domain::check_periodic;
use crate::graphical::GraphModel;
use crate::graphical::basis::Basis;
use crate::graphical::parameters::Parameters;
use crate::model::{Model, ModelText, Probe};

impl Weights {
    /// The user's diffusion, as it is given.
    pub fn stated(
        formula: &str,
        text: &ModelText,
        names: &ColumnNames,
        basis: &Basis,
        rows: &Rows,
    ) -> Result<Self> {
        let (formula, summarizer) = (Formula::parse(formula, "diffusion")?, Summarizer::new(rows));
        let model =
            Model::new(&text.program(names)?, names, Some(&formula), &Constants::new(), Some(&summarizer));
        let mut model = summarizer.outcome(model)?;
        let array = model.definition.diffusion.take().expect("a diffusion was given");
        let graph = &mut model.definition.graph;
        let diffusion = own_entries(graph, &array, &names.columns)?;
        check_continuous(graph, &diffusion, names, basis, rows)?;
        let weights = Self::new(graph, &diffusion)?;
        match basis.model {
            // Each entry sees only its own angle, so they can all turn at once.
            GraphModel::Torus => {
                let angles = transposed(&rows.pilot().head(8).points());
                let evaluate = |angles: &[Vec<f64>]| at_columns(&weights.tape.bind(&[]), angles);
                check_periodic("diffusion", &angles, std::iter::once(0..angles.len()), 0.0, evaluate)?
            }
            model if model.is_positive() => weights.check_rows_on_edge(basis, &names.columns)?,
            _ => {}
        }
        Ok(weights)
    }

    /// For each node, the power of x that its term h′s of the loss follows towards 0.
    fn powers_at_zero(&self, basis: &Basis) -> Vec<f64> {
        let points: Vec<[f64; 2]> =
            basis.columns.iter().map(|it| [1e-9 * it.mean, 1e-12 * it.mean]).collect();
        let values = self.tape.bind(&[]).columns(&points.iter().map(|it| &it[..]).collect::<Vec<_>>(), 2);
        let pole = match basis.model {
            GraphModel::SquareRoot => 0.5,
            GraphModel::Gamma => 1.0,
            _ => 0.0,
        };
        let power =
            |h: &[f64]| if h[1] == 0.0 { f64::INFINITY } else { (h[0] / h[1]).log10() / 3.0 - 1.0 - pole };
        values.chunks_exact(4).map(power).collect()
    }

    /// Rows on the boundary enter by their limit, so there must be one.
    fn check_rows_on_edge(&self, basis: &Basis, names: &[String]) -> Result<()> {
        // A constant weight has no slope, and a truncated Gaussian's score no pole.
        let is_harmless =
            |power: f64| basis.model == GraphModel::TruncatedGaussian && (power + 1.0).abs() < 1e-3;
        let mut columns = self.powers_at_zero(basis).into_iter().zip(&basis.columns).zip(names);
        match columns
            .find(|((power, it), _)| it.share_on_edge > 0.0 && *power < -1e-3 && !is_harmless(*power))
        {
            Some((_, name)) => Err(failure!(
                NotFinite,
                "column `{name}` has zeros, where the loss has no finite limit; use a {} that vanishes \
                 faster there, as the default does, or leave those rows out",
                Setting::Diffusion
            )),
            None => Ok(()),
        }
    }

    /// Warns where a row's gradient has no finite variance, or the boundary term does not vanish.
    pub fn boundary_warning(
        &self,
        basis: &Basis,
        reported: &Parameters,
        names: &[String],
    ) -> Option<Warning> {
        let density_power =
            |node: usize| if basis.model == GraphModel::Gamma { reported.own[node][0] } else { 0.0 };
        let powers = basis.model.is_positive().then(|| self.powers_at_zero(basis))?;
        let is_slow = |node: usize| {
            let does_not_vanish = basis.model == GraphModel::TruncatedGaussian && powers[node] < -0.95;
            does_not_vanish || 2.0 * powers[node] + density_power(node) < -1.05
        };
        Some(warning!(
            "boundary",
            "the diffusion vanishes too slowly, or not at all, at the boundary of {}, so the estimate may be biased. It \
             should fall like x, as the default does",
            listed_where(names, is_slow)?
        ))
    }
}

/// The diagonal of m. Anything else would tie the nodes' Gram blocks together.
fn own_entries(graph: &Graph, array: &Array, names: &[String]) -> Result<Vec<Node>> {
    let count = names.len();
    let is_diagonal =
        || array.nodes.iter().enumerate().all(|(k, it)| k % (count + 1) == 0 || *it == Node::ZERO);
    let entries: Vec<Node> = match array.shape {
        Shape::Scalar => vec![array.nodes[0]; count],
        Shape::Vector(length) if length == count => array.nodes.clone(),
        Shape::Matrix(rows, columns) if [rows, columns] == [count; 2] && is_diagonal() => {
            array.nodes.iter().step_by(count + 1).copied().collect()
        }
        shape => {
            return Err(invalid!(
                "a graph's diffusion needs one entry for each of its {count} columns, as in sqrt(x), but is {shape}"
            ));
        }
    };
    for (node, entry) in entries.iter().enumerate() {
        let mentioned = graph.mentioned(&[*entry], &Wrt::Inputs(0..count));
        if let Some(other) = mentioned.into_iter().find(|it| *it != node) {
            return Err(invalid!(
                "in a graph each entry of the diffusion may depend only on its own column, as in sqrt(x), but that of \
                 `{}` depends on `{}`",
                names[node],
                names[other]
            ));
        }
    }
    Ok(entries)
}

fn check_continuous(
    graph: &mut Graph,
    entries: &[Node],
    names: &ColumnNames,
    basis: &Basis,
    rows: &Rows,
) -> Result<()> {
    // One column stands for all that have the same formula.
    let first = graph.input(0);
    let (formulas, mut seen) =
        (graph.substitute_inputs(entries, &vec![first; entries.len()]), HashSet::new());
    let distinct: Vec<Node> =
        entries.iter().zip(formulas).filter(|(_, it)| seen.insert(*it)).map(|(it, _)| *it).collect();
    let (total, scales) = (graph.sum(&distinct), basis.columns.iter().map(|it| it.sd).collect());
    // The search starts from the means, since every wide row may touch the boundary.
    let columns = basis.columns.iter().map(|it| vec![it.mean]).collect();
    let means = Chunk { layout: rows.layout().for_points(false), columns };
    let (pilot, domain) = (means.block(), &names.coding.domain);
    let probe = Probe { pilot, domain, scales, params: &[], unknowns: 0, log_density: Node::ZERO };
    if probe.flaws(graph, total)?.iter().any(|flaw| flaw.order == 0) {
        return Err(invalid!(
            "the diffusion jumps or has a pole, which would bias the estimate. It may have kinks, but must be continuous"
        ));
    }
    Ok(())
}
