//! The states next to a discrete one: one spin flipped, or one count moved by ±1.

use steinfit_expr::{Binary, Graph, Move, Node, Sparse};

use super::Domain;

/// One neighbour of every row.
#[derive(Clone, Copy)]
pub(crate) struct Neighbour {
    pub change: Move,
    /// 0 on the rows that lack it, and 1 on the others.
    pub exists: Node,
    /// The change in log q over the step. It holds only the terms that mention the moved column.
    pub quotient: Node,
}

impl Neighbour {
    /// Δ = log q(neighbour) − log q(x), and 0 where there is no neighbour.
    pub fn rise(&self, graph: &mut Graph) -> Node {
        graph.mul(self.change.step, self.quotient)
    }
}

impl Domain {
    /// For each discrete column: the flip, or the step up and then the step down.
    pub fn neighbours(&self, graph: &mut Graph, dimension: usize, log_density: Node) -> Vec<Neighbour> {
        let (mut moves, mut conditions) = (Vec::new(), Vec::new());
        for input in (0..dimension).filter(|it| self.axis(*it).is_discrete()) {
            let (x, own) = (graph.input(input), self.axis(input));
            if *own == Self::Binary {
                moves.push(Move { input, to: graph.scale(-1.0, x), step: graph.scale(-2.0, x) });
                conditions.push(Node::ONE);
                continue;
            }
            moves.extend([1.0, -1.0].map(|step| Move {
                input,
                to: graph.shift(x, step),
                step: graph.constant(step),
            }));
            let [lower, upper] = own.range().map(|it| graph.constant(it));
            let has_next =
                if own.range()[1].is_finite() { graph.binary(Binary::Less, x, upper) } else { Node::ONE };
            conditions.extend([has_next, graph.binary(Binary::Less, lower, x)]);
        }
        let quotients = graph.difference_quotients(log_density, &moves);
        let neighbour = |((change, exists), quotient)| Neighbour {
            change,
            exists,
            quotient: graph.select(exists, quotient, Node::ZERO),
        };
        moves.into_iter().zip(conditions).zip(quotients).map(neighbour).collect()
    }

    /// What stands for each discrete column's score: log q at +1 less log q at −1, or at the next count less at this one.
    pub fn differences(&self, graph: &mut Graph, dimension: usize, log_density: Node) -> Sparse {
        let mut neighbours = self.neighbours(graph, dimension, log_density);
        neighbours.dedup_by_key(|it| it.change.input);
        let gap = |input: usize| if *self.axis(input) == Self::Binary { 2.0 } else { 1.0 };
        neighbours
            .iter()
            .map(|it| (it.change.input, graph.scale(gap(it.change.input), it.quotient)))
            .collect()
    }
}
