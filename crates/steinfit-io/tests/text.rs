//! Delimited text as people save it.

mod common;

use common::{assert_fails, describe, scan};
use steinfit_io::{Error, Field, Table};

fn open(text: impl AsRef<[u8]>) -> Result<Table, Error> {
    Table::from_reader(text.as_ref(), "data.csv", None)
}

/// Checks what each text reads as, and that it has a note containing `note`, or none.
#[track_caller]
fn check(cases: &[(&str, &str)], note: Option<&str>) {
    let mut faults = Vec::new();
    for (text, expected) in cases {
        match open(text).and_then(|table| Ok((describe(&table)?, table.notes().join("\n")))) {
            Ok((found, notes))
                if found == *expected && note.map_or(notes.is_empty(), |note| notes.contains(note)) => {}
            other => faults.push(format!("{text:?} gave {other:?}")),
        }
    }
    assert!(faults.is_empty(), "{}", faults.join("\n"));
}

#[test]
fn one_table_in_many_layouts() {
    let texts = [
        "site,depth\nA,12.5\nB,-3\n",
        "\u{feff}site;depth\r\nA;12,5\r\nB;-3",
        "site\tdepth\rA b\t12,5\rB c\t−3\r",
        "site|depth\nA, b|12.5\nB, c|-3\n",
        "  site   depth\n  A   12,5  # checked\n  \"B c\"\t-3\n",
        " site , depth \n \"A, b\" , \"12,5\" \n B , -3\u{a0}\n",
        "sep=;\nsite;depth\nA;12.5\nB;-3\n",
        "Survey of the north shore\n\nsite,depth\nA,12.5\n,\n   \nB,-3\n,\n",
        "Survey, north shore\n\nsite,depth\nA,12.5\nB,-3\n",
        "Report,\n,\nsite,depth\nA,12.5\nB,-3\n",
        "# it's \"open\nsite,depth\n# north, then south\nA,12.5\nB,-3 # checked\n",
        "site,depth,\nA,12.5,\nB,-3\n",
        "site,depth\nA,12.5,\nB,-3,\n",
        "site,depth,\nA,12.5\nB,-3\n",
        "site,depth\n\"A\n\"\"b\"\"\",1.25e1\n5\" nail,-3\n",
        "site,depth\nPlot 1,12.5\nPlot 2,-3\n",
        "\"\",\"site\",\"depth\"\n\"1\",\"A\",12.5\n\"2\",\"B\",-3\n",
        "\"site\" \"depth\"\n\"1\" \"A\" 12.5\n\"2\" \"B\" -3\n",
        ",site,depth\n0,A,12.5\n1,B,-3\n",
        "Unnamed: 0,site,depth\n0,A,12.5\n1,B,-3\n",
        "#,site,depth\n1,A,12.5\n2,B,-3\n",
        "# site depth\nA 12.5\nB -3\n",
        "```csv\nsite,depth\nA,12.5\nB,-3\n```\n",
    ];
    check(&texts.map(|text| (text, "site: text; depth: 12.5 -3")), None);
}

#[test]
fn headers_marks_and_missing_values() {
    let cases = [
        ("1.5\n2\n", "x1: 1.5 2"),
        ("1,5;2\n3;4,25\n", "x1: 1.5 3; x2: 2 4.25"),
        ("1,5 2\n3 4,25\n", "x1: 1.5 3; x2: 2 4.25"),
        ("1.5, 2\n3, 4\n", "x1: 1.5 3; x2: 2 4"),
        ("NA,2\n3,4\n", "x1: NA 3; x2: 2 4"),
        ("depth\n12,5\n13,25\n", "depth: 12.5 13.25"),
        ("depth in m\n12,5\n13\n1,234\n", "depth in m: 12.5 13 1.234"),
        ("depth\n\"12,5\"\n\"\"\n", "depth: 12.5 NA"),
        ("North shore\n\"\"\ndepth\n1\n", "depth: 1"),
        ("North shore\n\ndepth\n1\n", "depth: 1"),
        ("a,b\n12,5\n13,25\n", "a: 12 13; b: 5 25"),
        ("a;b\n1,234;0,5\n2;1\n", "a: 1.234 2; b: 0.5 1"),
        ("a;b\n1.234,5;1\u{a0}234\n2;1\n", "a: 1234.5 2; b: 1234 1"),
        ("a\n\"1,234.5\"\n\"1,000,000\"\n", "a: 1234.5 1000000"),
        ("a\n#N/A\nNA\nNaN\nN/A\nnull\nNone\n.\n1\n", "a: NA NA NA NA NA NA NA 1"),
        ("Na\n1\n", "Na: 1"),
        ("y,drug\n0.5,none\n1.2,drug\n", "y: 0.5 1.2; drug: text"),
        ("<5 years,>65 years\n1,2\n", "<5 years: 1; >65 years: 2"),
        ("age,b\n<65,1\n>65,2\n<65,3\n", "age: text; b: 1 2 3"),
        ("5%,95%\n1,2\n", "5%: 1; 95%: 2"),
        ("day,id,a\n1 May,1-2,1\n2 May,1-3,2\n", "day: text; id: text; a: 1 2"),
        ("PAR1,PAR2\n1,2\n", "PAR1: 1; PAR2: 2"),
        ("a,,c\n1,2,3\n", "a: 1; x2: 2; c: 3"),
        ("a,b\n1,\n2,\n", "a: 1 2; b: text"),
        ("Group,Values,\na,b,c\n1,2,3\n", "a: 1; b: 2; c: 3"),
        (",0,1\n0,5,6\n1,7,8\n", "0: 5 7; 1: 6 8"),
        ("# made by a script\n1.5\n", "x1: 1.5"),
        ("# a b\n1.5,2\n", "a: 1.5; b: 2"),
        ("a,b\nyes,no\nno,no\n", "a: text; b: text"),
        ("yes,no\nno,no\nyes,yes\n", "x1: text; x2: text"),
    ];
    check(&cases, None);
}

#[test]
fn doubtful_choices_are_noted() {
    let numbers_as_names = [
        ("0,1\n0.5,1.5\n", "0: 0.5; 1: 1.5"),
        ("0\n0.5\n1.5\n", "0: 0.5 1.5"),
        ("land,2019,2020\nA,5,6\nB,7,8\n", "land: text; 2019: 5 7; 2020: 6 8"),
    ];
    check(&numbers_as_names, Some("read as column names"));
    check(&[("0,1\n1,0\n", "x1: 0 1; x2: 1 0")], Some("read as data"));
    check(&[("12,5\n13,25\n", "x1: 12 13; x2: 5 25")], Some("two whole numbers"));
    check(&[("12,50\n13,05\n", "x1: 12.5 13.05")], Some("decimal comma"));
    check(&[("a;b\n1,234;1\n2,345;2\n", "a: 1.234 2.345; b: 1 2")], Some("not 1234"));
    check(&[("a,a,a_1\n1,2,3\n", "a_2: 1; a_3: 2; a_1: 3")], Some("several columns are named \"a\""));
    check(&[("Survey\n1.5,2\n2.5,3\n", "x1: 1.5 2.5; x2: 2 3")], Some("line 1 was skipped"));
    check(&[("Year,2020,\na,b,c\n1,2,3\n4,5,6\n", "a: 1 4; b: 2 5; c: 3 6")], Some("line 1 holds numbers"));
    check(&[("Survey of the north shore\ndepth\n1\n", "depth: 1")], Some("as a title"));
    check(&[("Survey\n\ndepth\n1\n", "depth: 1")], Some("as a title"));
    check(&[("depth\n\n1,5\n2,5\n", "depth: 1.5 2.5")], Some("not as a title"));
    check(&[("id,a\n#1,5\nB,6\n", "id: text; a: 6")], Some("line 2 starts with #"));
    check(
        &[("g,a\nA,1\nTotal,1\nB,2\nC,3\nD,4\nE,5\nTotal,9\n", "g: text; a: 1 1 2 3 4 5 9")],
        Some("line 3"),
    );
    check(&[("(3.5)\n1\n2\n", "(3.5): 1 2"), ("<5 years\n1\n", "<5 years: 1")], Some("a column's name"));
    check(&[("depth\nA\t1.5\nB\t2\n", "depth: 1.5 2")], Some("row names"));
}

#[test]
fn faults_name_their_place() {
    let cases: &[(&str, &[&str])] = &[
        ("a,b\nA,1\n\nB,<0.5\nC,2\n", &["data.csv, line 4, column \"b\"", "\"<0.5\""]),
        ("a,b\nA,lost\nB,1\nC,2\n", &["line 2", "\"lost\""]),
        ("depth\nlost\n1\n2\n", &["line 2", "\"depth\"", "\"lost\""]),
        ("site,depth\n\nA,lost\nB,1\nC,2\n", &["line 3", "\"lost\""]),
        ("S0,lost\nS1,1\nS2,2\n", &["line 1", "\"lost\""]),
        ("x, y\n1,5, 2,5\n3,5, 4,5\n", &["line 2", "decimal comma"]),
        ("<0.5\n1\n2\n", &["line 1", "\"x1\""]),
        ("lost,1\n2,3\n4,5\n", &["line 1", "\"lost\""]),
        ("a,b\nm,kg\n1,2\n", &["line 2", "units"]),
        ("a\n1\n#DIV/0!\n", &["line 3", "#DIV/0!"]),
        ("a\n1\n-inf\n", &["line 3", "infinite"]),
        ("a\n1\n1e999\n", &["line 3", "infinite"]),
        ("a,b\n1,2\n3\n4,5\n", &["line 3", "1 cell but the header has 2"]),
        ("a,b\n3\n1,2\n4,5\n", &["line 2", "1 cell"]),
        ("3\n1.5,2\n4.5,5\n6.5,7\n", &["line 1", "1 cell"]),
        ("a,b\n1\n2\n", &["line 2", "1 cell"]),
        ("a,b,c\n1,2\n3,4\n", &["line 2", "2 cells"]),
        ("site,depth\nA,12,5\nB,13,5\n", &["line 2", "decimal comma"]),
        ("a,b\n1,5,2,5\n3,5,4,5\n", &["line 2", "4 cells"]),
        ("a\n1,234\n950\n", &["line 2", "1.234 or 1234"]),
        ("a,b\n\"1,234\",1\n\"2,345\",2\n", &["line 2", "1.234 or 1234"]),
        ("a;b\n1.200;0,5\n17;1\n", &["line 2", "1.2 or 1200"]),
        ("a;b\n1,5;1\n2.5;1\n3,5;1\n", &["line 3", "one decimal mark"]),
        ("a,b\nA,1\nB,2\nTotal,3\n", &["line 4", "\"Total\""]),
        ("a\n1\n2\n3\n4\n5\n6\n7\n8\n36\n", &["line 10", "sum"]),
        ("a,b\nA,1\n\"B,2\nC,3\n", &["line 3", "quotation mark"]),
        ("a,b\n\"A,1\nB,2\n\"C,3\n", &["line 2", "quotation mark"]),
        ("depth\n", &["no data rows"]),
        ("a,b\n,\n", &["no data rows"]),
        ("", &["no data rows"]),
    ];
    for (text, parts) in cases {
        assert_fails(open(text).and_then(|table| describe(&table)), parts);
    }
}

#[test]
fn a_column_of_numbers_in_another_notation_is_not_passed_over_as_text() {
    let signs = ["(26.4)", "26.4-", "12%", "12,5 %", "$1,200.50", "3 €", "<0.5", "26.4°", "1.5 kg"];
    for cell in signs.into_iter().chain(["1 234,5", "1.5D+02", "'12'", "=\"12\""]) {
        let rows = format!("{cell};1\n").repeat(9);
        let table = open(format!("a;b\n{rows}1;1\n2;1\n3;1\n4;1\n5;1\n")).unwrap();
        assert_fails(describe(&table), &["line 2", "column \"a\"", cell, "plain number"]);
    }
}

#[test]
fn encodings() {
    let units = || "\u{feff}Größe\tb\r\n1,5\t2\r\n".encode_utf16();
    for bytes in
        [units().flat_map(u16::to_le_bytes).collect::<Vec<_>>(), units().flat_map(u16::to_be_bytes).collect()]
    {
        assert_eq!(describe(&open(bytes).unwrap()).unwrap(), "Größe: 1.5; b: 2");
    }
    let bytes = b"name,h\xf6he\nM\xfcller,1\nM\xf6ller,2\n";
    let latin = open(bytes).unwrap();
    assert_eq!(latin.columns()[1].name, "h\u{fffd}he");
    assert_eq!(scan(&latin, &[Field::Group(0)]).unwrap().values[0], [Some(0.0), Some(1.0)]);
    assert_fails(scan(&latin, &[Field::Label(0)]), &["line 2", "could not be decoded"]);
    for encoding in ["windows-1252", "cp1252", "latin-1"] {
        let named = Table::from_reader(&bytes[..], "data.csv", Some(encoding)).unwrap();
        assert_eq!(named.columns()[1].name, "höhe");
        assert_eq!(scan(&named, &[Field::Label(0)]).unwrap().labels[0], ["Müller", "Möller"]);
    }
    assert_fails(Table::from_reader(&bytes[..], "data.csv", Some("klingon")), &["klingon", "no encoding"]);
}

#[test]
fn a_label_is_one_however_it_is_spelt_and_holds_no_control_character() {
    let table = open("g\x1b[2J,y\né,1\ne\u{301},2\n'+,3\n+,4\n\x07,5\n").unwrap();
    let scanned = scan(&table, &[Field::Label(0)]).unwrap();
    assert_eq!(scanned.values[0], [0.0, 0.0, 1.0, 1.0, 2.0].map(Some));
    assert_eq!(scanned.labels[0], ["é", "+", "\\u0007"]);
    assert_eq!(table.columns()[0].name, "g\\u001b[2J");
}

#[test]
fn truth_values_are_numbers_only_in_a_column_of_their_own() {
    let table = open("died,y\nTRUE,1\nFalse,2\nNA,TRUE\n").unwrap();
    assert_eq!(scan(&table, &[Field::Number(0)]).unwrap().values[0], [Some(1.0), Some(0.0), None]);
    assert_fails(scan(&table, &[Field::Number(1)]), &["line 4", "TRUE"]);
}

#[test]
fn other_formats_are_refused_by_name() {
    assert_fails(open("{\"a\": 1, \"b\": 2}\n{\"a\": 3, \"b\": 4}\n"), &["JSON lines"]);
    assert_fails(open(b"ARROW1\0\0\xff\xff\xff\xff"), &["Feather"]);
}

#[test]
fn labels_are_exact_and_other_columns_are_not_validated() {
    let table = open("id,y\n9007199254740993,1\n9007199254740992,inf\nNA,x\n9007199254740993,2\n").unwrap();
    let scanned = scan(&table, &[Field::Label(0)]).unwrap();
    assert_eq!(scanned.values[0], [Some(0.0), Some(1.0), None, Some(0.0)]);
    assert_eq!(scanned.labels[0], ["9007199254740993", "9007199254740992"]);
    assert_fails(
        scan(&open("site,y\nS0,1\nS1,2\n").unwrap(), &[Field::Number(0)]),
        &["\"S0\"", "holds labels"],
    );
}

#[test]
fn pieces_join_up_whatever_the_threads() {
    let rows = 150_000;
    let mut text = String::from("note,group,y,late\r\n");
    for row in 0..rows {
        let late = if row + 1 == rows { "7" } else { "" };
        text += &format!("\"a\r\n# \"\"b\r\n1,2,3\",g{},{:e},{late}\r\n", row / 1000, f64::from(row) / 7.0);
    }
    let table = open(&text).unwrap();
    assert!(table.columns()[3].is_number);
    for threads in [1, 3] {
        let pool = rayon::ThreadPoolBuilder::new().num_threads(threads).build().unwrap();
        let scanned = pool.install(|| scan(&table, &[Field::Label(1), Field::Number(2)])).unwrap();
        assert!(scanned.lines.into_iter().eq((0..rows as u64).map(|row| 2 + 3 * row)));
        assert!(scanned.values[0].iter().copied().eq((0..rows).map(|row| Some(f64::from(row / 1000)))));
        assert!(scanned.values[1].iter().copied().eq((0..rows).map(|row| Some(f64::from(row) / 7.0))));
    }
    let spoilt = open(text + "a,b,oops,\r\n").unwrap();
    assert_fails(scan(&spoilt, &[Field::Number(2)]), &["line 450002", "oops"]);
}

#[test]
fn limits() {
    let wide = |columns| open((vec!["0.125"; columns].join(",") + "\n").repeat(3));
    let scanned = scan(&wide(20_000).unwrap(), &[Field::Number(19_999)]).unwrap();
    assert_eq!(scanned.values[0], [Some(0.125); 3]);
    assert_fails(wide(100_001), &["100000 columns"]);
    assert_fails(wide(200_000), &["100000 columns"]);
    assert_fails(open("1".repeat(20 << 20)), &["16 MiB"]);
    assert_fails(open("a".repeat(5000) + "\n1\n"), &["4096 bytes"]);
    assert_fails(Table::from_reader(std::io::repeat(0), "an endless stream", None), &["binary"]);
    assert_fails(open(b"\xfd7zXZ\0"), &["compressed"]);
    assert_fails(open(b"a\0,\0b\0\n\x001\0,\x002\0"), &["binary"]);
}

/// Each of these takes minutes if some step costs the width times the length.
#[test]
fn a_wide_table_is_read_in_linear_time() {
    let words = open(format!("{0}b\n{1}1\n{1}2\n", "a,".repeat(90_000), "word,".repeat(90_000))).unwrap();
    assert_eq!(scan(&words, &[Field::Number(90_000)]).unwrap().values[0], [Some(1.0), Some(2.0)]);
    let row = vec!["0.5"; 20_000].join(",") + "\n";
    let spaced = open(row.repeat(40) + &"\n".repeat(4_000_000)).unwrap();
    assert_eq!(scan(&spaced, &(0..20_000).map(Field::Number).collect::<Vec<_>>()).unwrap().lines.len(), 40);
}

proptest::proptest! {
    #![proptest_config(proptest::test_runner::Config { cases: 5000, rng_seed: proptest::test_runner::RngSeed::Fixed(1), failure_persistence: None, ..Default::default() })]

    #[test]
    fn numbers_round_as_the_standard_library_does(cell in "[-+]?[0-9]{1,20}\\.[0-9]{0,25}(e-?[0-9]{1,2})?") {
        for text in [format!("bare\n{cell}\n"), format!("quoted\n\"{cell}\"\n")] {
            assert_eq!(scan(&open(text).unwrap(), &[Field::Number(0)]).unwrap().values[0], [cell.parse().ok()]);
        }
    }

    /// A label among the fields turns the fast path off.
    #[test]
    fn the_fast_path_changes_nothing(rows in "(([1a\"# -]{0,2},)?-?[0-9][.e#]?[0-9]?,?(\n|\r|\r\n)){0,4}") {
        if let Ok(table) = open(format!("a,b\nA,1\nB,2\nC,3\n{rows}")) {
            let numbers = |fields| scan(&table, fields).map(|mut all| (all.lines, all.values.remove(0))).ok();
            assert_eq!(numbers(&[Field::Number(1)]), numbers(&[Field::Number(1), Field::Label(0)]));
        }
    }

    #[test]
    fn no_text_panics(text in "([012ab.,,;\t \"#-]{0,8}(\n|\r|\r\n)){0,7}") {
        let _ = open(text).and_then(|table| describe(&table));
    }
}

#[test]
fn gzip_gives_the_plain_files_table_unless_it_is_cut_short() {
    use std::io::Write;
    let text = format!("a,b\n{}", "1.5,2\n3,4\n".repeat(2000));
    let mut encoder = flate2::write::GzEncoder::new(Vec::new(), flate2::Compression::default());
    encoder.write_all(text.as_bytes()).unwrap();
    let packed = encoder.finish().unwrap();
    assert_eq!(describe(&open(&packed).unwrap()).unwrap(), describe(&open(&text).unwrap()).unwrap());
    assert!(open(&packed[..packed.len() - 12]).is_err());
}

#[test]
fn a_comment_that_has_a_rows_cells_is_noted_wherever_it_stands() {
    for (above, line) in
        [("tag,u\nb,1\n".into(), 3), (String::new(), 1), ("b,1.5\n".repeat(400_000), 400_001)]
    {
        let table = open(above + "# 1,2\nb,3.5\n").unwrap();
        scan(&table, &[Field::Number(1)]).unwrap();
        assert!(table.notes()[0].contains(&format!("line {line} starts with #")));
    }
}

#[test]
fn a_long_cell_is_read_whole_with_or_without_quotes() {
    let long = "ab".repeat(3000);
    let table = open(format!("g,y\n{long},1\n\"{long}\"\"\",2\n")).unwrap();
    assert_eq!(scan(&table, &[Field::Label(0)]).unwrap().labels[0], [long.clone(), long + "\""]);
}
