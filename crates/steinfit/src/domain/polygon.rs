//! A region of the plane. A point is inside if it lies within an odd number of rings, so a ring inside
//! another is a hole.

use serde::{Deserialize, Serialize};
use steinfit_expr::{Binary, Graph, Node};

type Point = [f64; 2];
type Edge = [Point; 2];

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct Polygon {
    /// Each has three vertices or more, and does not repeat its first.
    pub rings: Vec<Vec<Point>>,
}

/// A part between two vertical lines.
#[derive(Clone, serde::Serialize, serde::Deserialize)]
pub(crate) struct Trapezoid {
    pub sides: [f64; 2],
    /// The heights of the lower edge and of the upper one, on each side.
    pub lower: [f64; 2],
    pub upper: [f64; 2],
}

impl Polygon {
    fn edges(&self) -> impl Iterator<Item = Edge> + Clone {
        self.rings.iter().flat_map(|ring| (0..ring.len()).map(|k| [ring[k], ring[(k + 1) % ring.len()]]))
    }

    /// The least and the greatest of all coordinates.
    pub fn range(&self) -> [f64; 2] {
        crate::base::linalg::range(self.rings.iter().flatten().flatten().copied())
    }

    pub fn contains(&self, [x, y]: Point) -> bool {
        let is_above = |edge: &Edge| (edge[0][0] > x) != (edge[1][0] > x) && height(edge, x) > y;
        self.edges().filter(is_above).count() % 2 == 1
    }

    pub fn distance(&self, point: Point) -> f64 {
        self.edges().map(|edge| gap(point, foot(&edge, point))).fold(f64::INFINITY, f64::min)
    }

    /// The nearest point of the boundary, and of a few other edges that nothing hides from `point`.
    pub fn visible_feet(&self, point: Point) -> Vec<Point> {
        let mut feet: Vec<Point> = self.edges().map(|edge| foot(&edge, point)).collect();
        feet.sort_by(|a, b| gap(point, *a).total_cmp(&gap(point, *b)));
        let just_before = |foot: &Point| [0, 1].map(|k| foot[k] + 1e-6 * (point[k] - foot[k]));
        let is_visible = |foot: &Point| self.edges().all(|edge| !cross(&edge, &[point, just_before(foot)]));
        feet.into_iter().take(16).filter(is_visible).collect()
    }

    /// A vertex of an edge that crosses another.
    pub fn crossing(&self) -> Option<Point> {
        let edges: Vec<Edge> = self.edges().collect();
        let crosses_earlier = |k: &usize| edges[..*k].iter().any(|other| cross(&edges[*k], other));
        (0..edges.len()).find(crosses_earlier).map(|k| edges[k][0])
    }

    /// The distance from the first two inputs to the nearest edge, with each axis over its scale.
    pub fn distance_node(&self, graph: &mut Graph, scales: Point) -> Node {
        let mut nearest = None;
        for [from, to] in self.edges() {
            let along = [0, 1].map(|k| (to[k] - from[k]) / scales[k]);
            let offset = [0, 1].map(|k| {
                let input = graph.input(k);
                let shifted = graph.shift(input, -from[k]);
                graph.scale(scales[k].recip(), shifted)
            });
            let factors = along.map(|it| graph.constant(it / (along[0] * along[0] + along[1] * along[1])));
            let share = graph.dot(&factors, &offset);
            let share = graph.min(share, Node::ONE);
            let share = graph.max(share, Node::ZERO);
            let apart = [0, 1].map(|k| {
                let on_edge = graph.scale(along[k], share);
                graph.binary(Binary::Sub, offset[k], on_edge)
            });
            let square = graph.dot(&apart, &apart);
            nearest = Some(nearest.map_or(square, |so_far| graph.min(so_far, square)));
        }
        // This keeps the root's slope finite on the boundary itself.
        let square = graph.shift(nearest.unwrap_or(Node::ZERO), 1e-100);
        graph.sqrt(square)
    }

    /// Pieces that cover it once.
    pub fn trapezoids(&self) -> Vec<Trapezoid> {
        let mut cuts: Vec<f64> = self.edges().map(|edge| edge[0][0]).collect();
        cuts.sort_by(f64::total_cmp);
        cuts.dedup();
        let mut pieces = Vec::new();
        for &[left, right] in cuts.array_windows() {
            let spans = |[from, to]: &Edge| from[0].min(to[0]) <= left && right <= from[0].max(to[0]);
            let mut heights: Vec<Point> =
                self.edges().filter(spans).map(|edge| [left, right].map(|x| height(&edge, x))).collect();
            heights.sort_by(|a, b| (a[0] + a[1]).total_cmp(&(b[0] + b[1])));
            let pairs = heights.as_chunks().0.iter().filter(|[lower, upper]| lower != upper);
            pieces.extend(pairs.map(|&[lower, upper]| Trapezoid { sides: [left, right], lower, upper }));
        }
        pieces
    }
}

fn height([from, to]: &Edge, x: f64) -> f64 {
    from[1] + (x - from[0]) / (to[0] - from[0]) * (to[1] - from[1])
}

fn gap(a: Point, b: Point) -> f64 {
    (a[0] - b[0]).hypot(a[1] - b[1])
}

/// The edge's nearest point.
fn foot([from, to]: &Edge, point: Point) -> Point {
    let reach: f64 = (0..2).map(|k| (point[k] - from[k]) * (to[k] - from[k])).sum();
    let share = (reach / gap(*from, *to).powi(2)).clamp(0.0, 1.0);
    [0, 1].map(|k| from[k] + share * (to[k] - from[k]))
}

/// Whether each edge has the other's ends strictly on its two sides.
fn cross(a: &Edge, b: &Edge) -> bool {
    let side = |[from, to]: &Edge, point: Point| {
        (to[0] - from[0]) * (point[1] - from[1]) - (to[1] - from[1]) * (point[0] - from[0])
    };
    side(a, b[0]) * side(a, b[1]) < 0.0 && side(b, a[0]) * side(b, a[1]) < 0.0
}
