//! A graph's normalising constant: a closed form for the Gaussian, and otherwise by particles.

use std::f64::consts::TAU;

use steinfit_expr::{Node, Unary};

use super::density::{Density, refit};
use super::{Graph, GraphModel};
use crate::base::linalg::{Factor, dot};
use crate::base::{Result, Stream, spawn};
use crate::data::{Columns, transposed};
use crate::model::{Form, given};
use crate::normalize::particles::{Charted, log_mass_near};
use crate::normalize::{Normalizer, UNKNOWN_EXTENT};

/// The graph's own chains show the particles where to start.
const DRAWS: usize = 2048;

impl Graph {
    /// `density` is the graph's own, about its origin if it has one.
    pub(super) fn log_mass(&self, density: &Density) -> Result<f64> {
        let no_density = |fault: &str| failure!(NotADensity, "the graph is {fault}. {}", refit());
        if let Some(fault) = self.density()?.fault(self.columns()) {
            return Err(no_density(&fault));
        } else if density.model == GraphModel::Gaussian {
            let factor = Factor::new(&density.precision()).expect("the graph is a density");
            let (eta, root): (Vec<f64>, _) = (density.own.iter().map(|own| own[0]).collect(), factor.root());
            let log_volume: f64 = (0..eta.len()).map(|node| 0.5 * TAU.ln() - root[(node, node)].ln()).sum();
            return Ok(log_volume + 0.5 * dot(&eta, &factor.solve(&eta)));
        }
        let form = self.form(density);
        let found = match Normalizer::new(&form.domain, &vec![UNKNOWN_EXTENT; form.dimension]) {
            Some(normalizer) => {
                let tape = steinfit_expr::Tape::compile(&form.graph, &[], &[form.log_density]);
                normalizer.search(&given(tape.bind(&[]), &[]), 1 << 14, &[]).map(|it| it.log_mass)
            }
            None => {
                let draws: Columns = self.draw(DRAWS, 0)?.0;
                let (points, mut random) =
                    (transposed(&draws), spawn(&mut Stream::Particles.generator(0, 1)));
                let charted = Charted::new(&form, 0, &points)?;
                log_mass_near(&charted.bind(&[], &[]), &charted.lift(&points, &mut random))?
            }
        };
        found.ok_or_else(|| no_density("not a density: its mass is infinite"))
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
                GraphModel::Gaussian | GraphModel::TruncatedGaussian => [(a, t), (-0.5 * b, graph.square(t))],
                GraphModel::SquareRoot => [(2.0 * a, t), (-b, x)],
                GraphModel::Gamma => [(a, graph.unary(Unary::Log, x)), (-b, x)],
                GraphModel::Torus | GraphModel::Ising => [(a, t), (b, u)],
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
