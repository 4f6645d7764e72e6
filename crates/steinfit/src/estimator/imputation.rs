//! Rows whose incomplete cells are drawn from the fitted model. If the model is right they are a sample from it, so the test
//! and the plots can treat them as one.

use faer::Mat;
use steinfit_expr::Tape;

use super::Problem;
use crate::base::{ParallelMap, Result, Stream};
use crate::data::{Block, Chunk, Spread, append_rows, at_columns};
use crate::model::dense;
use crate::normalize::{Completer, no_completion};

/// A weighted row is drawn once for each observation that it stands for, up to so many.
const MAX_COPIES: f64 = 1000.0;

impl Problem {
    fn completer(&self) -> (Completer, Vec<f64>) {
        let mut form = self.model.form();
        let (log_density, theta) = (form.log_density, self.model.free_values(&self.model.stated()));
        (Completer::new(&mut form, log_density, &self.settings.extent), theta)
    }

    /// At the model's stated values. The rows keep their bounds.
    pub fn imputed_rows(&self, rows: &Block, seed: u64) -> Result<Chunk> {
        let ((completer, theta), layout) = (self.completer(), rows.layout);
        let complete = |row: usize| {
            if rows.is_exact(row) {
                return Ok(rows.gather(&[row]).columns);
            }
            self.rows.monitor().check()?;
            let (count, mut random) =
                (rows.weight(row).ceil().min(MAX_COPIES), Stream::Imputation.generator(seed, row));
            let draws =
                completer.draw(&theta, (rows, row), count as usize, &mut random).ok_or_else(no_completion)?;
            let mut columns = rows.gather(&vec![row; count as usize]).columns;
            columns.splice(..layout.inputs(), draws);
            columns[layout.inputs()..][..usize::from(layout.weighted)]
                .iter_mut()
                .flatten()
                .for_each(|it| *it /= count);
            Ok(columns)
        };
        let mut columns = Vec::new();
        for first in (0..rows.len()).step_by(4096) {
            let parts: Vec<Result<_>> = (first..rows.len().min(first + 4096)).par_map(complete).collect();
            parts.into_iter().try_for_each(|it| it.map(|it| append_rows(&mut columns, it)))?;
        }
        Ok(Chunk { layout, columns })
    }

    /// The same problem on such rows.
    pub fn imputed(&self, seed: u64) -> Result<Self> {
        let rows =
            self.rows.replaced(self.imputed_rows(&self.rows.all()?.block(), seed)?, self.settings.seed)?;
        Ok(Self { spreads: Spread::of_inputs(&rows.pilot()), rows: rows.into(), ..self.clone() })
    }

    /// For such rows, ∇θ log q less its mean given what was observed. It tells how their draws move with θ.
    pub fn surprises(&self, rows: &Block) -> Result<Mat<f64>> {
        let ((completer, theta), mut form) = (self.completer(), self.model.form());
        let nodes = dense(form.statistics(), theta.len());
        let (own, tape) = (form.columns(&nodes, &theta, rows), Tape::compile(&form.graph, &[], &nodes));
        let parts = completer.map(&theta, rows, |it| {
            let columns = at_columns(&tape.bind(&theta), &it.points);
            let means: Vec<Vec<f64>> =
                columns.chunks(it.points[0].len()).map(|column| it.means(column)).collect();
            (it.links.iter().map(|it| it.row).collect::<Vec<_>>(), means)
        });
        let mut surprises = Mat::zeros(rows.len(), theta.len());
        for (members, means) in parts.ok_or_else(no_completion)? {
            for (k, means) in means.iter().enumerate() {
                members.iter().zip(means).for_each(|(row, mean)| surprises[(*row, k)] = own[k][*row] - mean);
            }
        }
        Ok(surprises)
    }
}
