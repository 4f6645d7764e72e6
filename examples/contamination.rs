//! A standard normal with some of its 300 rows moved to 8, as in Barp et al. (2019).
//!
//!     cargo run --release --example contamination

use steinfit::{Method, Options};
use steinfit_examples::{column, fit_many, normal, print_accuracy, print_titles};

const REPLICATIONS: usize = 500;
const ROWS: usize = 300;

fn main() {
    let by = |method| Options::model("normal").method(method);
    let estimators = [
        ("sm", by(Method::Sm)),
        ("ksd", by(Method::Ksd)),
        ("sm --robust", by(Method::Sm).robust(true)),
        ("ksd --robust", by(Method::Ksd).robust(true)),
    ];
    for moved in [0, 30, 80] {
        print_titles(&format!("{REPLICATIONS} replications, {moved} at 8"));
        for (label, options) in &estimators {
            let fits = fit_many(REPLICATIONS, options, |rng| {
                column((0..ROWS).map(|row| if row < moved { 8.0 } else { normal(rng) }))
            });
            print_accuracy(label, &fits, &[("mean", 0.0), ("sd", 1.0)]);
        }
        println!();
    }
}
