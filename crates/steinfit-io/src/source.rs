//! The bytes behind a table, which any number of readers can go through at once.

use std::fs::File;
use std::io::{self, Read, Seek, SeekFrom};
use std::path::Path;
use std::sync::{Arc, Mutex, PoisonError};
use std::time::SystemTime;

use encoding_rs_io::DecodeReaderBytesBuilder;
use flate2::read::MultiGzDecoder;

use crate::{Error, detect};

/// An open regular file. Each clone has its own position.
#[derive(Clone)]
pub(crate) struct Source {
    pub name: Arc<str>,
    pub len: u64,
    file: Arc<Mutex<File>>,
    modified: Option<SystemTime>,
    position: u64,
}

impl Source {
    pub fn open(path: &Path) -> Result<Self, Error> {
        let name = path.display().to_string();
        let file = File::open(path).map_err(|cause| Error::unreadable(&name, cause))?;
        let metadata = file.metadata().map_err(|cause| Error::unreadable(&name, cause))?;
        if metadata.is_dir() {
            Err(Error::new(name, "this is a folder; name one file"))
        } else if metadata.is_file() && metadata.len() > 0 {
            Self::new(file, &name)
        } else {
            Self::spool(file, &name)
        }
    }

    pub fn spool(mut reader: impl Read, name: &str) -> Result<Self, Error> {
        // A stream that is no table may be endless, so it is refused before it fills the disk.
        let mut head = Vec::new();
        (reader.by_ref().take(detect::HEAD_BYTES as u64).read_to_end(&mut head))
            .map_err(|cause| Error::unreadable(name, cause))?;
        detect::kind(&head, name)?;
        // A terminal that has ended its input would wait for more if it were read again.
        let mut whole = head.chain(reader.take(if head.len() < detect::HEAD_BYTES { 0 } else { u64::MAX }));
        let copied = tempfile::tempfile().and_then(|mut file| io::copy(&mut whole, &mut file).map(|_| file));
        let failed = |cause| Error::new(name, format!("cannot copy it to the temporary folder: {cause}"));
        Self::new(copied.map_err(failed)?, name)
    }

    pub fn new(file: File, name: &str) -> Result<Self, Error> {
        let metadata = file.metadata().map_err(|cause| Error::unreadable(name, cause))?;
        let (len, modified) = (metadata.len(), metadata.modified().ok());
        Ok(Self { name: name.into(), len, file: Arc::new(Mutex::new(file)), modified, position: 0 })
    }

    /// What a gzip file holds.
    pub fn gunzipped(&self) -> Result<Self, Error> {
        let unpacked =
            Self::spool(MultiGzDecoder::new(self.at(0)).take(self.max_unpacked() + 1), &self.name)?;
        if unpacked.len > self.max_unpacked() {
            Err(Error::unpacks_too_far(&self.name))
        } else {
            Ok(unpacked)
        }
    }

    /// The most bytes, or values, that a compressed file may stand for. Real tables shrink about tenfold.
    pub fn max_unpacked(&self) -> u64 {
        (64 << 20) + 100 * self.len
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

    /// A fit makes several passes, which must all see the same rows.
    pub fn check_unchanged(&self) -> Result<(), Error> {
        let metadata = self.file.lock().unwrap_or_else(PoisonError::into_inner).metadata();
        let metadata = metadata.map_err(|cause| Error::unreadable(&self.name, cause))?;
        if (metadata.len(), metadata.modified().ok()) == (self.len, self.modified) {
            return Ok(());
        }
        Err(Error::new(&self.name, "the file changed while it was being read; run again once it is complete"))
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

/// UTF-8 by the byte-order mark. Bad bytes pass through, so labels that differ only in them stay distinct.
pub(crate) fn decoded<R: Read>(reader: R) -> impl Read {
    DecodeReaderBytesBuilder::new().utf8_passthru(true).strip_bom(true).build(reader)
}
