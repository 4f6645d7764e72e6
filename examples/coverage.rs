//! How often 95% intervals hold the truth, at n = 1,000 and in small samples.
//! An argument keeps the rows whose label contains it.
//!
//!     cargo run --release --example coverage
//!     cargo run --release --example coverage robust

use steinfit::{Method, Options, Rank, Table};
use steinfit_examples::{Rng, bessel, column, fit_many, normal, print_accuracy, print_titles, student_t};

const REPLICATIONS: usize = 2000;
const BESSEL_REPLICATIONS: usize = 200;
/// Each of these fits takes seconds.
const BOOTSTRAP_REPLICATIONS: usize = 50;
const ROWS: usize = 1000;

type Simulate<'a> = &'a (dyn Fn(&mut Rng) -> Table + Sync);

fn report(label: &str, count: usize, options: Options, simulate: Simulate, truth: &[(&str, f64)]) {
    if label.contains(&std::env::args().nth(1).unwrap_or_default()) {
        print_accuracy(label, &fit_many(count, &options, simulate), truth);
    }
}

fn rows_of(draw: impl Fn(&mut Rng) -> f64) -> impl Fn(&mut Rng) -> Table {
    move |rng| column((0..ROWS).map(|_| draw(rng)))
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
        report(label, REPLICATIONS, options, &rows_of(student_t), &[("loc", 25.0), ("scale", 10.0)]);
    }
    for method in [Method::Sm, Method::Ksd] {
        let label = format!("normal, {method} --robust");
        let options = Options::model("normal").method(method).robust(true);
        report(&label, REPLICATIONS, options, &rows_of(normal), &[("mean", 0.0), ("sd", 1.0)]);
    }
    let line = Options::formula("-(y - a - b*t)^2/(2*v)").columns(["y"]);
    for (label, options) in
        [("line, ksd", line.clone().method(Method::Ksd)), ("line, sm --robust", line.robust(true))]
    {
        report(label, REPLICATIONS, options, &regression, &[("a", 1.0), ("b", 2.0), ("v", 1.0)]);
    }
    for (method, n) in [(Method::Sm, 20), (Method::Ksd, 20), (Method::Ksd, 50), (Method::Ksd, 100)] {
        let (label, options) =
            (format!("normal, {method}, {n} rows"), Options::model("normal").method(method));
        let simulate = |rng: &mut Rng| column((0..n).map(|_| normal(rng)));
        report(&label, REPLICATIONS, options, &simulate, &[("mean", 0.0), ("sd", 1.0)]);
    }

    let (truth, shape) = (&[("loc", 0.0), ("scale", 1.0)], |s| Options::model("bessel").fix("s", s));
    print_titles(&format!("{BESSEL_REPLICATIONS} replications"));
    for (s, method) in [(1.4, Method::Ksd), (2.0, Method::Sm)] {
        let (label, simulate) = (format!("Bessel {s}, {method}"), rows_of(|rng| bessel(rng, s)));
        report(&label, BESSEL_REPLICATIONS, shape(s).method(method), &simulate, truth);
    }
    print_titles(&format!("{BOOTSTRAP_REPLICATIONS} replications"));
    let (options, simulate) =
        (Options::model("laplace").method(Method::Ksd), rows_of(|rng| bessel(rng, 1.0)));
    report("Laplace, ksd (bootstrap)", BOOTSTRAP_REPLICATIONS, options, &simulate, truth);
}
