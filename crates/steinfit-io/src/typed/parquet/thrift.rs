//! A skim of Thrift's compact encoding, for the sizes that the Parquet library acts on but does not show.

use std::io::{self, Read};

/// Parquet's own structures nest about eight deep.
const MAX_DEPTH: usize = 32;
const STRUCT: u8 = 12;

/// Reads one structure. `visit` gets each integer, and each string's length, with the field numbers that lead to it.
pub(super) fn skim(reader: &mut impl Read, mut visit: impl FnMut(&[i64], i64)) -> io::Result<()> {
    value(reader, STRUCT, 0, &mut Vec::new(), &mut visit)
}

fn value(
    reader: &mut impl Read,
    kind: u8,
    depth: usize,
    path: &mut Vec<i64>,
    visit: &mut impl FnMut(&[i64], i64),
) -> io::Result<()> {
    match kind {
        _ if depth > MAX_DEPTH => return Err(malformed()),
        // A byte, or a boolean in a list.
        1..=3 => skip(reader, 1)?,
        4..=6 => visit(path, signed(reader)?),
        7 => skip(reader, 8)?,
        8 => {
            let length = unsigned(reader)?;
            skip(reader, length)?;
            visit(path, length.cast_signed());
        }
        9 | 10 => {
            let header = byte(reader)?;
            let count = if header >> 4 == 15 { unsigned(reader)? } else { u64::from(header >> 4) };
            (0..count).try_for_each(|_| value(reader, header & 15, depth + 1, path, visit))?;
        }
        STRUCT => {
            let mut field: i64 = 0;
            while let header = byte(reader)?
                && header & 15 != 0
            {
                field =
                    if header >> 4 == 0 { signed(reader)? } else { field.wrapping_add((header >> 4).into()) };
                // A boolean field's type is its value.
                if header & 15 > 2 {
                    path.push(field);
                    value(reader, header & 15, depth + 1, path, visit)?;
                    path.pop();
                }
            }
        }
        _ => return Err(malformed()),
    }
    Ok(())
}

pub(super) fn unsigned(reader: &mut impl Read) -> io::Result<u64> {
    let mut value = 0;
    for shift in (0..u64::BITS).step_by(7) {
        let byte = byte(reader)?;
        value |= u64::from(byte & 127) << shift;
        if byte < 128 {
            return Ok(value);
        }
    }
    Err(malformed())
}

fn signed(reader: &mut impl Read) -> io::Result<i64> {
    unsigned(reader).map(|zigzag| (zigzag >> 1).cast_signed() ^ -(zigzag & 1).cast_signed())
}

fn byte(reader: &mut impl Read) -> io::Result<u8> {
    let mut byte = [0];
    reader.read_exact(&mut byte).map(|()| byte[0])
}

pub(super) fn skip(reader: &mut impl Read, count: u64) -> io::Result<()> {
    let skipped = io::copy(&mut reader.take(count), &mut io::sink())?;
    if skipped == count { Ok(()) } else { Err(malformed()) }
}

fn malformed() -> io::Error {
    io::Error::other("a header is malformed")
}
