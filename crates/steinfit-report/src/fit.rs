//! The report of a fit.

use steinfit::api::Outline;
use steinfit::{Error, Fit, Table, Test, TestOptions};

use crate::page::{Block, Section, excuse, printed_facts, sentence, subject};
use crate::plots::curves;
use crate::{Plot, Report, density, influence};

const AT_LIMIT: &str = "An estimate marked “at limit” only stands in for the limit that the warning names. The plots and \
                        the other estimates are those of the limiting fit, and no row’s influence on it is ranked.";

impl Report {
    /// The report of a fit on `table`, which may hold other rows than those fitted. Without a `test`, one is made.
    ///
    /// It fails only if the table does not suit the fit, or if the work is stopped.
    pub fn of_fit(fit: &Fit, table: &Table, test: Option<&Test>, seed: u64) -> Result<Self, Error> {
        let outline = Outline::of(fit);
        let data = outline.variables.read(table, seed)?;
        let is_new = data.fingerprint != outline.fingerprint;
        let test = test.cloned().map_or_else(|| fit.test(table, &TestOptions::default().seed(seed)), Ok);
        if let Err(Error::Interrupted) = test {
            return Err(Error::Interrupted);
        }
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
            false => influence::blocks(fit, table, &outline.variables)?,
        };
        let sections = vec![
            Section::new("Model", model),
            Section::of_warnings(warnings),
            Section::new("Estimates", estimates(fit, &outline)),
            Section::of_plots("Density", density::plots(fit, &data, seed)),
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
        Ok(density::over_the_data(fit, &Outline::of(fit).variables.read(table, seed)?, seed).swap_remove(0))
    }
}

fn estimates(fit: &Fit, outline: &Outline) -> Vec<Block> {
    let (parameters, derived) = outline.cells.split_at(fit.parameters().len());
    let table = |(kind, rows): (&str, &[[String; 8]])| Block::Table {
        titles: [&[kind.into()], &outline.titles[1..]].concat(),
        rows: rows.iter().map(|row| row.to_vec()).collect(),
        names: 1,
    };
    [("Parameter", parameters), ("Derived", derived)]
        .into_iter()
        .filter(|it| !it.1.is_empty())
        .map(table)
        .chain(fit.parameters().iter().any(|it| it.at_limit).then(|| Block::Note(AT_LIMIT.into())))
        .collect()
}

fn test_blocks(test: &Result<Test, Error>) -> Vec<Block> {
    let test = match test {
        Ok(test) => test,
        Err(error) => return vec![Block::Text(excuse("the fit could not be tested: ", error))],
    };
    let mut facts = printed_facts(&test.to_string());
    facts.truncate(facts.iter().position(|(label, _)| label == "Where").unwrap_or(facts.len()));
    let mut blocks = vec![Block::Facts(facts)];
    if test.disagreements().next().is_some() {
        blocks.push(Block::Text("Where the model and the data disagree most:".into()));
        blocks.push(Block::List(test.disagreements().map(sentence).collect()));
    }
    let note = "The p-value is the chance of so large a discrepancy if the model is right. A large one does not prove \
                the model, and with many rows a small one may point to a flaw too slight to matter.";
    blocks.push(Block::Note(note.into()));
    blocks
}
