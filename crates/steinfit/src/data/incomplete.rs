//! Modelled cells that are censored or missing.
//!
//! Each modelled column gets two more, with the lower and the upper bound of its cell, which are equal where it is exact.
//! The cell itself gets some value within them, so that whatever only needs typical rows can ignore all this.

use serde::{Deserialize, Serialize};
use steinfit_io::{Batch, Limit};

use super::{Block, ColumnNames};
use crate::base::choice::named_choice;
use crate::base::{Result, Setting};
use crate::domain::Domain;

const ANY: [f64; 2] = [f64::NEG_INFINITY, f64::INFINITY];

named_choice! {
    /// What becomes of a row that lacks some of its modelled cells.
    Missing, "way with missing cells" {
        /// The likelihood counts it by its other cells. A Stein method drops it.
        Use = "use",
        /// It is left out.
        Drop = "drop",
    }
}

/// How a table tells that a cell is not exact.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub(crate) struct Incomplete {
    pub event: Option<String>,
    pub upper: Option<String>,
    /// An end that is absent censors nothing.
    pub censor_at: [Option<f64>; 2],
    pub uses_missing: bool,
    /// `None` on a first reading, which only counts, and keeps no bounds.
    pub counts: Option<Counts>,
    #[serde(skip)]
    pub purpose: Purpose,
}

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub(crate) enum Purpose {
    #[default]
    Fit,
    /// Only exact rows are wanted, and the others count as missing.
    Points,
    /// Even a row with no modelled cell is kept.
    Fill,
}

/// Of the rows that are used.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub(crate) struct Counts {
    pub censored: usize,
    pub missing: usize,
    /// Those that only have lower bounds, and those that only have upper ones.
    one_sided: [usize; 2],
}

impl Counts {
    /// `bounds` holds each modelled column's two.
    pub(super) fn of(bounds: &[Vec<f64>]) -> Self {
        let mut counts = Self::default();
        for row in 0..bounds[0].len() {
            let cells = || bounds.chunks(2).map(|it| [it[0][row], it[1][row]]);
            counts.censored += usize::from(cells().any(|it| it[0] != it[1] && it != ANY));
            counts.missing += usize::from(cells().any(|it| it == ANY));
            (0..2).for_each(|side| {
                counts.one_sided[side] += usize::from(cells().all(|it| it[1 - side].is_infinite()))
            });
        }
        counts
    }

    pub(super) fn add(&mut self, next: Self) {
        (self.censored, self.missing) = (self.censored + next.censored, self.missing + next.missing);
        self.one_sided = [0, 1].map(|side| self.one_sided[side] + next.one_sided[side]);
    }

    pub fn check(&self, rows: usize) -> Result<()> {
        match self.one_sided.iter().position(|it| *it == rows) {
            Some(side) => Err(invalid!(
                "every row is censored: all {rows} only say that the value is {} some limit, so nothing tells where it lies{}",
                ["above", "below"][side],
                if side == 0 {
                    message!(". With {}, 1 is observed and 0 is censored", Setting::Event)
                } else {
                    "".into()
                }
            )),
            None => Ok(()),
        }
    }

    pub fn describe(&self) -> String {
        let parts = [(self.censored, "censored"), (self.missing, "with missing cells")]
            .into_iter()
            .filter(|it| it.0 > 0);
        parts.map(|(count, kind)| format!(", {count} {kind}")).collect()
    }
}

impl Incomplete {
    /// The columns that it reads besides the modelled ones.
    pub fn columns(&self) -> impl Iterator<Item = &String> {
        self.event.iter().chain(&self.upper)
    }

    pub fn is_stated(&self) -> bool {
        self.columns().next().is_some() || self.censor_at != [None; 2]
    }

    pub fn check(&self, names: &ColumnNames) -> Result<()> {
        let [low, high] = self.censor_at;
        let rule = "have a lower end below its upper one, as in 0:inf";
        Setting::CensorAt.require(low.unwrap_or(ANY[0]) < high.unwrap_or(ANY[1]), rule)?;
        let domain = &names.coding.domain;
        let leaves_values = |axis: usize| {
            let [lower, upper] = domain.axis(axis).range();
            low.is_none_or(|it| it < upper) && high.is_none_or(|it| it > lower)
        };
        if !domain.is_box() {
            Err(invalid!("a value on {domain} cannot be censored"))
        } else if !(0..names.columns.len()).all(leaves_values) {
            Err(invalid!("{} would censor every value on {}", Setting::CensorAt, domain))
        } else if self.event.is_some() && self.upper.is_some() {
            Err(invalid!("give {} or {}, not both", Setting::Event, Setting::Upper))
        } else if self.columns().next().is_some() && names.columns.len() > 1 {
            let (event, upper, columns) = (Setting::Event, Setting::Upper, Setting::Columns);
            Err(invalid!("{} and {} are for one modelled column; choose it with {}", event, upper, columns))
        } else {
            Ok(())
        }
    }

    /// Takes its own column, which is the last, from the batch. It fills the cells that are not exact, and gives each
    /// modelled column's bounds, unless all are. `last` holds each column's latest exact value.
    pub(super) fn read(
        &self,
        names: &ColumnNames,
        batch: &mut Batch,
        last: &mut [f64],
    ) -> Result<Option<Vec<Vec<f64>>>> {
        let (own, size) =
            (self.columns().next().and_then(|name| Some((name, batch.values.pop()?))), names.columns.len());
        let domain = &names.coding.domain;
        if self.purpose == Purpose::Points {
            batch.limits.iter().for_each(|it| batch.values[it.field][it.row] = f64::NAN);
            return Ok(None);
        }
        let has_gaps =
            self.uses_missing && batch.values[..size].iter().any(|it| it.iter().any(|it| it.is_nan()));
        if !has_gaps && batch.limits.is_empty() && !self.is_stated() && self.counts.is_none() {
            return Ok(None);
        }
        let mut bounds: Vec<Vec<[f64; 2]>> = batch.values[..size]
            .iter()
            .map(|column| column.iter().map(|it| if it.is_nan() { ANY } else { [*it; 2] }).collect())
            .collect();
        let beyond = |axis: usize, limit: f64, is_above: bool, is_strict: bool| {
            let step = f64::from(is_strict && domain.axis(axis).is_discrete() && limit.fract() == 0.0);
            if is_above { [limit + step, ANY[1]] } else { [ANY[0], limit - step] }
        };
        for Limit { field, row, is_above, is_strict } in batch.limits.iter().copied() {
            bounds[field][row] = beyond(field, batch.values[field][row], is_above, is_strict);
        }
        for cell in bounds.iter_mut().flatten().filter(|it| it[0] == it[1]) {
            match self.censor_at {
                [Some(low), _] if cell[0] <= low => *cell = [ANY[0], low],
                [_, Some(high)] if cell[0] >= high => *cell = [high, ANY[1]],
                _ => {}
            }
        }
        if let Some((name, values)) = own {
            for ((cell, value), line) in bounds[0].iter_mut().zip(values).zip(&batch.lines) {
                let fault = |why: String| Err(invalid!("line {line}, column `{name}`: {why}"));
                *cell = match (self.event.is_some(), value) {
                    (true, 1.0) => *cell,
                    (true, 0.0) if cell[0].is_finite() => beyond(0, cell[0], true, true),
                    (true, 0.0) if cell[1].is_finite() => {
                        return fault(format!(
                            "0 says that the value is greater, but its cell says it is below {}",
                            cell[1]
                        ));
                    }
                    (true, _) if value.is_nan() || value == 0.0 => ANY,
                    (true, _) => {
                        return fault(format!("an event is 1 if observed and 0 if censored, but is {value}"));
                    }
                    (false, _) if value < cell[0] => {
                        return fault(format!("the upper end {value} is below the lower, {}", cell[0]));
                    }
                    (false, _) => [cell[0], if value.is_nan() { ANY[1] } else { value }],
                };
            }
        }
        for (axis, cells) in bounds.iter_mut().enumerate() {
            fill(
                domain.axis(axis),
                (&names.columns[axis], &batch.lines),
                cells,
                &mut batch.values[axis],
                &mut last[axis],
            )?;
        }
        for row in 0..batch.lines.len() {
            let empty = bounds.iter().filter(|it| it[row] == ANY).count();
            if self.purpose == Purpose::Fit && (empty == size || (empty > 0 && !self.uses_missing)) {
                batch.values[0][row] = f64::NAN;
            }
        }
        Ok(Some(
            bounds
                .iter()
                .flat_map(|cells| [0, 1].map(|side| cells.iter().map(|it| it[side]).collect()))
                .collect(),
        ))
    }
}

/// A missing cell takes its column's last exact value, which keeps that column's spread.
fn fill(
    domain: &Domain,
    (name, lines): (&str, &[u64]),
    cells: &mut [[f64; 2]],
    values: &mut [f64],
    last: &mut f64,
) -> Result<()> {
    let [lower, upper] = domain.range();
    let inner = match (domain.is_discrete(), lower.is_finite(), upper.is_finite()) {
        (true, ..) => lower,
        (_, true, true) => lower.midpoint(upper),
        _ => 0f64.clamp(lower + 1.0, upper - 1.0),
    };
    if last.is_nan() {
        *last = cells.iter().find(|it| it[0] == it[1]).map_or(inner, |it| it[0]);
    }
    for ((cell, value), line) in cells.iter_mut().zip(values).zip(lines) {
        if cell[0] == cell[1] {
            (*value, *last) = (cell[0], cell[0]);
            continue;
        } else if *cell == ANY {
            *value = *last;
            continue;
        } else if !domain.is_ordered() {
            return Err(invalid!("line {line}, column `{name}`: a value on {domain} cannot be censored"));
        } else if domain.is_discrete() {
            *cell = [cell[0].ceil(), cell[1].floor()];
        }
        let [low, high] = [cell[0].max(lower), cell[1].min(upper)];
        if low > high || (low == high && !domain.is_discrete()) {
            let [from, to] = *cell;
            return Err(invalid!(
                "line {line}, column `{name}`: no part of {domain} lies between {from} and {to}"
            ));
        }
        let limit = [low, high].into_iter().find(|it| lower < *it && *it < upper);
        let within = if (high - low).is_finite() { low.midpoint(high) } else { limit.unwrap_or(*last) };
        *value = if domain.is_discrete() { within.ceil() } else { within };
    }
    Ok(())
}

impl<'a> Block<'a> {
    /// A modelled column's lower bounds, and its upper ones. The rows must have them.
    pub fn limits(&self, axis: usize) -> [&'a [f64]; 2] {
        [0, 1].map(|side| self.columns[self.layout.first_bound() + 2 * axis + side])
    }

    pub fn bounds(&self, row: usize) -> Vec<[f64; 2]> {
        (0..self.layout.dimension).map(|axis| self.limits(axis).map(|it| it[row])).collect()
    }

    /// Whether every modelled cell is known.
    pub fn is_exact(&self, row: usize) -> bool {
        !self.layout.bounded
            || (0..self.layout.dimension)
                .map(|axis| self.limits(axis))
                .all(|[low, high]| low[row] == high[row])
    }
}
