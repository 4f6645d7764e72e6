//! A model's text: finding it, parsing it, and reading its domain.

use std::collections::HashSet;
use std::path::Path;

use serde::{Deserialize, Serialize};
use steinfit_expr::{Formula, Mention, Program};

use super::builtin::{models, suggestion};
use super::{ModelChoice, Specification};
use crate::base::{Result, Setting, listed};
use crate::data::{ColumnNames, read_polygon};
use crate::domain::{Coding, Domain};

/// A model as text, as it is saved.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(untagged)]
pub(crate) enum ModelText {
    File { name: String, source: String },
    Formula { formula: String },
}

impl ModelText {
    pub fn find(choice: &ModelChoice) -> Result<Self> {
        Ok(match choice {
            ModelChoice::Formula(formula) => Self::Formula { formula: formula.clone() },
            ModelChoice::Text(source) => Self::File { name: "model".into(), source: source.clone() },
            ModelChoice::NameOrFile(name) => match models().iter().find(|model| model.name == name) {
                Some(model) => Self::File { name: name.clone(), source: model.source.into() },
                None if Path::new(name).exists() => {
                    Self::File { name: name.clone(), source: steinfit_io::read_text(Path::new(name))? }
                }
                None => {
                    let hint = suggestion(name).map_or(".".into(), |it| message!("; did you mean {}?", it));
                    return Err(invalid!(
                        "`{name}` is neither a built-in model nor a file{} {} lists them, and {} takes any log density",
                        hint,
                        Setting::Job.to("models"),
                        Setting::Formula
                    ));
                }
            },
        })
    }

    /// The parsed model. In a formula, the names that are not among `names` are the parameters.
    pub fn program(&self, names: &ColumnNames) -> Result<Program> {
        match self {
            Self::File { name, source } => {
                let program = Program::parse(source, name)?;
                check_column_count(name, &program, names)?;
                Ok(program)
            }
            Self::Formula { formula } => {
                let formula = parse_formula(formula)?;
                let columns: HashSet<&str> = names.inputs().map(String::as_str).collect();
                let mut parameters = formula.mentions();
                if names.coding.lat_lon
                    && let Some(column) = parameters.iter().find(|it| names.columns.contains(&it.name))
                {
                    let message =
                        "a latitude and a longitude are modelled as a unit vector: write x[1], x[2] and x[3]";
                    return Err(formula.error_at(column, message).into());
                }
                parameters
                    .retain(|mention| !columns.contains(mention.name.as_str()) && !is_reserved(mention));
                Ok(Program::from_formula(&formula, &parameters))
            }
        }
    }

    pub(super) fn own_domain(&self) -> Result<Domain> {
        let Self::File { name, source } = self else { return Ok(Domain::Real) };
        declared_domain(&Program::parse(source, name)?)
    }

    pub fn is_builtin(&self) -> bool {
        matches!(self, Self::File { source, .. } if models().iter().any(|model| model.source == source))
    }

    /// The model's own domain, or the one that `options` restrict it to.
    pub fn coding(&self, options: &Specification, columns: &[String]) -> Result<Coding> {
        let mut domain = self.own_domain()?;
        let parse =
            |text: &str| match text.contains('=') && !text.trim().to_lowercase().starts_with("polygon:") {
                true => Domain::by_column(text, columns, &domain),
                false => Domain::parse(text, |path| read_polygon(path, columns)),
            };
        match options.domain.as_deref().map(parse).transpose()? {
            Some(asked) if domain.includes(&asked) => domain = asked,
            Some(asked) => {
                let finding = format!("the model is on {domain}, which does not include {asked}");
                return Err(invalid!("{}: {finding}", Setting::Domain));
            }
            None if options.lat_lon && domain == Domain::Real => domain = Domain::Sphere,
            None => {}
        }
        let coding =
            Coding { domain, degrees: options.degrees, lat_lon: options.lat_lon, levels: Vec::new() };
        coding.check(columns)?;
        Ok(coding)
    }
}

pub(super) fn declared_domain(program: &Program) -> Result<Domain> {
    let parts =
        program.domains(Domain::DECLARABLE)?.into_iter().map(|(name, ends)| Domain::named(name, &ends));
    match &parts.collect::<Result<Vec<_>>>()?[..] {
        [] => Ok(Domain::Real),
        [only] => Ok(only.clone()),
        parts => Domain::product(parts.into()),
    }
}

pub(super) fn parse_formula(text: &str) -> Result<Formula> {
    Ok(Formula::parse(text, "formula")?)
}

fn is_reserved(mention: &Mention) -> bool {
    matches!(mention.name.as_str(), "x" | "pi" | "π")
}

fn check_column_count(name: &str, program: &Program, names: &ColumnNames) -> Result<()> {
    match program.column_count() {
        Some(count) if count != names.layout().dimension => {
            let wanted = if count == 1 { "one column".into() } else { format!("{count} columns") };
            let given = listed(&names.columns);
            Err(invalid!(
                "the model `{name}` describes {wanted}, but was given {given}; choose with {}",
                Setting::Columns
            ))
        }
        _ if program.covariates().count() > names.covariates.len() => {
            Err(invalid!("the model `{name}` has covariates that were not saved with it"))
        }
        _ => Ok(()),
    }
}
