//! Data and options for which a graph has no estimate, or a doubtful one.

use steinfit::{Error, GraphModel, GraphOptions, Selection};

use crate::common::{assert_contains, map, zip};
use crate::graph_common::{MODELS, chain, codes, graph, named};

#[track_caller]
fn no_estimate(columns: &[Vec<f64>], options: &GraphOptions) -> String {
    match steinfit::graph(&named(columns, &[]), options) {
        Err(error @ Error::Estimation(_)) => error.to_string(),
        other => panic!("{other:?}"),
    }
}

#[test]
fn constant_and_twin_columns_are_named() {
    for model in MODELS {
        let (mut x, options) = (chain(model, 4, 100, 1), GraphOptions::new(model));
        x[2] = vec![1.0; 100];
        assert_contains(&no_estimate(&x, &options), &["`x3` is constant", ".columns("]);
        x[2] = map(&x[0], |x| match model {
            GraphModel::Torus => 1.0 - x,
            GraphModel::Ising => -x,
            _ => 2.5 * x,
        });
        assert_contains(&no_estimate(&x, &options), &["`x1` and `x3` are twins", ".columns("]);
    }
}

#[test]
fn a_total_and_its_parts_are_named_and_near_twins_are_warned_of() {
    let (mut x, options) = (chain(GraphModel::Gaussian, 5, 100, 2), GraphOptions::new(GraphModel::Gaussian));
    x[3] = zip(&x[0], &x[3], |a, b| a + 0.01 * b);
    assert!(codes(&graph(&named(&x, &[]), &options)).contains(&"twins"));
    x[3] = zip(&x[0], &x[1], |a, b| a + b);
    assert_contains(&no_estimate(&x, &options), &["`x1`, `x2` and `x4` are linearly dependent"]);
}

#[test]
fn perfect_separation_is_named() {
    let (mut x, options) = (chain(GraphModel::Ising, 5, 500, 3), GraphOptions::new(GraphModel::Ising));
    x[3] = zip(&x[1], &x[3], f64::max);
    assert_contains(
        &no_estimate(&x, &options.clone().lambda(0.0)),
        &["separation", "`x2` and `x4`", ".lambda("],
    );
    assert_eq!(codes(&graph(&named(&x, &[]), &options)), ["separation"]);
    // A majority shows all four patterns with each voter.
    x[3] = (0..500).map(|row| (x[0][row] + x[1][row] + x[2][row]).signum()).collect();
    assert_contains(&no_estimate(&x, &options.lambda(0.0)), &["separation", "`x4`"]);
}

#[test]
fn options_that_cannot_be_honoured_are_refused() {
    let (gaussian, torus) = (GraphOptions::new(GraphModel::Gaussian), GraphOptions::new(GraphModel::Torus));
    let table = named(&chain(GraphModel::Torus, 3, 50, 4), &[("g", &[1.0; 50])]);
    for (options, reason) in [
        (gaussian.clone().lambda(-1.0), ".lambda("),
        (gaussian.clone().lambda(0.1).select(Selection::Cv), "cannot be combined"),
        (gaussian.clone().path(1), ".path("),
        (gaussian.clone().multiplier(0.5), ".multiplier("),
        (gaussian.clone().level(2.0), ".level("),
        (gaussian.clone().degrees(true), ".degrees("),
        (gaussian.clone().diffusion("1 + norm(x)"), "only on its own column"),
        (gaussian.clone().diffusion("[[1, 1, 0], [0, 1, 0], [0, 0, 1]]"), "one entry for each"),
        (gaussian.clone().diffusion("where(x < 2, 1, 2)"), "jumps"),
        (gaussian.clone().diffusion("sqrt(-1 - x^2)"), "not a finite number"),
        (torus.diffusion("1 + x^2"), "full turn"),
        (GraphOptions::new(GraphModel::Ising).diffusion("1"), "does not apply"),
    ] {
        let result = steinfit::graph(&table, &options.columns(["x1", "x2", "x3"]));
        assert!(
            matches!(&result, Err(it @ Error::Input(_)) if it.to_string().contains(reason)),
            "{reason}: {result:?}"
        );
    }
    for (options, reason) in
        [(gaussian.clone().columns(["x1"]), "two columns"), (gaussian.cluster("g"), "two clusters")]
    {
        assert!(
            matches!(steinfit::graph(&table, &options), Err(it @ Error::Input(_)) if it.to_string().contains(reason)),
            "{reason}"
        );
    }
}

#[test]
fn the_boundary_is_respected() {
    let (mut x, options) = (chain(GraphModel::Gamma, 3, 300, 5), GraphOptions::new(GraphModel::SquareRoot));
    let truncated = GraphOptions::new(GraphModel::TruncatedGaussian);
    assert!(codes(&graph(&named(&x, &[]), &truncated.clone().diffusion("1"))).contains(&"boundary"));
    assert!(!codes(&graph(&named(&x, &[]), &truncated.diffusion("sqrt(x)"))).contains(&"boundary"));
    x[1][7] = 1e-14;
    let near = graph(&named(&x, &[]), &options);
    x[1][7] = 0.0;
    assert!((graph(&named(&x, &[]), &options).edges()[0].weight - near.edges()[0].weight).abs() < 1e-6);
    assert_contains(&no_estimate(&x, &options.clone().diffusion("sqrt(x)")), &["`x2` has zeros"]);
    x[1][7] = -1.0;
    assert!(
        matches!(steinfit::graph(&named(&x, &[]), &options), Err(it @ Error::Input(_)) if it.to_string().contains("`x2`"))
    );
}
