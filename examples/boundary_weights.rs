//! The default diffusion of each bounded domain against other choices, by score matching on one large sample.
//!
//! Each line gives the largest ratio of a parameter's standard error to the likelihood's, and the largest distance
//! from the truth in standard errors. A valid diffusion keeps that distance below about 3.
//!
//!     cargo run --release --example boundary_weights

use steinfit::{Error, Fit, Method, Options, Table};

const ROWS: usize = 200_000;

fn compare(title: &str, model: Options, truth: &[(&str, f64)], diffusions: &[&str]) -> Result<(), Error> {
    let fixed = truth.iter().fold(model.clone(), |options, (name, value)| options.fix(*name, *value));
    let draws = steinfit::sample(&fixed, ROWS, None)?;
    let data = Table::from_columns(draws.names.into_iter().zip(draws.columns))?;
    let error = |fit: &Fit, name: &str| fit.get(name).and_then(|it| it.std_error).unwrap_or(f64::NAN);
    let likelihood = steinfit::fit(&data, &model.clone().method(Method::Mle))?;
    println!("{title}");
    let model = model.method(Method::Sm);
    let stated = diffusions.iter().map(|text| (*text, model.clone().diffusion(*text)));
    for (label, options) in [("default", model.clone())].into_iter().chain(stated) {
        let Ok(fit) = steinfit::fit(&data, &options) else {
            println!("  {label:<28}no estimate");
            continue;
        };
        let (mut ratio, mut distance): (f64, f64) = (0.0, 0.0);
        for (it, (name, value)) in fit.parameters().iter().zip(truth) {
            ratio = ratio.max(error(&fit, name) / error(&likelihood, name));
            distance = distance.max((it.estimate - value).abs() / error(&fit, name));
        }
        let warned = if fit.warnings().is_empty() { "" } else { "   with a warning" };
        println!("  {label:<28}{ratio:>8.2}{distance:>10.1}{warned}");
    }
    Ok(())
}

fn main() -> Result<(), Error> {
    for shape in [0.5, 3.0] {
        let truth = [("shape", shape), ("rate", shape)];
        compare(
            &format!("gamma, shape {shape}, mean 1"),
            Options::model("gamma"),
            &truth,
            &["x", "min(x, 1)", "sqrt(x)"],
        )?;
    }
    let normal = Options::model("normal").domain("positive");
    compare(
        "normal (1, 1) on the half-line",
        normal,
        &[("mean", 1.0), ("sd", 1.0)],
        &["x", "min(x, 1)", "sqrt(x)"],
    )?;
    for (alpha, beta) in [(0.5, 0.5), (3.0, 8.0)] {
        let others = ["x*(1 - x)", "min(x, 1 - x)", "sqrt(x*(1 - x))"];
        compare(
            &format!("beta ({alpha}, {beta})"),
            Options::model("beta"),
            &[("alpha", alpha), ("beta", beta)],
            &others,
        )?;
    }
    for alpha in [[0.5, 0.5, 0.5], [1.0, 3.0, 8.0]] {
        let truth: Vec<_> = ["alpha[1]", "alpha[2]", "alpha[3]"].into_iter().zip(alpha).collect();
        compare(
            &format!("Dirichlet {alpha:?}"),
            Options::model("dirichlet"),
            &truth,
            &["1/sqrt(sum(1/x))", "sqrt(min(x))", "1"],
        )?;
    }
    let square = format!("polygon:{}/data/square.csv", env!("CARGO_MANIFEST_DIR"));
    let bump = Options::formula("a*u + b*v - c*(u^2 + v^2)").columns(["u", "v"]).domain(square);
    let others = ["min(1 - abs(x))", "sqrt(min(1 - abs(x)))"];
    compare("a normal in a square", bump, &[("a", 1.0), ("b", 0.0), ("c", 2.0)], &others)
}
