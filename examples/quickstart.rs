//! Fits a density with two modes to Old Faithful's eruption times.
//!
//!     cargo run --release --example quickstart

use steinfit::{Error, Options, Table};

fn main() -> Result<(), Error> {
    let table = Table::open(concat!(env!("CARGO_MANIFEST_DIR"), "/data/faithful.csv"))?;
    let options = Options::formula("a*x + b*x^2 + c*x^3 + e*x^4").columns(["eruptions"]);
    let fit = steinfit::fit(&table, &options)?;
    println!("{fit}");
    Ok(())
}
