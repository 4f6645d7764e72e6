//! A mixture's likelihood is unbounded where a component collapses on one row or on ties, and has false maxima where
//! one sits on a few rows that happen to lie close together. Neither is an estimate.

use steinfit_expr::{Tape, Wrt};

use crate::base::linalg::range;
use crate::base::{Result, Setting};
use crate::data::Block;
use crate::model::{Form, components};

/// A component must span so many rows, and so many distinct ones, each counted by its height over the highest.
const FEWEST_ROWS: f64 = 3.5;
const FEWEST_DISTINCT: f64 = 1.5;
/// A component is not judged if it accounts for more distinct rows than this, or for less than this share of every row.
const MANY_ROWS: f64 = 10.0;
const LEAST_SHARE: f64 = 0.1;
/// Nor if it is a cluster apart: this many distinct rows, of which the other components claim next to nothing.
const FEWEST_APART: usize = 3;
const OWN_ROW: f64 = 2e-3;

pub(super) struct Components<'a> {
    /// Stores each component's log density, and then its mixture's.
    tape: Tape,
    rows: Block<'a>,
    /// One row for each distinct point.
    distinct: Vec<usize>,
}

impl<'a> Components<'a> {
    /// `None` if the model is no mixture. On a discrete domain a single state is a fair component.
    pub fn new(form: &mut Form, rows: Block<'a>) -> Option<Self> {
        // Only a component whose width is estimated can collapse.
        let mut judged = components(form);
        judged.retain(|[own, _]| {
            let (graph, x) = (&mut form.graph, Wrt::Inputs(0..form.dimension));
            let bends: Vec<_> = graph
                .gradient(*own, &x)
                .into_iter()
                .flat_map(|(_, slope)| graph.gradient(slope, &x))
                .collect();
            bends.is_empty() || bends.iter().any(|(_, bend)| graph.varies_with_params(*bend))
        });
        let stores = judged.concat();
        if stores.is_empty() || form.domain.is_discrete() || form.unknowns.is_empty() {
            return None;
        }
        let points = rows.points();
        let mut distinct: Vec<usize> = (0..rows.len()).collect();
        distinct.sort_by(|a, b| points[*a].partial_cmp(&points[*b]).expect("rows hold no NaN"));
        distinct.dedup_by_key(|row| &points[*row]);
        Some(Self { tape: Tape::compile(&form.graph, &[], &stores), rows, distinct })
    }

    pub fn check(&self, theta: &[f64]) -> Result<()> {
        let rows = &self.rows;
        let has_collapsed = |pair: &[f64]| {
            let (own, total) = pair.split_at(rows.len());
            let [_, peak] = range(own.iter().copied());
            let (height, share) =
                (|row: &usize| (own[*row] - peak).exp(), |row: &usize| (own[*row] - total[*row]).exp());
            let spanned: f64 = (0..rows.len()).map(|row| rows.weight(row).max(1.0) * height(&row)).sum();
            let is_narrow = spanned < FEWEST_ROWS.min(rows.total_weight() / 8.0)
                || self.distinct.iter().map(height).sum::<f64>() < FEWEST_DISTINCT;
            let shares = || self.distinct.iter().map(share);
            let is_apart = shares().filter(|it| *it > 1.0 - OWN_ROW).count() >= FEWEST_APART;
            is_narrow
                && !is_apart
                && shares().sum::<f64>() < MANY_ROWS.min(self.distinct.len() as f64 / 3.0)
                && shares().any(|it| it > LEAST_SHARE)
        };
        if !self.tape.bind(theta).columns(&rows.columns, rows.len()).chunks(2 * rows.len()).any(has_collapsed)
        {
            return Ok(());
        }
        let error = failure!(
            NotConverged,
            "the fit did not converge: a component collapses on a few rows or on tied ones"
        );
        Err(error
            .advise([message!("Use fewer components, or hold the narrow one's width with {}", Setting::Fix)]))
    }
}
