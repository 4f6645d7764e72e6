//! The printed summary, and the order of its edges.

use std::fmt;

use super::parameters::pair_count;
use super::{Difference, Edge, Graph, GraphModel, PathStep, Record, Selection};
use crate::base::show::{aligned, show_p_value, to_precision};
use crate::data::ColumnNames;

const MOST_EDGES: usize = 60;

impl fmt::Display for Graph {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let lines: Vec<String> =
            self.facts().into_iter().map(|(label, text)| format!("{label:<9}{text}")).collect();
        f.write_str(&lines.join("\n"))?;
        let mut edges = self.strongest_edges();
        let hidden = edges.split_off(MOST_EDGES.min(edges.len())).len();
        write_table(f, self.edge_table(&edges))?;
        if hidden > 0 {
            write!(f, "\n… and {hidden} weaker edges")?;
        }
        write_table(f, self.difference_table())
    }
}

/// Titles, and rows of cells. The first two columns are names.
pub(crate) type Listing = (Vec<String>, Vec<Vec<String>>);

fn write_table(f: &mut fmt::Formatter, (titles, rows): Listing) -> fmt::Result {
    if rows.is_empty() {
        return Ok(());
    }
    let column = |(place, title): (usize, String)| {
        aligned(title, rows.iter().map(|it| it[place].as_str()).collect(), place < 2)
    };
    let columns: Vec<_> = titles.into_iter().enumerate().map(column).collect();
    writeln!(f)?;
    (0..=rows.len()).try_for_each(|line| {
        let cells: Vec<&str> = columns.iter().map(|column| column[line].as_str()).collect();
        write!(f, "\n{}", cells.join("   ").trim_end())
    })
}

fn shown(p_value: Option<f64>) -> String {
    p_value.map(show_p_value).unwrap_or_default()
}

impl Graph {
    /// The labelled lines above the edges.
    pub(crate) fn facts(&self) -> Vec<(String, String)> {
        header(&self.0).into_iter().map(|(label, text)| (label.into(), text)).collect()
    }

    pub(crate) fn edge_table(&self, edges: &[&Edge]) -> Listing {
        let (is_tested, is_resampled) = (self.0.se_method.is_some(), self.0.settings.resamples.is_some());
        let mut titles: Vec<String> = ["From", "To", "Weight"].map(String::from).into();
        let level = (1000.0 * self.0.level).round() / 10.0;
        titles.extend(
            [format!("Lower {level}%"), format!("Upper {level}%"), "Chosen".into()]
                .into_iter()
                .filter(|_| is_resampled),
        );
        titles.extend(["p-value", "Adjusted"].map(String::from).into_iter().filter(|_| is_tested));
        let row = |edge: &&Edge| {
            let mut cells = vec![edge.from.clone(), edge.to.clone(), format!("{:.4}", edge.weight)];
            if is_resampled {
                cells.extend(edge.ci.map_or_else(Default::default, |ends| ends.map(|it| format!("{it:.4}"))));
                cells.push(edge.stability.map(|it| format!("{:.0}%", 100.0 * it)).unwrap_or_default());
            }
            cells.extend([edge.p_value, edge.adjusted_p_value].map(shown).into_iter().filter(|_| is_tested));
            cells
        };
        (titles, edges.iter().map(row).collect())
    }

    /// Of the edges that differ between groups.
    pub(crate) fn difference_table(&self) -> Listing {
        let mut found: Vec<&Difference> = self.differences().iter().filter(|it| it.is_found()).collect();
        found.sort_by(|a, b| a.p_value.partial_cmp(&b.p_value).unwrap_or(std::cmp::Ordering::Equal));
        let row = |it: &&Difference| {
            let weights = it.weights.iter().map(|it| it.map(|it| format!("{it:.4}")).unwrap_or_default());
            [it.from.clone(), it.to.clone()]
                .into_iter()
                .chain(weights)
                .chain([it.p_value, it.adjusted_p_value].map(shown))
                .collect()
        };
        let titles = ["From", "To"]
            .into_iter()
            .chain(self.groups().iter().map(String::as_str))
            .chain(["p-value", "Adjusted"]);
        (titles.map(String::from).collect(), found.iter().map(row).collect())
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
    let mut method = match model {
        GraphModel::Ising | GraphModel::Ordinal => "pseudolikelihood",
        GraphModel::Mixed => "pseudolikelihood, with score matching on Gaussian columns",
        _ => "score matching",
    }
    .to_string();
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
        GraphModel::Ising | GraphModel::Ordinal => "the coupling J",
        GraphModel::Mixed => {
            "its coupling in standard units, with no sign if a column has three categories or more"
        }
        _ => "−K[j,k]/√(K[j,j]·K[k,k])",
    };
    let found = edges.iter().filter(|it| it.is_found(record.se_method.is_some())).count();
    let mut count = format!("{found} of {} pairs", pair_count(names.columns.len()));
    if record.se_method.is_some() {
        count += &format!(" have an adjusted p-value below {}", Edge::DISCOVERY_RATE);
    }
    let shrunk = match settings.refitted {
        true => ", refitted with no penalty",
        false if *lambda > 0.0 => ", shrunk by the penalty",
        false => "",
    };
    let mut lines = vec![
        ("Model", format!("{model} graph")),
        ("Data", names.describe(record.n, record.rows)),
        ("Method", method),
        ("Penalty", penalty),
        ("Edges", format!("{count}; an edge's weight is {weight}{shrunk}")),
    ];
    lines.splice(2..2, names.coding.describe_levels(&names.columns).map(|it| ("Coding", it)));
    lines.splice(2..2, (*model == GraphModel::Mixed).then(|| ("Read as", kinds(record))));
    lines.extend(settings.resamples.map(|it| ("Spread", format!("from {it} resamples, at that penalty"))));
    if !record.groups.is_empty() {
        let (found, all) = (
            record.differences.iter().filter(|it| it.is_found()).count(),
            record.differences.iter().flat_map(|it| it.p_value).count(),
        );
        let (groups, rate) = (record.groups.join(", "), Edge::DISCOVERY_RATE);
        lines.push((
            "Groups",
            format!("{groups}: {found} of {all} pairs differ, with an adjusted p-value below {rate}"),
        ));
    }
    lines.extend(sparser_step(record).map(|PathStep { lambda, edges, .. }| {
        let lambda = to_precision(*lambda, *lambda);
        let note = format!(
            "with so many rows even slight dependence is an edge; a lambda of {lambda} keeps about {edges}"
        );
        ("Note", note)
    }));
    lines
}

/// How the mixed model read each column.
fn kinds(Record { names, settings, .. }: &Record) -> String {
    let kind = |name: &String| match names.levels(name) {
        [] => "Gaussian",
        _ if settings.categorical.contains(name) => "categorical",
        _ => "ordinal",
    };
    let part = |word: &str| {
        let own: Vec<&str> = names.columns.iter().filter(|it| kind(it) == word).map(String::as_str).collect();
        (!own.is_empty()).then(|| format!("{word}: {}", own.join(", ")))
    };
    ["Gaussian", "ordinal", "categorical"].into_iter().filter_map(part).collect::<Vec<_>>().join("; ")
}

/// If most pairs were chosen, a step that is sparse enough to read.
fn sparser_step(Record { edges, path, names, .. }: &Record) -> Option<&PathStep> {
    let nodes = names.columns.len();
    let is_dense = edges.len() > (pair_count(nodes) / 2).max(3 * nodes);
    path.iter().rfind(|step| is_dense && (1..=2 * nodes).contains(&step.edges))
}
