//! Data and flags that do not suit their domain.

use steinfit::{Method, Options};

use crate::common::*;

#[test]
fn a_message_names_the_line_the_column_and_the_remedy() {
    let (_file, square) = polygon(HOLED_SQUARE);
    let fisher = || Options::model("von-mises-fisher");
    for (text, options, parts) in [
        ("load\n1\n-0.25\n", Options::model("gamma"), ["line 3", "`load`", "-0.25 is outside"]),
        ("p\n0.5\n20\n", Options::model("beta"), ["line 3", "`p`", "from 0 to 1"]),
        ("a\n1\n270\n", Options::model("von-mises"), ["line 3", "`a`", ".degrees("]),
        ("u,v\n1,0\n1,1\n", fisher(), ["line 3", "length 1.4142", "unit length"]),
        ("a,b\n170,20\n", fisher().lat_lon(true), ["line 2", "`a`", "latitude first"]),
        ("a,b\n1,2\n1,-2\n", Options::model("dirichlet"), ["line 3", "`b`", "negative"]),
        ("a,b\n1,2\n0,0\n", Options::model("dirichlet"), ["line 3", "`a` and `b`", "zero"]),
        (
            "u,v\n3,3\n1.5,1.5\n",
            Options::formula("a*u*v").domain(&square),
            ["line 3", "`u` and `v`", "outside the polygon"],
        ),
    ] {
        assert_contains(&input_error(&csv(text), &options), &parts);
    }
}

#[test]
fn flags_that_do_not_suit_the_model_are_refused() {
    for (options, part) in [
        (Options::model("gamma").domain("real"), "does not include"),
        (Options::model("normal").domain("interval:5:1"), "larger upper"),
        (Options::model("normal").domain("postive"), "`positive`"),
        (Options::model("normal").degrees(true), "torus"),
        (Options::model("dirichlet"), "two columns or more"),
        (Options::formula("-(x - m)^2").domain("torus"), "full turn"),
        (Options::formula("k*cos(x/2)").domain("torus"), "full turn"),
    ] {
        assert_contains(&input_error(&csv("x\n1\n2\n4\n"), &options), &[part]);
    }
}

#[test]
fn rows_on_the_boundary_need_a_limit_there() {
    let data = csv("x\n0\n1\n2\n4\n3\n2.5\n1.5\n");
    assert_eq!(warning_codes(&fit(&data, &Options::model("gamma"))), ["boundary", "few-rows"]);
    let lognormal = Options::formula("a*log(x) - b*log(x)^2").domain("positive");
    assert_contains(&estimation_error(&data, &lognormal), &["boundary", "no finite limit"]);
    assert_contains(
        &estimation_error(&data, &Options::model("gamma").method(Method::Mle)),
        &["boundary", "likelihood"],
    );
}

#[test]
fn longitude_may_come_first_when_the_names_say_so() {
    let (lat, lon) = (column("polar_latlong", "lat"), column("polar_latlong", "long"));
    let options = Options::model("von-mises-fisher").lat_lon(true);
    assert_same_estimates(
        &fit(&table([("Longitude", &lon), ("Latitude", &lat)]), &options),
        &fit(&data("polar_latlong"), &options),
    );
}

#[test]
fn every_way_of_writing_a_hole_gives_the_same_fit() {
    let (_file, square) = polygon(HOLED_SQUARE);
    let model = |domain: &str| Options::formula("a*u - b*v^2").columns(["u", "v"]).domain(domain);
    let data = simulate(&fixed(model(&square), "a=0.3 b=0.2"), 200);
    let expected = fit(&data, &model(&square));
    for text in [
        "0,0\n4,0\n4,4\n0,4\n0,0\n1,1\n2,1\n2,2\n1,2\n1,1\n",
        "x y\n0 0\n4 0\n4 4\n0 4\n\n1 1\n1 2\n2 2\n2 1\n",
        "x,y\n0,0\n2,0\n4,0\n4,4\n0,4\nNA,NA\n1,1\n2,1\n2,2\n1,2\n",
        "id,x,y\n1,0,0\n\n1,4,0\n\n1,4,4\n\n1,0,4\n\n2,1,1\n\n2,2,1\n\n2,2,2\n\n2,1,2\n",
    ] {
        let (_file, domain) = polygon(text);
        assert_same_estimates(&fit(&data, &model(&domain)), &expected);
    }
    for (text, part) in [
        ("0,0\n4,4\n4,0\n0,4\n", "crosses"),
        ("0,0\n4,4\n", "three vertices"),
        ("0,0\n1,1\n2,2\n", "no area"),
    ] {
        let (_file, domain) = polygon(text);
        assert_contains(&input_error(&data, &model(&domain)), &[part]);
    }
}

#[test]
fn columns_that_are_probably_not_meant_get_a_warning() {
    let steps: Vec<f64> = (1..=30).map(f64::from).collect();
    let (a, b) = (map(&steps, |it| 30.0 + 9.0 * it.sin()), map(&steps, |it| 20.0 + 7.0 * (2.3 * it).cos()));
    let (rest, coded) = (zip(&a, &b, |a, b| 100.0 - a - b), [&a[1..], &[999.0]].concat());
    let torus = Options::model("torus-graph").degrees(true);
    for (data, options, culprit) in [
        (table([("a", &a), ("b", &b), ("c", &rest), ("id", &steps)]), Options::model("dirichlet"), "`id`"),
        (
            table([("a", &a), ("b", &b), ("sum", &zip(&a, &b, |a, b| a + b))]),
            Options::model("dirichlet"),
            "`sum`",
        ),
        (table([("a", &a), ("b", &map(&steps, f64::cos))]), torus, "`b`"),
        (table([("a", &coded)]), Options::model("von-mises").degrees(true), "±360"),
    ] {
        assert_contains(&fit(&data, &options).warnings()[0].message, &[culprit]);
    }
}

#[test]
fn a_diffusion_that_biases_the_fit_to_where_it_looks_valid_is_still_reported() {
    let data = simulate(&fixed(Options::model("gamma"), "shape=0.1 rate=1"), 500);
    assert_eq!(
        warning_codes(&fit(&data, &Options::model("gamma").diffusion("sqrt(x)"))),
        ["boundary", "misplaced-mass"]
    );
}

#[test]
fn an_end_too_large_to_chart_is_refused() {
    let options = |domain| Options::model("normal").method(Method::Mle).domain(domain);
    assert_contains(&input_error(&data("student"), &options("interval:-1e120:inf")), &["1e100", "write inf"]);
    assert_contains(&input_error(&data("student"), &options("interval:-inf:1e101")), &["1e100"]);
}
