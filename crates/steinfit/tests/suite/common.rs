//! Data, textbook statistics and assertions that the topics share.

use std::path::{Path, PathBuf};

use rand::SeedableRng;
use rand_chacha::ChaCha8Rng;
use rand_distr::Distribution;
use steinfit::{Error, Estimate, Fit, Options, Table};

fn data_path(name: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join(format!("../../examples/data/{name}.csv"))
}

/// One of the tables in examples/data.
pub fn data(name: &str) -> Table {
    Table::open(data_path(name)).unwrap()
}

/// One column of such a table, read without the library.
pub fn column(name: &str, column: &str) -> Vec<f64> {
    let text = std::fs::read_to_string(data_path(name)).unwrap();
    let mut lines = text.lines();
    let index = lines.next().unwrap().split(',').position(|it| it == column).unwrap();
    lines.map(|line| line.split(',').nth(index).unwrap().parse().unwrap()).collect()
}

pub fn table<const N: usize>(columns: [(&str, &[f64]); N]) -> Table {
    Table::from_columns(columns.map(|(name, values)| (name, values.to_vec()))).unwrap()
}

pub fn csv(text: &str) -> Table {
    Table::from_reader(text.as_bytes(), "text").unwrap()
}

pub fn draws(law: impl Distribution<f64>, n: usize, seed: u64) -> Vec<f64> {
    law.sample_iter(ChaCha8Rng::seed_from_u64(seed)).take(n).collect()
}

pub fn map(values: &[f64], f: impl Fn(f64) -> f64) -> Vec<f64> {
    values.iter().copied().map(f).collect()
}

pub fn zip(a: &[f64], b: &[f64], f: impl Fn(f64, f64) -> f64) -> Vec<f64> {
    a.iter().zip(b).map(|(a, b)| f(*a, *b)).collect()
}

pub fn mean(values: &[f64]) -> f64 {
    values.iter().sum::<f64>() / values.len() as f64
}

pub fn centred(values: &[f64]) -> Vec<f64> {
    let centre = mean(values);
    map(values, |value| value - centre)
}

/// With divisor n.
pub fn covariance(a: &[f64], b: &[f64]) -> f64 {
    mean(&zip(&centred(a), &centred(b), |a, b| a * b))
}

/// An estimate from a textbook formula, with each row's influence on it.
pub struct Textbook {
    pub estimate: f64,
    pub influence: Vec<f64>,
}

impl Textbook {
    pub fn mean(x: &[f64]) -> Self {
        Self { estimate: mean(x), influence: centred(x) }
    }

    pub fn variance(x: &[f64]) -> Self {
        Self::mean(&map(&centred(x), |deviation| deviation * deviation))
    }

    pub fn sd(x: &[f64]) -> Self {
        Self::variance(x).through(f64::sqrt, |variance| 0.5 / variance.sqrt())
    }

    /// The intercept, slope and residual variance of least squares. Their errors are White's HC0.
    pub fn regression(y: &[f64], t: &[f64]) -> [Self; 3] {
        let (centre, spread) = (mean(t), covariance(t, t));
        let slope = covariance(y, t) / spread;
        let intercept = mean(y) - slope * centre;
        let residuals = zip(y, t, |y, t| y - intercept - slope * t);
        let on_slope = zip(&residuals, t, |residual, t| residual * (t - centre) / spread);
        let on_intercept = zip(&residuals, &on_slope, |residual, on_slope| residual - centre * on_slope);
        [
            Self { estimate: intercept, influence: on_intercept },
            Self { estimate: slope, influence: on_slope },
            Self::variance(&residuals),
        ]
    }

    /// The delta method.
    pub fn through(&self, f: impl Fn(f64) -> f64, derivative: impl Fn(f64) -> f64) -> Self {
        let slope = derivative(self.estimate);
        Self { estimate: f(self.estimate), influence: map(&self.influence, |it| slope * it) }
    }

    pub fn covariance(&self, other: &Self) -> f64 {
        mean(&zip(&self.influence, &other.influence, |a, b| a * b)) / self.influence.len() as f64
    }

    pub fn std_error(&self) -> f64 {
        self.covariance(self).sqrt()
    }

    #[track_caller]
    pub fn assert_matches(&self, fit: &Fit, name: &str) {
        assert_estimate(fit, name, self.estimate, self.std_error());
    }
}

/// The bivariate normal's likelihood estimates, under the names of `multivariate-normal`.
pub fn bivariate_normal(u: &[f64], v: &[f64]) -> [(&'static str, Textbook); 5] {
    let (uu, uv, vv) = (covariance(u, u), covariance(u, v), covariance(v, v));
    let k = [[vv, -uv], [-uv, uu]].map(|row| row.map(|entry| entry / (uu * vv - uv * uv)));
    // A row's influence on K is K − zzᵀ, where z = K(x − mean).
    let z = k.map(|row| zip(&centred(u), &centred(v), |u, v| row[0] * u + row[1] * v));
    let entry = |i: usize, j: usize| Textbook {
        estimate: k[i][j],
        influence: zip(&z[i], &z[j], |a, b| k[i][j] - a * b),
    };
    [
        ("mean[1]", Textbook::mean(u)),
        ("mean[2]", Textbook::mean(v)),
        ("K[1,1]", entry(0, 0)),
        ("K[1,2]", entry(0, 1)),
        ("K[2,2]", entry(1, 1)),
    ]
}

/// Old Faithful's eruptions given the waiting time, with parameters `b0`, `b1` and `v`.
pub fn regression_options() -> Options {
    let options = Options::formula("-(eruptions - b0 - b1*waiting)^2/(2*v)").columns(["eruptions"]);
    options.init("b0", 0.0).init("b1", 0.0).init("v", 10.0)
}

#[track_caller]
pub fn fit(table: &Table, options: &Options) -> Fit {
    steinfit::fit(table, options).unwrap()
}

#[track_caller]
pub fn get<'a>(fit: &'a Fit, name: &str) -> &'a Estimate {
    fit.get(name).unwrap_or_else(|| panic!("there is no `{name}` in\n{fit}"))
}

pub fn warning_codes(fit: &Fit) -> Vec<&str> {
    fit.warnings().iter().map(|warning| warning.code.as_str()).collect()
}

/// The message of a fit that must be refused as bad input.
#[track_caller]
pub fn input_error(table: &Table, options: &Options) -> String {
    match steinfit::fit(table, options) {
        Err(error @ Error::Input(_)) => error.to_string(),
        other => panic!("expected bad input, but got {other:?}"),
    }
}

/// The message of a fit that must find no valid estimate.
#[track_caller]
pub fn estimation_error(table: &Table, options: &Options) -> String {
    match steinfit::fit(table, options) {
        Err(error @ Error::Estimation(_)) => error.to_string(),
        other => panic!("expected no valid estimate, but got {other:?}"),
    }
}

#[track_caller]
pub fn assert_contains(text: &str, parts: &[&str]) {
    assert!(parts.iter().all(|part| text.contains(part)), "expected all of {parts:?} in: {text}");
}

#[track_caller]
pub fn assert_close(actual: f64, expected: f64, relative: f64) {
    assert!((actual - expected).abs() <= relative * expected.abs(), "{actual} is not {expected}");
}

/// `tolerance` is in standard errors, for the estimate and for the standard error itself.
#[track_caller]
pub fn assert_estimate_within(fit: &Fit, name: &str, estimate: f64, std_error: f64, tolerance: f64) {
    let actual = get(fit, name);
    let gaps = [actual.estimate - estimate, actual.std_error.unwrap_or(f64::NAN) - std_error];
    assert!(
        gaps.iter().all(|gap| gap.abs() <= tolerance * std_error),
        "expected {estimate} with standard error {std_error}, but got {actual:?}"
    );
}

/// A search stops 10⁻⁵ standard errors from the minimum, and its Hessian is from there.
#[track_caller]
pub fn assert_estimate(fit: &Fit, name: &str, estimate: f64, std_error: f64) {
    assert_estimate_within(fit, name, estimate, std_error, 1e-5);
}

/// The same estimates and standard errors for every free parameter of `expected`.
#[track_caller]
pub fn assert_same_estimates(actual: &Fit, expected: &Fit) {
    assert_eq!(actual.parameters().len(), expected.parameters().len());
    for it in expected.parameters().iter().filter(|it| !it.fixed) {
        assert_estimate(actual, &it.name, it.estimate, it.std_error.unwrap());
    }
}

/// A model with these values fixed, given as `a=1,K[1,2]=2` with spaces for the commas between them.
pub fn fixed(options: Options, values: &str) -> Options {
    assignments(values).fold(options, |options, (name, value)| options.fix(name, value))
}

pub fn assignments(values: &str) -> impl Iterator<Item = (&str, f64)> {
    values
        .split_whitespace()
        .flat_map(|it| it.split_once('='))
        .map(|(name, value)| (name, value.parse().unwrap()))
}

/// Draws from a fixed model, as a table.
pub fn simulate(options: &Options, count: usize) -> Table {
    let draws = steinfit::sample(options, count, None).unwrap();
    assert!(draws.warnings.is_empty(), "{:?}", draws.warnings);
    Table::from_columns(draws.names.into_iter().zip(draws.columns)).unwrap()
}

/// A polygon's file, and the domain that names it.
pub fn polygon(text: &str) -> (tempfile::NamedTempFile, String) {
    let file = tempfile::NamedTempFile::new().unwrap();
    std::fs::write(&file, text).unwrap();
    let domain = format!("polygon:{}", file.path().display());
    (file, domain)
}

/// The square from 0 to 4, less the square from 1 to 2.
pub const HOLED_SQUARE: &str = "u,v,ring\n0,0,a\n4,0,a\n4,4,a\n0,4,a\n1,1,b\n2,1,b\n2,2,b\n1,2,b\n";

/// The mean of `values` lies within four of its standard errors of `truth`.
#[track_caller]
pub fn assert_mean(values: &[f64], truth: f64) {
    let it = Textbook::mean(values);
    assert!(
        (it.estimate - truth).abs() < 4.0 * it.std_error(),
        "{} ± {} is not {truth}",
        it.estimate,
        it.std_error()
    );
}

/// Each estimate lies within four standard errors of its value in `values`.
#[track_caller]
pub fn assert_recovers(fit: &Fit, values: &str) {
    for (name, truth) in assignments(values) {
        let it = get(fit, name);
        assert!(
            (it.estimate - truth).abs() < 4.0 * it.std_error.unwrap(),
            "{name} should be {truth} in\n{fit}"
        );
    }
}
