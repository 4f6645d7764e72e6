//! Columns that are valid on their domain, but probably not what the user means.

use std::f64::consts::TAU;

use super::{Coding, Domain};
use crate::base::{Setting, Warning, listed};

/// Fewer rows could look so by chance.
const FEWEST_ROWS: usize = 8;

impl Coding {
    /// `columns` are some rows of the columns `names`, as the table has them.
    pub fn suspicion(&self, names: &[String], columns: &[Vec<f64>]) -> Option<Warning> {
        let columns = &columns[..names.len()];
        let those = |holds: &dyn Fn(&[f64]) -> bool| -> Vec<&String> {
            let is_angle = |column: &usize| self.lat_lon || *self.domain.axis(*column) == Domain::Torus;
            (0..names.len()).filter(is_angle).filter(|it| holds(&columns[*it])).map(|it| &names[it]).collect()
        };
        let passes = |column: &[f64], limit: f64| column.iter().any(|angle| angle.abs() > limit);
        let (small, large) = match self.degrees || self.lat_lon {
            true => (those(&|column| !passes(column, TAU)), those(&|column| passes(column, 360.0))),
            false => Default::default(),
        };
        let message = if self.lat_lon && small.len() == 2 {
            "every latitude and longitude lies within ±2π; if they are radians, convert them to degrees"
                .into()
        } else if !self.lat_lon && !small.is_empty() {
            message!(
                "every angle in {} lies within ±2π, but {} says that they are not radians",
                listed(small),
                Setting::Degrees
            )
        } else if !large.is_empty() {
            message!(
                "{} has angles beyond ±360. If one stands for a missing value, write NA for it",
                listed(large)
            )
        } else if self.domain == Domain::Simplex {
            let name = &names[intruder(columns)?];
            message!(
                "`{name}` is taken as a part, though it looks like a total or a label; choose the parts with {}",
                Setting::Columns
            )
        } else {
            return None;
        };
        Some(Warning::new("input", message))
    }
}

/// A column that is the sum of the others, or without which the others have a constant sum.
fn intruder(columns: &[Vec<f64>]) -> Option<usize> {
    let totals =
        (0..columns[0].len()).map(|row| (row, columns.iter().map(|column| column[row]).sum::<f64>()));
    let totals: Vec<(usize, f64)> = totals.filter(|(_, total)| *total > 0.0).take(1000).collect();
    let is_steady = |value: &dyn Fn(usize, f64) -> f64| {
        let first = value(totals[0].0, totals[0].1);
        totals.iter().all(|(row, total)| (value(*row, *total) - first).abs() <= 0.02 * first)
    };
    if totals.len() < FEWEST_ROWS || columns.len() < 3 {
        return None;
    }
    columns.iter().position(|column| {
        let is_total = totals.iter().all(|(row, total)| (2.0 * column[*row] - total).abs() <= 0.01 * total);
        is_total || (is_steady(&|row, total| total - column[row]) && !is_steady(&|_, total| total))
    })
}
