//! The bytes behind a table, which any number of readers can go through at once.

use std::fs::File;
use std::io::{self, Read, Seek, SeekFrom};
use std::path::Path;
use std::sync::{Arc, Mutex, PoisonError};
use std::time::SystemTime;

use encoding_rs::{Encoding, UTF_8};
use encoding_rs_io::DecodeReaderBytesBuilder;
use flate2::read::MultiGzDecoder;

use crate::error::quote;
use crate::{Error, detect};

/// How many times its own size a compressed file may stand for. Real tables shrink about tenfold.
pub(crate) const MAX_RATIO: u64 = 100;

/// A file's length and time of change.
pub(crate) type Stamp = (u64, Option<SystemTime>);

/// An open regular file. Each clone has its own position.
#[derive(Clone)]
pub(crate) struct Source {
    pub name: Arc<str>,
    pub len: u64,
    pub encoding: Option<&'static Encoding>,
    file: Arc<Mutex<File>>,
    modified: Option<SystemTime>,
    position: u64,
}

impl Source {
    pub fn open(path: &Path, encoding: Option<&str>) -> Result<Self, Error> {
        let name = path.display().to_string();
        let file = File::open(path).map_err(|cause| Error::unreadable(&name, cause))?;
        let is_regular = file.metadata().is_ok_and(|it| it.is_file() && it.len() > 0);
        if is_regular { Self::new(file, &name, encoding) } else { Self::spool(file, &name, encoding) }
    }

    pub fn spool(mut reader: impl Read, name: &str, encoding: Option<&str>) -> Result<Self, Error> {
        // A stream that is no table may be endless, so it is refused before it fills the disk.
        let mut head = Vec::new();
        (reader.by_ref().take(detect::HEAD_BYTES as u64).read_to_end(&mut head))
            .map_err(|cause| Error::unreadable(name, cause))?;
        detect::opener(&head, name, named(encoding)?)?;
        // A terminal that has ended its input would wait for more if it were read again.
        let mut whole = head.chain(reader.take(if head.len() < detect::HEAD_BYTES { 0 } else { u64::MAX }));
        let copied = tempfile::tempfile().and_then(|mut file| io::copy(&mut whole, &mut file).map(|_| file));
        let failed = |cause: io::Error| match cause.raw_os_error() {
            Some(_) => Error::new(name, format!("cannot copy it to the temporary folder: {cause}")),
            None => Error::damaged(name, "gzip", cause),
        };
        Self::new(copied.map_err(failed)?, name, encoding)
    }

    fn new(file: File, name: &str, encoding: Option<&str>) -> Result<Self, Error> {
        let (file, encoding) = (Arc::new(Mutex::new(file)), named(encoding)?);
        let source = Self { name: name.into(), len: 0, encoding, file, modified: None, position: 0 };
        source.stamp().map(|(len, modified)| Self { len, modified, ..source })
    }

    /// What a gzip file holds.
    pub fn gunzipped(&self) -> Result<Self, Error> {
        let limit = self.max_unpacked(MAX_RATIO);
        let stream = MultiGzDecoder::new(self.at(0)).take(limit + 1);
        let unpacked = Self::spool(stream, &self.name, self.encoding.map(Encoding::name))?;
        if unpacked.len > limit { Err(Error::unpacks_too_far(&self.name, MAX_RATIO)) } else { Ok(unpacked) }
    }

    /// The most bytes, or values, that it may stand for.
    pub fn max_unpacked(&self, ratio: u64) -> u64 {
        (64 << 20) + ratio * self.len
    }

    /// A reader that starts at `position`.
    pub fn at(&self, position: u64) -> Self {
        Self { position, ..self.clone() }
    }

    /// Up to `count` bytes; fewer where the file ends.
    pub fn range(&self, start: u64, count: usize) -> Result<Vec<u8>, Error> {
        let mut bytes = vec![0; self.len.saturating_sub(start).min(count as u64) as usize];
        self.at(start).read_exact(&mut bytes).map_err(|cause| Error::unreadable(&self.name, cause))?;
        Ok(bytes)
    }

    pub fn stamp(&self) -> Result<Stamp, Error> {
        let metadata = self.file.lock().unwrap_or_else(PoisonError::into_inner).metadata();
        metadata
            .map(|it| (it.len(), it.modified().ok()))
            .map_err(|cause| Error::unreadable(&self.name, cause))
    }

    /// A fit makes several passes, which must all see the same rows.
    pub fn check_unchanged(&self) -> Result<(), Error> {
        self.check_stamp((self.len, self.modified))
    }

    pub fn check_stamp(&self, stamp: Stamp) -> Result<(), Error> {
        let problem = "the file changed while it was being read; run again once it is complete";
        if self.stamp()? == stamp { Ok(()) } else { Err(Error::new(&self.name, problem)) }
    }
}

impl Read for Source {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let mut file = self.file.lock().unwrap_or_else(PoisonError::into_inner);
        file.seek(SeekFrom::Start(self.position))?;
        let count = file.read(buffer)?;
        self.position += count as u64;
        Ok(count)
    }
}

impl Seek for Source {
    fn seek(&mut self, target: SeekFrom) -> io::Result<u64> {
        let position = match target {
            SeekFrom::Start(position) => Some(position),
            SeekFrom::End(offset) => self.len.checked_add_signed(offset),
            SeekFrom::Current(offset) => self.position.checked_add_signed(offset),
        };
        self.position = position.ok_or(io::ErrorKind::InvalidInput)?;
        Ok(self.position)
    }
}

/// `None` is UTF-8. Python spells some names with other hyphens, as in `latin-1`.
fn named(encoding: Option<&str>) -> Result<Option<&'static Encoding>, Error> {
    let Some(name) = encoding else { return Ok(None) };
    let find = |label: &str| Encoding::for_label_no_replacement(label.as_bytes());
    let found = find(name).or_else(|| find(&name.trim_end_matches("-sig").replace(['-', '_'], "")));
    let unknown =
        || Error::new(quote(name), "no encoding has this name; try windows-1252, macintosh or shift_jis");
    Ok(Some(found.ok_or_else(unknown)?).filter(|it| *it != UTF_8))
}

/// As UTF-8. Its bad bytes pass through, so labels that differ only in them stay distinct.
pub(crate) fn decoded<R: Read>(reader: R, encoding: Option<&'static Encoding>) -> impl Read {
    DecodeReaderBytesBuilder::new()
        .encoding(encoding)
        .bom_override(true)
        .utf8_passthru(true)
        .strip_bom(true)
        .build(reader)
}
