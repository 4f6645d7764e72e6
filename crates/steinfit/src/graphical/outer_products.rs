//! Sums of squares and products of some values of each row, over independent units: rows, or clusters of them.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use super::loss::Point;
use super::row_terms::RowTerms;
use crate::base::linalg::{add_scaled, add_to};
use crate::base::{ParallelMap, Result, Setting, Warning};
use crate::data::{Block, Encoded, Reduction, Rows};

/// The most clusters times values, whose sums are all held in memory.
const MAX_CLUSTER_SUMS: usize = 200_000_000;
const PIECE_VALUES: usize = 1 << 21;
const PIECES_AT_ONCE: usize = 8;
const FEW_CLUSTERS: usize = 20;

pub(super) struct OuterProducts {
    /// For each value, its products with the values of its group.
    pub products: Vec<f64>,
    pub clusters: Option<usize>,
}

/// A row's values fall into consecutive groups.
#[derive(Serialize, Deserialize)]
pub(super) struct Request<'a> {
    by_cluster: bool,
    count: usize,
    group: usize,
    point: Point<'a>,
    terms: RowTerms,
}

#[derive(Serialize, Deserialize)]
pub(super) struct Sums {
    products: Vec<f64>,
    /// By the bits of each cluster's code. `None` once they are too many.
    of_clusters: Option<BTreeMap<u64, Vec<f64>>>,
}

impl Request<'_> {
    fn empty(&self) -> Sums {
        Sums { products: vec![0.0; self.count * self.group], of_clusters: Some(BTreeMap::new()) }
    }

    fn add_products(&self, products: &mut [f64], values: &[f64], weight: f64) {
        for (index, (products, value)) in products.chunks_exact_mut(self.group).zip(values).enumerate() {
            let others = &values[index - index % self.group..];
            add_scaled(products, weight * value, others);
        }
    }

    fn of_piece(&self, piece: &Block) -> Sums {
        let mut sums = self.empty();
        for (row, values) in self.terms.at(&self.point, piece).chunks_exact(self.count).enumerate() {
            match piece.clusters().filter(|_| self.by_cluster).zip(sums.of_clusters.as_mut()) {
                None => self.add_products(&mut sums.products, values, piece.weight(row)),
                Some((codes, clusters)) => {
                    let total = clusters.entry(codes[row].to_bits()).or_insert_with(|| vec![0.0; self.count]);
                    add_scaled(total, piece.weight(row), values);
                }
            }
        }
        sums
    }
}

impl Reduction for Request<'_> {
    type Partial = Sums;

    fn encoded(&self) -> Option<Encoded> {
        Encoded::of(self)
    }

    fn reduce(&self, block: &Block) -> Result<Sums> {
        let (pieces, mut total): (Vec<Block>, _) =
            (block.pieces((PIECE_VALUES / self.count).clamp(1, 512)).collect(), self.empty());
        for pieces in pieces.chunks(PIECES_AT_ONCE) {
            let parts: Vec<Sums> = pieces.iter().par_map(|piece| self.of_piece(piece)).collect();
            parts.into_iter().for_each(|part| self.merge(&mut total, part));
        }
        Ok(total)
    }

    fn merge(&self, total: &mut Sums, next: Sums) {
        add_to(&mut total.products, &next.products);
        total.of_clusters =
            total.of_clusters.take().zip(next.of_clusters).and_then(|(mut clusters, more)| {
                for (code, sums) in more {
                    clusters.entry(code).and_modify(|total| add_to(total, &sums)).or_insert(sums);
                }
                (clusters.len() * self.count <= MAX_CLUSTER_SUMS).then_some(clusters)
            });
    }

    fn partial_size(&self) -> usize {
        PIECE_VALUES
    }
}

impl OuterProducts {
    /// Of `count` values in groups of `group`. The units are clusters, if there are any.
    pub fn new(rows: &Rows, count: usize, group: usize, point: Point, terms: RowTerms) -> Result<Self> {
        // A node's own noise only balances the weights, so it is taken row by row.
        let by_cluster = rows.layout().dependence.is_clustered() && !matches!(terms, RowTerms::OwnSlopes);
        let request = Request { by_cluster, count, group, point, terms };
        let Sums { mut products, of_clusters } = rows.fold(&request)?;
        let remedy = message!("use fewer {}, or larger clusters", Setting::Columns);
        let clusters = of_clusters.ok_or_else(|| {
            invalid!("clusters times parameters pass the limit of {MAX_CLUSTER_SUMS}; {}", remedy)
        })?;
        if clusters.len() == 1 {
            return Err(invalid!(
                "{} needs two clusters or more, but all rows are in one; name another column, or leave it out",
                Setting::Cluster
            ));
        }
        clusters.values().for_each(|sums| request.add_products(&mut products, sums, 1.0));
        Ok(Self { products, clusters: request.by_cluster.then_some(clusters.len()) })
    }

    pub fn warning(&self) -> Option<Warning> {
        let count = self.clusters.filter(|count| *count < FEW_CLUSTERS)?;
        let effect = "expect the noise to be understated, and false edges";
        Some(warning!("few-clusters", "{count} clusters are few: {effect}"))
    }
}
