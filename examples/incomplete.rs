//! Coverage and bias with censored and missing cells, beside those of dropping such rows, and the level of the test.
//!
//!     cargo run --release --example incomplete [LABEL…]

use rand::RngExt;
use rand_distr::{ChiSquared, Gamma, StandardNormal};
use steinfit::{Fit, Missing, Options, Table, TestOptions};
use steinfit_examples::{Rng, chosen, mean, replicate, share};

const ROWS: usize = 300;

fn main() {
    println!(
        "{:<24}{:<10}{:>16}{:>18}{:>18}{:>18}",
        "data", "of", "95% coverage", "bias", "dropped: coverage", "bias"
    );
    if chosen("gamma") {
        non_detects();
    }
    if chosen("student-t") {
        gaps();
    }
}

/// The limit is the 40% quantile, from SciPy.
fn non_detects() {
    const LIMIT: f64 = 1.376_421_342_062_886_8;
    let (model, truth) = (Options::model("gamma"), [2.0, 1.0]);
    let trial = |rng: &mut Rng| {
        let x: Vec<f64> =
            (0..ROWS).map(|_| rng.sample(Gamma::new(2.0, 1.0).expect("both are positive"))).collect();
        let detected = x.iter().copied().filter(|it| *it > LIMIT).collect();
        let [all, detected] =
            [x, detected].map(|it| Table::from_columns([("x", it)]).expect("it is one column"));
        let fit = steinfit::fit(&all, &model.clone().censor_at([LIMIT, f64::INFINITY])).expect("it fits");
        let test =
            fit.test(&all, &TestOptions::default().draws(199).seed(rng.random())).expect("it is tested");
        ([fit, steinfit::fit(&detected, &model).expect("it fits")], test.p_value() <= 0.05)
    };
    let (fits, rejections): (Vec<_>, Vec<_>) = replicate(1000, 0, trial).into_iter().unzip();
    report("gamma, 40% non-detects", &fits, &truth, 0);
    println!("  the test rejects {:.3} at the 5% level", share(rejections));
}

/// A multivariate t. The first column is always seen, and a third of the others' cells go missing, mostly where it is high.
fn gaps() {
    let model = Options::model("multivariate-t").fix("nu", 6.0);
    let trial = |rng: &mut Rng| {
        let mut columns = vec![Vec::new(); 4];
        for _ in 0..ROWS {
            let scale = (6.0_f64 / rng.sample(ChiSquared::new(6.0).expect("it is positive"))).sqrt();
            let shared: f64 = rng.sample(StandardNormal);
            let row = [0; 4].map(|_| scale * (shared + rng.sample::<f64, _>(StandardNormal)) / 2f64.sqrt());
            let chance = if row[0] > 0.0 { 0.55 } else { 2.0 / 3.0 - 0.55 };
            for (place, (column, value)) in columns.iter_mut().zip(row).enumerate() {
                column.push(if place > 0 && rng.random::<f64>() < chance { f64::NAN } else { value });
            }
        }
        let table = Table::from_columns(["a", "b", "c", "d"].into_iter().zip(columns))
            .expect("they are equally long");
        [Missing::Use, Missing::Drop]
            .map(|it| steinfit::fit(&table, &model.clone().missing(it)).expect("it fits"))
    };
    // The inverse of a matrix with 1 on its diagonal and ½ elsewhere.
    let precision = (0..4).flat_map(|i| (i..4).map(move |j| if i == j { 1.6 } else { -0.4 }));
    let truth: Vec<f64> = [0.0; 4].into_iter().chain(precision).collect();
    report("student-t, 25% missing", &replicate(150, 0, trial), &truth, 1);
}

/// Coverage is pooled over the parameters, and the bias is that of the one that is `shown`.
fn report(label: &str, fits: &[[Fit; 2]], truth: &[f64], shown: usize) {
    let covered = |fit: &Fit| {
        let ends = fit.parameters().iter().map(|it| it.ci.unwrap_or([f64::NAN; 2]));
        ends.zip(truth).filter(|([low, high], it)| (low..high).contains(it)).count() as f64
            / truth.len() as f64
    };
    print!("{label:<24}{:<10}", fits[0][0].parameters()[shown].name);
    for way in 0..2 {
        let over =
            |value: &dyn Fn(&Fit) -> f64| mean(&fits.iter().map(|it| value(&it[way])).collect::<Vec<_>>());
        print!(
            "{:>17.3}{:>18.3}",
            over(&covered),
            over(&|it| it.parameters()[shown].estimate - truth[shown])
        );
    }
    println!();
}
