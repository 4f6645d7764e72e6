//! What the text of one cell means.

use crate::Limit;
use crate::error::quote;

/// Case matters: `Na` is sodium and `none` is a category.
const MISSING: [&str; 23] = [
    "", ".", "?", "NA", "na", "N/A", "n/a", "N.A.", "n.a.", "#N/A", "#NA", "<NA>", "NaN", "nan", "NAN",
    "-nan", "-NaN", "NaT", "null", "Null", "NULL", "None", "\\N",
];
const SPREADSHEET_ERRORS: [&str; 9] =
    ["#N/A", "#DIV/0!", "#VALUE!", "#NUM!", "#REF!", "#NAME?", "#NULL!", "#SPILL!", "#CALC!"];
/// Marks that group thousands and can mean nothing else.
const GROUP_MARKS: [char; 5] = ['\u{a0}', '\u{202f}', '\u{2009}', '\'', '’'];
const ADORNMENTS: &str = "()-−<>≤≥~%‰°$€£¥='\"";

#[derive(Clone, Copy, PartialEq, Debug)]
pub(crate) enum Mark {
    Point,
    Comma,
}

#[derive(Clone, Copy, PartialEq, Debug)]
pub(crate) enum Reading {
    Missing,
    Word,
    /// `mark` is the decimal mark that `value` assumes. It is `ambiguous` if it could group thousands.
    Number {
        value: f64,
        mark: Option<Mark>,
        ambiguous: bool,
    },
}

pub(crate) fn is_missing(text: &[u8]) -> bool {
    text.len() <= 4 && MISSING.iter().any(|word| word.as_bytes() == text)
}

/// 1 or 0, as pandas, R and spreadsheets write them.
pub(crate) fn truth(text: &[u8]) -> Option<f64> {
    [&b"false"[..], b"true"].iter().position(|word| word.eq_ignore_ascii_case(text)).map(|it| it as f64)
}

/// Whether text that starts with `#` is a value, and so no comment.
pub(crate) fn starts_with_hash_value(text: &[u8]) -> bool {
    let is_na =
        text.strip_prefix(b"#NA").is_some_and(|rest| !rest.first().is_some_and(u8::is_ascii_alphabetic));
    is_na || SPREADSHEET_ERRORS.iter().any(|error| text.starts_with(error.as_bytes()))
}

/// The value of a cell in a column that uses `mark`: NaN if missing, `None` if [`complaint`] applies.
#[inline]
pub(crate) fn number(text: &[u8], mark: Mark) -> Option<f64> {
    if mark == Mark::Point
        && let Ok(value) = fast_float2::parse::<f64, _>(text)
        && value.is_finite()
    {
        return Some(value);
    }
    match read(text) {
        Reading::Missing => Some(f64::NAN),
        Reading::Number { value, mark: own, .. }
            if value.is_finite() && own.is_none_or(|own| own == mark) =>
        {
            Some(value)
        }
        _ => None,
    }
}

/// The number in a cell such as `<0.5` or `≥ 900`, and its limit, which has yet to be given its place.
pub(crate) fn limit(text: &[u8], mark: Mark) -> Option<(f64, Limit)> {
    let mut signs = ["<=", "≤", "<", ">=", "≥", ">"].into_iter().enumerate();
    let (sign, rest) = signs.find_map(|(at, sign)| Some((at, text.strip_prefix(sign.as_bytes())?)))?;
    let value = number(rest.trim_ascii(), mark).filter(|it| !it.is_nan())?;
    Some((value, Limit { field: 0, row: 0, is_above: sign >= 3, is_strict: sign % 3 == 2 }))
}

/// Why [`number`] refused a cell, and the remedy.
pub(crate) fn complaint(text: &[u8]) -> String {
    let shown = quote(text);
    match read(text) {
        Reading::Number { value, .. } if value.is_infinite() => {
            format!("{shown} is infinite; correct it, or write NA to leave the row out")
        }
        Reading::Number { value, ambiguous: true, .. } => format!(
            "{shown} could be {value} or {:.0}; save the file with decimal points and no thousands separators",
            value * 1000.0
        ),
        Reading::Number { mark, .. } => format!(
            "{shown} implies a decimal {}, unlike the other numbers; use one decimal mark throughout",
            if mark == Some(Mark::Comma) { "comma" } else { "point" }
        ),
        _ if [Mark::Point, Mark::Comma].into_iter().any(|mark| limit(text, mark).is_some()) => format!(
            "{shown} is not a plain number; only the likelihood takes a limit, in a modelled column and with that \
             column's decimal mark"
        ),
        _ => format!(
            "{shown} is not a number; write it as a plain number, as its limit if it is censored (<0.5), or as NA if \
             nothing is known of it"
        ),
    }
}

pub(crate) fn read(text: &[u8]) -> Reading {
    if is_missing(text) {
        return Reading::Missing;
    }
    read_plain(text).or_else(|| read_typeset(text)).unwrap_or(Reading::Word)
}

/// Whether this word is a number in a notation that is not read, as `(3.2)`, `12%`, `<0.5`, `1 234` and `1.5 kg` are.
pub(crate) fn is_adorned_number(text: &[u8]) -> bool {
    let Some(text) = str::from_utf8(text).ok().filter(|it| it.contains(|c: char| c.is_ascii_digit())) else {
        return false;
    };
    let bare = text.trim_matches(|c: char| c.is_whitespace() || ADORNMENTS.contains(c));
    // Spaces may group thousands, and Fortran writes an exponent as `D+02`.
    let respelt = bare.replace(' ', "'").replace("D+", "e+").replace("D-", "e-");
    // After a whole number, a word more often makes a label, as in `1 May`.
    let has_unit = |(value, unit): (&str, &str)| {
        !unit.contains(char::is_whitespace)
            && matches!(read(value.as_bytes()), Reading::Number { mark: Some(_), .. })
    };
    matches!(read(respelt.as_bytes()), Reading::Number { .. })
        || bare.split_once(char::is_whitespace).is_some_and(has_unit)
}

/// An ASCII number with at most one mark.
fn read_plain(text: &[u8]) -> Option<Reading> {
    let Some(at) = memchr::memchr2(b'.', b',', text) else {
        let value = fast_float2::parse(text).ok().filter(|value: &f64| !value.is_nan())?;
        return Some(Reading::Number { value, mark: None, ambiguous: false });
    };
    let (mark, value) = if text[at] == b'.' {
        (Mark::Point, fast_float2::parse(text).ok()?)
    } else {
        // "12," is a number and a separator.
        text.get(at + 1).filter(|byte| byte.is_ascii_digit())?;
        let mut pointed = text.to_vec();
        pointed[at] = b'.';
        (Mark::Comma, fast_float2::parse(pointed).ok()?)
    };
    let ambiguous = is_first_group(&text[..at]) && is_later_group(&text[at + 1..]);
    Some(Reading::Number { value, mark: Some(mark), ambiguous })
}

/// A number with Unicode padding or minus, grouped thousands, or a comment after it.
fn read_typeset(text: &[u8]) -> Option<Reading> {
    let text = str::from_utf8(text).ok()?;
    let text = text.split_once(" #").map_or(text, |(value, _comment)| value).trim();
    if is_missing(text.as_bytes()) {
        return Some(Reading::Missing);
    }
    let text = text.replace(['−', '–'], "-").replace('∞', "inf");
    read_plain(text.as_bytes()).or_else(|| read_grouped(&text))
}

fn read_grouped(text: &str) -> Option<Reading> {
    let separator = text.chars().find(|c| GROUP_MARKS.contains(c) || matches!(c, ',' | '.'))?;
    let (first, rest) = text.split_once(separator)?;
    let whole_end = rest.find(|c: char| c != separator && !c.is_ascii_digit()).unwrap_or(rest.len());
    let (groups, fraction) = rest.split_at(whole_end);
    let is_grouped = is_first_group(first.as_bytes())
        && groups.split(separator).all(|group| is_later_group(group.as_bytes()))
        && !fraction.contains(separator);
    if !is_grouped {
        return None;
    }
    let Reading::Number { value, mark, .. } = read_plain(text.replace(separator, "").as_bytes())? else {
        return None;
    };
    let mark = match separator {
        ',' => Some(Mark::Point),
        '.' => Some(Mark::Comma),
        _ => mark,
    };
    Some(Reading::Number { value, mark, ambiguous: false })
}

fn is_first_group(text: &[u8]) -> bool {
    let digits = text.strip_prefix(b"-").or(text.strip_prefix(b"+")).unwrap_or(text);
    (1..=3).contains(&digits.len()) && digits[0] != b'0' && digits.iter().all(u8::is_ascii_digit)
}

fn is_later_group(text: &[u8]) -> bool {
    text.len() == 3 && text.iter().all(u8::is_ascii_digit)
}
