//! Fits a hyperbolic density to a stock index's daily returns.
//!
//!     cargo run --release --example quickstart

use steinfit::{Error, Options, Table};

fn main() -> Result<(), Error> {
    let table = Table::open(concat!(env!("CARGO_MANIFEST_DIR"), "/data/eustock_logret_pct.csv"))?;
    let options = Options::formula("a*x - b*sqrt(1 + x^2)").columns(["DAX"]);
    let fit = steinfit::fit(&table, &options)?;
    println!("{fit}");
    Ok(())
}
