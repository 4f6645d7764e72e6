//! Reads the values of flags.

use std::str::FromStr;

/// The items of one flag, which may itself be repeated.
#[derive(Clone)]
pub struct List<T>(Vec<T>);

pub fn items<T: Clone>(lists: &[List<T>]) -> impl Iterator<Item = T> {
    lists.iter().flat_map(|list| list.0.iter().cloned())
}

/// `None` if the flag was not given.
pub fn items_if_any<T: Clone>(lists: &[List<T>]) -> Option<impl Iterator<Item = T>> {
    (!lists.is_empty()).then(|| items(lists))
}

/// `1e6` will do too.
pub fn parse_count(text: &str) -> Result<usize, String> {
    let count = text.parse::<f64>().ok().filter(|it| *it >= 0.0 && it.fract() == 0.0);
    count.map(|it| it as usize).ok_or("expected a whole number".into())
}

pub fn parse_trimmed<T: FromStr>(text: &str) -> Result<T, T::Err> {
    text.trim().parse()
}

/// Splits at commas that stand outside brackets and backticks.
pub fn parse_list(text: &str) -> Result<List<String>, String> {
    let (mut depth, mut quoted) = (0, false);
    let is_separator = |character: char| {
        match character {
            '`' => quoted = !quoted,
            '[' | '(' if !quoted => depth += 1,
            ']' | ')' if !quoted => depth -= 1,
            _ => {}
        }
        character == ',' && depth <= 0 && !quoted
    };
    let items: Vec<String> =
        text.split(is_separator).map(|item| item.trim().trim_matches('`').into()).collect();
    if items.iter().any(String::is_empty) {
        Err("the list has an empty item".into())
    } else {
        Ok(List(items))
    }
}

pub fn parse_assignments(text: &str) -> Result<List<(String, f64)>, String> {
    let parse = |item: &String| {
        let (name, value) = item
            .split_once('=')
            .ok_or(format!("expected NAME=NUMBER, with a decimal point, but found `{item}`"))?;
        if value.trim().starts_with('[') {
            return Err(format!("give an array's elements one by one, as in {name}[1]=2,{name}[2]=3"));
        }
        let value = value.trim().parse().map_err(|_| format!("`{value}` is not a number"))?;
        Ok((name.trim().to_string(), value))
    };
    parse_list(text)?.0.iter().map(parse).collect::<Result<_, _>>().map(List)
}

/// Sets an option only if its flag was given, so that every default lives in the library.
pub fn given<O, T>(options: O, value: Option<T>, set: impl FnOnce(O, T) -> O) -> O {
    match value {
        Some(value) => set(options, value),
        None => options,
    }
}
