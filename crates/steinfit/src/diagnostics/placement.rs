//! Score methods see a density's slopes at the rows, which say almost nothing of how its mass is shared between
//! separated modes. These compare where the mass is with where the rows are.

/// Weighted points, by columns.
pub(crate) struct Cloud {
    pub columns: Vec<Vec<f64>>,
    pub weights: Vec<f64>,
}

/// The shares of the mass and of the rows that lie below `cut` in one column.
pub(crate) struct Gap {
    pub column: usize,
    pub cut: f64,
    pub mass: f64,
    pub rows: f64,
}

impl Gap {
    /// Kolmogorov's distance, on the column where it is largest. Cuts fall midway between rows, so that rounding
    /// opens no gap.
    pub fn widest(mass: &Cloud, rows: &Cloud) -> Option<Self> {
        let along = |column: usize| {
            let mut values = rows.columns[column].clone();
            values.sort_unstable_by(f64::total_cmp);
            values.dedup();
            let margin = |pair: &[f64]| pair.get(1).map_or(0.0, |next| (next - pair[0]) / 2.0);
            let last = values.len() - 1;
            let mut cuts = vec![values[0] - margin(&values)];
            cuts.extend(values.windows(2).map(|pair| pair[0] + margin(pair)));
            cuts.push(values[last] + margin(&values[last.saturating_sub(1)..]));
            let [mass, rows] = [mass, rows].map(|cloud| cloud.shares_below(column, &cuts));
            (0..cuts.len()).map(move |k| Self { column, cut: cuts[k], mass: mass[k], rows: rows[k] })
        };
        (0..rows.columns.len()).flat_map(along).max_by(|a, b| a.width().total_cmp(&b.width()))
    }

    pub fn width(&self) -> f64 {
        (self.mass - self.rows).abs()
    }
}

impl Cloud {
    fn shares_below(&self, column: usize, cuts: &[f64]) -> Vec<f64> {
        let mut shares = vec![0.0; cuts.len() + 1];
        for (value, weight) in self.columns[column].iter().zip(&self.weights).filter(|it| *it.1 > 1e-9) {
            shares[cuts.partition_point(|cut| cut <= value)] += weight;
        }
        let (total, mut below) = (shares.iter().sum::<f64>(), 0.0);
        for share in &mut shares {
            below += *share;
            *share = below / total;
        }
        shares
    }
}
