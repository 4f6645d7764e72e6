//! Mixtures of copies of a model. Expected values come from scikit-learn's `GaussianMixture`, and from SciPy's densities
//! with a sandwich by finite differences.

use steinfit::{Fit, Method, Options, Table};

use crate::common::*;

const BELL: &str = "-((x - mean) / sd)^2 / 2";

/// The same mixture of two normals, with a stated constant and without one.
fn eruptions() -> [Options; 2] {
    [Options::model("normal"), Options::formula(BELL)].map(|it| it.columns(["eruptions"]).components(2))
}

fn iris(count: usize) -> Options {
    Options::model("multivariate-normal").components(count)
}

#[track_caller]
fn assert_height(fit: &Fit, log_likelihood: f64) {
    assert!((fit.log_likelihood().unwrap() - log_likelihood).abs() < 2e-3, "{fit}");
}

#[test]
fn iris_reaches_the_best_maximum_from_any_seed() {
    for seed in 0..3 {
        assert_height(&fit(&data("iris"), &iris(2).seed(seed)), -214.354704);
        let three = fit(&data("iris"), &iris(3).seed(seed));
        assert_height(&three, -180.185477);
        let expected = "weight[1]=0.367473 weight[2]=0.333333 weight[3]=0.299193 mean[1]@1=6.544549 \
            mean[1]@2=5.006 K[1,2]@2=-12.657986 K[1,2]@3=-4.50538";
        assignments(expected).for_each(|(name, value)| assert_close(get(&three, name).estimate, value, 1e-4));
        let [low, high] = get(&three, "weight[3]").ci.unwrap();
        assert!(0.2 < low && high < 0.4 && get(&three, "weight[3]").p_value.is_none(), "{three}");
        let predicted = three.predict(&data("iris"), false).unwrap();
        assert_close(predicted.column("probability_3").unwrap()[70], 0.0526797, 1e-3);
    }
}

#[test]
fn three_far_galaxies_get_a_component() {
    let bare = "logsumexp([a - ((x - m1)/s1)^2/2, b - ((x - m2)/s2)^2/2, -((x - m3)/s3)^2/2])";
    for options in [Options::model("normal").components(3), Options::formula(bare)] {
        for seed in 0..3 {
            assert_height(&fit(&data("galaxies"), &options.clone().seed(seed)), -769.615);
        }
    }
}

#[test]
fn weights_are_true_shares_with_or_without_a_stated_constant() {
    for options in eruptions() {
        let free = fit(&data("faithful"), &options);
        assert_height(&free, -276.36004);
        assert_estimate_within(&free, "weight[1]", 0.651595, 0.029437, 1e-3);
        assert_estimate_within(&free, "weight[2]", 0.348405, 0.029437, 1e-3);
        assert_estimate_within(&free, "mean@2", 2.018608, 0.03188, 1e-3);

        let held = fit(&data("faithful"), &options.fix("weight[2]", 0.4));
        assert_height(&held, -277.859781);
        assert_estimate_within(&held, "mean@1", 4.275959, 0.039035, 2e-3);
        assert_estimate_within(&held, "mean@2", 2.021387, 0.035494, 2e-3);
    }
}

#[test]
fn a_saved_mixture_predicts_and_draws_as_before() {
    let table = data("faithful");
    for options in eruptions() {
        let fitted = fit(&table, &options);
        let reopened = Fit::from_json(&fitted.to_json()).unwrap();
        let [before, after] = [&fitted, &reopened].map(|it| it.predict(&table, true).unwrap());
        assert_eq!(before.columns, after.columns);
        assert_close(after.column("log_density").unwrap().iter().sum(), -276.36004, 1e-6);
        assert_close(mean(after.column("probability_1").unwrap()), 0.651595, 1e-5);
        let draws = reopened.sample(4000, 1, None).unwrap();
        assert_mean(&draws.columns[0], mean(&column("faithful", "eruptions")));
        assert!(Fit::from_json(&fitted.to_json().replace("\"components\": 2,", "")).is_err());
    }
}

#[test]
fn a_stated_mixture_is_drawn_in_its_shares_however_far_apart() {
    let model = Options::formula("-p * sum((x - m)^2)").columns(["a", "b", "c"]).components(2);
    let values = "weight[1]=0.8 weight[2]=0.2 m=0 m@2=50 p@1=9 p@2=0.1";
    let draws = steinfit::sample(&fixed(model, values), 3000, None).unwrap();
    assert_mean(&map(&draws.columns[2], |x| f64::from(x > 25.0)), 0.2);
}

#[test]
fn other_domains_and_methods_recover_their_mixtures() {
    for (model, method, values) in [
        ("poisson", Method::Auto, "weight[1]=0.5 weight[2]=0.3 mean@1=12 mean@2=2 mean@3=40"),
        ("von-mises", Method::Auto, "weight[1]=0.7 mu@1=3 mu@2=0.5 kappa=6"),
        ("conway-maxwell-poisson", Method::Auto, "weight[1]=0.7 lambda@1=2 lambda@2=15 nu=1"),
        ("normal", Method::Auto, "weight[1]=0.8 mean=1 sd@1=1 sd@2=6"),
        ("normal", Method::Sm, "weight[1]=0.7 mean@1=0 mean@2=3 sd=1"),
    ] {
        let options = Options::model(model).components(if model == "poisson" { 3 } else { 2 });
        let fitted = fit(&simulate(&fixed(options.clone(), values), 2000), &options.method(method));
        let labelled = values.split(' ').filter(|it| it.contains(['@', '[']));
        assert_recovers(&fitted, &labelled.collect::<Vec<_>>().join(" "));
    }
}

#[test]
fn a_held_value_keeps_its_component_in_place() {
    let [normal, _] = eruptions();
    let fitted = fit(&data("faithful"), &fixed(normal, "mean@1=2 sd=0.3"));
    assert!(get(&fitted, "weight[1]").estimate < 0.4 && get(&fitted, "mean@2").estimate > 4.0, "{fitted}");
    assert!(["mean@1", "sd@1", "sd@2"].iter().all(|name| get(&fitted, name).fixed));
}

#[test]
fn a_component_on_one_more_row_than_dimensions_is_no_estimate() {
    // A cloud, and far from it four rows in three dimensions.
    let columns = (0..3).map(|axis| {
        let mut values = draws(rand_distr::StandardNormal, 44, axis);
        values[..4].iter_mut().for_each(|it| *it += 1000.0);
        (format!("v{axis}"), values)
    });
    match steinfit::fit(&Table::from_columns(columns).unwrap(), &iris(2)) {
        Ok(fitted) => assert!(44.0 * get(&fitted, "weight[2]").estimate > 4.4, "{fitted}"),
        Err(error) => assert_contains(&error.to_string(), &["collapses"]),
    }
}

#[test]
fn what_cannot_be_a_mixture_is_refused() {
    let ([normal, _], table) = (eruptions(), data("faithful"));
    let regression = Options::formula("-(x - b*eruptions)^2").columns(["waiting"]).components(2);
    for (options, part) in [
        (normal.clone().components(0), "between 1 and"),
        (normal.clone().fix("mean@3", 1.0), "no parameter `mean@3`"),
        (fixed(normal.clone(), "weight[1]=0.5 weight[2]=0.6"), "add up to 1"),
        (normal.components(3).fix("weight[3]", 0.1), "cannot be held alone"),
        (regression, "log_normalizer"),
    ] {
        assert_contains(&input_error(&table, &options), &[part]);
    }
}
