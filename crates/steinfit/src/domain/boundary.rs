//! A domain's edges: the distance to them, and paths that lead there.

use steinfit_expr::{Graph, Node};

use super::Domain;

/// A straight path from a point of the boundary into the domain.
pub(crate) struct Approach {
    end: Vec<f64>,
    /// From there to an inner point.
    offset: Vec<f64>,
    /// The inward normal, of any length.
    pub normal: Vec<f64>,
    /// The column that reaches its bound; `None` for a polygon.
    pub axis: Option<usize>,
}

impl Approach {
    /// The factor between the distances of [`Self::near_points`].
    pub const RATIO: f64 = 64.0;

    /// Two points very near the boundary, the nearer one last.
    pub fn near_points(&self) -> [Vec<f64>; 2] {
        // A boundary far from zero cannot be approached beyond its own rounding.
        let moving =
            self.end.iter().zip(&self.offset).zip(&self.normal).filter(|(_, normal)| **normal != 0.0);
        let (size, length) = moving.fold((0.0, 0.0), |(size, length): (f64, f64), ((end, offset), _)| {
            (size.max(end.abs()), length.max(offset.abs()))
        });
        let share = (1e-12 * size / length).clamp(1e-12, 1e-3);
        [Self::RATIO * share, share].map(|share| {
            self.end.iter().zip(&self.offset).map(|(end, offset)| end + share * offset).collect()
        })
    }

    pub fn place(&self, columns: &[String]) -> String {
        self.axis
            .map_or("the polygon's edge".into(), |axis| format!("`{}` = {}", columns[axis], self.end[axis]))
    }
}

impl Domain {
    /// The distance to each edge, with the column that it bounds; `None` stands for all. A polygon's is
    /// measured in `scales`.
    pub fn edge_distances(&self, graph: &mut Graph, scales: &[f64]) -> Vec<(Option<usize>, Node)> {
        if let Self::Polygon(polygon) = self {
            return vec![(None, polygon.distance_node(graph, [scales[0], scales[1]]))];
        }
        let sides =
            (0..scales.len()).flat_map(|axis| self.ends(axis).map(move |(end, sign)| (axis, end, sign)));
        let distance = |(axis, end, sign): (usize, f64, f64)| {
            let input = graph.input(axis);
            let offset = graph.shift(input, -end);
            (Some(axis), graph.scale(sign, offset))
        };
        sides.map(distance).collect()
    }

    /// Each finite bound of a column, and the direction that leads inside.
    fn ends(&self, axis: usize) -> impl Iterator<Item = (f64, f64)> {
        let bounds = self.axis(axis).bounds().into_iter().flatten();
        bounds.zip([1.0, -1.0]).filter(|(end, _)| end.is_finite())
    }

    /// A path from each edge to `point`, which holds any covariates after its `dimension` coordinates.
    pub fn approaches(&self, point: &[f64], dimension: usize) -> Vec<Approach> {
        let path = |end: Vec<f64>, normal: Option<Vec<f64>>, axis| {
            let offset: Vec<f64> = point.iter().zip(&end).map(|(inner, end)| inner - end).collect();
            Approach { normal: normal.unwrap_or_else(|| offset[..dimension].to_vec()), end, offset, axis }
        };
        let to_bound = |axis: usize, bound: f64, sign: f64| {
            let mut end = point.to_vec();
            end[axis] = bound;
            if let Some(surface) = self.surface() {
                surface.retract(&mut end[..dimension]);
            }
            path(end, Some((0..dimension).map(|j| sign * f64::from(j == axis)).collect()), Some(axis))
        };
        match self {
            Self::Polygon(polygon) => {
                let feet = polygon.visible_feet([point[0], point[1]]);
                feet.into_iter().map(|foot| path([&foot[..], &point[2..]].concat(), None, None)).collect()
            }
            Self::Simplex => (0..dimension).map(|axis| to_bound(axis, 0.0, 1.0)).collect(),
            _ => (0..dimension)
                .flat_map(|axis| self.ends(axis).map(move |end| (axis, end)))
                .map(|(axis, (end, sign))| to_bound(axis, end, sign))
                .collect(),
        }
    }

    /// Whether a point lies inside by more than rounding error, given each column's scale.
    pub fn is_inner(&self, point: &[f64], scales: &[f64]) -> bool {
        const MARGIN: f64 = 1e-6;
        match self {
            Self::Polygon(polygon) => {
                let point = [point[0], point[1]];
                polygon.contains(point) && polygon.distance(point) > MARGIN * scales[0].min(scales[1])
            }
            Self::Simplex => point[..scales.len()].iter().all(|part| *part > MARGIN),
            _ => (0..scales.len()).all(|axis| {
                self.ends(axis).all(|(end, sign)| sign * (point[axis] - end) > MARGIN * scales[axis])
            }),
        }
    }
}
