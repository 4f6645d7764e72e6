//! log q and its score, at given values of the declared parameters.

use steinfit_expr::Tape;

use super::Model;
use crate::error::Result;

pub(crate) struct Density {
    tape: Tape,
    params: Vec<f64>,
    pub dimension: usize,
}

impl Density {
    pub fn new(model: &mut Model, params: &[f64]) -> Result<Self> {
        let log_density = model.definition.log_density;
        let stores = [vec![log_density], model.score(log_density)].concat();
        model.graph().check_size()?;
        Ok(Self {
            tape: Tape::compile(model.graph(), &[], &stores),
            params: params.to_vec(),
            dimension: model.dimension,
        })
    }

    /// The column of log q, and then one for each coordinate of the score.
    pub fn columns(&self, inputs: &[&[f64]]) -> Vec<f64> {
        self.tape.bind(&self.params).columns(inputs, inputs[0].len())
    }

    /// log q and then the score, at each point. A point holds the covariates too.
    pub fn at_points(&self, points: &[Vec<f64>]) -> Vec<Vec<f64>> {
        let inputs: Vec<Vec<f64>> =
            (0..points[0].len()).map(|k| points.iter().map(|point| point[k]).collect()).collect();
        let columns = self.columns(&inputs.iter().map(Vec::as_slice).collect::<Vec<_>>());
        (0..points.len()).map(|row| columns[row..].iter().step_by(points.len()).copied().collect()).collect()
    }
}
