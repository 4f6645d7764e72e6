//! What the Python package needs.

use std::sync::Arc;

pub use steinfit_expr::{checkpoint, stop_when};
pub use steinfit_io::Values;

pub use super::worker::{count, merge, reduce};
use crate::base::Result;
pub use crate::data::Partitions;
use crate::data::Table;
pub use crate::goodness::{Discrepancy, Scored, discrepancy};

/// Columns that are not copied. With `partitions`, they only describe the table that those hold.
pub fn table(columns: Vec<(String, Values)>, partitions: Option<Arc<dyn Partitions>>) -> Result<Table> {
    Ok(Table(steinfit_io::Table::from_values(columns)?, partitions))
}
