//! The manual's Rust, word for word, so that it is compiled and run.

#[test]
#[rustfmt::skip]
fn the_readmes_first_fit() -> Result<(), Box<dyn std::error::Error>> {
    // No other test depends on the working folder.
    std::env::set_current_dir(crate::common::root())?;

    use steinfit::{Options, Table};

    let table = Table::open("examples/data/eustock_logret_pct.csv")?;
    let options = Options::formula("a*x - b*sqrt(1 + x^2)").columns(["DAX"]);
    println!("{}", steinfit::fit(&table, &options)?);
    Ok(())
}

#[test]
#[rustfmt::skip]
fn a_regression() -> Result<(), Box<dyn std::error::Error>> {
    std::env::set_current_dir(crate::common::root())?;

    use steinfit::{Options, Table};

    let looms = Table::open("examples/data/warpbreaks.csv")?;
    let main = steinfit::fit(&looms, &Options::model("poisson").regress("mean ~ wool + tension"))?;
    let both = steinfit::fit(&looms, &Options::model("poisson").regress("mean ~ wool*tension"))?;
    println!("{:?}", main.summarize(Some(&looms), true, &[0.5])?.column("mean"));
    println!("{}", main.derive(["exp(mean~wool[B])"])?);
    println!("{}", steinfit::compare(&looms, &[("main", &main), ("both", &both)], true)?.table().to_latex());
    Ok(())
}
