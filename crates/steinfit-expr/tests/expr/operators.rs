//! Numbers, names, operators and their precedence.

use steinfit_expr::{Formula, Program};

use crate::common::{constant, context, names};

#[test]
fn precedence_and_direction() {
    for (text, expected) in [
        ("1 + 2 * 3", 7.0),
        ("(1 + 2) * 3", 9.0),
        ("10 - 3 - 2", 5.0),
        ("24 / 4 / 2", 3.0),
        ("24 / 4 * 2", 12.0),
        ("2 * 3^2", 18.0),
        ("-3^2", -9.0),
        ("(-3)^2", 9.0),
        ("2^3^2", 512.0),
        ("2**3**2", 512.0),
        ("2^-1 * 6", 3.0),
        ("2^-1^2", 0.5),
        ("5 - -+2", 7.0),
        ("-[1, 3][2]^2", -9.0),
        ("where(1 + 2 < 2 * 2, 5, 6)", 5.0),
    ] {
        assert_eq!(constant(text).1, [expected], "{text}");
    }
}

#[test]
fn spellings_of_numbers_and_operators() {
    for (text, expected) in [
        (".5 + 2.", 2.5),
        ("1e3 + 25E-2 + 1e+1", 1010.25),
        ("−2 × 3 · 4 ⋅ 5 – 1", -121.0),
        ("pi + π", std::f64::consts::TAU),
        ("1 # one\n + 2", 3.0),
    ] {
        assert_eq!(constant(text).1, [expected], "{text}");
    }
}

#[test]
fn mentions_are_the_values_in_order_of_first_use() {
    let formula = Formula::parse("exp(b) * `body mass` + exp * e - b + θ₁[1]", "--formula").unwrap();
    let mentions = formula.mentions();
    let found: Vec<(&str, bool)> = mentions.iter().map(|it| (it.name.as_str(), it.quoted)).collect();
    assert_eq!(found, [("b", false), ("body mass", true), ("exp", false), ("e", false), ("θ₁", false)]);
}

#[test]
fn in_a_formula_x_is_the_modelled_columns_unless_a_column_has_that_name() {
    for (text, columns, expected) in [
        ("a * x + w", &["u"][..], 23.0),
        ("a * x[2] + u + w", &["u", "v"], 37.0),
        ("a * x + w", &["u", "x"], 35.0),
        ("a * `body mass` + pi", &["body mass", "pi"], 23.0),
    ] {
        let formula = Formula::parse(text, "--formula").unwrap();
        let program = Program::from_formula(&formula, &formula.mentions()[..1]);
        let (columns, covariates) = (names(columns), names(&["w"]));
        let model =
            program.lower(&steinfit_expr::Context { covariates: &covariates, ..context(&columns) }).unwrap();
        assert_eq!(
            model.graph.evaluate(&[model.log_density], &[2.0, 3.0, 5.0], &[10.0]),
            [expected],
            "{text}"
        );
    }
}
