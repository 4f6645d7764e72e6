//! Graphs of items and mixed tables, missing cells, resamples and groups.

use rand_distr::{StandardNormal, StandardUniform};
use steinfit::{Graph, GraphModel, GraphOptions, Missing, Selection, Table, graph};

use crate::common::*;

fn value(graph: &Graph, name: &str) -> f64 {
    graph.parameters().iter().find(|it| it.name == name).map_or(0.0, |it| it.estimate)
}

fn pairs(graph: &Graph) -> Vec<String> {
    graph.edges().iter().map(|it| format!("{}-{}", it.from, it.to)).collect()
}

/// Each column is ρ times the one before, plus noise.
fn chain(columns: usize, rows: usize, rho: f64) -> Vec<Vec<f64>> {
    let mut all = vec![draws(StandardNormal, rows, 0)];
    for seed in 1..columns {
        let noise = draws(StandardNormal, rows, seed as u64);
        all.push(zip(&all[seed - 1], &noise, |x, z| rho * x + (1.0 - rho * rho).sqrt() * z));
    }
    all
}

fn named(columns: Vec<Vec<f64>>) -> Table {
    Table::from_columns(columns.into_iter().enumerate().map(|(k, it)| (format!("v{k}"), it))).unwrap()
}

#[test]
fn items_weighted_by_their_own_law_give_it_back() {
    let ([first, second], coupling) = ([vec![0.0, 0.9, -0.4, 0.3, -2.5], vec![0.0, -0.7, 0.2]], 0.25);
    let log_q = |a: usize, b: usize| first[a] + second[b] + coupling * ((a + 1) * b) as f64;
    let states = || (0..5).flat_map(|a| (0..3).map(move |b| (a, b)));
    let lines: String =
        states().map(|(a, b)| format!("{},{b},{}\n", a + 1, 1e6 * log_q(a, b).exp())).collect();
    let rows = csv(&format!("a,b,w\n{lines}"));
    let found = graph(&rows, &GraphOptions::new(GraphModel::Ordinal).weights("w")).unwrap();
    let found = Graph::from_json(&found.to_json()).unwrap();
    for (name, truth) in [("J[1,2]", coupling), ("mu[1:3]", -0.4), ("mu[1:5]", -2.5), ("mu[2:2]", -0.7)] {
        assert_close(value(&found, name), truth, 1e-3);
    }
    let total: f64 = states().map(|(a, b)| log_q(a, b).exp()).sum();
    assert_close(found.predict(&rows, true).unwrap().columns[0][4], log_q(1, 1) - total.ln(), 1e-3);
    let expected = states().map(|(a, b)| (a + 1) as f64 * log_q(a, b).exp()).sum::<f64>() / total;
    assert_mean(&found.sample(4000, 0).unwrap().columns[0], expected);
}

#[test]
fn a_category_that_shifts_a_normal_is_found_with_its_shifts_and_its_mass() {
    let [u, z, other] =
        [draws(StandardUniform, 6000, 0), draws(StandardNormal, 6000, 1), draws(StandardNormal, 6000, 2)];
    let line = |row: usize| {
        let (label, shift) = [("c", 0.0), ("c", 0.0), ("a", 1.0), ("b", -1.0)][(4.0 * u[row]) as usize];
        format!("{label},{},{}\n", 10.0 + shift + z[row], other[row])
    };
    let rows = csv(&format!("site,y,z\n{}", (0..6000).map(line).collect::<String>()));
    let found =
        Graph::from_json(&graph(&rows, &GraphOptions::new(GraphModel::Mixed)).unwrap().to_json()).unwrap();
    assert_eq!(pairs(&found), ["site-y"]);
    assert_contains(&found.to_string(), &["Gaussian: y, z; categorical: site"]);
    // Each shift has the standard error √(1/1500 + 1/3000), and the variance adds its own.
    assert!((value(&found, "J[1:2,2]") - 1.0).abs() < 0.15 && (value(&found, "J[1:3,2]") + 1.0).abs() < 0.15);
    let at_mode = found.predict(&csv("site,y,z\na,11,0\n"), true).unwrap().columns[0][0];
    assert!((at_mode - (0.25 / std::f64::consts::TAU).ln()).abs() < 0.1, "{at_mode}");
    let draws = found.sample(2000, 0).unwrap();
    assert_eq!(draws.all_labels()[0], ["c", "a", "b"]);
    assert_mean(&map(&draws.columns[0], |it| f64::from(it == 0.0)), 0.5);
}

#[test]
fn gaps_that_depend_on_another_column_leave_the_edges_and_their_weights() {
    let mut columns = chain(4, 4000, 0.6);
    columns[1] = zip(&columns[1], &columns[0], |own, first| if first > 0.0 { f64::NAN } else { own });
    let (rows, options) = (named(columns), GraphOptions::new(GraphModel::Gaussian));
    let found = graph(&rows, &options.clone().stability(100)).unwrap();
    assert_eq!((found.n(), pairs(&found)), (4000.0, ["v0-v1", "v1-v2", "v2-v3"].map(String::from).into()));
    let (truth, [low, high]) = (0.6 / 1.36f64.sqrt(), found.edges()[0].ci.unwrap());
    assert!((found.edges()[0].weight - truth).abs() < high - low && high - low < 0.16, "{found}");
    let dropped = graph(&rows, &options.missing(Missing::Drop).lambda(0.0)).unwrap();
    assert!(dropped.n() < 2200.0 && dropped.edges()[0].weight < 0.4);
}

#[test]
fn an_interval_from_resamples_has_the_width_of_a_correlations_and_counts_clusters() {
    let mut columns = chain(2, 1000, 0.5);
    let width = |rows: &Table, options: GraphOptions| {
        let edge = graph(rows, &options.stability(400)).unwrap().edges()[0].clone();
        assert_eq!(edge.stability, Some(1.0));
        edge.ci.map(|[low, high]| high - low).unwrap()
    };
    let (options, expected) = (GraphOptions::new(GraphModel::Gaussian), 2.0 * 1.96 * 0.75 / 1000f64.sqrt());
    assert_close(width(&named(columns.clone()), options.clone()) / expected, 1.0, 0.2);
    columns.push((0..1000).map(f64::from).collect());
    let repeated = named(columns.iter().map(|it| it.repeat(4)).collect());
    assert_close(width(&repeated, options.cluster("v2")) / expected, 1.0, 0.2);
}

#[test]
fn only_the_edge_that_changes_sign_differs_between_groups() {
    let mut columns = chain(4, 1000, 0.5);
    columns[3][500..].iter_mut().for_each(|it| *it = -*it);
    columns.push((0..1000).map(|row| f64::from(row / 500)).collect());
    let found = graph(&named(columns), &GraphOptions::new(GraphModel::Gaussian).group("v4")).unwrap();
    let found = Graph::from_json(&found.to_json()).unwrap();
    let differing: Vec<_> = found.differences().iter().filter(|it| it.is_found()).collect();
    assert_eq!((found.differences().len(), differing.len(), differing[0].to.as_str()), (6, 1, "v3"));
    assert!(differing[0].weights[0] > Some(0.3) && differing[0].weights[1] < Some(-0.3));
}

#[test]
fn a_value_that_one_row_has_stops_neither_folds_nor_resamples() {
    let mut columns: Vec<Vec<f64>> =
        chain(3, 400, 0.7).iter().map(|it| map(it, |x| f64::from(x > 0.0))).collect();
    columns.push((0..400).map(|row| f64::from(row == 7)).collect());
    for model in [GraphModel::Ising, GraphModel::Ordinal] {
        let found =
            graph(&named(columns.clone()), &GraphOptions::new(model).select(Selection::Cv).stability(40))
                .unwrap();
        assert!(["v0-v1", "v1-v2"].iter().all(|it| pairs(&found).iter().any(|pair| pair == it)), "{found}");
        assert!(found.warnings().iter().all(|it| it.code != "resamples"));
    }
}

#[test]
fn a_label_that_one_row_has_is_not_tested_and_one_that_no_used_row_has_is_dropped() {
    let [u, y] = [draws(StandardUniform, 300, 0), draws(StandardNormal, 300, 1)];
    let lines: String =
        (0..300).map(|row| format!("{},{}\n", ["a", "b", "c"][(3.0 * u[row]) as usize], y[row])).collect();
    let options = GraphOptions::new(GraphModel::Mixed).lambda(0.0).missing(Missing::Drop);
    let [plain, rare] =
        ["", "d,2.5\ne,\n"].map(|more| graph(&csv(&format!("k,y\n{lines}{more}")), &options).unwrap());
    assert!(
        (plain.edges()[0].p_value.unwrap() - rare.edges()[0].p_value.unwrap()).abs() < 0.1,
        "{plain}{rare}"
    );
}

#[test]
fn with_more_columns_than_rows_the_default_keeps_its_power_and_its_weights() {
    let found = graph(&named(chain(100, 40, 0.8)), &GraphOptions::new(GraphModel::Gaussian)).unwrap();
    let is_true =
        |it: &&steinfit::Edge| it.to[1..].parse::<usize>() == it.from[1..].parse::<usize>().map(|it| it + 1);
    let weights: Vec<f64> = found.edges().iter().filter(is_true).map(|it| it.weight).collect();
    assert!(2 * weights.len() * 10 >= 8 * (found.edges().len() + 99), "{found}");
    assert_close(mean(&weights) / (0.8 / 1.64), 1.0, 0.2);
}
