//! The printed summary, and the order of its edges.

use std::fmt;

use super::parameters::pair_count;
use super::{Edge, Graph, GraphModel, PathStep, Record, Selection};
use crate::base::show::{aligned, show_p_value, to_precision};
use crate::data::ColumnNames;

const MOST_EDGES: usize = 60;

impl fmt::Display for Graph {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let lines: Vec<String> =
            self.facts().into_iter().map(|(label, text)| format!("{label:<9}{text}")).collect();
        f.write_str(&lines.join("\n"))?;
        let mut edges = self.strongest_edges();
        if edges.is_empty() {
            return Ok(());
        }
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
            let shown = |p: Option<f64>| p.map(show_p_value).unwrap_or_default();
            columns.push(column("p-value", false, &|it| shown(it.p_value)));
            columns.push(column("Adjusted", false, &|it| shown(it.adjusted_p_value)));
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

impl Graph {
    /// The labelled lines above the edges.
    pub(crate) fn facts(&self) -> Vec<(String, String)> {
        header(&self.0).into_iter().map(|(label, text)| (label.into(), text)).collect()
    }

    /// The columns, and whether their angles run from 0 to a full turn.
    pub(crate) fn variables(&self) -> (ColumnNames, bool) {
        (self.0.names.clone(), self.0.settings.unsigned_angles)
    }

    pub(crate) fn strongest_edges(&self) -> Vec<&Edge> {
        let strength = |edge: &Edge| if edge.weight.is_nan() { -1.0 } else { edge.weight.abs() };
        let mut edges: Vec<&Edge> = self.edges().iter().collect();
        edges.sort_by(|a, b| strength(b).total_cmp(&strength(a)));
        edges
    }

    pub(crate) fn discoveries(&self) -> Option<(Vec<&Edge>, f64)> {
        let found = || self.strongest_edges().into_iter().filter(|it| it.is_found(true)).collect();
        self.0.se_method.is_some().then(|| (found(), Edge::DISCOVERY_RATE))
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
    let is_inferred = settings.select.is_some() || record.se_method.is_some();
    if let Some(cluster) = names.cluster.as_ref().filter(|_| is_inferred) {
        penalty += &format!("; clustered by {cluster}");
    }
    let weight = match model {
        GraphModel::Gaussian => "the partial correlation",
        GraphModel::Torus => "the norm of its four couplings",
        GraphModel::Ising => "the coupling J",
        _ => "−K[j,k]/√(K[j,j]·K[k,k])",
    };
    let found = edges.iter().filter(|it| it.is_found(record.se_method.is_some())).count();
    let mut count = format!("{found} of {} pairs", pair_count(names.columns.len()));
    if record.se_method.is_some() {
        count += &format!(" have an adjusted p-value below {}", Edge::DISCOVERY_RATE);
    }
    let shrunk = if *lambda > 0.0 { ", shrunk by the penalty" } else { "" };
    let mut lines = vec![
        ("Model", format!("{model} graph")),
        ("Data", names.describe(record.n, record.rows)),
        ("Method", method),
        ("Penalty", penalty),
        ("Edges", format!("{count}; an edge's weight is {weight}{shrunk}")),
    ];
    lines.splice(2..2, names.coding.describe_levels(&names.columns).map(|it| ("Coding", it)));
    lines.extend(sparser_step(record).map(|PathStep { lambda, edges, .. }| {
        let lambda = to_precision(*lambda, *lambda);
        let note = format!(
            "with so many rows even slight dependence is an edge; a lambda of {lambda} keeps about {edges}"
        );
        ("Note", note)
    }));
    lines
}

/// If most pairs were chosen, a step that is sparse enough to read.
fn sparser_step(Record { edges, path, names, .. }: &Record) -> Option<&PathStep> {
    let nodes = names.columns.len();
    let is_dense = edges.len() > (pair_count(nodes) / 2).max(3 * nodes);
    path.iter().rfind(|step| is_dense && (1..=2 * nodes).contains(&step.edges))
}
