//! Rotating, shifting, permuting or rescaling the data changes a default fit only as it should.

use std::f64::consts::TAU;

use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use rand_distr::Gamma;
use steinfit::{Fit, Method, Options, Table};

use crate::common::*;

fn estimators() -> impl Strategy<Value = (Method, bool)> {
    (prop_oneof![Just(Method::Sm), Just(Method::Ksd)], any::<bool>())
}

fn fit_by(data: &Table, options: Options, (method, robust): (Method, bool)) -> Fit {
    fit(data, &options.method(method).robust(robust))
}

/// That `name` in `after` is `factor` times `same` in `before`.
#[track_caller]
fn assert_carried(after: &Fit, name: &str, before: &Fit, same: &str, factor: f64) {
    let it = get(before, same);
    assert_estimate_within(after, name, factor * it.estimate, factor * it.std_error.unwrap(), 1e-5);
}

/// A rotation about one axis and then about another.
fn rotate([x, y, z]: [f64; 3], [first, second]: [f64; 2]) -> [f64; 3] {
    let turn =
        |a: f64, b: f64, angle: f64| (a * angle.cos() - b * angle.sin(), a * angle.sin() + b * angle.cos());
    let (x, y) = turn(x, y, first);
    let (y, z) = turn(y, z, second);
    [x, y, z]
}

proptest! {
    #![proptest_config(ProptestConfig {
        cases: 16,
        rng_seed: RngSeed::Fixed(0),
        failure_persistence: None,
        ..ProptestConfig::default()
    })]

    #[test]
    fn rotating_the_sphere_rotates_the_direction(angles in [0.0..TAU, 0.0..TAU], estimator in estimators()) {
        let [x, y, z] = ["x", "y", "z"].map(|axis| column("polar_xyz", axis));
        let points: Vec<[f64; 3]> = (0..x.len()).map(|row| rotate([x[row], y[row], z[row]], angles)).collect();
        let [u, v, w] = [0, 1, 2].map(|axis| points.iter().map(|point| point[axis]).collect::<Vec<_>>());
        let [before, after] = [data("polar_xyz"), table([("u", &u), ("v", &v), ("w", &w)])]
            .map(|data| fit_by(&data, Options::model("von-mises-fisher"), estimator));
        assert_carried(&after, "kappa", &before, "kappa", 1.0);
        let mu = |fit: &Fit| ["mu[1]", "mu[2]", "mu[3]"].map(|name| get(fit, name).estimate);
        prop_assert!(rotate(mu(&before), angles).iter().zip(mu(&after)).all(|(a, b)| (a - b).abs() < 1e-7));
    }

    #[test]
    fn shifting_angles_shifts_the_direction_in_either_unit(shift in 0.0..TAU, estimator in estimators()) {
        let angles = map(&column("bessel2", "x"), |x| (x / 2.0).clamp(-3.0, 3.0));
        let shifted = map(&angles, |angle| (angle + shift).rem_euclid(TAU).to_degrees());
        let before = fit_by(&table([("x", &angles)]), Options::model("von-mises"), estimator);
        let after = fit_by(&table([("x", &shifted)]), Options::model("von-mises").degrees(true), estimator);
        assert_carried(&after, "kappa", &before, "kappa", 1.0);
        let mu = get(&before, "mu");
        let expected = (mu.estimate + shift).rem_euclid(TAU).to_degrees();
        assert_estimate(&after, "mu", expected, mu.std_error.unwrap().to_degrees());
    }

    #[test]
    fn permuting_parts_permutes_their_parameters(
        order in Just(vec![0, 1, 2, 3]).prop_shuffle(),
        estimator in estimators(),
    ) {
        // Rounding makes ties and zeros.
        let part = |k: u64| map(&draws(Gamma::new(1.0 + k as f64, 5.0).unwrap(), 150, k), f64::round);
        let data = Table::from_columns((0..4).map(|k| (k.to_string(), part(k)))).unwrap();
        let before = fit_by(&data, Options::model("dirichlet"), estimator);
        let reordered = Options::model("dirichlet").columns(order.iter().map(usize::to_string));
        let after = fit_by(&data, reordered, estimator);
        for (place, k) in order.iter().enumerate() {
            assert_carried(&after, &format!("alpha[{}]", place + 1), &before, &format!("alpha[{}]", k + 1), 1.0);
        }
    }

    #[test]
    fn changing_units_rescales_the_parameters(power in -12.0..12.0f64, estimator in estimators()) {
        let (inches, unit) = (column("precip", "inches"), 10f64.powf(power));
        let [plain, scaled] = [1.0, unit].map(|unit| table([("x", &map(&inches, |x| x * unit))]));
        let [before, after] = [&plain, &scaled].map(|data| fit_by(data, Options::model("gamma"), estimator));
        assert_carried(&after, "shape", &before, "shape", 1.0);
        assert_carried(&after, "rate", &before, "rate", unit.recip());
        let normal = |unit: f64| Options::model("normal").domain(format!("interval:{}:{}", 5.0 * unit, 70.0 * unit));
        let (before, after) = (fit_by(&plain, normal(1.0), estimator), fit_by(&scaled, normal(unit), estimator));
        assert_carried(&after, "sd", &before, "sd", unit);
    }
}
