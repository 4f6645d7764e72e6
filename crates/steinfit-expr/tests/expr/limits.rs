//! What is within a limit works on a test thread's small stack, and what is past it is refused.

use steinfit_expr::{
    Definition, Graph, MAX_NESTING, MAX_OPERATIONS, MAX_PARAMETERS, MAX_SOURCE_BYTES, Node, Program, Tape,
    Wrt,
};

use crate::common::{constant, derivative, model, refusal, scalar_model, try_constant};

#[test]
fn nesting() {
    for (open, close) in
        [("(", ")"), ("abs(", ")"), ("+", ""), ("1^", ""), ("[1][", "]"), ("where(0<1,", ",0)")]
    {
        let nested = |depth: usize| format!("{}1{}", open.repeat(depth), close.repeat(depth));
        assert_eq!(constant(&nested(MAX_NESTING)).1, [1.0], "{open}");
        for depth in [MAX_NESTING + 1, 50_000] {
            let message = try_constant(&nested(depth)).expect_err(open).to_string();
            assert!(message.contains("nested more than 100 deep"), "{message:.300}");
            assert!(message.len() < 1000, "the message quotes {} bytes", message.len());
        }
    }
    assert!(try_constant(&format!("[1]{}", "[1]".repeat(50_000))).is_err());
    assert!(refusal(&"natural {\n".repeat(50_000), 1).contains("expected `=`"));
}

fn value_and_slope(Definition { mut graph, log_density, .. }: Definition, x: f64) -> Vec<f64> {
    let slope = derivative(&mut graph, log_density, &Wrt::Inputs(0..1));
    Tape::compile(&graph, &[], &[log_density, slope]).bind(&[1.0]).columns(&[&[x]], 1)
}

#[test]
fn a_long_chain_is_not_nesting() {
    assert_eq!(value_and_slope(scalar_model(&format!("x{}", "+x".repeat(99_999))), 2.0), [2e5, 1e5]);
    assert_eq!(value_and_slope(scalar_model(&format!("x{}", "*a".repeat(99_999))), 2.0), [2.0, 1.0]);
    let steps: String = (0..30_000).map(|k| format!("let z{} = abs(z{k}) + 1\n", k + 1)).collect();
    let chained = model(&format!("let z0 = x\n{steps}log_density = z30000"), 1);
    assert_eq!(value_and_slope(chained, -2.0), [30_002.0, -1.0]);
}

#[test]
fn length_of_the_text() {
    let longest = format!("{}1", " ".repeat(MAX_SOURCE_BYTES - 1));
    assert_eq!(constant(&longest).1, [1.0]);
    assert!(try_constant(&(longest + " ")).unwrap_err().to_string().contains("longer than the limit"));
}

#[test]
fn length_of_a_name() {
    let declared = |length| format!("param {}: vector[3]\nlog_density = x", "a".repeat(length));
    assert_eq!(model(&declared(4096), 1).parameters.len(), 3);
    assert!(refusal(&declared(4097), 1).contains("limit of 4096 bytes"));
}

#[test]
fn count_of_parameters() {
    let most = format!("param v: vector[{MAX_PARAMETERS}]\nlog_density = x\n");
    assert_eq!(model(&most, 1).parameters.len(), MAX_PARAMETERS);
    assert!(refusal(&format!("{most}param one_more"), 1).contains("limit of 12000 parameters"));
    assert!(refusal(&format!("{most}report r = v\nreport s = 1"), 1).contains("limit of 12000 reported"));
    for kind in ["symmetric[155]", "matrix[12000, 12000]", "vector[1e18]"] {
        assert!(refusal(&format!("param p: {kind}\nlog_density = x"), 1).contains("12000"), "{kind}");
    }
}

#[test]
fn a_short_text_cannot_ask_for_too_many_operations() {
    for (size, formula) in [
        (12_000, "diag(v)"),
        (12_000, "matmul(v, transpose(v))"),
        (400, "inverse(diag(v) + x)"),
        (400, "matmul(diag(v) + x, diag(v) + x)"),
        (12_000, &format!("[{}]", "v,".repeat(1000))),
        (12_000, &format!("min(v{})", ",1".repeat(100_000))),
        (12_000, "norm(v)^(0*v + 2)"),
        (1000, "log_matern(diag(0*v) + 2, 1)"),
    ] {
        let message = refusal(&format!("param v: vector[{size}]\nlog_density = sum({formula})"), 1);
        assert!(message.contains("too large"), "{message}");
    }
}

#[test]
fn a_domain_with_many_numbers_is_read_at_once() {
    let program = Program::parse(&format!("x: interval({})", "7,".repeat(400_000)), "test.stein").unwrap();
    assert_eq!(program.domains(&["interval"]).unwrap()[0].1, [7.0].repeat(400_000));
}

#[test]
fn a_full_graph_stops_growing_and_says_so() {
    let mut graph = Graph::default();
    let x = graph.input(0);
    assert!(graph.check_size().is_ok() && graph.check_room(MAX_OPERATIONS).is_err());
    let last = (0..MAX_OPERATIONS).fold(Node::ONE, |node, _| graph.add(node, x));
    assert!(graph.check_size().unwrap_err().to_string().contains("too large"));
    assert!(graph.evaluate(&[last], &[1.0], &[])[0].is_nan());
}
