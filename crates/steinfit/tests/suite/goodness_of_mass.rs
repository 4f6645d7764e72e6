//! What the test sees beyond the score: the weights of modes, and rows beside a pole.

use rand_distr::{Gamma, StandardNormal};
use steinfit::{Options, Table, TestOptions};

use crate::common::*;

#[test]
fn the_weights_of_separated_modes_are_tested_in_any_dimension() {
    for size in [1, 4] {
        let column = |j: u64| {
            let noise = draws(StandardNormal, 500, j).into_iter().enumerate();
            (
                format!("v{j}"),
                noise.map(|(row, z): (usize, f64)| z + if row % 5 == 0 { 7.0 } else { -7.0 }).collect(),
            )
        };
        let rows = Table::from_columns((0..size).map(column)).unwrap();
        let model = Options::formula("logsumexp([w - sum((x - 7)^2)/2, -sum((x + 7)^2)/2])");
        let test =
            |w: f64| fit(&rows, &model.clone().fix("w", w)).test(&rows, &TestOptions::default()).unwrap();
        assert!(test(0.25f64.ln()).p_value() > 0.01);
        assert!(test(0.0).p_value() < 0.005);
        assert_contains(test(0.0).disagreements().next().unwrap(), &["mass than the data"]);
    }
}

#[test]
fn so_are_those_of_a_regression() {
    let [t, z] = [0, 1].map(|seed| draws(StandardNormal, 300, seed));
    let y: Vec<f64> = (0..300).map(|row| t[row] + z[row] + if row % 5 == 0 { 7.0 } else { -7.0 }).collect();
    let rows = table([("y", &y), ("t", &t)]);
    let model = Options::formula("logsumexp([w - (y - b*t - 7)^2/2, -(y - b*t + 7)^2/2])").columns(["y"]);
    let p_value = |w: f64| {
        fit(&rows, &model.clone().fix("w", w)).test(&rows, &TestOptions::default()).unwrap().p_value()
    };
    assert!(p_value(0.25f64.ln()) > 0.01 && p_value(0.0) < 0.005);
}

#[test]
fn p_values_are_uniform_at_a_strong_pole() {
    let p_value = |seed: u64| {
        let rows = table([("x", &draws(Gamma::new(0.05, 1.0).unwrap(), 300, seed))]);
        let fit = fit(&rows, &Options::model("gamma"));
        fit.test(&rows, &TestOptions::default().draws(99).seed(seed)).unwrap().p_value()
    };
    assert_mean(&(0..100).map(p_value).collect::<Vec<_>>(), 0.505);
}

#[test]
fn places_on_the_globe_are_named_by_latitude_and_longitude() {
    let [lat, lon] = [0, 1].map(|seed| map(&draws(StandardNormal, 400, seed), |z| 5.0 * z));
    let rows = table([("lat", &lat), ("lon", &lon)]);
    // The model's centre lies 3° north of the rows'.
    let model = fixed(Options::model("von-mises-fisher").lat_lon(true), "eta[1]=131 eta[2]=0 eta[3]=6.9");
    let text = fit(&rows, &model).test(&rows, &TestOptions::default()).unwrap().to_string();
    assert!(
        text.contains("towards higher lat") && !text.contains("lower lat") && !text.contains("x["),
        "{text}"
    );
}
