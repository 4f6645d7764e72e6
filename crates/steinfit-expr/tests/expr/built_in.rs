//! The built-in models' stated constants. `data/make_models.py` writes the tables.

use steinfit_expr::{Definition, Tape, Wrt};

use crate::common::{derivative, is_close, model};

fn built_in(name: &str, dimension: usize) -> Definition {
    let path = format!("{}/../steinfit/models/{name}.stein", env!("CARGO_MANIFEST_DIR"));
    model(&std::fs::read_to_string(path).unwrap(), dimension)
}

/// Checks the normalised log density, and any derivatives in the last parameter that the table has.
fn check(table: &str) {
    let numbers = |text: &str| -> Vec<f64> { text.split(' ').map(|it| it.parse().unwrap()).collect() };
    for line in table.lines() {
        let fields: Vec<&str> = line.split("; ").collect();
        let [params, point, expected] = [1, 2, 3].map(|at| numbers(fields[at]));
        let Definition { mut graph, log_density, log_normalizer, .. } = built_in(fields[0], point.len());
        let mut node = graph.sub(log_density, log_normalizer.unwrap());
        let columns: Vec<&[f64]> = point.chunks(1).collect();
        for expected in expected {
            let actual = Tape::compile(&graph, &[], &[node]).bind(&params).columns(&columns, 1)[0];
            assert!(is_close(actual, expected, 1e-11, 0.0), "{line}: {actual:e} should be {expected:e}");
            node = derivative(&mut graph, node, &Wrt::Params(params.len() - 1..params.len()));
        }
    }
}

#[test]
fn normalised_densities_match_scipy() {
    check(include_str!("../data/densities.txt"));
}

#[test]
fn two_derivatives_keep_their_digits_as_a_family_nears_its_limit() {
    check(include_str!("../data/densities_at_limits.txt"));
}

/// The Hessian of log Z is the covariance of x, which is I/3 on the uniform sphere.
#[test]
fn the_von_mises_fisher_constant_is_smooth_at_zero() {
    let Definition { mut graph, log_normalizer, .. } = built_in("von-mises-fisher", 3);
    let slope = derivative(&mut graph, log_normalizer.unwrap(), &Wrt::Params(0..1));
    let curvature = derivative(&mut graph, slope, &Wrt::Params(0..1));
    assert_eq!(graph.evaluate(&[slope, curvature], &[], &[0.0; 3]), [0.0, 1.0 / 3.0]);
}

#[test]
fn a_large_normal_loses_only_its_constant() {
    assert!(built_in("multivariate-normal", 100).log_normalizer.is_none());
}
