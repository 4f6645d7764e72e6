//! A saved result of any kind.

use std::path::Path;

use crate::base::Result;
use crate::base::saved::{is_safetensors, kind, read_bytes};
use crate::fit::Fit;
use crate::graphical::Graph;
use crate::net::Network;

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
                "network" => Err(invalid!(
                    "this is a network's summary, without its weights; use the file that was saved"
                )),
                _ => Fit::from_json(&json).map(Self::Fit),
            }
        })
    }
}
