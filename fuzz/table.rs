//! Bytes as a table in any format, with every column scanned.

#![no_main]

use std::io::{Cursor, Write};

use steinfit_io::{Error, Field, Table};
use zip::write::SimpleFileOptions;
use zip::{CompressionMethod, ZipArchive, ZipWriter};

const WORKBOOK: &[u8] = include_bytes!("../crates/steinfit-io/tests/data/survey.xlsx");
/// A small file may rightly hold millions of rows.
const MAX_ROWS: usize = 100_000;

// The reader catches its libraries' panics, which libFuzzer's own hook would abort on. Any other still ends the run.
libfuzzer_sys::fuzz_target!(init: std::panic::set_hook(Box::new(|_| {})), |bytes: &[u8]| {
    let workbook = with_parts(bytes);
    let Ok(table) = Table::from_reader(workbook.as_deref().unwrap_or(bytes), "input", None) else { return };
    for at in 0..table.columns().len().min(12) {
        // A label among the fields turns off the fast path for text, which must change nothing.
        let alone = first_field(&table, &[Field::Number(at)]);
        assert_eq!(alone, first_field(&table, &[Field::Number(at), Field::Group(at)]));
        // Limits add to what is read, and change none of it.
        let limited = first_field(&table, &[Field::Limited(at)]);
        assert!(alone.is_none() || alone == limited);
        first_field(&table, &[Field::Label(at)]);
    }
});

/// No change to a zip archive survives its checksums, so each `@PATH`, line end and XML stand for a part of a workbook.
fn with_parts(bytes: &[u8]) -> Option<Vec<u8>> {
    let mut copy = ZipWriter::new(Cursor::new(Vec::new()));
    for part in str::from_utf8(bytes).ok()?.strip_prefix('@')?.split('@') {
        let (path, xml) = part.split_once('\n')?;
        copy.start_file(path, SimpleFileOptions::default().compression_method(CompressionMethod::Stored))
            .ok()?;
        copy.write_all(xml.as_bytes()).ok()?;
    }
    let mut original = ZipArchive::new(Cursor::new(WORKBOOK)).ok()?;
    for index in 0..original.len() {
        // This fails for the parts that are there already.
        let _ = copy.raw_copy_file(original.by_index_raw(index).ok()?);
    }
    Some(copy.finish().ok()?.into_inner())
}

/// Each row's line and bits; `None` if the scan fails or is long.
fn first_field(table: &Table, fields: &[Field]) -> Option<Vec<(u64, u64)>> {
    let mut rows = Vec::new();
    let scanned = table.scan(fields, |batch| {
        assert!(batch.values.iter().all(|values| values.len() == batch.lines.len()));
        assert!(!batch.values[0].iter().any(|value| value.is_infinite()));
        rows.extend(batch.lines.into_iter().zip(batch.values[0].iter().map(|value| value.to_bits())));
        if rows.len() > MAX_ROWS { Err(None::<Error>) } else { Ok(()) }
    });
    scanned.ok().map(|_| rows)
}
