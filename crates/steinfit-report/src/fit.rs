//! The report of a fit, and the choice of its plots.

use steinfit::internals::{Data, Density, Outline, Space};
use steinfit::{Draws, Error, Fit, Table, Test, TestOptions, Warning};

use crate::page::{Block, Section, printed_facts, sentence};
use crate::plots::regions::{self, Regions};
use crate::plots::{Cloud, LogDensity, circle, conditional, curves, draws, histogram, sphere};
use crate::{Plot, Report, influence};

/// Markov chains in more dimensions would take far longer than the fit.
const MOST_DRAWN_COLUMNS: usize = 100;

impl Report {
    /// The report of a fit on `table`, which may hold other rows than those fitted. Without a `test`, one is made.
    ///
    /// It fails only if the table does not suit the fit.
    pub fn of_fit(fit: &Fit, table: &Table, test: Option<&Test>, seed: u64) -> Result<Self, Error> {
        let outline = Outline::of(fit);
        let data = outline.variables.read(table, seed)?;
        let is_new = data.fingerprint != outline.fingerprint;
        let test = test.cloned().map_or_else(|| fit.test(table, &TestOptions::default().seed(seed)), Ok);
        let of_rows = data.warnings.iter().filter(|_| is_new);
        let warnings = fit.warnings().iter().chain(of_rows).chain(test.iter().flat_map(Test::warnings));

        let mut model = vec![Block::Facts(outline.facts.clone())];
        if is_new {
            let text = format!("The plots and the test are for {} other rows than those fitted.", data.rows);
            model.push(Block::Text(text));
        }
        model.extend(outline.source.clone().map(Block::Source));
        let influence = match is_new {
            true => {
                vec![Block::Text("Influence needs the rows that were fitted, and these are others.".into())]
            }
            false => influence::blocks(fit, table, &outline.variables),
        };
        let sections = vec![
            Section::new("Model", model),
            Section::of_warnings(warnings),
            Section::new("Estimates", estimates(fit, &outline)),
            Section::of_plots("Density", density_plots(fit, &data, seed)),
            Section::new("Test", test_blocks(&test)),
            Section::new("Influence", influence),
            Section::of_plots("Optimiser", curves::optimiser_path(fit.trace())),
        ];
        Ok(Self { title: format!("Fit of {}", subject(&data.columns)), sections })
    }
}

impl Plot {
    /// The first plot of [`Report::of_fit`], without the cost of the test and the influence.
    pub fn of_fit(fit: &Fit, table: &Table, seed: u64) -> Result<Self, Error> {
        Ok(density_plots(fit, &Outline::of(fit).variables.read(table, seed)?, seed).swap_remove(0))
    }
}

/// The columns, for a title.
pub fn subject(columns: &[String]) -> String {
    match columns {
        [only] => only.clone(),
        [others @ .., last] if columns.len() <= 4 => format!("{} and {last}", others.join(", ")),
        _ => format!("{} columns", columns.len()),
    }
}

fn estimates(fit: &Fit, outline: &Outline) -> Vec<Block> {
    let [lower, upper] =
        ["Lower", "Upper"].map(|end| format!("{end} {}%", (outline.level * 1e8).round() / 1e6));
    let (parameters, derived) = outline.cells.split_at(fit.parameters().len());
    let table = |(kind, rows): (&str, &[[String; 7]])| Block::Table {
        titles: [kind, "Estimate", "Std. error", &lower, &upper, "z", "p-value"].map(String::from).into(),
        rows: rows.iter().map(|row| row.to_vec()).collect(),
        names: 1,
    };
    [("Parameter", parameters), ("Derived", derived)]
        .into_iter()
        .filter(|it| !it.1.is_empty())
        .map(table)
        .collect()
}

fn test_blocks(test: &Result<Test, Error>) -> Vec<Block> {
    let test = match test {
        Ok(test) => test,
        Err(error) => return vec![Block::Text(sentence(&format!("the fit could not be tested: {error}")))],
    };
    let mut facts = printed_facts(&test.to_string());
    facts.truncate(facts.iter().position(|(label, _)| label == "Where").unwrap_or(facts.len()));
    let mut blocks = vec![Block::Facts(facts)];
    if test.disagreements().next().is_some() {
        blocks.push(Block::Text("Where the model and the data disagree most:".into()));
        blocks.push(Block::List(test.disagreements().map(sentence).collect()));
    }
    let note = "The p-value is the chance of so large a discrepancy if the model is right. A large one does not prove \
                the model, and with many rows a small one may point to a flaw too slight to matter. \
                The test is nearly blind to the weights of well-separated modes, so look at the plot too.";
    blocks.push(Block::Note(note.into()));
    blocks
}

/// Makes plots with the model or, if it cannot be had, of the data alone and with the reason.
pub fn with_model<T>(model: Result<T, Error>, plots: impl FnOnce(Option<&T>) -> Vec<Plot>) -> Vec<Plot> {
    let mut plots = plots(model.as_ref().ok());
    if let Err(error) = model {
        let reason = sentence(&format!("only the data is drawn, because {error}"));
        plots[0].caption = format!("{reason} {}", plots[0].caption);
    }
    plots
}

/// Plots against draws, which pass on the sampler's warnings. Without `weights` the draws count equally.
pub fn with_draws(
    draws: Result<Draws, Error>,
    weights: Option<&[f64]>,
    plots: impl FnOnce(Option<Cloud>) -> Vec<Plot>,
) -> Vec<Plot> {
    with_model(draws, |draws| {
        let Some(Draws { columns, warnings, .. }) = draws else { return plots(None) };
        let weights = weights.map_or_else(|| vec![1.0; columns[0].len()], <[f64]>::to_vec);
        let mut plots = plots(Some(Cloud { columns, weights: &weights }));
        warnings.iter().for_each(|it| plots[0].caption += &format!(" {}", sentence(&it.message)));
        plots
    })
}

/// How many draws to ask of a model that may need Markov chains.
pub fn draw_count(data: &Data, warnings: &[Warning]) -> Result<usize, Error> {
    if warnings.iter().any(|it| it.code == "not-normalizable") {
        return Err(Error::Estimation("the model is not a density: its total mass is infinite".into()));
    }
    match data.columns.len() {
        ..=20 => Ok(4000),
        21..=MOST_DRAWN_COLUMNS => Ok(1000),
        _ => Err(Error::Input(format!(
            "the model has more than {MOST_DRAWN_COLUMNS} columns; `steinfit sample` draws from it"
        ))),
    }
}

/// The directions in which a row can move.
fn freedom(data: &Data) -> usize {
    data.columns.len() - usize::from(matches!(data.space, Space::Sphere | Space::Simplex) && !data.lat_lon)
}

/// At least one.
fn density_plots(fit: &Fit, data: &Data, seed: u64) -> Vec<Plot> {
    match (&data.space, freedom(data)) {
        _ if !data.covariates.is_empty() => conditional_plots(fit, data, seed),
        (Space::Binary, _) | (Space::Counts, 2) | (_, 3..) => {
            let draws = draw_count(data, fit.warnings()).and_then(|count| fit.sample(count, seed, None));
            with_draws(draws, None, |draws| draws::plots(data, draws))
        }
        (space, 1) => with_model(Density::of(fit).and_then(Density::normalized), |model| {
            let log_density = model.map(|model| |points: &[Vec<f64>]| model.log_at(points));
            let plot =
                if matches!(space, Space::Sphere | Space::Torus) { circle::plot } else { histogram::plot };
            vec![plot(data, log_density.as_ref().map(|it| it as LogDensity))]
        }),
        (space, _) => {
            let model = Density::of(fit).and_then(|it| Ok((it, fit.sample(20_000, seed, None)?.columns)));
            let plot = match space {
                Space::Sphere => sphere::plot,
                Space::Simplex => regions::ternary,
                _ => regions::plane,
            };
            with_model(model, |model| {
                let Some((density, draws)) = model else { return vec![plot(data, None)] };
                let mut draws = sphere::coordinates(data, draws);
                if *space == Space::Torus {
                    draws.iter_mut().flatten().for_each(|it| *it *= data.angle_unit());
                }
                vec![plot(data, Some(&Regions::new(&|points| density.log_at(points), &draws)))]
            })
        }
    }
}

fn conditional_plots(fit: &Fit, data: &Data, seed: u64) -> Vec<Plot> {
    let draw_at = |count: usize, columns: Vec<Vec<f64>>| {
        fit.sample(count, seed, Some(&Table::from_columns(data.covariates.iter().zip(columns))?))
    };
    if data.values.len() == 2 && matches!(data.space, Space::Flat(_) | Space::Counts) {
        let stations = conditional::stations(data);
        return with_model(draw_at(10_000, vec![stations.clone()]), |draws| match draws {
            Some(draws) => vec![conditional::quantiles(data, &stations, &draws.columns[0])],
            None => vec![conditional::scatters(data, None)],
        });
    }
    // Each row costs an integral, or a run of Markov chains.
    let rows = data.weights.len().min([1000, 200, 40][freedom(data).min(3) - 1]);
    let each = 4000usize.div_ceil(rows);
    let covariates = data.values[data.columns.len()..].iter().map(|it| it[..rows].to_vec()).collect();
    let weights: Vec<f64> =
        data.weights[..rows].iter().flat_map(|it| std::iter::repeat_n(*it, each)).collect();
    let draws = draw_count(data, fit.warnings()).and_then(|_| draw_at(each, covariates));
    with_draws(draws, Some(&weights), |draws| {
        let mut plots = draws::plots(data, draws);
        if draws.is_some() {
            plots[0].caption += &format!(" The draws are made at the covariates of {rows} rows.");
        }
        let title = "The first column against the covariates".into();
        plots.push(Plot { name: "covariates", title, ..conditional::scatters(data, draws) });
        plots
    })
}
