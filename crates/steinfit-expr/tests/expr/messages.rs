//! An error shows the place, and says what to write instead.

use steinfit_expr::{Remedy, nearest, one_edit_apart};

use crate::common::{refusal, try_constant, try_model};

/// The characters of the quoted line that have carets under them.
fn underlined(message: &str) -> String {
    let lines: Vec<&str> = message.lines().collect();
    let is_carets = |line: &&str| line.contains('^') && line.chars().all(|c| " |^".contains(c));
    let at = lines.iter().position(is_carets).unwrap_or_else(|| panic!("no place in {message}"));
    lines[at - 1].chars().zip(lines[at].chars()).filter(|(_, mark)| *mark == '^').map(|(c, _)| c).collect()
}

#[test]
fn a_fault_in_a_formula_is_underlined_with_advice() {
    for (text, place, advice) in [
        ("1 + sqr(2)", "sqr", "did you mean `sqrt`?"),
        ("Exp(2)", "Exp", "did you mean `exp`?"),
        ("ln(2)", "ln", "is `log`"),
        ("dnorm(2)", "dnorm", "write the log density out"),
        ("factorial(2)", "factorial", "lgamma(x + 1)"),
        ("I(2)", "I", "the functions are exp, log, "),
        ("y ~ t", "~", "a formula is a log density"),
        ("1 + e", "e", "unknown name `e`"),
        ("π + 2 pi", "pi", "a product needs `*`"),
        ("1 + * 2", "*", "expected a number, a name or a bracket"),
        ("(1 + 2]", "]", "expected `)`"),
        ("pi² + 1", "²", "x^2"),
        ("2 * |3|", "|", "abs(x)"),
        ("2 + `mass", "`", "never closed"),
        ("1 + atan2(3)", "atan2(3)", "atan2(y, x)"),
        ("where(1, 2, 3)", "where(1, 2, 3)", "where(a < b, c, d)"),
        ("3 * (1 < 2)", "(1 < 2)", "belongs in `where`"),
        ("[1, 2][1 + 2]", "1 + 2", "this index is 3"),
        ("2 * 1e999", "1", "`1e999` is not a number"),
    ] {
        let message = try_constant(text).expect_err(text).to_string();
        assert!(message.contains(advice) && message.contains("--formula:1:"), "{message}");
        assert_eq!(underlined(&message), place, "{message}");
    }
}

#[test]
fn a_fault_in_a_file_has_its_line_and_column() {
    for (line, column, place, advice) in [
        ("log_density = x / scael", 19, "scael", "did you mean `scale`?"),
        ("log_density = scale(x)", 15, "scale", "scale*(…)"),
        ("log_densty = x", 1, "log_densty", "did you mean `log_density`?"),
        ("parm b", 1, "parm", "did you mean `param`?"),
        ("param b: postive", 10, "postive", "did you mean `positive`?"),
        ("param b: complex", 10, "complex", "the types are real, "),
    ] {
        for newline in ["\n", "\r\n"] {
            let message = refusal(&["# Größe", "param scale", line, ""].join(newline), 1);
            assert!(
                message.contains(advice) && message.contains(&format!("test.stein:3:{column}")),
                "{message}"
            );
            assert_eq!(underlined(&message), place, "{message}");
        }
    }
}

#[test]
fn an_unfinished_text_says_so() {
    for text in ["", "1 +", "exp(1", "[1, 2  \n"] {
        let message = try_constant(text).expect_err(text).to_string();
        assert!(message.contains("found the end of the text"), "{message}");
    }
}

#[test]
fn only_a_near_name_is_suggested() {
    let known = ["scale", "shape", "K", "eruptions"];
    for (name, expected) in [
        ("sacle", Some("scale")),
        ("k", Some("K")),
        ("erupton", Some("eruptions")),
        ("b", None),
        ("rate", None),
    ] {
        assert_eq!(nearest(name, known), expected, "{name}");
    }
    let apart =
        ["WAITING", "wating", "waitnig", "waitings", "wait"].map(|name| one_edit_apart(name, "waiting"));
    assert_eq!(apart, [true, true, true, true, false]);
}

#[test]
fn a_remedy_outside_the_text_is_left_for_the_caller_to_word() {
    for (text, remedy) in [
        ("log_density = y ~ t", Some(Remedy::ChooseColumns)),
        ("x: real[d]; log_density = -x^2", Some(Remedy::ChooseColumns)),
        ("log_density = dnorm(x)", Some(Remedy::BuiltinModel)),
        ("param dt; log_density = dt(x)", None),
    ] {
        let error = try_model(text, 2).unwrap_err();
        assert_eq!(error.remedy, remedy, "{text}");
        assert!(!error.finding.contains("--") && error.place.contains(text), "{error}");
        assert_eq!(error.to_string(), format!("{}\n{}", error.finding, error.place));
    }
    assert_eq!(try_model("param a", 1).unwrap_err().to_string(), "test.stein has no line `log_density = …`");
}
