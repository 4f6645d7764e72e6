//! A node with a few levels, whose loss is minus the log of its level's chance given the other nodes.
//!
//! Each level has a free threshold. The solver moves their linear and quadratic parts, as a node's own two parameters. What
//! is left are offsets, which take Newton steps of their own at right angles to those.

use std::sync::OnceLock;

use faer::Mat;
use steinfit_expr::{Binary, Graph, Node, Tape, Unary};

use super::node_terms::Terms;
use crate::base::linalg::{Factor, dot};
use crate::graphical::basis::Column;
use crate::graphical::columns::MAX_LEVELS;

/// Keeps the curvature positive where a level is all but certain.
const LEAST_VARIANCE: f64 = 1e-12;

/// From x and the field, and each level's score, T and logit, it stores the six different terms, each level's chance, and that
/// less 1 if it was seen. All are zero if x is no level.
fn tape(count: usize) -> Tape {
    let mut graph = Graph::default();
    let [x, field] = [0, 1].map(|it| graph.input(it));
    let [scores, statistics, logits] =
        [0, 1, 2].map(|part| (0..count).map(|it| graph.param(part * count + it)).collect::<Vec<_>>());
    let times = |graph: &mut Graph, a: &[Node], b: &[Node]| {
        a.iter().zip(b).map(|(a, b)| graph.mul(*a, *b)).collect::<Vec<_>>()
    };
    let weighted = |graph: &mut Graph, weights: &[Node], values: &[Node]| {
        let terms = times(graph, weights, values);
        graph.sum(&terms)
    };
    let seen: Vec<Node> = scores.iter().map(|it| graph.binary(Binary::Equal, x, *it)).collect();
    let (is_active, pulls) = (graph.sum(&seen), times(&mut graph, &statistics, &vec![field; count]));
    let logits: Vec<Node> = logits.iter().zip(pulls).map(|(own, pull)| graph.add(*own, pull)).collect();
    let top = logits[1..].iter().fold(logits[0], |top, it| graph.max(top, *it));
    let logits: Vec<Node> = logits.iter().map(|it| graph.sub(*it, top)).collect();
    let odds: Vec<Node> = logits.iter().map(|it| graph.unary(Unary::Exp, *it)).collect();
    let total = graph.sum(&odds);
    let (share, log_total) = (graph.div(is_active, total), graph.unary(Unary::Log, total));
    let chances = times(&mut graph, &odds, &vec![share; count]);
    let residuals: Vec<Node> =
        chances.iter().zip(&seen).map(|(chance, seen)| graph.sub(*chance, *seen)).collect();
    let (all, own) = (graph.mul(is_active, log_total), weighted(&mut graph, &seen, &logits));

    let squares = times(&mut graph, &statistics, &statistics);
    let halves: Vec<Node> = squares.iter().map(|it| graph.scale(0.5, *it)).collect();
    let means = [&statistics, &halves].map(|it| weighted(&mut graph, &chances, it));
    let covariance = |graph: &mut Graph, [a, b]: [usize; 2]| {
        let products = times(graph, [&statistics, &halves][a], [&statistics, &halves][b]);
        let (whole, of_means) = (weighted(graph, &chances, &products), graph.mul(means[a], means[b]));
        graph.sub(whole, of_means)
    };
    let (least, [variance, across, second]) =
        (graph.constant(LEAST_VARIANCE), [[0, 0], [0, 1], [1, 1]].map(|it| covariance(&mut graph, it)));
    let variance = graph.max(variance, least);
    let root = graph.sqrt(variance);
    let across = graph.div(across, root);
    let explained = graph.square(across);
    let spare = graph.sub(second, explained);
    // With two levels, T² is a line in T.
    let [slope, across, spare] = match count {
        2 => [Node::ZERO, Node::ZERO, Node::ONE],
        _ => [weighted(&mut graph, &residuals, &halves), across, graph.max(spare, least)],
    };
    let terms =
        [graph.sub(all, own), weighted(&mut graph, &residuals, &statistics), slope, root, across, spare];
    Tape::compile(&graph, &[], &[&terms[..], &chances, &residuals].concat())
}

/// Each row's terms. `sums` gathers the offsets' slopes and then their Hessian, with the rows' `shares`, unless it is empty.
pub(super) fn terms(
    (column, [a, b], offsets): (&Column, [f64; 2], &[f64]),
    (x, fields): (&[f64], &[f64]),
    (sums, shares): (&mut [f64], &[f64]),
) -> impl Iterator<Item = Terms> + use<> {
    static TAPES: [OnceLock<Tape>; MAX_LEVELS + 1] = [const { OnceLock::new() }; MAX_LEVELS + 1];
    let (count, rows, statistics) = (column.levels.len(), x.len(), column.statistics());
    let logit = |(level, t): (usize, &f64)| column.log_shares[level] + offsets[level] + (a + 0.5 * b * t) * t;
    let params =
        [column.levels.clone(), statistics.clone(), statistics.iter().enumerate().map(logit).collect()]
            .concat();
    let stored = TAPES[count].get_or_init(|| tape(count)).bind(&params).columns(&[x, fields], rows);
    if let Some((slopes, hessian)) = sums.split_at_mut_checked(count) {
        let (chances, residuals) = stored[6 * rows..].split_at(count * rows);
        for (level, (own, residuals)) in chances.chunks(rows).zip(residuals.chunks(rows)).enumerate() {
            slopes[level] += dot(residuals, shares);
            let weighted: Vec<f64> = own.iter().zip(shares).map(|(a, b)| a * b).collect();
            // A row's chances add up to 1, so the Hessian's rows add up to 0.
            for (other, chances) in chances.chunks(rows).enumerate().take(level) {
                let product = dot(&weighted, chances);
                for [i, j] in [[level, other], [other, level]] {
                    hessian[i * count + j] -= product;
                    hessian[i * count + i] += product;
                }
            }
        }
    }
    (0..rows).map(move |row| {
        let [loss, first, second, root, across, spare] = std::array::from_fn(|k| stored[k * rows + row]);
        Terms {
            loss,
            own_slope: [first, second],
            field_slope: [first, 0.0],
            own_root: [root, across],
            field_root: [root, 0.0],
            spare,
        }
    })
}

/// How many sums a node's offsets need. With up to three levels it has none.
pub(super) fn sum_count(column: &Column) -> usize {
    let count = column.levels.len();
    if count > 3 { count + count * count } else { 0 }
}

/// Newton's step in all the thresholds, less that in the node's own two parameters.
pub(super) fn step(column: &Column, sums: &[f64]) -> Option<Vec<f64>> {
    let count = column.levels.len();
    let (slopes, hessian) = sums.split_at_checked(count).filter(|_| !sums.is_empty())?;
    let own = [column.statistics(), column.statistics().iter().map(|t| t * t).collect()];
    let times = |v: &[f64]| hessian.chunks_exact(count).map(|row| dot(row, v)).collect::<Vec<_>>();
    let small = Factor::new(&Mat::from_fn(2, 2, |i, j| dot(&own[i], &times(&own[j]))))?;
    let taken = small.solve(&own.each_ref().map(|it| dot(it, slopes)));
    // A shift of every threshold changes nothing, so the first is held.
    let whole = Factor::new(&Mat::from_fn(count - 1, count - 1, |i, j| hessian[(i + 1) * count + j + 1]))?
        .solve(&slopes[1..]);
    let rest = |(level, whole): (usize, f64)| taken[0] * own[0][level] + taken[1] * own[1][level] - whole;
    let steps: Vec<f64> = [0.0].into_iter().chain(whole).enumerate().map(rest).collect();
    Some(steps.iter().map(|it| it - steps[0]).collect())
}
