//! Reads `PARAMETER ~ TERMS`, in the notation of Wilkinson and Rogers (1973) as R has it.

use crate::base::{Error, Result, Setting};

const MAX_TERMS: usize = 1000;

/// The variables that are multiplied, by their places in order of first use. The intercept has none.
pub(super) type Term = Vec<usize>;

/// One `PARAMETER ~ TERMS`.
pub(super) struct Regression {
    pub parameter: String,
    /// As they were typed.
    pub variables: Vec<String>,
    /// The intercept, then the main effects, then the pairs, and so on.
    pub terms: Vec<Term>,
    pub offsets: Vec<String>,
}

pub(super) fn fault(why: impl std::fmt::Display) -> Error {
    invalid!("{}: {why}", Setting::Regress)
}

impl Regression {
    pub fn parse(text: &str) -> Result<Self> {
        check_brackets(text)?;
        let [(_, parameter), (_, terms)] = split(text, &['~'])[..] else {
            return Err(fault(format!("expected PARAMETER ~ TERMS, as in `mean ~ age`, but found `{text}`")));
        };
        let parameter = parameter.split_whitespace().collect();
        let mut parsed = Self { parameter, variables: Vec::new(), terms: Vec::new(), offsets: Vec::new() };
        parsed.terms = parsed.sum(terms, vec![Term::new()])?;
        parsed.terms.sort_by_key(Vec::len);
        Ok(parsed)
    }

    fn sum(&mut self, text: &str, mut terms: Vec<Term>) -> Result<Vec<Term>> {
        let parts = split(text, &['+', '-', '−']);
        for (place, (sign, part)) in parts.iter().copied().enumerate() {
            let is_added = matches!(sign, None | Some('+'));
            let (more, is_added) = match (part, call(part)) {
                ("", _) if place == 0 && parts.len() > 1 => continue,
                ("0", _) => (vec![Term::new()], !is_added),
                ("1", _) => (vec![Term::new()], is_added),
                (_, Some(("offset", inner))) if is_added && inner.len() == 1 => {
                    self.offsets.push(inner[0].into());
                    continue;
                }
                _ => (self.product(part, '*')?, is_added),
            };
            match is_added {
                true => terms = joined(terms, more)?,
                false => terms.retain(|it| !more.contains(it)),
            }
        }
        Ok(terms)
    }

    /// `a*b` is `a + b + a:b`.
    fn product(&mut self, text: &str, sign: char) -> Result<Vec<Term>> {
        let mut terms: Option<Vec<Term>> = None;
        for (_, part) in split(text, &[sign]) {
            let next = if sign == '*' { self.product(part, ':')? } else { self.power(part)? };
            terms = Some(match terms {
                None => next,
                Some(terms) if sign == '*' => crossed(&terms, &next, [&terms[..], &next].concat())?,
                Some(terms) => crossed(&terms, &next, Vec::new())?,
            });
        }
        Ok(terms.unwrap_or_default())
    }

    /// `(a + b + c)^2` is their main effects and pairs.
    fn power(&mut self, text: &str) -> Result<Vec<Term>> {
        let arithmetic = || fault(format!("for arithmetic on columns, write I({text})"));
        match split(text, &['^', '/'])[..] {
            [(_, "")] => Err(fault("a term is missing beside `+`, `*`, `:` or `~`")),
            [(_, single)] => match call(single) {
                Some(("", inner)) if inner.len() == 1 => self.sum(inner[0], Vec::new()),
                _ if single.parse::<f64>().is_ok_and(f64::is_finite) => {
                    Err(fault(format!("`{single}` is not a term; arithmetic on columns goes inside I(…)")))
                }
                _ => Ok(vec![vec![self.variable(single)]]),
            },
            [(_, base), (Some('^'), order)] => {
                let (base, order) = (self.power(base)?, order.parse::<usize>().map_err(|_| arithmetic())?);
                // In R, x^2 is x, and nothing says so.
                if base.len() < 2 {
                    return Err(arithmetic());
                }
                (1..order.min(base.len())).try_fold(base.clone(), |all, _| crossed(&all, &base, all.clone()))
            }
            _ => Err(arithmetic()),
        }
    }

    fn variable(&mut self, text: &str) -> usize {
        let is_same =
            |known: &String| known.replace(' ', "") == text.replace(' ', "") && call(text).is_some();
        self.variables.iter().position(|it| it == text || is_same(it)).unwrap_or_else(|| {
            self.variables.push(text.into());
            self.variables.len() - 1
        })
    }
}

fn joined(mut terms: Vec<Term>, more: impl IntoIterator<Item = Term>) -> Result<Vec<Term>> {
    for term in more {
        if terms.len() > MAX_TERMS {
            return Err(fault(format!("there are more than the limit of {MAX_TERMS} terms")));
        } else if !terms.contains(&term) {
            terms.push(term);
        }
    }
    Ok(terms)
}

/// `first`, and then each term of `left` with each of `right`.
fn crossed(left: &[Term], right: &[Term], first: Vec<Term>) -> Result<Vec<Term>> {
    let both = |a: &Term, b: &Term| {
        let mut term = [&a[..], b].concat();
        term.sort_unstable();
        term.dedup();
        term
    };
    let pairs = left.iter().flat_map(|a| right.iter().map(move |b| both(a, b)));
    joined(Vec::new(), first.into_iter().chain(pairs))
}

/// Each character that is not in backticks, with its place and the number of brackets around it.
pub(super) fn outside_quotes(text: &str) -> impl Iterator<Item = (usize, char, isize)> {
    let (mut depth, mut is_quoted) = (0, false);
    text.char_indices().filter_map(move |(at, character)| {
        is_quoted ^= character == '`';
        if is_quoted || character == '`' {
            return None;
        }
        depth -= isize::from(matches!(character, ')' | ']'));
        let around = depth;
        depth += isize::from(matches!(character, '(' | '['));
        Some((at, character, around))
    })
}

fn check_brackets(text: &str) -> Result<()> {
    let ended = format!("{text} ");
    if text.len() > 100_000 || outside_quotes(text).any(|it| it.2 > steinfit_expr::MAX_NESTING as isize) {
        return Err(fault("this is too long, or its brackets are nested too deeply"));
    } else if outside_quotes(text).any(|it| it.2 < 0)
        || outside_quotes(&ended).last() != Some((text.len(), ' ', 0))
    {
        return Err(fault(format!("the brackets or backticks do not match in `{text}`")));
    }
    Ok(())
}

/// The parts between the `signs` that stand outside brackets, each with the sign before it.
fn split<'a>(text: &'a str, signs: &[char]) -> Vec<(Option<char>, &'a str)> {
    let (mut parts, mut sign, mut start) = (Vec::new(), None, 0);
    for (at, next, _) in outside_quotes(text).filter(|(_, it, depth)| *depth == 0 && signs.contains(it)) {
        parts.push((sign, text[start..at].trim()));
        (sign, start) = (Some(next), at + next.len_utf8());
    }
    parts.push((sign, text[start..].trim()));
    parts
}

/// The name and the arguments, if the whole text is one call. Plain brackets have an empty name.
pub(super) fn call(text: &str) -> Option<(&str, Vec<&str>)> {
    let (name, rest) = text.strip_suffix(')')?.split_once('(')?;
    let is_one = name.trim().chars().all(|it| it.is_alphanumeric() || "._".contains(it))
        && outside_quotes(rest).all(|(.., depth)| depth >= 0);
    is_one.then(|| (name.trim(), split(rest, &[',']).into_iter().map(|(_, it)| it).collect()))
}

#[test]
fn terms_are_those_of_r() {
    // From `terms(y ~ …)`.
    for (text, expected) in [
        ("a*b + c", "1 a b c a:b"),
        ("(a + b + c)^2 - b:c", "1 a b c a:b a:c"),
        ("0 + a:(b + log(c + 1))", "a:b a:log(c + 1)"),
        ("-1 + b*a - a + offset(log(t))", "b b:a"),
        ("a + a:a + `x - y`", "1 a `x - y`"),
    ] {
        let Regression { variables, terms, .. } = Regression::parse(&format!("mean ~ {text}")).unwrap();
        let name = |term: &Term| term.iter().map(|it| &*variables[*it]).collect::<Vec<_>>().join(":");
        let names: Vec<String> =
            terms.iter().map(|it| if it.is_empty() { "1".into() } else { name(it) }).collect();
        assert_eq!(names.join(" "), expected);
    }
    for text in
        ["mean", "m ~ x^2", "m ~ x/2", "m ~ 2*x", "m ~ (a", "m ~ a)(", "m ~ `a", "m ~ a +", "m ~ a ~ b"]
    {
        assert!(Regression::parse(text).is_err(), "{text}");
    }
}
