//! The number of threads never changes a bit of the result.

use rand_distr::StudentT;
use steinfit::{Method, Options, Table};

use crate::common::*;

/// Rows are summed in chunks of 8,192. With only two chunks every order of merging would agree.
const ROWS: usize = 5 * 8192 + 77;

/// As text, so that the reader's threads take part too.
fn long_table() -> Table {
    let [u, v] = [1, 2].map(|seed| draws(StudentT::new(5.0).unwrap(), ROWS, seed));
    let line = |row: usize| format!("{},{},{},{}\n", u[row], u[row] + v[row], 1 + row % 3, row % 211);
    csv(&format!("u,v,w,g\n{}", (0..ROWS).map(line).collect::<String>()))
}

#[track_caller]
fn assert_same_on_any_threads(options: Options) {
    let [one, two, five] = [1, 2, 5].map(|threads| {
        let pool = rayon::ThreadPoolBuilder::new().num_threads(threads).build().unwrap();
        pool.install(|| fit(&long_table(), &options).to_json())
    });
    assert_eq!(one, two);
    assert_eq!(one, five);
}

#[test]
fn a_closed_form() {
    assert_same_on_any_threads(Options::model("multivariate-normal").columns(["u", "v"]));
}

#[test]
fn a_search_with_weights_and_clusters() {
    assert_same_on_any_threads(Options::model("student-t").columns(["u"]).weights("w").cluster("g"));
}

#[test]
fn the_likelihood() {
    assert_same_on_any_threads(Options::model("student-t").columns(["u"]).method(Method::Mle));
}

#[test]
fn landmarks() {
    assert_same_on_any_threads(Options::model("student-t").columns(["u"]).weights("w").method(Method::Ksd));
}

#[test]
fn all_pairs_and_the_bootstrap() {
    let table = table([("x", &draws(StudentT::new(5.0).unwrap(), 700, 3))]);
    for options in
        [Options::model("student-t").method(Method::Ksd), Options::model("laplace").method(Method::Ksd)]
    {
        let [one, three] = [1, 3].map(|threads| {
            let pool = rayon::ThreadPoolBuilder::new().num_threads(threads).build().unwrap();
            pool.install(|| fit(&table, &options).to_json())
        });
        assert_eq!(one, three);
    }
}
