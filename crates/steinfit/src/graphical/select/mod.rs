//! The penalty path, and the choice of a step on it.

mod cross_validation;
mod ebic;
mod noise;
mod refit;

use super::parameters::{Parameters, pair_count};
use super::solve::{Obstacle, Problem, Solver};
use super::weights::Weights;
use super::{GraphOptions, PathStep, Selection};
use crate::base::{Cause, Error, Failure, Message, Result, Setting, Warning};
use refit::Refits;

const DEFAULT_STEPS: usize = 50;
/// The last penalty, as a share of the first.
const LAST_SHARE: f64 = 0.01;
const FEW_ROWS: f64 = 20.0;
/// KKT residuals, relative to scale: along the path, and for the estimate that is reported.
const PATH_TOLERANCE: f64 = 1e-6;
const FINAL_TOLERANCE: f64 = 1e-10;

/// The estimate at one step of a path.
pub(super) struct Choice {
    pub parameters: Parameters,
    pub steps: Vec<PathStep>,
    pub warnings: Vec<Warning>,
}

/// A path that is followed only as far as it is asked for.
struct Path<'a, const G: usize> {
    solver: Solver<'a, G>,
    lambdas: Vec<f64>,
    steps: Vec<PathStep>,
    /// The solutions of the first steps.
    kept: Vec<Parameters>,
    obstacle: Option<Obstacle>,
}

impl<'a, const G: usize> Path<'a, G> {
    fn new(solver: Solver<'a, G>, lambdas: Vec<f64>) -> Self {
        Self { solver, lambdas, steps: Vec::new(), kept: Vec::new(), obstacle: None }
    }

    /// Tells whether there was another step.
    fn advance(&mut self) -> Result<bool> {
        let Some(&lambda) = self.lambdas.get(self.steps.len()).filter(|_| self.obstacle.is_none()) else {
            return Ok(false);
        };
        self.solver.stage.1 = self.steps.len() as f64 / self.lambdas.len() as f64;
        self.obstacle = self.solver.solve(lambda, PATH_TOLERANCE)?;
        if self.obstacle.is_none() {
            let edges = self.solver.edge_count();
            self.steps.push(PathStep { lambda, edges, criterion: None, chosen: false });
        }
        Ok(self.obstacle.is_none())
    }

    /// The solution at a step, unless the path ends before it.
    fn reach(&mut self, step: usize) -> Result<Option<&Parameters>> {
        while self.kept.len() <= step && self.advance()? {
            self.kept.push(self.solver.current.pruned());
        }
        Ok(self.kept.get(step))
    }

    /// Solves a step that was kept again, to full precision.
    fn choose(mut self, step: usize, mut warnings: Vec<Warning>) -> Result<Choice> {
        let (lambda, mut parameters) = (self.lambdas[step], self.kept.swap_remove(step));
        self.solver.return_to(lambda, &parameters)?;
        match self.solver.solve(lambda, FINAL_TOLERANCE)? {
            None => parameters = self.solver.current.pruned(),
            Some(_) => warnings.push(warning!(
                "precision",
                "the loss is nearly flat in some direction, so the estimates have few correct digits. Columns that \
                 nearly repeat others do this; leave them out, or give {}",
                Setting::Multiplier.to("1.01")
            )),
        }
        self.steps[step].chosen = true;
        Ok(Choice { parameters, steps: self.steps, warnings })
    }
}

impl Obstacle {
    fn failure(self, lambda: f64) -> Error {
        let cause = if self == Self::NoRoom { Cause::Unavailable } else { Cause::NotConverged };
        Failure { cause, finding: self.explained(lambda), advice: Vec::new() }.into()
    }

    fn explained(self, lambda: f64) -> Message {
        match self {
            Self::NoRoom => message!(
                "at λ = {lambda:.3e} the graph is so dense that its Gram blocks pass the limit on memory"
            ),
            Self::NoMinimum => message!(
                "at λ = {lambda:.3e} the loss has no minimum that could be found. Too few rows, or columns that nearly \
                 determine one another, do this; for continuous columns a {} above 1 bounds the loss",
                Setting::Multiplier
            ),
        }
    }
}

/// The estimate at one penalty.
pub(super) fn at_penalty<const G: usize>(problem: Problem, lambda: f64) -> Result<Choice> {
    let mut path = Path::new(Solver::<G>::new(problem)?, vec![lambda]);
    path.reach(0)?;
    match path.obstacle {
        None => path.choose(0, Vec::new()),
        Some(obstacle) => {
            Err(obstacle.failure(lambda).advise([message!("Try a larger {}", Setting::Lambda)]))
        }
    }
}

impl<'a, const G: usize> Path<'a, G> {
    fn of(problem: Problem<'a>, count: usize) -> Result<Self> {
        let solver = Solver::<G>::new(problem)?;
        let lambda = |step: usize| solver.lambda() * LAST_SHARE.powf(step as f64 / (count - 1) as f64);
        let lambdas = (0..count).map(lambda).collect();
        Ok(Self::new(solver, lambdas))
    }
}

/// The least penalty that is judged in any case, and the estimate there.
pub(super) fn dense_step<const G: usize>(problem: Problem) -> Result<Option<(f64, Parameters)>> {
    // Long strides, since no step between is wanted.
    let mut path = Path::<G>::of(problem, DEFAULT_STEPS / 3)?;
    let last = Refits::new(problem, problem.loss).first_steps(&mut path)?.checked_sub(1);
    Ok(last.map(|it| (path.lambdas[it], path.kept.swap_remove(it))))
}

/// The estimate at the best step of the path.
pub(super) fn along_path<const G: usize>(
    problem: Problem,
    options: &GraphOptions,
    select: Selection,
) -> Result<Choice> {
    let (mut path, mut warnings) =
        (Path::<G>::of(problem, options.path.unwrap_or(DEFAULT_STEPS))?, Vec::new());
    let weights = balanced_weights(problem, &mut path)?;
    let balanced = problem.loss.with_weights(&weights);
    let refits = Refits::new(problem, &balanced);
    let mut criteria = match select {
        Selection::Cv => cross_validation::criteria(problem, &refits, &path.lambdas, options.seed)?,
        Selection::Ebic => ebic::criteria(&refits, &mut path, &mut warnings)?,
    };
    if path.reach(best(&criteria))?.is_none() {
        criteria.truncate(path.kept.len());
    }
    if criteria.is_empty() {
        let finding = "the rows are too few to judge any step of the path";
        return Err(failure!(TooLittleData, "{finding}; give a {}", Setting::Lambda));
    }
    while (options.path.is_some() || path.steps.len() < criteria.len()) && path.advance()? {}
    path.steps.iter_mut().zip(&criteria).for_each(|(step, criterion)| step.criterion = Some(*criterion));

    let chosen = best(&criteria);
    if let Some(obstacle) = path.obstacle {
        let reason = obstacle.explained(path.lambdas[path.steps.len()]);
        warnings.push(warning!("path", "the path ends after {} steps: {}", path.steps.len(), reason));
    }
    let is_still_falling = chosen == 0 || criteria[chosen] < criteria[chosen.saturating_sub(3)];
    let is_complete = |step: &PathStep| step.edges >= pair_count(problem.loss.basis.nodes.spans.len());
    if chosen + 1 == criteria.len() && is_still_falling && !is_complete(&path.steps[chosen]) {
        let remedy = message!("try a smaller {}", Setting::Lambda);
        let finding = "the best step is the last that could be judged, so a denser graph may fit better";
        warnings.push(warning!("path", "{finding}; {}", remedy));
    }
    let n = problem.loss.rows.n();
    if n < FEW_ROWS {
        warnings.push(warning!("few-rows", "{n} rows are too few for the choice of a step to be trusted"));
    }
    path.choose(chosen, warnings)
}

/// Weights under which every node's loss is equally noisy. Without them, two columns that are very alike would
/// decide the step for all the others.
fn balanced_weights<const G: usize>(problem: Problem, path: &mut Path<G>) -> Result<Weights> {
    let (refits, weights) = (Refits::new(problem, problem.loss), problem.loss.weights.clone());
    let has_weights = problem.loss.basis.columns.iter().any(|it| it.levels.is_empty());
    Ok(match has_weights.then(|| refits.densest(path)).transpose()?.flatten() {
        Some(densest) => weights.over(noise::of_nodes::<G>(refits.0, &densest)?),
        None => weights,
    })
}

/// Of steps that tie, the last shrinks least.
fn best(criteria: &[f64]) -> usize {
    (0..criteria.len()).rev().min_by(|a, b| criteria[*a].total_cmp(&criteria[*b])).unwrap_or(0)
}
