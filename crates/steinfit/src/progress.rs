//! Reports how far long work has come, and lets the caller stop it.

use std::fmt;
use std::ops::ControlFlow;
use std::sync::Arc;

use crate::error::{Error, Result};

/// How far one stage of the work has come.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct Progress<'a> {
    /// What is being done, for a person to read.
    pub stage: &'a str,
    /// The share of this stage that is done, from 0 to 1.
    pub fraction: f64,
}

type Callback = dyn Fn(Progress) -> ControlFlow<()> + Send + Sync;

#[derive(Clone, Default)]
pub(crate) struct Monitor(Option<Arc<Callback>>);

impl Monitor {
    pub fn new(callback: impl Fn(Progress) -> ControlFlow<()> + Send + Sync + 'static) -> Self {
        Self(Some(Arc::new(callback)))
    }

    pub fn report(&self, stage: &str, fraction: f64) -> Result<()> {
        match &self.0 {
            Some(callback) if callback(Progress { stage, fraction }).is_break() => Err(Error::Interrupted),
            _ => Ok(()),
        }
    }
}

impl fmt::Debug for Monitor {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(if self.0.is_some() { "Some(..)" } else { "None" })
    }
}
