//! `.npy`, Parquet, `.xlsx` and columns in memory. `data/make.py` states what the fixtures hold.

mod common;

use std::path::{Path, PathBuf};
use std::sync::Arc;

use common::{assert_fails, describe, scan};
use steinfit_io::Field::{Label, Number};
use steinfit_io::{Table, Values};

fn path(name: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/data").join(name)
}

fn open(name: &str) -> Table {
    Table::open(&path(name), None).unwrap()
}

#[test]
fn npy_matrices_in_both_orders() {
    for name in ["rows.npy", "columns.npy"] {
        assert_eq!(describe(&open(name)).unwrap(), "x1: 1.5 NA 5; x2: -2 4 6.25");
    }
    assert_fails(Table::open(&path("cube.npy"), None), &["[2, 2, 2]"]);
    assert_fails(Table::open(&path("objects.npy"), None), &["astype"]);
}

#[test]
fn npy_spans_batches() {
    let rows = 100_000;
    for (order, second_column) in [("False", (1, 2)), ("True", (rows, 1))] {
        let header = format!("{{'descr': '<i4', 'fortran_order': {order}, 'shape': ({rows}, 2), }}\n");
        let mut bytes = [b"\x93NUMPY\x01\0", &[header.len() as u8, 0][..], header.as_bytes()].concat();
        bytes.extend((0..2 * rows).flat_map(i32::to_le_bytes));
        let scanned =
            scan(&Table::from_reader(&bytes[..], "a.npy", None).unwrap(), &[Number(0), Number(1)]).unwrap();
        let (first, step) = second_column;
        assert!(
            scanned.values[1].iter().copied().eq((0..rows).map(|row| Some(f64::from(first + step * row))))
        );
    }
}

#[test]
fn npy_records() {
    let table = open("records.npy");
    let scanned = scan(&table, &[Number(0), Label(1), Number(2), Label(4)]).unwrap();
    assert_eq!(scanned.values[0], [Some(-3.0), Some(7.0)]);
    assert_eq!(scanned.labels[1], ["9223372036854775809", "9223372036854775810"]);
    assert_eq!(scanned.values[2], [Some(1.0), Some(0.0)]);
    assert_eq!(scanned.labels[3], ["Köln", "Ulm"]);
    assert_fails(scan(&table, &[Number(3)]), &["row 2", "\"half\"", "infinite"]);
}

#[test]
fn parquet_codecs_row_groups_and_index() {
    for codec in ["snappy", "zstd", "gzip", "lz4"] {
        let table = open(&format!("{codec}.parquet"));
        assert_eq!(describe(&table).unwrap(), "depth: 1.5 NA -2.25");
        assert_eq!(scan(&table, &[]).unwrap().lines, [1, 2, 3]);
    }
    assert_fails(Table::open(&path("brotli.parquet"), None), &["Brotli compression is not read", "Snappy"]);
}

#[test]
fn parquet_delta_encoded_strings() {
    for name in ["delta-1.parquet", "delta-2.parquet"] {
        let scanned = scan(&open(name), &[Label(0), Label(1)]).unwrap();
        for (codes, labels) in scanned.values.iter().zip(&scanned.labels) {
            let words = codes.iter().map(|code| code.map(|code| labels[code as usize].clone()));
            assert!(words.eq((0..300).map(|row| (row % 7 > 0).then(|| format!("site {}", row / 3)))));
        }
    }
}

#[test]
fn parquet_types() {
    let table = open("types.parquet");
    let expected = "flag: 1 NA; id: 9223372036854776000 9223372036854776000; price: -0.05 12.3; half: 0.5 -2; \
                    digits: 1.5 NA; site: text; day: text; items: text";
    assert_eq!(describe(&table).unwrap(), expected);
    let labels = scan(&table, &[Label(1), Label(5)]).unwrap().labels;
    assert_eq!(labels, [["9223372036854775809", "9223372036854775810"], ["b", "a"]]);
    assert_fails(scan(&table, &[Number(6)]), &["row 1", "\"day\"", "date"]);
    assert_fails(scan(&table, &[Number(7)]), &["\"items\"", "lists"]);
}

#[test]
fn workbook() {
    let table = open("survey.xlsx");
    let names: Vec<_> = table.columns().iter().map(|column| &column.name).collect();
    assert_eq!(names, ["site", "depth", "wet", "day", "ratio"]);
    assert!(table.notes()[0].contains("\"Survey\" was read"));
    let scanned = scan(&table, &[Label(0), Number(1), Number(2), Label(3)]).unwrap();
    assert_eq!(scanned.lines, [4, 5, 7]);
    assert_eq!(scanned.labels[0], ["a \"b\"", "#2", "c d"]);
    assert_eq!(scanned.values[1], [Some(1.234), None, Some(2.5)]);
    assert_eq!(scanned.values[2], [Some(1.0), Some(0.0), None]);
    assert_eq!(scanned.labels[3], ["2020-01-31"]);
    assert_fails(scan(&table, &[Number(4)]), &["sheet \"Survey\"", "line 5", "#DIV/0!"]);
}

#[test]
fn damaged_files_do_not_panic() {
    for name in ["rows.npy", "records.npy", "types.parquet", "zstd.parquet", "survey.xlsx"] {
        let whole = std::fs::read(path(name)).unwrap();
        assert!(Table::from_reader(&whole[..whole.len() - 9], name, None).is_err());
        for at in 0..whole.len() {
            let mut bytes = whole.clone();
            bytes[at] ^= 1 << (at % 8);
            let _ = Table::from_reader(&bytes[..], name, None).and_then(|table| describe(&table));
        }
    }
}

#[test]
fn columns_in_memory() {
    let column = |name: &str, values: &[f64]| (name.into(), Values::Numbers(Arc::new(values.to_vec())));
    let table = |values: &[f64]| Table::from_values(vec![column("a", values)]);
    let scanned = scan(&table(&[0.0, f64::NAN, 2.5, -0.0]).unwrap(), &[Number(0), Label(0)]).unwrap();
    assert_eq!(scanned.lines, [1, 2, 3, 4]);
    assert_eq!(scanned.values[0], [Some(0.0), None, Some(2.5), Some(0.0)]);
    assert_eq!(scanned.values[1], [Some(0.0), None, Some(1.0), Some(0.0)]);
    assert_eq!(scanned.labels, [vec![], vec!["0", "2.5"]]);
    assert_fails(describe(&table(&[1.0, f64::INFINITY]).unwrap()), &["row 2", "\"a\"", "infinite"]);
    assert_fails(scan(&table(&[1.0]).unwrap(), &[Number(1)]), &["index 1"]);
    assert_fails(table(&[]), &["no data rows"]);
    assert_fails(Table::from_values(vec![column("a", &[1.0]), column("b", &[])]), &["\"b\" has 0 rows"]);
}

#[test]
fn a_folder_of_parquet_parts_is_one_table_unless_they_differ() {
    let folder = tempfile::tempdir().unwrap();
    let add = |from: &str, to: &str| std::fs::copy(path(from), folder.path().join(to)).unwrap();
    add("snappy.parquet", "part.10.parquet");
    add("checksum.parquet", "part.9.parquet");
    add("make.py", "_SUCCESS");
    assert_fails(Table::open(folder.path(), None), &["part.10.parquet", "differ"]);
    add("zstd.parquet", "part.9.parquet");
    let table = Table::open(folder.path(), None).unwrap();
    assert_eq!(describe(&table).unwrap(), "depth: 1.5 NA -2.25 1.5 NA -2.25");
    assert_eq!(scan(&table, &[]).unwrap().lines, [1, 2, 3, 4, 5, 6]);
    add("gzip.parquet", "part.9.parquet");
    assert_fails(describe(&table), &["changed"]);
    add("make.py", "notes.txt");
    assert_fails(Table::open(folder.path(), None), &["notes.txt", "not a Parquet file"]);
}
