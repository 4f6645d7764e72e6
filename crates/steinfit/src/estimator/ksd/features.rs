//! Each row's Stein features ξⱼ = uⱼ·k(z,·) + tⱼ·∇k(z,·) and their derivatives in θ, as the columns of a panel.
//!
//! Here uⱼ = mⱼ·s + div mⱼ, z(x) are the kernel's coordinates, and tⱼ = (∂z/∂x)·mⱼ. Unless m is minimised over,
//! a derivative has no tangent. It is then a plain multiple of k(z,·), and many go through one matrix product.

use std::collections::BTreeMap;
use std::ops::Range;

use faer::Mat;
use serde::{Deserialize, Serialize};
use steinfit_expr::{Binary, Graph, Node, Op, Sparse, Tape, Wrt};

use super::KernelSpace;
use crate::base::Result;
use crate::estimator::{Derivatives, Diffusion};
use crate::kernel::{Element, Meeting, Panel, RadialKernel, Side, Source, Sweep};
use crate::model::{Form, dense};

/// What a column stands for.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub(super) enum Part {
    /// ξ
    Value,
    /// u·k(z,·) alone, whose mean has the size of the model.
    Size,
    /// ∂ξ/∂θₖ
    Slope(usize),
    /// ∂²ξ/∂θₖ∂θₗ, for l ≤ k
    Bend(usize, usize),
}

/// Features of one kind and one j: each of `columns` times `element`, or times k(z,·).
#[derive(Serialize, Deserialize)]
pub(super) struct Group {
    /// Its place among the groups.
    pub index: usize,
    pub kernel: usize,
    component: usize,
    pub element: Option<Element>,
    pub columns: Range<usize>,
    pub parts: Vec<Part>,
}

/// Two groups whose inner products are summed.
pub(super) type Pair<'a> = [&'a Group; 2];

impl Group {
    pub fn on<'a>(&'a self, panel: &'a Panel) -> Side<'a> {
        (panel, self.element.as_ref())
    }

    /// Its features against k(z,·).
    pub fn meeting(&self) -> Meeting<'_> {
        Meeting { left: None, right: self.element.as_ref(), columns: self.columns.clone() }
    }
}

#[derive(Serialize, Deserialize)]
pub(super) struct Features {
    pub tape: Tape,
    pub groups: Vec<Group>,
    /// Of each column.
    pub sources: Vec<Source>,
}

/// An element as expressions.
#[derive(Clone)]
pub(super) struct Symbolic {
    pub value: Node,
    pub tangent: Sparse,
}

impl Features {
    /// With no `derivatives`, only ξ itself.
    pub fn new(form: &mut Form, space: &KernelSpace, derivatives: Option<&Derivatives>) -> Result<Self> {
        let (axes, count) = (&space.coordinates[..space.kernels[0].axes], form.unknowns.len());
        let elements = Symbolic::stein(form, &space.diffusion, axes);
        let (graph, mut layout) = (&mut form.graph, Layout::new(&space.coordinates));
        for (component, feature) in elements.into_iter().enumerate() {
            let place = (component.min(space.kernels.len() - 1), component);
            layout.add(place, vec![(Part::Value, feature.clone())]);
            let Some(derivatives) = derivatives else { continue };
            layout.add(place, vec![(Part::Size, Symbolic { value: feature.value, tangent: Vec::new() })]);
            let slopes = feature.derivatives(|node| derivatives.gradient(graph, node, count));
            let mut bends = Vec::new();
            for (k, slope) in slopes.iter().filter(|_| matches!(derivatives, Derivatives::Second)) {
                let row = slope.derivatives(|node| graph.gradient(node, &Wrt::Params(0..k + 1)));
                bends.extend(row.into_iter().map(|(l, bend)| (Part::Bend(*k, l), bend)));
            }
            layout.add(place, slopes.into_iter().map(|(k, slope)| (Part::Slope(k), slope)).collect());
            layout.add(place, bends);
            graph.check_room(layout.stores.len())?;
        }
        let sources = sources(layout.stores.iter().map(|node| Some(without_constant(graph, *node))));
        Ok(Self { tape: Tape::compile(graph, &[], &layout.stores), groups: layout.groups, sources })
    }

    /// One sweep for each kernel, between rows that both have these features.
    pub fn sweeps<'a>(&self, kernels: &[RadialKernel], pairs: &[Pair<'a>]) -> Vec<Sweep<'a>> {
        let sweep = |pairs: &[Pair<'a>]| {
            let meetings =
                pairs.iter().map(|[left, right]| Meeting { left: left.element.as_ref(), ..right.meeting() });
            Sweep::new(kernels[pairs[0][0].kernel], meetings, &self.sources)
        };
        pairs.chunk_by(|a, b| a[0].kernel == b[0].kernel).map(sweep).collect()
    }

    /// Moves each group's sums by `step` in θ, which is exact if the features are linear in it.
    pub fn shifted_sums(&self, mut sums: Vec<Mat<f64>>, step: &[f64]) -> Vec<Mat<f64>> {
        for [value, slopes] in
            self.pairs(|left, right| left == Part::Value && matches!(right, Part::Slope(_)))
        {
            let length =
                |column: usize, _| if let Part::Slope(k) = slopes.parts[column] { step[k] } else { 0.0 };
            let change = &sums[slopes.index] * Mat::from_fn(slopes.parts.len(), 1, length);
            sums[value.index] += change;
        }
        sums
    }

    /// The ordered pairs of groups with the same j whose kinds are `wanted`, kernel by kernel.
    pub fn pairs(&self, wanted: impl Fn(Part, Part) -> bool) -> Vec<Pair<'_>> {
        let components = self.groups.chunk_by(|a, b| a.component == b.component);
        let all =
            components.flat_map(|groups| groups.iter().flat_map(move |a| groups.iter().map(move |b| [a, b])));
        all.filter(|[a, b]| wanted(a.parts[0], b.parts[0])).collect()
    }
}

impl Symbolic {
    /// uⱼ and tⱼ for each column of m.
    pub fn stein(form: &mut Form, diffusion: &Diffusion, axes: &[Node]) -> Vec<Self> {
        let (score, dimension) = (form.score(form.log_density), form.dimension);
        let graph = &mut form.graph;
        let jacobian: Vec<Sparse> =
            axes.iter().map(|z| graph.gradient(*z, &Wrt::Inputs(0..dimension))).collect();
        let drifts = diffusion.project(graph, &score);
        let element = |(component, drift): (usize, Node)| {
            let unit = dense(vec![(component, Node::ONE)], dimension);
            let (column, divergence) = (&diffusion.apply(graph, &unit), diffusion.divergence(graph, &unit));
            let tangent = jacobian.iter().map(|row| sparse_dot(graph, row, column)).enumerate();
            let tangent = tangent.filter(|(_, entry)| *entry != Node::ZERO).collect();
            Self { value: graph.add(drift, divergence), tangent }
        };
        drifts.into_iter().enumerate().map(element).collect()
    }

    /// Those that are not structurally zero, by the index of the unknown.
    fn derivatives(&self, mut gradient: impl FnMut(Node) -> Sparse) -> BTreeMap<usize, Self> {
        let with_value = |value| Self { value, tangent: Vec::new() };
        let mut all: BTreeMap<usize, Self> =
            gradient(self.value).into_iter().map(|(k, value)| (k, with_value(value))).collect();
        for (axis, entry) in &self.tangent {
            for (k, slope) in gradient(*entry) {
                all.entry(k).or_insert_with(|| with_value(Node::ZERO)).tangent.push((*axis, slope));
            }
        }
        all
    }
}

/// The node as another times a number.
fn without_constant(graph: &Graph, node: Node) -> (Node, f64) {
    let (factor, rest) = match *graph.op(node) {
        Op::Binary(Binary::Mul, [factor, rest]) => (factor, rest),
        _ => (node, Node::ONE),
    };
    graph.as_constant(factor).filter(|it| it.is_normal()).map_or((node, 1.0), |it| (rest, it))
}

/// For columns that are each a known multiple of something, the first one that is a multiple of the same.
pub(super) fn sources<K: Ord>(multiples: impl Iterator<Item = Option<(K, f64)>>) -> Vec<Source> {
    let mut firsts = BTreeMap::new();
    let source = |(column, multiple): (usize, Option<(K, f64)>)| {
        let Some((key, factor)) = multiple else { return (column, 1.0) };
        let (first, its_factor) = *firsts.entry(key).or_insert((column, factor));
        (first, factor / its_factor)
    };
    multiples.enumerate().map(source).collect()
}

fn sparse_dot(graph: &mut Graph, a: &Sparse, b: &Sparse) -> Node {
    let matching = a.iter().filter_map(|(i, a)| Some((*a, b[b.binary_search_by_key(i, |it| it.0).ok()?].1)));
    let (a, b): (Vec<Node>, Vec<Node>) = matching.unzip();
    graph.dot(&a, &b)
}

/// The columns of a panel: the coordinates, a column of ones, and then the groups' own.
struct Layout {
    stores: Vec<Node>,
    ones: usize,
    groups: Vec<Group>,
}

impl Layout {
    fn new(coordinates: &[Node]) -> Self {
        Self { stores: [coordinates, &[Node::ONE]].concat(), ones: coordinates.len(), groups: Vec::new() }
    }

    fn store(&mut self, node: Node) -> usize {
        self.stores.push(node);
        self.stores.len() - 1
    }

    fn add(&mut self, (kernel, component): (usize, usize), features: Vec<(Part, Symbolic)>) {
        let (plain, with_tangents): (Vec<_>, Vec<_>) =
            features.into_iter().partition(|(_, feature)| feature.tangent.is_empty());
        for (part, feature) in with_tangents {
            let tangent = feature.tangent.iter().map(|(axis, entry)| (*axis, self.store(*entry))).collect();
            let (element, columns) =
                (Element { value: self.store(feature.value), tangent }, self.ones..self.ones + 1);
            self.groups.push(Group {
                index: self.groups.len(),
                kernel,
                component,
                element: Some(element),
                columns,
                parts: vec![part],
            });
        }
        if !plain.is_empty() {
            let columns = self.stores.len()..self.stores.len() + plain.len();
            self.stores.extend(plain.iter().map(|(_, feature)| feature.value));
            let parts = plain.into_iter().map(|(part, _)| part).collect();
            self.groups.push(Group {
                index: self.groups.len(),
                kernel,
                component,
                element: None,
                columns,
                parts,
            });
        }
    }
}
