//! `steinfit graph`

use std::io::{self, Write};
use std::path::PathBuf;

use clap::Args;
use steinfit::{Error, GraphModel, GraphOptions, Selection};
use steinfit_report::Report;

use super::report::ReportArguments;
use crate::files::{check_distinct, open};
use crate::flag_values::{List, given, items, parse_list};
use crate::graph_files::GraphFile;
use crate::progress_bar::Bar;
use crate::{Failure, Output};

#[derive(Args)]
pub struct Arguments {
    /// Delimited text, .npy, Parquet or xlsx; - for standard input
    data: PathBuf,
    #[command(flatten)]
    model: ModelArguments,
    #[command(flatten)]
    penalty: PenaltyArguments,
    /// Save the graph (.json), or its edges (.csv or .graphml); may be repeated
    #[arg(long, value_name = "FILE", help_heading = "Output")]
    out: Vec<PathBuf>,
    #[command(flatten)]
    report: ReportArguments,
}

#[derive(Args)]
#[command(next_help_heading = "Model")]
struct ModelArguments {
    /// gaussian, truncated-gaussian, square-root, gamma, torus or ising
    #[arg(long, value_name = "NAME")]
    model: GraphModel,
    /// The nodes, in order [default: every number column]
    #[arg(long, value_name = "A,B", value_parser = parse_list)]
    columns: Vec<List<String>>,
    /// A column of frequency weights, equal to repeating rows
    #[arg(long, value_name = "COL")]
    weights: Option<String>,
    /// A column that marks groups of dependent rows, for the choice of a step and for tests
    #[arg(long, value_name = "COL")]
    cluster: Option<String>,
    /// torus: angles are in degrees
    #[arg(long)]
    degrees: bool,
    /// m(x), in which each entry depends only on its own column, such as sqrt(min(x, 3))
    #[arg(long, value_name = "EXPR", allow_hyphen_values = true)]
    diffusion: Option<String>,
}

#[derive(Args)]
#[command(next_help_heading = "Penalty")]
struct PenaltyArguments {
    /// One penalty, in place of a path; 0 gives each edge a Wald test
    #[arg(long, value_name = "L", allow_negative_numbers = true)]
    lambda: Option<f64>,
    /// The steps from the largest penalty down to 1% of it [default: 50, or until the graph is very dense]
    #[arg(long, value_name = "N")]
    path: Option<usize>,
    /// How a step is chosen [default: ebic]
    #[arg(long, value_name = "ebic|cv")]
    select: Option<Selection>,
    /// The factor on the Gram blocks' diagonals [default: 1, unless rows are few]
    #[arg(long, value_name = "D", allow_negative_numbers = true)]
    multiplier: Option<f64>,
    /// Use the columns in their own units, not relative to their scales
    #[arg(long)]
    no_standardize: bool,
    /// The level of the intervals at --lambda 0 [default: 0.95]
    #[arg(long)]
    level: Option<f64>,
    /// The seed of the folds
    #[arg(long, default_value_t = 0)]
    seed: u64,
}

impl Arguments {
    fn options(&self) -> GraphOptions {
        let (model, penalty) = (&self.model, &self.penalty);
        let mut options = GraphOptions::new(model.model).degrees(model.degrees);
        options =
            given(options, (!model.columns.is_empty()).then(|| items(&model.columns)), GraphOptions::columns);
        options = given(options, model.weights.as_ref(), GraphOptions::weights);
        options = given(options, model.cluster.as_ref(), GraphOptions::cluster);
        options = given(options, model.diffusion.as_ref(), GraphOptions::diffusion);
        options = given(options, penalty.lambda, GraphOptions::lambda);
        options = given(options, penalty.path, GraphOptions::path);
        options = given(options, penalty.select, GraphOptions::select);
        options = given(options, penalty.multiplier, GraphOptions::multiplier);
        options = given(options, penalty.level, GraphOptions::level);
        options.standardize(!penalty.no_standardize).seed(penalty.seed)
    }
}

pub fn run(output: &Output, arguments: &Arguments) -> Result<(), Failure> {
    // Opened first, so that a bad name costs no work.
    let create = |path: &PathBuf| {
        check_distinct(Some(path), &[&arguments.data])?;
        GraphFile::create(path)
    };
    let mut files = arguments.out.iter().map(create).collect::<Result<Vec<_>, Error>>()?;
    let report = arguments.report.prepare(&[&arguments.data], &arguments.out)?;
    let (table, bar) = (open(&arguments.data)?, Bar::new(output.quiet));
    let graph = steinfit::graph(&table, &arguments.options().progress(bar.callback()))?;
    drop(bar);
    files.iter_mut().try_for_each(|file| file.write(&graph))?;
    files.into_iter().try_for_each(GraphFile::commit)?;
    let printed = writeln!(io::stdout(), "{}", if output.json { graph.to_json() } else { graph.to_string() });
    output.warn(graph.warnings())?;
    report.write(|| Report::of_graph(&graph, &table, arguments.penalty.seed))?;
    Ok(printed?)
}
