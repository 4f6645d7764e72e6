//! A model that was never fitted, with every parameter given.

use steinfit_expr::{Constants, Graph, Node, Summarize, Summary};

use super::{Options, mixture};
use crate::base::{Result, Setting, listed};
use crate::data::Table;
use crate::mcmc::Draws;
use crate::model::{Model, ModelText};
use crate::normalize::Law;

/// Draws from a model whose parameters are all set with [`Options::fix`]: `count` in all or, if it has
/// covariates, for each row of `at`.
///
/// [`Options::columns`] names the columns. Without it, their number is the largest index among those parameters.
pub fn sample(options: &Options, count: usize, at: Option<&Table>) -> Result<Draws> {
    let text = ModelText::find(&options.spec.model)?;
    let names = text.invent_columns(&options.spec, at)?;
    let program = text.program(&names)?;
    let lower = |summary: f64| {
        Model::new(&program, &names, None, &Constants::new(), Some(&Placeholder(summary)))?
            .mixed(options.spec.components, &Constants::new())?
            .with_values(&[], &options.spec.fix)
    };
    let (model, other) = (lower(0.3)?, lower(0.7)?);
    if !model.free.is_empty() {
        let free = listed(model.free.iter().map(|index| &model.parameters()[*index].name));
        return Err(invalid!(
            "without a saved fit, give {free} a value with {}, or list it in {} if it is a column",
            Setting::Fix,
            Setting::Columns
        ));
    }
    let point: Vec<f64> =
        (0..names.layout().inputs()).map(|input| 0.5 + 0.2 * (input as f64).cos()).collect();
    let [here, there] = [&model, &other]
        .map(|it| it.definition.graph.evaluate(&[it.definition.log_density], &point, &it.stated())[0]);
    if here != there && !(here.is_nan() && there.is_nan()) {
        return Err(invalid!("the model's density uses summaries of the data, so sample from a saved fit"));
    }
    let monitor = options.estimator.observer.watch();
    let law = |model: Model| {
        let values = model.stated();
        let mut law = Law::new(model.into(), &values, names.clone(), &[], false)?;
        law.monitor = monitor.clone();
        Ok(law)
    };
    mixture::draw(model, &law, (count, options.estimator.seed, at))
}

/// Stands in for the data. If the density is the same under two of these, it does not need any.
struct Placeholder(f64);

impl Summarize for Placeholder {
    fn summarize(&self, _: Summary, _: &Graph, values: &[Node]) -> Result<Vec<f64>, String> {
        Ok(vec![self.0; values.len()])
    }
}
