//! `steinfit graph`

use std::path::PathBuf;

use clap::Args;
use steinfit::{Error, GraphModel, GraphOptions, Selection};
use steinfit_report::Report;

use crate::console::Console;
use crate::flag_values::{List, given, items_if_any, parse_list};
use crate::graph_format::GraphFormat;
use crate::input::open;
use crate::outputs::Outputs;
use crate::report_flags::ReportArguments;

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
    /// gaussian; truncated-gaussian, square-root or gamma, for values of 0 or more; torus, for angles; or
    /// ising, for two values a column
    #[arg(long, value_name = "NAME")]
    model: GraphModel,
    /// The nodes, in order [default: every number column]
    #[arg(long, value_name = "A,B", value_parser = parse_list)]
    columns: Vec<List<String>>,
    /// A column of frequency weights, equal to repeating rows
    #[arg(long, value_name = "COL")]
    weights: Option<String>,
    /// A column that marks groups of dependent rows, for choosing the penalty and for tests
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
    /// The number of penalties, from the largest down to 1% of it [default: 50, or until the graph is very dense]
    #[arg(long, value_name = "N")]
    path: Option<usize>,
    /// How a penalty is chosen: by the extended BIC, or by cross-validation [default: ebic]
    #[arg(long, value_name = "ebic|cv")]
    select: Option<Selection>,
    /// The factor, from 1 up, on the diagonal of the loss, which bounds it when rows are few
    /// [default: 1, unless rows are few]
    #[arg(long, value_name = "D", allow_negative_numbers = true)]
    multiplier: Option<f64>,
    /// Use the columns in their own units, not relative to their scales
    #[arg(long)]
    no_standardize: bool,
    /// The level of the intervals at --lambda 0 [default: 0.95]
    #[arg(long, value_name = "P")]
    level: Option<f64>,
    /// The seed of the folds and of the report
    #[arg(long, value_name = "N", default_value_t = 0)]
    seed: u64,
}

impl Arguments {
    fn options(&self) -> GraphOptions {
        let (model, penalty) = (&self.model, &self.penalty);
        let mut options = GraphOptions::new(model.model).degrees(model.degrees);
        options = given(options, items_if_any(&model.columns), GraphOptions::columns);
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

pub fn run(console: &Console, arguments: &Arguments) -> Result<(), Error> {
    let mut outputs = Outputs::apart_from([&arguments.data]);
    let report = arguments.report.prepare(&mut outputs)?;
    let create = |path: &PathBuf| Ok((GraphFormat::of(path)?, outputs.file(path)?));
    let files = arguments.out.iter().map(create).collect::<Result<Vec<_>, Error>>()?;
    let (table, bar) = (open(&arguments.data)?, console.bar());
    let graph = steinfit::graph(&table, &arguments.options().progress(bar.callback()))?;
    drop(bar);
    for (format, mut file) in files {
        file.write_with(|out| format.write(out, &graph))?;
    }
    report.write(&mut outputs, || Report::of_graph(&graph, &table, arguments.penalty.seed))?;
    console.print(&graph, || graph.to_json())?;
    console.warn(graph.warnings());
    outputs.commit()
}
