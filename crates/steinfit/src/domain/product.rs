//! Domains in which each column has a range of its own.

use std::f64::consts::PI;

use steinfit_expr::{Binary, Graph, Node};

use super::Domain;
use crate::base::{Result, Setting, alternatives};

impl Domain {
    /// One part for each column. If they are all the same it is that domain.
    pub fn product(parts: Vec<Self>) -> Result<Self> {
        if let Some(odd) = parts.iter().find(|it| !it.is_box() || matches!(it, Self::Product(_))) {
            return Err(invalid!("{odd} ties columns together, so it cannot be the domain of one"));
        }
        Ok(if parts.iter().all(|it| *it == parts[0]) { parts[0].clone() } else { Self::Product(parts) })
    }

    /// Reads `a=torus,b=positive`. A column that it does not name stays on `own`.
    pub fn by_column(text: &str, columns: &[String], own: &Self) -> Result<Self> {
        let mut parts: Vec<Option<Self>> = vec![None; columns.len()];
        for item in text.split(',') {
            let (name, domain) = item
                .rsplit_once('=')
                .ok_or_else(|| invalid!("{}: expected COLUMN=DOMAIN, but found `{item}`", Setting::Domain))?;
            let name = name.trim().trim_matches('`');
            let place = |same: &dyn Fn(&String) -> bool| columns.iter().position(same);
            let Some(column) =
                place(&|it| it == name).or_else(|| place(&|it| it.to_lowercase() == name.to_lowercase()))
            else {
                let hint = alternatives(
                    name,
                    &columns.iter().map(String::as_str).collect::<Vec<_>>(),
                    "modelled columns",
                );
                return Err(invalid!("{}: `{name}` is not modelled{hint}", Setting::Domain));
            };
            let no_polygon = |_: &_| Err(invalid!("a polygon cannot be the domain of one column"));
            if parts[column].replace(Self::parse(domain, no_polygon)?).is_some() {
                return Err(invalid!("{} names `{name}` twice", Setting::Domain));
            }
        }
        Self::product(
            parts
                .into_iter()
                .enumerate()
                .map(|(axis, it)| it.unwrap_or_else(|| own.axis(axis).clone()))
                .collect(),
        )
    }

    /// That of one column.
    pub fn axis(&self, axis: usize) -> &Self {
        if let Self::Product(parts) = self { &parts[axis.min(parts.len() - 1)] } else { self }
    }

    /// Those that its columns have.
    pub fn parts(&self) -> &[Self] {
        if let Self::Product(parts) = self { parts } else { std::slice::from_ref(self) }
    }

    /// Whether no constraint ties its columns together.
    pub fn is_box(&self) -> bool {
        !matches!(self, Self::Polygon(_) | Self::Sphere | Self::Simplex)
    }

    /// Whether a column on it can lie above or below a limit.
    pub fn is_ordered(&self) -> bool {
        self.is_box() && !matches!(self, Self::Torus | Self::Binary)
    }

    pub fn has_angles(&self) -> bool {
        self.parts().contains(&Self::Torus)
    }

    /// Whether every column holds whole numbers from 0 or more.
    pub fn is_counts(&self) -> bool {
        self.parts().iter().all(|it| matches!(it, Self::Counts | Self::Whole { lower: 0.0.., .. }))
    }

    /// Whether it has a discrete column, and is neither all spins nor all counts. Only the likelihood works there.
    pub fn is_mixed(&self) -> bool {
        self.parts().iter().any(Self::is_discrete) && !self.is_counts() && *self != Self::Binary
    }

    /// The ends of one column's coordinate, if this is that column's domain.
    pub fn range(&self) -> [f64; 2] {
        match self {
            Self::Torus => [-PI, PI],
            Self::Binary | Self::Sphere => [-1.0, 1.0],
            Self::Simplex => [0.0, 1.0],
            Self::Counts => [0.0, f64::INFINITY],
            Self::Whole { lower, upper } => [*lower, upper.unwrap_or(f64::INFINITY)],
            _ => self.bounds().unwrap_or([f64::NEG_INFINITY, f64::INFINITY]),
        }
    }

    /// 1 where a column of whole numbers can take this value, and else 0.
    pub fn holds(&self, graph: &mut Graph, value: Node) -> Node {
        let [below, above] = [self.range()[0] - 0.5, self.range()[1] + 0.5];
        let (floor, ceiling) = (graph.constant(below), graph.constant(above));
        let is_high = graph.binary(Binary::Less, floor, value);
        let is_low = if above.is_finite() { graph.binary(Binary::Less, value, ceiling) } else { Node::ONE };
        graph.mul(is_high, is_low)
    }

    /// Each coordinate for distances gets its column's centre and scale, but an angle's two get 0 and 1.
    pub fn embedded_extent(&self, extent: &[[f64; 2]]) -> Vec<[f64; 2]> {
        let own = |(axis, it): (usize, &[f64; 2])| {
            if *self.axis(axis) == Self::Torus { vec![[0.0, 1.0]; 2] } else { vec![*it] }
        };
        extent.iter().enumerate().flat_map(own).collect()
    }
}
