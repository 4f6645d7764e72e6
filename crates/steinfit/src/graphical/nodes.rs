//! The nodes that stand for a table's columns.
//!
//! A column is one node, unless it is categorical. Then each level but the commonest is a node of its own, whose part of the
//! pseudolikelihood is the chance of that level against the commonest (Begg and Gray 1984).

use std::ops::Range;

use serde::{Deserialize, Serialize};

use crate::data::ColumnNames;
use crate::domain::Level;

/// A level's node where the column has a third level. It is none of the node's scores, but counts as 0 in its neighbours.
const ELSEWHERE: f64 = -f64::MIN_POSITIVE;

#[derive(Clone, Serialize, Deserialize)]
pub(super) struct Node {
    pub column: usize,
    /// The level that it marks, in a categorical column.
    pub level: Option<usize>,
    /// The values that it takes; none if it is continuous or a spin.
    pub scores: Vec<f64>,
}

#[derive(Clone, Serialize, Deserialize)]
pub(super) struct Nodes {
    pub all: Vec<Node>,
    /// Those of each column.
    pub spans: Vec<Range<usize>>,
}

impl Nodes {
    pub fn new(names: &ColumnNames, categorical: &[String]) -> Self {
        let (mut all, mut spans) = (Vec::new(), Vec::new());
        for (column, name) in names.columns.iter().enumerate() {
            let (levels, first) = (names.levels(name), all.len());
            if levels.len() > 2 && categorical.contains(name) {
                all.extend((1..levels.len()).map(|it| Node {
                    column,
                    level: Some(it),
                    scores: vec![0.0, 1.0],
                }));
            } else {
                let score = |(place, level): (usize, &Level)| match level {
                    Level::Number(value) if !categorical.contains(name) => *value,
                    _ => place as f64,
                };
                all.push(Node {
                    column,
                    level: None,
                    scores: levels.iter().enumerate().map(score).collect(),
                });
            }
            spans.push(first..all.len());
        }
        Self { all, spans }
    }

    /// For messages.
    pub fn names(&self, names: &ColumnNames) -> Vec<String> {
        let name = |Node { column, level, .. }: &Node| {
            let name = &names.columns[*column];
            level.map_or_else(|| name.clone(), |it| format!("{name}={}", names.levels(name)[it]))
        };
        self.all.iter().map(name).collect()
    }

    /// In a parameter's name: the column's place, and that of any level.
    pub fn index(&self, node: usize) -> String {
        let Node { column, level, .. } = self.all[node];
        level.map_or_else(|| (column + 1).to_string(), |it| format!("{}:{}", column + 1, it + 1))
    }

    /// 0 if the column is continuous or a spin.
    pub fn level_count(&self, column: usize) -> usize {
        let span = &self.spans[column];
        if span.len() > 1 { span.len() + 1 } else { self.all[span.start].scores.len() }
    }

    /// A node's value, where its column has this one. That of a column with levels is a place among them.
    pub fn value(&self, node: usize, cell: f64) -> f64 {
        match &self.all[node] {
            Node { level: Some(level), .. } if cell == *level as f64 => 1.0,
            Node { level: Some(_), .. } if cell != 0.0 => ELSEWHERE,
            Node { scores, .. } => scores.get(cell as usize).copied().unwrap_or(cell),
        }
    }

    pub fn point(&self, cells: &[f64]) -> Vec<f64> {
        self.all.iter().enumerate().map(|(node, it)| self.value(node, cells[it.column])).collect()
    }

    /// The inverse of [`Self::point`].
    pub fn cells(&self, point: &[f64]) -> Vec<f64> {
        let cell = |(column, span): (usize, &Range<usize>)| {
            let holds = |cell: &f64| span.clone().all(|node| self.value(node, *cell) == point[node]);
            (0..self.level_count(column)).map(|it| it as f64).find(holds).unwrap_or(point[span.start])
        };
        self.spans.iter().enumerate().map(cell).collect()
    }

    /// The columns that two nodes join.
    pub fn columns(&self, pair: [usize; 2]) -> [usize; 2] {
        pair.map(|node| self.all[node].column)
    }
}
