//! Small files that claim to be huge, or have been changed, are refused before they cost much.

mod common;

use std::io::{Cursor, Read, Write};

use common::{assert_fails, describe, scan};
use steinfit_io::{Error, Field, Table};
use zip::write::SimpleFileOptions;
use zip::{CompressionMethod, ZipArchive, ZipWriter};

fn fixture(name: &str) -> Vec<u8> {
    std::fs::read(format!("{}/tests/data/{name}", env!("CARGO_MANIFEST_DIR"))).unwrap()
}

fn read(bytes: &[u8]) -> Result<String, Error> {
    describe(&Table::from_reader(bytes, "file", None)?)
}

/// With `new` for the first `old`.
fn replaced(bytes: &[u8], old: &[u8], new: &[u8]) -> Vec<u8> {
    let at = bytes.windows(old.len()).position(|it| it == old).unwrap();
    [&bytes[..at], new, &bytes[at + old.len()..]].concat()
}

/// Five bytes of Thrift's unsigned varint.
fn varint(value: usize) -> [u8; 5] {
    [0, 1, 2, 3, 4].map(|at| (value >> (7 * at)) as u8 & 127 | if at < 4 { 128 } else { 0 })
}

#[test]
fn parquet_pages() {
    // The first header has the page's unpacked size at byte 7, its packed size at 9, and its entries at 12.
    let (file, huge) = (fixture("snappy.parquet"), varint(400_000_000));
    for at in [7, 12] {
        assert_fails(read(&[&file[..at], &huge, &file[at + 1..]].concat()), &["not a readable Parquet file"]);
    }
}

#[test]
fn parquet_counts_of_strings() {
    // Blocks of 128 in 4 parts, and then the 257 strings that are not null.
    let (file, header) = (fixture("delta-1.parquet"), b"\x80\x01\x04\x81\x02");
    let starts: Vec<usize> = (0..file.len()).filter(|at| file[*at..].starts_with(header)).collect();
    assert_eq!(starts.len(), 3);
    for (start, column) in starts.into_iter().zip([0, 1, 1]) {
        let mut file = file.clone();
        file[start + 3..start + 8].copy_from_slice(&varint(30_000_000_000));
        assert_fails(
            Table::from_reader(&file[..], "file", None).and_then(|it| scan(&it, &[Field::Label(column)])),
            &["states more than it holds"],
        );
    }
}

#[test]
fn parquet_rows() {
    assert_fails(read(&fixture("constant.parquet")), &["1000 times its size"]);
}

#[test]
fn parquet_schema() {
    // A version, and a list of required groups named `a` with one child each.
    let groups = b"\x35\x00\x18\x01a\x15\x02\x00".repeat(100_000);
    let footer = [&b"\x15\x02\x19\xfc"[..], &varint(100_000), &groups, b"\0"].concat();
    let file = [&b"PAR1"[..], &footer, &(footer.len() as u32).to_le_bytes(), b"PAR1"].concat();
    assert_fails(read(&file), &["not a readable Parquet file"]);
}

#[test]
fn parquet_checksums() {
    let file = fixture("checksum.parquet");
    assert_eq!(read(&file).unwrap(), "depth: 1.5 2.5");
    assert_fails(read(&replaced(&file, &1.5_f64.to_le_bytes(), &1.75_f64.to_le_bytes())), &["checksum"]);
}

/// The fixture, with these rows as its data and one shared string.
fn workbook(rows: &str, shared: &str, method: CompressionMethod) -> Vec<u8> {
    let mut original = ZipArchive::new(Cursor::new(fixture("survey.xlsx"))).unwrap();
    let mut copy = ZipWriter::new(Cursor::new(Vec::new()));
    for index in 0..original.len() {
        let (mut part, mut xml) = (original.by_index(index).unwrap(), String::new());
        part.read_to_string(&mut xml).unwrap();
        let name = String::from_utf8_lossy(part.name_raw());
        if name.ends_with("sheet2.xml") {
            xml = format!("<worksheet><sheetData>{rows}</sheetData></worksheet>");
        }
        copy.start_file(name, SimpleFileOptions::default().compression_method(method)).unwrap();
        copy.write_all(xml.as_bytes()).unwrap();
    }
    copy.start_file("xl/sharedStrings.xml", SimpleFileOptions::default()).unwrap();
    write!(copy, "<sst><si><t>{shared}</t></si></sst>").unwrap();
    copy.finish().unwrap().into_inner()
}

#[test]
fn workbooks() {
    let rows = |column: &str, count: u32| -> String {
        (1..=count)
            .map(|row| format!("<row r=\"{row}\"><c r=\"{column}{row}\"><v>{row}.5</v></c></row>"))
            .collect()
    };
    let sound = workbook(&rows("A", 2), "", CompressionMethod::Stored);
    assert_eq!(read(&sound).unwrap(), "x1: 1.5 2.5");
    assert_fails(read(&replaced(&sound, b"2.5<", b"7.5<")), &["checksum"]);
    let repeats = r#"<row><c t="s"><v>0</v></c><c><v>1</v></c></row>"#.repeat(1000);
    for rows in [" ".repeat(100 << 20), rows("XFD", 10_000), repeats] {
        assert_fails(
            read(&workbook(&rows, &"a".repeat(1 << 20), CompressionMethod::Deflated)),
            &["100 times its size"],
        );
    }
}

#[test]
fn npy_headers() {
    let npy = |descr: &str, shape: &str| {
        let header = format!("{{'descr': {descr}, 'fortran_order': False, 'shape': {shape}}}\n");
        read(
            &[&b"\x93NUMPY\x02\0"[..], &(header.len() as u32).to_le_bytes(), header.as_bytes(), &[7]]
                .concat(),
        )
    };
    assert_eq!(npy("[('a ((((((', '|u1')]", "(1,)").unwrap(), "a ((((((: 7");
    assert_eq!(npy(r"[('a\'((((((', '|u1')]", "(1,)").unwrap(), "a'((((((: 7");
    assert_fails(npy(&"[']',".repeat(50_000), "(1,)"), &["nested too deeply"]);
    assert_fails(npy("'|u1'", &format!("({},)", "9".repeat(1 << 20))), &["256 KiB"]);
    assert_fails(npy("'|u1'", "(1000000000000, 1000)"), &["its length"]);
}
