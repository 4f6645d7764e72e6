//! Each row's log density and score under a fit.

use std::ops::ControlFlow;

use rand_distr::StandardNormal;
use steinfit::{Error, Fit, Options};

use crate::common::*;

/// A normal with mean 3 and standard deviation 2.
fn normal() -> Fit {
    fit(&table([("x", &[1.0, 5.0])]), &Options::model("normal"))
}

#[test]
fn every_row_of_a_long_table_gets_its_own_values() {
    let mut x = draws(StandardNormal, 70_000, 1);
    x.iter_mut().step_by(1000).for_each(|x| *x = f64::NAN);
    let rows = normal().predict(&table([("x", &x)]), false).unwrap();
    assert!(rows.lines.iter().copied().eq(1..=70_000));
    let expected = [map(&x, |x| -(x - 3.0).powi(2) / 8.0), map(&x, |x| -(x - 3.0) / 4.0)];
    for (name, expected) in ["log_density", "score"].into_iter().zip(expected) {
        assert_eq!(rows.column(name).unwrap().len(), x.len());
        for (actual, expected) in rows.column(name).unwrap().iter().zip(expected) {
            assert!((actual - expected).abs() < 1e-12 || (actual.is_nan() && expected.is_nan()));
        }
    }
}

#[test]
fn columns_are_found_by_name_and_each_has_a_score() {
    let fit = fit(&data("plane"), &Options::formula("-a*u^2 - 3*v^2 + u*v").fix("a", 2.0));
    let rows = fit.predict(&csv("v,note,u\n5,first,1\n"), false).unwrap();
    assert_eq!(rows.names, ["log_density", "score_u", "score_v"]);
    assert_eq!(rows.columns, [[-2.0 - 75.0 + 5.0], [-4.0 + 5.0], [-30.0 + 1.0]]);
}

#[test]
fn covariates_come_from_the_new_rows() {
    let fit = fit(&data("faithful"), &regression_options());
    let [b0, b1, v] = Textbook::regression(&column("faithful", "eruptions"), &column("faithful", "waiting"));
    let rows = fit.predict(&table([("eruptions", &[2.0]), ("waiting", &[90.0])]), false).unwrap();
    assert_eq!(rows.names, ["log_density", "score"]);
    assert_close(rows.columns[1][0], (b0.estimate + 90.0 * b1.estimate - 2.0) / v.estimate, 1e-7);
}

#[test]
fn weights_and_clusters_are_not_needed_again() {
    let options = Options::model("normal").weights("w").cluster("g");
    let rows = fit(&csv("x,w,g\n1,2,a\n5,2,b\n"), &options).predict(&table([("x", &[7.0])]), false).unwrap();
    assert_close(rows.column("score").unwrap()[0], -1.0, 1e-12);
}

#[test]
fn an_absent_column_is_named() {
    let error = fit(&data("plane"), &Options::model("multivariate-normal")).predict(&csv("u\n1\n2\n"), false);
    assert!(matches!(&error, Err(it @ Error::Input(_)) if it.to_string().contains("`v`")), "{error:?}");
}

#[test]
fn a_sink_can_stop_after_one_block() {
    let mut sizes = Vec::new();
    let mut sink = |block: steinfit::RowValues| {
        sizes.push(block.lines.len());
        ControlFlow::Break(())
    };
    steinfit::api::predict(
        &steinfit::Saved::Fit(normal()),
        &table([("x", &vec![0.0; 200_000])]),
        false,
        None,
        &mut sink,
    )
    .unwrap();
    assert!(matches!(sizes[..], [size] if size < 200_000), "{sizes:?}");
}
