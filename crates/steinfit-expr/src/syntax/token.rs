//! Splits text into tokens.

use crate::error::{Error, Remedy, Source, Span};
use crate::{MAX_NAME_BYTES, MAX_SOURCE_BYTES};

#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Token<'a> {
    Number(f64),
    Word(&'a str),
    Quoted(&'a str),
    Symbol(&'static str),
    Newline,
    End,
}

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Lines {
    Ignored,
    EndStatements,
}

/// Longer symbols come before their prefixes.
const SYMBOLS: [&str; 20] =
    ["<=", ">=", "==", "!=", "+", "-", "*", "/", "^", "(", ")", "[", "]", "{", "}", ",", ":", "=", "<", ">"];
/// Other spellings, including those pasted from a paper.
const SPELLINGS: [(&str, &str); 8] =
    [("**", "^"), ("−", "-"), ("–", "-"), ("×", "*"), ("·", "*"), ("⋅", "*"), ("≤", "<="), ("≥", ">=")];

pub(super) fn tokenize(source: &Source, lines: Lines) -> Result<Vec<(Token<'_>, Span)>, Error> {
    let text = source.text.as_str();
    if text.len() > MAX_SOURCE_BYTES {
        let origin = &source.origin;
        return Err(Error::new(format!("{origin} is longer than the limit of {MAX_SOURCE_BYTES} bytes")));
    }
    let mut tokens: Vec<(Token, Span)> = Vec::new();
    let mut open_brackets = 0_usize;
    let mut at = 0;
    while let Some(first) = text[at..].chars().next() {
        let rest = &text[at..];
        let (token, length) = match first {
            '\n' | '\r' | ';' if lines == Lines::EndStatements => {
                let continues = open_brackets > 0 || tokens.last().is_none_or(|(last, _)| continues(*last));
                ((!continues).then_some(Token::Newline), 1)
            }
            '#' => (None, rest.find(['\n', '\r']).unwrap_or(rest.len())),
            _ if first.is_whitespace() => (None, first.len_utf8()),
            _ => {
                let (token, length) = leading_token(rest).map_err(|why| {
                    let remedy = (first == '~').then_some(Remedy::ChooseColumns);
                    source.error(&(at..at + first.len_utf8()), why).with_remedy(remedy)
                })?;
                (Some(token), length)
            }
        };
        match token {
            Some(Token::Word(name) | Token::Quoted(name)) if name.len() > MAX_NAME_BYTES => {
                let message = format!("this name is longer than the limit of {MAX_NAME_BYTES} bytes");
                return Err(source.error(&(at..at + first.len_utf8()), message));
            }
            Some(Token::Symbol("(" | "[")) => open_brackets += 1,
            Some(Token::Symbol(")" | "]")) => open_brackets = open_brackets.saturating_sub(1),
            // No statement begins with an operator, so this line continues the last.
            Some(Token::Symbol("+" | "-" | "*" | "/" | "^")) => {
                tokens.pop_if(|(last, _)| *last == Token::Newline);
            }
            _ => {}
        }
        tokens.extend(token.map(|token| (token, at..at + length)));
        at += length;
    }
    let end = text.trim_end().len();
    tokens.push((Token::End, end..end));
    Ok(tokens)
}

fn continues(last: Token) -> bool {
    matches!(last, Token::Newline | Token::Symbol("+" | "-" | "*" | "/" | "^" | "=" | ","))
}

fn leading_token(rest: &str) -> Result<(Token<'_>, usize), String> {
    let mut symbols = SPELLINGS.into_iter().chain(SYMBOLS.map(|symbol| (symbol, symbol)));
    if let Some((spelling, symbol)) = symbols.find(|(spelling, _)| rest.starts_with(spelling)) {
        return Ok((Token::Symbol(symbol), spelling.len()));
    }
    if let Some(quoted) = rest.strip_prefix('`') {
        let length = quoted.find('`').ok_or("this backtick is never closed")?;
        return Ok((Token::Quoted(&quoted[..length]), length + 2));
    }
    if rest.starts_with(|c: char| c.is_ascii_digit() || c == '.') {
        let digits = &rest[..number_length(rest)];
        return match digits.parse::<f64>() {
            Ok(value) if value.is_finite() => Ok((Token::Number(value), digits.len())),
            _ => Err(format!("`{digits}` is not a number; a column name with a dot in it needs backticks")),
        };
    }
    // Superscripts are not part of a name: `x²` must not become a new parameter.
    let in_name = |c: char| c.is_alphabetic() || c.is_ascii_digit() || c == '_' || ('₀'..='₉').contains(&c);
    match rest.find(|c| !in_name(c)).unwrap_or(rest.len()) {
        0 => Err(unexpected_character(rest.chars().next().unwrap_or_default())),
        length => Ok((Token::Word(&rest[..length]), length)),
    }
}

fn unexpected_character(character: char) -> String {
    let advice = match character {
        '²' | '³' | '⁴' => "; write a power as x^2",
        '~' => {
            "; a formula is a log density, so a regression is -(y - a - b*t)^2 / (2*s^2), with y as the modelled column"
        }
        '|' => "; write an absolute value as abs(x)",
        '@' | '%' => "; write a matrix product as matmul(A, x)",
        '\'' | '"' => "; quote a column name with backticks",
        _ => "",
    };
    format!("unexpected character {character:?}{advice}")
}

fn number_length(text: &str) -> usize {
    let digits_end = |from: usize, allow_point: bool| {
        let is_digit = |c: char| c.is_ascii_digit() || (allow_point && c == '.');
        text[from..].find(|c| !is_digit(c)).map_or(text.len(), |length| from + length)
    };
    let mantissa = digits_end(0, true);
    match text.as_bytes()[mantissa..] {
        [b'e' | b'E', b'0'..=b'9', ..] => digits_end(mantissa + 1, false),
        [b'e' | b'E', b'+' | b'-', b'0'..=b'9', ..] => digits_end(mantissa + 2, false),
        _ => mantissa,
    }
}
