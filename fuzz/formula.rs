//! Text as a model file and as a formula, through lowering, differentiation and evaluation.

#![no_main]

use steinfit_expr::{
    Constants, Context, Definition, Formula, Graph, Move, Node, Program, Summarize, Summary, Tape, Wrt,
};

const VALUES: [f64; 5] = [0.5, 0.0, -3.0, 1e300, 1e-300];

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let text = String::from_utf8_lossy(bytes);
    if let Ok(program) = Program::parse(&text, "model") {
        let _ = (program.domains(&["real", "interval"]), program.method(&["sm"]));
        lower(&program, None);
    }
    if let Ok(formula) = Formula::parse(&text, "formula") {
        let _ = formula.constant();
        let mut parameters = formula.mentions();
        parameters.retain(|it| !["x", "u", "v"].contains(&it.name.as_str()));
        lower(&Program::from_formula(&formula, &parameters), Some(&formula));
    }
});

struct OneRow(Vec<f64>);

impl Summarize for OneRow {
    fn summarize(&self, _: Summary, graph: &Graph, values: &[Node]) -> Result<Vec<f64>, String> {
        Ok(graph.evaluate(values, &self.0, &[]))
    }
}

fn lower(program: &Program, diffusion: Option<&Formula>) {
    let covariates: &Vec<String> = &program.covariates().map(Into::into).collect();
    let names = ["u", "v", "w"].map(String::from);
    let Some(columns) = names.get(..program.column_count().unwrap_or(2)) else { return };
    let (row, constants) = (OneRow(vec![0.5; columns.len() + covariates.len()]), &Constants::new());
    let context = Context { columns, covariates, diffusion, angle_unit: 1.0, constants, data: Some(&row) };
    if let Ok(definition) = program.lower(&context) {
        differentiate(definition, &row.0);
    }
}

fn differentiate(Definition { mut graph, log_density, parameters, reports, .. }: Definition, row: &[f64]) {
    let starts: Vec<f64> = parameters.iter().map(|it| it.start).collect();
    let (by_x, by_theta) = (Wrt::Inputs(0..row.len()), Wrt::Params(0..starts.len()));
    let mut nodes = vec![log_density];
    // The fourth order is what a Newton step on a Laplacian needs.
    for wrt in [&by_x, &by_x, &by_theta, &by_theta] {
        let gradient = graph.gradient(nodes[nodes.len() - 1], wrt);
        nodes.extend(gradient.first().map(|(_, slope)| *slope));
    }
    let input = graph.input(0);
    let step = Move { input: 0, to: graph.shift(input, 1.0), step: Node::ONE };
    nodes.extend(graph.difference_quotients(log_density, &[step]));
    nodes.extend(graph.switches(log_density));
    graph.jacobian_at(&reports.iter().map(|(_, node)| *node).collect::<Vec<_>>(), &starts);
    if graph.check_size().is_ok() {
        let tape = Tape::compile(&graph, &nodes, &nodes);
        let stored = tape.bind(&starts).columns(&vec![&VALUES[..]; row.len()], VALUES.len());
        assert_eq!(stored.len(), graph.evaluate(&nodes, row, &starts).len() * VALUES.len());
    }
}
