//! A trained product of experts, in the data's units.

use serde::Serialize;

use super::Network;
use super::experts::Unpacked;
use super::model::Body;
use super::real::converted;
use crate::data::transposed;

/// One expert of a product.
#[derive(Serialize)]
pub(super) struct Expert {
    pub weight: f64,
    pub sharpness: f64,
    pub filter: Vec<f64>,
}

impl Network {
    /// Each expert's filter, the weightiest first; none for other networks. A filter has a coefficient for each
    /// column, and its product with the rows has variance 1. With one for each column they are ICA's unmixing matrix.
    pub fn filters(&self) -> Vec<Vec<f64>> {
        self.experts().into_iter().map(|expert| expert.filter).collect()
    }

    pub(super) fn experts(&self) -> Vec<Expert> {
        let (Body::Experts(shape), mut unpacked) = (&self.model.body, Unpacked::<f64>::default()) else {
            return Vec::new();
        };
        shape.unpack(&converted(&self.params), &mut unpacked);
        let axes = || unpacked.directions.chunks_exact(shape.count).zip(&self.frame.variances);
        let filter = |k: usize| axes().map(move |(axis, variance)| axis[k] / variance.sqrt());
        let along_axes: Vec<f64> = (0..shape.count).flat_map(filter).collect();
        let filters = transposed(&self.frame.decode_gradients(&along_axes)).into_iter().enumerate();
        let Unpacked { weights, sharpness, .. } = &unpacked;
        let expert = |(k, filter): (usize, _)| Expert { weight: weights[k], sharpness: sharpness[k], filter };
        let mut experts: Vec<Expert> = filters.map(expert).collect();
        experts.sort_by(|a, b| b.weight.total_cmp(&a.weight));
        experts
    }
}
