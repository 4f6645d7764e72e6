//! How often the 95% interval of a predicted mean or quantile holds the true one, and that of a series' mean.
//!
//!     cargo run --release --example predictions

use rand::RngExt;
use rand_distr::{Gamma, Poisson, StandardNormal, StudentT};
use steinfit::{Options, Table};
use steinfit_examples::{Rng, replicate, share};

const ROWS: usize = 500;
const REPLICATIONS: usize = 2000;

fn main() {
    println!("{:<44}{:>16}{:>16}", "data, and the model fitted", "mean", "1% quantile");
    let line = |t: f64| 1.0 + 0.5 * t;
    // The quantiles of t with 5 degrees of freedom and of the gamma with shape 3 are SciPy's.
    let student = |rng: &mut Rng, t| line(t) + rng.sample(StudentT::new(5.0).expect("it is positive"));
    let model = Options::model("student-t").regress("loc ~ t");
    predicted("student-t, loc ~ t", &model, student, [line(1.0), line(1.0) - 3.364_929_998_907_218]);
    let gamma = |rng: &mut Rng, t| rng.sample(Gamma::new(3.0, line(t).exp()).expect("both are positive"));
    let model = Options::model("gamma").regress("rate ~ t");
    predicted(
        "gamma, rate ~ t",
        &model,
        gamma,
        [3.0, 0.436_045_165_078_293_14].map(|it| it * line(1.0).exp()),
    );
    let counts = |rng: &mut Rng, t| rng.sample(Poisson::new(line(t).exp()).expect("it is positive"));
    let model = Options::model("conway-maxwell-poisson").regress("lambda ~ t");
    predicted("Poisson, as conway-maxwell-poisson", &model, counts, [line(1.0).exp(), 0.0]);

    for (label, model) in
        [("", Options::model("normal")), (", serial", Options::model("normal").serial(None))]
    {
        let covers = |rng: &mut Rng| {
            let mut last: f64 = rng.sample(StandardNormal);
            let step = |_| {
                last = 0.6 * last + 0.8 * rng.sample::<f64, _>(StandardNormal);
                last
            };
            let table =
                Table::from_columns([("x", (0..ROWS).map(step).collect())]).expect("it is one column");
            let ends = steinfit::fit(&table, &model).expect("it fits").parameters()[0].ci;
            ends.is_some_and(|[low, high]| low < 0.0 && 0.0 < high)
        };
        let covered = share(replicate(REPLICATIONS, 0, covers));
        println!("{:<44}{covered:>16.3}", format!("AR(1) with 0.6, as normal{label}"));
    }
}

/// `truth` is at t = 1.
fn predicted(label: &str, model: &Options, draw: impl Fn(&mut Rng, f64) -> f64 + Sync, truth: [f64; 2]) {
    let at = Table::from_columns([("t", vec![1.0])]).expect("it is one column");
    let covers = |rng: &mut Rng| {
        let t: Vec<f64> = (0..ROWS).map(|_| rng.sample(StandardNormal)).collect();
        let y = t.iter().map(|t| draw(rng, *t)).collect();
        let table = Table::from_columns([("y", y), ("t", t)]).expect("the columns are equally long");
        let found = steinfit::fit(&table, model).and_then(|it| it.summarize(Some(&at), true, &[0.01]));
        let cells = found.map_or(vec![f64::NAN; 6], |it| it.columns.concat());
        [0, 1].map(|k| cells[3 * k + 1] <= truth[k] && truth[k] <= cells[3 * k + 2])
    };
    let covered = replicate(REPLICATIONS, 0, covers);
    let [mean, quantile] = [0, 1].map(|k| share(covered.iter().map(|it| it[k])));
    println!("{label:<44}{mean:>16.3}{quantile:>16.3}");
}
