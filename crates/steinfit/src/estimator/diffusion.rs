//! The diffusion matrix m(x) = P·A.
//!
//! P = I − xcᵀ makes its columns tangent: c is x on the sphere, all ones on the simplex, and zero elsewhere. It is
//! applied and never formed, so the graph grows only like the dimension. A is the user's a, but on the simplex
//! a·diag √x, so that mmᵀ = a²(diag x − xxᵀ).

use faer::{Mat, MatRef};
use steinfit_expr::{Array, Binary, Graph, Node, Shape, Sparse, Tape, Wrt};

use super::Settings;
use crate::base::linalg::Factor;
use crate::base::{Result, Warning};
use crate::data::Block;
use crate::domain::{Domain, Surface};
use crate::model::{Form, dense};

/// Up to here a projection costs little if it is multiplied out, which keeps more digits near a vertex or a pole.
const FEW_COLUMNS: usize = 16;

#[derive(Clone)]
pub(crate) struct Diffusion {
    /// Of A.
    columns: Vec<Sparse>,
    surface: Option<Surface>,
}

impl Diffusion {
    pub fn diagonal(entries: impl Iterator<Item = Node>) -> Self {
        Self { columns: entries.enumerate().map(|entry| vec![entry]).collect(), surface: None }
    }

    /// The default m. In flat space it is diag(scales) over their geometric mean, so that units cancel. Each edge
    /// adds a factor distance/(distance + its mean): mmᵀ must vanish like the square of the distance, or a pole
    /// on the boundary biases the fit. On the simplex, diag x − xxᵀ does that on each face apart.
    pub fn default_on(Form { domain, graph, dimension, .. }: &mut Form, settings: &Settings) -> Self {
        let (scales, mean_distances) = (&settings.scales[..*dimension], &settings.edge_distances);
        if *domain == Domain::Simplex {
            let parts: Vec<Node> = (0..*dimension).map(|axis| graph.input(axis)).collect();
            if settings.log_ratios {
                return Self { surface: domain.surface(), ..Self::diagonal(parts.into_iter()) };
            }
            let reciprocals: Vec<Node> = parts.iter().map(|part| graph.div(Node::ONE, *part)).collect();
            let total = graph.sum(&reciprocals);
            let root = graph.sqrt(total);
            return Self::diagonal(std::iter::repeat_n(graph.div(Node::ONE, root), *dimension))
                .on(domain, graph);
        }
        let mean_log = scales.iter().map(|scale| scale.ln()).sum::<f64>() / scales.len() as f64;
        let mut entries: Vec<Node> =
            scales.iter().map(|scale| graph.constant((scale.ln() - mean_log).exp())).collect();
        for ((axis, distance), mean) in domain.edge_distances(graph, scales).into_iter().zip(mean_distances) {
            let divisor = graph.shift(distance, *mean);
            let factor = graph.div(distance, divisor);
            for entry in axis.map_or(0..scales.len(), |axis| axis..axis + 1) {
                entries[entry] = graph.mul(entries[entry], factor);
            }
        }
        Self::diagonal(entries.into_iter()).on(domain, graph)
    }

    /// Turns a into m.
    pub fn on(mut self, domain: &Domain, graph: &mut Graph) -> Self {
        self.surface = domain.surface();
        for (axis, entry) in self.columns.iter_mut().flatten().filter(|_| *domain == Domain::Simplex) {
            let part = graph.input(*axis);
            let root = graph.sqrt(part);
            *entry = graph.mul(*entry, root);
        }
        self
    }

    /// A scalar, the diagonal or the whole matrix, as the user wrote it.
    pub fn stated(array: &Array, domain: &Domain, dimension: usize) -> Result<Self> {
        match array.shape {
            Shape::Scalar => Ok(Self::diagonal(std::iter::repeat_n(array.nodes[0], dimension))),
            shape if *domain == Domain::Simplex => {
                Err(invalid!("on the simplex the diffusion must be a scalar, but is {shape}"))
            }
            Shape::Vector(length) if length == dimension => Ok(Self::diagonal(array.nodes.iter().copied())),
            Shape::Matrix(rows, columns) if (rows, columns) == (dimension, dimension) => {
                let column = |j: usize| {
                    let entries = array.nodes[j..].iter().step_by(dimension).copied().enumerate();
                    entries.filter(|(_, entry)| *entry != Node::ZERO).collect()
                };
                Ok(Self { columns: (0..dimension).map(column).collect(), surface: None })
            }
            shape => Err(invalid!(
                "the diffusion must be a scalar, {} or {}, but is {shape}",
                Shape::Vector(dimension),
                Shape::Matrix(dimension, dimension)
            )),
        }
    }

    pub fn entries(&self) -> Vec<Node> {
        self.columns.iter().flatten().map(|(_, entry)| *entry).collect()
    }

    /// The same pattern with other entries, in the order of [`Self::entries`].
    pub fn with_entries(mut self, entries: Vec<Node>) -> Self {
        self.columns.iter_mut().flatten().zip(entries).for_each(|((_, entry), new)| *entry = new);
        self
    }

    pub fn weighted(self, graph: &mut Graph, weight: Node) -> Self {
        let entries = self.entries().into_iter().map(|entry| graph.mul(weight, entry)).collect();
        self.with_entries(entries)
    }

    /// m·`matrix`
    pub fn times(self, graph: &mut Graph, matrix: MatRef<f64>) -> Self {
        let column = |j: usize| {
            let factors: Vec<Node> = matrix.col(j).iter().map(|factor| graph.constant(*factor)).collect();
            nonzero(self.unprojected(graph, &factors))
        };
        Self { columns: (0..matrix.ncols()).map(column).collect(), ..self }
    }

    /// mᵀv
    pub fn project(&self, graph: &mut Graph, vector: &[Node]) -> Vec<Node> {
        let vector = match self.projector(graph) {
            Some([x, c]) => less_outer(graph, vector, &c, &x),
            None => vector.to_vec(),
        };
        self.transposed(graph, &vector)
    }

    /// Aᵀv
    fn transposed(&self, graph: &mut Graph, vector: &[Node]) -> Vec<Node> {
        let along = |column: &Sparse| {
            let terms: Vec<Node> = column.iter().map(|(i, entry)| graph.mul(*entry, vector[*i])).collect();
            graph.sum(&terms)
        };
        self.columns.iter().map(along).collect()
    }

    /// mv
    pub fn apply(&self, graph: &mut Graph, vector: &[Node]) -> Sparse {
        let field = self.unprojected(graph, vector);
        nonzero(match self.projector(graph) {
            Some([x, c]) => less_outer(graph, &field, &x, &c),
            None => field,
        })
    }

    /// Av
    fn unprojected(&self, graph: &mut Graph, vector: &[Node]) -> Vec<Node> {
        let mut field = vec![Node::ZERO; self.columns.len()];
        for (column, factor) in self.columns.iter().zip(vector).filter(|(_, factor)| **factor != Node::ZERO) {
            for (i, entry) in column {
                let term = graph.mul(*entry, *factor);
                field[*i] = graph.add(field[*i], term);
            }
        }
        field
    }

    /// x and c.
    fn projector(&self, graph: &mut Graph) -> Option<[Vec<Node>; 2]> {
        let (surface, dimension) = (self.surface?, self.columns.len());
        let x: Vec<Node> = (0..dimension).map(|axis| graph.input(axis)).collect();
        Some([x.clone(), if surface == Surface::Sphere { x } else { vec![Node::ONE; dimension] }])
    }

    /// div(mv) = tr(Π∇f) = Σ ∂fᵢ/∂xᵢ − nᵀ(∇f)n, where f = mv and n is the surface's normal.
    ///
    /// Since c·f = (c·Av)(1 − c·x), the last term is −2c·Av on the sphere and −c·Av on the simplex. Differentiating
    /// it would multiply the rounding error in 1 − c·x by A's slope, which is huge where a part is zero.
    pub fn divergence(&self, graph: &mut Graph, vector: &[Node]) -> Node {
        let field = self.unprojected(graph, vector);
        let slopes = nonzero(field.clone())
            .into_iter()
            .flat_map(|(i, entry)| graph.gradient(entry, &Wrt::Inputs(i..i + 1)));
        let mut terms: Vec<Node> = slopes.map(|(_, slope)| slope).collect();
        if let Some([x, c]) = self.projector(graph) {
            // The part −x·(c·Av) of f, by the product rule.
            let (height, normal) =
                (graph.dot(&c, &field), if self.surface == Some(Surface::Sphere) { 2.0 } else { 1.0 });
            let radial = slope_along(graph, height, &x);
            terms.extend([graph.scale(normal - x.len() as f64, height), graph.scale(-1.0, radial)]);
        }
        graph.sum(&terms)
    }

    /// div(mmᵀs). Every entry of mᵀs = Aᵀs − (x·s)Aᵀc holds all of x, so the product rule takes x·s out first.
    pub fn flux_divergence(&self, graph: &mut Graph, score: &[Node]) -> Node {
        let plain = self.transposed(graph, score);
        let whole = self.divergence(graph, &plain);
        let Some([x, c]) = self.projector(graph) else { return whole };
        let (height, normal) = (graph.dot(&x, score), self.transposed(graph, &c));
        let (spread, field) = (self.divergence(graph, &normal), dense(self.apply(graph, &normal), x.len()));
        let parts = [graph.mul(height, spread), slope_along(graph, height, &field)];
        parts.into_iter().fold(whole, |total, part| graph.sub(total, part))
    }

    /// Σⱼ ∇aⱼ∇aⱼᵀ for a = mᵀs, as the outer products of the first vectors less those of the second.
    ///
    /// With ∇aⱼ = bⱼ − wⱼh, the bⱼ keep the sparsity of the score, and completing the square leaves two dense vectors.
    pub fn slope_roots(&self, graph: &mut Graph, score: &[Node], count: usize) -> [Vec<Sparse>; 2] {
        let theta = &Wrt::Params(0..count);
        let Some([x, c]) = self.projector(graph).filter(|_| score.len() > FEW_COLUMNS) else {
            let drifts = self.project(graph, score);
            return [drifts.into_iter().map(|it| graph.gradient(it, theta)).collect(), Vec::new()];
        };
        let [plain, normal] = [score, &c].map(|it| self.transposed(graph, it));
        let [height, overlap, square] =
            [(&x[..], score), (&normal, &plain), (&normal, &normal)].map(|(a, b)| graph.dot(a, b));
        let length = graph.sqrt(square);
        let reciprocal = graph.div(Node::ONE, length);
        let is_positive = graph.binary(Binary::Less, Node::ZERO, square);
        let reciprocal = graph.select(is_positive, reciprocal, Node::ZERO);
        let [less, along] = [graph.mul(reciprocal, overlap), graph.mul(length, height)];
        let more = graph.sub(along, less);
        [
            plain.into_iter().chain([more]).map(|it| graph.gradient(it, theta)).collect(),
            vec![graph.gradient(less, theta)],
        ]
    }

    /// Whether every objective is quadratic in the unknowns: the score is linear in them, and m is free of them.
    pub fn is_linear(&self, form: &mut Form) -> bool {
        form.is_linear()
            && form.graph.mentioned(&self.entries(), &Wrt::Params(0..form.unknowns.len())).is_empty()
    }

    /// Fails if m is undefined on a row of the pilot, and warns if it is singular on most.
    pub fn check(&self, graph: &Graph, params: &[f64], pilot: &Block) -> Result<Option<Warning>> {
        const ROWS: usize = 200;
        let (sample, dimension) = (pilot.head(ROWS), self.columns.len());
        let tape = Tape::compile(graph, &[], &self.entries());
        let values = tape.bind(params).columns(&sample.columns, sample.len());
        if let Some(place) = values.iter().position(|value| !value.is_finite()) {
            let point = sample.point(place % sample.len());
            return Err(invalid!("the diffusion is not a finite number at the row {point:?}"));
        }
        let is_diagonal = self.columns.iter().enumerate().all(|(j, it)| matches!(it[..], [(i, _)] if i == j));
        let is_singular = |row: &usize| {
            if is_diagonal {
                return values[*row..].iter().step_by(sample.len()).any(|entry| entry * entry == 0.0);
            }
            let (mut matrix, mut entries) = (Mat::zeros(dimension, dimension), values.chunks(sample.len()));
            for (j, column) in self.columns.iter().enumerate() {
                column.iter().zip(&mut entries).for_each(|((i, _), values)| matrix[(*i, j)] = values[*row]);
            }
            Factor::new(&(&matrix * matrix.transpose())).is_none()
        };
        let message = "the diffusion is singular on most rows, so the objective cannot tell some distributions \
                       apart, and may ignore part of the data";
        let singular = (0..sample.len()).filter(is_singular).count();
        Ok((2 * singular > sample.len()).then(|| Warning::new("singular-diffusion", message)))
    }
}

fn nonzero(entries: Vec<Node>) -> Sparse {
    entries.into_iter().enumerate().filter(|(_, entry)| *entry != Node::ZERO).collect()
}

/// direction·∇ₓ function
fn slope_along(graph: &mut Graph, function: Node, direction: &[Node]) -> Node {
    let slopes = graph.gradient(function, &Wrt::Inputs(0..direction.len()));
    let (steps, slopes): (Vec<Node>, Vec<Node>) =
        slopes.into_iter().map(|(axis, it)| (direction[axis], it)).unzip();
    graph.dot(&steps, &slopes)
}

/// (I − abᵀ)v
fn less_outer(graph: &mut Graph, vector: &[Node], a: &[Node], b: &[Node]) -> Vec<Node> {
    let height = graph.dot(b, vector);
    let entry = |(entry, a): (&Node, &Node)| {
        let part = graph.mul(*a, height);
        graph.sub(*entry, part)
    };
    vector.iter().zip(a).map(entry).collect()
}
