//! Checks that integration by parts holds on the domain, for this model and diffusion at given parameters.

use std::f64::consts::TAU;

use steinfit_expr::{Graph, Node, Tape};

use super::problem::Problem;
use super::setup::Setup;
use crate::base::error::{Result, Warning};
use crate::base::linalg::dot;
use crate::data::at_points;
use crate::domain::{Approach, Domain, not_periodic};
use crate::model::Model;
use crate::options::Method;

struct Checker<'a> {
    setup: &'a Setup<'a>,
    graph: &'a Graph,
    params: &'a [f64],
    /// mᵀs
    drift: Vec<Node>,
    /// mᵀn, with a vector n as further inputs.
    across: Vec<Node>,
}

pub(super) fn check_validity(
    setup: &Setup,
    model: &mut Model,
    theta: &[f64],
    held: &[f64],
) -> Result<Vec<Warning>> {
    let (params, pilot) = (&[theta, held].concat(), setup.problem.rows.pilot());
    let is_stated = model.definition.diffusion.is_some() && setup.method.is_stein();
    let mut warnings = Vec::new();
    if is_stated {
        warnings.extend(setup.diffusion.check(&mut form.graph, params, &pilot)?);
    }
    if form.domain == Domain::Real || form.domain.is_discrete() {
        return Ok(warnings);
    }
    let (score, inputs) = (form.score(setup.form.log_density), pilot.layout.inputs());
    let graph = &mut form.graph;
    let vector: Vec<Node> = (0..score.len()).map(|axis| graph.input(inputs + axis)).collect();
    let [drift, across] = [score, vector].map(|it| setup.diffusion.project(graph, &it));
    let checker = Checker { setup, graph, params, drift, across };
    checker.check_periodic()?;
    checker.check_edge_rows()?;
    if setup.method.is_stein() {
        warnings.extend(is_stated.then(|| checker.boundary_warning()).flatten());
        warnings.extend(warnings.is_empty().then(|| checker.weightless_warning()).flatten());
    }
    warnings.extend(warnings.is_empty().then(|| checker.edge_rows_warning()).flatten());
    Ok(warnings)
}

fn length(vector: &[f64]) -> f64 {
    dot(vector, vector).sqrt()
}

impl Checker<'_> {
    fn at(&self, nodes: &[Node], points: &[Vec<f64>]) -> Vec<Vec<f64>> {
        at_points(&Tape::compile(self.graph, &[], nodes).bind(self.params), points)
    }

    /// Whether any node differs between two lists of points, beyond this share of its size on the pilot.
    fn differs(&self, nodes: &[Node], [before, after]: [&[Vec<f64>]; 2], share: f64) -> bool {
        let sample = self.at(nodes, &self.setup.problem.inner_points(8));
        let typical = sample.iter().map(|values| length(values)).fold(0.0, f64::max);
        let mut pairs =
            self.at(nodes, before).into_iter().flatten().zip(self.at(nodes, after).into_iter().flatten());
        pairs.any(|(a, b)| (a - b).abs() > share * (a.abs() + typical))
    }

    fn check_periodic(&self) -> Result<()> {
        let (pilot, names) = (self.setup.problem.rows.pilot(), &self.setup.problem.names);
        if names.coding.domain != Domain::Torus {
            return Ok(());
        }
        let turned = |axis: usize, turn: f64| {
            pilot.head(4).points().into_iter().map(move |mut point| {
                point[axis] += turn;
                point
            })
        };
        let [before, after] = [0.0, TAU]
            .map(|turn| (0..names.columns.len()).flat_map(|axis| turned(axis, turn)).collect::<Vec<_>>());
        for (what, nodes) in
            [("log density", &[self.setup.form.log_density][..]), ("diffusion", &self.setup.chosen)]
        {
            if self.differs(nodes, [&before, &after], 1e-8) {
                return Err(not_periodic(what));
            }
        }
        Ok(())
    }

    /// Rows on the boundary enter by their limit, so there must be one.
    fn check_edge_rows(&self) -> Result<()> {
        let (names, near) = (&self.setup.problem.names, &self.setup.problem.rows.edge_rows);
        let mut further = near.clone();
        for [bound, floor] in names.coding.floors() {
            let coordinates = further.iter_mut().flat_map(|point| &mut point[..self.drift.len()]);
            coordinates
                .filter(|value| **value == floor)
                .for_each(|value| *value = bound + 1024.0 * (floor - bound));
        }
        let (nodes, fault) = match self.setup.method {
            Method::Mle | Method::Cd => {
                (&[self.setup.form.log_density][..], "the likelihood is zero or infinite; use --method sm")
            }
            _ => (
                &self.drift[..],
                "the objective has no finite limit; use a --diffusion that vanishes faster there",
            ),
        };
        if self.differs(nodes, [near, &further], 1e-3) {
            return Err(failure!(
                NotADensity,
                "some rows lie exactly on the boundary of {}, where {fault}, or leave those rows out",
                names.coding.domain
            ));
        }
        Ok(())
    }

    fn boundary_warning(&self) -> Option<Warning> {
        let (problem, dimension) = (self.setup.problem, self.drift.len());
        let nodes = [&[self.setup.form.log_density], &self.drift[..], &self.across].concat();
        let tape = Tape::compile(self.graph, &[], &nodes);
        // The bias pulls a fit to just where the drift stops diverging, so it is judged a little to the side.
        let mut nudged = self.params.to_vec();
        nudged[..self.setup.form.unknowns.len()]
            .iter_mut()
            .for_each(|it| *it += 1e-3 * (1.0 + it.abs()).min(1e3));
        let judge = |inner: &Vec<f64>, path: &Approach| {
            let [far, near] = path.near_points();
            let points = [inner.clone(), far, near].map(|point| [point, path.normal.clone()].concat());
            let values = at_points(&tape.bind(&nudged), &points);
            let [drifts, flows] =
                [1, 1 + dimension].map(|first| [0, 1, 2].map(|k| length(&values[k][first..][..dimension])));
            // Each of these goes like the distance to the power that is found.
            let [density, drift, flow] =
                [values[1][0] - values[2][0], (drifts[1] / drifts[2]).ln(), (flows[1] / flows[2]).ln()]
                    .map(|fall| fall / Approach::RATIO.ln());
            let manner = if flow < 0.05 && flows[2] > 1e-8 * flows[0] {
                "does not vanish"
            } else if drift < -0.05 && density + 4.0 * drift < -0.95 {
                "vanishes too slowly for this density"
            } else {
                return None;
            };
            let place = path.place(&problem.names.columns);
            let advice = "so the estimate may be biased and its intervals wrong. It should fall like the distance \
                          to the boundary, as the default does";
            Some(Warning::new(
                "boundary",
                format!("the diffusion {manner} at the boundary, at {place}, {advice}"),
            ))
        };
        let along_paths = |inner: &Vec<f64>| {
            problem
                .names
                .coding
                .domain
                .approaches(inner, dimension)
                .iter()
                .find_map(|path| judge(inner, path))
        };
        problem.inner_points(4).iter().find_map(along_paths)
    }

    /// Values on a bound are often capped or coded ones, and one alone is a gross outlier if the density vanishes there.
    fn edge_rows_warning(&self) -> Option<Warning> {
        const MANY: f64 = 0.02;
        const IMPOSSIBLE: f64 = 200.0;
        let Problem { rows, names, .. } = self.setup.problem;
        names.coding.domain.bounds().filter(|_| !rows.edge_rows.is_empty())?;
        let (pilot, floors) = (rows.pilot(), names.coding.floors());
        let is_on_edge = |row: &usize| {
            pilot.columns[..self.drift.len()]
                .iter()
                .any(|it| floors.iter().any(|[_, floor]| it[*row] == *floor))
        };
        let share = (0..pilot.len()).filter(is_on_edge).map(|row| pilot.weight(row)).sum::<f64>()
            / pilot.total_weight();
        let [on_edge, inside] = [&rows.edge_rows, &self.setup.problem.inner_points(8)].map(|points| {
            self.at(&[self.setup.form.log_density], points)
                .iter()
                .map(|it| it[0])
                .fold(f64::INFINITY, f64::min)
        });
        let finding = match on_edge < inside - IMPOSSIBLE {
            true => "some rows lie exactly on the boundary, where the fitted density is zero".into(),
            false if share > MANY * self.drift.len() as f64 => {
                format!("{:.0}% of the rows lie exactly on the boundary", 100.0 * share)
            }
            false => return None,
        };
        Some(Warning::new(
            "boundary",
            format!(
                "{finding}. If those values are capped, rounded or stand for missing ones, they bias the estimate"
            ),
        ))
    }

    fn weightless_warning(&self) -> Option<Warning> {
        const MANY: f64 = 0.2;
        let sample = self.setup.problem.rows.pilot().head(2000);
        let sizes: Vec<f64> =
            self.at(&self.setup.diffusion.entries(), &sample.points()).iter().map(|it| length(it)).collect();
        let largest = sizes.iter().copied().fold(0.0, f64::max);
        let weightless =
            (0..sample.len()).filter(|row| sizes[*row] <= 1e-14 * largest).map(|row| sample.weight(row));
        let share = weightless.sum::<f64>() / sample.total_weight();
        let message = format!(
            "{:.0}% of the rows lie where the diffusion vanishes, as it does on the boundary. They enter only by their \
             limit there, which can move the estimate. A density describes such data poorly if those values are exact",
            100.0 * share
        );
        (share > MANY && self.setup.problem.settings.robust.is_none())
            .then(|| Warning::new("boundary", message))
    }
}
