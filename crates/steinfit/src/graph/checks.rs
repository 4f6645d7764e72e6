//! Finds columns that leave a graph without an estimate, and names them.

use faer::Mat;

use super::GraphModel;
use super::basis::Basis;
use super::loss::Products;
use super::parameters::{Pair, all_pairs};
use crate::error::{Error, Result, Warning, listed};
use crate::linalg::null_coordinates;

/// A correlation this near 1 is 1, but for rounding.
const ROUNDING: f64 = 1e-11;
/// Here the noise in two columns' slopes is ten times that of independent ones.
const NEARLY_ONE: f64 = 0.995;

pub(super) struct Checks<'a> {
    pub basis: &'a Basis,
    pub products: &'a Products,
    pub names: &'a [String],
}

impl Checks<'_> {
    /// Refuses twins, and warns of continuous columns that nearly are.
    pub fn twins(&self) -> Result<Option<Warning>> {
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
        let pairs = all_pairs(self.names.len()).map(correlation);
        let (largest, pair) =
            pairs.reduce(|most, next| if next.0 > most.0 { next } else { most }).expect("there is a pair");
        let columns = listed(pair.map(|node| &self.names[node]));
        if largest >= 1.0 - ROUNDING {
            return Err(Error::Estimation(format!(
                "columns {columns} are twins: each determines the other, so their edge is infinite. Leave one out with \
                 --columns"
            )));
        }
        let message = format!(
            "columns {columns} are nearly twins (correlation {largest:.4}), so a penalty is likely to give them false \
             edges; consider leaving one out"
        );
        Ok((largest > NEARLY_ONE && self.basis.model != GraphModel::Ising)
            .then(|| Warning::new("twins", message)))
    }

    /// For continuous columns on a line, and more rows than columns.
    pub fn refuse_dependence(&self) -> Result<()> {
        let nodes = self.names.len();
        match null_coordinates(&Mat::from_fn(nodes, nodes, |j, k| self.products.covariance(j, k))) {
            Some(dependent) => Err(Error::Estimation(format!(
                "columns {} are linearly dependent, as a total and its parts are, so the loss has no minimum. Leave one \
                 out with --columns, or give a --multiplier above 1",
                listed(dependent.into_iter().map(|node| &self.names[node]))
            ))),
            None => Ok(()),
        }
    }

    /// Describes the pairs of spins, among these, that never take one of their four patterns.
    pub fn separation(&self, pairs: impl Iterator<Item = Pair>) -> Option<String> {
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

    pub fn zeros_warning(&self) -> Option<Warning> {
        const MANY: f64 = 0.2;
        let columns = self.names.iter().zip(&self.basis.columns);
        let crowded: Vec<&String> =
            columns.filter(|(_, it)| it.share_on_edge > MANY).map(|(name, _)| name).collect();
        let message = format!(
            "over a fifth of the values of {} are 0, where they carry little or no weight. A density describes such data \
             poorly if those values are exact",
            listed(&crowded)
        );
        (!crowded.is_empty()).then(|| Warning::new("boundary", message))
    }
}
