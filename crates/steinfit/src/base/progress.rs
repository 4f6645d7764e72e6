//! Reports how far long work has come, and lets the caller stop it.

use std::fmt;
use std::ops::ControlFlow;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use crate::base::error::{Error, Result};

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

/// The caller's callback, as options hold it.
#[derive(Clone, Default)]
pub(crate) struct Observer(Option<Arc<Callback>>);

impl Observer {
    pub fn new(callback: impl Fn(Progress) -> ControlFlow<()> + Send + Sync + 'static) -> Self {
        Self(Some(Arc::new(callback)))
    }

    /// Begins a job.
    pub fn watch(&self) -> Monitor {
        Monitor { observer: self.clone(), is_stopped: Arc::default() }
    }
}

impl fmt::Debug for Observer {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(if self.0.is_some() { "Some(..)" } else { "None" })
    }
}

/// The progress of one job. A request to stop latches: every later report fails too.
#[derive(Clone, Default)]
pub(crate) struct Monitor {
    observer: Observer,
    is_stopped: Arc<AtomicBool>,
}

impl Monitor {
    pub fn report(&self, stage: &str, fraction: f64) -> Result<()> {
        self.check()?;
        if self.observer.0.as_ref().is_some_and(|callback| callback(Progress { stage, fraction }).is_break())
        {
            self.is_stopped.store(true, Ordering::Relaxed);
        }
        self.check()
    }

    /// For a part of a stage: it reports nothing, but stops with the rest.
    pub fn silent(&self) -> Self {
        Self { observer: Observer::default(), is_stopped: self.is_stopped.clone() }
    }

    /// Fails if the caller has asked to stop.
    pub fn check(&self) -> Result<()> {
        steinfit_expr::checkpoint();
        if self.is_stopped.load(Ordering::Relaxed) { Err(Error::Interrupted) } else { Ok(()) }
    }
}
