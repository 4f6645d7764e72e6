//! The influence of one point on a normal's mean and standard deviation. It grows without bound under score
//! matching, and returns to zero under a decaying diffusion.
//!
//!     cargo run --release --example influence_curves

use steinfit::{Error, Method, Options};
use steinfit_examples::{column, mean, normal, replicate};

const REPLICATIONS: usize = 100;
const ROWS: usize = 300;
const POINTS: [f64; 7] = [0.0, 1.0, 2.0, 4.0, 10.0, 100.0, 10_000.0];

fn main() -> Result<(), Error> {
    let by = |method| Options::model("normal").method(method);
    let estimators = [
        ("sm", by(Method::Sm)),
        ("ksd", by(Method::Ksd)),
        ("dksd, m = 1/(1 + x^2)", by(Method::Ksd).diffusion("1/(1 + x^2)")),
        ("sm --robust", by(Method::Sm).robust(true)),
        ("ksd --robust", by(Method::Ksd).robust(true)),
    ];
    println!("Mean influence over {REPLICATIONS} fits to {ROWS} standard normal rows");
    println!("{:<28}{}", "x", POINTS.map(|x| format!("{x:>13}")).concat());
    for (label, options) in &estimators {
        let curves = replicate(REPLICATIONS, 0, |rng| {
            let data = column((0..ROWS).map(|_| normal(rng)));
            steinfit::fit(&data, options)?.influence(&data, Some(&column(POINTS)))
        });
        let curves = curves.into_iter().collect::<Result<Vec<_>, _>>()?;
        for (index, name) in curves[0].names.iter().enumerate() {
            let at =
                |point| mean(&curves.iter().map(|it| it.columns[index][point]).collect::<Vec<_>>()).value;
            let cells: String = (0..POINTS.len()).map(|point| format!("{:>13.2}", at(point))).collect();
            println!("{label:<23}{name:<5}{cells}");
        }
    }
    Ok(())
}
