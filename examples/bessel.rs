//! The symmetric Bessel law of Barp et al. (2019) at (loc, scale) = (0, 1). Its score has a pole at s = 0.6,
//! jumps at s = 1 and is continuously differentiable at s = 2. Score matching refuses the first two.
//!
//!     cargo run --release --example bessel

use steinfit::{Method, Options};
use steinfit_examples::{bessel, column, fit_many, print_accuracy, print_titles};

const REPLICATIONS: usize = 500;
const ROWS: usize = 100;

fn main() {
    print_titles(&format!("{REPLICATIONS} replications, n = {ROWS}"));
    for s in [0.6, 1.0, 2.0] {
        for method in [Method::Sm, Method::Ksd] {
            let options = Options::model("bessel").fix("s", s).method(method);
            let fits = fit_many(REPLICATIONS, &options, |rng| column((0..ROWS).map(|_| bessel(rng, s))));
            print_accuracy(&format!("s = {s}, {method}"), &fits, &[("loc", 0.0), ("scale", 1.0)]);
        }
    }
}
