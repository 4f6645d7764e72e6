//! Finds columns that leave a graph without an estimate, and names them.

use super::GraphModel;
use super::basis::Basis;
use super::loss::Products;
use super::parameters::{Pair, Parameters, all_pairs};
use crate::base::linalg::{Factor, null_coordinates};
use crate::base::{Result, Setting, Warning, listed, listed_where};
use crate::data::{Block, Rows};

/// A correlation this near 1 is 1, but for rounding.
const ROUNDING: f64 = 1e-11;
/// Here the noise in two columns' slopes is ten times that of independent ones.
const NEARLY_ONE: f64 = 0.995;
/// For multiple correlations. A chain whose neighbours are just short of twins stays below it.
const ALL_BUT_ONE: f64 = 0.998;

pub(super) struct Checks<'a> {
    pub basis: &'a Basis,
    pub products: &'a Products,
    pub names: &'a [String],
}

pub(super) fn refuse_constant(names: &[String]) -> Result<()> {
    let finding = match names {
        [] => return Ok(()),
        [name] => format!("column `{name}` is constant, so it can have no edge; leave it out"),
        _ => format!("columns {} are constant, so they can have no edge; leave them out", listed(names)),
    };
    Err(failure!(TooLittleData, "{finding} with {}", Setting::Columns))
}

impl Checks<'_> {
    /// Refuses columns that leave the loss without a minimum. Under a penalty, warns of those that nearly do.
    pub fn run(&self, rows: &Rows, is_unpenalized: bool, multiplier: f64) -> Result<Option<Warning>> {
        let (nodes, twins) = (self.names.len(), self.twins()?);
        let count = rows.n().max(rows.len() as f64);
        if multiplier == 1.0 && self.basis.model.is_quadratic() {
            if is_unpenalized && rows.len() <= nodes {
                return Err(failure!(
                    TooLittleData,
                    "not identifiable without a penalty: {} rows are too few for {nodes} columns. Leave out {}",
                    rows.len(),
                    Setting::Lambda.to("0")
                ));
            }
            if count > nodes as f64 && self.basis.model.has_precision() {
                self.refuse_dependence()?;
            }
        }
        if !is_unpenalized {
            return Ok(twins.or_else(|| self.near_dependence(count)));
        }
        match self.separation(all_pairs(nodes)) {
            Some(finding) => Err(failure!(
                NotConverged,
                "{finding}, so without a penalty their coupling is infinite. Use a {} above 0, or leave one out",
                Setting::Lambda
            )),
            None => Ok(None),
        }
    }

    /// Refuses twins, and warns of continuous columns that nearly are.
    fn twins(&self) -> Result<Option<Warning>> {
        let (products, width) = (self.products, self.basis.model.width());
        let variance =
            |node: usize| (node * width..(node + 1) * width).map(|k| products.covariance(k, k)).sum::<f64>();
        let variances: Vec<f64> = (0..self.names.len()).map(variance).collect();
        let correlation = |[j, k]: Pair| {
            let at = |a: usize, b: usize| products.covariance(j * width + a, k * width + b);
            // Angles are twins if their difference or their sum is constant.
            let turned = |sign: f64| (at(0, 0) + sign * at(1, 1)).hypot(at(1, 0) - sign * at(0, 1));
            let covariance = if width == 1 { at(0, 0).abs() } else { turned(1.0).max(turned(-1.0)) };
            (covariance / (variances[j] * variances[k]).sqrt(), [j, k])
        };
        // Each column is paired only with its closest forerunner, so that many copies do not list all their pairs.
        let closer =
            |most: (f64, Pair), next: (f64, Pair)| if next.0 > most.0 + ROUNDING { next } else { most };
        // Two rare categories can coincide by chance.
        let is_whole = |node: &usize| self.basis.nodes.all[*node].level.is_none();
        let closest = |k: usize| {
            (0..k).filter(|j| is_whole(j) && is_whole(&k)).map(|j| correlation([j, k])).reduce(closer)
        };
        let near: Vec<(f64, Pair)> =
            (1..self.names.len()).filter_map(closest).filter(|it| it.0 > NEARLY_ONE).collect();
        let exact: Vec<(f64, Pair)> = near.iter().copied().filter(|it| it.0 >= 1.0 - ROUNDING).collect();
        if let Some((first, others)) = self.name_pairs(&exact) {
            return Err(failure!(
                NotConverged,
                "columns {first} are twins{others}: each determines the other, so their edge is infinite. Leave one \
                 of each pair out with {}",
                Setting::Columns
            ));
        }
        let warning = |(first, others)| {
            warning!(
                "twins",
                "columns {first} are nearly twins (correlation {:.4}){others}, so a penalty is likely to give them \
                 false edges; consider leaving one of each pair out",
                near[0].0
            )
        };
        Ok(self.name_pairs(&near).filter(|_| self.basis.model.is_quadratic()).map(warning))
    }

    /// The first pair, and a clause for any others.
    fn name_pairs(&self, pairs: &[(f64, Pair)]) -> Option<(String, String)> {
        const MOST_OTHERS: usize = 11;
        let mut named = pairs.iter().map(|(_, pair)| listed(pair.map(|node| &self.names[node])));
        let first = named.next()?;
        let mut others: Vec<String> = named.by_ref().take(MOST_OTHERS).collect();
        others.extend((named.len() > 0).then(|| format!("and {} more pairs", named.len())));
        let clause =
            if others.is_empty() { String::new() } else { format!(" (as are {})", others.join("; ")) };
        Some((first, clause))
    }

    /// Warns of continuous columns on a line whose multiple correlation with the rest is nearly 1.
    fn near_dependence(&self, rows: f64) -> Option<Warning> {
        /// With fewer degrees of freedom, a column may be well predicted by chance.
        const FEWEST_SPARE: f64 = 10.0;
        let spare = rows - self.names.len() as f64;
        if spare < FEWEST_SPARE || !self.basis.model.has_precision() {
            return None;
        }
        // The adjusted 1 − R² at the threshold. No column's 1 − R² is below the least eigenvalue, whose estimate
        // may be somewhat high.
        let least = (1.0 - ALL_BUT_ONE * ALL_BUT_ONE) * spare / (rows - 1.0);
        let factor =
            Factor::new(&self.products.covariances()).filter(|it| it.smallest_eigenvalue() < 2.0 * least)?;
        let inverse = factor.inverse();
        let is_predicted = |j: usize| inverse[(j, j)] * self.products.covariance(j, j) * least > 1.0;
        Some(warning!(
            "collinear",
            "the other columns all but determine {} (multiple correlation above {ALL_BUT_ONE}), as with a rounded \
             total and its parts, so a penalty is likely to give false edges; consider leaving one out",
            listed_where(self.names, is_predicted)?
        ))
    }

    /// For continuous columns on a line, and more rows than columns.
    fn refuse_dependence(&self) -> Result<()> {
        match null_coordinates(&self.products.covariances()) {
            Some(dependent) => Err(failure!(
                NotIdentifiable,
                "columns {} are linearly dependent, as a total and its parts are, or any columns with too few \
                 different rows, so the loss has no minimum. Leave one out with {}, or give a {} above 1",
                listed(dependent.into_iter().map(|node| &self.names[node])),
                Setting::Columns,
                Setting::Multiplier
            )),
            None => Ok(()),
        }
    }

    /// Describes the pairs of spins, among these, that never take one of their four patterns.
    fn separation(&self, pairs: impl Iterator<Item = Pair>) -> Option<String> {
        let lacks_a_pattern = |&[j, k]: &Pair| {
            let share = |node: usize, spin: f64| 1.0 + spin * self.basis.columns[node].mean;
            let chance =
                |[a, b]: [f64; 2]| share(j, a) * share(k, b) + a * b * self.products.covariance(j, k);
            [[1.0, 1.0], [1.0, -1.0], [-1.0, 1.0], [-1.0, -1.0]].into_iter().any(|it| chance(it) < ROUNDING)
        };
        let mut separated = pairs.filter(|_| self.basis.model == GraphModel::Ising).filter(lacks_a_pattern);
        let [j, k] = separated.next()?;
        let others = match separated.count() {
            0 => String::new(),
            count => format!(" (and of {count} more pairs)"),
        };
        Some(format!(
            "perfect separation: one of the four patterns of `{}` and `{}`{others} never occurs",
            self.names[j], self.names[k]
        ))
    }

    /// Describes a spin whose two values the fitted field of its neighbours tells apart without fail.
    fn joint_separation(&self, parameters: &Parameters, pilot: &Block) -> Option<String> {
        let neighbours = (self.basis.model == GraphModel::Ising).then(|| parameters.neighbours())?;
        let is_determined = |node: &usize| {
            let field = |row: usize| -> f64 {
                neighbours[*node].iter().map(|it| it.coupling[0][0] * pilot.columns[it.node][row]).sum()
            };
            let fields =
                |spin: f64| (0..pilot.len()).filter(move |row| pilot.columns[*node][*row] == spin).map(field);
            let (low, high) = (fields(-1.0).reduce(f64::max), fields(1.0).reduce(f64::min));
            low.zip(high).is_some_and(|(low, high)| low < high)
        };
        let node = (0..self.names.len()).find(is_determined)?;
        let others = listed(neighbours[node].iter().map(|it| &self.names[it.node]));
        Some(format!("perfect separation: {others} together determine `{}`", self.names[node]))
    }

    /// For a penalised estimate. Without a penalty, separated spins have none.
    pub fn separation_warning(&self, parameters: &Parameters, pilot: &Block) -> Option<Warning> {
        let of_pairs = self.separation(parameters.pairs.iter().copied());
        let finding = of_pairs.or_else(|| self.joint_separation(parameters, pilot))?;
        Some(warning!("separation", "{finding}, so only the penalty keeps such a coupling finite"))
    }
}
