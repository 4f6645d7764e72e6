//! Sums a density that is smooth over many counts, at a cost that does not grow with their number.
//!
//! A smooth cut-off splits it into a part on the first few counts, which is summed, and a part that vanishes there. By
//! Poisson's summation formula, that part's sum equals its integral to within rounding.

use steinfit_expr::{Binary, Graph, Node, Op, Unary, Wrt};

use super::Nodes;
use super::quadrature::Partition;
use crate::mcmc::LogIntegrand;

/// The cut-off is an error function with this centre and width, so it is 0 or 1 beyond these ends.
const CENTRE: f64 = 44.0;
const WIDTH: f64 = 4.0;
const ENDS: [f64; 2] = [20.0, 68.0];
/// The most that log q half-way between two counts may differ from their mean.
const SMOOTH: f64 = 0.01;

/// Whether the formula singles out no count past the cut-off's start, as a comparison can.
pub(crate) fn treats_counts_alike(graph: &Graph, log_density: Node) -> bool {
    let enter = |node| graph.varies_with_rows(node) && !matches!(graph.op(node), Op::Unary(Unary::Hold, _));
    let is_early = |[a, b]: [Node; 2]| {
        *graph.op(a) == Op::Input(0) && graph.as_constant(b).is_some_and(|it| it < ENDS[0])
    };
    graph.postorder(&[log_density], enter).into_iter().all(|node| match *graph.op(node) {
        Op::Binary(Binary::Less | Binary::Equal, [a, b]) if is_early([a, b]) || is_early([b, a]) => true,
        Op::Binary(Binary::Less | Binary::Equal, _)
        | Op::Unary(Unary::Abs | Unary::Sign | Unary::Sin | Unary::Cos, _) => {
            graph.mentioned(&[node], &Wrt::Inputs(0..1)).is_empty()
        }
        _ => true,
    })
}

/// `heavy` are counts that have mass, with their log densities: every peak, and a grid out to the ends of the mass.
/// `None` if the density is not smooth at them.
pub(super) fn integrate(log_density: LogIntegrand, heavy: &[(f64, f64)]) -> Option<Nodes> {
    let far: Vec<(f64, f64)> = heavy.iter().copied().filter(|(count, _)| *count >= ENDS[0]).collect();
    let beside = log_density(&[far.iter().flat_map(|(count, _)| [count + 0.5, count + 1.0]).collect()]);
    let is_smooth = |((_, at), next): (&(f64, f64), &[f64])| (next[0] - at.midpoint(next[1])).abs() < SMOOTH;
    if far.is_empty() || !far.iter().zip(beside.chunks(2)).all(is_smooth) {
        return None;
    }
    let log_share = |count: f64, side: f64| (xsf::erfc(side * (count - CENTRE) / WIDTH) / 2.0).ln();
    let in_logs = |t: &[Vec<f64>]| -> Vec<f64> {
        let counts: Vec<f64> = t[0].iter().map(|it| it.exp()).collect();
        let values = log_density(std::slice::from_ref(&counts));
        let cut = |count: f64| if count < ENDS[1] { log_share(count, -1.0) } else { 0.0 };
        values.into_iter().zip(counts).zip(&t[0]).map(|((value, count), t)| value + t + cut(count)).collect()
    };
    // The grid's counts are 7% apart.
    let [low, high] = crate::base::linalg::range(far.iter().map(|(count, _)| count.ln()));
    let top = far.iter().filter(|(count, _)| *count >= ENDS[1]).max_by(|a, b| a.1.total_cmp(&b.1));
    let seeds = Vec::from_iter(top.map(|(count, value)| (vec![count.ln()], value + count.ln())));
    let cells = Partition::on_line(&in_logs, [(low - 0.1).max(ENDS[0].ln()), high + 0.1], &seeds)?;

    let mut counts: Vec<f64> = (0..ENDS[1] as u32).map(f64::from).collect();
    let first = log_density(std::slice::from_ref(&counts));
    let mut log_weights: Vec<f64> =
        first.iter().zip(&counts).map(|(value, count)| value + log_share(*count, 1.0)).collect();
    let (t, weights) = cells.nodes();
    counts.extend(t[0].iter().map(|it| it.exp()));
    log_weights.extend(weights.iter().map(|it| it.ln() + cells.log_mass));
    Some(Nodes::new(vec![counts], &log_weights, cells.error + 1e-12)?.without_weightless())
}
