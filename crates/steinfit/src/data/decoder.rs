//! Reads a table's used columns as a domain's coordinates, and finds the values of binary ones.

use std::cell::RefCell;

use steinfit_io::{Batch, Field};

use super::sources::Coder;
use super::{ColumnNames, Incomplete, Request, Table, needs_all_rows};
use crate::base::{Error, Result, Warning};
use crate::domain::{Level, Sighting, choose_levels};

/// A column with more values than this is far from binary, and the rest are not counted.
const MAX_SIGHTINGS: usize = 16;

pub(crate) struct Decoder<'a> {
    names: &'a ColumnNames,
    /// In the order of the layout.
    pub fields: Vec<Field>,
    /// For each input of text, the label of each code.
    labels: Vec<Vec<String>>,
    coders: RefCell<Vec<Coder<'a>>>,
    /// Each modelled column's latest exact value.
    last: RefCell<Vec<f64>>,
}

impl<'a> Decoder<'a> {
    pub fn new(names: &'a ColumnNames, table: &Table) -> Result<Self> {
        if table.1.is_some() {
            return Err(needs_all_rows());
        }
        let mut coders = Vec::new();
        let field = |(place, name): (usize, &String)| match names.sources.get(name) {
            Some(source) if place < names.inputs().count() => {
                let (coder, field) = Coder::new(name, source, place, table)?;
                coders.push(coder);
                Ok(field)
            }
            _ if place < names.columns.len() && names.incomplete.is_some() => {
                table.find(name).map(Field::Limited)
            }
            _ => table.find(name).map(Field::Number),
        };
        let numbers = names.inputs().chain(&names.weights).enumerate().map(field);
        let clusters = names.cluster.iter().map(|name| table.find(name).map(Field::Group));
        let censoring =
            names.incomplete.iter().flat_map(Incomplete::columns).map(|it| table.find(it).map(Field::Number));
        let mut fields: Vec<Field> = numbers.chain(clusters).chain(censoring).collect::<Result<_>>()?;
        let mut labels = Vec::new();
        for (column, (field, name)) in fields.iter_mut().zip(&names.columns).enumerate() {
            if matches!(names.coding.pair(column), Some([Level::Text(_), _])) {
                *field = Field::Label(table.find(name)?);
            }
        }
        let inputs = &fields[..names.inputs().count()];
        if inputs.iter().any(|field| matches!(field, Field::Label(_))) {
            labels = table.0.scan(inputs, |_| Ok::<(), Error>(()))?;
        }
        Ok(Self {
            names,
            fields,
            labels,
            coders: coders.into(),
            last: vec![f64::NAN; names.columns.len()].into(),
        })
    }

    /// NaN stays missing. The batches must come in order. It tells whether it has added the cells' bounds.
    pub fn decode(&self, batch: &mut Batch) -> Result<bool> {
        let (ColumnNames { columns, coding, weights, .. }, mut coders) =
            (self.names, self.coders.borrow_mut());
        let labels = |index: usize| self.labels.get(index).map_or(&[][..], Vec::as_slice);
        coders.iter_mut().for_each(|it| it.delay(batch));
        for (index, values) in batch.values[..columns.len()].iter_mut().enumerate() {
            let Some(pair) = coding.pair(index) else { continue };
            let labels = labels(index);
            let level = |value: f64| level_of(value, labels);
            let known: Vec<Option<f64>> =
                (0..labels.len().min(MAX_SIGHTINGS)).map(|code| level(code as f64).spin(pair)).collect();
            for (value, line) in values.iter_mut().zip(&batch.lines).filter(|(value, _)| !value.is_nan()) {
                *value = known.get(*value as usize).copied().unwrap_or_else(|| level(*value).spin(pair)).ok_or_else(|| {
                    invalid!("line {line}, column `{}`: `{}` is neither `{}` nor `{}`, the values that were fitted", columns[index], level(*value), pair[0], pair[1])
                })?;
            }
        }
        let incomplete = self.names.incomplete.as_ref();
        let bounds =
            incomplete.map_or(Ok(None), |it| it.read(self.names, batch, &mut self.last.borrow_mut()))?;
        let weights = weights.as_ref().map(|_| self.names.inputs().count());
        coders.iter().try_for_each(|it| it.code(batch, labels(it.place), weights))?;
        coding.decode(columns, &batch.lines, &mut batch.values)?;
        let (first, has_bounds) = (self.names.layout().first_bound(), bounds.is_some());
        batch.values.splice(first..first, bounds.into_iter().flatten());
        Ok(has_bounds)
    }
}

/// A column of numbers has no labels.
pub(super) fn level_of(value: f64, labels: &[String]) -> Level {
    labels.get(value as usize).map_or(Level::Number(value + 0.0), |label| Level::Text(label.clone()))
}

impl ColumnNames {
    /// Finds which value of each binary column is which spin.
    pub fn find_levels(&mut self, table: &Table) -> Result<Option<Warning>> {
        let spins: Vec<String> = self.coding.spins(&self.columns).into_iter().cloned().collect();
        if spins.is_empty() {
            return Ok(None);
        }
        let (levels, warning) = choose_levels(&spins, &sightings(table, &spins, MAX_SIGHTINGS)?)?;
        self.coding.levels = levels;
        Ok(warning)
    }
}

/// The columns of text that have so few values that they are meant as spins, unlike a column of names.
pub(crate) fn labelled_spins(table: &Table, candidates: &[usize]) -> Result<Vec<usize>> {
    let is_spin =
        |seen: &[Sighting]| (1..MAX_SIGHTINGS).contains(&seen.len()) && seen.iter().any(|it| it.count > 1);
    let names: Vec<String> = candidates.iter().map(|it| table.0.columns()[*it].name.clone()).collect();
    let seen = candidates.iter().zip(sightings(table, &names, MAX_SIGHTINGS)?);
    Ok(seen.filter(|(_, seen)| is_spin(seen)).map(|(column, _)| *column).collect())
}

/// Takes in what was seen in later rows.
pub(crate) fn add_sightings(total: &mut [Vec<Sighting>], next: Vec<Vec<Sighting>>, most: usize) {
    for (seen, more) in total.iter_mut().zip(next) {
        for sighting in more {
            match seen.iter().position(|it| it.level == sighting.level) {
                Some(place) => seen[place].count += sighting.count,
                None if seen.len() < most => seen.push(sighting),
                None => {}
            }
        }
    }
}

/// The first values of each column, up to the `most`.
pub(crate) fn sightings(table: &Table, names: &[String], most: usize) -> Result<Vec<Vec<Sighting>>> {
    let kind = |name: &String| Ok((name.clone(), table.0.columns()[table.find(name)?].is_number));
    sightings_as(table, &names.iter().map(kind).collect::<Result<Vec<_>>>()?, most)
}

/// The same, given whether each is to be read as numbers. A partition cannot tell that from its own rows.
pub(crate) fn sightings_as(
    table: &Table,
    columns: &[(String, bool)],
    most: usize,
) -> Result<Vec<Vec<Sighting>>> {
    if let Some(partitions) = &table.1 {
        return Request::Sightings(columns.to_vec(), most).send(partitions);
    }
    let field = |(name, is_number): &(String, bool)| {
        table.find(name).map(if *is_number { Field::Number } else { Field::Label })
    };
    let fields = &columns.iter().map(field).collect::<Result<Vec<_>>>()?;
    let mut seen: Vec<Vec<(f64, u64, usize)>> = vec![Vec::new(); fields.len()];
    let labels = table.0.scan(fields, |batch| {
        for (seen, values) in seen.iter_mut().zip(&batch.values) {
            for (value, line) in values.iter().zip(&batch.lines).filter(|(value, _)| !value.is_nan()) {
                match seen.iter().position(|(known, ..)| known == value) {
                    Some(place) => seen[place].2 += 1,
                    None if seen.len() < most => seen.push((*value, *line, 1)),
                    None => {}
                }
            }
        }
        Ok::<(), Error>(())
    })?;
    let named = |(seen, labels): (Vec<(f64, u64, usize)>, Vec<String>)| {
        seen.into_iter()
            .map(|(value, first_line, count)| Sighting { level: level_of(value, &labels), first_line, count })
            .collect()
    };
    Ok(seen.into_iter().zip(labels).map(named).collect())
}
