//! The statement `log_normalizer`.

use steinfit_expr::Definition;

use crate::common::{model, refusal};

#[test]
fn it_may_mention_parameters_covariates_and_the_dimension() {
    let text = "x: real[d]; covariate w; param a; log_normalizer = d * a * w; log_density = a * w * sum(x)";
    let Definition { graph, log_normalizer, .. } = model(text, 2);
    assert_eq!(graph.evaluate(&[log_normalizer.unwrap()], &[0.0, 0.0, 5.0], &[3.0]), [30.0]);
    assert!(model("log_density = x", 1).log_normalizer.is_none());
}

#[test]
fn faults_are_named() {
    for (lines, complaint) in [
        ("log_normalizer = a * x", "cannot depend on the modelled column `c1`"),
        ("param b; log_normalizer = a + b", "`b` is in `log_normalizer`, but not in `log_density`"),
        ("log_normalizer = [a, a]", "must be one number"),
        ("log_normalizer = c", "unknown name `c`"),
        ("log_normalizer = a; log_normalizer = a", "stated twice"),
        ("log_normaliser = a", "did you mean `log_normalizer`?"),
    ] {
        let message = refusal(&format!("param a; log_density = a * x; {lines}"), 1);
        assert!(message.contains(complaint), "{message}");
    }
}

#[test]
fn its_name_is_not_reserved() {
    for text in [
        "let log_normalizer = 2; log_density = x - log_normalizer",
        "log_normalizer: real; log_density = -log_normalizer^2",
        "param log_normalizer; log_density = log_normalizer * x
         natural { param a; log_density = a * x; log_normalizer = a; }",
    ] {
        assert!(model(text, 1).log_normalizer.is_none(), "{text}");
    }
}

#[test]
fn a_large_one_is_set_aside_and_leaves_no_trace() {
    let text = |size, line| format!("param K: symmetric[{size}]; log_density = x * sum(K); {line}");
    assert!(model(&text(30, "log_normalizer = logdet(K)"), 1).log_normalizer.is_some());
    // The first is refused before it is built, and the second on the way.
    for (size, line) in [(100, "log_normalizer = logdet(K)"), (100, "log_normalizer = sum((K^63 + 1)^63)")] {
        let [mut with, mut without] = [line, ""].map(|line| model(&text(size, line), 1));
        assert!(with.log_normalizer.is_none() && with.graph.check_room(1_000_000).is_ok());
        let [next, expected] = [&mut with, &mut without].map(|it| {
            let first = it.graph.param(0);
            it.graph.mul(first, first)
        });
        assert_eq!(next, expected);
    }
}
