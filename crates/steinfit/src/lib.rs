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
//! assert!((fit.get("b").unwrap().estimate - 2.0568).abs() < 1e-4);
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

mod domain;
mod error;
mod estimator;
mod fit;
mod graph;
mod inference;
#[doc(hidden)]
pub mod internals;
mod kernel;
mod linalg;
mod model;
mod net;
mod options;
mod per_row;
mod progress;
mod quadrature;
mod remote;
mod rows;
mod sample;
mod saved;
mod show;
mod solve;
mod table;

pub use error::{Error, Warning};
pub use fit::{Estimate, Fit, Test, TestOptions, fit};
pub use graph::{Edge, Graph, GraphModel, GraphOptions, PathStep, Selection, graph};
pub use model::{BuiltinModel, models};
pub use net::{Loss, Net, Network, Sampler, TrainOptions, train};
pub use options::{Kernel, Method, Optimizer, Options, Rank};
pub use per_row::RowValues;
pub use progress::Progress;
pub use sample::{ChainDiagnostics, Draws, sample};
pub use saved::Saved;
pub use table::Table;
