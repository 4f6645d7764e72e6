//! Hands a file to the Parquet library, which allocates whatever count a page states and recurses as deep as a
//! schema goes. Neither failure could be caught.

use std::io::{BufReader, Read};
use std::sync::Arc;

use bytes::Bytes;
use integer_encoding::VarIntReader;
use parquet::basic::{Encoding, Type};
use parquet::column::page::{Page, PageMetadata, PageReader};
use parquet::column::reader::{ColumnReader, get_column_reader};
use parquet::errors::{ParquetError, Result};
use parquet::file::metadata::{ParquetMetaData, ParquetMetaDataReader, RowGroupMetaData};
use parquet::file::reader::{ChunkReader, Length};
use parquet::file::serialized_reader::SerializedPageReader;

use crate::source::Source;

const MAX_SCHEMA_DEPTH: usize = 32;
/// Enough for a footer that is nothing but nesting. Only what is used is backed by memory.
const STACK_PER_FOOTER_BYTE: usize = 256;

pub(super) fn metadata(source: &Source) -> Result<ParquetMetaData> {
    // The file ends with the footer, its length and the magic number.
    let mut length = [0; 4];
    source.at(source.len.saturating_sub(8)).read_exact(&mut length)?;
    let stack = (u32::from_le_bytes(length) as usize * STACK_PER_FOOTER_BYTE).clamp(2 << 20, 1 << 30);
    let source = source.clone();
    let parse = move || {
        let metadata = ParquetMetaDataReader::new().parse_and_finish(&source)?;
        let columns = metadata.file_metadata().schema_descr().columns();
        let is_deep = columns.iter().any(|it| it.path().parts().len() > MAX_SCHEMA_DEPTH);
        if is_deep || columns.is_empty() {
            Err(fault("its columns are nested too deeply"))
        } else {
            Ok(metadata)
        }
    };
    std::thread::Builder::new().stack_size(stack).spawn(parse)?.join().map_err(|_| overstated())?
}

pub(super) fn column_reader(source: &Source, group: &RowGroupMetaData, index: usize) -> Result<ColumnReader> {
    Ok(get_column_reader(group.column(index).column_descr_ptr(), Box::new(Pages::new(source, group, index)?)))
}

/// The strings of a column's first dictionary, in their order.
pub(super) fn dictionary(source: &Source, groups: &[RowGroupMetaData], index: usize) -> Result<Vec<String>> {
    let (Some(group), mut labels) = (groups.first(), Vec::new()) else { return Ok(Vec::new()) };
    let page = Pages::new(source, group, index)?.get_next_page()?;
    if let (Type::BYTE_ARRAY, Some(Page::DictionaryPage { buf, .. })) =
        (group.column(index).column_type(), page)
    {
        let mut rest = &buf[..];
        while let Some((length, tail)) = rest.split_first_chunk() {
            rest = tail;
            labels.push(String::from_utf8_lossy(take(&mut rest, u32::from_le_bytes(*length).into())?).into());
        }
    }
    Ok(labels)
}

fn fault(cause: &str) -> ParquetError {
    ParquetError::General(cause.into())
}

fn overstated() -> ParquetError {
    fault("it states more than it holds")
}

fn take<'a>(data: &mut &'a [u8], bytes: u64) -> Result<&'a [u8]> {
    data.split_off(..bytes as usize).ok_or_else(overstated)
}

impl Length for Source {
    fn len(&self) -> u64 {
        self.len
    }
}

impl ChunkReader for Source {
    type T = BufReader<Source>;

    fn get_read(&self, start: u64) -> Result<Self::T> {
        Ok(BufReader::new(self.at(start)))
    }

    fn get_bytes(&self, start: u64, length: usize) -> Result<Bytes> {
        let bytes = self.range(start, length).map_err(|error| ParquetError::External(error.into()))?;
        if bytes.len() == length { Ok(bytes.into()) } else { Err(overstated()) }
    }
}

/// Unpacked pages, whose counts have been checked.
struct Pages {
    pages: SerializedPageReader<Source>,
    has_levels: bool,
    rows: u64,
}

impl Pages {
    fn new(source: &Source, group: &RowGroupMetaData, index: usize) -> Result<Self> {
        let (column, rows) = (group.column(index), group.num_rows().cast_unsigned());
        let pages = SerializedPageReader::new(Arc::new(source.clone()), column, rows as usize, None)?;
        Ok(Self { pages, has_levels: column.column_descr().max_def_level() > 0, rows })
    }

    fn check(&self, page: &Page) -> Result<()> {
        let data = &mut &page.buffer()[..];
        let lists_of_lengths = match page.encoding() {
            _ if page.is_dictionary_page() => return take(data, u64::from(page.num_values()) / 8).map(drop),
            Encoding::DELTA_LENGTH_BYTE_ARRAY => 1,
            Encoding::DELTA_BYTE_ARRAY => 2,
            _ => return Ok(()),
        };
        let level_bytes = match *page {
            Page::DataPageV2 { def_levels_byte_len, .. } => def_levels_byte_len.into(),
            _ if self.has_levels => {
                4 + u64::from(u32::from_le_bytes(*data.first_chunk().ok_or_else(overstated)?))
            }
            _ => 0,
        };
        take(data, level_bytes)?;
        // Each list is `DELTA_BINARY_PACKED`, and states its own count.
        for _ in 0..lists_of_lengths {
            let mut next = || data.read_varint::<u64>();
            let (block, miniblocks, count, _first) = (next()?, next()?, next()?, next()?);
            let miniblock =
                block.checked_div(miniblocks).filter(|_| count <= self.rows).ok_or_else(overstated)?;
            let mut left = count.saturating_sub(1);
            while left > 0 {
                let _least_delta: u64 = data.read_varint()?;
                for &bits in take(data, miniblocks)? {
                    take(data, if left > 0 { (miniblock / 8).saturating_mul(bits.into()) } else { 0 })?;
                    left = left.saturating_sub(miniblock);
                }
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
