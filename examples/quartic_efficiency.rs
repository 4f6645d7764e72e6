//! What score matching gives up against the likelihood, on exp(-a x²/2 - b x⁴/4) at (a, b) = (-2, 1).
//!
//! For large samples its variance is 1.57 times the likelihood's for a, and 1.41 times for b.
//!
//!     cargo run --release --example quartic_efficiency

use rand::RngExt;
use rand_distr::StandardNormal;
use steinfit::{Error, Fit, Method, Options, Table};
use steinfit_examples::{Estimates, Rng, replicate, variance_ratio};

const REPLICATIONS: usize = 2000;
const ROWS: usize = 1000;
const SEED: u64 = 0;
const TRUTH: [(&str, f64); 2] = [("a", -2.0), ("b", 1.0)];

/// By rejection: the true density over the standard normal's is proportional to exp(-(x² - 3)²/4).
fn draw(rng: &mut Rng) -> f64 {
    loop {
        let x: f64 = rng.sample(StandardNormal);
        if rng.random_bool((-(x * x - 3.0).powi(2) / 4.0).exp()) {
            return x;
        }
    }
}

fn fit_both_ways(rng: &mut Rng) -> Result<(Fit, Fit), Error> {
    let table = Table::from_columns([("x", (0..ROWS).map(|_| draw(rng)).collect())])?;
    let fit = |method| steinfit::fit(&table, &Options::model("quartic").method(method));
    Ok((fit(Method::Sm)?, fit(Method::Mle)?))
}

fn main() -> Result<(), Error> {
    let (sm, mle): (Vec<Fit>, Vec<Fit>) =
        replicate(REPLICATIONS, SEED, fit_both_ways).into_iter().collect::<Result<_, _>>()?;
    println!("{REPLICATIONS} replications of {ROWS} rows; ± is one Monte Carlo standard error");
    for (name, truth) in TRUTH {
        let [sm, mle] = [&sm, &mle].map(|fits| Estimates::of(fits, name, truth));
        println!("\n{name} = {truth:<8}{:>18}{:>18}{:>18}{:>18}", "bias", "variance", "RMSE", "95% coverage");
        for (method, it) in [("sm", &sm), ("mle", &mle)] {
            let (bias, variance, rmse, coverage) = (it.bias(), it.variance(), it.rmse(), it.coverage());
            println!("{method:<12}{bias:>18.4}{variance:>18.4}{rmse:>18.4}{coverage:>18.3}");
        }
        println!("{:<30}{:>18.2}", "sm / mle", variance_ratio(&sm.values, &mle.values));
    }
    Ok(())
}
