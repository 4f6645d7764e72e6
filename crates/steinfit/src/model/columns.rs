//! Matches a model's names with a table's columns.

use std::collections::HashSet;

use steinfit_expr::{Formula, Mention, Program, one_edit_apart};

use super::regression::readings;
use super::source::parse_formula;
use super::{ModelText, Specification};
use crate::base::{Result, Setting, Warning, alternatives, listed};
use crate::data::{ColumnNames, Reading, Table};
use crate::domain::Domain;

impl ModelText {
    /// The columns of a model that has no data. Those of `at` that it mentions are its covariates.
    pub fn invent_columns(&self, asked: &Specification, at: Option<&Table>) -> Result<ColumnNames> {
        let (count, covariates) = match self {
            Self::File { name, source } => {
                let program = Program::parse(source, name)?;
                (program.column_count(), program.covariates().map(String::from).collect())
            }
            Self::Formula { formula } => {
                let known = at.map(Table::names).unwrap_or_default();
                let modelled = asked.columns.clone().unwrap_or(vec!["x".into()]);
                let is_covariate = |name: &String| known.contains(&name.as_str()) && !modelled.contains(name);
                let mentions = parse_formula(formula)?.mentions().into_iter().map(|it| it.name);
                (Some(1), mentions.filter(is_covariate).collect())
            }
        };
        // Failing that, the largest index among the values tells the dimension.
        let arrays =
            asked.fix.iter().filter(|(name, _)| asked.components.is_none() || !name.starts_with("weight["));
        let pieces = arrays.flat_map(|(name, _)| name.split(['[', ',', ']']).skip(1));
        let indices = pieces.flat_map(|it| it.trim().parse());
        let count = count.or(indices.max()).unwrap_or(1).min(steinfit_expr::MAX_PARAMETERS);
        let columns = match &asked.columns {
            Some(columns) if !columns.is_empty() => columns.clone(),
            _ if asked.lat_lon => vec!["lat".into(), "lon".into()],
            _ if count <= 1 => vec!["x".into()],
            _ => (1..=count).map(|index| format!("x{index}")).collect(),
        };
        let coding = self.coding(asked, &columns)?;
        let regress = asked.regress.clone();
        let mut names = ColumnNames { coding, columns, covariates, regress, ..ColumnNames::default() };
        match (at, &readings(&asked.regress)?[..]) {
            (Some(table), readings) => names.add_readings(table, readings)?,
            (None, readings) => names.covariates.extend(readings.iter().map(Reading::name)),
        }
        Ok(names)
    }

    /// Decides which of the table's columns are modelled, and which are covariates.
    pub fn choose_columns(
        &self,
        table: &Table,
        asked: &Specification,
    ) -> Result<(ColumnNames, Vec<Warning>)> {
        let find = |name: &Option<String>| name.as_deref().map(|name| table.find(name)).transpose();
        let (weights, cluster) = (find(&asked.weights)?, find(&asked.cluster)?);
        let mut warnings = Vec::new();
        let (named, mut covariates) = match self {
            Self::File { name, source } => {
                let covariates: Result<Vec<usize>> =
                    Program::parse(source, name)?.covariates().map(|it| table.find(it)).collect();
                (Vec::new(), covariates?)
            }
            Self::Formula { formula } => {
                (named_columns(&parse_formula(formula)?, table, asked, &mut warnings)?, Vec::new())
            }
        };
        let readings = readings(&asked.regress)?;
        let unlagged = readings.iter().filter(|it| it.lag == 0).map(|it| table.find(&it.column));
        let censoring = asked.incomplete.columns().chain(&asked.group).map(|it| table.find(it));
        let given_roles: Vec<usize> = unlagged.chain(censoring).collect::<Result<_>>()?;
        let has_other_role =
            |index: &usize| [weights, cluster].contains(&Some(*index)) || given_roles.contains(index);
        let modelled: Vec<usize> = match &asked.columns {
            Some(names) => names.iter().map(|name| table.find(name)).collect::<Result<_>>()?,
            None if named.iter().all(has_other_role) => {
                let is_free = |index: &usize| !has_other_role(index) && !covariates.contains(index);
                let named = |text: &str| Domain::named(&text.trim().to_lowercase(), &[]).ok();
                let domain = asked.domain.as_deref().and_then(named).map_or_else(|| self.own_domain(), Ok)?;
                let free: Vec<usize> = (0..table.names().len()).filter(is_free).collect();
                let (mut columns, warning) = table.default_columns(&free, domain == Domain::Binary)?;
                // A column of labels is modelled if it is given a domain.
                let items =
                    asked.domain.iter().flat_map(|it| it.split(',')).filter_map(|it| it.rsplit_once('='));
                columns.extend(items.filter_map(|it| table.find(it.0.trim()).ok()).filter(is_free));
                columns.sort_unstable();
                columns.dedup();
                warnings.extend(warning);
                columns
            }
            None => named.iter().copied().filter(|index| !has_other_role(index)).collect(),
        };
        covariates.extend(named.iter().filter(|index| !modelled.contains(index)));
        let all = table.names();
        if modelled.is_empty() {
            return Err(invalid!("there is no number column to model among {}", listed(all)));
        }
        let mut taken: HashSet<usize> = covariates.iter().copied().chain(weights).chain(cluster).collect();
        taken.extend(&given_roles);
        if let Some(twice) = modelled.iter().find(|index| !taken.insert(**index)) {
            let name = all[*twice];
            return Err(invalid!("column `{name}` is used twice; a modelled column has no other role"));
        }
        let name = |index: usize| all[index].to_string();
        let [mut columns, covariates]: [Vec<String>; 2] =
            [&modelled, &covariates].map(|it| it.iter().copied().map(name).collect());
        let begins =
            |name: &str, starts: &[&str]| starts.iter().any(|start| name.to_lowercase().starts_with(start));
        if asked.lat_lon
            && matches!(&columns[..], [first, second] if begins(first, &["lon", "lng"]) && begins(second, &["lat"]))
        {
            columns.reverse();
        }
        let coding = self.coding(asked, &columns)?;
        let is_unused =
            |index: usize| table.role(index) == steinfit_io::Role::Measurement && !taken.contains(&index);
        let unused: Vec<&str> = (0..all.len()).filter(|it| is_unused(*it)).map(|it| all[it]).collect();
        if coding.domain == Domain::Simplex && asked.columns.is_none() && !unused.is_empty() {
            warnings.push(warning!(
                "name",
                "the formula does not name {}, so the composition leaves that out; choose its parts with {}",
                listed(unused),
                Setting::Columns
            ));
        }
        let (weights, cluster) = (weights.map(name), cluster.map(name));
        let (regress, serial, sources) = (asked.regress.clone(), None, Default::default());
        let mut names = ColumnNames {
            columns,
            covariates,
            sources,
            regress,
            weights,
            cluster,
            serial,
            incomplete: None,
            coding,
        };
        names.add_readings(table, &readings)?;
        warnings.extend(names.find_levels(table)?);
        Ok((names, warnings))
    }
}

/// The columns that a formula names, in the table's order.
fn named_columns(
    formula: &Formula,
    table: &Table,
    asked: &Specification,
    warnings: &mut Vec<Warning>,
) -> Result<Vec<usize>> {
    let all = table.names();
    let known: HashSet<&str> = all.iter().copied().collect();
    let (columns, others): (Vec<Mention>, Vec<Mention>) =
        formula.mentions().into_iter().partition(|mention| known.contains(mention.name.as_str()));
    for mention @ Mention { name, .. } in &others {
        if mention.quoted {
            let message = format!("the data has no column `{name}`{}", alternatives(name, &all, "columns"));
            return Err(formula.error_at(mention, &message).into());
        }
        if name.chars().count() >= 4
            && let Some(near) = all.iter().find(|column| one_edit_apart(name, column))
        {
            let hint = format!("did you mean the column `{near}`?");
            warnings.push(warning!("name", "`{name}` is taken as a parameter; {hint}"));
        }
    }
    if asked.columns.is_none() && !columns.is_empty() && others.iter().any(|mention| mention.name == "x") {
        let named = listed(columns.iter().map(|mention| &mention.name));
        let advice = message!("for a covariate, give {}", Setting::Columns);
        warnings.push(warning!("name", "`x` stands for {named}, which the formula names; {}", advice));
    }
    let mut indices = columns.iter().map(|mention| table.find(&mention.name)).collect::<Result<Vec<_>>>()?;
    indices.sort_unstable();
    Ok(indices)
}
