//! Independent component analysis of four logistic sources by a product of experts: the squared error against n.
//!
//!     cargo run --release --example network_ica

use rand::RngExt;
use steinfit::{Error, Net, Table, TrainOptions};
use steinfit_examples::{Measured, Rng, mean, normal, replicate};

const SOURCES: usize = 4;
const REPLICATIONS: usize = 50;

/// The share of a recovered source's variance that comes from the other sources, averaged over the four.
fn error(rng: &mut Rng, n: usize) -> Result<f64, Error> {
    let mixing: [[f64; SOURCES]; SOURCES] = std::array::from_fn(|_| std::array::from_fn(|_| normal(rng)));
    let sources: Vec<[f64; SOURCES]> =
        (0..n).map(|_| std::array::from_fn(|_| (1.0 / rng.random::<f64>() - 1.0).ln())).collect();
    let mixed = |weights: &[f64; SOURCES]| -> Vec<f64> {
        sources.iter().map(|row| row.iter().zip(weights).map(|(a, b)| a * b).sum()).collect()
    };
    let table = Table::from_columns(["a", "b", "c", "d"].into_iter().zip(mixing.iter().map(mixed)))?;
    let leak = |filter: &Vec<f64>| {
        let square =
            |source: usize| filter.iter().zip(&mixing).map(|(f, row)| f * row[source]).sum::<f64>().powi(2);
        1.0 - (0..SOURCES).map(square).fold(0.0, f64::max) / (0..SOURCES).map(square).sum::<f64>()
    };
    Ok(steinfit::train(&table, &TrainOptions::new(Net::Experts))?.filters().iter().map(leak).sum::<f64>()
        / SOURCES as f64)
}

fn main() -> Result<(), Error> {
    println!("{:>6}{:>22}{:>16}   ({REPLICATIONS} replications)", "n", "Squared error", "times n");
    // Each n is twice the last, so least squares weights the logs by their distance from the middle.
    let mut slope = Measured { value: 0.0, error: 0.0 };
    for doublings in 0..6 {
        let n = 500 << doublings;
        let errors: Result<Vec<f64>, Error> =
            replicate(REPLICATIONS, n as u64, |rng| error(rng, n)).into_iter().collect();
        let it = mean(&errors?);
        println!(
            "{n:>6}{it:>22.5}{:>16.1}",
            Measured { value: it.value * n as f64, error: it.error * n as f64 }
        );
        let weight = (f64::from(doublings) - 2.5) / (17.5 * 2f64.ln());
        slope = Measured {
            value: slope.value + weight * it.value.ln(),
            error: slope.error.hypot(weight * it.error / it.value),
        };
    }
    println!("The slope of log error on log n is {slope:.2}");
    Ok(())
}
