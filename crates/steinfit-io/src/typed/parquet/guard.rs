//! Checks a file's claims before the Parquet library believes them.
//!
//! The library allocates what a header asks for, and recurses as deep as a schema goes. Neither failure can be caught.

use std::io::{self, BufReader, Read, Seek};
use std::sync::Arc;

use bytes::Bytes;
use flate2::read::MultiGzDecoder;
use parquet::basic::{Compression, Encoding};
use parquet::column::page::{Page, PageMetadata, PageReader};
use parquet::column::reader::{ColumnReader, get_column_reader};
use parquet::data_type::ByteArray;
use parquet::errors::{ParquetError, Result};
use parquet::file::metadata::{ParquetMetaData, ParquetMetaDataReader, RowGroupMetaData};
use parquet::file::reader::{ChunkReader, Length};
use parquet::file::serialized_reader::SerializedPageReader;

use super::thrift;
use crate::source::Source;

const MAX_SCHEMA_DEPTH: usize = 32;
/// The most that a byte of gzip can unpack to.
const GZIP_RATIO: u64 = 1032;

pub(super) fn metadata(source: &Source) -> Result<ParquetMetaData> {
    // The file ends with the footer, its length and the magic number.
    let mut tail = [0; 4];
    source.at(source.len.saturating_sub(8)).read_exact(&mut tail)?;
    let start = source.len.checked_sub(8 + u64::from(u32::from_le_bytes(tail))).ok_or_else(cut_short)?;
    // The length of each schema element's name, and its number of children.
    let mut elements: Vec<(u64, i64)> = Vec::new();
    thrift::skim(&mut BufReader::new(source.at(start)), |path, value| match (path, elements.last_mut()) {
        ([2, 4], _) => elements.push((value.cast_unsigned(), 0)),
        ([2, 5], Some((_, children))) => *children = value,
        _ => {}
    })?;
    // The same for each group that is still open, with the names of its own groups counted in.
    let (mut groups, mut path_bytes) = (Vec::<(u64, i64)>::new(), 0);
    for (name_bytes, children) in elements {
        let group_bytes = groups.last_mut().map_or(0, |(bytes, children)| {
            *children -= 1;
            *bytes
        });
        path_bytes += group_bytes + name_bytes;
        groups.push((group_bytes + name_bytes, children));
        if groups.len() > MAX_SCHEMA_DEPTH || path_bytes > source.max_unpacked() {
            return Err(ParquetError::General("its columns are nested too deeply".into()));
        }
        while groups.pop_if(|(_, children)| *children <= 0).is_some() {}
    }
    ParquetMetaDataReader::new().parse_and_finish(&Chunk { source: source.clone(), pages: None })
}

/// A reader of one of `open_columns` columns, which share the memory that the file is allowed.
pub(super) fn column_reader(
    source: &Source,
    group: &RowGroupMetaData,
    index: usize,
    open_columns: usize,
) -> Result<ColumnReader> {
    let (column, max_bytes) = (group.column(index), source.max_unpacked() / open_columns as u64);
    let descriptor = column.column_descr_ptr();
    check_size(descriptor.type_length().max(0) as u64, max_bytes)?;
    let is_gzip = matches!(column.compression(), Compression::GZIP(_));
    let chunk = Arc::new(Chunk { source: source.clone(), pages: Some(PageLimit { max_bytes, is_gzip }) });
    let pages = SerializedPageReader::new(chunk, column, group.num_rows().try_into()?, None)?;
    let has_levels = descriptor.max_def_level() > 0;
    Ok(get_column_reader(descriptor, Box::new(Pages { pages, has_levels, max_bytes })))
}

fn check_size(bytes: u64, max_bytes: u64) -> Result<()> {
    if bytes > max_bytes {
        return Err(ParquetError::General("a page would unpack to far more than the file's size".into()));
    }
    Ok(())
}

fn cut_short() -> ParquetError {
    ParquetError::EOF("it is cut short".into())
}

/// The file, as the library reads it.
struct Chunk {
    source: Source,
    /// Present where each stream that the library asks for starts at a page's header.
    pages: Option<PageLimit>,
}

struct PageLimit {
    max_bytes: u64,
    is_gzip: bool,
}

impl PageLimit {
    fn check(&self, page: &mut BufReader<Source>) -> Result<()> {
        let (mut claimed, mut packed, mut level_bytes) = (0, 0, 0_u64);
        thrift::skim(page, |path, value| match (path, value.unsigned_abs()) {
            ([2], bytes) => claimed = bytes.max(claimed),
            ([3], bytes) => packed = bytes,
            ([7, 1], entries) => claimed = entries.saturating_mul(size_of::<ByteArray>() as u64).max(claimed),
            ([8, 5 | 6], bytes) => level_bytes = level_bytes.saturating_add(bytes),
            _ => {}
        })?;
        check_size(claimed, self.max_bytes)?;
        // The library unpacks gzip to its end, whatever the header says.
        if self.is_gzip && packed > self.max_bytes / GZIP_RATIO {
            let mut data = page.take(packed);
            thrift::skip(&mut data, level_bytes)?;
            let mut unpacked = MultiGzDecoder::new(data).take(self.max_bytes + 1);
            // Other faults are the library's to find: a page may also be stored as it is.
            check_size(io::copy(&mut unpacked, &mut io::sink()).unwrap_or(0), self.max_bytes)?;
        }
        Ok(())
    }
}

impl Length for Chunk {
    fn len(&self) -> u64 {
        self.source.len
    }
}

impl ChunkReader for Chunk {
    type T = BufReader<Source>;

    fn get_read(&self, start: u64) -> Result<Self::T> {
        let mut reader = BufReader::new(self.source.at(start));
        if let Some(limit) = &self.pages {
            limit.check(&mut reader)?;
            let consumed = reader.stream_position()? - start;
            reader.seek_relative(-consumed.cast_signed())?;
        }
        Ok(reader)
    }

    fn get_bytes(&self, start: u64, length: usize) -> Result<Bytes> {
        if length as u64 > self.source.len.saturating_sub(start) {
            return Err(cut_short());
        }
        Ok(self.source.range(start, length).map_err(|error| ParquetError::External(error.into()))?.into())
    }
}

/// Unpacked pages. Those of delta-encoded strings state counts of their own.
struct Pages {
    pages: SerializedPageReader<Chunk>,
    has_levels: bool,
    max_bytes: u64,
}

impl Pages {
    fn check(&self, page: &Page) -> Result<()> {
        let lists_of_lengths = match page.encoding() {
            Encoding::DELTA_LENGTH_BYTE_ARRAY => 1,
            Encoding::DELTA_BYTE_ARRAY => 2,
            _ => return Ok(()),
        };
        let data = &mut &page.buffer()[..];
        let level_bytes = match *page {
            Page::DataPageV2 { def_levels_byte_len, rep_levels_byte_len, .. } => {
                u64::from(def_levels_byte_len) + u64::from(rep_levels_byte_len)
            }
            _ if !self.has_levels => 0,
            Page::DataPage { def_level_encoding: Encoding::RLE, .. } => {
                4 + u64::from(u32::from_le_bytes(*data.first_chunk().ok_or_else(cut_short)?))
            }
            _ => return Err(ParquetError::NYI("delta-encoded strings with bit-packed levels".into())),
        };
        thrift::skip(data, level_bytes)?;
        (0..lists_of_lengths).try_for_each(|_| self.skip_lengths(data))
    }

    /// Passes over a `DELTA_BINARY_PACKED` list, whose count the library would allocate.
    fn skip_lengths(&self, data: &mut &[u8]) -> Result<()> {
        let mut next = || thrift::unsigned(data);
        let (block, miniblocks, count, _first) = (next()?, next()?, next()?, next()?);
        check_size(count.saturating_mul(size_of::<i32>() as u64), self.max_bytes)?;
        let miniblock = block.checked_div(miniblocks).ok_or_else(cut_short)?;
        let mut left = count.saturating_sub(1);
        while left > 0 {
            let _least_delta = thrift::unsigned(data)?;
            for &bits in data.split_off(..miniblocks as usize).ok_or_else(cut_short)? {
                thrift::skip(data, if left > 0 { (miniblock / 8).saturating_mul(bits.into()) } else { 0 })?;
                left = left.saturating_sub(miniblock);
            }
        }
        Ok(())
    }
}

impl PageReader for Pages {
    fn get_next_page(&mut self) -> Result<Option<Page>> {
        self.pages.get_next_page()?.map(|page| self.check(&page).map(|()| page)).transpose()
    }

    fn peek_next_page(&mut self) -> Result<Option<PageMetadata>> {
        self.pages.peek_next_page()
    }

    fn skip_next_page(&mut self) -> Result<()> {
        self.pages.skip_next_page()
    }
}

impl Iterator for Pages {
    type Item = Result<Page>;

    fn next(&mut self) -> Option<Self::Item> {
        self.get_next_page().transpose()
    }
}
