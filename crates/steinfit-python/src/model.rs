//! A fit, a graph or a network, and what can be done with it.

use std::path::PathBuf;
use std::sync::Arc;

use pyo3::prelude::*;
use pyo3::types::PyDict;
use steinfit::api::{fill, influence, predict, summarize};
use steinfit::{Fit, Graph, Network, Saved};
use steinfit_front::GraphFormat;
use steinfit_front::options::Job as Work;
use steinfit_front::saved::{as_fit, report, sample};
use steinfit_report::Plot;

use crate::errors::{Warnings, listed, raise};
use crate::files::{write, write_with};
use crate::job::Job;
use crate::keywords::read;
use crate::results::{Rows, Sample, drawn, exported, rows};
use crate::table::{Table, shared};

#[pyclass(frozen)]
pub struct Model(pub Arc<Saved>);

impl From<Saved> for Model {
    fn from(saved: Saved) -> Self {
        Self(saved.into())
    }
}

/// The same call on any kind of model.
macro_rules! on_any {
    ($saved:expr, $it:ident => $call:expr) => {
        match &*$saved {
            Saved::Fit($it) => $call,
            Saved::Graph($it) => $call,
            Saved::Network($it) => $call,
            _ => unreachable!("the package knows every kind that its library has"),
        }
    };
}

/// A plot's name, title, caption, SVG and PNG.
type Drawing = (String, String, String, String, Vec<u8>);

fn drawing(plot: &Plot) -> Drawing {
    (plot.name().into(), plot.title().into(), plot.caption().into(), plot.svg(), plot.png())
}

#[pymethods]
impl Model {
    #[staticmethod]
    fn load(py: Python, path: PathBuf) -> PyResult<Self> {
        Job::default().run(py, || Saved::load(path)).map(Self::from)
    }

    #[staticmethod]
    fn from_bytes(kind: &str, bytes: &[u8]) -> PyResult<Self> {
        match kind {
            "network" => Network::from_bytes(bytes).map(Saved::Network),
            "graph" => Graph::from_json(&String::from_utf8_lossy(bytes)).map(Saved::Graph),
            _ => Fit::from_json(&String::from_utf8_lossy(bytes)).map(Saved::Fit),
        }
        .map(Self::from)
        .map_err(raise)
    }

    fn to_bytes(&self) -> Vec<u8> {
        if let Saved::Network(network) = &*self.0 { network.to_bytes() } else { self.to_json().into_bytes() }
    }

    fn to_json(&self) -> String {
        on_any!(self.0, it => it.to_json())
    }

    fn __str__(&self) -> String {
        steinfit_io::printable(&on_any!(self.0, it => it.to_string())).into()
    }

    fn warnings(&self) -> Warnings {
        listed(on_any!(self.0, it => it.warnings()))
    }

    fn save(&self, path: PathBuf) -> PyResult<()> {
        match &*self.0 {
            Saved::Graph(graph) => {
                let format = GraphFormat::of(&path).map_err(raise)?;
                write_with(&path, |out| format.write(out, graph))
            }
            Saved::Network(network) => write(path, "safetensors", &network.to_bytes()),
            _ => write(path, "json", (self.to_json() + "\n").as_bytes()),
        }
    }

    /// The optimiser's path, or the loss curve.
    fn trace<'py>(&self, py: Python<'py>) -> PyResult<Rows<'py>> {
        Ok(rows(
            py,
            match &*self.0 {
                Saved::Network(network) => network.loss_curve(),
                other => as_fit(other).map_err(raise)?.trace().clone(),
            },
        ))
    }

    fn sample<'py>(
        &self,
        py: Python<'py>,
        count: usize,
        seed: u64,
        at: Option<&Table>,
        sampler: Option<&str>,
    ) -> PyResult<Sample<'py>> {
        let (saved, at, sampler) =
            (self.0.clone(), shared(at), sampler.map(str::parse).transpose().map_err(raise)?);
        Ok(drawn(py, Job::default().run(py, move || sample(&saved, count, seed, at.as_deref(), sampler))?))
    }

    fn predict<'py>(
        &self,
        py: Python<'py>,
        table: &Table,
        normalize: bool,
        noise: Option<f64>,
    ) -> PyResult<Rows<'py>> {
        let (saved, table) = (self.0.clone(), table.table.clone());
        Ok(rows(py, Job::default().gather(py, move |sink| predict(&saved, &table, normalize, noise, sink))?))
    }

    fn summarize<'py>(
        &self,
        py: Python<'py>,
        at: Option<&Table>,
        mean: bool,
        shares: Vec<f64>,
    ) -> PyResult<Rows<'py>> {
        let (saved, at) = (self.0.clone(), shared(at));
        Ok(rows(
            py,
            Job::default().gather(py, move |sink| summarize(&saved, at.as_deref(), mean, &shares, sink))?,
        ))
    }

    fn fill<'py>(&self, py: Python<'py>, table: &Table) -> PyResult<Rows<'py>> {
        let (saved, table) = (self.0.clone(), table.table.clone());
        Ok(rows(py, Job::default().gather(py, move |sink| fill(as_fit(&saved)?, &table, sink))?))
    }

    fn impute<'py>(&self, py: Python<'py>, table: &Table, count: usize, seed: u64) -> PyResult<Sample<'py>> {
        let (saved, table) = (self.0.clone(), table.table.clone());
        Ok(drawn(py, Job::default().run(py, move || as_fit(&saved)?.impute(&table, count, seed))?))
    }

    /// As JSON, and exported.
    fn derive(&self, expressions: Vec<String>) -> PyResult<(String, [String; 3])> {
        let derived = as_fit(&self.0).and_then(|it| it.derive(expressions)).map_err(raise)?;
        Ok((derived.to_json(), exported(&derived, &derived.table())))
    }

    fn export(&self) -> PyResult<[String; 3]> {
        as_fit(&self.0).map(|it| exported(it, &it.table())).map_err(raise)
    }

    fn influence<'py>(&self, py: Python<'py>, data: &Table, at: Option<&Table>) -> PyResult<Rows<'py>> {
        let (saved, table, at) = (self.0.clone(), data.table.clone(), shared(at));
        let values =
            Job::on(data).gather(py, move |sink| influence(as_fit(&saved)?, &table, at.as_deref(), sink));
        Ok(rows(py, values?))
    }

    fn loss(&self, py: Python, data: &Table) -> PyResult<f64> {
        let (saved, table) = (self.0.clone(), data.table.clone());
        Job::on(data).run(py, move || as_fit(&saved)?.loss(&table))
    }

    /// The test as JSON and as text, and its warnings.
    fn test(
        &self,
        py: Python,
        data: &Table,
        keywords: &Bound<PyDict>,
    ) -> PyResult<(String, String, Warnings)> {
        let (given, job) = read(keywords, Work::Test, Job::on(data))?;
        let options = given.test().map_err(raise)?;
        let (saved, table, options) = (self.0.clone(), data.table.clone(), options.progress(job.progress()));
        let test = job.run(py, move || as_fit(&saved)?.test(&table, &options))?;
        Ok((test.to_json(), test.to_string(), listed(test.warnings())))
    }

    fn report(&self, py: Python, data: &Table, seed: u64) -> PyResult<String> {
        let (saved, table) = (self.0.clone(), data.table.clone());
        Job::on(data).run(py, move || Ok(report(&saved, &table, seed)?.html()))
    }

    /// The report's plots, or only the first.
    fn plots(&self, py: Python, data: &Table, seed: u64, all: bool) -> PyResult<Vec<Drawing>> {
        let (saved, table) = (self.0.clone(), data.table.clone());
        Job::on(data).run(py, move || match &*saved {
            Saved::Fit(fit) if !all => Ok(vec![drawing(&Plot::of_fit(fit, &table, seed)?)]),
            other => Ok(report(other, &table, seed)?
                .plots()
                .take(if all { usize::MAX } else { 1 })
                .map(drawing)
                .collect()),
        })
    }
}
