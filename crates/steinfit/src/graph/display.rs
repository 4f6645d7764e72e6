//! The printed summary, and the strongest edges.

use std::fmt;

use super::parameters::pair_count;
use super::{Edge, Graph, GraphModel, Record, Selection};
use crate::fit::{aligned, describe_data, show_p_value, to_precision};
use crate::internals::{GraphOutline, Variables};

const MOST_EDGES: usize = 60;

impl fmt::Display for Graph {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let lines: Vec<String> =
            header(&self.0).into_iter().map(|(label, text)| format!("{label:<9}{text}")).collect();
        f.write_str(&lines.join("\n"))?;
        let mut edges: Vec<&Edge> = self.0.edges.iter().collect();
        if edges.is_empty() {
            return Ok(());
        }
        let strength = |edge: &Edge| if edge.weight.is_nan() { -1.0 } else { edge.weight.abs() };
        edges.sort_by(|a, b| strength(b).total_cmp(&strength(a)));
        let hidden = edges.split_off(MOST_EDGES.min(edges.len())).len();
        let column = |title: &str, is_names: bool, cell: &dyn Fn(&Edge) -> String| {
            let cells: Vec<String> = edges.iter().map(|edge| cell(edge)).collect();
            aligned(title.into(), cells.iter().map(String::as_str).collect(), is_names)
        };
        let mut columns = vec![
            column("From", true, &|it| it.from.clone()),
            column("To", true, &|it| it.to.clone()),
            column("Weight", false, &|it| format!("{:.4}", it.weight)),
        ];
        if self.0.se_method.is_some() {
            columns.push(column("p-value", false, &|it| it.p_value.map(show_p_value).unwrap_or_default()));
            columns.push(column("Adjusted", false, &|it| {
                it.adjusted_p_value.map(show_p_value).unwrap_or_default()
            }));
        }
        writeln!(f)?;
        for line in 0..=edges.len() {
            let cells: Vec<&str> = columns.iter().map(|column| column[line].as_str()).collect();
            write!(f, "\n{}", cells.join("   ").trim_end())?;
        }
        if hidden > 0 {
            write!(f, "\n… and {hidden} weaker edges")?;
        }
        Ok(())
    }
}

impl GraphOutline {
    /// What the graph prints.
    pub fn of(Graph(record): &Graph) -> Self {
        Self {
            facts: header(record).into_iter().map(|(label, text)| (label.into(), text)).collect(),
            variables: Variables {
                names: record.names.clone(),
                unsigned_angles: record.settings.unsigned_angles,
            },
        }
    }
}

fn header(record: &Record) -> Vec<(&'static str, String)> {
    let Record { model, lambda, path, edges, names, settings, .. } = record;
    let mut method =
        if *model == GraphModel::Ising { "pseudolikelihood" } else { "score matching" }.to_string();
    if let Some(diffusion) = &settings.diffusion {
        method += &format!(", diffusion {diffusion}");
    }
    if settings.multiplier > 1.0 {
        method += &format!(", multiplier {:.3}", settings.multiplier);
    }
    if !settings.standardize {
        method += ", in the columns' own units";
    }
    let step = format!("step {} of {}", path.iter().take_while(|it| !it.chosen).count() + 1, path.len());
    let mut penalty = format!("λ = {}", to_precision(*lambda, *lambda));
    penalty += &match settings.select {
        Some(Selection::Ebic) => format!(", chosen by the extended BIC at {step}"),
        Some(Selection::Cv) => format!(", chosen by cross-validation at {step}"),
        None if record.se_method.is_some() => "; Wald tests, adjusted for the false discovery rate".into(),
        None => String::new(),
    };
    if let Some(cluster) =
        names.cluster.as_ref().filter(|_| settings.select.is_some() || record.se_method.is_some())
    {
        penalty += &format!("; clustered by {cluster}");
    }
    let weight = match model {
        GraphModel::Gaussian => "the partial correlation",
        GraphModel::Torus => "the norm of its four couplings",
        GraphModel::Ising => "the coupling J",
        _ => "−K[j,k]/√(K[j,j]·K[k,k])",
    };
    let mut lines = vec![
        ("Model", format!("{model} graph")),
        ("Data", describe_data(names, record.n, record.rows)),
        ("Method", method),
        ("Penalty", penalty),
        (
            "Edges",
            format!(
                "{} of {} pairs; an edge's weight is {weight}",
                edges.len(),
                pair_count(names.columns.len())
            ),
        ),
    ];
    lines.splice(2..2, names.coding.describe_levels(&names.columns).map(|it| ("Coding", it)));
    lines
}
