//! Stops work wherever it has got to. Nearly every long job runs tapes, and each run is a checkpoint.
//!
//! A stop unwinds, silently, so that no loop has to carry an error for it.

use std::cell::OnceCell;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

thread_local!(static FLAG: OnceCell<Arc<AtomicBool>> = const { OnceCell::new() });

/// From now on, work on this thread unwinds at its next checkpoint while `flag` is set.
pub fn stop_when(flag: Arc<AtomicBool>) {
    FLAG.with(|own| own.set(flag).ok());
}

/// Does nothing on a thread that has not called [`stop_when`].
pub fn checkpoint() {
    if FLAG.with(|own| own.get().is_some_and(|flag| flag.load(Ordering::Relaxed))) {
        std::panic::resume_unwind(Box::new("stopped"));
    }
}
