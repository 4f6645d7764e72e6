//! The steinfit command: a thin front over the library.
//!
//! It is a library only so that the Python package can carry it, and its names may change in any release.

mod commands;
mod files;
mod flag_values;
mod graph_files;
mod model_flags;
mod progress_bar;
mod row_writer;

use std::ffi::OsString;
use std::io::{self, Write};
use std::num::NonZeroUsize;

use clap::{Args, Parser};
use steinfit::{Error, Warning};

use commands::Command;
pub use graph_files::save_graph;
pub use progress_bar::Bar;

/// More threads than this only exhaust the system.
const MAX_THREADS: usize = 1024;

/// Fit any density you can write down, without its normalising constant
#[derive(Parser)]
#[command(name = "steinfit", version, arg_required_else_help = true)]
#[command(after_help = "Exit status: 0 a result; 2 bad usage or input; 3 valid input but no valid estimate.")]
struct Cli {
    #[command(subcommand)]
    command: Command,
    #[command(flatten)]
    output: Output,
    /// Threads to use; results do not depend on it [default: all cores]
    #[arg(long, global = true, value_name = "N", help_heading = "Output")]
    threads: Option<NonZeroUsize>,
}

#[derive(Args)]
struct Output {
    /// Print one JSON object, and nothing else, on standard output
    #[arg(long, global = true, help_heading = "Output")]
    json: bool,
    /// Show no progress and no warnings
    #[arg(long, short, global = true, help_heading = "Output")]
    quiet: bool,
}

impl Output {
    fn warn(&self, warnings: &[Warning]) -> io::Result<()> {
        let mut shown = warnings.iter().filter(|_| !self.quiet);
        shown.try_for_each(|warning| writeln!(io::stderr(), "warning: {}", warning.message))
    }
}

enum Failure {
    Library(Error),
    Output(io::Error),
}

impl From<Error> for Failure {
    fn from(error: Error) -> Self {
        Self::Library(error)
    }
}

impl From<io::Error> for Failure {
    fn from(error: io::Error) -> Self {
        Self::Output(error)
    }
}

/// Runs the command, and gives its exit status. The first argument is its own name.
pub fn main(arguments: impl IntoIterator<Item = OsString>) -> u8 {
    let (message, status) = match run(&Cli::parse_from(arguments)) {
        Ok(()) => return 0,
        // The reader has seen enough, as `head` does.
        Err(Failure::Output(error)) if error.kind() == io::ErrorKind::BrokenPipe => return 0,
        Err(Failure::Output(error)) => (format!("cannot write the output: {error}"), 2),
        Err(Failure::Library(Error::Estimation(message))) => (message, 3),
        Err(Failure::Library(error)) => (error.to_string(), 2),
    };
    let _ = writeln!(io::stderr(), "error: {message}");
    status
}

fn run(cli: &Cli) -> Result<(), Failure> {
    if let Some(threads) = cli.threads {
        let pool = rayon::ThreadPoolBuilder::new().num_threads(threads.get().min(MAX_THREADS));
        pool.build_global()
            .map_err(|error| Error::Input(format!("cannot start {threads} threads: {error}")))?;
    }
    cli.command.run(&cli.output)
}
