//! What every command shares: how it opens tables, its results on standard output, and everything else on standard error.

use std::fmt::Display;
use std::io::{self, Write};

use clap::Args;
use steinfit::{Error, Warning};
use steinfit_front::Bar;
use steinfit_io::printable;

use crate::flags::worded;
use crate::input::Input;
use crate::sink::Sink;

#[derive(Args)]
pub struct Console {
    #[command(flatten)]
    pub input: Input,
    /// Print one JSON object, and nothing else, on standard output
    #[arg(long, global = true, help_heading = "Output", display_order = 100)]
    pub json: bool,
    /// Show no progress and no warnings
    #[arg(long, short, global = true, help_heading = "Output", display_order = 101)]
    quiet: bool,
}

impl Console {
    pub fn print(&self, text: impl Display, json: impl FnOnce() -> String) -> Result<(), Error> {
        Sink::standard_output()
            .write_line(|| printable(&if self.json { json() } else { text.to_string() }).into())
    }

    pub fn note(&self, text: impl Display) {
        if !self.quiet {
            tell(text);
        }
    }

    pub fn warn(&self, warnings: &[Warning]) {
        warnings.iter().for_each(|warning| self.note(format_args!("warning: {}", worded(&warning.parts))));
    }

    pub fn bar(&self) -> Bar {
        Bar::new(self.quiet)
    }
}

/// The work goes on if nobody reads standard error, as there is nowhere else to say so.
pub fn tell(text: impl Display) {
    writeln!(io::stderr(), "{}", printable(&text.to_string())).ok();
}
