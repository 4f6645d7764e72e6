//! Reads the used columns of a table, leaving out incomplete rows.

use steinfit_io::Numbers;

use super::store::{MEMORY_BUDGET, Store};
use super::{ColumnNames, Decoder, Home, Request, Rows, Survey, Table, Tally, needs_all_rows};
use crate::base::{Monitor, Result, Warning};
use crate::domain::Domain;

pub(crate) fn load(
    table: &Table,
    names: &ColumnNames,
    seed: u64,
    monitor: &Monitor,
) -> Result<(Rows, Vec<Warning>)> {
    let notes = || table.warnings(names.inputs()).into_iter();
    let Some(partitions) = &table.1 else {
        let (store, tally) = read(table, names, monitor)?;
        let warnings = notes().chain(tally.check(names)?).collect();
        return Ok((Rows::held(store, tally, seed, monitor.clone())?, warnings));
    };
    // Each partition would code the clusters in its own way, and their sums would grow with the rows.
    if names.cluster.is_some() || names.serial.is_some() || names.longest_lag() > 0 {
        return Err(needs_all_rows());
    }
    let (mut survey, layout): (Survey, _) =
        (Request::Survey(names.clone(), seed).send(partitions)?, names.layout());
    let warnings = notes().chain(survey.tally.check(names)?).collect();
    if let Some(all) = survey.whole(layout) {
        let mut store = Store::new(layout, MEMORY_BUDGET);
        store.append(&all.columns)?;
        return Ok((Rows::held(store, survey.tally, seed, monitor.clone())?, warnings));
    }
    let (home, pilot) = (Home::Spread(partitions.clone(), names.clone().into()), survey.pilot(layout));
    Ok((Rows::new(home, survey.tally, pilot, monitor.clone()), warnings))
}

/// The rows of a table that is here. There may be none.
pub(crate) fn read(table: &Table, names: &ColumnNames, monitor: &Monitor) -> Result<(Store, Tally)> {
    let (decoder, layout) = (Decoder::new(names, table)?, names.layout());
    let is_plain = names.coding.domain == Domain::Real
        && !layout.weighted
        && names.sources.is_empty()
        && names.serial.is_none()
        && names.incomplete.as_ref().is_none_or(|it| it.counts.is_none() && !it.is_stated());
    let columns: Option<Vec<Numbers>> = decoder.fields.iter().map(|field| table.0.numbers(*field)).collect();
    // Columns in memory are used where they lie.
    if let Some(columns) = columns.filter(|_| is_plain)
        && let Some(tally) = Tally::of_plain(&columns.iter().map(|it| (**it).as_ref()).collect::<Vec<_>>())
    {
        return Ok((Store::sharing(layout, columns), tally));
    }
    let mut store = Store::new(layout, MEMORY_BUDGET);
    let mut tally = Tally::default();
    table.0.scan(&decoder.fields, |mut batch| {
        monitor.report("reading", batch.progress)?;
        tally.take_in(&mut batch, &decoder, names)?;
        let rows = store.len()..store.len() + batch.values[0].len();
        batch.values.extend(names.serial.map(|lags| rows.map(|row| (row / (lags + 1)) as f64).collect()));
        store.append(&batch.values)
    })?;
    Ok((store, tally))
}
