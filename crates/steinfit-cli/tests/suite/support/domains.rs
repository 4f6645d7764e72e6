//! A small seeded table and a model for each domain.

use rand::{RngExt, SeedableRng};
use rand_chacha::ChaCha8Rng;

pub const ROWS: usize = 150;
pub const SQUARE: &str = "x1,x2\n-2,-2\n2,-2\n2,2\n-2,2\n";

pub struct Domain {
    pub title: &'static str,
    /// The flags that state a model on it.
    pub model: &'static str,
    columns: usize,
    /// Makes a row from values that peak in the middle of (0, 1), with heavier tails than a normal's.
    row: fn(&[f64]) -> Vec<f64>,
}

pub const DOMAINS: [Domain; 12] = [
    Domain { title: "`real`", model: "--model normal --columns x1", columns: 2, row: centred },
    Domain { title: "`real`, 3 columns", model: "--model multivariate-normal", columns: 3, row: centred },
    Domain { title: "`positive`", model: "--model gamma --columns x1", columns: 2, row: skewed },
    Domain { title: "`interval`", model: "--model beta --columns x1", columns: 2, row: <[f64]>::to_vec },
    Domain {
        title: "`polygon`",
        model: "--model multivariate-normal --domain polygon:square.csv",
        columns: 2,
        row: centred,
    },
    Domain { title: "`sphere`", model: "--model von-mises-fisher", columns: 3, row: direction },
    Domain { title: "`torus`", model: "--model von-mises --columns x1", columns: 2, row: centred },
    Domain { title: "`simplex`", model: "--model dirichlet", columns: 3, row: composition },
    Domain { title: "`binary`", model: "--model ising", columns: 3, row: spins },
    Domain {
        title: "`binary`, 21 columns",
        model: "--domain binary --formula h*sum(x)",
        columns: 21,
        row: spins,
    },
    Domain {
        title: "`counts`",
        model: "--model conway-maxwell-poisson --columns x1",
        columns: 2,
        row: counts,
    },
    Domain {
        title: "`counts`, 4 columns",
        model: "--domain counts --formula sum(a*x-lgamma(x+1))",
        columns: 4,
        row: counts,
    },
];

impl Domain {
    /// It has three decimals, so that a message quotes the same values on every machine.
    pub fn table(&self) -> String {
        let mut random = ChaCha8Rng::seed_from_u64(0);
        let mut uniform = || random.random::<f64>();
        let mut peaked = || 0.5 + (uniform() - 0.5) * uniform() * uniform();
        let mut lines = vec![Vec::from_iter((1..=self.columns).map(|it| format!("x{it}"))).join(",")];
        for _ in 0..ROWS {
            let row = (self.row)(&Vec::from_iter((0..self.columns).map(|_| peaked())));
            lines.push(Vec::from_iter(row.into_iter().map(|it| rounded(it).to_string())).join(","));
        }
        lines.join("\n") + "\n"
    }
}

fn rounded(value: f64) -> f64 {
    (1000.0 * value).round() / 1000.0
}

fn centred(values: &[f64]) -> Vec<f64> {
    values.iter().map(|it| 4.0 * it - 2.0).collect()
}

fn skewed(values: &[f64]) -> Vec<f64> {
    values.iter().map(|it| 10.0 * it * it).collect()
}

fn direction(values: &[f64]) -> Vec<f64> {
    let length = values.iter().map(|it| (it - 0.4).powi(2)).sum::<f64>().sqrt();
    values.iter().map(|it| (it - 0.4) / length).collect()
}

fn composition(values: &[f64]) -> Vec<f64> {
    let [first, second] = [0, 1].map(|part| rounded(values[part] / values.iter().sum::<f64>()));
    vec![first, second, 1.0 - first - second]
}

fn spins(values: &[f64]) -> Vec<f64> {
    values.iter().map(|it| (it - 0.49).signum()).collect()
}

fn counts(values: &[f64]) -> Vec<f64> {
    values.iter().map(|it| (20.0 * it * it).round()).collect()
}
