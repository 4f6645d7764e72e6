//! How often 95% intervals hold the truth in small samples, under right models and wrong ones.
//! Arguments keep the rows whose label contains one of them.
//!
//!     cargo run --release --example small_samples
//!     cargo run --release --example small_samples ksd

use rand::RngExt;
use rand_distr::{Gamma, Poisson};
use steinfit::{Method, Options, StandardErrors, Table};
use steinfit_examples::{Estimates, Rng, chosen, column, fit_many, normal, student_t};

const REPLICATIONS: usize = 2000;

struct Case {
    name: &'static str,
    options: Options,
    simulate: fn(&mut Rng, usize) -> Table,
    truth: &'static [(&'static str, f64)],
}

fn gamma(rng: &mut Rng) -> f64 {
    rng.sample(Gamma::new(3.0, 0.5).expect("both are positive"))
}

fn regression(rng: &mut Rng, n: usize, response: fn(&mut Rng, f64) -> f64) -> Table {
    let t: Vec<f64> = (0..n).map(|_| normal(rng)).collect();
    let y = t.iter().map(|t| response(rng, *t)).collect();
    Table::from_columns([("y", y), ("t", t)]).expect("the columns are equally long")
}

fn count(rng: &mut Rng, t: f64) -> f64 {
    rng.sample(Poisson::new((1.0 + 0.5 * t).exp()).expect("the mean is positive"))
}

impl Case {
    /// A fit that fails is counted apart, and one without an interval is a miss.
    fn report(&self, method: Method, errors: StandardErrors, sizes: &[usize]) {
        let label =
            format!("{method}, {}{}", self.name, if errors == true.into() { "" } else { ", se model" });
        let options = self.options.clone().method(method).se(errors);
        for n in sizes.iter().filter(|_| chosen(&label)) {
            let results = fit_many(REPLICATIONS, &options, |rng| (self.simulate)(rng, *n));
            print!("{label:<36}{n:>4}{:>8}", results.iter().filter(|it| it.is_err()).count());
            for (name, truth) in self.truth {
                print!("{name:>8}{:>14.3}", Estimates::of(results.iter().flatten(), name, *truth).coverage());
            }
            println!();
        }
    }
}

fn main() {
    let normals = Case {
        name: "normal",
        options: Options::model("normal"),
        simulate: |rng, n| column((0..n).map(|_| normal(rng))),
        truth: &[("mean", 0.0), ("sd", 1.0)],
    };
    let gammas = Case {
        name: "gamma",
        options: Options::model("gamma"),
        simulate: |rng, n| column((0..n).map(|_| gamma(rng))),
        truth: &[("shape", 3.0), ("rate", 2.0)],
    };
    let counts = Case {
        name: "Poisson regression",
        options: Options::formula("y*(a + b*t) - lgamma(y + 1)").columns(["y"]).domain("counts"),
        simulate: |rng, n| regression(rng, n, count),
        truth: &[("a", 1.0), ("b", 0.5)],
    };
    let students = Case {
        name: "Student-t",
        options: Options::model("student-t").fix("nu", 5.0),
        simulate: |rng, n| column((0..n).map(|_| student_t(rng))),
        truth: &[("loc", 25.0), ("scale", 10.0)],
    };
    let line = Case {
        name: "line",
        options: Options::model_source(
            "y: real\ncovariate t\nparam a\nparam b\nparam sd: positive\nlog_density = -((y - a - b*t)/sd)^2/2",
        )
        .columns(["y"]),
        simulate: |rng, n| regression(rng, n, |rng, t| 1.0 + 2.0 * t + normal(rng)),
        truth: &[("a", 1.0), ("b", 2.0), ("sd", 1.0)],
    };
    // The truth is the normal that is nearest: the one with the gamma's mean and variance.
    let skewed = Case {
        name: "normal on gamma rows",
        options: Options::model("normal"),
        simulate: gammas.simulate,
        truth: &[("mean", 1.5), ("sd", 0.866_025_403_784_438_6)],
    };

    println!("{:<36}{:>4}{:>8}   coverage", format!("{REPLICATIONS} replications"), "n", "failed");
    for case in [&normals, &gammas, &counts, &skewed] {
        case.report(Method::Auto, StandardErrors::Auto, &[10, 20, 50, 200]);
    }
    for case in [&normals, &gammas, &counts] {
        case.report(Method::Mle, StandardErrors::Model, &[20]);
    }
    for case in [&normals, &gammas, &students] {
        case.report(Method::Sm, StandardErrors::Auto, &[20, 50, 200]);
    }
    for case in [&normals, &gammas, &students, &line] {
        case.report(Method::Ksd, StandardErrors::Auto, &[20, 30, 50, 200]);
    }
}
