//! Files that are read whole: models and saved results.

use std::fs::File;
use std::io::Read;
use std::path::Path;

use crate::Error;
use crate::source::decoded;

const MAX_TEXT_MIB: u64 = 16;
const MAX_SAVED_MIB: u64 = 1024;

/// Reads a short text file. A byte-order mark decides the encoding, else it is UTF-8, lossily.
pub fn read_text(path: &Path) -> Result<String, Error> {
    Ok(String::from_utf8_lossy(&read_up_to(path, MAX_TEXT_MIB)?).into_owned())
}

/// Reads a whole file: as UTF-8 if it has a byte-order mark, and otherwise as it is.
pub fn read_bytes(path: &Path) -> Result<Vec<u8>, Error> {
    read_up_to(path, MAX_SAVED_MIB)
}

fn read_up_to(path: &Path, mib: u64) -> Result<Vec<u8>, Error> {
    let (name, limit, mut bytes) = (path.display().to_string(), mib << 20, Vec::new());
    let unreadable = |cause| Error::unreadable(&name, cause);
    let file = File::open(path).map_err(unreadable)?;
    // A pipe has no length until it is read.
    let is_too_long = file.metadata().map_err(unreadable)?.len() > limit
        || decoded(file, None).take(limit + 1).read_to_end(&mut bytes).map_err(unreadable)? as u64 > limit;
    if is_too_long {
        return Err(Error::new(name, format!("the file is over {mib} MiB; check that it is the right one")));
    }
    Ok(bytes)
}
