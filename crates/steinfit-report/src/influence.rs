//! The rows that move an estimate most, found in one pass.

use std::ops::ControlFlow;

use steinfit::api::{self, Variables};
use steinfit::{Error, Fit, Table};

use crate::page::{Block, excuse, unavailable};
use crate::plots::influence::{PLOTTED, Row, plot};

const LISTED: usize = 8;
const MOST_COLUMNS: usize = 5;

pub fn blocks(fit: &Fit, table: &Table, variables: &Variables) -> Result<Vec<Block>, Error> {
    try_blocks(fit, table, variables).or_else(|error| match error {
        Error::Interrupted => Err(error),
        _ => Ok(vec![Block::Text(excuse("no rows are ranked, because ", &error))]),
    })
}

fn try_blocks(fit: &Fit, table: &Table, variables: &Variables) -> Result<Vec<Block>, Error> {
    let (rows, last_line) = most_influential(fit, table, variables)?;
    let listed = &rows[..rows.len().min(LISTED)];
    let lines: Vec<u64> = listed.iter().map(|row| row.line).collect();
    let (names, cells) = variables.cells(table, &lines, MOST_COLUMNS)?;
    let line = |(row, cells): (&Row, Vec<String>)| {
        [vec![row.line.to_string()], cells, vec![row.parameter.clone(), format!("{:+.3}", row.shift)]]
            .concat()
    };
    let titles = [vec!["Line".into()], names, vec!["Moves most".into(), "By (std. errors)".into()]].concat();
    let text = format!(
        "Leaving out {}line {} would move {} by about {:.2} standard errors, and no other row moves a parameter more.",
        if variables.is_weighted() { "one observation of " } else { "" },
        rows[0].line,
        rows[0].parameter,
        rows[0].shift.abs()
    );
    let table = Block::Table { titles, rows: listed.iter().zip(cells).map(line).collect(), names: 1 };
    Ok(vec![Block::Text(text), table, Block::Plot(plot(&rows, last_line))])
}

/// At least one row, the most influential first, and the table's last line.
fn most_influential(fit: &Fit, table: &Table, variables: &Variables) -> Result<(Vec<Row>, u64), Error> {
    let refusal = |reason: &str| Err(unavailable(reason));
    // The influence's first columns are the free parameters, without any at a limit.
    let free: Vec<_> = fit.parameters().iter().filter(|it| !it.fixed && !it.at_limit).collect();
    if free.is_empty() {
        return refusal("every parameter is fixed or at its limit");
    } else if free.iter().all(|it| it.std_error.is_none()) {
        return refusal("the fit has no standard errors to measure their influence by");
    } else if fit.covariance().is_none() {
        return refusal("there are so many parameters; `influence` gives each row’s influence");
    }
    let (unused, mut rows, mut last_line) = (variables.unused_lines(table)?, Vec::<Row>::new(), 0);
    api::influence(fit, table, None, &mut |block| {
        let least = rows.get(PLOTTED - 1).map_or(0.0, |row| row.shift.abs());
        for (index, line) in
            block.lines.iter().enumerate().filter(|(_, it)| unused.binary_search(it).is_err())
        {
            let shifts = (free.iter().zip(&block.columns))
                .filter_map(|(it, column)| Some((&it.name, -column[index] / fit.n() / it.std_error?)))
                .filter(|(_, shift)| shift.is_finite() && shift.abs() > least);
            let largest = shifts.max_by(|a, b| a.1.abs().total_cmp(&b.1.abs()));
            rows.extend(largest.map(|(name, shift)| Row { line: *line, parameter: name.clone(), shift }));
            last_line = *line;
        }
        rows.sort_by(|a, b| b.shift.abs().total_cmp(&a.shift.abs()));
        rows.truncate(PLOTTED);
        ControlFlow::Continue(())
    })?;
    if rows.is_empty() { refusal("none has a finite influence") } else { Ok((rows, last_line)) }
}
