//! Matrices as they travel: their shape, and then their columns. For `#[serde(with)]`.

use faer::{Mat, MatRef};
use serde::de::Error;
use serde::{Deserialize, Deserializer, Serialize, Serializer};

pub(crate) fn serialize<S: Serializer>(matrix: &Mat<f64>, serializer: S) -> Result<S::Ok, S::Error> {
    let values: Vec<f64> = matrix.col_iter().flat_map(|column| column.iter().copied()).collect();
    (matrix.nrows(), matrix.ncols(), values).serialize(serializer)
}

pub(crate) fn deserialize<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Mat<f64>, D::Error> {
    let (rows, columns, values): (usize, usize, Vec<f64>) = Deserialize::deserialize(deserializer)?;
    if rows.checked_mul(columns) != Some(values.len()) {
        return Err(D::Error::custom("a matrix does not have its shape"));
    }
    Ok(MatRef::from_column_major_slice(&values, rows, columns).to_owned())
}

/// A matrix that can travel in a list.
#[derive(Serialize, Deserialize)]
pub(crate) struct Matrix(#[serde(with = "self")] pub Mat<f64>);
