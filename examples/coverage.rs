//! How often 95% intervals hold the truth, at n = 1,000.
//!
//!     cargo run --release --example coverage

use steinfit::{Method, Options, Rank, Table};
use steinfit_examples::{Rng, bessel, column, fit_many, normal, print_accuracy, print_titles, student_t};

const REPLICATIONS: usize = 2000;
/// For fits that bootstrap, or evaluate Bessel functions.
const FEWER_REPLICATIONS: usize = 400;
const ROWS: usize = 1000;

fn report(label: &str, count: usize, options: Options, draw: fn(&mut Rng) -> f64, truth: &[(&str, f64)]) {
    print_accuracy(label, &fit_many(count, &options, |rng| column((0..ROWS).map(|_| draw(rng)))), truth);
}

fn regression(rng: &mut Rng) -> Table {
    let t: Vec<f64> = (0..ROWS).map(|_| normal(rng)).collect();
    let y = t.iter().map(|t| 1.0 + 2.0 * t + normal(rng)).collect();
    Table::from_columns([("y", y), ("t", t)]).expect("the columns are equally long")
}

fn main() {
    print_titles(&format!("{REPLICATIONS} replications"));
    let student = Options::model("student-t").fix("nu", 5.0);
    for (label, options) in [
        ("t, ksd, all pairs", student.clone().method(Method::Ksd).rank(Rank::Exact)),
        ("t, ksd, 16 landmarks", student.clone().method(Method::Ksd).rank(Rank::Landmarks(16))),
        ("t, sm --robust", student.robust(true)),
    ] {
        report(label, REPLICATIONS, options, student_t, &[("loc", 25.0), ("scale", 10.0)]);
    }
    for method in [Method::Sm, Method::Ksd] {
        let options = Options::model("normal").method(method).robust(true);
        report(
            &format!("normal, {method} --robust"),
            REPLICATIONS,
            options,
            normal,
            &[("mean", 0.0), ("sd", 1.0)],
        );
    }
    let line = Options::formula("-(y - a - b*t)^2/(2*v)").columns(["y"]);
    for (label, options) in
        [("line, ksd", line.clone().method(Method::Ksd)), ("line, sm --robust", line.robust(true))]
    {
        print_accuracy(
            label,
            &fit_many(REPLICATIONS, &options, regression),
            &[("a", 1.0), ("b", 2.0), ("v", 1.0)],
        );
    }

    print_titles(&format!("{FEWER_REPLICATIONS} replications"));
    let (truth, shape) = (&[("loc", 0.0), ("scale", 1.0)], |s| Options::model("bessel").fix("s", s));
    report(
        "Laplace, ksd (bootstrap)",
        FEWER_REPLICATIONS,
        Options::model("laplace").method(Method::Ksd),
        |rng| bessel(rng, 1.0),
        truth,
    );
    report("Bessel 1.4, ksd", FEWER_REPLICATIONS, shape(1.4), |rng| bessel(rng, 1.4), truth);
    report("Bessel 2, sm", FEWER_REPLICATIONS, shape(2.0).method(Method::Sm), |rng| bessel(rng, 2.0), truth);
}
