//! A model together with its rows and settings: all that an estimator is built from.

use std::sync::Arc;

use faer::Mat;
use steinfit_expr::Constants;

use super::settings::ties_warning;
use super::{Method, MethodOptions, Settings, auto};
use crate::base::{Result, Setting, Stream, Warning, listed_where};
use crate::data::{ColumnNames, Incomplete, Rows, Spread, Summarizer, Table, clusters, load};
use crate::domain::Domain;
use crate::model::{Model, ModelText, Specification};

#[derive(Clone)]
pub(crate) struct Problem {
    pub text: ModelText,
    pub names: ColumnNames,
    pub model: Arc<Model>,
    pub method: Method,
    pub settings: Settings,
    /// Of each modelled column and then each covariate.
    pub spreads: Vec<Spread>,
    pub rows: Arc<Rows>,
}

impl Problem {
    /// Its method may still be `auto`, and the estimator has yet to [`configure`](super::Estimator::configure) it.
    pub fn new(table: &Table, spec: &Specification, options: &MethodOptions) -> Result<(Self, Vec<Warning>)> {
        let text = ModelText::find(&spec.model)?;
        let (mut names, mut warnings) = text.choose_columns(table, spec)?;
        let program = text.program(&names)?;
        let own_method = program.method(Method::NAMES)?.map(str::parse).transpose()?;
        let method = options.method.or(own_method).unwrap_or(Method::Auto);
        let implied = auto::implied(options).filter(|_| method == Method::Auto);
        options.check_for(implied.as_ref().map_or(method, |it| it.method), &names.coding.domain)?;
        if spec.weights.is_some() && options.optimizer.is_some() {
            let auto = Setting::Optimizer.to("auto");
            return Err(invalid!("{} cannot be combined with minibatches; use {}", Setting::Weights, auto));
        }

        if names.coding.domain.is_mixed() && !names.coding.domain.is_small(names.columns.len()) {
            return Err(invalid!("beside discrete columns, the limit is three continuous ones"));
        }
        let is_likelihood = method == Method::Mle || (method == Method::Auto && implied.is_none());
        if names.coding.domain.is_box() || spec.incomplete.is_stated() {
            let exact = |name: &Option<String>| {
                name.as_ref().map(|it| Ok(table.names()[table.find(it)?].to_string())).transpose()
            };
            let [event, upper]: [Result<_>; 2] = [&spec.incomplete.event, &spec.incomplete.upper].map(exact);
            let uses_missing = spec.incomplete.uses_missing && is_likelihood && names.columns.len() > 1;
            let incomplete =
                Incomplete { event: event?, upper: upper?, uses_missing, ..spec.incomplete.clone() };
            incomplete.check(&names)?;
            names.incomplete = Some(incomplete);
        }

        let (mut rows, load_warnings) = load(table, &names, options.seed, &options.observer.watch())?;
        warnings.extend(load_warnings);
        spec.serial.map(|lags| names.set_serial(lags, rows.len())).transpose()?;
        let counts = rows.counts;
        counts.check(rows.len())?;
        if counts.censored > 0 && !is_likelihood {
            let (count, mle) = (counts.censored, Setting::Method.to(Method::Mle));
            return Err(invalid!(
                "only the likelihood takes censored rows, and there are {count}; use {}",
                mle
            ));
        }
        let is_needed =
            |it: &Incomplete| counts.censored + counts.missing > 0 || it.columns().next().is_some();
        names.incomplete =
            names.incomplete.filter(is_needed).map(|it| Incomplete { counts: Some(counts), ..it });
        if names.drop_unused_levels(&rows)? || names.serial.is_some() || names.incomplete.is_some() {
            rows = load(table, &names, options.seed, &options.observer.watch())?.0;
        }
        if names.longest_lag() > 0 && names.cluster.is_some() {
            warnings.push(warning!(
                "lag",
                "a lag looks back along the whole table, so the first rows of each cluster take values from the \
                 one before. For a panel, make the lagged column within each cluster, and use that"
            ));
        }
        if names.coding.degrees && !names.coding.lat_lon && matches!(&text, ModelText::Formula { .. }) {
            warnings.push(warning!(
                "radians",
                "a formula sees its angles in radians, so parameters that are added to them are in radians too. \
                 A model file can declare one as an `angle`, in degrees"
            ));
        }
        let spreads = Spread::of_inputs(&rows.pilot());
        let settings = Settings::new(options, &names.coding.domain, &rows, &spreads);
        let (summarizer, diffusion) = (Summarizer::new(&rows), settings.diffusion_formula()?);
        let model = Model::new(&program, &names, diffusion.as_ref(), &Constants::new(), Some(&summarizer));
        let model = summarizer.outcome(model)?.with_designs_on((&rows, &mut warnings), |model| {
            model.mixed(spec.components, &Constants::new())?.with_values(&spec.init, &spec.fix)
        })?;
        model.check_mixable(&names.covariates)?;
        warnings.extend(
            (summarizer.met_ties() && !names.is_censored()).then(|| ties_warning("the argument of `mad`")),
        );
        model.check_structure(&names.columns)?;
        Ok((
            Self { text, names, model: model.into(), method, settings, spreads, rows: rows.into() },
            warnings,
        ))
    }

    /// The same model and rows, for another method and options.
    pub fn with_method(&self, method: Method, options: &MethodOptions) -> Self {
        let settings = Settings::new(options, &self.model.domain, &self.rows, &self.spreads);
        Self { method, settings, ..self.clone() }
    }

    /// For a method whose estimate depends on the columns' robust scales.
    pub(super) fn ties_warning(&self) -> Option<Warning> {
        let domain = &self.model.domain;
        let tied = listed_where(&self.names.columns, |it| {
            domain.axis(it).is_flat() && !domain.axis(it).is_discrete() && self.spreads[it].tied
        });
        tied.map(|columns| ties_warning(&columns))
    }

    /// Whether far rows are discounted. On the whole space, that is what a stated diffusion is for.
    pub fn is_robust(&self) -> bool {
        self.settings.robust.is_some()
            || (self.settings.diffusion.is_some() && self.model.domain == Domain::Real)
    }

    pub fn has_covariates(&self) -> bool {
        !self.names.covariates.is_empty()
    }

    /// Each coordinate's robust scale. On a curved domain they share one.
    pub fn scales(&self) -> Vec<f64> {
        let (pilot, is_bounded) = (self.rows.pilot(), self.model.domain.has_edges());
        // Beside a pole, most rows can lie far closer together than the density's own scale.
        let widened = |(spread, column): (&Spread, &&[f64])| {
            let deviation =
                || column.iter().map(|it| (it - spread.centre).abs()).sum::<f64>() / column.len() as f64;
            if is_bounded { spread.scale.max(0.01 * deviation()) } else { spread.scale }
        };
        let scales = || self.spreads[..pilot.layout.dimension].iter().zip(&pilot.columns).map(widened);
        let shared = scales().fold(0.0, f64::max).min(1.0);
        scales()
            .enumerate()
            .map(|(axis, it)| if self.model.domain.axis(axis).is_flat() { it } else { shared })
            .collect()
    }

    /// The means of a few clusters of rows, from which draws will look for modes that no scan could find.
    pub fn centres(&self) -> Vec<Vec<f64>> {
        const CLUSTERS: usize = 8;
        /// So that no row can be read from a saved fit.
        const FEWEST_ROWS: usize = 5;
        const MAX_DIMENSION: usize = 100;
        let (rows, dimension) = (self.rows.pilot().head(1000), self.model.dimension);
        if self.model.domain.is_small(dimension) || dimension > MAX_DIMENSION || self.has_covariates() {
            return Vec::new();
        }
        let scaled = Mat::from_fn(rows.len(), dimension, |row, axis| {
            rows.columns[axis][row] / self.spreads[axis].scale
        });
        let found = clusters(&scaled, CLUSTERS, &mut Stream::Centres.generator(self.settings.seed, 0));
        let centre = |members: &Vec<usize>| {
            let mean =
                |column: &&[f64]| members.iter().map(|row| column[*row]).sum::<f64>() / members.len() as f64;
            rows.columns[..dimension].iter().map(mean).collect()
        };
        found.iter().filter(|it| it.len() >= FEWEST_ROWS).map(centre).collect()
    }

    /// At most `count` rows that lie well inside the domain.
    pub fn inner_points(&self, count: usize) -> Vec<Vec<f64>> {
        let (pilot, scales) = (self.rows.pilot(), self.scales());
        let points = (0..pilot.len()).map(|row| pilot.point(row));
        points.filter(|point| self.names.coding.domain.is_inner(point, &scales)).take(count).collect()
    }
}
