//! The likelihood by particles against the exact one, on the same rows. Each model has a constant in closed form, which
//! only the exact fit is told. Arguments keep the rows whose label contains one of them.
//!
//!     cargo run --release --example particles

use rand::RngExt;
use rand_distr::{ChiSquared, Gamma, StudentT};
use steinfit::{Estimate, Fit, Options, Table};
use steinfit_examples::{Rng, chosen, mean, normal, ratio_of_means, replicate};

const ROWS: usize = 1000;

struct Case {
    name: &'static str,
    replications: usize,
    model: &'static str,
    log_normalizer: &'static str,
    simulate: fn(&mut Rng) -> Vec<f64>,
    truth: fn(&str) -> f64,
}

/// The indices in a parameter's name.
fn indices(name: &str) -> Vec<usize> {
    name.split(['[', ',', ']']).filter_map(|it| it.parse().ok()).collect()
}

const CLOUDS: Case = Case {
    name: "two t clouds, d = 5",
    replications: 100,
    model: "x: real[d]\nparam w = -1\nparam m = -2\nparam u = 2\nparam p: positive\nparam q: positive\n\
            log_density = logsumexp([w - 3*sum(log1p(p*(x - m)^2/5)), -3*sum(log1p(q*(x - u)^2/5))])",
    log_normalizer: "logsumexp([w - d/2*log(p), -d/2*log(q)]) + d*(log(5*pi)/2 + lgamma(2.5) - lgamma(3))",
    simulate: |rng| {
        let centre = if rng.random::<f64>() < 0.25 { -2.0 } else { 2.0 };
        (0..5).map(|_| centre + rng.sample(StudentT::new(5.0).expect("it is positive"))).collect()
    },
    truth: |name| match name {
        "w" => -3f64.ln(),
        "m" => -2.0,
        "u" => 2.0,
        _ => 1.0,
    },
};

const STUDENT: Case = Case {
    name: "multivariate t, d = 10",
    replications: 100,
    model: "x: real[d]\nparam loc: vector[d] = median(x)\nparam K: symmetric[d] = diag(1/mad(x)^2)\nparam nu: positive = 5\n\
            log_density = -(nu + d)/2 * log1p(quad(K, x - loc)/nu)",
    log_normalizer: "lgamma(nu/2) - lgamma((nu + d)/2) + d/2*log(nu*pi) - logdet(K)/2",
    // A random walk, whose precision is tridiagonal.
    simulate: |rng| {
        let (scale, mut place) =
            ((6.0 / rng.sample(ChiSquared::new(6.0f64).expect("it is positive"))).sqrt(), 0.0);
        let step = |_| {
            place += scale * normal(rng);
            place
        };
        (0..10).map(step).collect()
    },
    truth: |name| match indices(name)[..] {
        [] => 6.0,
        [10, 10] => 1.0,
        [i, j] if i == j => 2.0,
        [i, j] if i + 1 == j => -1.0,
        _ => 0.0,
    },
};

const DIRICHLET: Case = Case {
    name: "Dirichlet, d = 20",
    replications: 30,
    model: "x: simplex[d]\nparam alpha: vector[d] positive\nlog_density = dot(alpha - 1, log(x))",
    log_normalizer: "sum(lgamma(alpha)) - lgamma(sum(alpha))",
    simulate: |rng| {
        let part = |k: u32| rng.sample(Gamma::new(0.25 * f64::from(k), 1.0).expect("both are positive"));
        let parts: Vec<f64> = (1..=21).map(part).collect();
        parts.iter().map(|it| it / parts.iter().sum::<f64>()).collect()
    },
    truth: |name| 0.25 * indices(name)[0] as f64,
};

impl Case {
    fn report(&self) {
        let both = |rng: &mut Rng| -> [Fit; 2] {
            let rows: Vec<Vec<f64>> = (0..ROWS).map(|_| (self.simulate)(rng)).collect();
            let column =
                |axis: usize| (format!("v{axis}"), rows.iter().map(|row| row[axis]).collect::<Vec<f64>>());
            let table =
                Table::from_columns((0..rows[0].len()).map(column)).expect("the columns are equally long");
            let sources =
                [self.model.to_string(), format!("{}\nlog_normalizer = {}", self.model, self.log_normalizer)];
            sources.map(|it| {
                steinfit::fit(&table, &Options::model_source(it).seed(rng.random())).expect("it fits")
            })
        };
        let fits = replicate(self.replications, 0, both);
        // Each replication's mean over the parameters, of a function of the two estimates.
        let pooled = |value: &dyn Fn(&Estimate, &Estimate) -> f64| -> Vec<f64> {
            let own = |[ours, exact]: &[Fit; 2]| {
                let pairs = ours.parameters().iter().zip(exact.parameters());
                pairs.map(|(ours, exact)| value(ours, exact)).sum::<f64>() / ours.parameters().len() as f64
            };
            fits.iter().map(own).collect()
        };
        let square = |error: f64, exact: &Estimate| (error / exact.std_error.expect("it has one")).powi(2);
        let truth = |it: &Estimate| (self.truth)(&it.name);
        let errors = ratio_of_means(
            &pooled(&|ours, exact| square(ours.estimate - truth(ours), exact)),
            &pooled(&|_, exact| square(exact.estimate - truth(exact), exact)),
        );
        let covered = pooled(&|ours, _| {
            f64::from(ours.ci.is_some_and(|[low, high]| (low..high).contains(&truth(ours))))
        });
        let root = |values: Vec<f64>| mean(&values).value.sqrt();
        let real = root(pooled(&|ours, exact| square(ours.estimate - exact.estimate, exact)));
        let reported =
            root(pooled(&|ours, exact| square(ours.monte_carlo_error.expect("it is by particles"), exact)));
        let of_constant = |[ours, exact]: &[Fit; 2]| {
            let gap = ours.log_likelihood().zip(exact.log_likelihood()).map_or(f64::NAN, |(a, b)| a - b);
            (gap / (ROWS as f64 * ours.monte_carlo_error().expect("it is by particles"))).powi(2)
        };
        let constant = root(fits.iter().map(of_constant).collect());
        println!(
            "{:<26}{errors:>17.3}{:>17.3}{real:>12.3}{reported:>12.3}{constant:>16.2}",
            self.name,
            mean(&covered)
        );
    }
}

fn main() {
    println!(
        "Monte Carlo errors of estimates are in standard errors; that of log Z is the real one over the reported."
    );
    println!(
        "{:<26}{:>17}{:>17}{:>12}{:>12}{:>16}",
        "", "MSE over exact", "95% coverage", "real error", "reported", "log Z"
    );
    [CLOUDS, STUDENT, DIRICHLET].iter().filter(|it| chosen(it.name)).for_each(Case::report);
}
