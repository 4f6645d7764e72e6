//! On simulated data, estimates centre on the truth and standard errors describe their spread.

use rand_distr::StudentT;
use steinfit::{Method, Options};

use crate::common::*;

const REPLICATIONS: u64 = 300;

#[track_caller]
fn assert_calibrated_on_student_t(options: Options) {
    let replicate = |seed| {
        let x = map(&draws(StudentT::new(5.0).unwrap(), 1000, seed), |t| 25.0 + 10.0 * t);
        fit(&table([("x", &x)]), &options)
    };
    let fits: Vec<_> = (0..REPLICATIONS).map(replicate).collect();
    for (name, truth) in [("loc", 25.0), ("scale", 10.0)] {
        let estimates = fits.iter().map(|fit| get(fit, name));
        let z: Vec<f64> = estimates.map(|it| (it.estimate - truth) / it.std_error.unwrap()).collect();
        // Standard normals have a mean with variance 1/r, and a variance with variance 2/r.
        let (centre, variance, r) = (mean(&z), covariance(&z, &z), REPLICATIONS as f64);
        assert!(centre.abs() < 4.0 * (1.0 / r).sqrt(), "`{name}`: z has mean {centre}");
        assert!((variance - 1.0).abs() < 4.0 * (2.0 / r).sqrt(), "`{name}`: z has variance {variance}");
    }
}

#[test]
fn score_matching() {
    assert_calibrated_on_student_t(Options::model("student-t").fix("nu", 5.0));
}

#[test]
fn the_likelihood() {
    assert_calibrated_on_student_t(Options::model("student-t").fix("nu", 5.0).method(Method::Mle));
}
