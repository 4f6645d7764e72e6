//! Covariates that are not simply a column of numbers: factors, and lags.

use std::collections::VecDeque;

use serde::{Deserialize, Serialize};
use steinfit_io::{Batch, Field, Role};

use super::decoder::{level_of, sightings_as};
use super::{ColumnNames, Plan, Rows, Table};
use crate::base::{Result, Setting, listed};
use crate::domain::{Level, Sighting};

const MAX_LEVELS: usize = 500;
pub(crate) const MAX_LAG: usize = 10_000;

/// A column as a term asks for it.
#[derive(Clone, Debug)]
pub(crate) struct Reading {
    pub column: String,
    pub lag: usize,
    /// Whether it is a factor even if it holds numbers.
    pub is_factor: bool,
}

/// Where a covariate comes from.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct Source {
    pub column: String,
    /// It is that column's value so many rows earlier.
    pub lag: usize,
    /// Of a factor, whose values are places in this list.
    pub levels: Vec<Level>,
}

impl Source {
    pub(super) fn is_sound(&self) -> bool {
        self.lag <= MAX_LAG && self.levels.len() <= MAX_LEVELS && self.levels.len() != 1
    }
}

impl Reading {
    pub fn plain(column: &str) -> Self {
        Self { column: column.into(), lag: 0, is_factor: false }
    }

    /// That of its covariate.
    pub fn name(&self) -> String {
        let Self { column, lag, is_factor } = self;
        let name = if *lag == 0 { column.clone() } else { format!("lag({column}, {lag})") };
        if *is_factor { format!("factor({name})") } else { name }
    }
}

impl ColumnNames {
    /// Empty unless the covariate is a factor.
    pub fn levels(&self, covariate: &str) -> &[Level] {
        self.sources.get(covariate).map_or(&[], |it| &it.levels)
    }

    /// The first rows, which have nothing to look back on.
    pub fn longest_lag(&self) -> usize {
        self.sources.values().map(|it| it.lag).max().unwrap_or(0)
    }

    /// Turns places among an input's levels into those levels, if they are numbers. Otherwise it gives their labels.
    pub fn restore_levels(&self, input: &str, values: &mut [f64]) -> Vec<String> {
        let levels = self.levels(input);
        for value in values.iter_mut().filter(|it| !it.is_nan()) {
            if let Some(Level::Number(level)) = levels.get(*value as usize) {
                *value = *level;
            }
        }
        levels.iter().filter(|it| matches!(it, Level::Text(_))).map(Level::to_string).collect()
    }

    /// Columns of the covariates as a table would have them, each with its name and the labels of any codes.
    pub fn covariates_as_read(&self, columns: Vec<Vec<f64>>) -> Vec<(String, Vec<f64>, Vec<String>)> {
        let restored = |(name, mut values): (&String, Vec<f64>)| {
            let labels = self.restore_levels(name, &mut values);
            let source =
                self.sources.get(name).filter(|it| it.lag == 0 && !self.covariates.contains(&it.column));
            (source.map_or(name, |it| &it.column).clone(), values, labels)
        };
        self.covariates.iter().zip(columns).map(restored).collect()
    }

    /// Adds the covariates that these read, and finds the levels of factors.
    pub fn add_readings(&mut self, table: &Table, readings: &[Reading]) -> Result<()> {
        for reading in readings {
            let (name, index) = (reading.name(), table.find(&reading.column)?);
            if self.covariates.contains(&name) {
                continue;
            }
            let column = &table.0.columns()[index];
            let order = column.categories.as_ref();
            let mut source = Source { column: column.name.clone(), lag: reading.lag, levels: Vec::new() };
            if reading.is_factor || !(column.is_number || column.role == Role::Flag) || order.is_some() {
                let seen =
                    |is_number| sightings_as(table, &[(column.name.clone(), is_number)], MAX_LEVELS + 1);
                // A factor's numbers may have a word among them, such as `3+`.
                // Or they may be identifiers, too long for doubles to tell apart.
                let is_long =
                    |it: &Sighting| matches!(it.level, Level::Number(value) if value.abs() >= 2f64.powi(53));
                let seen = match seen(column.is_number) {
                    Err(_) if column.is_number => seen(false),
                    Ok(found) if found[0].iter().any(is_long) => seen(false),
                    seen => seen,
                }?
                .remove(0);
                source.levels = seen.into_iter().map(|it| it.level).collect();
                let place = |it: &Level| {
                    order
                        .and_then(|all| all.iter().position(|label| it.is_spelt(label)))
                        .unwrap_or(usize::MAX)
                };
                source.levels.sort_by(|a, b| place(a).cmp(&place(b)).then(a.order(b)));
                if source.levels.len() > MAX_LEVELS {
                    let regress = Setting::Regress;
                    return Err(invalid!(
                        "{}: `{name}` has more than the limit of {MAX_LEVELS} levels",
                        regress
                    ));
                }
            }
            if source.column != name || !source.levels.is_empty() {
                self.sources.insert(name.clone(), source);
            }
            self.covariates.push(name);
        }
        Ok(())
    }

    /// Drops the levels that only incomplete rows have, and tells whether there were any. The rows' codes are then
    /// out of date.
    pub fn drop_unused_levels(&mut self, rows: &Rows) -> Result<bool> {
        let (layout, mut has_dropped) = (rows.layout(), false);
        for (input, name) in (layout.dimension..).zip(&self.covariates) {
            let Some(Source { levels, .. }) = self.sources.get_mut(name).filter(|it| !it.levels.is_empty())
            else {
                continue;
            };
            let mut graph = steinfit_expr::Graph::default();
            let (sums, slots) = Plan::only(&mut graph, layout, |plan| {
                let count = |code: usize| {
                    let (input, code) = (plan.graph.input(input), plan.graph.constant(code as f64));
                    let dummy = plan.graph.binary(steinfit_expr::Binary::Equal, input, code);
                    plan.scalar(dummy)
                };
                (0..levels.len()).map(count).collect::<Vec<_>>()
            })?;
            let totals = rows.fold(&sums.at(&[]))?;
            let mut is_used = slots.iter().map(|it| totals[*it] > 0.0);
            levels.retain(|_| is_used.next() == Some(true));
            has_dropped |= levels.len() < slots.len();
            if let [only] = &levels[..] {
                return Err(invalid!(
                    "{}: the factor `{name}` has only the level `{only}`",
                    Setting::Regress
                ));
            }
        }
        Ok(has_dropped)
    }
}

/// Turns one field of a table's batches, in order, into a covariate.
pub(super) struct Coder<'a> {
    source: &'a Source,
    /// Among the fields.
    pub place: usize,
    /// The values that later rows will take.
    waiting: VecDeque<f64>,
}

impl<'a> Coder<'a> {
    /// A table may give a covariate under its own name, such as `lag(y, 1)`.
    pub fn new(name: &str, source: &'a Source, place: usize, table: &Table) -> Result<(Self, Field)> {
        let own = table.names().iter().position(|it| *it == name && name != source.column);
        let (column, lag) = match own {
            Some(column) => (column, 0),
            None => (table.find(&source.column)?, source.lag),
        };
        let is_text = matches!(source.levels.first(), Some(Level::Text(_)));
        let field = if is_text { Field::Label(column) } else { Field::Number(column) };
        Ok((Self { source, place, waiting: vec![f64::NAN; lag].into() }, field))
    }

    pub fn delay(&mut self, batch: &mut Batch) {
        if !self.waiting.is_empty() {
            let values = &mut batch.values[self.place];
            self.waiting.extend(values.iter());
            *values = self.waiting.drain(..values.len()).collect();
        }
    }

    /// A level that was not fitted is an error only on a row that would be used.
    pub fn code(&self, batch: &mut Batch, labels: &[String], weights: Option<usize>) -> Result<()> {
        let Source { column, levels, .. } = self.source;
        if levels.is_empty() {
            return Ok(());
        }
        let place = |value: f64| {
            let level = level_of(value, labels);
            levels.iter().position(|it| *it == level)
        };
        let known: Vec<Option<usize>> =
            (0..labels.len().min(2 * MAX_LEVELS)).map(|it| place(it as f64)).collect();
        for row in 0..batch.lines.len() {
            let value = batch.values[self.place][row];
            let is_used = || {
                batch.values.iter().all(|it| !it[row].is_nan())
                    && weights.is_none_or(|it| batch.values[it][row] != 0.0)
            };
            batch.values[self.place][row] = match known
                .get(value as usize)
                .copied()
                .unwrap_or_else(|| place(value))
            {
                Some(code) if !value.is_nan() => code as f64,
                _ if !is_used() => f64::NAN,
                _ => {
                    let (line, level) = (batch.lines[row], level_of(value, labels));
                    let fitted = listed(levels.iter().map(Level::to_string));
                    return Err(invalid!(
                        "line {line}, column `{column}`: the level `{level}` is not among those that were fitted: {fitted}"
                    ));
                }
            };
        }
        Ok(())
    }
}
