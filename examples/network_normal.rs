//! How far each network's score is from the truth in ten correlated dimensions, on a normal and on a law that is not.
//!
//!     cargo run --release --example network_normal

use rand::RngExt;
use steinfit::{Error, Loss, Net, Options, RowValues, Table, TrainOptions};
use steinfit_examples::{Rng, normal, rng};

const DIMENSION: usize = 10;
const ROWS: usize = 20_000;

/// Column j is a source plus half of column j − 1. It returns the rows and their true scores, column after column.
fn simulate(rng: &mut Rng, rows: usize, is_normal: bool) -> Result<(Table, Vec<f64>), Error> {
    let mut source = || if is_normal { normal(rng) } else { (1.0 / rng.random::<f64>() - 1.0).ln() };
    let sources: Vec<f64> = (0..DIMENSION * rows).map(|_| source()).collect();
    let mut values = sources.clone();
    (rows..values.len()).for_each(|index| values[index] += values[index - rows] / 2.0);
    let own =
        |index: usize| sources.get(index).map_or(0.0, |it| if is_normal { -it } else { -(it / 2.0).tanh() });
    let scores = (0..sources.len()).map(|index| own(index) - own(index + rows) / 2.0).collect();
    let columns =
        values.chunks(rows).enumerate().map(|(index, column)| (format!("x{index}"), column.to_vec()));
    Ok((Table::from_columns(columns)?, scores))
}

fn scores(values: RowValues) -> Vec<f64> {
    values.columns[values.columns.len() - DIMENSION..].concat()
}

/// The root mean square of the differences, over that of `truth`.
fn distance(scores: &[f64], truth: &[f64]) -> f64 {
    let squares: f64 = scores.iter().zip(truth).map(|(a, b)| (a - b).powi(2)).sum();
    (squares / truth.iter().map(|it| it * it).sum::<f64>()).sqrt()
}

fn main() -> Result<(), Error> {
    for is_normal in [true, false] {
        println!(
            "{} sources, n = {ROWS}: the score's relative error",
            if is_normal { "Normal" } else { "Logistic" }
        );
        let (table, _) = simulate(&mut rng(0), ROWS, is_normal)?;
        let (points, truth) = simulate(&mut rng(1), 2000, is_normal)?;
        let fitted = steinfit::fit(&table, &Options::model("multivariate-normal"))?;
        println!(
            "  {:<20}{:.3}",
            "fitted normal",
            distance(&scores(fitted.predict(&points, false)?), &truth)
        );
        let mut learned = Vec::new();
        for (net, loss) in [
            (Net::Energy, Loss::Sliced),
            (Net::Energy, Loss::Exact),
            (Net::Energy, Loss::Denoising),
            (Net::Score, Loss::Denoising),
            (Net::Experts, Loss::Exact),
        ] {
            let network = steinfit::train(&table, &TrainOptions::new(net).loss(loss))?;
            let scores = scores(network.predict(&points, false, None)?);
            println!("  {net:<9}{loss:<11}{:.3}", distance(&scores, &truth));
            learned.push(scores);
        }
        println!("  {:<20}{:.3}", "sliced from exact", distance(&learned[0], &learned[1]));
    }
    Ok(())
}
