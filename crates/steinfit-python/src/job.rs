//! Runs work on other threads, while the caller's releases the GIL and watches for Ctrl-C.
//!
//! A call returns only once its work has ended, so nothing reads an array that the caller has taken back.

use std::cell::RefCell;
use std::num::NonZeroUsize;
use std::ops::ControlFlow;
use std::panic::{AssertUnwindSafe, catch_unwind, resume_unwind};
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex, PoisonError, mpsc};
use std::time::Duration;

use pyo3::exceptions::PyRuntimeError;
use pyo3::prelude::*;
use rayon::{ThreadPool, ThreadPoolBuilder};
use steinfit::api::bindings::{checkpoint, stop_when};
use steinfit::api::{Sink, collect};
use steinfit::{Error, Progress, RowValues};
use steinfit_front::{Bar, MAX_THREADS};

use crate::errors::raise;
use crate::table::Table;

const WATCH: Duration = Duration::from_millis(50);
/// As much as a main thread has.
const STACK_BYTES: usize = 8 << 20;

/// Something for the caller's thread to do; `None` once the work has ended.
type Errand = Option<Box<dyn FnOnce(Python) + Send>>;

thread_local!(static CALLER: RefCell<Option<mpsc::Sender<Errand>>> = const { RefCell::new(None) });

struct Pool {
    threads: ThreadPool,
    is_stopped: Arc<AtomicBool>,
    /// A fork inherits a pool, but not its threads.
    process: u32,
}

impl Pool {
    fn new(threads: usize) -> PyResult<Arc<Self>> {
        let is_stopped = Arc::new(AtomicBool::new(false));
        let (builder, flag) = (ThreadPoolBuilder::new().stack_size(STACK_BYTES), is_stopped.clone());
        let built =
            builder.num_threads(threads.min(MAX_THREADS)).start_handler(move |_| stop_when(flag.clone()));
        let threads =
            built.build().map_err(|it| PyRuntimeError::new_err(format!("cannot start threads: {it}")))?;
        Ok(Arc::new(Self { threads, is_stopped, process: std::process::id() }))
    }

    /// Only the main thread sees Ctrl-C, which must not stop the work of the others.
    fn shared(py: Python) -> PyResult<Arc<Self>> {
        static POOLS: Mutex<[Option<Arc<Pool>>; 2]> = Mutex::new([None, None]);
        let threading = py.import("threading")?;
        let is_main = threading.call_method0("current_thread")?.is(threading.call_method0("main_thread")?);
        let shared = &mut POOLS.lock().unwrap_or_else(PoisonError::into_inner)[usize::from(is_main)];
        if let Some(pool) = shared.as_ref().filter(|it| it.process == std::process::id()) {
            return Ok(pool.clone());
        }
        let pool = Self::new(0)?;
        // Dropping an inherited pool would wake threads that are not there.
        std::mem::forget(shared.replace(pool.clone()));
        Ok(pool)
    }
}

/// Runs `call` on the thread that started this job, which has the user's context and sees Ctrl-C.
pub fn on_caller<T: Send + 'static>(call: impl FnOnce(Python) -> T + Send + 'static) -> Option<T> {
    let (sender, receiver) = mpsc::channel();
    let errand = Box::new(move |py: Python| drop(sender.send(call(py))));
    CALLER.with_borrow(|caller| caller.as_ref()?.send(Some(errand)).ok())?;
    receiver.recv().ok()
}

#[derive(Default)]
pub struct Job {
    pub threads: Option<NonZeroUsize>,
    pub quiet: bool,
    /// Whether it waits on Python, whose tasks may need the shared threads.
    calls_back: bool,
    is_asked_to_end: Arc<AtomicBool>,
}

impl Job {
    pub fn on(table: &Table) -> Self {
        Self { calls_back: table.is_spread, ..Self::default() }
    }

    /// Shows a bar on a terminal for as long as it lives.
    pub fn progress(&self) -> impl Fn(Progress) -> ControlFlow<()> + Send + Sync + 'static {
        let (bar, is_asked_to_end) = (Bar::new(self.quiet), self.is_asked_to_end.clone());
        let show = bar.callback();
        move |progress| {
            let _alive = &bar;
            if is_asked_to_end.load(Ordering::Relaxed) { ControlFlow::Break(()) } else { show(progress) }
        }
    }

    /// Gathers the blocks that `work` hands to its argument.
    pub fn gather(
        self,
        py: Python,
        work: impl FnOnce(Sink) -> Result<(), Error> + Send + 'static,
    ) -> PyResult<RowValues> {
        self.run(py, move || {
            collect(|keep| {
                work(&mut |block| {
                    checkpoint();
                    keep(block)
                })
            })
        })
    }

    pub fn run<T: Send + 'static>(
        self,
        py: Python,
        work: impl FnOnce() -> Result<T, Error> + Send + 'static,
    ) -> PyResult<T> {
        self.watch(py, work, false).map_err(|(error, _)| error)
    }

    /// With `is_patient`, a first Ctrl-C only asks the work to end, and any result comes with the exception.
    pub fn watch<T: Send + 'static>(
        self,
        py: Python,
        work: impl FnOnce() -> Result<T, Error> + Send + 'static,
        is_patient: bool,
    ) -> Result<T, (PyErr, Option<T>)> {
        let is_apart = self.threads.is_some() || self.calls_back;
        let pool =
            if is_apart { Pool::new(self.threads.map_or(0, NonZeroUsize::get)) } else { Pool::shared(py) };
        let pool = pool.map_err(|error| (error, None))?;
        let ((caller, mut errands), (sender, outcome)) = (mpsc::channel::<Errand>(), mpsc::channel());
        if self.calls_back {
            pool.threads.broadcast(|_| CALLER.set(Some(caller.clone())));
        }
        pool.threads.spawn(move || {
            drop(sender.send(catch_unwind(AssertUnwindSafe(work))));
            drop(caller.send(None));
        });
        let mut signal = None;
        loop {
            let waiting = &mut errands;
            match py.detach(move || waiting.recv_timeout(WATCH)) {
                Ok(None) => break,
                Ok(Some(errand)) if signal.is_none() => errand(py),
                _ => {}
            }
            if let Err(error) = py.check_signals() {
                self.is_asked_to_end.store(true, Ordering::Relaxed);
                pool.is_stopped.store(signal.replace(error).is_some() || !is_patient, Ordering::Relaxed);
            }
        }
        let outcome = outcome.recv().expect("it is sent before the end is");
        let Some(signal) = signal else {
            return outcome
                .unwrap_or_else(|panic| resume_unwind(panic))
                .map_err(|error| (raise(error), None));
        };
        pool.is_stopped.store(false, Ordering::Relaxed);
        Err((signal, outcome.ok().and_then(Result::ok)))
    }
}
