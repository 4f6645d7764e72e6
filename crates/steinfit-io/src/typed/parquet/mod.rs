//! Parquet, a page of each wanted column at a time.

mod folder;
mod frame;
mod guard;
mod leaf;

use std::sync::Arc;

use parquet::basic::Compression;
use parquet::file::metadata::{ParquetMetaData, RowGroupMetaData};

pub(crate) use self::folder::open as open_folder;
use self::frame::Frame;
use self::leaf::Leaf;
use super::{MAX_PART_ROWS, in_parts, stacked};
use crate::Error;
use crate::error::decode;
use crate::format::{Format, Found, Opened, Parts, Stored};
use crate::source::Source;
use crate::writer::Writer;

const FORMAT: &str = "Parquet";
/// Sparse columns shrink about ten times as far as other tables.
const MAX_RATIO: u64 = 1000;

struct Parquet {
    source: Source,
    metadata: ParquetMetaData,
    group_rows: Vec<usize>,
}

pub(crate) fn open(source: &Source) -> Result<Opened, Error> {
    let file = Parquet::new(source)?;
    if file.rows() == 0 {
        return Err(Error::no_rows(&source.name));
    }
    Ok(Opened::new(&source.name, file.found(), file))
}

impl Parquet {
    fn new(source: &Source) -> Result<Self, Error> {
        let (name, metadata) = (&source.name, decode(&source.name, FORMAT, || guard::metadata(source))?);
        let groups = metadata.row_groups();
        let group_rows: Vec<usize> = groups.iter().map(|group| group.num_rows() as usize).collect();
        let rows = group_rows.iter().try_fold(0, |total: usize, &rows| total.checked_add(rows));
        if rows.is_none_or(|rows| i64::try_from(rows) != Ok(metadata.file_metadata().num_rows())) {
            return Err(Error::damaged(name, FORMAT, "its row counts disagree"));
        }
        for column in groups.iter().take(1).flat_map(RowGroupMetaData::columns) {
            let codec = match column.compression() {
                Compression::BROTLI(_) => "Brotli",
                Compression::LZO => "LZO",
                _ => continue,
            };
            let remedy = "save the file with Snappy, Zstandard, gzip or LZ4";
            return Err(Error::new(name, format!("{codec} compression is not read; {remedy}")));
        }
        Ok(Self { source: source.clone(), metadata, group_rows })
    }

    fn rows(&self) -> usize {
        self.group_rows.iter().sum()
    }

    fn found(&self) -> Vec<Found> {
        let (schema, groups) = (self.metadata.file_metadata().schema_descr(), self.metadata.row_groups());
        let frame = Frame::new(self.metadata.file_metadata());
        let found = schema.columns().iter().enumerate().map(|(at, column)| {
            let is_null = |group: &RowGroupMetaData| {
                let nulls = group.column(at).statistics().and_then(|it| it.null_count_opt());
                nulls.unwrap_or(0) == group.num_rows().cast_unsigned()
            };
            let (name, stored) = match (column.path().string(), Leaf::new(column).stored) {
                (_, Stored::Other) => (schema.get_column_root(at).name().into(), Stored::Other),
                (name, _)
                    if [&name, &column.path().parts()[0]].iter().any(|it| frame.times.contains(*it)) =>
                {
                    (name, Stored::Times)
                }
                (name, stored) => (name, if groups.iter().all(is_null) { Stored::Empty } else { stored }),
            };
            // Damage is left for a scan to report.
            let labels =
                || decode("", FORMAT, || guard::dictionary(&self.source, groups, at)).unwrap_or_default();
            let categories = frame.ordered.contains(&name).then(labels);
            let categories = categories.filter(|it| stored != Stored::Text || !it.is_empty());
            Found { is_index: frame.index.contains(&name), categories, name, stored }
        });
        found.collect()
    }
}

impl Format for Parquet {
    fn parts(self: Arc<Self>, blank: Vec<Writer>) -> Parts {
        stacked(self.group_rows.clone(), move |index| {
            let (name, group) = (self.source.name.clone(), self.metadata.row_group(index));
            let limit = self.source.max_unpacked(MAX_RATIO);
            let values = (self.rows() as u64).saturating_mul(blank.len().max(1) as u64);
            let bytes =
                blank.iter().map(|it| group.column(it.position).uncompressed_size() as f64).sum::<f64>();
            if values > limit || bytes > limit as f64 * size_of::<f64>() as f64 {
                return Err(Error::unpacks_too_far(&name, MAX_RATIO));
            }
            let open = |it: &Writer| {
                let leaf = Leaf::new(group.column(it.position).column_descr());
                guard::column_reader(&self.source, group, it.position).map(|reader| (leaf, reader))
            };
            let mut readers: Vec<_> = decode(&name, FORMAT, || blank.iter().map(open).collect())?;
            Ok(in_parts(self.group_rows[index], MAX_PART_ROWS, blank.clone(), move |rows, part| {
                let mut columns = readers.iter_mut().zip(&mut part.writers);
                decode(&name, FORMAT, || {
                    columns.try_for_each(|((leaf, reader), it)| leaf.read(reader, rows.len(), it))
                })
            }))
        })
    }
}
