//! Replications that give the same results on any number of threads.

use rand::SeedableRng;
use rayon::prelude::*;
use steinfit::{Error, Fit, Options, Table};

/// A generator whose output is the same on every platform.
pub type Rng = rand_chacha::ChaCha8Rng;

/// The generator with this seed.
pub fn rng(seed: u64) -> Rng {
    Rng::seed_from_u64(seed)
}

/// Runs `trial` so many times in parallel, each on its own stream of the seed, and keeps their order.
pub fn replicate<T: Send>(count: usize, seed: u64, trial: impl Fn(&mut Rng) -> T + Sync) -> Vec<T> {
    let run = |index: usize| {
        let mut rng = rng(seed);
        rng.set_stream(index as u64);
        trial(&mut rng)
    };
    (0..count).into_par_iter().map(run).collect()
}

/// Fits so many simulated tables. The seed is fixed, so calls with the same `simulate` see the same data.
pub fn fit_many(
    count: usize,
    options: &Options,
    simulate: impl Fn(&mut Rng) -> Table + Sync,
) -> Vec<Result<Fit, Error>> {
    replicate(count, 0, |rng| steinfit::fit(&simulate(rng), options))
}

/// A model with these parameters held.
pub fn fixed(model: &Options, values: &[(&str, f64)]) -> Options {
    values.iter().fold(model.clone(), |options, (name, value)| options.fix(*name, *value))
}

/// So many tables of draws from a model that has no free parameter.
pub fn samples(model: &Options, rows: usize, count: usize) -> Vec<Table> {
    let draws = steinfit::sample(model, rows * count, None).expect("the model is a density");
    let table = |index: usize| {
        let columns = draws.columns.iter().map(|column| column[index * rows..][..rows].to_vec());
        Table::from_columns(draws.names.iter().zip(columns)).expect("the columns are equally long")
    };
    (0..count).map(table).collect()
}

/// Whether the command line has no argument, or one that is part of this label.
pub fn chosen(label: &str) -> bool {
    std::env::args().len() == 1 || std::env::args().skip(1).any(|part| label.contains(&part))
}
