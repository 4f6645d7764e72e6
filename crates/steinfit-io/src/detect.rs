//! Tells a file's format from its first bytes.

use std::io::Read;

use encoding_rs::Encoding;

use crate::format::Opened;
use crate::source::{Source, decoded};
use crate::{Error, grid, typed};

/// How many bytes decide.
pub(crate) const HEAD_BYTES: usize = 4096;

const COMPRESSED: [&[u8]; 5] =
    [b"\x28\xb5\x2f\xfd", b"BZh91AY", b"\xfd7zXZ", b"7z\xbc\xaf", b"\x04\x22\x4d\x18"];
const GZIP: &[u8] = b"\x1f\x8b";

type Opener = fn(&Source) -> Result<Opened, Error>;

pub(crate) fn open(source: &Source) -> Result<Opened, Error> {
    opener(&source.range(0, HEAD_BYTES)?, &source.name, source.encoding)?(source)
}

pub(crate) fn opener(head: &[u8], name: &str, encoding: Option<&'static Encoding>) -> Result<Opener, Error> {
    let mut text = Vec::new();
    decoded(head, encoding).read_to_end(&mut text).map_err(|cause| Error::unreadable(name, cause))?;
    let is_binary = |byte: &&u8| **byte < b' ' && !byte.is_ascii_whitespace();
    // A text file can start with a column named PAR1.
    let has_magic = |magic: &[u8]| head.starts_with(magic) && head.iter().take(64).any(|it| is_binary(&it));
    let marks: Vec<u8> = text.iter().copied().filter(|byte| !byte.is_ascii_whitespace()).take(2).collect();
    let refusal = match head {
        _ if head.starts_with(b"\x93NUMPY") => return Ok(typed::npy::open),
        _ if has_magic(b"PAR1") => return Ok(typed::parquet::open),
        _ if head.starts_with(b"PK\x03\x04") => return Ok(grid::sheet::open),
        _ if head.starts_with(GZIP) => return Ok(open_gzip),
        _ if COMPRESSED.iter().any(|magic| head.starts_with(magic)) => {
            "the file is compressed; decompress it first, or pipe it in decompressed"
        }
        _ if head.starts_with(b"\xd0\xcf\x11\xe0") => {
            "this is an .xls or password-protected workbook; save it as .xlsx with no password, or as CSV"
        }
        _ if [&b"ARROW1"[..], b"FEA1", b"\xff\xff\xff\xff"].into_iter().any(has_magic) => {
            "this is a Feather or Arrow file, which is not read; save it as Parquet or CSV"
        }
        _ if matches!(&marks[..], b"{\"" | b"[{" | b"[[") => {
            "this is JSON or JSON lines, which is not read as a table; save the data as CSV or Parquet"
        }
        _ if head.starts_with(b"%PDF") || text.iter().filter(is_binary).count() > 2 + text.len() / 20 => {
            "this is a binary file, or UTF-16 with no byte-order mark; save it as UTF-8 CSV, .xlsx, .npy or Parquet"
        }
        _ => return Ok(grid::text::open),
    };
    Err(Error::new(name, refusal))
}

fn open_gzip(source: &Source) -> Result<Opened, Error> {
    let unpacked = source.gunzipped()?;
    if unpacked.range(0, GZIP.len())? == GZIP {
        return Err(Error::new(&source.name, "the file is compressed twice; decompress it first"));
    }
    open(&unpacked)
}
