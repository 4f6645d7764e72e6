//! How often the test rejects at the 5% level: true models on each domain, and then wrong ones. The uncorrected
//! bootstrap is the test of the model with its parameters fixed at their estimates.
//!
//!     cargo run --release --example test_level [LABEL…]

use rayon::prelude::*;
use steinfit::{Method, Options, Table, TestOptions};
use steinfit_examples::{chosen, fixed, samples, share};

/// A p-value of 0.05 or less then has a chance of exactly 5%, as with the default 1,999.
const DRAWS: usize = 199;

fn main() {
    println!(
        "{:<40}{:>6}{:>6}{:>16}{:>16}",
        "data, and the model fitted", "n", "runs", "rejected", "uncorrected"
    );
    let model = |name: &str| {
        let is_discrete = ["ising", "conway-maxwell-poisson"].contains(&name);
        Options::model(name).method(if is_discrete { Method::Mpf } else { Method::Sm })
    };
    let quartic = &[("a", -2.0), ("b", 1.0)][..];
    let ising =
        &[("h", 0.1), ("J", 0.0), ("J[1,2]", 0.4), ("J[2,3]", -0.3), ("J[3,4]", 0.3), ("J[4,5]", 0.4)][..];
    for (label, model, truth) in [
        ("true, real: quartic", model("quartic"), quartic),
        ("true, real: quartic by efficient", model("quartic").method(Method::Efficient), quartic),
        (
            "true, real: student-t by mle",
            model("student-t").fix("nu", 5.0).method(Method::Mle),
            &[("loc", 0.0), ("scale", 1.0)],
        ),
        ("true, positive: gamma", model("gamma"), &[("shape", 2.0), ("rate", 1.0)]),
        ("true, positive: gamma 0.05", model("gamma"), &[("shape", 0.05), ("rate", 1.0)]),
        (
            "true, real: two modes by mle",
            model("normal-mixture").method(Method::Mle),
            &[("weight", 0.3), ("mean1", 0.0), ("sd1", 1.0), ("mean2", 6.0), ("sd2", 1.0)],
        ),
        ("true, sphere: von-mises-fisher", model("von-mises-fisher"), &[("eta", 1.0), ("eta[3]", 3.0)]),
        ("true, simplex: dirichlet", model("dirichlet"), &[("alpha", 2.0), ("alpha[3]", 0.7)]),
        ("true, binary: ising", model("ising"), ising),
        (
            "true, counts: conway-maxwell-poisson",
            model("conway-maxwell-poisson"),
            &[("lambda", 3.0), ("nu", 0.8)],
        ),
    ] {
        rejections(label, &fixed(&model, truth), &model, 500, 1000);
    }
    let spins = ["s1", "s2", "s3", "s4"];
    for (label, law, model) in [
        (
            "wrong: student-t 8, as normal",
            fixed(&model("student-t"), &[("loc", 0.0), ("scale", 1.0), ("nu", 8.0)]),
            model("normal"),
        ),
        (
            "wrong: skewed quartic, as quartic",
            Options::formula("x^2 - x^4/4 + 0.3*sin(2*x)"),
            model("quartic"),
        ),
        (
            "wrong: log-normal, as gamma",
            Options::formula("-2*log(x)^2 - log(x)").domain("positive"),
            model("gamma"),
        ),
        (
            "wrong: oval, as von-mises-fisher",
            Options::formula("4*w + 0.7*(u^2 - v^2)").columns(["u", "v", "w"]).domain("sphere"),
            model("von-mises-fisher"),
        ),
        (
            "wrong: a triple, as ising",
            Options::formula("0.3*s1*s4 + 0.2*s1*s2*s3").columns(spins).domain("binary"),
            model("ising"),
        ),
    ] {
        rejections(label, &law, &model, 200, 400);
    }
}

fn rejections(label: &str, law: &Options, model: &Options, rows: usize, runs: usize) {
    if !chosen(label) {
        return;
    }
    let decide = |(seed, table): (usize, &Table)| {
        let fit = steinfit::fit(table, &model.clone().se(false)).ok()?;
        let estimates: Vec<(&str, f64)> =
            fit.parameters().iter().map(|it| (it.name.as_str(), it.estimate)).collect();
        let stated = steinfit::fit(table, &fixed(model, &estimates)).ok()?;
        let options = TestOptions::default().draws(DRAWS).seed(seed as u64);
        Some(
            [fit.test(table, &options).ok()?, stated.test(table, &options).ok()?]
                .map(|it| it.p_value() <= 0.05),
        )
    };
    let decisions: Vec<[bool; 2]> =
        samples(law, rows, runs).par_iter().enumerate().filter_map(decide).collect();
    let [corrected, plain] = [0, 1].map(|kind| share(decisions.iter().map(|it| it[kind])));
    println!("{label:<40}{rows:>6}{:>6}{corrected:>16.3}{plain:>16.3}", decisions.len());
}
