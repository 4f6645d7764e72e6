//! Matrices that must be positive definite, and the multivariate t, which has one.

use steinfit::{Method, Options};

use crate::common::*;

const QUARTIC: &str =
    "x: real[d]\nparam K: symmetric[d] definite\nlog_density = -quad(K, x)/2 - sum(x^4)/4\n";

#[test]
fn the_multivariate_t_has_scipys_density_up_to_the_normal_limit() {
    let model = fixed(Options::model("multivariate-t"), "loc=0 K=-0.5 K[1,1]=2 K[2,2]=2 K[3,3]=2 K[4,4]=2");
    for (nu, expected) in [(3.0, -8436.56049251011), (1e3, -8520.26719720463), (1e15, -8532.486769959192)] {
        let fitted = fit(&data("eustock_logret_pct"), &model.clone().fix("nu", nu));
        assert_close(fitted.log_likelihood().unwrap(), expected, 1e-10);
    }
}

#[test]
fn a_matrix_starts_as_the_identity_and_a_definite_estimate_is_unchanged() {
    let rows = simulate(&fixed(Options::model_source(QUARTIC), "K=2 K[1,2]=1"), 500);
    for method in [Method::Mle, Method::Sm] {
        let open = Options::model_source(QUARTIC.replace(" definite", ""));
        let [definite, open] =
            [Options::model_source(QUARTIC), open].map(|it| fit(&rows, &it.method(method)));
        for it in open.parameters() {
            assert_estimate_within(&definite, &it.name, it.estimate, it.std_error.unwrap(), 1e-3);
        }
    }
    let trace = fit(&rows, &Options::model_source(QUARTIC).method(Method::Sm)).trace().clone();
    assert_eq!(["K[1,1]", "K[1,2]", "K[2,2]"].map(|it| trace.column(it).unwrap()[0]), [1.0, 0.0, 1.0]);
}

#[test]
fn an_estimate_that_is_not_definite_is_refused_by_every_method() {
    let saddle = fixed(Options::model_source(QUARTIC.replace(" definite", "")), "K=1 K[1,2]=-2");
    let rows = simulate(&saddle, 500);
    for method in [Method::Auto, Method::Sm, Method::Ksd, Method::Efficient, Method::Cd] {
        let error = estimation_error(&rows, &Options::model_source(QUARTIC).method(method));
        assert_contains(&error, &["`K`", "not positive definite"]);
    }
}

#[test]
fn given_values_must_leave_room_for_a_definite_matrix() {
    let (table, t) = (data("plane"), Options::model("multivariate-t"));
    let own_start = Options::model_source(QUARTIC.replace("definite", "definite = 1"));
    for options in
        [t.clone().init("K", 1.0), fixed(t.clone(), "K=1 K[2,1]=2"), t.clone().fix("K[1,1]", -1.0), own_start]
    {
        assert_contains(&input_error(&table, &options), &["`K` must be positive definite"]);
    }
    let fitted = fit(&table, &t.fix("K[1,2]", 30.0));
    assert!(get(&fitted, "K[1,1]").estimate * get(&fitted, "K[2,2]").estimate > 900.0, "{fitted}");
    let misused = Options::model_source(QUARTIC.replace("symmetric[d]", "matrix[d, d]"));
    assert_contains(&input_error(&table, &misused), &["symmetric[size] definite"]);
}
