//! Stein operators, as recipes for features ξⱼ whose mean is zero under the model, whatever the function φ.
//!
//! | domain | ξⱼ |
//! |---|---|
//! | continuous | uⱼ·φ + tⱼ·∇φ |
//! | spins | σ(Δⱼ)·(φ(flipⱼ x) − φ(x)) |
//! | counts | σ(Δⱼ⁺)·φ(x) − σ(Δⱼ⁻)·φ(x − eⱼ) |
//!
//! The last two follow from detailed balance: q(x)·σ(Δ) is the same from either end of a move.

use std::ops::Range;

use serde::{Deserialize, Serialize};
use steinfit_expr::{Graph, Node, Tape, Unary};

use super::features::Symbolic;
use crate::base::Result;
use crate::domain::{Domain, Neighbour};
use crate::estimator::{Derivatives, Diffusion};
use crate::kernel::Element;
use crate::model::Form;

/// The coordinates of a point, and the terms there with the j that each adds to.
type Place = (Vec<Node>, Vec<(usize, Symbolic)>);

/// An operator as expressions, which can be cut down before it is compiled.
#[derive(Clone)]
pub(crate) struct Operator {
    /// The first is at the row itself.
    places: Vec<Place>,
    /// The coordinates after these are covariates.
    axes: usize,
    unknowns: usize,
}

/// A point at which φ is evaluated. Its tapes store the coordinates, a column of ones, and then the terms.
#[derive(Clone, Serialize, Deserialize)]
pub(super) struct Site {
    pub values: Tape,
    pub with_slopes: Tape,
    pub ones: usize,
    pub terms: Vec<Term>,
}

#[derive(Clone, Serialize, Deserialize)]
pub(super) struct Term {
    pub component: usize,
    pub element: Element,
    /// The columns of the derivatives of its value, and their unknowns. No tangent depends on θ.
    pub slopes: Range<usize>,
    pub unknowns: Vec<usize>,
}

impl Operator {
    pub fn new(form: &mut Form, diffusion: &Diffusion, coordinates: &[Node]) -> Self {
        let (axes, unknowns) = (form.domain.embedded_dimension(form.dimension), form.unknowns.len());
        let mut places = vec![(coordinates.to_vec(), Vec::new())];
        if !form.domain.is_discrete() {
            let terms = Symbolic::stein(form, diffusion, &coordinates[..axes]).into_iter().enumerate();
            places[0].1.extend(terms.filter(|it| !form.domain.axis(it.0).is_discrete()));
        }
        let neighbours =
            if form.domain.parts().iter().any(Domain::is_discrete) { form.neighbours() } else { Vec::new() };
        let graph = &mut form.graph;
        for moves in neighbours.chunk_by(|a, b| a.change.input == b.change.input) {
            let (component, is_binary) = (moves[0].change.input, moves.len() == 1);
            let mut rate = |neighbour: &Neighbour, sign: f64| {
                let rise = neighbour.rise(graph);
                let chance = graph.unary(Unary::Sigmoid, rise);
                let rate = graph.mul(neighbour.exists, chance);
                Symbolic { value: graph.scale(sign, rate), tangent: Vec::new() }
            };
            let (sign, away) = (if is_binary { -1.0 } else { 1.0 }, &moves[moves.len() - 1]);
            let (here, there) = (rate(&moves[0], sign), rate(away, -sign));
            let mut moved: Vec<Node> = (0..=component).map(|input| graph.input(input)).collect();
            moved[component] = away.change.to;
            places[0].1.push((component, here));
            places.push((graph.substitute_inputs(coordinates, &moved), vec![(component, there)]));
        }
        places[0].1.sort_by_key(|it| it.0);
        Self { places, axes, unknowns }
    }

    /// φ itself, whose mean is not zero.
    pub fn identity(coordinates: &[Node], axes: usize) -> Self {
        let terms = vec![(0, Symbolic { value: Node::ONE, tangent: Vec::new() })];
        Self { places: vec![(coordinates.to_vec(), terms)], axes, unknowns: 0 }
    }

    pub fn components(&self) -> usize {
        self.places[0].1.len()
    }

    /// One component alone, for functions φ of these axes and the covariates.
    pub fn restricted(&self, component: usize, axes: Range<usize>) -> Self {
        let restrict = |(coordinates, terms): &Place| {
            let Symbolic { value, tangent } = &terms.iter().find(|(own, _)| *own == component)?.1;
            let kept = tangent.iter().filter(|(axis, _)| axes.contains(axis));
            let tangent = kept.map(|(axis, entry)| (axis - axes.start, *entry));
            let coordinates = [&coordinates[axes.clone()], &coordinates[self.axes..]].concat();
            Some((coordinates, vec![(0, Symbolic { value: *value, tangent: tangent.collect() })]))
        };
        Self {
            places: self.places.iter().filter_map(restrict).collect(),
            axes: axes.len(),
            unknowns: self.unknowns,
        }
    }

    /// The tape of the row's own coordinates, and the sites.
    pub(super) fn compile(&self, graph: &mut Graph, derivatives: &Derivatives) -> Result<(Tape, Vec<Site>)> {
        let mut sites = Vec::new();
        for (coordinates, symbols) in &self.places {
            let mut stores = [coordinates, &[Node::ONE][..]].concat();
            let mut store = |node: Node| {
                stores.push(node);
                stores.len() - 1
            };
            let element = |(_, it): &(usize, Symbolic)| Element {
                value: store(it.value),
                tangent: it.tangent.iter().map(|(axis, entry)| (*axis, store(*entry))).collect(),
            };
            let elements: Vec<Element> = symbols.iter().map(element).collect();
            let (values, mut terms) = (Tape::compile(graph, &[], &stores), Vec::new());
            for ((component, symbolic), element) in symbols.iter().zip(elements) {
                let (unknowns, slopes): (Vec<usize>, Vec<Node>) =
                    derivatives.gradient(graph, symbolic.value, self.unknowns).into_iter().unzip();
                terms.push(Term {
                    component: *component,
                    element,
                    slopes: stores.len()..stores.len() + slopes.len(),
                    unknowns,
                });
                stores.extend(slopes);
            }
            graph.check_size()?;
            sites.push(Site {
                values,
                with_slopes: Tape::compile(graph, &[], &stores),
                ones: coordinates.len(),
                terms,
            });
        }
        Ok((Tape::compile(graph, &[], &self.places[0].0), sites))
    }
}
