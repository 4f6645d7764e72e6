//! Somewhere to write, whose reader may leave early.

use std::fmt::Display;
use std::io::{self, BufWriter, Write};

use steinfit::Error;
use steinfit_front::cannot_write;

const BUFFER_BYTES: usize = 1 << 16;

/// The default is closed, and stands for an output that was not asked for.
#[derive(Default)]
pub struct Sink {
    name: String,
    writer: Option<Box<dyn Write>>,
}

impl Sink {
    pub fn new(name: impl Display, writer: impl Write + 'static) -> Self {
        Self { name: name.to_string(), writer: Some(Box::new(writer)) }
    }

    pub fn standard_output() -> Self {
        Self::new("standard output", io::stdout())
    }

    pub fn is_open(&self) -> bool {
        self.writer.is_some()
    }

    /// `write` runs only while it is open. A reader that has seen enough, as `head` has, closes it with no error.
    pub fn write_with(&mut self, write: impl FnOnce(&mut dyn Write) -> io::Result<()>) -> Result<(), Error> {
        let Some(writer) = &mut self.writer else { return Ok(()) };
        let mut buffered = BufWriter::with_capacity(BUFFER_BYTES, writer);
        let written = write(&mut buffered).and_then(|()| buffered.flush());
        drop(buffered);
        match written {
            Err(error) if error.kind() == io::ErrorKind::BrokenPipe => self.writer = None,
            written => written.map_err(|error| cannot_write(&self.name, error))?,
        }
        Ok(())
    }

    pub fn write_line(&mut self, line: impl FnOnce() -> String) -> Result<(), Error> {
        self.write_with(|out| writeln!(out, "{}", line()))
    }
}
