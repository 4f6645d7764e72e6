//! Annealed and plain Langevin steps with learned scores, on 0.8 N((5, 5), I) + 0.2 N((−5, −5), I).
//!
//!     cargo run --release --example network_modes

use std::time::Instant;

use rand::RngExt;
use steinfit::{Error, Net, Sampler, Table, TrainOptions};
use steinfit_examples::{normal, rng, share, variance};

const ROWS: usize = 10_000;

fn simulate(seed: u64, unit: f64) -> Result<Table, Error> {
    let mut rng = rng(seed);
    let mut row = |_| {
        let centre = if rng.random_bool(0.8) { 5.0 } else { -5.0 };
        (centre + normal(&mut rng), unit * (centre + normal(&mut rng)))
    };
    let (u, v) = (0..ROWS).map(&mut row).unzip();
    Table::from_columns([("u", u), ("v", v)])
}

fn main() -> Result<(), Error> {
    println!("Network  v times  Training  Sampler    Heavy mode      sd in the heavy and the light mode");
    for (seed, (net, unit)) in (0..).zip([(Net::Score, 1.0), (Net::Score, 1000.0), (Net::Energy, 1.0)]) {
        let (table, start) = (simulate(seed, unit)?, Instant::now());
        let network = steinfit::train(&table, &TrainOptions::new(net))?;
        let seconds = start.elapsed().as_secs_f64();
        for sampler in [Sampler::Annealed, Sampler::Plain] {
            let columns = network.sample(ROWS, 0, sampler)?.columns;
            let points = || columns[0].iter().zip(&columns[1]).map(|(u, v)| [*u, v / unit]);
            let is_heavy = |[u, v]: &[f64; 2]| u + v > 0.0;
            print!(
                "{net:<9}{unit:<9}{seconds:>6.1} s  {sampler:<11}{}",
                share(points().map(|it| is_heavy(&it)))
            );
            for (heavy, axis) in [(true, 0), (true, 1), (false, 0), (false, 1)] {
                let values: Vec<f64> =
                    points().filter(|it| is_heavy(it) == heavy).map(|it| it[axis]).collect();
                print!("{:>7.2}", variance(&values).value.sqrt());
            }
            println!();
        }
    }
    Ok(())
}
