//! The distinct rows of covariates. Rows that share those share a constant.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use crate::base::{Result, Setting};
use crate::data::{Block, Chunk, Encoded, Layout, Reduction, Rows, key, members, transposed};
use crate::estimator::Method;

/// Each has some hundreds of particles, which are all held in memory.
const MAX_GROUPS: usize = 20_000;

pub(super) struct Group {
    pub covariates: Vec<f64>,
    /// Of the rows' total weight.
    pub share: f64,
    /// The inputs of its first row.
    pub point: Vec<f64>,
}

/// Of all rows, or of a `sample` of them.
pub(super) fn groups(rows: &Rows, sample: Option<&Block>) -> Result<Vec<Group>> {
    let layout = rows.layout();
    let found = match sample {
        _ if layout.covariates == 0 => Tallies.reduce(&rows.pilot().head(1))?,
        Some(sample) => Tallies.reduce(sample)?,
        None => rows.fold(&Tallies)?,
    };
    if found.len() > MAX_GROUPS {
        return Err(invalid!(
            "each distinct row of covariates needs particles of its own, and there are more than the limit of {MAX_GROUPS}; \
             state the model's `log_normalizer`, or use {}",
            Setting::Method.to(Method::Auto)
        ));
    }
    let total: f64 = found.values().map(|(_, weight)| weight).sum();
    let group = |(point, weight): (Vec<f64>, f64)| Group {
        covariates: point[layout.dimension..].to_vec(),
        share: weight / total,
        point,
    };
    Ok(found.into_values().map(group).collect())
}

/// One row for each group, weighted by its share.
pub(super) fn as_rows(groups: &[Group], layout: Layout) -> Chunk {
    let mut columns = transposed(&groups.iter().map(|it| it.point.clone()).collect::<Vec<_>>());
    columns.push(groups.iter().map(|it| it.share).collect());
    Chunk { layout: layout.for_points(true), columns }
}

/// Each group's first row and total weight. It stops adding groups once they pass the limit.
#[derive(Serialize, Deserialize)]
pub(super) struct Tallies;

impl Reduction for Tallies {
    type Partial = BTreeMap<Vec<u64>, (Vec<f64>, f64)>;

    fn encoded(&self) -> Option<Encoded> {
        Encoded::of(self)
    }

    fn reduce(&self, block: &Block) -> Result<Self::Partial> {
        let tally = |rows: Vec<usize>| {
            let point = block.point(rows[0]);
            (key(&point[block.layout.dimension..]), (point, rows.iter().map(|row| block.weight(*row)).sum()))
        };
        Ok(members(block).into_iter().map(tally).collect())
    }

    fn merge(&self, total: &mut Self::Partial, next: Self::Partial) {
        for (key, (point, weight)) in next {
            if total.len() <= MAX_GROUPS {
                total.entry(key).or_insert((point, 0.0)).1 += weight;
            }
        }
    }

    fn partial_size(&self) -> usize {
        20 * MAX_GROUPS
    }
}
