//! A 10×10 Ising lattice with 20,000 draws, fitted with all 4,950 couplings free, as in Sohl-Dickstein,
//! Battaglino and DeWeese (2011).
//!
//!     cargo run --release --example ising_lattice [METHOD…]

use std::time::Instant;

use rand::RngExt;
use steinfit::{Error, Method, Options, Table};
use steinfit_examples::{chosen, rmse, rng};

const SIDE: usize = 10;
const DRAWS: usize = 20_000;

fn main() -> Result<(), Error> {
    let (mut random, spins) = (rng(0), SIDE * SIDE);
    let across = (1..=spins).filter(|i| i % SIDE != 0).map(|i| (i, i + 1));
    let edges = across.chain((1..=spins - SIDE).map(|i| (i, i + SIDE)));
    let couplings: Vec<(String, f64)> =
        edges.map(|(i, j)| (format!("J[{i},{j}]"), random.random_range(-0.7..0.7))).collect();
    let empty = Options::model("ising").fix("h", 0.0).fix("J", 0.0);
    let draws = steinfit::sample(
        &couplings.iter().fold(empty, |model, (name, value)| model.fix(name, *value)),
        DRAWS,
        None,
    )?;
    println!("{:?}", draws.diagnostics.expect("these are too many spins to list their states"));
    let table = Table::from_columns(draws.names.into_iter().zip(draws.columns))?;

    let by = |method| Options::model("ising").method(method).se(false);
    println!("{:<12}{:>16}{:>16}{:>10}{:>10}", "method", "RMSE, edges", "RMSE, others", "steps", "seconds");
    for (label, options) in [
        ("mpf", by(Method::Mpf)),
        ("pseudo", by(Method::Pseudo)),
        ("cd, 1 sweep", by(Method::Cd)),
        ("cd, 10", by(Method::Cd).sweeps(10)),
    ]
    .into_iter()
    .filter(|(label, _)| chosen(label))
    {
        let started = Instant::now();
        let fit = steinfit::fit(&table, &options)?;
        let (seconds, mut errors) = (started.elapsed().as_secs_f64(), [Vec::new(), Vec::new()]);
        for it in fit.parameters().iter().filter(|it| it.name.starts_with('J')) {
            let truth = couplings.iter().find(|(name, _)| *name == it.name).map(|(_, value)| *value);
            errors[usize::from(truth.is_none())].push(it.estimate - truth.unwrap_or(0.0));
        }
        let [on, off] = errors.map(|errors| rmse(&errors, 0.0).value);
        println!("{label:<12}{on:>16.5}{off:>16.5}{:>10}{seconds:>10.1}", fit.trace().lines.len());
    }
    Ok(())
}
