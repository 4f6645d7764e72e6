//! A graph's normalising constant: a closed form over its Gaussian columns, and a sum or particles over the rest.

use std::f64::consts::TAU;

use steinfit_expr::{Binary, Node, Unary};

use super::density::{Density, refit};
use super::{Graph, GraphModel};
use crate::base::linalg::{Factor, dot};
use crate::base::{Result, Stream, spawn};
use crate::data::{Columns, transposed};
use crate::domain::Domain;
use crate::model::{Form, given};
use crate::normalize::particles::{Charted, log_mass_near};
use crate::normalize::{Normalizer, UNKNOWN_EXTENT};

/// The graph's own chains show the particles where to start.
const DRAWS: usize = 2048;

impl Graph {
    /// `density` is the graph's own, about its origin if it has one.
    pub(super) fn log_mass(&self, density: &Density) -> Result<f64> {
        let no_density = |fault: &str| failure!(NotADensity, "the graph is {fault}. {}", refit());
        if let Some(fault) = self.fault(&self.density()?) {
            return Err(no_density(&fault));
        }
        let (form, closed) = match density.model {
            GraphModel::Gaussian | GraphModel::Ordinal | GraphModel::Mixed => {
                self.without_gaussians(density)?
            }
            _ => (Some(self.form(density)), 0.0),
        };
        let Some(form) = form else { return Ok(closed) };
        let found = match Normalizer::new(&form.domain, &vec![UNKNOWN_EXTENT; form.dimension]) {
            Some(normalizer) => {
                let tape = steinfit_expr::Tape::compile(&form.graph, &[], &[form.log_density]);
                normalizer.search(&given(tape.bind(&[]), &[]), 1 << 14, &[]).map(|it| it.log_mass)
            }
            None => {
                let mut draws: Columns = self.draw(DRAWS, 0)?.0;
                let mut is_kept = (0..draws.len())
                    .map(|it| !density.model.has_levels() || density.nodes.level_count(it) > 0);
                draws.retain(|_| is_kept.next() == Some(true));
                let (points, mut random) =
                    (transposed(&draws), spawn(&mut Stream::Particles.generator(0, 1)));
                let charted = Charted::new(&form, 0, &points)?;
                log_mass_near(&charted.bind(&[], &[]), &charted.lift(&points, &mut random))?
            }
        };
        found.map(|it| it + closed).ok_or_else(|| no_density("not a density: its mass is infinite"))
    }

    /// log q of any columns with levels, once the Gaussian ones are integrated out; and a constant that this leaves.
    fn without_gaussians(&self, density: &Density) -> Result<(Option<Form>, f64)> {
        let (gaussians, nodes, mut graph) =
            (density.continuous(), &density.nodes, steinfit_expr::Graph::default());
        let factor = (!gaussians.is_empty())
            .then(|| Factor::new(&density.precision()).expect("the graph is a density"));
        let log_volume =
            |root: faer::Mat<f64>| (0..root.nrows()).map(|k| 0.5 * TAU.ln() - root[(k, k)].ln()).sum::<f64>();
        let constant = factor.as_ref().map_or(0.0, |it| log_volume(it.root()));
        let columns: Vec<usize> = (0..nodes.spans.len()).filter(|it| nodes.level_count(*it) > 0).collect();
        if let Some(factor) = factor.as_ref().filter(|_| columns.is_empty()) {
            let eta: Vec<f64> = density.own.iter().map(|own| own[0]).collect();
            return Ok((None, constant + 0.5 * dot(&eta, &factor.solve(&eta))));
        }
        let (mut statistics, mut terms) = (vec![Node::ZERO; nodes.all.len()], Vec::new());
        for (input, column) in columns.iter().enumerate() {
            let x = graph.input(input);
            let is_inside = self.0.names.coding.domain.axis(*column).holds(&mut graph, x);
            terms.push(graph.unary(Unary::Log, is_inside));
            for (level, own) in
                density.logits(*column, &vec![[0.0; 2]; nodes.all.len()]).into_iter().enumerate()
            {
                let place = graph.constant(level as f64);
                let is_here = graph.binary(Binary::Equal, x, place);
                terms.push(graph.scale(own, is_here));
                for node in nodes.spans[*column].clone() {
                    let part = graph.scale(nodes.value(node, level as f64), is_here);
                    statistics[node] = graph.add(statistics[node], part);
                }
            }
        }
        let mut fields = Vec::new();
        for (node, neighbours) in density.neighbours.iter().enumerate() {
            let parts: Vec<Node> =
                neighbours.iter().map(|it| graph.scale(it.coupling[0][0], statistics[it.node])).collect();
            let field = graph.sum(&parts);
            let product = graph.mul(statistics[node], field);
            terms.push(graph.scale(0.5, product));
            fields.push(graph.shift(field, density.own[node][0]));
        }
        // With b = η + F, the Gaussians leave ½bᵀK⁻¹b.
        for column in factor.map(|it| it.inverse_root()).iter().flat_map(|it| it.col_iter()) {
            let parts: Vec<Node> =
                column.iter().zip(&gaussians).map(|(it, node)| graph.scale(*it, fields[*node])).collect();
            let whitened = graph.sum(&parts);
            let square = graph.square(whitened);
            terms.push(graph.scale(0.5, square));
        }
        let domain =
            Domain::product(columns.iter().map(|it| self.0.names.coding.domain.axis(*it).clone()).collect())?;
        let (log_density, dimension) = (graph.sum(&terms), columns.len());
        let (unknowns, log_normalizer, declared, is_natural) = Default::default();
        Ok((
            Some(Form {
                graph,
                domain,
                dimension,
                unknowns,
                log_density,
                log_normalizer,
                declared,
                is_natural,
            }),
            constant,
        ))
    }

    /// log q as a formula, with the same constant as [`Density::at`] has.
    fn form(&self, density: &Density) -> Form {
        let (mut graph, model, dimension) =
            (steinfit_expr::Graph::default(), density.model, density.own.len());
        let (mut statistics, mut terms) = (Vec::new(), Vec::new());
        for (node, [a, b]) in density.own.iter().copied().enumerate() {
            let x = graph.input(node);
            let x = graph.shift(x, -self.0.settings.origin.as_ref().map_or(0.0, |origin| origin[node]));
            let [t, u] = match model {
                GraphModel::SquareRoot | GraphModel::Gamma => [graph.sqrt(x), Node::ZERO],
                GraphModel::Torus => [Unary::Cos, Unary::Sin].map(|op| graph.unary(op, x)),
                _ => [x, Node::ZERO],
            };
            let own = match model {
                GraphModel::SquareRoot => [(2.0 * a, t), (-b, x)],
                GraphModel::Gamma => [(a, graph.unary(Unary::Log, x)), (-b, x)],
                GraphModel::Torus | GraphModel::Ising => [(a, t), (b, u)],
                _ => [(a, t), (-0.5 * b, graph.square(t))],
            };
            terms.extend(own.map(|(factor, it)| graph.scale(factor, it)));
            statistics.push([t, u]);
        }
        for (node, neighbours) in density.neighbours.iter().enumerate() {
            for k in 0..model.width() {
                let mut field = Vec::new();
                for other in neighbours.iter().filter(|it| it.node > node) {
                    field.extend(
                        (0..model.width())
                            .map(|l| graph.scale(other.coupling[k][l], statistics[other.node][l])),
                    );
                }
                let field = graph.sum(&field);
                terms.push(graph.mul(statistics[node][k], field));
            }
        }
        let (log_density, domain) = (graph.sum(&terms), self.0.names.coding.domain.clone());
        let (unknowns, log_normalizer, declared, is_natural) = Default::default();
        Form { graph, domain, dimension, unknowns, log_density, log_normalizer, declared, is_natural }
    }
}
