//! Cuts a text file into pieces that end at line ends, at places that depend only on the file.

use std::io::{self, Read};

use encoding_rs::Encoding;

use crate::Error;
use crate::source::{Source, decoded};

/// The longest line, or record with quoted line ends.
pub(super) const MAX_RECORD_BYTES: usize = 16 << 20;

pub(super) struct Pieces {
    reader: Box<dyn Read + Send>,
    source: Source,
    skip: u64,
    piece_bytes: usize,
    unfinished_line: Vec<u8>,
    /// An estimate where the text is transcoded: how many bytes it has as UTF-8.
    length: f64,
    consumed: u64,
}

pub(super) struct Piece {
    pub text: Vec<u8>,
    pub progress: f64,
}

impl Pieces {
    /// Starts `skip` bytes into the decoded text.
    pub fn new(source: &Source, skip: usize, piece_bytes: usize) -> Self {
        let (reader, skip) = (Box::new(decoded(source.at(0), source.encoding)), skip as u64);
        let is_utf16 = source.range(0, 2).is_ok_and(|it| Encoding::for_bom(&it).is_some());
        let length = source.len as f64 / if is_utf16 { 2.0 } else { 1.0 };
        Self {
            reader,
            source: source.clone(),
            skip,
            piece_bytes,
            unfinished_line: Vec::new(),
            length,
            consumed: skip,
        }
    }

    fn read(&mut self) -> io::Result<Option<Piece>> {
        io::copy(&mut self.reader.by_ref().take(std::mem::take(&mut self.skip)), &mut io::sink())?;
        let mut text = std::mem::take(&mut self.unfinished_line);
        while text.len() <= MAX_RECORD_BYTES {
            let searched = text.len().saturating_sub(1);
            text.reserve(self.piece_bytes);
            let count = self.reader.by_ref().take(self.piece_bytes as u64).read_to_end(&mut text)?;
            self.consumed += count as u64;
            if count < self.piece_bytes {
                return Ok((!text.is_empty()).then_some(Piece { text, progress: 1.0 }));
            }
            // The last byte may be the first half of a CRLF, so it is never a cut.
            let unsearched = &text[searched..];
            if let Some(at) =
                memchr::memrchr2(b'\n', b'\r', unsearched.strip_suffix(b"\r").unwrap_or(unsearched))
            {
                self.unfinished_line = text.split_off(searched + at + 1);
                return Ok(Some(Piece { text, progress: (self.consumed as f64 / self.length).min(1.0) }));
            }
        }
        Err(io::Error::other("a line is longer than 16 MiB; put each observation on a line of its own"))
    }
}

impl Iterator for Pieces {
    type Item = Result<Piece, Error>;

    fn next(&mut self) -> Option<Self::Item> {
        self.read().map_err(|cause| Error::unreadable(&self.source.name, cause)).transpose()
    }
}
