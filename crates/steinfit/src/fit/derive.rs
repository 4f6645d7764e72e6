//! Functions of a fit's parameters, with intervals and a joint test.

use std::fmt;

use faer::{Mat, Side};
use serde::Serialize;
use steinfit_expr::{Formula, Node, Wrt};

use super::Fit;
use super::display::estimates_table;
use crate::base::linalg::dot;
use crate::base::show::show_p_value;
use crate::base::{Result, Tabular};
use crate::inference::Estimate;
use crate::normalize::Sloped;

/// Functions of a fit's parameters. It prints as a table.
#[derive(Clone, Debug, Serialize)]
pub struct Derived {
    format: u32,
    kind: &'static str,
    level: f64,
    derived: Vec<Estimate>,
    wald: Option<Wald>,
}

/// The test that several quantities are all 0.
#[derive(Clone, Copy, Debug, Serialize)]
#[non_exhaustive]
pub struct Wald {
    /// Over `df`, it is compared with Fisher's F.
    pub statistic: f64,
    /// The number of quantities that do not follow from the others.
    pub df: usize,
    /// The F's second degrees of freedom; `None` if they are infinite.
    pub residual_df: Option<f64>,
    /// The chance of so large a statistic if they are all 0.
    pub p_value: f64,
}

impl Fit {
    /// Functions of the parameters and derived quantities, such as `exp(mean~age)` or `ratio = shape/rate`.
    pub fn derive(&self, expressions: impl IntoIterator<Item = impl AsRef<str>>) -> Result<Derived> {
        let (fit, delta) = self.with_runaways();
        let model = fit.0.model()?;
        let (mut form, free) = (model.form(), model.free_values(&model.stated()));
        let (reported, reports): (Vec<String>, Vec<Node>) = model.definition.reports.iter().cloned().unzip();
        let nodes = [form.declared.clone(), form.graph.substitute(&reports, &form.declared)].concat();
        let scope: Vec<(String, Node)> =
            model.parameters().iter().map(|it| it.name.clone()).chain(reported).zip(nodes).collect();
        let bounds: Vec<[f64; 2]> = form.unknowns.iter().map(|it| [it.lower, it.upper]).collect();
        let (mut derived, mut gradients) = (Vec::new(), Vec::new());
        for text in expressions {
            let text = text.as_ref().trim();
            let is_label = |name: &str| name.trim().chars().all(|it| it.is_alphanumeric() || it == '_');
            let labelled =
                text.split_once('=').filter(|(name, rest)| is_label(name) && !rest.starts_with('='));
            let (name, text) = labelled.unwrap_or((text, text));
            if labelled.is_some() && self.get(name.trim()).is_some() {
                return Err(invalid!(
                    "`{}` is taken; to test its value, write `{}- ({})`",
                    name.trim(),
                    name,
                    text.trim()
                ));
            }
            let is_circular = ["sin(", "cos(", "tan("].iter().any(|it| text.replace(' ', "").contains(it));
            if is_circular && self.0.names.coding.angle_unit() != 1.0 && !text.contains("pi") {
                return Err(invalid!(
                    "this fit's angles are in degrees, but `{text}` takes radians; multiply them by pi/180"
                ));
            }
            let graph = &mut form.graph;
            let node = Formula::parse(&quoted(text, &scope), "the expression")?.lower(graph, &scope, None)?;
            let (value, mut slopes) = (graph.evaluate(&[node], &[], &free)[0], vec![0.0; free.len()]);
            graph.jacobian_at(&[node], &free).remove(0).into_iter().for_each(|(k, it)| slopes[k] = it);
            let quantity = Sloped { value, slopes, noise: 0.0 };
            derived.push(match graph.mentioned(&[node], &Wrt::Params(0..free.len())).is_empty() {
                true => Estimate { fixed: true, ..Estimate::new(name.trim(), value, None) },
                false => delta.estimate(name.trim(), &quantity, graph.ranges(&[node], &bounds)[0]),
            });
            gradients.push(quantity.slopes);
        }
        if derived.is_empty() {
            return Err(invalid!("give an expression to derive"));
        }
        let wald = delta.covariance.as_ref().and_then(|it| wald(&derived, &gradients, it));
        Ok(Derived { format: 1, kind: "derive", level: self.0.level, derived, wald })
    }
}

/// With backticks around each of the names, which may hold any character. The longest name wins.
fn quoted(text: &str, scope: &[(String, Node)]) -> String {
    let in_word = |it: char| it.is_alphanumeric() || it == '_';
    let after = |name: &str, text: &'_ str| {
        let mut rest = text;
        for character in name.chars().filter(|it| *it != ' ') {
            rest = rest.trim_start_matches([' ', '`']).strip_prefix(character)?;
        }
        (!name.ends_with(in_word) || !rest.starts_with(in_word)).then_some(text.len() - rest.len())
    };
    let (mut done, mut rest) = (String::new(), text);
    while let Some(first) = rest.chars().next() {
        let names = scope.iter().filter(|_| !first.is_whitespace() && !done.ends_with(in_word));
        let longest = names.filter_map(|(name, _)| Some((after(name, rest)?, name))).max();
        let length = match longest {
            Some((length, name)) if !rest[length..].trim_start().starts_with('(') => {
                done += &format!("`{name}`");
                length
            }
            _ => {
                done.extend((first != '`').then_some(first));
                first.len_utf8()
            }
        };
        rest = &rest[length..];
    }
    done
}

/// It joins the quantities' own tests, so for one it is that test. `None` unless each has one.
fn wald(derived: &[Estimate], gradients: &[Vec<f64>], covariance: &Mat<f64>) -> Option<Wald> {
    let statistic = |it: &Estimate| it.p_value.and(it.t.or(Some(it.estimate / it.std_error?)));
    let statistics: Vec<f64> = derived.iter().map(statistic).collect::<Option<_>>()?;
    let scaled = Mat::from_fn(derived.len(), covariance.nrows(), |row, k| {
        gradients[row][k] / derived[row].std_error.unwrap_or(f64::NAN)
    });
    let eigen = (&scaled * covariance * scaled.transpose()).self_adjoint_eigen(Side::Lower).ok()?;
    let own: Vec<usize> = (0..derived.len()).filter(|k| eigen.S()[*k] > 1e-13).collect();
    let part = |k: &usize| dot(&eigen.U().col(*k).iter().copied().collect::<Vec<_>>(), &statistics).powi(2);
    let (statistic, df) = (own.iter().map(|k| part(k) / eigen.S()[*k]).sum::<f64>(), own.len());
    let residual_df = derived.iter().filter_map(|it| it.df).reduce(f64::min);
    let p_value = residual_df.map_or_else(
        || xsf::chdtrc(df as f64, statistic),
        |it| xsf::fdtrc(df as f64, it, statistic / df as f64),
    );
    Some(Wald { statistic, df, residual_df, p_value })
}

impl Derived {
    /// One for each expression.
    pub fn estimates(&self) -> &[Estimate] {
        &self.derived
    }

    /// `None` if one of them cannot be 0, or has no standard error.
    pub fn wald(&self) -> Option<Wald> {
        self.wald
    }

    /// The table, to export.
    pub fn table(&self) -> Tabular {
        estimates_table(&self.derived, self.level)
    }

    /// One JSON object.
    pub fn to_json(&self) -> String {
        serde_json::to_string_pretty(self).expect("it holds only plain data")
    }
}

impl fmt::Display for Derived {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "{}", self.table())?;
        let Some(Wald { statistic, df, p_value, .. }) = self.wald.filter(|_| self.derived.len() > 1) else {
            return Ok(());
        };
        write!(
            f,
            "\n\nWald test that all are 0: {statistic:.2} on {df} df, p-value {}",
            show_p_value(p_value)
        )
    }
}
