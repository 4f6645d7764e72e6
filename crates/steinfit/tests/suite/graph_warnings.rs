//! Data that would give a wrong graph, and must not do so silently.

use rand_distr::{Gamma, StandardNormal, StandardUniform};
use steinfit::{Error, Graph, GraphModel, GraphOptions};

use crate::common::{assert_contains, data, draws, map, zip};
use crate::graph_common::{MODELS, chain, codes, graph, named, pairs};

#[track_caller]
fn warning<'a>(graph: &'a Graph, code: &str) -> &'a str {
    let found = graph.warnings().iter().find(|it| it.code == code);
    &found.unwrap_or_else(|| panic!("no {code} in {:?}", graph.warnings())).message
}

fn gaussian() -> GraphOptions {
    GraphOptions::new(GraphModel::Gaussian)
}

fn independent(columns: u64, rows: usize) -> Vec<Vec<f64>> {
    (0..columns).flat_map(|seed| chain(GraphModel::Gaussian, 1, rows, 100 + seed)).collect()
}

#[test]
fn ordinary_data_get_no_warning() {
    for model in MODELS {
        let (table, options) = (named(&chain(model, 5, 500, 1), &[]), GraphOptions::new(model));
        assert_eq!(graph(&table, &options).warnings(), [], "{model}");
        assert_eq!(graph(&table, &options.lambda(0.0)).warnings(), [], "{model}");
    }
    for name in ["sachs_log1p", "eustock_logret_pct"] {
        assert_eq!(graph(&data(name), &gaussian()).warnings(), []);
        assert_eq!(graph(&data(name), &gaussian().lambda(0.0)).warnings(), []);
    }
}

#[test]
fn a_narrow_column_of_a_gamma_graph_gets_no_false_edges_and_is_named() {
    // Half a sum of four squared normals is gamma. The last column is independent of the others.
    let normals = independent(33, 2000);
    let gamma = |four: &[Vec<f64>]| {
        (0..2000).map(|row| four.iter().map(|z| (z[row] - 1.0).powi(2) / 2.0).sum()).collect()
    };
    let mut x: Vec<Vec<f64>> = normals.chunks_exact(4).map(gamma).collect();
    x.push(map(&normals[32], |z| 1.0 + 0.002 * z));
    // A slope's noise is about 1/√n = 0.022 on every edge.
    let graph = graph(&named(&x, &[]), &GraphOptions::new(GraphModel::Gamma).lambda(0.1));
    assert_eq!(pairs(&graph), [[0; 2]; 0]);
    assert_contains(warning(&graph, "narrow-column"), &["values of `x9` vary", "square-root"]);
}

#[test]
fn a_gamma_graph_says_when_its_edges_come_from_the_columns_shapes() {
    let uniform: Vec<Vec<f64>> = (0..6).map(|seed| draws(StandardUniform, 2000, seed)).collect();
    let (table, gamma) = (named(&uniform, &[]), GraphOptions::new(GraphModel::Gamma));
    for options in [gamma.clone(), gamma.lambda(0.0)] {
        assert_contains(warning(&graph(&table, &options), "shape"), &["false edges", "square-root"]);
    }
    assert_eq!(graph(&table, &GraphOptions::new(GraphModel::SquareRoot)).edges(), []);
}

#[test]
fn tests_are_warned_of_until_the_rows_suffice_to_hold_their_level() {
    const REPLICATIONS: u64 = 200;
    for (model, rows) in [(GraphModel::Gamma, 120), (GraphModel::TruncatedGaussian, 240)] {
        let column = |rows, seed| match model {
            GraphModel::Gamma => draws(Gamma::new(2.0, 1.0).unwrap(), rows, seed),
            _ => map(&draws(StandardNormal, rows, seed), f64::abs),
        };
        let fitted = |rows: usize, seed: u64| {
            let columns: Vec<Vec<f64>> = (0..5).map(|node| column(rows, 5 * seed + node)).collect();
            graph(&named(&columns, &[]), &GraphOptions::new(model).lambda(0.0))
        };
        assert_contains(warning(&fitted(rows - 1, 0), "few-rows"), &[&format!("need {rows}")]);
        assert!(!codes(&fitted(rows, 0)).contains(&"few-rows"));
        let edges: Vec<_> = (0..REPLICATIONS).flat_map(|seed| fitted(rows, seed).edges().to_vec()).collect();
        let rate = edges.iter().filter(|it| it.p_value.unwrap() < 0.05).count() as f64 / edges.len() as f64;
        assert!((rate - 0.05).abs() < 3.0 * (0.05 * 0.95 / edges.len() as f64).sqrt(), "{model}: {rate}");
    }
}

#[test]
fn a_rounded_total_is_named() {
    let mut x = independent(6, 300);
    x[5] = (0..300).map(|row| (100.0 * (x[0][row] + x[1][row] + x[2][row])).round() / 100.0).collect();
    let graph = graph(&named(&x, &[]), &gaussian().lambda(0.2));
    assert_contains(warning(&graph, "collinear"), &["`x1`, `x2`, `x3` and `x6`"]);
}

#[test]
fn a_multiplier_is_warned_of_in_the_graph_and_its_draws() {
    let graph = graph(&named(&chain(GraphModel::Gaussian, 40, 30, 2), &[]), &gaussian().multiplier(1.8));
    assert_contains(warning(&graph, "shrunk"), &["multiplier"]);
    let draws = Graph::from_json(&graph.to_json()).unwrap().sample(10, 0).unwrap();
    assert_eq!(draws.warnings[0].code, "shrunk");
}

#[test]
fn tests_count_clusters_and_the_rows_that_carry_the_variance() {
    let (x, options) = (independent(6, 600), gaussian().lambda(0.0));
    let groups: Vec<f64> = (0..600).map(|row| f64::from(row / 20)).collect();
    let clustered = graph(&named(&x, &[("g", &groups)]), &options.clone().cluster("g"));
    assert_contains(warning(&clustered, "few-rows"), &["30 clusters"]);
    let lognormal: Vec<Vec<f64>> = x.iter().map(|column| map(column, f64::exp)).collect();
    assert_contains(warning(&graph(&named(&lognormal, &[]), &options), "heavy-tails"), &["p-values"]);
}

#[test]
fn a_dominant_row_is_identified() {
    let mut x = independent(4, 500);
    (x[1][7], x[3][7]) = (-99.0, -15.0);
    let found = graph(&named(&x, &[]), &gaussian());
    assert_contains(warning(&found, "dominant-row"), &["`x2` is -99", "`x4` is -15"]);
    // Most of these rows lie outside the pilot sample.
    for row in 0..3 {
        let mut x = independent(2, 60_000);
        x[1][row] = -999.0;
        assert_contains(warning(&graph(&named(&x, &[]), &gaussian().lambda(0.1)), "dominant-row"), &["`x2`"]);
    }
}

#[test]
fn undefined_weights_are_explained_and_listed_last() {
    let mut x = chain(GraphModel::TruncatedGaussian, 4, 2000, 3);
    x[0] = map(&x[0], |x| (1.5 * x).exp());
    let graph = graph(&named(&x, &[]), &GraphOptions::new(GraphModel::TruncatedGaussian).lambda(0.0));
    assert_contains(warning(&graph, "no-weight"), &["`x1`", "logarithms"]);
    let text = graph.to_string();
    let is_undefined: Vec<bool> =
        text.lines().filter(|it| it.starts_with('x')).map(|it| it.contains("NaN")).collect();
    assert_eq!(is_undefined, [false, false, false, true, true, true]);
}

#[test]
fn weights_are_refused_where_repeated_rows_are() {
    let x = independent(12, 10);
    let repeated: Vec<Vec<f64>> = x.iter().map(|column| column.repeat(10)).collect();
    let weighted = steinfit::graph(&named(&x, &[("w", &[10.0; 10])]), &gaussian().weights("w"));
    for result in [weighted, steinfit::graph(&named(&repeated, &[]), &gaussian())] {
        assert!(
            matches!(&result, Err(it @ Error::Estimation(_)) if it.to_string().contains("different rows")),
            "{result:?}"
        );
    }
}

#[test]
fn all_constant_columns_and_all_twins_are_named_at_once() {
    let mut x = independent(6, 50);
    let refusal = |x: &[Vec<f64>]| steinfit::graph(&named(x, &[]), &gaussian()).unwrap_err().to_string();
    (x[4], x[5]) = (zip(&x[0], &x[0], |a, b| a + b), x[2].clone());
    assert_contains(&refusal(&x), &["`x1` and `x5` are twins", "`x3` and `x6`"]);
    (x[1], x[3]) = (vec![1.0; 50], vec![0.0; 50]);
    assert_contains(&refusal(&x), &["`x2` and `x4` are constant"]);
}

#[test]
fn a_majority_of_spins_is_named() {
    let mut x: Vec<Vec<f64>> = independent(3, 500).iter().map(|it| map(it, |z| (z - 1.0).signum())).collect();
    x.push((0..500).map(|row| (x[0][row] + x[1][row] + x[2][row]).signum()).collect());
    let graph = graph(&named(&x, &[]), &GraphOptions::new(GraphModel::Ising));
    assert_eq!(codes(&graph), ["separation"]);
    assert_contains(warning(&graph, "separation"), &["`x1`, `x2` and `x3` together determine `x4`"]);
}
