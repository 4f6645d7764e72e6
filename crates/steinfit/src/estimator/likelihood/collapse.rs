//! A mixture's likelihood is unbounded where a component collapses on one row, on ties or on rows in a plane, and has
//! false maxima where one sits on a few rows that happen to lie close together. Neither is an estimate.

use faer::Mat;
use steinfit_expr::{Node, Tape, Wrt};

use crate::base::linalg::{Factor, dot, range};
use crate::base::{Error, Result, Setting};
use crate::data::Block;
use crate::domain::Domain;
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
/// A component's rows are tied in a column if their spread there is less than this share of the column's range.
const TIED: f64 = 1e-10;
/// In log-likelihood, for each row that a component lacks. It is about what choosing a row to fit well can gain.
const HANDICAP: f64 = 2.0;

/// The number of unknowns in a component whose width is estimated. No other can collapse.
#[derive(Clone, Copy)]
pub(super) struct Freedom(usize);

impl Freedom {
    /// On a discrete domain a single state is a fair component.
    pub fn of(form: &mut Form, component: Node) -> Option<Self> {
        let (graph, x) = (&mut form.graph, Wrt::Inputs(0..form.dimension));
        let unknowns = graph.mentioned(&[component], &Wrt::Params(0..form.unknowns.len())).len();
        if form.domain.is_discrete() || unknowns == 0 {
            return None;
        }
        let bends: Vec<_> = graph
            .gradient(component, &x)
            .into_iter()
            .flat_map(|(_, slope)| graph.gradient(slope, &x))
            .collect();
        (bends.is_empty() || bends.iter().any(|(_, bend)| graph.varies_with_params(*bend)))
            .then_some(Self(unknowns))
    }
}

/// Judges a component by its log density on some rows, `own`, and by its mixture's, `total`.
pub(super) struct Judge<'a> {
    rows: Block<'a>,
    /// One row for each distinct point.
    distinct: Vec<usize>,
    /// The domain's degrees of freedom.
    axes: usize,
    is_flat: bool,
    /// The log volume that a row stands for, if each column is rounded to the least gap between its values.
    log_cell: f64,
}

impl<'a> Judge<'a> {
    pub fn new(domain: &Domain, rows: Block<'a>) -> Self {
        let points = rows.points();
        let mut distinct: Vec<usize> = (0..rows.len()).collect();
        distinct.sort_by(|a, b| points[*a].partial_cmp(&points[*b]).expect("rows hold no NaN"));
        distinct.dedup_by_key(|row| &points[*row]);
        let least_gap = |column: &&[f64]| {
            let mut values = column.to_vec();
            values.sort_by(f64::total_cmp);
            values
                .windows(2)
                .map(|it| it[1] - it[0])
                .filter(|it| *it > 0.0)
                .reduce(f64::min)
                .unwrap_or(0.0)
                .ln()
        };
        let log_cell = rows.columns[..rows.layout.dimension].iter().map(least_gap).sum();
        Self {
            axes: domain.freedom(rows.layout.dimension),
            is_flat: domain.is_flat(),
            log_cell,
            rows,
            distinct,
        }
    }

    /// Of each distinct row.
    fn shares(&self, own: &[f64], total: &[f64]) -> Vec<f64> {
        self.distinct.iter().map(|row| (own[*row] - total[*row]).exp()).collect()
    }

    pub fn check(&self, own: &[f64], total: &[f64], freedom: Freedom) -> Result<()> {
        let shares = self.shares(own, total);
        let has_collapsed = shares.iter().any(|it| *it > LEAST_SHARE)
            && (self.is_spike(own, &shares) || (self.axes > 1 && self.is_degenerate(&shares, freedom)));
        if has_collapsed { Err(collapse()) } else { Ok(()) }
    }

    /// For a normalised mixture. Rounded rows often lie exactly on a line, and a component that is narrower than their
    /// rounding would give one a probability above 1.
    pub fn check_width(&self, own: &[f64], total: &[f64]) -> Result<()> {
        let shares = own
            .iter()
            .zip(total)
            .enumerate()
            .map(|(row, (own, all))| self.rows.weight(row) * (own - all).exp());
        let ([_, peak], weight) =
            (range(own.iter().copied()), shares.sum::<f64>() / self.rows.total_weight());
        let is_regression = self.is_flat && self.rows.layout.covariates > 0;
        if is_regression && peak - weight.ln() + self.log_cell > 0.0 { Err(collapse()) } else { Ok(()) }
    }

    /// What a maximum must gain over others if this component has no more rows than unknowns. In several dimensions
    /// some such handful nearly always lies close to a plane.
    pub fn handicap(&self, own: &[f64], total: &[f64], Freedom(unknowns): Freedom) -> f64 {
        let lacking = 1.0 + unknowns as f64 - self.shares(own, total).iter().sum::<f64>();
        if self.axes > 1 { HANDICAP * lacking.max(0.0) } else { 0.0 }
    }

    fn is_spike(&self, own: &[f64], shares: &[f64]) -> bool {
        let (rows, [_, peak]) = (&self.rows, range(own.iter().copied()));
        let height = |row: &usize| (own[*row] - peak).exp();
        let spanned: f64 = (0..rows.len()).map(|row| rows.weight(row).max(1.0) * height(&row)).sum();
        let is_narrow = spanned < FEWEST_ROWS.min(rows.total_weight() / 8.0)
            || self.distinct.iter().map(height).sum::<f64>() < FEWEST_DISTINCT;
        let is_apart = shares.iter().filter(|it| **it > 1.0 - OWN_ROW).count() >= FEWEST_APART;
        is_narrow && !is_apart && shares.iter().sum::<f64>() < MANY_ROWS.min(self.distinct.len() as f64 / 3.0)
    }

    /// An ellipsoid passes through any d + 1 rows, and can flatten onto any number that lie in a plane. A component with
    /// fewer unknowns needs fewer rows.
    fn is_degenerate(&self, shares: &[f64], Freedom(unknowns): Freedom) -> bool {
        let (d, claimed) = (self.axes, shares.iter().sum::<f64>());
        if claimed < (d as f64 + 1.0).min(2.0 * unknowns as f64 / d as f64) + 0.5 {
            return true;
        } else if !self.is_flat || unknowns < 2 * d {
            return false;
        }
        let mut deviations = Vec::new();
        for column in &self.rows.columns[..d] {
            let ([low, high], rows) = (range(column.iter().copied()), self.distinct.iter().zip(shares));
            let mean =
                low + rows.clone().map(|(row, share)| share * (column[*row] - low)).sum::<f64>() / claimed;
            let own: Vec<f64> =
                rows.map(|(row, share)| (share / claimed).sqrt() * (column[*row] - mean)).collect();
            if dot(&own, &own).sqrt() <= TIED * (high - low) {
                return true;
            }
            deviations.push(own);
        }
        let can_tilt = unknowns >= d * (d + 3) / 2;
        can_tilt && Factor::new(&Mat::from_fn(d, d, |i, j| dot(&deviations[i], &deviations[j]))).is_none()
    }
}

fn collapse() -> Error {
    let error = failure!(
        NotConverged,
        "the fit did not converge: a component collapses on a few rows or on tied ones"
    );
    error.advise([message!("Use fewer components, or hold the narrow one's width with {}", Setting::Fix)])
}

/// The components of a mixture that was read from a model's graph.
pub(super) struct Components<'a> {
    /// Stores each component's log density, and then its mixture's.
    tape: Tape,
    freedoms: Vec<Freedom>,
    judge: Judge<'a>,
}

impl<'a> Components<'a> {
    /// `None` if the model has no component that can collapse.
    pub fn new(form: &mut Form, rows: Block<'a>) -> Option<Self> {
        let (stores, freedoms): (Vec<[Node; 2]>, Vec<Freedom>) =
            components(form).into_iter().filter_map(|it| Some((it, Freedom::of(form, it[0])?))).unzip();
        (!stores.is_empty()).then(|| Self {
            tape: Tape::compile(&form.graph, &[], &stores.concat()),
            freedoms,
            judge: Judge::new(&form.domain, rows),
        })
    }

    pub fn check(&self, theta: &[f64]) -> Result<()> {
        let rows = &self.judge.rows;
        let stored = self.tape.bind(theta).columns(&rows.columns, rows.len());
        stored.chunks(2 * rows.len()).zip(&self.freedoms).try_for_each(|(pair, freedom)| {
            let (own, total) = pair.split_at(rows.len());
            self.judge.check(own, total, *freedom)
        })
    }
}
