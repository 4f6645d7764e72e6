//! Runs work on other threads, while the caller's releases the GIL and watches for Ctrl-C.

use std::num::NonZeroUsize;
use std::ops::ControlFlow;
use std::panic::{AssertUnwindSafe, catch_unwind, resume_unwind};
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex, PoisonError, mpsc};
use std::time::Duration;

use pyo3::exceptions::PyRuntimeError;
use pyo3::prelude::*;
use rayon::{ThreadPool, ThreadPoolBuilder};
use steinfit::api::{Sink, collect};
use steinfit::{Error, Progress, RowValues};
use steinfit_front::{Bar, MAX_THREADS};

use crate::errors::raise;
use crate::table::Table;

const WATCH: Duration = Duration::from_millis(50);
/// As much as a main thread has.
const STACK_BYTES: usize = 8 << 20;

/// With the process that made it: a fork inherits the pool, but not its threads.
static SHARED_POOL: Mutex<Option<(u32, Arc<ThreadPool>)>> = Mutex::new(None);

fn new_pool(threads: usize) -> PyResult<Arc<ThreadPool>> {
    let pool = ThreadPoolBuilder::new().num_threads(threads.min(MAX_THREADS)).stack_size(STACK_BYTES).build();
    pool.map(Arc::new).map_err(|error| PyRuntimeError::new_err(format!("cannot start threads: {error}")))
}

fn shared_pool() -> PyResult<Arc<ThreadPool>> {
    let mut shared = SHARED_POOL.lock().unwrap_or_else(PoisonError::into_inner);
    if let Some((_, pool)) = shared.as_ref().filter(|(process, _)| *process == std::process::id()) {
        return Ok(pool.clone());
    }
    let pool = new_pool(0)?;
    // Dropping an inherited pool would wake threads that are not there.
    std::mem::forget(shared.replace((std::process::id(), pool.clone())));
    Ok(pool)
}

#[derive(Default)]
pub struct Job {
    pub threads: Option<NonZeroUsize>,
    pub quiet: bool,
    /// Whether Ctrl-C asks for what there is so far, and not for an exception.
    pub keeps_progress: bool,
    /// Whether it waits on Python, whose tasks may need the shared threads.
    calls_back: bool,
    is_stopped: Arc<AtomicBool>,
}

impl Job {
    pub fn on(table: &Table) -> Self {
        Self { calls_back: table.is_spread, ..Self::default() }
    }

    /// Shows a bar on a terminal for as long as it lives, and stops the work after Ctrl-C.
    pub fn progress(&self) -> impl Fn(Progress) -> ControlFlow<()> + Send + Sync + 'static {
        let (bar, is_stopped) = (Bar::new(self.quiet), self.is_stopped.clone());
        let show = bar.callback();
        move |progress| {
            let _alive = &bar;
            if is_stopped.load(Ordering::Relaxed) { ControlFlow::Break(()) } else { show(progress) }
        }
    }

    /// Gathers the blocks that `work` hands to its argument, which stops it after Ctrl-C.
    pub fn gather(
        self,
        py: Python,
        work: impl FnOnce(Sink) -> Result<(), Error> + Send + 'static,
    ) -> PyResult<RowValues> {
        let is_stopped = self.is_stopped.clone();
        self.run(py, move || {
            collect(|keep| {
                work(&mut |block| {
                    if is_stopped.load(Ordering::Relaxed) { ControlFlow::Break(()) } else { keep(block) }
                })
            })
        })
    }

    pub fn run<T: Send + 'static>(
        self,
        py: Python,
        work: impl FnOnce() -> Result<T, Error> + Send + 'static,
    ) -> PyResult<T> {
        let is_apart = self.threads.is_some() || self.calls_back;
        let pool =
            if is_apart { new_pool(self.threads.map_or(0, NonZeroUsize::get))? } else { shared_pool()? };
        let (sender, mut receiver) = mpsc::channel();
        pool.spawn(move || drop(sender.send(catch_unwind(AssertUnwindSafe(work)))));
        loop {
            let waiting = &mut receiver;
            if let Ok(outcome) = py.detach(move || waiting.recv_timeout(WATCH)) {
                return outcome.unwrap_or_else(|panic| resume_unwind(panic)).map_err(raise);
            }
            if let Err(signal) = py.check_signals() {
                let is_second = self.is_stopped.swap(true, Ordering::Relaxed);
                if is_second || !self.keeps_progress {
                    // Work that reports no progress runs to its end, so later jobs get other threads.
                    SHARED_POOL.lock().unwrap_or_else(PoisonError::into_inner).take_if(|_| !is_apart);
                    return Err(signal);
                }
            }
        }
    }
}
