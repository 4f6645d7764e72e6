//! The mean squared error of `--method efficient`, against the likelihood's and score matching's on the same data.
//!
//!     cargo run --release --example efficiency [MODEL…]

use rand::RngExt;
use rand_distr::ChiSquared;
use rayon::prelude::*;
use steinfit::{Fit, Method, Options, Table};
use steinfit_examples::{
    Estimates, Measured, chosen, fixed, normal, ratio_of_means, replicate, samples, share,
};

type Truth<'a> = &'a [(&'a str, f64)];

const QUARTIC: Truth = &[("a", -2.0), ("b", 1.0)];

fn main() {
    println!("Ratios are those of the worst parameter; coverage is the range over the parameters.");
    println!(
        "{:<20}{:>7}{:>6}{:>15}{:>15}{:>13}{:>10}",
        "model", "n", "runs", "over mle", "over sm", "coverage %", "fell back"
    );
    let plane = Options::formula("-a*u^2/2 - b*u^4/4 - c*v^2/2 - e*v^4/4 + r*u*v").columns(["u", "v"]);
    let cases: [(&str, Options, Truth, [usize; 3]); 5] = [
        ("bimodal quartic", Options::model("quartic"), QUARTIC, [2000, 2000, 400]),
        (
            "student-t",
            Options::model("student-t").fix("nu", 5.0),
            &[("loc", 25.0), ("scale", 10.0)],
            [2000, 1000, 400],
        ),
        ("gamma", Options::model("gamma"), &[("shape", 3.0), ("rate", 1.0)], [2000, 1000, 400]),
        (
            "von-mises-fisher",
            Options::model("von-mises-fisher"),
            &[("eta[1]", 0.0), ("eta[2]", 3.0), ("eta[3]", 4.0)],
            [300, 200, 200],
        ),
        (
            "quartic in a plane",
            plane,
            &[("a", -2.0), ("b", 1.0), ("c", -1.0), ("e", 1.0), ("r", 0.5)],
            [400, 300, 300],
        ),
    ];
    for (label, model, truth, runs) in cases.iter().filter(|(label, ..)| chosen(label)) {
        for (rows, runs) in [200, 1000, 10_000].into_iter().zip(runs) {
            compare(label, model, truth, &samples(&fixed(model, truth), rows, *runs), true);
        }
    }
    for (dimension, rows) in [(5, 200), (5, 1000), (5, 10_000), (10, 200), (10, 1000), (10, 10_000)]
        .into_iter()
        .filter(|_| chosen("higher"))
    {
        let runs = if rows > 1000 { 100 } else { 300 };
        let table = |columns: Vec<Vec<f64>>| {
            Table::from_columns((1..).map(|j| format!("x{j}")).zip(columns))
                .expect("the columns are equally long")
        };
        let pool =
            steinfit::sample(&fixed(&Options::model("quartic"), QUARTIC), runs * rows * dimension, None)
                .expect("it is a density");
        let quartics: Vec<Table> = pool.columns[0]
            .chunks(rows * dimension)
            .map(|it| table(it.chunks(rows).map(<[f64]>::to_vec).collect()))
            .collect();
        compare(
            &format!("quartic, d = {dimension}"),
            &Options::formula("-a*sum(x^2)/2 - b*sum(x^4)/4"),
            QUARTIC,
            &quartics,
            false,
        );

        let mixing = ChiSquared::new(5.0_f64).expect("five is positive");
        let students = replicate(runs, 0, |rng| {
            let spreads: Vec<f64> = (0..rows).map(|_| (5.0 / rng.sample(mixing)).sqrt()).collect();
            table(
                (0..dimension).map(|_| spreads.iter().map(|spread| spread * normal(rng)).collect()).collect(),
            )
        });
        let student = Options::formula(format!("-(5 + {dimension})/2*log1p(sum((x - loc)^2)/(5*scale^2))"))
            .init("loc", 0.0);
        compare(
            &format!("student-t, d = {dimension}"),
            &student,
            &[("loc", 0.0), ("scale", 1.0)],
            &students,
            false,
        );
    }
}

fn compare(label: &str, model: &Options, truth: Truth, tables: &[Table], has_likelihood: bool) {
    let methods =
        [Method::Efficient, Method::Sm, Method::Mle].into_iter().take(2 + usize::from(has_likelihood));
    let fit_all = |table: &Table| -> Option<Vec<Fit>> {
        methods
            .clone()
            .map(|it| steinfit::fit(table, &model.clone().method(it).se(it == Method::Efficient)).ok())
            .collect()
    };
    let runs: Vec<Vec<Fit>> = tables.par_iter().filter_map(fit_all).collect();
    let estimates = |method: usize, (name, value): &(&str, f64)| {
        Estimates::of(runs.iter().map(|fits| &fits[method]), name, *value)
    };
    let squares = |method, it: &(&str, f64)| {
        estimates(method, it).values.iter().map(|value| (value - it.1).powi(2)).collect::<Vec<_>>()
    };
    let worst = |method: usize| {
        let ratios = truth.iter().map(|it| ratio_of_means(&squares(0, it), &squares(method, it)));
        ratios
            .max_by(|a: &Measured, b| a.value.total_cmp(&b.value))
            .map_or(String::new(), |it| format!("{it:.2}"))
    };
    let coverages = || truth.iter().map(|it| 100.0 * estimates(0, it).coverage().value);
    let coverage = format!("{:.1}–{:.1}", coverages().fold(100.0, f64::min), coverages().fold(0.0, f64::max));
    let fell_back = 100.0 * share(runs.iter().map(|fits| fits[0].method() == Method::Sm)).value;
    let over_likelihood = if has_likelihood { worst(2) } else { String::new() };
    println!(
        "{label:<20}{:>7}{:>6}{over_likelihood:>15}{:>15}{coverage:>13}{fell_back:>9.0}%",
        runs[0][0].n(),
        runs.len(),
        worst(1)
    );
}
