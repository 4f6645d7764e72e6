//! Fills a table's censored and missing cells from a fit.

use super::Fit;
use crate::base::{Monitor, ParallelMap, Result, Setting, Stream};
use crate::data::{
    Block, Chunk, ColumnNames, Incomplete, Purpose, RowValues, Sink, Table, append_rows, collect, load,
    map_rows,
};
use crate::domain::Domain;
use crate::mcmc::{Draws, check_draw_count};
use crate::normalize::{Completed, Completer, no_completion};

impl Fit {
    /// The modelled columns of `table`, with each censored or missing cell at its mean given the rest of its row. A mean
    /// that does not exist is NaN.
    pub fn fill(&self, table: &Table) -> Result<RowValues> {
        collect(|sink| self.fill_blocks(table, sink))
    }

    /// Each row of `table` so many times, with its censored and missing cells drawn given the rest of it. The parameters
    /// stay at their estimates.
    pub fn impute(&self, table: &Table, count: usize, seed: u64) -> Result<Draws> {
        let (names, completer, theta) = self.completer(self.0.names.incomplete.clone())?;
        let (rows, warnings) = load(table, &names, seed, &Monitor::default())?;
        check_draw_count(count.saturating_mul(rows.len()), names.layout().inputs())?;
        let all = rows.all()?;
        let (block, mut columns) = (all.block(), Vec::new());
        let draw = |row: usize| {
            completer.draw(&theta, (&block, row), count, &mut Stream::Imputation.generator(seed, row))
        };
        let parts: Option<Vec<_>> = (0..block.len()).par_map(draw).collect();
        parts.ok_or_else(no_completion)?.into_iter().for_each(|it| append_rows(&mut columns, it));
        Ok(Draws { warnings, ..Draws::of(&names, columns, self.0.settings.unsigned_angles) })
    }

    /// A random sample of the rows, with one draw for each incomplete cell.
    pub(crate) fn imputed(&self, table: &Table, seed: u64) -> Result<Chunk> {
        let names = ColumnNames { incomplete: self.0.names.incomplete_in(table), ..self.0.names.clone() };
        let problem = self.problem(table, names, &Monitor::default())?.0;
        problem.imputed_rows(&problem.rows.pilot(), seed)
    }

    pub(super) fn completer(&self, own: Option<Incomplete>) -> Result<(ColumnNames, Completer, Vec<f64>)> {
        let (model, own) = (self.0.model()?, own.unwrap_or_default());
        if !model.domain.is_box() {
            return Err(invalid!(
                "{} is for columns that each have a range of their own, not for {}",
                Setting::Fill,
                model.domain
            ));
        }
        let incomplete = Incomplete {
            uses_missing: true,
            counts: Some(Default::default()),
            purpose: Purpose::Fill,
            ..own
        };
        let mut form = model.form();
        let log_density = form.log_density;
        let completer = Completer::new(&mut form, log_density, &self.0.settings.extent);
        Ok((
            ColumnNames { incomplete: Some(incomplete), ..self.0.names.for_points() },
            completer,
            model.free_values(&model.stated()),
        ))
    }

    pub(crate) fn fill_blocks(&self, table: &Table, sink: Sink) -> Result<()> {
        let ((names, completer, theta), unsigned) =
            (self.completer(self.0.names.incomplete.clone())?, self.0.settings.unsigned_angles);
        let (coding, dimension) = (&names.coding, names.columns.len());
        let means = |it: &Completed| {
            let mean = |(axis, values): (usize, Vec<f64>)| {
                if *coding.domain.axis(axis) != Domain::Torus {
                    return it.finite_means(&values, self.0.settings.extent[axis][0]);
                }
                let [sin, cos] = [f64::sin, f64::cos]
                    .map(|part| it.means(&it.points[axis].iter().map(|x| part(*x)).collect::<Vec<_>>()));
                sin.iter()
                    .zip(cos)
                    .map(|(sin, cos)| coding.wrap(sin.atan2(cos) / coding.angle_unit(), unsigned))
                    .collect()
            };
            let columns = coding.encode(it.points[..dimension].to_vec(), unsigned).into_iter().enumerate();
            (it.links.iter().map(|it| it.row).collect::<Vec<_>>(), columns.map(mean).collect::<Vec<_>>())
        };
        let compute = |block: &Block| {
            let mut columns =
                coding.encode(block.columns[..dimension].iter().map(|it| it.to_vec()).collect(), unsigned);
            for (rows, found) in completer.map(&theta, block, means).ok_or_else(no_completion)? {
                for (axis, (column, means)) in columns.iter_mut().zip(found).enumerate() {
                    let [lower, upper] = block.limits(axis);
                    rows.iter()
                        .zip(means)
                        .filter(|it| lower[*it.0] != upper[*it.0])
                        .for_each(|(row, mean)| column[*row] = mean);
                }
            }
            Ok(columns.concat())
        };
        map_rows(table, &names, true, &names.columns, &compute, sink)
    }
}
