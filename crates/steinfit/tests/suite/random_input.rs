//! Terms, domains and censored cells, put together at random, give a fit or a short error, and never a panic.

use rand::seq::IndexedRandom;
use rand::{RngExt, SeedableRng};
use rand_chacha::ChaCha8Rng;
use steinfit::{Fit, Options, Table};

const ROWS: &str = "y,a,g,é b\n1,0.5,u,1\n2,1.5,v,0\n0,2,u,1\n4,3.5,w,0\n3,4,v,1\n1,6,w,1\n5,6.5,u,0\n2,8,v,1\n7,9,w,0\n3,11,u,1\n";
const TERMS: &str = "a|a|g|y|`é b`|0|1|2|-1|1e999|99999999999999999999|0.5|+|+|+|-|−|*|:|^|/|(|)|(|)|[|]|,|~|`|.| |é|\
    factor(|offset(|I(|log(|spline(|lag(|mean(|spline(a, 3)|lag(y, 1)|factor(a)|I(a > 3)|(a + g)^2";
const DOMAINS: &str = "y=|a=|y=|a=|g=|=|,|,|:|:|real|positive|counts|counts:|counts:0:|interval:|interval:0:|torus|binary|\
    sphere|simplex|polygon:|0|1|-1|20|0.5|inf|-inf|nan|1e308|1e-320|9007199254740993|`| |é";
const CELLS: &str = "<|<|>|>|=|≤|≥| |-|0|1|2|3|7|.5|,5|e|e300|e-320|NA|inf|\"|#";

fn text(random: &mut ChaCha8Rng, pieces: &str, most: usize) -> String {
    let pieces: Vec<&str> = pieces.split('|').collect();
    (0..random.random_range(1..=most)).map(|_| *pieces.choose(random).unwrap()).collect()
}

/// `case` gives a table's text and the options. Some must be fitted, or only the first checks would be reached.
fn check(case: impl Fn(&mut ChaCha8Rng) -> (String, Options)) {
    let count = std::env::var("STEINFIT_MUTATIONS").map_or(600, |it| it.parse().unwrap());
    let (mut fitted, mut panicked) = (0, Vec::new());
    for seed in 0..count {
        let (rows, options) = case(&mut ChaCha8Rng::seed_from_u64(seed));
        let run = || {
            let table = Table::from_reader(rows.as_bytes(), "rows")?;
            let fit = steinfit::fit(&table, &options)?;
            assert_eq!(Fit::from_json(&fit.to_json()).unwrap().to_string(), fit.to_string());
            fit.predict(&table, false)
        };
        match std::panic::catch_unwind(std::panic::AssertUnwindSafe(run)) {
            Ok(Ok(_)) => fitted += 1,
            Ok(Err(error)) => assert!(error.to_string().len() < 2000, "{seed}: {error:.300}"),
            Err(_) => panicked.push(seed),
        }
    }
    assert!(panicked.is_empty() && fitted > 0, "{fitted} were fitted, and these seeds failed: {panicked:?}");
}

#[test]
fn terms() {
    check(|random| {
        let regress = format!("mean ~ {}", text(random, TERMS, 7));
        (ROWS.into(), Options::model("poisson").columns(["y"]).regress(regress))
    });
}

#[test]
fn domains() {
    check(|random| {
        (ROWS.into(), Options::formula("-p*(y - 3)^2 - q*(a - 5)^2").domain(text(random, DOMAINS, 5)))
    });
}

#[test]
fn censored_cells() {
    check(|random| {
        let cells: String = (0..2).map(|_| text(random, CELLS, 3) + "\n").collect();
        let model = ["normal", "gamma", "poisson"].choose(random).unwrap();
        (format!("y\n1\n2\n4\n3\n{cells}5\n2\n6\n"), Options::model(*model))
    });
}
