//! Fits any density that you can write down, without its normalising constant.
//!
//! ```
//! use steinfit::{Options, Table};
//!
//! # std::env::set_current_dir("../..")?;
//! let table = Table::open("examples/data/eustock_logret_pct.csv")?;
//! let options = Options::formula("a*x - b*sqrt(1 + x^2)").columns(["DAX"]);
//! let fit = steinfit::fit(&table, &options)?;
//! println!("{fit}");
//! assert!((fit.get("b").unwrap().estimate - 1.8952).abs() < 1e-4);
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

// The layers, in order: each imports only those before it.
#[macro_use]
mod base;

mod domain;

mod data;

mod kernel;
mod solve;

mod model;

mod mcmc;

mod normalize;

mod inference;

mod estimator;

mod diagnostics;
mod goodness;

mod fit;
mod graphical;
mod net;

#[doc(hidden)]
pub mod api;

pub use api::Saved;
pub use base::error::{Cause, Error, Failure, Warning};
pub use base::message::Message;
pub use base::progress::Progress;
pub use base::setting::{Advice, Setting, Takes};
pub use base::tabular::Tabular;
pub use data::{Missing, RowValues, Table};
pub use estimator::{Method, Rank};
pub use fit::{Candidate, Comparison, Derived, Fit, Options, Test, Wald, compare, fit, sample};
pub use goodness::TestOptions;
pub use graphical::{Difference, Edge, Graph, GraphModel, GraphOptions, PathStep, Selection, graph};
pub use inference::{Estimate, StandardErrors};
pub use kernel::Kernel;
pub use mcmc::{ChainDiagnostics, Draws};
pub use model::{BuiltinModel, models};
pub use net::{Loss, Net, Network, Sampler, TrainOptions, train};
pub use solve::Optimizer;
