//! Natural against plain stochastic gradient, on the KSD of a Student-t with ν = 5 at (25, 10). Each has the
//! constant step that does best after the given number of steps, from a poor start.
//!
//!     cargo run --release --example natural_gradient

use steinfit::{Fit, Method, Optimizer, Options};
use steinfit_examples::{column, fit_many, student_t};

const REPLICATIONS: usize = 100;
const ROWS: usize = 1000;
const BATCH: usize = 50;
const CHECKPOINTS: [usize; 4] = [10, 30, 100, 300];
const NAMES: [&str; 2] = ["loc", "scale"];

/// From the iterate after so many steps to the minimum on all rows, in its standard errors.
fn distance(fit: &Fit, steps: usize, minimum: &Fit) -> Option<f64> {
    let gap = |name: &str| {
        let target = minimum.get(name)?;
        Some((fit.trace().column(name)?[steps] - target.estimate) / target.std_error?)
    };
    Some(gap(NAMES[0])?.hypot(gap(NAMES[1])?))
}

fn main() {
    let ksd = Options::model("student-t").fix("nu", 5.0).method(Method::Ksd);
    let run =
        |options: &Options| fit_many(REPLICATIONS, options, |rng| column((0..ROWS).map(|_| student_t(rng))));
    let minima = run(&ksd);
    let stochastic = ksd.init("loc", 15.0).init("scale", 5.0).batch(BATCH).steps(300).se(false);
    println!("{REPLICATIONS} replications, n = {ROWS}, batch {BATCH}, from (15, 5)");
    println!("Median distance of the iterate from the minimum, in standard errors");
    // Steps run in factors of √10 over these powers of ten.
    for (optimizer, powers) in [(Optimizer::NaturalSgd, -3..0), (Optimizer::Sgd, -2..2)] {
        let mut best = [(f64::INFINITY, f64::NAN); CHECKPOINTS.len()];
        for step in (2 * powers.start..=2 * powers.end).map(|half| 10f64.powf(f64::from(half) / 2.0)) {
            let fits = run(&stochastic.clone().optimizer(optimizer).step(step));
            for (steps, best) in CHECKPOINTS.iter().zip(&mut best) {
                let measure = |(fit, minimum): (&Result<Fit, _>, &Result<Fit, _>)| {
                    distance(fit.as_ref().ok()?, *steps, minimum.as_ref().ok()?)
                };
                // A run that diverges is infinitely far away.
                let mut distances: Vec<f64> =
                    fits.iter().zip(&minima).map(|it| measure(it).unwrap_or(f64::INFINITY)).collect();
                distances.sort_by(f64::total_cmp);
                if distances[REPLICATIONS / 2] < best.0 {
                    *best = (distances[REPLICATIONS / 2], step);
                }
            }
        }
        for (steps, (distance, step)) in CHECKPOINTS.iter().zip(best) {
            println!("{optimizer:<12} after {steps:>3} steps {distance:>8.2}   with step {step:.3}");
        }
    }
}
