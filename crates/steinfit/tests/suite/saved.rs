//! Saved fits.

use serde_json::{Value, json};
use steinfit::{Error, Fit, Method, Options};

use crate::common::*;
use crate::format_1::path;

const MODEL_FILE_FIT: &str = include_str!("../data/format-1-model.json");
const FORMULA_FIT: &str = include_str!("../data/format-1-formula.json");

/// The message for a saved fit with one field replaced.
#[track_caller]
fn refusal(field: &str, value: Value) -> String {
    let mut json: Value = serde_json::from_str(MODEL_FILE_FIT).unwrap();
    json[field] = value;
    match Fit::from_json(&json.to_string()) {
        Err(error @ Error::Input(_)) => error.to_string(),
        other => panic!("expected a refusal, but got {other:?}"),
    }
}

#[test]
fn a_format_1_model_file_opens_and_predicts() {
    // -k (x - centre)²/2 - q (x - centre)⁴ with q held at 0, on 1, 2, 3, 4, 10: the centre is 3 and k = 1/11.
    let fit = Fit::from_json(MODEL_FILE_FIT).unwrap();
    assert_eq!((fit.method(), fit.n()), (Method::Sm, 5.0));
    let variance = Textbook::mean(&[4.0, 1.0, 0.0, 1.0, 49.0]);
    variance.assert_matches(&fit, "variance");
    assert!(get(&fit, "q").fixed);
    assert_eq!(warning_codes(&fit), ["missing", "few-rows"]);
    // These rows have another median, so the saved centre must be the one in use.
    let rows = fit.predict(&table([("x", &[14.0, 25.0])]), false).unwrap();
    assert_close(rows.column("log_density").unwrap()[0], -5.5, 1e-12);
    assert_close(rows.column("score").unwrap()[1], -2.0, 1e-12);
}

#[test]
fn a_format_1_formula_opens_and_predicts() {
    // -(y - b t)²/2 on (t, y, weight) = (1, 1, 2), (2, 5, 1), (3, 6, 1), so b = Σwty/Σwt² = 2.
    let fit = Fit::from_json(FORMULA_FIT).unwrap();
    assert_eq!((fit.method(), fit.n()), (Method::Mle, 4.0));
    let rows = fit.predict(&table([("t", &[10.0]), ("y", &[23.0])]), false).unwrap();
    assert_close(rows.column("score").unwrap()[0], -3.0, 1e-7);
}

#[test]
fn a_fit_comes_back_bit_for_bit_without_its_model_file() {
    let folder = tempfile::tempdir().unwrap();
    let (model, saved) = (folder.path().join("t.stein"), folder.path().join("fit.json"));
    let source = "const c = median(x)\nparam s: positive = mad(x)\nlog_density = -3*log1p(((x - c)/s)^2/5)";
    std::fs::write(&model, source).unwrap();
    let fit = fit(&data("student"), &Options::model(model.to_str().unwrap()));
    fit.save(&saved).unwrap();
    std::fs::remove_file(model).unwrap();
    let loaded = Fit::load(&saved).unwrap();
    assert_eq!(loaded.to_json(), fit.to_json());
    let [before, after] = [fit, loaded].map(|fit| fit.predict(&data("bimodal"), false).unwrap().columns);
    assert_eq!(before, after);
}

#[test]
fn an_undefined_quantity_is_null_and_comes_back() {
    let source = "param k\nlog_density = -k*x^2\nreport root = sqrt(-k)";
    let text = fit(&data("bimodal"), &Options::model_source(source)).to_json();
    assert_eq!(
        serde_json::from_str::<Value>(&text).unwrap()["derived"][0].get("estimate"),
        Some(&Value::Null)
    );
    assert!(get(&Fit::from_json(&text).unwrap(), "root").estimate.is_nan());
}

#[test]
fn fields_from_later_versions_are_ignored() {
    let mut json: Value = serde_json::from_str(MODEL_FILE_FIT).unwrap();
    json["added_later"] = json!([1, 2]);
    json["settings"]["added_later"] = json!("yes");
    assert_eq!(Fit::from_json(&json.to_string()).unwrap().n(), 5.0);
}

#[test]
fn other_files_are_refused_with_the_reason() {
    assert_contains(&refusal("format", json!(0)), &["no known `format`"]);
    assert_contains(&refusal("kind", json!("predict")), &["not a fit"]);
    assert_contains(&refusal("parameters", json!([])), &["damaged"]);
    assert_contains(&refusal("columns", json!([])), &["damaged"]);
    let message = |name| Fit::load(path(name)).unwrap_err().to_string();
    assert_contains(&message("rows.csv"), &["rows.csv", "swapped with the data"]);
    assert_contains(&message("format-1-score.safetensors"), &["a saved network, not a fit"]);
    let cut_short = Fit::from_json(&MODEL_FILE_FIT[..MODEL_FILE_FIT.len() / 2]).unwrap_err();
    assert_contains(&cut_short.to_string(), &["not a saved fit"]);
}

#[test]
fn an_impossible_value_is_refused_by_name() {
    for (file, place, value, field) in [
        ("model", "/parameters/0/estimate", json!(-1), "estimate"),
        ("model", "/parameters/1/estimate", json!(null), "estimate"),
        ("model", "/parameters/1/fixed", json!(false), "covariance"),
        ("model", "/level", json!(95), "level"),
        ("model", "/n", json!(-5), "`n`"),
        ("ksd", "/covariates/0", json!("y"), "columns"),
        ("ksd", "/settings/scales/1", json!(0), "scales"),
        ("ksd", "/settings/kernel/bandwidths/0", json!(-1), "kernel"),
        ("ksd", "/settings/extent", json!([]), "extent"),
        ("robust", "/settings/robust/0/1", json!(0), "robust"),
        ("robust", "/domain/interval/lower", json!(-1e300), "domain"),
        ("polygon", "/settings/edge_distances", json!([]), "edge_distances"),
        ("labels", "/levels/0/0", json!("yes"), "levels"),
        ("labels", "/columns/0", json!("a".repeat(70_000)), "columns"),
    ] {
        let text = std::fs::read_to_string(path(&format!("format-1-{file}.json"))).unwrap();
        let mut json: Value = serde_json::from_str(&text).unwrap();
        *json.pointer_mut(place).unwrap() = value;
        assert_contains(
            &Fit::from_json(&json.to_string()).expect_err(place).to_string(),
            &["damaged", field],
        );
    }
}
