//! Cuts a text file into pieces that end at line ends, at places that depend only on the file.

use std::io::{self, Read};

use crate::Error;
use crate::source::{Source, decoded};

/// The longest line, or record with quoted line ends.
pub(super) const MAX_RECORD_BYTES: usize = 16 << 20;

pub(super) struct Pieces {
    reader: Box<dyn Read + Send>,
    source: Source,
    piece_bytes: usize,
    unfinished_line: Vec<u8>,
    /// An estimate where the text is transcoded: the file's bytes that make one byte of UTF-8.
    bytes_per_character: f64,
    consumed: u64,
}

pub(super) struct Piece {
    pub text: Vec<u8>,
    pub progress: f64,
}

impl Pieces {
    /// Starts `skip` bytes into the decoded text.
    pub fn new(source: &Source, skip: usize, piece_bytes: usize) -> Result<Self, Error> {
        let mut reader = Box::new(decoded(source.at(0)));
        let consumed = io::copy(&mut reader.by_ref().take(skip as u64), &mut io::sink())
            .map_err(|cause| Error::unreadable(&source.name, cause))?;
        let is_utf16 = matches!(source.range(0, 2)?[..], [0xff, 0xfe] | [0xfe, 0xff]);
        let bytes_per_character = if is_utf16 { 2.0 } else { 1.0 };
        let source = source.clone();
        Ok(Self { reader, source, piece_bytes, unfinished_line: Vec::new(), bytes_per_character, consumed })
    }

    pub fn next(&mut self) -> Result<Option<Piece>, Error> {
        let mut text = std::mem::take(&mut self.unfinished_line);
        loop {
            let searched = text.len().saturating_sub(1);
            text.reserve(self.piece_bytes);
            let count = (self.reader.by_ref().take(self.piece_bytes as u64).read_to_end(&mut text))
                .map_err(|cause| Error::unreadable(&self.source.name, cause))?;
            self.consumed += count as u64;
            if count < self.piece_bytes {
                return Ok((!text.is_empty()).then_some(Piece { text, progress: 1.0 }));
            }
            // The last byte may be the first half of a CRLF, so it is never a cut.
            let unsearched = &text[searched..];
            let unsearched = unsearched.strip_suffix(b"\r").unwrap_or(unsearched);
            if let Some(at) = memchr::memrchr2(b'\n', b'\r', unsearched) {
                self.unfinished_line = text.split_off(searched + at + 1);
                let progress = self.consumed as f64 * self.bytes_per_character / self.source.len as f64;
                return Ok(Some(Piece { text, progress: progress.min(1.0) }));
            }
            if text.len() > MAX_RECORD_BYTES {
                let problem = "a line is longer than 16 MiB; put each observation on a line of its own";
                return Err(Error::new(&self.source.name, problem));
            }
        }
    }
}
