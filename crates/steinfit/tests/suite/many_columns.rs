//! Score matching on spheres and simplexes of any size, against its closed forms.

use rand_distr::{Gamma, StandardNormal};
use steinfit::{Fit, Method, Options, Table};

use crate::common::*;

const ROWS: usize = 200;

/// Each row over `length` of itself.
fn scaled(columns: Vec<Vec<f64>>, length: fn(&[f64]) -> f64) -> (Vec<Vec<f64>>, Table) {
    let lengths: Vec<f64> =
        (0..ROWS).map(|row| length(&Vec::from_iter(columns.iter().map(|it| it[row])))).collect();
    let columns: Vec<Vec<f64>> = columns.iter().map(|it| zip(it, &lengths, |x, length| x / length)).collect();
    let table = Table::from_columns(columns.iter().enumerate().map(|(j, it)| (format!("v{j}"), it.clone())));
    (columns, table.unwrap())
}

#[test]
fn a_dirichlet_has_the_pooled_moment_estimates_with_zeros_too() {
    for (parts, least) in [(3, 0.0), (60, 0.0), (60, 0.05)] {
        let part =
            |j: u64| map(&draws(Gamma::new(0.5, 1.0).unwrap(), ROWS, j), |x| if x < least { 0.0 } else { x });
        let (x, table) = scaled((0..parts).map(part).collect(), |row| row.iter().sum());
        let fit = fit(&table, &Options::model("dirichlet").method(Method::Sm));
        let squares: f64 = x.iter().map(|it| mean(&map(it, |x| x * x))).sum();
        let total = (1.0 - squares) / x.iter().map(|it| covariance(it, it)).sum::<f64>();
        for (alpha, part) in fit.parameters().iter().zip(&x) {
            assert_close(alpha.estimate, total * mean(part), 1e-9);
        }
        assert_eq!(Fit::from_json(&fit.to_json()).unwrap().to_json(), fit.to_json());
        assert_contains(&fit.to_json(), &["\"format\": 2"]);
    }
}

#[test]
fn von_mises_fisher_solves_its_linear_equations() {
    for size in [4, 300] {
        let column = |j: u64| map(&draws(StandardNormal, ROWS, j), |z| z + f64::from(j < 3));
        let (x, table) =
            scaled((0..size).map(column).collect(), |row| row.iter().map(|x| x * x).sum::<f64>().sqrt());
        let fit = fit(&table, &Options::model("von-mises-fisher").method(Method::Sm));
        let height = |row: usize| fit.parameters().iter().zip(&x).map(|(eta, x)| eta.estimate * x[row]).sum();
        let heights: Vec<f64> = (0..ROWS).map(height).collect();
        // (I − mean xxᵀ)η = (d − 1)·mean x
        for (eta, x) in fit.parameters().iter().zip(&x) {
            assert_close(
                eta.estimate - mean(&zip(x, &heights, |x, height| x * height)),
                (size - 1) as f64 * mean(x),
                1e-7,
            );
        }
    }
}

#[test]
fn smic_adds_the_trace_to_the_summed_loss() {
    // For log q = −a·x²/2 the loss is a²x²/2 − a, so H is mean x² and ψ is a·x² − 1.
    let x = draws(StandardNormal, ROWS, 0);
    let (fit, squares) =
        (fit(&table([("x", &x)]), &Options::formula("-a*x^2/2").method(Method::Sm)), map(&x, |x| x * x));
    let a = mean(&squares).recip();
    assert_close(
        fit.smic().unwrap(),
        -(ROWS as f64) * a / 2.0 + a * mean(&map(&squares, |it| (a * it - 1.0).powi(2))),
        1e-10,
    );
    assert_eq!(crate::common::fit(&table([("x", &x)]), &Options::formula("-a*x^2/2")).smic(), None);
}

#[test]
fn a_zero_in_every_row_of_many_parts_is_fitted() {
    let column = |j: u64| {
        let sizes = draws(rand_distr::Gamma::new(0.5, 1.0).unwrap(), 100, j).into_iter().zip(0..);
        (format!("v{j}"), sizes.map(|(size, row)| if row % 25 == j { 0.0 } else { size }).collect())
    };
    let fit = fit(&Table::from_columns((0..25).map(column)).unwrap(), &Options::model("dirichlet"));
    // The zeros lower it by a twenty-fifth, and the mean of 25 estimates has an error of about 0.025.
    assert_close(mean(&fit.parameters().iter().map(|it| it.estimate).collect::<Vec<_>>()), 0.47, 0.15);
}
