//! Influence against textbook formulas, and against refitting.

use rand_distr::StandardNormal;
use steinfit::{Error, Fit, Method, Options, Rank};

use crate::common::*;

#[test]
fn a_normal_has_the_textbook_influence_under_score_matching_and_the_likelihood() {
    let (x, data) = (column("student", "x"), data("student"));
    for method in [Method::Sm, Method::Mle] {
        let saved = fit(&data, &Options::model("normal").method(method)).to_json();
        let influence = Fit::from_json(&saved).unwrap().influence(&data, None).unwrap();
        for (name, textbook) in [("mean", Textbook::mean(&x)), ("sd", Textbook::sd(&x))] {
            let gaps = zip(influence.column(name).unwrap(), &textbook.influence, |a, b| (a - b).abs());
            assert!(gaps.len() == x.len() && gaps.iter().all(|gap| *gap < 1e-3));
        }
    }
}

#[test]
fn a_new_point_moves_the_estimate_by_its_influence() {
    // Heavy weights make the one added row a small change, so that its effect is linear.
    const WEIGHT: f64 = 1e4;
    let x = column("student", "x");
    let weights = vec![WEIGHT; x.len()];
    let student = Options::model("student-t").fix("nu", 5.0).weights("w").diffusion("1/(1 + (x/60)^2)");
    let ksd = student.clone().method(Method::Ksd).bandwidth([10.0]);
    for options in [student, ksd.clone().rank(Rank::Exact), ksd.rank(Rank::Landmarks(200))] {
        let data = table([("x", &x), ("w", &weights)]);
        let before = fit(&data, &options);
        let influence = before.influence(&data, Some(&table([("x", &[47.0])]))).unwrap();
        let added = table([("x", &[&x[..], &[47.0]].concat()), ("w", &[&weights[..], &[100.0]].concat())]);
        let after = fit(&added, &options);
        for name in ["loc", "scale"] {
            let change = (get(&after, name).estimate - get(&before, name).estimate) * before.n() / 100.0;
            assert_close(influence.column(name).unwrap()[0], change, 1e-2);
        }
    }
}

#[test]
fn influences_give_back_the_standard_errors_of_a_saved_fit() {
    let (x, normal) = (draws(StandardNormal, 6000, 1), Options::model("normal"));
    let data = table([("x", &x)]);
    let held = normal.clone().diffusion("1/(1 + ((x - mean)/sd)^2)");
    for options in
        [normal.clone().robust(true), held.clone(), normal.method(Method::Ksd), held.method(Method::Ksd)]
    {
        let fit = Fit::from_json(&fit(&data, &options).to_json()).unwrap();
        let influence = fit.influence(&data, None).unwrap();
        let variance = mean(&map(influence.column("sd").unwrap(), |it| it * it)) / fit.n();
        assert_close(get(&fit, "sd").std_error.unwrap(), variance.sqrt(), 1e-4);
    }
}

#[test]
fn a_rough_fit_has_an_influence_that_agrees_with_its_bootstrap() {
    let data = data("bessel2");
    let fit = fit(&data, &Options::model("laplace").method(Method::Ksd));
    let influence = fit.influence(&data, None).unwrap();
    for name in ["loc", "scale"] {
        let variance = mean(&map(influence.column(name).unwrap(), |it| it * it)) / fit.n();
        // Each estimates a density at the kink from a few dozen rows.
        assert_close(get(&fit, name).std_error.unwrap(), variance.sqrt(), 0.3);
    }
}

#[test]
fn other_data_is_refused() {
    let x = column("student", "x");
    let fit = fit(&table([("x", &x)]), &Options::model("normal"));
    for other in [&x[1..], &map(&x, |x| 1.01 * x)] {
        let result = fit.influence(&table([("x", other)]), None);
        assert!(
            matches!(&result, Err(it @ Error::Input(_)) if it.to_string().contains("`at`")),
            "{result:?}"
        );
    }
}
