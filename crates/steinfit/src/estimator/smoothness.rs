//! What an estimator may do with a model that is not smooth.
//!
//! An objective holds derivatives of log q up to some order: 0 for the likelihood, 1 for a kernel discrepancy and 2
//! for score matching. At a flaw that moves with θ, its gradient needs one order more and its Hessian two. A flaw that
//! stays put does no harm as long as integration by parts holds across it.

use steinfit_expr::{Graph, Node, Sparse, Wrt};

use crate::base::Message;
use crate::model::Flaw;

/// From the most demanding to the least.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Descent {
    #[default]
    Newton,
    /// The objective has kinks, and the metric stands in for its Hessian.
    GaussNewton,
    /// The objective has steps or cusps.
    Search,
    /// The score has a pole.
    SearchNearPoles,
}

impl Descent {
    pub fn is_search(self) -> bool {
        self >= Self::Search
    }
}

/// What one flaw means for an estimator.
#[derive(Default)]
pub(crate) struct Verdict {
    pub descent: Descent,
    /// Why no interval is valid.
    pub no_interval: Option<Message>,
    /// Whether a search must keep the flaw away from the rows.
    pub avoids_rows: bool,
}

/// The verdicts on all flaws together.
#[derive(Clone, Debug, Default)]
pub(crate) struct Smoothness {
    pub descent: Descent,
    pub no_interval: Option<Message>,
    pub avoids_rows: bool,
    /// Whether the score is unbounded at a place that moves.
    pub has_pole: bool,
    /// Each unknown that places a kink among the values of a column, with that column.
    pub locations: Vec<(usize, usize)>,
}

impl Smoothness {
    pub fn add(&mut self, flaw: &Flaw, Verdict { descent, no_interval, avoids_rows }: Verdict) {
        self.descent = self.descent.max(descent);
        self.no_interval = self.no_interval.take().or(no_interval);
        self.avoids_rows |= avoids_rows;
        self.has_pole |= flaw.order <= 1 && flaw.unbounded && flaw.moves;
        self.locations
            .extend(flaw.location.filter(|it| descent != Descent::Newton && !self.locations.contains(it)));
    }

    pub fn derivatives(&self) -> Derivatives {
        if self.descent == Descent::Newton { Derivatives::Second } else { Derivatives::First }
    }
}

/// Which derivatives in θ can be trusted. Differentiation silently drops the point mass at a kink.
pub(crate) enum Derivatives {
    Second,
    /// The metric stands in for the Hessian.
    First,
    /// Central differences over these steps stand in for the first derivatives too.
    Secant(Vec<f64>),
}

impl Derivatives {
    pub fn gradient(&self, graph: &mut Graph, node: Node, count: usize) -> Sparse {
        let Self::Secant(steps) = self else { return graph.gradient(node, &Wrt::Params(0..count)) };
        let secant = |k: usize| {
            let [above, below] = [steps[k], -steps[k]].map(|step| {
                let mut params: Vec<Node> = (0..=k).map(|index| graph.param(index)).collect();
                params[k] = graph.shift(params[k], step);
                graph.substitute(&[node], &params)[0]
            });
            let rise = graph.sub(above, below);
            (k, graph.scale(0.5 / steps[k], rise))
        };
        (0..count).map(secant).collect()
    }
}
