//! What every saved file has in common: a format number and a kind, and being written whole or not at all.

use std::io::Write;
use std::path::Path;

use serde::de::DeserializeOwned;
use serde::{Deserialize, Deserializer, Serializer};
use steinfit_io::OutputFile;

use crate::error::{Error, Result};
use crate::fit::Fit;
use crate::graph::Graph;
use crate::net::Network;

pub(crate) const FORMAT: u32 = 1;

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
            // Safetensors opens with its header's length in eight bytes. The last four are zero, as no text's are.
            if bytes.get(4..8) == Some(&[0; 4]) {
                return Network::from_bytes(bytes).map(Self::Network);
            }
            let json = String::from_utf8_lossy(bytes);
            match serde_json::from_str(&json) {
                Ok(Header { kind, .. }) if kind == "graph" => Graph::from_json(&json).map(Self::Graph),
                _ => Fit::from_json(&json).map(Self::Fit),
            }
        })
    }
}

/// What every saved object begins with, in any format.
#[derive(Deserialize)]
struct Header {
    format: u32,
    kind: String,
}

/// Reads a saved object, which must be of the `expected` kind.
pub(crate) fn parse<T: DeserializeOwned>(json: &str, expected: &str) -> Result<T> {
    let damaged = |error: serde_json::Error| Error::Input(format!("this is not a saved {expected}: {error}"));
    let Header { format, kind } = serde_json::from_str(json).map_err(damaged)?;
    if format > FORMAT {
        return Err(Error::Input(format!(
            "this {kind} has format {format}, from a newer steinfit; upgrade to open it"
        )));
    }
    if kind != expected {
        return Err(Error::Input(format!("this is a saved `{kind}`, not a {expected}")));
    }
    serde_json::from_str(json).map_err(damaged)
}

/// An error names the file.
pub(crate) fn read<T>(path: &Path, from_json: impl FnOnce(&str) -> Result<T>) -> Result<T> {
    read_bytes(path, |bytes| from_json(&String::from_utf8_lossy(bytes)))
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
