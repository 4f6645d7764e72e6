//! Score matching for a Dirichlet with many parts, tiny parts, or zeros from counting. Figures are pooled over the parts.
//!
//!     cargo run --release --example many_parts

use rand::RngExt;
use rand_distr::{Binomial, Gamma};
use steinfit::{Fit, Method, Options, Table};
use steinfit_examples::{Rng, mean, ratio_of_means, replicate};

const REPLICATIONS: usize = 500;

/// With `reads`, the counts of so many draws from the composition.
fn composition(rng: &mut Rng, parts: usize, alpha: f64, reads: Option<u64>) -> Vec<f64> {
    let sizes: Vec<f64> =
        (0..parts).map(|_| rng.sample(Gamma::new(alpha, 1.0).expect("both are positive"))).collect();
    let Some(mut left) = reads else { return sizes };
    let count = |part: usize| {
        let share = sizes[part] / sizes[part..].iter().sum::<f64>();
        let count = rng.sample(Binomial::new(left, share).expect("it is a share"));
        left -= count;
        count as f64
    };
    (0..parts).map(count).collect()
}

fn main() {
    println!(
        "{:>6}{:>7}{:>6}{:>7}{:>17}{:>17}",
        "parts", "alpha", "n", "reads", "95% coverage", "MSE over mle"
    );
    for (parts, alpha, rows, reads) in [(50, 0.5, 100, None), (3, 0.05, 300, None), (25, 0.5, 100, Some(500))]
    {
        let both = |rng: &mut Rng| {
            let rows: Vec<Vec<f64>> = (0..rows).map(|_| composition(rng, parts, alpha, reads)).collect();
            let column = |j: usize| (format!("v{j}"), rows.iter().map(|row| row[j]).collect::<Vec<f64>>());
            let table = Table::from_columns((0..parts).map(column)).expect("the columns are equally long");
            let [ours, exact] = [Method::Sm, Method::Mle]
                .map(|it| steinfit::fit(&table, &Options::model("dirichlet").method(it)));
            // With zeros there is no likelihood.
            [Some(ours.expect("score matching fits")), exact.ok()]
        };
        let fits = replicate(REPLICATIONS, 0, both);
        let pooled = |method: usize, value: &dyn Fn(f64, [f64; 2]) -> f64| -> Vec<f64> {
            let own = |fit: &Fit| {
                fit.parameters().iter().map(|it| value(it.estimate, it.ci.unwrap_or_default())).sum::<f64>()
            };
            fits.iter().map(|it| it[method].as_ref().map_or(f64::NAN, own) / parts as f64).collect()
        };
        let covered = mean(&pooled(0, &|_, [low, high]| f64::from((low..high).contains(&alpha))));
        let [ours, exact] = [0, 1].map(|method| pooled(method, &|estimate, _| (estimate - alpha).powi(2)));
        let ratio =
            if reads.is_none() { format!("{:.2}", ratio_of_means(&ours, &exact)) } else { String::new() };
        let reads = reads.map_or(String::new(), |it| it.to_string());
        println!("{parts:>6}{alpha:>7}{rows:>6}{reads:>7}{covered:>17.3}{ratio:>17}");
    }
}
