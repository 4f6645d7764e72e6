//! Finds the components of a mixture in a model's graph, however it was written.

use steinfit_expr::{Binary, Graph, Node, Op, Unary, Wrt};

use super::Form;

/// Each component's log density with its weight, and the log of the sum that it is part of.
pub(crate) fn components(Form { graph, log_density, dimension, .. }: &mut Form) -> Vec<[Node; 2]> {
    let (mut found, mut inner) = (Vec::new(), Vec::new());
    for total in graph.postorder(&[*log_density], |node| graph.varies_with_rows(node)).into_iter().rev() {
        let (terms, are_logs) = match *graph.op(total) {
            Op::Unary(Unary::Log | Unary::Log1p, sum) if !inner.contains(&total) => {
                (leaves(graph, sum, addends), false)
            }
            // `logsumexp` is its largest term plus the `log1p` of the others' shares.
            Op::Binary(Binary::Add, pair) => match pair.map(|it| *graph.op(it)) {
                [Op::Select(_), Op::Unary(Unary::Log1p, _)] => {
                    inner.push(pair[1]);
                    (leaves(graph, pair[0], branches), true)
                }
                _ => continue,
            },
            _ => continue,
        };
        let has_background = terms.len() > 1 || matches!(graph.op(total), Op::Unary(Unary::Log1p, _));
        let is_component = |term: &Node| {
            !graph.mentioned(&[*term], &Wrt::Inputs(0..*dimension)).is_empty()
                && (are_logs
                    || (has_background
                        && leaves(graph, *term, factors).iter().any(|it| may_be_peak(graph, *it))))
        };
        for term in terms.into_iter().filter(is_component).collect::<Vec<_>>() {
            found.push([if are_logs { term } else { graph.unary(Unary::Log, term) }, total]);
        }
    }
    found
}

/// Each unknown w for which 1 − w is a factor of a component.
pub(crate) fn shares(graph: &Graph, components: &[[Node; 2]]) -> Vec<usize> {
    let weights = components.iter().flat_map(|[own, _]| {
        leaves(graph, *own, |op| match op {
            Op::Binary(Binary::Mul | Binary::Div, _) | Op::Unary(Unary::Log, _) => op.operands(),
            _ => &[],
        })
    });
    let share = |node: Node| {
        if let Op::Binary(Binary::Sub, [Node::ONE, w]) = *graph.op(node) { graph.as_param(w) } else { None }
    };
    weights.filter_map(share).collect()
}

fn may_be_peak(graph: &Graph, node: Node) -> bool {
    graph.varies_with_rows(node)
        && matches!(graph.op(node), Op::Unary(Unary::Exp, _) | Op::Binary(Binary::Div | Binary::Pow, _))
}

/// What is left when `split` can take `root` no further apart.
fn leaves(graph: &Graph, root: Node, split: fn(&Op) -> &[Node]) -> Vec<Node> {
    let (mut seen, mut next) = (vec![root], 0);
    while let Some(node) = seen.get(next) {
        let parts: Vec<Node> =
            split(graph.op(*node)).iter().copied().filter(|it| !seen.contains(it)).collect();
        seen.extend(parts);
        next += 1;
    }
    seen.retain(|node| split(graph.op(*node)).is_empty());
    seen
}

fn addends(op: &Op) -> &[Node] {
    if let Op::Binary(Binary::Add, parts) = op { parts } else { &[] }
}

fn factors(op: &Op) -> &[Node] {
    if let Op::Binary(Binary::Mul, parts) = op { parts } else { &[] }
}

fn branches(op: &Op) -> &[Node] {
    if let Op::Select([_, branches @ ..]) = op { branches } else { &[] }
}
