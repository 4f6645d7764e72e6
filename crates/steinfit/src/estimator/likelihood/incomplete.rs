//! A row that is only known to lie in a set A counts by log Z(A) in place of log q. With g = ∇θ log q, its gradient is
//! E[g | A], and its Hessian E[∇g | A] + Cov(g | A).

use faer::Mat;
use serde::{Deserialize, Serialize};
use steinfit_expr::Node;

use super::constant::{GradientSums, LogConstant, Order};
use crate::base::Result;
use crate::base::linalg::{add_product, add_to};
use crate::data::{Block, Chunk, Encoded, Lent, Reduction, Rows, Spread, Sums, at_columns};
use crate::estimator::Problem;
use crate::model::Form;
use crate::normalize::particles::work;
use crate::normalize::{Completed, Completer, no_completion};

#[derive(Serialize, Deserialize)]
pub(super) struct Incomplete {
    completer: Completer,
    /// Over weighted points.
    sums: GradientSums,
}

fn completer(form: &mut Form, log_density: Node, rows: &Rows) -> Completer {
    let spreads = Spread::of_inputs(&rows.pilot().head(1000));
    let extent: Vec<[f64; 2]> = spreads[..form.dimension].iter().map(|it| [it.centre, it.scale]).collect();
    Completer::new(form, log_density, &extent)
}

/// About how many operations of a tape the incomplete rows add to one Hessian.
pub(crate) fn completion_cost(Problem { model, rows, .. }: &Problem) -> f64 {
    let (mut form, pilot) = (model.form(), rows.pilot());
    let (log_density, count) = (form.log_density, form.unknowns.len() as f64);
    let completer = completer(&mut form, log_density, rows);
    let points: f64 =
        (0..pilot.len()).filter(|row| !pilot.is_exact(*row)).map(|row| completer.cost(&pilot, row)).sum();
    points * (2.0 * work(&form.graph, &[log_density]) + 0.3 * count * count) * rows.len() as f64
        / pilot.len() as f64
}

/// Fails if the `error` of the mean log-likelihood could move an estimate by a fair part of its standard error.
pub(super) fn check_precision(rows: &Rows, error: f64) -> Result<()> {
    if rows.layout().bounded && error * (rows.len() as f64).sqrt() > 0.05 {
        return Err(failure!(
            NotConverged,
            "the mass of the incomplete rows cannot be found precisely enough. If the density has a pole at a bound other \
             than 0, some of it lies closer than numbers can tell: model the distance from that bound, such as 1 - x"
        ));
    }
    Ok(())
}

impl Incomplete {
    /// `None` if every row is exact.
    pub fn new(form: &mut Form, log_density: Node, order: &Order, rows: &Rows) -> Result<Option<Self>> {
        if !rows.layout().bounded {
            return Ok(None);
        } else if let Order::Differences(_) = order {
            return Err(failure!(
                NotSmooth,
                "the edge of the support moves with the parameters, which incomplete rows cannot follow; hold that \
                 edge, or state the model's `log_normalizer`"
            ));
        }
        let unknowns = (&mut form.graph, form.unknowns.len());
        let sums = GradientSums::new(unknowns, log_density, order, rows.layout().for_points(true))?;
        Ok(Some(Self { completer: completer(form, log_density, rows), sums }))
    }

    /// E[g | A], with a row for each link.
    fn gradients(&self, theta: &[f64], completed: &Completed) -> Mat<f64> {
        let columns = at_columns(&self.sums.each.bind(theta), &completed.points);
        let means: Vec<Vec<f64>> =
            columns.chunks(completed.points[0].len()).map(|it| completed.means(it)).collect();
        Mat::from_fn(completed.links.len(), means.len(), |link, k| means[k][link])
    }

    /// Puts those in place of the incomplete rows' entries in the columns of g.
    pub fn replace_gradients(&self, theta: &[f64], block: &Block, columns: &mut [f64]) -> Result<()> {
        let own = |it: &Completed| {
            (it.links.iter().map(|it| it.row).collect::<Vec<_>>(), self.gradients(theta, it))
        };
        for (rows, means) in self.completer.map(theta, block, own).ok_or_else(no_completion)? {
            for (column, means) in columns.chunks_mut(block.len()).zip(means.col_iter()) {
                rows.iter().zip(means.iter()).for_each(|(row, mean)| column[*row] = *mean);
            }
        }
        Ok(())
    }

    fn sum(&self, params: &[f64], count: usize, block: &Block, completed: &Completed) -> Option<Portions> {
        let mut total = Portions::new(count);
        for link in &completed.links {
            total.sums.value += block.weight(link.row) * link.log_mass;
            total.sums.error += block.weight(link.row) * link.error;
        }
        if count == 0 {
            return Some(total);
        }
        let (theta, centre) = params.split_at(count);
        let means = self.gradients(theta, completed);
        let roots: Vec<f64> = completed.links.iter().map(|it| block.weight(it.row).sqrt()).collect();
        let centred =
            Mat::from_fn(means.nrows(), count, |link, k| roots[link] * (means[(link, k)] - centre[k]));
        add_product(total.products.as_mut(), 1.0, centred.transpose(), centred.as_ref());
        let columns = completed.points.iter().cloned().chain([completed.pooled(block)]).collect();
        let GradientSums { sums, gradient, curvature, products, .. } = &self.sums;
        let totals =
            sums.at(params).reduce(&Chunk { layout: block.layout.for_points(true), columns }.block()).ok()?;
        total.sums.gradient = gradient.read(&totals, count, 1.0);
        total.sums.information = products.read(&totals, count, 1.0) - &total.products;
        total.sums.hessian = total.sums.information.clone();
        curvature.add_to(&mut total.sums.hessian, &totals, 1.0);
        Some(total)
    }
}

/// Sums over the incomplete rows.
#[derive(Serialize, Deserialize)]
pub(super) struct Portions {
    /// Of log Z(A), with its gradient less a centre. The information is the part that the rows lack, Cov(g | A).
    pub sums: LogConstant,
    /// Of that gradient with itself.
    #[serde(with = "crate::data::remote::matrix")]
    pub products: Mat<f64>,
}

impl Portions {
    pub fn new(count: usize) -> Self {
        Self { sums: LogConstant::new(0.0, 0.0, count), products: Mat::zeros(count, count) }
    }

    fn plus(mut self, other: Self) -> Self {
        self.sums.add(1.0, &other.sums);
        self.products += other.products;
        self
    }
}

/// The `exact` sums over the exact rows, and the portions of the others.
#[derive(Serialize, Deserialize)]
pub(super) struct SplitSums<'a> {
    pub exact: Lent<'a, Sums>,
    pub incomplete: Lent<'a, Incomplete>,
    /// θ and then, if derivatives are wanted, the centre.
    pub params: Vec<f64>,
    /// The number of derivatives.
    pub count: usize,
}

impl Reduction for SplitSums<'_> {
    /// The second is `None` if a row has no mass.
    type Partial = (Vec<f64>, Option<Portions>);

    fn encoded(&self) -> Option<Encoded> {
        Encoded::of(self)
    }

    fn reduce(&self, block: &Block) -> Result<Self::Partial> {
        let Self { exact, incomplete, params, count } = self;
        let rows: Vec<usize> = (0..block.len()).filter(|row| block.is_exact(*row)).collect();
        let exact = exact.at(params);
        let totals = if rows.is_empty() {
            vec![0.0; exact.partial_size()]
        } else {
            exact.reduce(&block.gather(&rows).block())?
        };
        let parts = incomplete.completer.map(params, block, |it| incomplete.sum(params, *count, block, it));
        let total = |parts: Vec<Option<Portions>>| {
            parts.into_iter().try_fold(Portions::new(*count), |all, it| Some(all.plus(it?)))
        };
        Ok((totals, parts.and_then(total)))
    }

    fn merge(&self, total: &mut Self::Partial, next: Self::Partial) {
        add_to(&mut total.0, &next.0);
        total.1 = total.1.take().zip(next.1).map(|(all, next)| all.plus(next));
    }

    fn partial_size(&self) -> usize {
        6 * self.count.pow(2) + 4
    }
}
