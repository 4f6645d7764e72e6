//! Conditional noise-contrastive estimation (Ceylan and Gutmann 2018): minimises the mean of softplus(Δ), where
//! Δ = log q(x + ε) − log q(x) for symmetric noise ε.
//!
//! It is consistent, needs no derivative in x and sees the model from afar, so it serves as a start for rough
//! densities. It assumes the whole space as the domain.

use rand::RngExt;
use rand_distr::StandardNormal;
use steinfit_expr::{Node, Sparse, Unary, Wrt};

use crate::base::{Result, Stream};
use crate::data::{Block, Chunk, GramSlot, Layout, Plan, Reduction, Sums, VectorSlot};
use crate::model::Form;
use crate::solve::{Expansion, Objective};

const ROWS: usize = 1000;
/// Each row is moved by noise of these sizes, in robust scales, and by its opposite. Given covariates, the
/// density can be far narrower than its column.
const NOISE: [f64; 4] = [2.0, 0.7, 0.2, 0.05];

pub(crate) struct Contrast {
    /// Rows with their noise, which follows the covariates.
    pairs: Chunk,
    n: f64,
    sums: Sums,
    value: usize,
    gradient: VectorSlot,
    metric: GramSlot,
}

impl Contrast {
    pub fn new(form: &mut Form, pilot: &Block, scales: &[f64], seed: u64) -> Result<Self> {
        let (sample, inputs, copies) = (pilot.head(ROWS), pilot.layout.inputs(), 2 * NOISE.len());
        let mut pairs = sample.gather(&(0..copies * sample.len()).map(|it| it / copies).collect::<Vec<_>>());
        let mut random = Stream::Starts.generator(seed, 0);
        let noise = |scale: &f64| {
            let sizes = NOISE.iter().cycle().take(NOISE.len() * sample.len());
            let moves = sizes.map(|size| size * scale * random.sample::<f64, _>(StandardNormal));
            moves.flat_map(|it| [it, -it]).collect()
        };
        pairs.columns.splice(inputs..inputs, scales.iter().map(noise));
        pairs.layout = Layout { covariates: pilot.layout.covariates + scales.len(), ..pilot.layout };

        let graph = &mut form.graph;
        let moved = |axis: usize| {
            let (x, noise) = (graph.input(axis), graph.input(inputs + axis));
            graph.add(x, noise)
        };
        let moved: Vec<Node> = (0..scales.len()).map(moved).collect();
        let there = graph.substitute_inputs(&[form.log_density], &moved)[0];
        let [rise, fall] = [graph.sub(there, form.log_density), graph.sub(form.log_density, there)];
        let (loss, theta) = (graph.unary(Unary::Softplus, rise), Wrt::Params(0..form.unknowns.len()));
        let [chance, complement] = [rise, fall].map(|it| graph.unary(Unary::Sigmoid, it));
        let variance = graph.mul(chance, complement);
        let root = graph.sqrt(variance);
        let slopes = graph.gradient(rise, &theta);
        let [gradient, scaled]: [Sparse; 2] = [chance, root]
            .map(|factor| slopes.iter().map(|(k, slope)| (*k, graph.mul(factor, *slope))).collect());
        let mut plan = Plan::new(graph, pairs.layout);
        let (value, gradient, metric) = (plan.scalar(loss), plan.vector(&gradient), plan.gram(&[scaled]));
        Ok(Self { sums: plan.compile()?, pairs, n: sample.len() as f64, value, gradient, metric })
    }
}

impl Objective for Contrast {
    fn expand(&self, theta: &[f64]) -> Result<Expansion> {
        let pairs = self.pairs.block();
        let (totals, mean) = (self.sums.at(theta).reduce(&pairs)?, pairs.total_weight().recip());
        Ok(Expansion {
            value: mean * totals[self.value],
            gradient: self.gradient.read(&totals, theta.len(), mean),
            hessian: self.metric.read(&totals, theta.len(), mean),
            metric: None,
            // That of a change of 1 in every Δ, at most.
            size: 0.25,
            noise: 1e-13,
        })
    }

    fn n(&self) -> f64 {
        self.n
    }
}
