//! Runs through a program's statements in order.

use super::expression::{Expander, Scope};
use super::parameter::{Type, too_many_parameters};
use super::{Array, Constants, Context, Definite, Definition, Natural, Parameter, Shape};
use crate::error::{Error, Remedy, Span, suggestion};
use crate::syntax::{Expr, Name, Qualifier, Statement, Width};
use crate::{Graph, MAX_NORMALIZER_OPERATIONS, MAX_PARAMETERS, Node, Program, Wrt};

/// The top level of a program, or its `natural` block.
#[derive(Default)]
struct Block {
    scope: Scope,
    parameters: Vec<Parameter>,
    definite: Vec<Definite>,
    declarations: Vec<Declaration>,
    log_density: Option<Node>,
}

struct Declaration {
    name: String,
    shape: Shape,
    /// Where its scalar parameters lie in the array.
    positions: Vec<usize>,
}

struct Lowering<'a> {
    program: &'a Program,
    context: &'a Context<'a>,
    graph: Graph,
    block: Block,
    reports: Vec<(String, Node)>,
    diffusion: Option<Array>,
    constants: Constants,
}

pub(super) fn lower(program: &Program, context: &Context) -> Result<Definition, Error> {
    let (graph, block, constants) = (Graph::default(), Block::default(), Constants::new());
    let mut lowering =
        Lowering { program, context, graph, block, reports: Vec::new(), diffusion: None, constants };
    lowering.define_data()?;
    let (mut natural, mut normalizer) = (None, None);
    for statement in &program.statements {
        match statement {
            Statement::Natural(span, _) if natural.is_some() => {
                return Err(program.source.error(span, "a model has one `natural` block at most"));
            }
            Statement::Natural(span, statements) => natural = Some((span, statements)),
            Statement::Assign(name, expr) if name.text == "log_normalizer" => {
                if normalizer.replace(expr).is_some() {
                    return Err(program.source.error(&name.span, "`log_normalizer` is stated twice"));
                }
            }
            _ => lowering.statement(statement)?,
        }
    }
    let Some(log_density) = lowering.block.log_density else {
        return Err(Error::new(format!("{} has no line `log_density = …`", program.source.origin)));
    };
    let natural = natural.map(|(span, statements)| lowering.natural(span, statements)).transpose()?;
    let log_normalizer = normalizer.map_or(Ok(None), |expr| lowering.normalizer(expr, log_density))?;
    if let Some(formula) = context.diffusion {
        lowering.define_columns();
        let (graph, scope) = (&mut lowering.graph, &lowering.block.scope);
        lowering.diffusion =
            Some(Expander { graph, scope, source: &formula.source, data: None }.expand(&formula.expr)?);
    }
    let Lowering { graph, block, reports, diffusion, constants, .. } = lowering;
    graph.check_size()?;
    Ok(Definition {
        graph,
        parameters: block.parameters,
        definite: block.definite,
        log_density,
        log_normalizer,
        reports,
        diffusion,
        natural,
        constants,
    })
}

impl Lowering<'_> {
    fn error(&self, span: &Span, message: impl AsRef<str>) -> Error {
        self.program.source.error(span, message)
    }

    fn expander(&mut self, summaries_allowed: bool) -> Expander<'_> {
        let data = self.context.data.filter(|_| summaries_allowed);
        Expander { graph: &mut self.graph, scope: &self.block.scope, source: &self.program.source, data }
    }

    fn point_shape(&self) -> Shape {
        match self.context.columns.len() {
            1 => Shape::Scalar,
            count => Shape::Vector(count),
        }
    }

    fn define_data(&mut self) -> Result<(), Error> {
        let (program, dimension) = (self.program, self.context.columns.len());
        let nodes = (0..dimension).map(|index| self.graph.input(index)).collect();
        let shape = match &program.width {
            None => {
                self.define_columns();
                self.point_shape()
            }
            Some(Width::Scalar) => self.point_shape(),
            Some(Width::Exactly(_)) => Shape::Vector(dimension),
            Some(Width::Any(name)) => {
                self.block.scope.insert(name.clone(), Array::scalar(self.graph.constant(dimension as f64)));
                Shape::Vector(dimension)
            }
        };
        self.block.scope.entry(program.variable.clone()).or_insert(Array { shape, nodes });
        for (index, name) in (dimension..).zip(&program.covariates) {
            let input = self.graph.input(index);
            self.define(name, Array::scalar(input))?;
        }
        Ok(())
    }

    fn define_columns(&mut self) {
        for (index, name) in self.context.columns.iter().chain(self.context.covariates).enumerate() {
            self.block.scope.entry(name.clone()).or_insert(Array::scalar(self.graph.input(index)));
        }
    }

    fn define(&mut self, name: &Name, value: Array) -> Result<(), Error> {
        match self.block.scope.insert(name.text.clone(), value) {
            Some(_) => Err(self.error(&name.span, format!("`{}` is already defined", name.text))),
            None => Ok(()),
        }
    }

    fn statement(&mut self, statement: &Statement) -> Result<(), Error> {
        match statement {
            Statement::Param { name, qualifiers, start } => self.parameter(name, qualifiers, start.as_ref()),
            Statement::Const(name, expr) => self.constant(name, expr),
            Statement::Let(name, expr) => {
                let value = self.expander(false).expand(expr)?;
                self.define(name, value)
            }
            Statement::Report(name, expr) => self.report(name, expr),
            Statement::Assign(name, expr) => self.assign(name, expr),
            Statement::Natural(span, _) => Err(self.error(span, "a `natural` block cannot stand here")),
        }
    }

    fn assign(&mut self, name: &Name, expr: &Expr) -> Result<(), Error> {
        let value = self.expander(false).expand(expr)?;
        let repeated = match (name.text.as_str(), &value.nodes[..]) {
            ("log_density", [node]) => self.block.log_density.replace(*node).is_some(),
            ("log_density", _) => {
                let (shape, columns) = (value.shape, self.context.columns.join(", "));
                let message = format!(
                    "the log density must be one number, but this is {shape}. The modelled columns are \
                     {columns}: add up with sum(…), or model fewer of them"
                );
                return Err(self.error(&expr.span, message).with_remedy(Some(Remedy::ChooseColumns)));
            }
            ("diffusion", _) => self.diffusion.replace(value).is_some(),
            (other, _) => {
                let hint = suggestion(other, ["log_density", "log_normalizer", "diffusion"]);
                return Err(
                    self.error(&name.span, format!("a new name needs `let`, `const` or `param`{hint}"))
                );
            }
        };
        if repeated {
            Err(self.error(&name.span, format!("`{}` is stated twice", name.text)))
        } else {
            Ok(())
        }
    }

    /// Expanded after the rest of the model, so that it takes no room from it.
    fn normalizer(&mut self, expr: &Expr, log_density: Node) -> Result<Option<Node>, Error> {
        let (scope, source) = (&self.block.scope, &self.program.source);
        let expand = |graph: &mut Graph| Expander { graph, scope, source, data: None }.expand(expr);
        let Some(value) = self.graph.within_budget(MAX_NORMALIZER_OPERATIONS, expand)? else {
            return Ok(None);
        };
        let [node] = value.nodes[..] else {
            return Err(self.error(
                &expr.span,
                format!("`log_normalizer` must be one number, but this is {}", value.shape),
            ));
        };
        let columns = self.context.columns;
        if let Some(index) = self.graph.mentioned(&[node], &Wrt::Inputs(0..columns.len())).first() {
            let message = format!(
                "`log_normalizer` cannot depend on the modelled column `{}`; a term that \
                 does belongs in `log_density`",
                columns[*index]
            );
            return Err(self.error(&expr.span, message));
        }
        let parameters = &self.block.parameters;
        let [here, in_density] =
            [node, log_density].map(|it| self.graph.mentioned(&[it], &Wrt::Params(0..parameters.len())));
        if let Some(index) = here.iter().find(|index| in_density.binary_search(index).is_err()) {
            let message =
                format!("`{}` is in `log_normalizer`, but not in `log_density`", parameters[*index].name);
            return Err(self.error(&expr.span, message));
        }
        Ok(Some(node))
    }

    /// The elements of an expression that may summarise the data, but must come to plain numbers.
    fn numbers(&mut self, expr: &Expr) -> Result<(Shape, Vec<f64>), Error> {
        let array = self.expander(true).expand(expr)?;
        match array.nodes.iter().map(|node| self.graph.as_constant(*node)).collect() {
            Some(values) => Ok((array.shape, values)),
            None => Err(self
                .error(&expr.span, "this can use numbers, constants and summaries such as median(x) only")),
        }
    }

    fn constant(&mut self, name: &Name, expr: &Expr) -> Result<(), Error> {
        let (shape, values) = match self.context.constants.get(&name.text) {
            Some(saved) => {
                let shape = Expander { data: Some(&ShapesOnly), ..self.expander(false) }.expand(expr)?.shape;
                if shape.size() != saved.len() {
                    return Err(self.error(&name.span, "the saved value of this constant has the wrong size"));
                }
                (shape, saved.clone())
            }
            None => self.numbers(expr)?,
        };
        if !values.iter().all(|value| value.is_finite()) {
            return Err(self.error(&expr.span, "this constant is not a finite number"));
        }
        let nodes = values.iter().map(|value| self.graph.constant(*value)).collect();
        self.constants.insert(name.text.clone(), values);
        self.define(name, Array { shape, nodes })
    }

    fn parameter(
        &mut self,
        name: &Name,
        qualifiers: &[Qualifier],
        start: Option<&Expr>,
    ) -> Result<(), Error> {
        let point = self.point_shape();
        let kind = Type::read(&mut self.expander(false), qualifiers, point)?;
        let mut values = None;
        if let Some(expr) = start.filter(|_| self.context.data.is_some()) {
            let (shape, numbers) = self.numbers(expr)?;
            if shape.size() != 1 && shape != kind.shape {
                let message = format!("`{}` is {}, but this is {shape}", name.text, kind.shape);
                return Err(self.error(&expr.span, message));
            }
            values = Some(numbers);
        }
        let declared = kind.declare(
            &mut self.graph,
            &name.text,
            self.block.parameters.len(),
            values.as_deref(),
            start.is_some(),
            self.context.angle_unit,
        );
        if kind.is_definite {
            let first = self.block.parameters.len();
            let definite = Definite::new(&mut self.graph, &name.text, first, &declared.array);
            self.block.definite.push(definite.map_err(|fault| self.error(&name.span, fault))?);
        }
        let (positions, parameters): (Vec<usize>, Vec<Parameter>) = declared.elements.into_iter().unzip();
        self.block.parameters.extend(parameters);
        if self.block.parameters.len() > MAX_PARAMETERS {
            return Err(self.error(&name.span, too_many_parameters()));
        }
        self.block.declarations.push(Declaration { name: name.text.clone(), shape: kind.shape, positions });
        self.reports.extend(declared.implied);
        self.define(name, declared.array)
    }

    fn report(&mut self, name: &Name, expr: &Expr) -> Result<(), Error> {
        let value = self.expander(false).expand(expr)?;
        if value.nodes.iter().any(|node| self.graph.varies_with_rows(*node)) {
            return Err(self.error(&expr.span, "a reported quantity cannot change from row to row"));
        }
        let (symmetric, (_, columns)) = (value.is_symmetric(), value.shape.as_matrix());
        let shown =
            value.nodes.iter().enumerate().filter(|(at, _)| !symmetric || at / columns <= at % columns);
        self.reports.extend(shown.map(|(at, node)| (value.shape.element_name(&name.text, at), *node)));
        if self.reports.len() > MAX_PARAMETERS {
            return Err(
                self.error(&name.span, format!("this passes the limit of {MAX_PARAMETERS} reported numbers"))
            );
        }
        self.define(name, value)
    }

    /// The block sees the data and the constants, but not the declared parameters: it defines those.
    fn natural(&mut self, span: &Span, statements: &[Statement]) -> Result<Natural, Error> {
        let mut scope = self.block.scope.clone();
        scope.retain(|_, array| !array.nodes.iter().any(|node| self.graph.varies_with_params(*node)));
        let outer = std::mem::replace(&mut self.block, Block { scope, ..Block::default() });
        let outer_reports = std::mem::take(&mut self.reports);
        let mut maps = Scope::default();
        for statement in statements {
            match statement {
                Statement::Assign(name, expr) if name.text != "log_density" => {
                    if maps.insert(name.text.clone(), self.map_back(name, expr, &outer)?).is_some() {
                        return Err(self.error(&name.span, format!("`{}` is stated twice", name.text)));
                    }
                }
                Statement::Report(name, _) => {
                    return Err(self.error(&name.span, "`report` belongs outside this block"));
                }
                _ => self.statement(statement)?,
            }
        }
        let inner = std::mem::replace(&mut self.block, outer);
        self.reports = outer_reports;
        let mut declared = Vec::new();
        for Declaration { name, positions, .. } in &self.block.declarations {
            let map =
                maps.get(name).ok_or_else(|| self.error(span, format!("this block needs `{name} = …`")))?;
            declared.extend(positions.iter().map(|position| map.nodes[*position]));
        }
        for (node, _) in declared.iter_mut().zip(&self.block.parameters).filter(|(_, it)| it.is_angle) {
            *node = self.graph.scale(self.context.angle_unit.recip(), *node);
        }
        let log_density =
            inner.log_density.ok_or_else(|| self.error(span, "this block needs `log_density = …`"))?;
        Ok(Natural { count: inner.parameters.len(), log_density, declared })
    }

    fn map_back(&mut self, name: &Name, expr: &Expr, outer: &Block) -> Result<Array, Error> {
        let value = self.expander(false).expand(expr)?;
        let fault = match outer.declarations.iter().find(|declaration| declaration.name == name.text) {
            None => format!("`{}` is not a parameter of the model", name.text),
            Some(declared) if declared.shape.as_matrix() != value.shape.as_matrix() => {
                format!("`{}` is {}, but is given {}", name.text, declared.shape, value.shape)
            }
            Some(_) if value.nodes.iter().any(|node| self.graph.varies_with_rows(*node)) => {
                "a parameter cannot change from row to row".into()
            }
            Some(_) => return Ok(value),
        };
        Err(self.error(&name.span, fault))
    }
}

/// Stands in for the data where only the shape of a summary matters.
struct ShapesOnly;

impl super::Summarize for ShapesOnly {
    fn summarize(&self, _: super::Summary, _: &Graph, values: &[Node]) -> Result<Vec<f64>, String> {
        Ok(vec![1.0; values.len()])
    }
}
