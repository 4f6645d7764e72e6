//! What the Python package needs.

use std::sync::Arc;

pub use steinfit_io::Values;

use crate::error::Result;
pub use crate::fit::{Discrepancy, discrepancy};
pub use crate::remote::{Partitions, count, merge, reduce};
use crate::table::Table;

/// Columns that are not copied. With `partitions`, they only describe the table that those hold.
pub fn table(columns: Vec<(String, Values)>, partitions: Option<Arc<dyn Partitions>>) -> Result<Table> {
    Ok(Table(steinfit_io::Table::from_values(columns)?, partitions))
}
