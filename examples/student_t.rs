//! Student's t with ν = 5 at (loc, scale) = (25, 10), by the estimators of Barp et al. (2019) and the likelihood.
//!
//!     cargo run --release --example student_t

use steinfit::{Method, Options};
use steinfit_examples::{column, fit_many, print_accuracy, print_titles, student_t};

const REPLICATIONS: usize = 500;

fn main() {
    let by = |method| Options::model("student-t").fix("nu", 5.0).method(method);
    let dksd = by(Method::Ksd).diffusion("1 + ((x - loc)/scale)^2");
    let estimators = [
        ("mle", by(Method::Mle)),
        ("sm", by(Method::Sm)),
        ("ksd", by(Method::Ksd)),
        ("dksd", dksd.clone()),
        ("dksd, bandwidth 1", dksd.clone().bandwidth([1.0])),
        ("dksd, bandwidth 1, joint", dksd.bandwidth([1.0]).joint(true)),
    ];
    for rows in [100, 1000] {
        print_titles(&format!("{REPLICATIONS} replications, n = {rows}"));
        // A joint search that runs away takes seconds, so it is tried only on the small samples.
        for (label, options) in estimators.iter().filter(|it| rows == 100 || !it.0.ends_with("joint")) {
            let fits = fit_many(REPLICATIONS, options, |rng| column((0..rows).map(|_| student_t(rng))));
            print_accuracy(label, &fits, &[("loc", 25.0), ("scale", 10.0)]);
        }
        println!();
    }
}
