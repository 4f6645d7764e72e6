//! What every saved file has in common: a format number, a kind, checks on opening, and being written whole or not at all.

use std::collections::HashSet;
use std::fmt::Display;
use std::io::Write;
use std::path::Path;

use serde::de::DeserializeOwned;
use serde::{Deserialize, Deserializer, Serializer};
use serde_json::Value;
use steinfit_io::OutputFile;

use crate::domain::Domain;
use crate::error::{Error, Result};
use crate::fit::Fit;
use crate::graph::Graph;
use crate::net::Network;
use crate::rows::ColumnNames;

pub(crate) const FORMAT: u32 = 1;
/// More than a table allows, and few enough for a printed column's width.
const MAX_NAME_BYTES: usize = 10_000;
/// A domain's chart reaches no further than this from an end.
const MAX_END: f64 = 1e100;

/// Whatever a saved file holds.
#[derive(Clone, Debug)]
#[non_exhaustive]
#[expect(clippy::large_enum_variant, reason = "there is one at a time")]
pub enum Saved {
    /// From [`Fit::save`].
    Fit(Fit),
    /// From [`Graph::save`].
    Graph(Graph),
    /// From [`Network::save`].
    Network(Network),
}

impl Saved {
    /// Opens a saved file of any kind. It is read once, so it may be a pipe.
    pub fn load(path: impl AsRef<Path>) -> Result<Self> {
        read_bytes(path.as_ref(), |bytes| {
            if is_safetensors(bytes) {
                return Network::from_bytes(bytes).map(Self::Network);
            }
            let json = String::from_utf8_lossy(bytes);
            match kind(&json, "fit, graph or network")?.as_str() {
                "graph" => Graph::from_json(&json).map(Self::Graph),
                "network" => Err(Error::Input(
                    "this is a network's summary, without its weights; use the file from `train --out`"
                        .into(),
                )),
                _ => Fit::from_json(&json).map(Self::Fit),
            }
        })
    }
}

/// Safetensors opens with its header's length in eight bytes. The last four are zero, as no text's are.
fn is_safetensors(bytes: &[u8]) -> bool {
    bytes.get(4..8) == Some(&[0; 4])
}

/// What a saved object says that it is. A newer format may change anything but the field `format`.
fn kind(json: &str, expected: &str) -> Result<String> {
    #[derive(Deserialize)]
    struct Header {
        format: Option<f64>,
        kind: Option<Value>,
    }
    if !json.trim_start().starts_with('{') {
        return Err(Error::Input(format!(
            "this is not a saved {expected}; give a file that steinfit saved, and check that it is not swapped with the data"
        )));
    }
    match serde_json::from_str(json).map_err(|error| foreign(expected, error))? {
        Header { format: Some(format), .. } if format > FORMAT.into() => Err(Error::Input(format!(
            "this file has format {format}, from a newer steinfit; upgrade steinfit to open it"
        ))),
        Header { format: Some(1.0), kind: Some(Value::String(kind)) } => Ok(kind),
        _ => Err(foreign(expected, "it states no known `format` and `kind`")),
    }
}

/// Reads a saved object, which must be of the `expected` kind.
pub(crate) fn parse<T: DeserializeOwned>(json: &str, expected: &str) -> Result<T> {
    match kind(json, expected)? {
        kind if kind == expected => serde_json::from_str(json).map_err(|error| damaged(expected, error)),
        kind => Err(Error::Input(format!("this is a saved `{kind:.40}`, not a {expected}"))),
    }
}

pub(crate) fn foreign(expected: &str, why: impl Display) -> Error {
    Error::Input(format!("this is not a saved {expected}, or it is damaged: {:.300}", why.to_string()))
}

pub(crate) fn damaged(kind: &str, why: impl Display) -> Error {
    Error::Input(format!("the saved {kind} is damaged: {:.300}", why.to_string()))
}

/// Fails at the first of the named fields that is not sound.
pub(crate) fn check_fields(kind: &str, fields: &[(&str, bool)]) -> Result<()> {
    match fields.iter().find(|(_, is_sound)| !is_sound) {
        Some((field, _)) => Err(damaged(kind, format!("`{field}` is impossible, or does not suit the rest"))),
        None => Ok(()),
    }
}

/// Whether these could be columns of one table.
pub(crate) fn are_column_names<'a>(names: impl IntoIterator<Item = &'a String>) -> bool {
    let mut seen = HashSet::new();
    names.into_iter().all(|name| name.len() <= MAX_NAME_BYTES && seen.insert(name))
}

/// Fails unless the columns, their domain and their coding could be those of a fit or a graph.
pub(crate) fn check_columns(kind: &str, names: &ColumnNames) -> Result<()> {
    let ColumnNames { columns, coding, .. } = names;
    let has_usable_ends =
        coding.domain.bounds().iter().flatten().all(|end| end.is_infinite() || end.abs() <= MAX_END);
    let spins = if coding.domain == Domain::Binary { columns.len() } else { 0 };
    check_fields(
        kind,
        &[
            ("columns", !columns.is_empty() && are_column_names(names.inputs())),
            ("domain", coding.check(columns).is_ok() && coding.domain.is_sound() && has_usable_ends),
            ("levels", coding.levels.len() == spins && coding.levels.iter().all(|[low, high]| low != high)),
        ],
    )
}

pub(crate) fn is_positive(value: &f64) -> bool {
    value.is_finite() && *value > 0.0
}

/// An error names the file.
pub(crate) fn read<T>(path: &Path, kind: &str, from_json: impl FnOnce(&str) -> Result<T>) -> Result<T> {
    read_bytes(path, |bytes| match is_safetensors(bytes) {
        true => Err(Error::Input(format!("this is a saved network, not a {kind}"))),
        false => from_json(&String::from_utf8_lossy(bytes)),
    })
}

pub(crate) fn read_bytes<T>(path: &Path, from_bytes: impl FnOnce(&[u8]) -> Result<T>) -> Result<T> {
    from_bytes(&steinfit_io::read_bytes(path)?)
        .map_err(|error| Error::Input(format!("{}: {error}", path.display())))
}

/// An earlier file is replaced only once the new one is whole.
pub(crate) fn write(path: &Path, bytes: &[u8]) -> Result<()> {
    let write = || {
        let mut file = OutputFile::create(path)?;
        file.write_all(bytes)?;
        file.commit()
    };
    write().map_err(|error| Error::Input(format!("cannot write {}: {error}", path.display())))
}

pub(crate) fn nan_for_null<'de, D: Deserializer<'de>>(deserializer: D) -> Result<f64, D::Error> {
    Ok(Option::deserialize(deserializer)?.unwrap_or(f64::NAN))
}

pub(crate) fn whole_if_possible<S: Serializer>(value: &f64, serializer: S) -> Result<S::Ok, S::Error> {
    if *value == (*value as u64) as f64 {
        serializer.serialize_u64(*value as u64)
    } else {
        serializer.serialize_f64(*value)
    }
}
