//! The types of the options' values. A front hands each value over as text, with one item for each in a list.

use std::str::FromStr;

use steinfit::{GraphModel, Kernel, Loss, Method, Missing, Net, Optimizer, Rank, Selection, StandardErrors};

/// What a value, or each item of a list, looks like.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    /// `true` or `false`.
    Switch,
    /// A whole number, 0 or more.
    Count,
    /// The same, or `auto`, for which the option alone stands.
    CountOrAuto,
    /// Any number.
    Number,
    /// A name, a file or a choice.
    Text,
    /// Text that may begin with a minus sign.
    Formula,
    /// `NAME=NUMBER`.
    Assignment,
}

pub(super) trait Value: Sized {
    const KIND: Kind;
    const IS_LIST: bool = false;

    fn read(items: &[String]) -> Result<Self, String>;
}

impl<T: Value> Value for Vec<T> {
    const KIND: Kind = T::KIND;
    const IS_LIST: bool = true;

    fn read(items: &[String]) -> Result<Self, String> {
        items.chunks(1).map(T::read).collect()
    }
}

macro_rules! values {
    ($($kind:ident: $($type:ty),+;)+) => {$($(
        impl Value for $type {
            const KIND: Kind = Kind::$kind;

            fn read(items: &[String]) -> Result<Self, String> {
                items[0].parse::<Self>().map_err(|error| error.to_string())
            }
        }
    )+)+};
}

values! {
    Switch: bool;
    Count: usize, u64;
    CountOrAuto: CountOrAuto;
    Number: f64;
    Text: String, GraphModel, Kernel, Loss, Method, Missing, Net, Optimizer, Rank, Selection, StandardErrors;
    Formula: Limits;
    Assignment: Assignment;
}

pub(super) struct Formula(String);

impl Value for Formula {
    const KIND: Kind = Kind::Formula;

    fn read(items: &[String]) -> Result<Self, String> {
        String::read(items).map(Self)
    }
}

impl From<Formula> for String {
    fn from(formula: Formula) -> Self {
        formula.0
    }
}

pub(super) struct Limits(pub [f64; 2]);

/// Python's pairs arrive as their text.
impl FromStr for Limits {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let ends = text.trim_matches(['(', ')', '[', ']']).split([':', ',']).map(str::trim);
        let end = |(text, open): (&str, f64)| match text {
            "" | "None" => Some(open),
            _ => text.parse().ok().filter(|it: &f64| it.is_finite() || *it == open),
        };
        match ends.zip([f64::NEG_INFINITY, f64::INFINITY, f64::NAN]).map(end).collect::<Vec<_>>()[..] {
            [Some(low), Some(high)] => Ok(Self([low, high])),
            _ => Err("expected LO:HI, as in 0:inf".into()),
        }
    }
}

pub(super) struct CountOrAuto(pub Option<usize>);

impl FromStr for CountOrAuto {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let count = (text != "auto").then(|| text.parse()).transpose();
        count.map(Self).map_err(|_| "expected a whole number, or nothing".into())
    }
}

pub(super) struct Assignment(pub String, pub f64);

impl FromStr for Assignment {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let (name, value) = text
            .rsplit_once('=')
            .ok_or(format!("expected NAME=NUMBER, with a decimal point, but found `{text}`"))?;
        if value.trim().starts_with('[') {
            return Err(format!("give an array's elements one by one, as in {name}[1]=2,{name}[2]=3"));
        }
        let value = value.trim().parse().map_err(|_| format!("`{value}` is not a number"))?;
        Ok(Self(name.trim().into(), value))
    }
}
