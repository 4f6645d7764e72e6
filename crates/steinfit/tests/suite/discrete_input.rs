//! Spins and counts as people write them, and data that has no estimate.

use steinfit::{Fit, Method, Options};

use crate::common::*;

const ROWS: [[usize; 3]; 10] = [
    [0, 0, 0],
    [0, 0, 1],
    [0, 1, 0],
    [0, 1, 1],
    [1, 0, 0],
    [1, 0, 1],
    [1, 1, 0],
    [1, 1, 1],
    [1, 1, 1],
    [1, 0, 0],
];

fn written(labels: [&str; 2]) -> String {
    ROWS.iter().fold("a,b,c\n".to_string(), |text, row| text + &row.map(|it| labels[it]).join(",") + "\n")
}

#[test]
fn any_two_labels_give_the_same_fit_and_come_back_in_draws() {
    let plain = fit(&csv(&written(["0", "1"])), &Options::model("ising"));
    for labels in [["-1", "1"], ["2", "10"], ["no", "Yes"], ["FALSE", "TRUE"]] {
        let data = csv(&written(labels));
        let labelled = Fit::from_json(&fit(&data, &Options::model("ising")).to_json()).unwrap();
        assert_same_estimates(&labelled, &plain);
        assert_contains(&labelled.to_string(), &[&format!("{} is −1 and {} is +1", labels[0], labels[1])]);
        assert_eq!(
            labelled.predict(&data, true).unwrap().columns,
            plain.predict(&csv(&written(["0", "1"])), true).unwrap().columns
        );
        let draws = labelled.sample(50, 0, None).unwrap();
        let shown = |value: &f64| {
            draws.labels[0].as_ref().map_or(value.to_string(), |it| it[*value as usize].clone())
        };
        assert!(draws.columns[0].iter().all(|it| labels.contains(&shown(it).as_str())));
    }
    let mixed_case = written(["no", "yes"]).replacen("yes", "Yes", 2);
    assert_same_estimates(&fit(&csv(&mixed_case), &Options::model("ising")), &plain);
}

#[test]
fn a_third_value_or_a_broken_count_is_named() {
    let stray = written(["no", "yes"]) + "no,maybe,no\n";
    assert_contains(&input_error(&csv(&stray), &Options::model("ising")), &["line 12", "`b`", "`maybe`"]);
    let fitted = fit(&csv(&written(["0", "1"])), &Options::model("ising"));
    assert_contains(
        &fitted.predict(&csv("a,b,c\n0,-1,1\n"), false).unwrap_err().to_string(),
        &["line 2", "`b`"],
    );
    for bad in ["2.5", "-1"] {
        let message = input_error(&csv(&format!("k\n1\n{bad}\n")), &Options::model("conway-maxwell-poisson"));
        assert_contains(&message, &["line 3", "not a count"]);
    }
}

#[test]
fn constant_twin_and_separated_columns_are_named() {
    let [a, b] = [0, 1].map(|column| ROWS.map(|row| row[column] as f64));
    for (c, cause) in [
        (vec![1.0; 10], "`c` is constant"),
        (a.to_vec(), "`a` and `c` are identical"),
        (zip(&a, &b, f64::min), "no row has `a` = 0 with `c` = 1"),
    ] {
        for method in [Method::Mpf, Method::Pseudo, Method::Ratio, Method::Mle, Method::Cd] {
            let data = table([("a", &a), ("b", &b), ("c", &c)]);
            assert_contains(
                &estimation_error(&data, &Options::model("ising").method(method)),
                &[cause, ".columns("],
            );
        }
    }
}

#[test]
fn a_method_from_another_domain_is_refused_with_those_that_work() {
    let spins = csv(&written(["0", "1"]));
    assert_contains(
        &input_error(&spins, &Options::model("ising").method(Method::Sm)),
        &["`mpf`", "`pseudo`"],
    );
    assert_contains(&input_error(&data("student"), &Options::model("normal").method(Method::Mpf)), &["`sm`"]);
}
