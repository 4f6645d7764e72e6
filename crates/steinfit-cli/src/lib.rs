//! The steinfit command: a thin front over the library.
//!
//! It is a library only so that the Python package can carry it.

mod commands;
mod console;
mod flags;
mod input;
mod outputs;
mod pending;
mod report_flags;
mod row_writer;
mod rows;
mod signals;
mod sink;
mod table_flag;

use std::ffi::OsString;
use std::num::NonZeroUsize;
use std::panic::{self, AssertUnwindSafe};
use std::sync::{Mutex, PoisonError};

use clap::Parser;
use clap::error::{ContextKind, ContextValue, ErrorKind};
use steinfit::Error;
use steinfit_front::MAX_THREADS;

use commands::Command;
use console::Console;
use sink::Sink;

const AFTER_HELP: &str = "\
Examples:
  steinfit fit data.csv --model student-t --out fit.json --report fit.html
  steinfit fit data.csv --formula '-a*x^2/2 - b*x^4/4'
  steinfit sample fit.json -n 1000

Exit status: 0 a result; 2 bad usage or input; 3 valid input but no valid estimate.";

/// Fit any density you can write down, without its normalising constant
#[derive(Parser)]
#[command(name = "steinfit", version, arg_required_else_help = true)]
#[command(after_help = AFTER_HELP)]
struct Cli {
    #[command(subcommand)]
    command: Command,
    #[command(flatten)]
    console: Console,
    /// Threads to use; results do not depend on it [default: all cores]
    #[arg(long, global = true, value_name = "N", help_heading = "Output", display_order = 102)]
    threads: Option<NonZeroUsize>,
}

/// Runs the command, and gives its exit status. The first argument is its own name.
pub fn main(arguments: impl IntoIterator<Item = OsString>) -> u8 {
    let outcome = match Cli::try_parse_from(arguments) {
        Ok(cli) => reporting_only_fatal_panics(|| cli.run()),
        Err(usage) if usage.use_stderr() => {
            with_tip(usage).print().ok();
            return 2;
        }
        Err(help) => Sink::standard_output().write_with(|_| help.print()),
    };
    match outcome {
        Ok(()) => 0,
        Err(Error::Interrupted) => signals::end_as_interrupted(),
        Err(error) => {
            console::tell(format_args!("error: {}", flags::worded(&error.message())));
            if matches!(error, Error::Estimation(_)) { 3 } else { 2 }
        }
    }
}

/// A format's library may panic on a damaged file, which the reader turns into an error of its own.
fn reporting_only_fatal_panics<T>(work: impl FnOnce() -> T) -> T {
    static LATEST: Mutex<String> = Mutex::new(String::new());
    let latest = || LATEST.lock().unwrap_or_else(PoisonError::into_inner);
    panic::set_hook(Box::new(move |info| *latest() = info.to_string()));
    panic::catch_unwind(AssertUnwindSafe(work)).unwrap_or_else(|payload| {
        console::tell(latest().as_str());
        panic::resume_unwind(payload)
    })
}

/// Clap says of a stray word only that it was not expected.
fn with_tip(mut usage: clap::Error) -> clap::Error {
    let is_word = usage.get(ContextKind::InvalidArg).is_some_and(|it| !it.to_string().starts_with('-'));
    if usage.kind() == ErrorKind::UnknownArgument && is_word {
        let tip = "a model goes after --model, and a fit to test after --saved; a list takes commas, and a \
                   formula takes quotes";
        usage.insert(ContextKind::Suggested, ContextValue::StyledStrs(vec![tip.into()]));
    }
    usage
}

impl Cli {
    fn run(&self) -> Result<(), Error> {
        if let Some(threads) = self.threads {
            let pool = rayon::ThreadPoolBuilder::new().num_threads(threads.get().min(MAX_THREADS));
            pool.build_global()
                .map_err(|error| Error::Input(format!("cannot start {threads} threads: {error}").into()))?;
        }
        self.command.run(&self.console)
    }
}
