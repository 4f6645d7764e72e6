//! Networks as safetensors files. The metadata has one entry, which holds the settings as JSON.

use std::collections::HashMap;
use std::path::Path;

use safetensors::tensor::TensorView;
use safetensors::{Dtype, SafeTensors};
use serde::Serialize;

use super::frame::Frame;
use super::model::{Design, Model};
use super::options::{Loss, MAX_EXPERTS, Net};
use super::setup::MAX_COLUMNS;
use super::{Expert, Network, Record};
use crate::base::Result;
use crate::base::saved::{self, is_positive};

const KIND: &str = "network";
const METADATA_KEY: &str = "steinfit";
const CHECKSUM_TENSOR: &str = "crc32";

impl Network {
    /// The settings, the loss curve and any experts as one JSON object. A perceptron's weights are not in it.
    pub fn to_json(&self) -> String {
        #[derive(Serialize)]
        struct Summary<'a> {
            #[serde(flatten)]
            record: &'a Record,
            #[serde(skip_serializing_if = "Vec::is_empty")]
            experts: Vec<Expert>,
        }
        serde_json::to_string_pretty(&Summary { record: &self.record, experts: self.experts() })
            .expect("a network holds only plain data")
    }

    /// The whole network as a safetensors file.
    pub fn to_bytes(&self) -> Vec<u8> {
        let Frame { means, scales, axes, variances } = &self.frame;
        let frame = [means, scales, axes, variances].into_iter().flatten().flat_map(|it| it.to_le_bytes());
        let mut bytes: Vec<u8> = frame.chain(self.params.iter().flat_map(|it| it.to_le_bytes())).collect();
        let json = serde_json::to_string(&self.record).expect("a network holds only plain data");
        let crc32 = checksum(&json, &[&bytes]);
        bytes.extend(crc32);
        let mut rest = bytes.as_slice();
        let views = layout(&self.record, &self.model).into_iter().map(|(name, dtype, shape)| {
            let data;
            (data, rest) = rest.split_at(shape.iter().product::<usize>() * dtype.bitsize() / 8);
            (name, TensorView::new(dtype, shape, data).expect("the bytes fill the shape"))
        });
        safetensors::serialize(views, Some(HashMap::from([(METADATA_KEY.into(), json)])))
            .expect("the header is far below safetensors' limit")
    }

    /// Reads what [`Network::to_bytes`] wrote.
    pub fn from_bytes(bytes: &[u8]) -> Result<Self> {
        let (_, header) = SafeTensors::read_metadata(bytes).map_err(|error| saved::foreign(KIND, error))?;
        let json = header.metadata().as_ref().and_then(|it| it.get(METADATA_KEY));
        let json = json.ok_or_else(|| saved::foreign(KIND, "it has no settings"))?;
        let record: Record = saved::parse(json, KIND)?;
        let mismatched = || saved::damaged(KIND, "its parts do not belong together");
        if !record.is_coherent() {
            return Err(mismatched());
        }
        let (model, file) =
            (Model::new(&record.design), SafeTensors::deserialize(bytes).map_err(|_| mismatched())?);
        let read = |(name, dtype, shape): (String, Dtype, Vec<usize>)| {
            let tensor = file.tensor(&name).ok()?;
            (tensor.dtype() == dtype && tensor.shape() == shape).then(|| tensor.data())
        };
        let mut tensors: Vec<&[u8]> =
            layout(&record, &model).into_iter().map(read).collect::<Option<_>>().ok_or_else(mismatched)?;
        if tensors.pop().is_none_or(|stated| stated != checksum(json, &tensors)) {
            return Err(saved::damaged(KIND, "it does not match its checksum"));
        }
        let doubles =
            |index: usize| tensors[index].as_chunks().0.iter().copied().map(f64::from_le_bytes).collect();
        let frame = Frame { means: doubles(0), scales: doubles(1), axes: doubles(2), variances: doubles(3) };
        let params: Vec<f32> =
            tensors[4..].concat().as_chunks().0.iter().copied().map(f32::from_le_bytes).collect();
        let is_sound = params.iter().all(|it| it.is_finite())
            && frame.means.iter().chain(&frame.axes).all(|it| it.is_finite())
            && frame.scales.iter().chain(&frame.variances).all(is_positive);
        is_sound.then_some(Self { record, frame, model, params }).ok_or_else(mismatched)
    }

    /// Writes the safetensors file. An earlier file is replaced only once the new one is whole.
    pub fn save(&self, path: impl AsRef<Path>) -> Result<()> {
        saved::write(path.as_ref(), &self.to_bytes())
    }

    /// Opens a saved network.
    pub fn load(path: impl AsRef<Path>) -> Result<Self> {
        saved::read_bytes(path.as_ref(), Self::from_bytes)
    }
}

/// The settings count as much as the tensors: another level of noise, or order of columns, gives other scores.
fn checksum(json: &str, tensors: &[&[u8]]) -> [u8; 4] {
    let mut hasher = crc32fast::Hasher::new();
    hasher.update(json.as_bytes());
    tensors.iter().for_each(|bytes| hasher.update(bytes));
    hasher.finalize().to_le_bytes()
}

/// The name, type and shape of each tensor. The checksum comes last.
fn layout(record: &Record, model: &Model) -> Vec<(String, Dtype, Vec<usize>)> {
    let (columns, d) = (record.columns.len(), record.design.dimension);
    let frame = [
        ("means", vec![columns]),
        ("scales", vec![columns]),
        ("axes", vec![d, columns]),
        ("variances", vec![d]),
    ];
    let frame = frame.into_iter().map(|(name, shape)| (name.into(), Dtype::F64, shape));
    let params = model.tensors().into_iter().map(|(name, shape)| (name, Dtype::F32, shape));
    frame.chain(params).chain([(CHECKSUM_TENSOR.into(), Dtype::U32, vec![1])]).collect()
}

impl Record {
    fn is_coherent(&self) -> bool {
        let (Design { net, loss, dimension, hidden }, curve) = (&self.design, &self.loss_curve);
        let levels = &self.settings.noise_levels;
        let has_layers = match net {
            Net::Experts => hidden.len() == 1 && hidden[0] >= *dimension,
            _ => (1..=16).contains(&hidden.len()),
        };
        net.takes(*loss)
            && has_layers
            && self.columns.len() <= MAX_COLUMNS
            && crate::data::are_column_names(&self.columns)
            && (1..=self.columns.len()).contains(dimension)
            && hidden.iter().all(|units| (1..=MAX_EXPERTS).contains(units))
            && levels.is_empty() != (*loss == Loss::Denoising)
            && levels.len() <= 1000
            && levels.iter().all(is_positive)
            && levels.is_sorted_by(|a, b| a > b)
            && is_positive(&self.information)
            && !curve.step.is_empty()
            && [&curve.training, &curve.held_out].iter().all(|it| it.len() == curve.step.len())
    }
}
