//! Tells a file's format from its first bytes.

use std::io::Read;

use crate::Error;
use crate::source::decoded;

/// How many bytes decide.
pub(crate) const HEAD_BYTES: usize = 4096;

const COMPRESSED: [&[u8]; 5] =
    [b"\x28\xb5\x2f\xfd", b"BZh91AY", b"\xfd7zXZ", b"7z\xbc\xaf", b"\x04\x22\x4d\x18"];

pub(crate) enum Kind {
    Npy,
    Parquet,
    Zip,
    Gzip,
    Text,
}

pub(crate) fn kind(head: &[u8], name: &str) -> Result<Kind, Error> {
    let refusal = match head {
        _ if head.starts_with(b"\x93NUMPY") => return Ok(Kind::Npy),
        // A text file can start with a column named PAR1.
        _ if head.starts_with(b"PAR1") && head.iter().take(64).any(is_binary) => return Ok(Kind::Parquet),
        _ if head.starts_with(b"PK\x03\x04") => return Ok(Kind::Zip),
        _ if head.starts_with(b"\x1f\x8b") => return Ok(Kind::Gzip),
        _ if COMPRESSED.iter().any(|magic| head.starts_with(magic)) => {
            "the file is compressed; decompress it first, or pipe it in decompressed"
        }
        _ if head.starts_with(b"\xd0\xcf\x11\xe0") => {
            "this is an .xls or password-protected workbook; save it as .xlsx with no password, or as CSV"
        }
        _ if head.starts_with(b"%PDF") || is_mostly_binary(head) => {
            "this is a binary file, or UTF-16 with no byte-order mark; save it as UTF-8 CSV, .xlsx, .npy or Parquet"
        }
        _ => return Ok(Kind::Text),
    };
    Err(Error::new(name, refusal))
}

fn is_mostly_binary(head: &[u8]) -> bool {
    let mut text = Vec::new();
    decoded(head).read_to_end(&mut text).is_ok()
        && text.iter().filter(|byte| is_binary(byte)).count() > 2 + text.len() / 20
}

fn is_binary(byte: &u8) -> bool {
    *byte < b' ' && !byte.is_ascii_whitespace()
}
