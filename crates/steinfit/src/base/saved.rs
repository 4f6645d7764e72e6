//! What every saved file has in common: a format number, a kind, checks on opening, and being written whole or not at all.

use std::fmt::Display;
use std::io::Write;
use std::path::Path;

use serde::de::DeserializeOwned;
use serde::{Deserialize, Deserializer, Serializer};
use serde_json::Value;
use steinfit_io::OutputFile;

use crate::base::error::{Error, Result};

/// The newest. A file states the oldest format that holds it, so that earlier releases open what they can.
const NEWEST_FORMAT: f64 = 2.0;

/// Safetensors opens with its header's length in eight bytes. The last four are zero, as no text's are.
pub(crate) fn is_safetensors(bytes: &[u8]) -> bool {
    bytes.get(4..8) == Some(&[0; 4])
}

/// What a saved object says that it is. A newer format may change anything but the field `format`.
pub(crate) fn kind(json: &str, expected: &str) -> Result<String> {
    #[derive(Deserialize)]
    struct Header {
        format: Option<f64>,
        kind: Option<Value>,
    }
    if !json.trim_start().starts_with('{') {
        return Err(invalid!(
            "this is not a saved {expected}; give a file that steinfit saved, and check that it is not swapped with the data"
        ));
    }
    match serde_json::from_str(json).map_err(|error| foreign(expected, error))? {
        Header { format: Some(format), .. } if format > NEWEST_FORMAT => {
            Err(invalid!("this file has format {format}, from a newer steinfit; upgrade steinfit to open it"))
        }
        Header { format: Some(1.0 | 2.0), kind: Some(Value::String(kind)) } => Ok(kind),
        _ => Err(foreign(expected, "it states no known `format` and `kind`")),
    }
}

/// Reads a saved object, which must be of the `expected` kind.
pub(crate) fn parse<T: DeserializeOwned>(json: &str, expected: &str) -> Result<T> {
    match kind(json, expected)? {
        kind if kind == expected => serde_json::from_str(json).map_err(|error| damaged(expected, error)),
        kind => Err(invalid!("this is a saved `{kind:.40}`, not a {expected}")),
    }
}

pub(crate) fn foreign(expected: &str, why: impl Display) -> Error {
    invalid!("this is not a saved {expected}, or it is damaged: {:.300}", why.to_string())
}

pub(crate) fn damaged(kind: &str, why: impl Display) -> Error {
    invalid!("the saved {kind} is damaged: {:.300}", why.to_string())
}

/// Fails at the first of the named fields that is not sound.
pub(crate) fn check_fields(kind: &str, fields: &[(&str, bool)]) -> Result<()> {
    match fields.iter().find(|(_, is_sound)| !is_sound) {
        Some((field, _)) => Err(damaged(kind, format!("`{field}` is impossible, or does not suit the rest"))),
        None => Ok(()),
    }
}

pub(crate) fn is_positive(value: &f64) -> bool {
    value.is_finite() && *value > 0.0
}

/// An error names the file.
pub(crate) fn read<T>(path: &Path, kind: &str, from_json: impl FnOnce(&str) -> Result<T>) -> Result<T> {
    read_bytes(path, |bytes| match is_safetensors(bytes) {
        true => Err(invalid!("this is a saved network, not a {kind}")),
        false => from_json(&String::from_utf8_lossy(bytes)),
    })
}

pub(crate) fn read_bytes<T>(path: &Path, from_bytes: impl FnOnce(&[u8]) -> Result<T>) -> Result<T> {
    from_bytes(&steinfit_io::read_bytes(path)?)
        .map_err(|error| invalid!("{}: {}", path.display(), error.message()))
}

/// An earlier file is replaced only once the new one is whole.
pub(crate) fn write(path: &Path, bytes: &[u8]) -> Result<()> {
    let write = || {
        let mut file = OutputFile::create(path)?;
        file.write_all(bytes)?;
        file.commit()
    };
    write().map_err(|error| invalid!("cannot write {}: {error}", path.display()))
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
