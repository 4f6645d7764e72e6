//! Which columns are a graph's nodes, how each is read, and their rows.

use std::collections::HashMap;

use steinfit_io::Role;

use super::checks::refuse_constant;
use super::run::MAX_STATISTICS;
use super::{GraphModel, GraphOptions};
use crate::base::{Result, Setting, Warning, listed};
use crate::data::{ColumnNames, Incomplete, Reading, Rows, Source, Table, labelled_spins, load, sightings};
use crate::domain::{Domain, Level, Sighting};
use crate::model::ModelText;

/// In the mixed model, a column of so few whole numbers is ordinal.
const FEW_LEVELS: usize = 10;
pub(super) const MAX_LEVELS: usize = 30;

#[derive(Clone, Copy, PartialEq)]
enum Kind {
    Gaussian,
    Ordinal,
    Categorical,
}

pub(super) struct Chosen {
    /// A column of groups is its one covariate.
    pub names: ColumnNames,
    pub categorical: Vec<String>,
    pub rows: Rows,
    pub warnings: Vec<Warning>,
}

pub(super) fn choose(table: &Table, text: &ModelText, options: &GraphOptions) -> Result<Chosen> {
    let (model, mut spec) = (options.model, options.spec.clone());
    let asked = asked_kinds(table, options.domain.as_deref())?;
    let mut left_out = Vec::new();
    if model.has_levels() && spec.columns.is_none() {
        let roles = [&spec.weights, &spec.cluster, &spec.group].into_iter().flatten();
        let roles: Vec<usize> = roles.map(|it| table.find(it)).collect::<Result<_>>()?;
        let is_data = |it: &usize| table.role(*it) != Role::NotData || asked.contains_key(it);
        let free = (0..table.names().len()).filter(|it| !roles.contains(it) && is_data(it));
        let (mut columns, texts): (Vec<usize>, Vec<usize>) =
            free.partition(|it| table.role(*it) != Role::Label || asked.contains_key(it));
        if (model == GraphModel::Mixed || columns.is_empty()) && !texts.is_empty() {
            columns.extend(labelled_spins(table, &texts)?);
        }
        columns.sort_unstable();
        let all = table.names();
        left_out.extend(texts.iter().filter(|it| !columns.contains(it)).map(|it| all[*it].to_string()));
        spec.columns = Some(columns.into_iter().map(|it| all[it].to_string()).collect());
    }
    let (mut names, mut warnings) = text.choose_columns(table, &spec)?;
    check_column_count(&names.columns, model)?;
    if !left_out.is_empty() {
        warnings.push(warning!(
            "name",
            "the graph leaves out {}; choose its nodes with {}",
            listed(left_out),
            Setting::Columns
        ));
    }
    let categorical =
        if model.has_levels() { find_levels(table, model, &asked, &mut names)? } else { Vec::new() };
    if let Some(group) = &spec.group {
        let column = table.names()[table.find(group)?].to_string();
        names.add_readings(table, &[Reading { column, lag: 0, is_factor: true }])?;
    }

    // Rows on other machines cannot be completed.
    let uses_missing = spec.incomplete.uses_missing && table.1.is_none();
    names.incomplete = uses_missing.then(|| Incomplete { uses_missing, ..Default::default() });
    let (mut rows, more) = load(table, &names, options.seed, &options.observer.watch())?;
    if spec.incomplete.uses_missing && !uses_missing {
        rows.check_dropped(&names, "they are spread over partitions")?;
    }
    let counts = rows.counts;
    if counts.censored > 0 {
        return Err(invalid!(
            "a graph takes no censored values, such as <0.5, but {} rows have them",
            counts.censored
        ));
    }
    names.incomplete =
        names.incomplete.filter(|_| counts.missing > 0).map(|it| Incomplete { counts: Some(counts), ..it });
    if (model.has_levels() && drop_unused_levels(&mut names, &rows.all()?.columns)?)
        || names.incomplete.is_some()
    {
        rows = load(table, &names, options.seed, &options.observer.watch())?.0;
    }
    if rows.len() < 3 {
        return Err(invalid!("a graph needs three rows or more, but there are {}", rows.len()));
    }
    warnings.extend(more.into_iter().chain(stray_code(&names, &categorical)));
    // A path makes hundreds of passes over the rows, which would hide its own progress.
    Ok(Chosen { names, categorical, rows: rows.without_pass_reports(), warnings })
}

/// Drops the levels that only rows that were left out have, and tells whether there were any.
fn drop_unused_levels(names: &mut ColumnNames, cells: &[Vec<f64>]) -> Result<bool> {
    let mut parts = Vec::new();
    for (name, cells) in names.columns.iter().zip(cells) {
        let Some(Source { levels, .. }) = names.sources.get_mut(name) else {
            parts.push(Domain::Real);
            continue;
        };
        let mut is_used = (0..levels.len()).map(|it| cells.contains(&(it as f64)));
        levels.retain(|_| is_used.next() == Some(true));
        if levels.len() < 2 {
            refuse_constant(std::slice::from_ref(name))?;
        }
        parts.push(Domain::Whole { lower: 0.0, upper: Some((levels.len() - 1) as f64) });
    }
    let domain = Domain::product(parts)?;
    Ok(std::mem::replace(&mut names.coding.domain, domain) != names.coding.domain)
}

/// An item's first or last level that lies further from the rest than they spread, as 99 does from 1 to 5.
fn stray_code(names: &ColumnNames, categorical: &[String]) -> Option<Warning> {
    let stray = |name: &String| {
        let scores: Vec<f64> = names
            .levels(name)
            .iter()
            .filter_map(|it| if let Level::Number(it) = it { Some(*it) } else { None })
            .collect();
        let [first, second, .., before, last] = scores[..] else { return None };
        let code = [(last - before > before - first, last), (second - first > last - second, first)]
            .into_iter()
            .find(|it| it.0)?
            .1;
        Some(warning!(
            "coding",
            "`{name}` has the level {code}, far from its others, and counts it as that number. If it means missing, write NA"
        ))
    };
    names.columns.iter().filter(|it| !categorical.contains(it)).find_map(stray)
}

fn check_column_count(columns: &[String], model: GraphModel) -> Result<()> {
    let most = MAX_STATISTICS / model.width();
    match columns.len() {
        0 | 1 => Err(invalid!(
            "a graph needs two columns or more, but was given {}; list them with {}, or use {} for one column",
            listed(columns),
            Setting::Columns,
            Setting::Job.to("fit")
        )),
        count if count > most => Err(invalid!(
            "{count} columns pass the limit of {most} for this model; choose with {}",
            Setting::Columns
        )),
        _ => Ok(()),
    }
}

/// By the column's place in the table.
fn asked_kinds(table: &Table, text: Option<&str>) -> Result<HashMap<usize, Kind>> {
    let read = |item: &str| {
        let (name, word) = item.rsplit_once('=').unwrap_or_default();
        let kind = match word.trim().to_lowercase().split(':').next() {
            Some("gaussian" | "real") => Kind::Gaussian,
            Some("ordinal" | "counts" | "binary") => Kind::Ordinal,
            Some("categorical") => Kind::Categorical,
            _ => {
                let expected = "expected COLUMN=gaussian, COLUMN=ordinal or COLUMN=categorical";
                return Err(invalid!("{}: {expected}, but found `{item}`", Setting::Domain));
            }
        };
        Ok((table.find(name.trim().trim_matches('`'))?, kind))
    };
    text.into_iter().flat_map(|it| it.split(',')).map(read).collect()
}

/// Gives the discrete columns their levels, and names those that are categorical.
fn find_levels(
    table: &Table,
    model: GraphModel,
    asked: &HashMap<usize, Kind>,
    names: &mut ColumnNames,
) -> Result<Vec<String>> {
    let (mut categorical, mut parts, mut statistics) = (Vec::new(), Vec::new(), 0);
    for (name, mut seen) in names.columns.iter().zip(sightings(table, &names.columns, MAX_LEVELS + 1)?) {
        let (index, count) = (table.find(name)?, seen.len());
        let (order, is_text) =
            (table.0.columns()[index].categories.as_deref(), !table.0.columns()[index].is_number);
        let is_whole = |it: &Sighting| matches!(it.level, Level::Number(value) if value.fract() == 0.0);
        let kind = match asked.get(&index) {
            Some(kind) => *kind,
            None if model == GraphModel::Ordinal => Kind::Ordinal,
            None if is_text && table.role(index) != Role::Flag => Kind::Categorical,
            None if count <= 2 || (count <= FEW_LEVELS && seen.iter().all(is_whole)) => Kind::Ordinal,
            None => Kind::Gaussian,
        };
        statistics += if kind == Kind::Categorical { count.max(2) - 1 } else { 1 };
        if kind == Kind::Gaussian {
            parts.push(Domain::Real);
            continue;
        }
        let mixed = Setting::Model.to("mixed");
        if count < 2 {
            refuse_constant(std::slice::from_ref(name))?;
        } else if count > MAX_LEVELS {
            return Err(invalid!(
                "column `{name}` has more than {MAX_LEVELS} different values, which is too many for an item or a category; \
                 leave it out with {}, or let {} read it as Gaussian",
                Setting::Columns,
                mixed
            ));
        } else if kind == Kind::Ordinal && is_text && count > 2 && order.is_none() {
            return Err(invalid!(
                "column `{name}` holds labels, whose order is not known; code them as numbers, or let {} read them as categories",
                mixed
            ));
        }
        let place = |it: &Level| order?.iter().position(|label| it.is_spelt(label));
        seen.sort_by(|a, b| place(&a.level).cmp(&place(&b.level)).then(a.level.order(&b.level)));
        if kind == Kind::Categorical {
            let commonest = (0..count).rev().max_by_key(|it| seen[*it].count).filter(|_| count > 2);
            seen[..=commonest.unwrap_or(0)].rotate_right(1);
            categorical.push(name.clone());
        }
        let levels = seen.into_iter().map(|it| it.level).collect();
        names.sources.insert(name.clone(), Source { column: name.clone(), lag: 0, levels });
        parts.push(Domain::Whole { lower: 0.0, upper: Some((count - 1) as f64) });
    }
    if statistics > MAX_STATISTICS {
        return Err(invalid!(
            "the columns' levels pass the limit of {MAX_STATISTICS}; choose with {}",
            Setting::Columns
        ));
    }
    names.coding.domain = Domain::product(parts)?;
    Ok(categorical)
}
