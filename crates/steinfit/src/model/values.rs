//! The values that users give to parameters by name, as starts or to be held.

use steinfit_expr::Parameter;

use super::copies::{labelled, weight_name};
use super::{Mixture, Model};
use crate::base::{Error, Result, Setting, alternatives, listed};

/// Weights that were rounded to two decimals may miss a total of 1 by this much.
const ROUNDING: f64 = 0.0101;

type Values = [(String, f64)];

impl Model {
    pub fn with_values(mut self, init: &Values, fix: &Values) -> Result<Self> {
        let is_asked = self.assign(init, Setting::Init)?;
        let is_fixed = self.assign(fix, Setting::Fix)?;
        self.free.retain(|index| !is_fixed[*index]);
        self.start_definite(&is_asked.iter().zip(&is_fixed).map(|(a, b)| *a || *b).collect::<Vec<_>>())?;
        if let Some(mixture) = &mut self.mixture {
            share_what_is_left(&mut self.definition.parameters[..mixture.count - 1])?;
            mixture.is_asked = is_asked;
        }
        Ok(self)
    }

    /// Sets the starting values that `setting` names, and tells which those were.
    fn assign(&mut self, values: &Values, setting: Setting) -> Result<Vec<bool>> {
        let mut values: Vec<(String, f64)> =
            values.iter().map(|(name, value)| (name.split_whitespace().collect(), *value)).collect();
        if let Some(mixture) = &self.mixture {
            values = in_components(mixture, values, setting)?;
        }
        let mut assigned = vec![false; self.parameters().len()];
        for (name, value) in values {
            let named: Vec<usize> =
                (0..assigned.len()).filter(|it| is_named(&self.parameters()[*it], &name)).collect();
            if named.is_empty() {
                return Err(self.unknown_name(&name, setting));
            }
            for index in named {
                let Parameter { lower, upper, .. } = self.parameters()[index];
                // A definite matrix is judged whole, once all its elements are set.
                if !(lower < value && value < upper || self.is_in_definite(index)) {
                    return Err(invalid!(
                        "{}: `{name}` must lie strictly between {lower} and {upper}, but is {value}",
                        setting
                    ));
                }
                let parameter = &mut self.definition.parameters[index];
                (parameter.start, parameter.has_start, assigned[index]) = (value, true, true);
            }
        }
        Ok(assigned)
    }

    pub(super) fn unknown_name(&self, name: &str, setting: Setting) -> Error {
        let known: Vec<&str> = self.parameters().iter().map(|it| it.name.as_str()).collect();
        let stem = |name: &str| name.split(['[', '@']).next().map(String::from);
        let is_derived = self.definition.reports.iter().any(|(it, _)| stem(it) == stem(name));
        let hint = match is_derived && stem(name) != stem(&weight_name(0)).filter(|_| self.mixture.is_some())
        {
            true => format!("; it is derived from {}, as the model's source shows", listed(&known)),
            false => alternatives(name, &known, "parameters"),
        };
        invalid!("{}: the model has no parameter `{name}`{hint}", setting)
    }
}

/// By its own name, or by its array's: `mean[2]@1` is part of `mean@1`. `name` has no spaces.
pub(super) fn is_named(parameter: &Parameter, name: &str) -> bool {
    let own = parameter.name.replace(' ', "");
    let array = own.split_once('[').map(|(stem, rest)| (stem, rest.split_once(']').unzip().1));
    own == name
        || parameter.alias.as_deref() == Some(name)
        || array.is_some_and(|(stem, label)| name.strip_prefix(stem) == Some(label.unwrap_or_default()))
}

/// Gives a name without `@` to every component, and turns a value of the last weight into those of the others.
fn in_components(
    mixture: &Mixture,
    values: Vec<(String, f64)>,
    setting: Setting,
) -> Result<Vec<(String, f64)>> {
    let (count, mut named) = (mixture.count, Vec::new());
    let mut weights: Vec<Option<f64>> = vec![None; count];
    for (name, value) in values {
        if let Some(k) = (0..count).find(|k| weight_name(*k) == name) {
            weights[k] = Some(value);
        } else if mixture.original().parameters().iter().any(|it| is_named(it, &name)) {
            named.extend((0..count).map(|k| (labelled(&name, k), value)));
        } else if name == "weight" {
            weights.fill(Some(value));
        } else {
            named.push((name, value));
        }
    }
    let (total, open) =
        (weights.iter().flatten().sum::<f64>(), weights.iter().filter(|it| it.is_none()).count());
    let is_possible = if open == 0 { (total - 1.0).abs() <= ROUNDING } else { total < 1.0 };
    if !is_possible || weights.iter().flatten().any(|it| *it <= 0.0) {
        let given = listed(weights.iter().flatten().map(f64::to_string));
        return Err(invalid!(
            "{}: the {count} weights must be positive and add up to 1, but got {given}",
            setting
        ));
    }
    let has_last = weights[count - 1].is_some();
    if has_last && open > 1 && setting == Setting::Fix {
        return Err(invalid!(
            "{}: `{}` is what the other weights leave, so it cannot be held alone; hold `{}` in its place",
            setting,
            weight_name(count - 1),
            weight_name(0)
        ));
    }
    for (k, weight) in weights[..count - 1].iter().enumerate() {
        let value = match weight {
            Some(weight) if open == 0 && (total - 1.0).abs() > 1e-12 => Some(weight / total),
            None if has_last => Some((1.0 - total) / open as f64),
            _ => *weight,
        };
        named.extend(value.map(|it| (weight_name(k), it)));
    }
    Ok(named)
}

/// The weights that were given no value start equal, and so does the last.
fn share_what_is_left(weights: &mut [Parameter]) -> Result<()> {
    let left = 1.0 - weights.iter().filter(|it| it.has_start).map(|it| it.start).sum::<f64>();
    if left <= 0.0 {
        return Err(invalid!("the weights from {} and {} add up to 1 or more", Setting::Init, Setting::Fix));
    }
    let open = 1 + weights.iter().filter(|it| !it.has_start).count();
    weights.iter_mut().filter(|it| !it.has_start).for_each(|it| it.start = left / open as f64);
    Ok(())
}
