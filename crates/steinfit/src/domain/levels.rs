//! The two values of each binary column. The one that sorts later is the spin +1.

use std::cmp::Ordering;
use std::fmt;

use serde::{Deserialize, Serialize};
use steinfit_io::canonical;

use crate::base::{Result, Setting, Warning, listed};

/// A value as the data has it.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(untagged)]
pub(crate) enum Level {
    Number(f64),
    Text(String),
}

/// A value that a column holds.
#[derive(Serialize, Deserialize)]
pub(crate) struct Sighting {
    #[serde(with = "crate::base::as_json")]
    pub level: Level,
    pub first_line: u64,
    pub count: usize,
}

impl Level {
    pub fn order(&self, other: &Self) -> Ordering {
        match (self, other) {
            (Self::Number(a), Self::Number(b)) => a.total_cmp(b),
            _ => (self.folded(), self.to_string()).cmp(&(other.folded(), other.to_string())),
        }
    }

    fn folded(&self) -> String {
        canonical(&self.to_string()).to_lowercase()
    }

    pub fn is_spelt(&self, label: &str) -> bool {
        match self {
            Self::Number(value) => label.parse() == Ok(*value),
            Self::Text(text) => canonical(text) == canonical(label),
        }
    }

    /// The spin, if this is one of the pair: exactly, or else ignoring case.
    pub fn spin(&self, pair: &[Self; 2]) -> Option<f64> {
        let place = pair.iter().position(|it| it == self);
        place.or_else(|| pair.iter().position(|it| it.folded() == self.folded())).map(|it| [-1.0, 1.0][it])
    }
}

impl PartialEq for Level {
    fn eq(&self, other: &Self) -> bool {
        match (self, other) {
            (Self::Number(a), Self::Number(b)) => a == b,
            (Self::Text(_), Self::Text(label)) => self.is_spelt(label),
            _ => false,
        }
    }
}

impl fmt::Display for Level {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::Number(value) => value.fmt(f),
            Self::Text(text) => text.fmt(f),
        }
    }
}

/// Each column's −1 and +1, from the values seen in it.
pub(crate) fn choose_levels(
    names: &[String],
    seen: &[Vec<Sighting>],
) -> Result<(Vec<[Level; 2]>, Option<Warning>)> {
    let distinct: Vec<Vec<Level>> =
        names.iter().zip(seen).map(|(name, seen)| at_most_two(name, seen)).collect::<Result<_>>()?;
    let whole = || distinct.iter().filter_map(|it| <[Level; 2]>::try_from(it.clone()).ok());
    let usual = [0.0, -1.0].map(|low| [low, 1.0].map(Level::Number));
    // A constant column shows only one of its values.
    let complete = |(name, levels): (&String, &Vec<Level>)| match &levels[..] {
        [low, high] => Ok([low.clone(), high.clone()]),
        [only] => whole().chain(usual.clone()).find(|pair| only.spin(pair).is_some()).ok_or_else(|| {
            invalid!(
                "column `{name}` is constant: it is always `{only}`. Leave it out with {}",
                Setting::Columns
            )
        }),
        _ => Err(invalid!("column `{name}` has no values; leave it out with {}", Setting::Columns)),
    };
    let pairs: Vec<[Level; 2]> = names.iter().zip(&distinct).map(complete).collect::<Result<_>>()?;
    let clash = pairs.iter().zip(names).find_map(|([low, _], name)| {
        let other = &names[pairs.iter().position(|[_, high]| high == low)?];
        Some(warning!("coding", "`{low}` is the spin −1 in column `{name}`, but +1 in column `{other}`"))
    });
    Ok((pairs, clash))
}

fn at_most_two(name: &str, seen: &[Sighting]) -> Result<Vec<Level>> {
    const MOST_LISTED: usize = 6;
    let mut levels: Vec<Level> = seen.iter().map(|it| it.level.clone()).collect();
    levels.sort_by(Level::order);
    if levels.len() > 2 {
        levels.dedup_by_key(|level| level.folded());
    }
    match seen.iter().min_by_key(|it| it.count).filter(|_| levels.len() > 2) {
        None => Ok(levels),
        Some(_) if levels.len() > MOST_LISTED => Err(invalid!(
            "column `{name}`: a spin has two values, but this column has {} or more; choose other columns with \
             {}, or another model",
            levels.len(),
            Setting::Columns
        )),
        Some(Sighting { level, first_line, .. }) => Err(invalid!(
            "line {first_line}, column `{name}`: a spin has two values, but this column has {}. Correct `{level}`, \
             write NA to leave its rows out, or choose other columns with {}",
            listed(levels.iter().map(Level::to_string)),
            Setting::Columns
        )),
    }
}
