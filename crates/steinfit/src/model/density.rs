//! log q and its score, at given values of the declared parameters.

use steinfit_expr::{BoundTape, Tape};

use super::Model;
use crate::base::Result;
use crate::data::at_points;

pub(crate) struct Density {
    log_only: Tape,
    with_score: Tape,
    pub params: Vec<f64>,
    pub dimension: usize,
}

impl Density {
    pub fn new(model: &Model, params: &[f64]) -> Result<Self> {
        let mut form = model.whole_form();
        let stores = [vec![form.log_density], form.tangent_score(form.log_density)].concat();
        form.graph.check_size()?;
        Ok(Self {
            log_only: Tape::compile(&form.graph, &[], &stores[..1]),
            with_score: Tape::compile(&form.graph, &[], &stores),
            params: params.to_vec(),
            dimension: model.dimension,
        })
    }

    /// The column of log q, and then one for each coordinate of the score.
    pub fn columns(&self, inputs: &[&[f64]]) -> Vec<f64> {
        self.with_score.bind(&self.params).columns(inputs, inputs[0].len())
    }

    /// log q and then the score, at each point. A point holds the covariates too.
    pub fn at_points(&self, points: &[Vec<f64>]) -> Vec<Vec<f64>> {
        at_points(&self.with_score.bind(&self.params), points)
    }

    /// log q as a function of columns of coordinates.
    pub fn given<'a>(&'a self, covariates: &'a [f64]) -> impl Fn(&[Vec<f64>]) -> Vec<f64> + 'a {
        given(self.log_only.bind(&self.params), covariates)
    }
}

/// What a tape stores, as a function of columns of coordinates alone.
pub(crate) fn given<'a>(tape: BoundTape<'a>, covariates: &'a [f64]) -> impl Fn(&[Vec<f64>]) -> Vec<f64> + 'a {
    move |x| {
        let constant: Vec<Vec<f64>> = covariates.iter().map(|value| vec![*value; x[0].len()]).collect();
        tape.columns(&x.iter().chain(&constant).map(Vec::as_slice).collect::<Vec<_>>(), x[0].len())
    }
}
