//! Statements, parameter types and `natural` blocks.

use steinfit_expr::{Context, Definition, Formula, Program, Shape};

use crate::common::{assert_close, context, model, names, refusal};

const NORMAL: &str = "
param mean
param sd: positive
log_density = -((x - mean) / sd)^2 / 2
natural {
  param slope
  param precision
  log_density = slope * (x - centre) - precision * (x - centre)^2 / 2
  sd = 1 / sqrt(precision)
  mean = centre + slope / precision
}
const centre = median(x)";

fn declare(declaration: &str) -> Definition {
    model(&format!("x: real[d]\nparam {declaration}\nlog_density = sum(x)"), 2)
}

fn reports(model: &Definition, params: &[f64]) -> String {
    let show =
        |(name, node): &(String, _)| format!("{name}={}", model.graph.evaluate(&[*node], &[], params)[0]);
    model.reports.iter().map(show).collect::<Vec<_>>().join(" ")
}

#[test]
fn a_type_decides_which_elements_are_free() {
    for (kind, expected) in [
        ("real", "p"),
        ("point", "p[1] p[2]"),
        ("vector[d + 1]", "p[1] p[2] p[3]"),
        ("matrix[d, 2]", "p[1,1] p[1,2] p[2,1] p[2,2]"),
        ("matrix[2, 2] zero_diagonal", "p[1,2] p[2,1]"),
        ("symmetric[d]", "p[1,1] p[1,2] p[2,2]"),
        ("symmetric[3], zero_diagonal", "p[1,2] p[1,3] p[2,3]"),
        ("zero_trace symmetric[2]", "p[1,1] p[1,2]"),
    ] {
        let found: Vec<String> =
            declare(&format!("p: {kind}")).parameters.into_iter().map(|it| it.name).collect();
        assert_eq!(found.join(" "), expected, "{kind}");
    }
}

#[test]
fn the_other_elements_follow_from_the_free_ones() {
    let traceless = model("param K: symmetric[3] zero_trace\nreport last = K[3]\nlog_density = x", 1);
    assert_eq!(reports(&traceless, &[1.0, 2.0, 3.0, 4.0, 5.0]), "K[3,3]=-5 last[1]=3 last[2]=5 last[3]=-5");
    let aliases: Vec<_> = traceless.parameters.iter().map(|it| it.alias.as_deref()).collect();
    assert_eq!(aliases, [None, Some("K[2,1]"), Some("K[3,1]"), None, Some("K[3,2]")]);
    let hollow = model("param J: symmetric[2] zero_diagonal\nreport twice = 2 * J\nlog_density = x", 1);
    assert_eq!(reports(&hollow, &[3.0]), "twice[1,1]=0 twice[1,2]=6 twice[2,2]=0");
}

#[test]
fn bounds_hold_the_default_start() {
    const INF: f64 = f64::INFINITY;
    for (kind, expected) in [
        ("real", [-INF, 1.0, INF]),
        ("positive", [0.0, 1.0, INF]),
        ("above(d)", [2.0, 4.0, INF]),
        ("below(0)", [-INF, -1.0, 0.0]),
        ("between(0, 1)", [0.0, 0.5, 1.0]),
        ("vector[2] positive below(5)", [0.0, 1.0, 5.0]),
    ] {
        for parameter in declare(&format!("p: {kind}")).parameters {
            assert_eq!([parameter.lower, parameter.start, parameter.upper], expected, "{kind}");
        }
    }
}

#[test]
fn starting_values_may_summarise_the_data() {
    for (declaration, expected) in [
        ("p: vector[2] = 7", &[7.0, 7.0][..]),
        ("p: symmetric[2] = [[1, 2], [2, 3]]", &[1.0, 2.0, 3.0]),
        ("p: point = mean(x^2 * [1, 2])", &[100.0, 200.0]),
        ("p: vector[3] = [median(x[1]), sd(x[2]), sum(mad(x))]", &[20.0, 30.0, 80.0]),
    ] {
        let starts: Vec<f64> = declare(declaration).parameters.iter().map(|it| it.start).collect();
        assert_eq!(starts, expected, "{declaration}");
    }
}

#[test]
fn saved_constants_stand_in_for_the_data() {
    let text = "x: real[d]\nconst c = median(x) * [1, 2]\nparam a = sd(x[1])\nlog_density = a * dot(c, x)";
    let mut constants = model(text, 2).constants;
    assert_eq!(constants["c"], [20.0, 40.0]);
    let (program, columns) = (Program::parse(text, "saved").unwrap(), names(&["u", "v"]));
    let lower = |constants: &_| program.lower(&Context { constants, data: None, ..context(&columns) });
    constants.insert("c".into(), vec![3.0, 4.0]);
    let restored = lower(&constants).unwrap();
    assert_eq!(restored.graph.evaluate(&[restored.log_density], &[1.0, 10.0], &[2.0]), [86.0]);
    constants.insert("c".into(), vec![3.0]);
    assert!(lower(&constants).unwrap_err().to_string().contains("wrong size"));
}

#[test]
fn the_heading_names_the_variable_covariates_and_method() {
    let text = "y: sphere[2]\ncovariate t, `dose mg`\nmethod = ksd\nlog_density = y[2] * t + `dose mg`";
    let program = Program::parse(text, "test.stein").unwrap();
    assert_eq!(program.column_count(), Some(2));
    assert_eq!(program.covariates().collect::<Vec<_>>(), ["t", "dose mg"]);
    assert_eq!(program.domains(&["real", "sphere"]).unwrap(), [("sphere", Vec::new())]);
    assert_eq!(program.method(&["sm", "ksd"]).unwrap(), Some("ksd"));
    assert!(program.method(&["sm", "mle"]).unwrap_err().to_string().contains("the choices are: sm, mle"));
    let model = model(text, 2);
    assert_eq!(model.graph.evaluate(&[model.log_density], &[2.0, 3.0, 5.0, 7.0], &[]), [22.0]);
}

#[test]
fn a_statement_may_share_a_line_or_run_over_several() {
    for text in [
        "let u = 2; log_density = u * x - 1",
        "# Title\r\n\r\nlet u = 2 # two\r\nlog_density = u * x - 1\r\n",
        "let u = 2\rlog_density =\r  u *\r  x - 1",
        "log_density = 2 * x\n  # a remark\n  - 1",
        "log_density = sum([\n  2 * x,\n  -1\n])",
    ] {
        let model = model(text, 1);
        assert_eq!(model.graph.evaluate(&[model.log_density], &[5.0], &[]), [9.0], "{text}");
    }
}

#[test]
fn a_diffusion_from_outside_replaces_the_files_and_sees_its_names() {
    let text = "x: real[d]\nparam a\nlet z = a * x\nlog_density = sum(z)\ndiffusion = 1 + z";
    let (program, columns) = (Program::parse(text, "test.stein").unwrap(), names(&["u", "v"]));
    let outside = Formula::parse("[[z[1], v], [d, a]]", "--diffusion").unwrap();
    for (diffusion, shape, expected) in [
        (None, Shape::Vector(2), &[16.0, 22.0][..]),
        (Some(&outside), Shape::Matrix(2, 2), &[15.0, 7.0, 2.0, 3.0]),
    ] {
        let model = program.lower(&Context { diffusion, ..context(&columns) }).unwrap();
        let diffusion = model.diffusion.unwrap();
        assert_eq!(diffusion.shape, shape);
        assert_eq!(model.graph.evaluate(&diffusion.nodes, &[5.0, 7.0], &[3.0]), expected);
    }
}

#[test]
fn a_natural_block_has_its_own_parameters_and_maps_back_in_declared_order() {
    let Definition { graph, parameters, natural, .. } = model(NORMAL, 1);
    let natural = natural.unwrap();
    assert_eq!((parameters.len(), natural.count), (2, 2));
    assert_close(&graph.evaluate(&natural.declared, &[], &[2.0, 4.0]), &[20.5, 0.5], "the map back");
    assert_close(&graph.evaluate(&[natural.log_density], &[23.0], &[2.0, 4.0]), &[-12.0], "the density");
}

#[test]
fn faulty_natural_blocks_are_refused() {
    for (from, to, complaint) in [
        ("sd = 1 / sqrt(precision)", "", "needs `sd = …`"),
        ("log_density = slope", "let unused = slope", "needs `log_density = …`"),
        ("1 / sqrt(precision)", "mean", "unknown name `mean`"),
        ("1 / sqrt(precision)", "x", "from row to row"),
        ("1 / sqrt(precision)", "[1, 2]", "`sd` is a scalar, but is given a vector"),
        ("sd = 1 /", "scale = 1 /", "`scale` is not a parameter"),
        ("sd = 1 /", "sd = 2; sd = 1 /", "`sd` is stated twice"),
        ("sd = 1 /", "report v = 1 /", "`report` belongs outside"),
        ("const centre", "natural {}\nconst centre", "one `natural` block at most"),
    ] {
        let message = refusal(&NORMAL.replace(from, to), 1);
        assert!(message.contains(complaint), "{message}");
    }
}

#[test]
fn faulty_statements_are_refused() {
    for (statements, complaint) in [
        ("param a; let a = 1", "`a` is already defined"),
        ("param x", "`x` is already defined"),
        ("x: real[x]", "the count needs a name of its own"),
        ("x: real; a: positive", "a parameter needs `param`"),
        ("log_density = 1", "stated twice"),
        ("z = x", "needs `let`"),
        ("let z = mean(x)", "only in a model file's `const` or starting value"),
        ("param a; const c = mean(a * x)", "cannot mention a parameter"),
        ("const c = x", "numbers, constants and summaries"),
        ("const c = log(0)", "not a finite number"),
        ("report r = x", "from row to row"),
        ("param v: vector[2] = [1, 2, 3]", "`v` is a vector of length 2, but this is a vector of length 3"),
        ("param v: vector", "vector[length]"),
        ("param v: vector[0]", "whole number from 1"),
        ("param v: vector[2] zero_diagonal", "only a square matrix"),
        ("param v: symmetric[2] vector[3]", "one shape"),
        ("param v: symmetric[2] matrix[3, 2]", "one shape"),
        ("param K: symmetric[2] zero_trace positive", "cannot be bounded"),
        ("param a: between(1, 1)", "less than the upper bound"),
        ("param a; param b: above(a)", "single fixed number"),
    ] {
        let message = refusal(&format!("{statements}\nlog_density = x"), 1);
        assert!(message.contains(complaint), "{message}");
    }
    assert!(refusal("param a", 1).contains("no line `log_density = …`"));
    assert!(refusal("x: real[d]\nlog_density = -x^2", 2).contains("add up with sum"));
}

#[test]
fn a_stated_start_is_told_from_the_default() {
    let parameters = model("param a = 1; param b; log_density = x", 1).parameters;
    assert_eq!([parameters[0].has_start, parameters[1].has_start], [true, false]);
}

#[test]
fn a_function_does_not_reserve_its_name() {
    let model = model("covariate erfc\nparam det\nlet atan = det * erfc\nlog_density = atan + det(x)", 1);
    assert_eq!(model.graph.evaluate(&[model.log_density], &[1.0, 2.0], &[3.0]), [7.0]);
}

#[test]
fn the_order_of_log_bessel_i_may_change_with_rows_but_not_with_parameters() {
    assert!(refusal("param a\nlog_density = log_bessel_i(a, x)", 1).contains("cannot mention a parameter"));
    let model = model("param a\nlog_density = log_bessel_i(x, a)", 1);
    let at = |order, z| model.graph.evaluate(&[model.log_density], &[order], &[z])[0];
    assert_close(&[at(0.0, 0.0), at(1.0, 2.0).exp()], &[0.0, 1.590636854637329], "I");
}
