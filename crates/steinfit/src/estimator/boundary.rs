//! Checks that integration by parts holds on the domain, for this model and diffusion at given parameters.

use steinfit_expr::{Node, Tape};

use super::{Problem, Setup};
use crate::base::linalg::{dot, range};
use crate::base::{Result, Warning};
use crate::data::{at_columns, at_points, transposed};
use crate::domain::{Approach, Domain, check_periodic};

struct Checker<'a> {
    setup: &'a Setup<'a>,
    params: &'a [f64],
    /// mᵀs
    drift: Vec<Node>,
    /// mᵀn, with a vector n as further inputs.
    across: Vec<Node>,
}

impl Setup<'_> {
    pub fn check_boundary(&mut self, theta: &[f64]) -> Result<Vec<Warning>> {
        let (params, pilot, form) =
            (&[theta, &self.held].concat(), self.problem.rows.pilot(), &mut self.form);
        let is_stein = self.method.estimator().is_stein();
        let (is_stated, mut warnings) =
            (self.problem.model.definition.diffusion.is_some() && is_stein, Vec::new());
        if is_stated {
            warnings.extend(self.diffusion.check(&form.graph, params, &pilot)?);
        }
        if form.domain == Domain::Real || form.domain.is_discrete() {
            return Ok(warnings);
        }
        let (score, inputs) = (form.score(form.log_density), pilot.layout.inputs());
        let vector: Vec<Node> = (0..score.len()).map(|axis| form.graph.input(inputs + axis)).collect();
        let [drift, across] = [score, vector].map(|it| self.diffusion.project(&mut form.graph, &it));
        let checker = Checker { setup: self, params, drift, across };
        checker.check_periodic()?;
        checker.check_edge_rows()?;
        warnings.extend(is_stated.then(|| checker.boundary_warning()).flatten());
        warnings.extend((is_stein && warnings.is_empty()).then(|| checker.weightless_warning()).flatten());
        warnings.extend(warnings.is_empty().then(|| checker.edge_rows_warning()).flatten());
        Ok(warnings)
    }
}

fn length(vector: &[f64]) -> f64 {
    dot(vector, vector).sqrt()
}

impl Checker<'_> {
    fn at(&self, nodes: &[Node], points: &[Vec<f64>]) -> Vec<Vec<f64>> {
        at_points(&Tape::compile(&self.setup.form.graph, &[], nodes).bind(self.params), points)
    }

    fn check_periodic(&self) -> Result<()> {
        let Setup { problem, form, chosen, .. } = self.setup;
        if !form.domain.has_angles() {
            return Ok(());
        }
        let points = transposed(&problem.rows.pilot().head(4).points());
        for (what, nodes) in [("log density", &[form.log_density][..]), ("diffusion", chosen)] {
            let tape = Tape::compile(&form.graph, &[], nodes);
            let each_alone = form.domain.angles(form.dimension).map(|axis| axis..axis + 1);
            check_periodic(what, &points, each_alone, 1.0, |x| at_columns(&tape.bind(self.params), x))?;
        }
        Ok(())
    }

    /// Rows on the boundary enter by their limit, so there must be one.
    fn check_edge_rows(&self) -> Result<()> {
        let (names, near) = (&self.setup.problem.names, &self.setup.problem.rows.edge_rows);
        let mut further = near.clone();
        for column in 0..self.drift.len() {
            for [bound, floor] in names.coding.floors(column) {
                let values =
                    further.iter_mut().map(|point| &mut point[column]).filter(|value| **value == floor);
                values.for_each(|value| *value = bound + 1024.0 * (floor - bound));
            }
        }
        let estimator = self.setup.method.estimator();
        let nodes = if estimator.is_stein() { &self.drift[..] } else { &[self.setup.form.log_density] };
        let inside = self.at(nodes, &self.setup.problem.inner_points(8));
        let typical = inside.iter().map(|values| length(values)).fold(0.0, f64::max);
        let has_limit = |(near, further): (Vec<f64>, Vec<f64>)| {
            // Every row may have a zero, and then its own other parts give the scale.
            let scale = if inside.is_empty() { length(&further) } else { typical };
            !near.iter().zip(&further).any(|(a, b)| (a - b).abs() > 1e-3 * (a.abs() + scale))
        };
        if !self.at(nodes, near).into_iter().zip(self.at(nodes, &further)).all(has_limit) {
            return Err(failure!(
                NotFinite,
                "some rows lie exactly on the boundary of {}, where {}, or leave those rows out",
                names.coding.domain,
                estimator.fault_on_boundary()
            ));
        }
        Ok(())
    }

    fn boundary_warning(&self) -> Option<Warning> {
        let (problem, dimension) = (self.setup.problem, self.drift.len());
        let nodes = [&[self.setup.form.log_density], &self.drift[..], &self.across].concat();
        let tape = Tape::compile(&self.setup.form.graph, &[], &nodes);
        // The bias pulls a fit to just where the drift stops diverging, so it is judged a little to the side.
        let (mut nudged, count) = (self.params.to_vec(), self.setup.form.unknowns.len());
        nudged[..count].iter_mut().for_each(|it| *it += 1e-3 * (1.0 + it.abs()).min(1e3));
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
            Some(warning!("boundary", "the diffusion {manner} at the boundary, at {place}, {advice}"))
        };
        let domain = &problem.names.coding.domain;
        let along_paths =
            |inner: &Vec<f64>| domain.approaches(inner, dimension).iter().find_map(|path| judge(inner, path));
        problem.inner_points(4).iter().find_map(along_paths)
    }

    /// Values on a bound are often capped or coded ones, and one alone is a gross outlier if the density vanishes there.
    fn edge_rows_warning(&self) -> Option<Warning> {
        const MANY: f64 = 0.02;
        const IMPOSSIBLE: f64 = 200.0;
        let Problem { rows, names, .. } = self.setup.problem;
        if !names.coding.domain.is_box() || rows.edge_rows.is_empty() {
            return None;
        }
        let (pilot, floors) =
            (rows.pilot(), Vec::from_iter((0..self.drift.len()).map(|it| names.coding.floors(it))));
        let is_on_edge = |row: &usize| {
            pilot.columns.iter().zip(&floors).any(|(column, own)| own.iter().any(|it| column[*row] == it[1]))
        };
        let weight: f64 = (0..pilot.len()).filter(is_on_edge).map(|row| pilot.weight(row)).sum();
        let share = weight / pilot.total_weight();
        let lowest = |points| range(self.at(&[self.setup.form.log_density], points).concat())[0];
        let (on_edge, inside) = (lowest(&rows.edge_rows), lowest(&self.setup.problem.inner_points(8)));
        let finding = match on_edge < inside - IMPOSSIBLE {
            true => "some rows lie exactly on the boundary, where the fitted density is zero".into(),
            false if share > MANY * self.drift.len() as f64 => {
                format!("{:.0}% of the rows lie exactly on the boundary", 100.0 * share)
            }
            false => return None,
        };
        let advice = "If those values are capped, rounded or stand for missing ones, they bias the estimate";
        Some(warning!("boundary", "{finding}. {advice}"))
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
