//! Fits families that are typed as bare formulas, with no starting values, in random units and with random shapes.
//! A run succeeds if it reaches the likelihood of a fit that starts at the truth. Arguments keep the families whose
//! name contains one of them.
//!
//!     cargo run --release --example bare_formulas
//!     cargo run --release --example bare_formulas mixture

use std::f64::consts::TAU;

use rand::RngExt;
use rand_distr::{Beta, Gamma, InverseGaussian, Poisson, StudentT, Zeta};
use steinfit::{Options, Table};
use steinfit_examples::{Rng, chosen, normal, replicate, share};

const RUNS: usize = 100;
/// In log-likelihood.
const TOLERANCE: f64 = 0.05;

/// The true values, and a way to draw x given a covariate t between 0 and 1.
type Truth = (Vec<(&'static str, f64)>, Box<dyn Fn(&mut Rng, f64) -> f64>);

/// Units and a shape, drawn afresh for each run.
#[derive(Clone, Copy)]
struct Units {
    loc: f64,
    scale: f64,
    /// Between 0 and 1.
    shape: f64,
    /// Of the covariate.
    origin: f64,
    span: f64,
}

impl Units {
    fn draw(rng: &mut Rng) -> Self {
        let mut power = |low: f64, high: f64| 10f64.powf(rng.random_range(low..high));
        let (scale, offset, span, distance) =
            (power(-4.0, 6.0), power(-1.0, 3.0), power(-2.0, 8.0), power(-1.0, 2.5));
        let sign = if rng.random() { 1.0 } else { -1.0 };
        Self { loc: sign * offset * scale, scale, shape: rng.random(), origin: distance * span, span }
    }

    /// The shape, on a log scale between two ends.
    fn between(self, low: f64, high: f64) -> f64 {
        low * (high / low).powf(self.shape)
    }

    /// The intercept and the slope in the covariate's own units, of a line that rises by `rise` over its span.
    fn line(self, level: f64, rise: f64) -> [(&'static str, f64); 2] {
        [("a", level - rise * self.origin / self.span), ("b", rise / self.span)]
    }
}

fn exponential(rng: &mut Rng) -> f64 {
    -(1.0 - rng.random::<f64>()).ln()
}

fn gamma(rng: &mut Rng, shape: f64) -> f64 {
    rng.sample(Gamma::new(shape, 1.0).expect("the shape is positive"))
}

fn poisson(rng: &mut Rng, mean: f64) -> f64 {
    rng.sample(Poisson::new(mean.max(1e-12)).expect("the mean is positive"))
}

fn von_mises(rng: &mut Rng, mean: f64, kappa: f64) -> f64 {
    loop {
        let angle = rng.random_range(0.0..TAU);
        if rng.random::<f64>().ln() < kappa * ((angle - mean).cos() - 1.0) {
            return angle;
        }
    }
}

fn truth(values: &[(&'static str, f64)], draw: impl Fn(&mut Rng, f64) -> f64 + 'static) -> Truth {
    (values.to_vec(), Box::new(draw))
}

/// A name, a domain, a formula and its truth.
type Family = (&'static str, &'static str, &'static str, fn(Units) -> Truth);

#[rustfmt::skip]
const FAMILIES: [Family; 22] = [
    ("normal", "real", "-(x - m)^2/(2*s^2)", |Units { loc, scale, .. }| {
        truth(&[("m", loc), ("s", scale)], move |rng, _| loc + scale * normal(rng))
    }),
    ("Student-t", "real", "-(nu + 1)/2*log(1 + ((x - m)/s)^2/nu)", |units @ Units { loc, scale, .. }| {
        let nu = units.between(0.7, 12.0);
        truth(&[("m", loc), ("s", scale), ("nu", nu)], move |rng, _| loc + scale * rng.sample(StudentT::new(nu).expect("nu is positive")))
    }),
    ("logistic", "real", "-(x - m)/s - 2*log(1 + exp(-(x - m)/s))", |Units { loc, scale, .. }| {
        truth(&[("m", loc), ("s", scale)], move |rng, _| loc + scale * (exponential(rng) / exponential(rng)).ln())
    }),
    ("Laplace", "real", "-abs(x - m)/s", |Units { loc, scale, .. }| {
        truth(&[("m", loc), ("s", scale)], move |rng, _| loc + scale * (exponential(rng) - exponential(rng)))
    }),
    ("generalized normal", "real", "-abs((x - m)/s)^p", |units @ Units { loc, scale, .. }| {
        let p = units.between(0.8, 5.0);
        let draw = move |rng: &mut Rng, _| loc + scale * normal(rng).signum() * gamma(rng, 1.0 / p).powf(1.0 / p);
        truth(&[("m", loc), ("s", scale), ("p", p)], draw)
    }),
    ("skew-normal", "real", "-((x - m)/s)^2/2 + log(1 + erf(a*(x - m)/(s*sqrt(2))))", |units @ Units { loc, scale, .. }| {
        let a = units.between(1.5, 8.0).copysign(loc);
        let draw = move |rng: &mut Rng, _| loc + scale * (a * normal(rng).abs() + normal(rng)) / a.hypot(1.0);
        truth(&[("m", loc), ("s", scale), ("a", a)], draw)
    }),
    ("Gumbel", "real", "-(x - m)/s - exp(-(x - m)/s)", |Units { loc, scale, .. }| {
        truth(&[("m", loc), ("s", scale)], move |rng, _| loc - scale * exponential(rng).ln())
    }),
    ("extreme value", "real", "-(1 + 1/xi)*log(1 + xi*(x - m)/s) - (1 + xi*(x - m)/s)^(-1/xi)", |Units { loc, scale, shape, .. }| {
        let xi = 0.9 * shape - 0.35;
        truth(&[("m", loc), ("s", scale), ("xi", xi)], move |rng, _| loc + scale * (exponential(rng).powf(-xi) - 1.0) / xi)
    }),
    ("gamma with a threshold", "real", "(k - 1)*log(x - m) - (x - m)/s", |units @ Units { loc, scale, .. }| {
        let k = units.between(2.0, 8.0);
        truth(&[("m", loc), ("s", scale), ("k", k)], move |rng, _| loc + scale * gamma(rng, k))
    }),
    ("normal mixture", "real", "log(w*exp(-(x - m1)^2/(2*s1^2))/s1 + (1 - w)*exp(-(x - m2)^2/(2*s2^2))/s2)", |units @ Units { loc, scale, .. }| {
        let (w, far) = (units.between(0.1, 0.6), loc + 4.0 * scale);
        let draw = move |rng: &mut Rng, _| if rng.random_bool(w) { loc + 0.6 * scale * normal(rng) } else { far + scale * normal(rng) };
        truth(&[("w", w), ("m1", loc), ("s1", 0.6 * scale), ("m2", far), ("s2", scale)], draw)
    }),
    ("gamma", "positive", "(k - 1)*log(x) - x/s", |units @ Units { scale, .. }| {
        let k = units.between(0.2, 200.0);
        truth(&[("k", k), ("s", scale)], move |rng, _| scale * gamma(rng, k))
    }),
    ("Weibull", "positive", "(k - 1)*log(x) - (x/s)^k", |units @ Units { scale, .. }| {
        let k = units.between(0.3, 40.0);
        truth(&[("k", k), ("s", scale)], move |rng, _| scale * exponential(rng).powf(1.0 / k))
    }),
    ("log-normal", "positive", "-(log(x) - m)^2/(2*s^2) - log(x)", |units @ Units { scale, .. }| {
        let s = units.between(0.02, 3.0);
        truth(&[("m", scale.ln()), ("s", s)], move |rng, _| scale * (s * normal(rng)).exp())
    }),
    ("inverse Gaussian", "positive", "-1.5*log(x) - l*(x - m)^2/(2*m^2*x)", |units @ Units { scale, .. }| {
        let l = scale * units.between(0.3, 30.0);
        truth(&[("m", scale), ("l", l)], move |rng, _| rng.sample(InverseGaussian::new(scale, l).expect("both are positive")))
    }),
    ("Lomax", "positive", "-(a + 1)*log(1 + x/s)", |units @ Units { scale, .. }| {
        let a = units.between(0.7, 5.0);
        truth(&[("a", a), ("s", scale)], move |rng, _| scale * (exponential(rng) / a).exp_m1())
    }),
    ("beta", "interval:0:1", "(a - 1)*log(x) + (b - 1)*log(1 - x)", |units| {
        let a = units.between(0.4, 100.0);
        truth(&[("a", a), ("b", 3.0)], move |rng, _| rng.sample(Beta::new(a, 3.0).expect("both are positive")))
    }),
    ("peak on a background", "interval:5000:5600", "logsumexp([h - (x - m)^2/(2*s^2), 0])", |units| {
        let (s, m) = (units.between(3.0, 30.0), 5100.0 + 400.0 * (7.0 * units.shape).fract());
        let draw = move |rng: &mut Rng, _| if rng.random_bool(0.2) { (m + s * normal(rng)).clamp(5001.0, 5599.0) } else { rng.random_range(5000.0..5600.0) };
        truth(&[("h", (150.0 / (s * TAU.sqrt())).ln()), ("m", m), ("s", s)], draw)
    }),
    ("von Mises mixture", "torus", "logsumexp([h + k1*cos(x - m1), k2*cos(x - m2)])", |units| {
        let (kappa, m) = (units.between(3.0, 30.0), TAU * (7.0 * units.shape).fract());
        let draw = move |rng: &mut Rng, _| {
            let mean = if rng.random_bool(0.3) { m } else { m + 2.5 };
            von_mises(rng, mean, kappa)
        };
        truth(&[("h", -0.85), ("k1", kappa), ("m1", m), ("k2", kappa), ("m2", m + 2.5)], draw)
    }),
    ("negative binomial", "counts", "lgamma(x + r) - lgamma(x + 1) + x*log(m/(m + r))", |units| {
        let (r, m) = (units.between(0.4, 10.0), 2.0 + units.scale.powf(0.6));
        truth(&[("r", r), ("m", m)], move |rng, _| {
            let mean = m * gamma(rng, r) / r;
            poisson(rng, mean)
        })
    }),
    ("Zipf", "counts", "-a*log(x)", |units| {
        let a = units.between(1.8, 4.0);
        truth(&[("a", a)], move |rng, _| rng.sample(Zeta::new(a).expect("the power is above 1")))
    }),
    ("normal regression", "real", "-(x - a - b*t)^2/(2*s^2)", |units @ Units { loc, scale, .. }| {
        let rise = scale * units.between(0.3, 300.0);
        let [a, b] = units.line(loc, rise);
        truth(&[a, b, ("s", scale)], move |rng, t| loc + rise * t + scale * normal(rng))
    }),
    ("Poisson regression", "counts", "x*(a + b*t) - lgamma(x + 1)", |units| {
        let level = units.between(0.5, 3000.0).ln();
        truth(&units.line(level, 1.0), move |rng, t| poisson(rng, (level + t).exp()))
    }),
];

/// What went wrong, if anything did.
fn run(&(_, domain, formula, family): &Family, rng: &mut Rng) -> Option<String> {
    let (units, n) = (Units::draw(rng), rng.random_range(100..600));
    let (values, draw) = family(units);
    let t: Vec<f64> = (0..n).map(|_| rng.random()).collect();
    let x = t.iter().map(|t| draw(rng, *t)).collect();
    let t = t.iter().map(|t| units.origin + units.span * t).collect();
    let table = Table::from_columns([("x", x), ("t", t)]).expect("the columns are equally long");
    let bare = Options::formula(formula).domain(domain).columns(["x"]).se(false);
    let started = values.iter().fold(bare.clone(), |options, (name, value)| options.init(*name, *value));
    let held = values.iter().fold(bare.clone(), |options, (name, value)| options.fix(*name, *value));
    let height =
        |options| steinfit::fit(&table, options).map(|fit| fit.log_likelihood().unwrap_or(f64::NEG_INFINITY));
    let target = [&started, &held].into_iter().flat_map(height).fold(f64::NEG_INFINITY, f64::max);
    match height(&bare) {
        Ok(reached) if reached.is_finite() && reached > target - TOLERANCE => None,
        Ok(reached) => Some(format!("n = {n}, {values:?}: short by {:.2}", target - reached)),
        Err(error) => Some(format!("n = {n}, {values:?}: {error}")),
    }
}

fn main() {
    let mut all = Vec::new();
    for family in FAMILIES.iter().filter(|family| chosen(family.0)) {
        let faults = replicate(RUNS, 0, |rng| run(family, rng));
        println!("{:<26}{:>4} of {RUNS}", family.0, faults.iter().filter(|it| it.is_none()).count());
        faults.iter().flatten().for_each(|fault| println!("    {fault}"));
        all.extend(faults.iter().map(Option::is_none));
    }
    println!("{:<26}{:.3}", "all", share(all));
}
