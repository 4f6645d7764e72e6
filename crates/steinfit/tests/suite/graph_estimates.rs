//! A graph's estimates and tests, against `fit`, genscore and the definitions.

use std::collections::HashMap;

use steinfit::{Graph, GraphModel, GraphOptions, Options};

use crate::common::{assert_close, centred, covariance, data, fit, get, map, mean};
use crate::graph_common::{MODELS, as_model, chain, codes, estimate, graph, held_at, named, pairs};

/// Both with the same diffusion.
fn with_diffusion(model: GraphModel, options: Options) -> (GraphOptions, Options) {
    let (ours, diffusion) = match model {
        GraphModel::Ising => return (GraphOptions::new(model), options),
        GraphModel::Torus => (GraphOptions::new(model), "2 + cos(x)"),
        GraphModel::Gaussian => (GraphOptions::new(model), "1 / sqrt(1 + x^2)"),
        _ => (GraphOptions::new(model), "min(x, 3)"),
    };
    (ours.diffusion(diffusion), options.diffusion(diffusion))
}

#[test]
fn without_a_penalty_estimates_and_errors_are_those_of_a_fit() {
    let (weights, clusters): (Vec<f64>, Vec<f64>) =
        (0..700).map(|row| (f64::from(row % 3 + 1), f64::from(row % 90))).unzip();
    for model in MODELS {
        let table = named(&chain(model, 3, 700, 1), &[("w", &weights), ("g", &clusters)]);
        let (stated, theirs) = with_diffusion(model, as_model(model));
        let mut cases = vec![(stated, theirs)];
        if model == GraphModel::Gaussian {
            cases.push((GraphOptions::new(model), as_model(model)));
        }
        for (ours, theirs) in cases {
            let (ours, theirs) = (ours.lambda(0.0).weights("w").level(0.9), theirs.weights("w").level(0.9));
            let columns = ["x1", "x2", "x3"];
            let plain = (ours.clone().columns(columns), theirs.clone().columns(columns));
            for (ours, theirs) in [plain, (ours.cluster("g"), theirs.cluster("g"))] {
                let (graph, fit) = (graph(&table, &ours), fit(&table, &theirs));
                assert_eq!(graph.parameters().len(), fit.parameters().len());
                for (actual, expected) in graph.parameters().iter().zip(fit.parameters()) {
                    assert_eq!(actual.name, expected.name);
                    assert_close(actual.estimate, expected.estimate, 1e-5);
                    assert_close(actual.std_error.unwrap(), expected.std_error.unwrap(), 1e-5);
                    // A graph's intervals come from the normal.
                    let upper = expected.estimate + 1.644_853_627 * expected.std_error.unwrap();
                    assert_close(actual.ci.unwrap()[1], upper, 1e-4);
                }
            }
        }
    }
}

#[test]
fn no_small_change_lowers_the_penalised_objective() {
    for model in MODELS {
        let table = named(&chain(model, 4, 300, 2), &[]);
        let options = with_diffusion(model, as_model(model)).0.standardize(false);
        let lambda = 0.3 * graph(&table, &options).path()[0].lambda;
        let graph = graph(&table, &options.lambda(lambda));
        assert!((1..6).contains(&graph.edges().len()), "{graph}");
        let held = with_diffusion(model, held_at(&graph)).1;
        let objective = |options: &Options| {
            let fit = fit(&table, options);
            let norm = |[j, k]: [usize; 2]| {
                let group = fit.parameters().iter().filter(|it| it.name.ends_with(&format!("[{j},{k}]")));
                group.map(|it| it.estimate.powi(2)).sum::<f64>().sqrt()
            };
            fit.objective()
                + 2.0 * lambda * (1..=4).flat_map(|k| (1..k).map(move |j| [j, k])).map(norm).sum::<f64>()
        };
        let least = objective(&held);
        for parameter in fit(&table, &held).parameters() {
            for step in [-1e-5, 1e-5] {
                let moved = held.clone().fix(&parameter.name, parameter.estimate + step);
                assert!(objective(&moved) > least, "{model}: {}", parameter.name);
            }
        }
    }
}

#[test]
fn every_pair_meets_its_kkt_condition_whether_blocks_are_formed_at_once_or_grown() {
    // Past 127 columns the blocks are no longer formed at once.
    for columns in [20, 130] {
        let (x, lambda) = (chain(GraphModel::TruncatedGaussian, columns, 600, 9), 0.5);
        let options = GraphOptions::new(GraphModel::TruncatedGaussian).diffusion("x").standardize(false);
        let graph = graph(&named(&x, &[]), &options.lambda(lambda));
        assert!((columns - 1..columns * columns / 3).contains(&graph.edges().len()), "{graph}");
        let values: HashMap<_, _> = graph.parameters().iter().map(|it| (&it.name, it.estimate)).collect();
        let coupling = |j: usize, k: usize| {
            values.get(&format!("K[{},{}]", j.min(k) + 1, j.max(k) + 1)).copied().unwrap_or(0.0)
        };
        // With h = x², the loss's slope in a node's score s is x²s + 2x.
        let pull = |j: usize| -> Vec<f64> {
            let eta = estimate(&graph, &format!("eta[{}]", j + 1));
            let couplings: Vec<f64> = (0..columns).map(|k| coupling(j, k)).collect();
            let score = |row: usize| eta - couplings.iter().zip(&x).map(|(k, x)| k * x[row]).sum::<f64>();
            x[j].iter().enumerate().map(|(row, x)| x * x * score(row) + 2.0 * x).collect()
        };
        let pulls: Vec<Vec<f64>> = (0..columns).map(pull).collect();
        let along = |j: usize, k: usize| pulls[j].iter().zip(&x[k]).map(|(a, b)| a * b).sum::<f64>() / 600.0;
        for (j, k) in (0..columns).flat_map(|k| (0..k).map(move |j| (j, k))) {
            let descent = (along(j, k) + along(k, j)) / (2.0 * lambda);
            match coupling(j, k) {
                0.0 => assert!(descent.abs() < 1.0 + 1e-6, "{j}, {k}: {descent}"),
                value => assert_close(descent, value.signum(), 1e-6),
            }
        }
    }
}

#[test]
fn sachs_proteins_give_the_values_of_genscore() {
    let options = GraphOptions::new(GraphModel::TruncatedGaussian).diffusion("sqrt(min(x, 3))");
    let graph = graph(&data("sachs_log1p"), &options.lambda(0.3).standardize(false));
    // From genscore 1.0.2.2.
    for (name, value) in
        [("K[1,1]", 2.851704), ("K[1,2]", -1.639641), ("K[6,7]", -2.421744), ("eta[8]", 8.362501)]
    {
        assert_close(estimate(&graph, name), value, 1e-4);
    }
    assert_eq!((graph.edges().len(), estimate(&graph, "K[1,3]")), (30, 0.0));
}

#[test]
fn the_multiplier_inflates_the_variances() {
    let x = chain(GraphModel::Gaussian, 2, 50, 3);
    let graph = graph(&named(&x, &[]), &GraphOptions::new(GraphModel::Gaussian).lambda(0.0).multiplier(1.5));
    let (a, b, d) =
        (1.5 * covariance(&x[0], &x[0]), covariance(&x[0], &x[1]), 1.5 * covariance(&x[1], &x[1]));
    assert_close(estimate(&graph, "K[1,2]"), -b / (a * d - b * b), 1e-8);
    assert_close(estimate(&graph, "K[1,1]"), d / (a * d - b * b), 1e-8);
    assert_eq!((codes(&graph), graph.edges()[0].p_value), (vec!["no-interval", "shrunk"], None));
}

#[test]
fn a_torus_edge_has_a_test_on_four_degrees_of_freedom() {
    let table = named(&chain(GraphModel::Torus, 3, 400, 4), &[]);
    let (graph, fit) = (
        graph(&table, &GraphOptions::new(GraphModel::Torus).lambda(0.0)),
        fit(&table, &as_model(GraphModel::Torus)),
    );
    let group: Vec<usize> =
        (0..fit.parameters().len()).filter(|k| fit.parameters()[*k].name.ends_with("[1,3]")).collect();
    // Elimination on the covariance, bordered by the estimates, leaves minus the Wald statistic in the corner.
    let entry = |i: usize, j: usize| match (group.get(i), group.get(j)) {
        (Some(i), Some(j)) => fit.covariance().unwrap()[*i][*j],
        (first, second) => first.or(second).map_or(0.0, |k| fit.parameters()[*k].estimate),
    };
    let mut matrix: [[f64; 5]; 5] = std::array::from_fn(|i| std::array::from_fn(|j| entry(i, j)));
    for k in 0..4 {
        matrix = std::array::from_fn(|i| {
            std::array::from_fn(|j| matrix[i][j] - matrix[i][k] * matrix[k][j] / matrix[k][k])
        });
    }
    assert_close(graph.edges()[1].p_value.unwrap(), xsf::gammaincc(2.0, -matrix[4][4] / 2.0), 1e-6);
}

#[test]
fn p_values_of_absent_edges_are_uniform_and_their_adjustment_is_benjamini_and_hochbergs() {
    let table = named(&chain(GraphModel::Gaussian, 25, 3000, 5), &[]);
    let graph = graph(&table, &GraphOptions::new(GraphModel::Gaussian).lambda(0.0));
    let all: Vec<f64> = graph.edges().iter().map(|it| it.p_value.unwrap()).collect();
    let absent: Vec<f64> =
        all.iter().zip(pairs(&graph)).filter(|(_, [j, k])| k - j > 1).map(|(p, _)| *p).collect();
    // Neighbouring tests are correlated, which may double the variance.
    assert!((mean(&absent) - 0.5).abs() < 4.0 * (2.0 / 12.0 / absent.len() as f64).sqrt());
    for (edge, p) in graph.edges().iter().zip(&all) {
        let rate = |cut: &f64| cut * all.len() as f64 / all.iter().filter(|it| *it <= cut).count() as f64;
        assert_close(
            edge.adjusted_p_value.unwrap(),
            all.iter().filter(|it| *it >= p).map(rate).fold(1.0, f64::min),
            1e-12,
        );
    }
    let partial =
        -estimate(&graph, "K[1,2]") / (estimate(&graph, "K[1,1]") * estimate(&graph, "K[2,2]")).sqrt();
    assert_close(graph.edges()[0].weight, partial, 1e-12);
    let fit = fit(&table, &as_model(GraphModel::Gaussian));
    let z = get(&fit, "K[1,3]").estimate / get(&fit, "K[1,3]").std_error.unwrap();
    assert_close(all[1], 2.0 * xsf::ndtr(-z.abs()), 1e-6);
}

#[track_caller]
fn assert_same_edges(actual: &Graph, expected: &Graph) {
    assert!(pairs(actual) == pairs(expected) && !pairs(actual).is_empty(), "{actual}\n{expected}");
    actual.edges().iter().zip(expected.edges()).for_each(|(a, b)| assert_close(a.weight, b.weight, 1e-4));
}

#[test]
fn the_default_graph_does_not_depend_on_units_or_on_where_zero_lies() {
    for (model, rows) in MODELS[..5].iter().flat_map(|model| [(*model, 500), (*model, 100)]) {
        // With fewer rows there is a multiplier.
        let x = chain(
            model,
            if rows == 500 { 6 } else { 60 / if model == GraphModel::Torus { 4 } else { 1 } },
            rows,
            6,
        );
        let changed = |(node, column): (usize, &Vec<f64>)| match model {
            GraphModel::Torus => map(column, |x| (x.to_degrees() + 50.0 * node as f64) % 360.0),
            GraphModel::Gaussian => map(&centred(column), |x| (x + 1e6) * 1e3f64.powi(node as i32 % 5 - 2)),
            _ => map(column, |x| x * 1e3f64.powi(node as i32 % 5 - 2)),
        };
        let (options, y): (_, Vec<Vec<f64>>) =
            (GraphOptions::new(model), x.iter().enumerate().map(changed).collect());
        let expected = graph(&named(&x, &[]), &options);
        assert_same_edges(&graph(&named(&y, &[]), &options.degrees(model == GraphModel::Torus)), &expected);
    }
}

#[test]
fn weights_are_repeated_rows() {
    let weights: Vec<f64> = (0..300).map(|row| f64::from(row % 3)).collect();
    for model in MODELS {
        let x = chain(model, 5, 300, 7);
        let repeat = |column: &Vec<f64>| {
            column.iter().zip(&weights).flat_map(|(x, w)| vec![*x; *w as usize]).collect()
        };
        let expected =
            graph(&named(&x.iter().map(repeat).collect::<Vec<_>>(), &[]), &GraphOptions::new(model));
        assert_same_edges(
            &graph(&named(&x, &[("w", &weights)]), &GraphOptions::new(model).weights("w")),
            &expected,
        );
    }
}

#[test]
fn the_number_of_threads_changes_no_bit() {
    for (model, columns, rows) in
        [(GraphModel::Gamma, 4, 17_000), (GraphModel::Ising, 34, 200), (GraphModel::Gaussian, 70, 100)]
    {
        let table = named(&chain(model, columns, rows, 8), &[]);
        let [one, three] = [1, 3].map(|threads| {
            rayon::ThreadPoolBuilder::new().num_threads(threads).build().unwrap().install(|| {
                let graph = graph(&table, &GraphOptions::new(model).path(8));
                (graph.to_json(), graph.sample(10, 0).map(|it| it.columns).ok())
            })
        });
        assert!(one == three, "{model}");
    }
}
