//! Requests and partial sums as bytes. Both ends must be the same release.
//!
//! Fields travel by position, so a type that skips, flattens or does not tag them must go `as_json`.

use std::any::type_name;
use std::ops::Deref;

use serde::de::DeserializeOwned;
use serde::{Deserialize, Deserializer, Serialize, Serializer};

use crate::base::Result;

const RELEASE: &str = env!("CARGO_PKG_VERSION");

pub(crate) fn encode(value: &impl Serialize) -> Vec<u8> {
    postcard::to_allocvec(&(RELEASE, value)).expect("it holds only plain data")
}

pub(crate) fn decode<T: DeserializeOwned>(bytes: &[u8]) -> Result<T> {
    match postcard::from_bytes::<(String, T)>(bytes) {
        Ok((release, value)) if release == RELEASE => Ok(value),
        _ => Err(invalid!("every worker must run the same steinfit as the client; this one is {RELEASE}")),
    }
}

/// A value with the name of its type.
#[derive(Serialize, Deserialize)]
pub(crate) struct Encoded {
    kind: String,
    #[serde(with = "serde_bytes")]
    bytes: Vec<u8>,
}

impl Encoded {
    pub fn of<T: Serialize>(value: &T) -> Option<Self> {
        Some(Self { kind: type_name::<T>().into(), bytes: encode(value) })
    }

    /// `None` if it has another type.
    pub(super) fn open<T: DeserializeOwned>(&self) -> Option<Result<T>> {
        (self.kind == type_name::<T>()).then(|| decode(&self.bytes))
    }
}

/// Part of a request: borrowed where it is made, and owned where it arrives.
pub(crate) enum Lent<'a, T: ?Sized> {
    Borrowed(&'a T),
    Owned(Box<T>),
}

impl<'a, T: ?Sized> From<&'a T> for Lent<'a, T> {
    fn from(value: &'a T) -> Self {
        Self::Borrowed(value)
    }
}

impl<T: ?Sized> Deref for Lent<'_, T> {
    type Target = T;

    fn deref(&self) -> &T {
        match self {
            Self::Borrowed(value) => value,
            Self::Owned(value) => value,
        }
    }
}

impl<T: ?Sized + Serialize> Serialize for Lent<'_, T> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        (**self).serialize(serializer)
    }
}

impl<'de, T: ?Sized> Deserialize<'de> for Lent<'_, T>
where
    Box<T>: Deserialize<'de>,
{
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        Box::deserialize(deserializer).map(Self::Owned)
    }
}
