//! How far the default rank leaves a KSD estimate from the exact one, in standard errors, at n = 20,000.
//!
//!     cargo run --release --example landmarks

use steinfit::{Error, Fit, Method, Options, Rank, Table};
use steinfit_examples::{Rng, normal, rng};

const REPLICATIONS: u64 = 5;
const ROWS: usize = 20_000;

/// Each column is correlated with the one before. With `heavy_tails`, rows are multivariate t with ν = 5.
fn simulate(rng: &mut Rng, dimension: usize, heavy_tails: bool) -> Result<Table, Error> {
    let mut columns = vec![Vec::new(); dimension];
    for _ in 0..ROWS {
        let spread =
            if heavy_tails { (5.0 / (0..5).map(|_| normal(rng).powi(2)).sum::<f64>()).sqrt() } else { 1.0 };
        let mut value = 0.0;
        for column in &mut columns {
            value = 0.5 * value + normal(rng);
            column.push(spread * value);
        }
    }
    Table::from_columns(columns.into_iter().enumerate().map(|(index, column)| (format!("x{index}"), column)))
}

fn largest_gap(fit: &Fit, exact: &Fit) -> f64 {
    let pairs = fit.parameters().iter().zip(exact.parameters());
    pairs
        .filter_map(|(it, exact)| Some((it.estimate - exact.estimate).abs() / exact.std_error?))
        .fold(0.0, f64::max)
}

fn main() -> Result<(), Error> {
    let multivariate_t = "x: real[d]
        param mean: vector[d] = median(x)
        param K: symmetric[d] = diag(1 / mad(x)^2)
        log_density = -(5 + d) / 2 * log1p(quad(K, x - mean) / 5)";
    println!("The largest gap over all parameters, in each of {REPLICATIONS} replications");
    for (dimension, heavy_tails) in [(1, false), (2, false), (5, false), (10, false), (1, true), (2, true)] {
        let model = if heavy_tails {
            Options::model_source(multivariate_t)
        } else {
            Options::model("multivariate-normal")
        };
        let options = model.method(Method::Ksd);
        print!("{:<7} d = {dimension:<3}", if heavy_tails { "t" } else { "normal" });
        for seed in 0..REPLICATIONS {
            let table = simulate(&mut rng(seed), dimension, heavy_tails)?;
            let exact = steinfit::fit(&table, &options.clone().rank(Rank::Exact))?;
            print!("{:>8.4}", largest_gap(&steinfit::fit(&table, &options)?, &exact));
        }
        println!();
    }
    Ok(())
}
