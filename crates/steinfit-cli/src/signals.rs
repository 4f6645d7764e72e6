//! Ends the run on Ctrl-C or `kill` as the system would, but leaves no unfinished file behind.

use std::ffi::c_int;
use std::io;
use std::sync::OnceLock;
use std::sync::atomic::{AtomicBool, Ordering};

use signal_hook::consts::SIGINT;
use steinfit::Error;

use crate::pending::pending;

static KEEPS_PROGRESS: AtomicBool = AtomicBool::new(false);
static IS_STOPPED: AtomicBool = AtomicBool::new(false);

/// It is called only once there is something to remove.
pub fn watch() -> Result<(), Error> {
    static WATCHING: OnceLock<Result<(), Error>> = OnceLock::new();
    let start = || {
        #[cfg(unix)]
        watch_for_kill()?;
        ctrlc::set_handler(on_ctrl_c).map_err(io::Error::other)
    };
    let failed = |error| Error::Input(format!("cannot watch for Ctrl-C: {error}").into());
    WATCHING.get_or_init(|| start().map_err(failed)).clone()
}

/// From now on Ctrl-C asks for what there is so far, and only sets [`is_stopped`].
pub fn keep_progress() -> Result<(), Error> {
    KEEPS_PROGRESS.store(true, Ordering::Relaxed);
    watch()
}

pub fn is_stopped() -> bool {
    IS_STOPPED.load(Ordering::Relaxed)
}

pub fn end_as_interrupted() -> ! {
    end_by(SIGINT)
}

fn on_ctrl_c() {
    IS_STOPPED.store(true, Ordering::Relaxed);
    if !KEEPS_PROGRESS.load(Ordering::Relaxed) {
        end_as_interrupted();
    }
}

/// A hang-up is left alone, since a handler would undo `nohup`.
#[cfg(unix)]
fn watch_for_kill() -> io::Result<()> {
    use signal_hook::consts::{SIGTERM, SIGXFSZ};

    // Once SIGXFSZ is caught, a write past the limit on a file's size fails like any other.
    let mut signals = signal_hook::iterator::Signals::new([SIGTERM, SIGXFSZ])?;
    std::thread::Builder::new().spawn(move || signals.forever().find(|it| *it == SIGTERM).map(end_by))?;
    Ok(())
}

/// Dying of the signal itself, and not exiting, is what stops a shell's loop too.
fn end_by(signal: c_int) -> ! {
    // It stays locked, so that no other thread begins or commits a file.
    let mut pending = pending();
    pending.discard();
    signal_hook::low_level::emulate_default_handler(signal).ok();
    std::process::exit(128 + signal)
}
