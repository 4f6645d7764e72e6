//! Tables, the rows that a job reads from them, and sums over those rows, here or on other machines.

mod block;
mod clusters;
mod decoder;
mod dependence;
mod dropped;
mod incomplete;
mod load;
mod names;
mod per_row;
mod polygon_file;
pub(crate) mod remote;
mod rows;
mod sources;
mod store;
mod summary;
mod sums;
mod survey;
mod table;
mod tally;

pub(crate) use block::{
    Block, Chunk, Columns, Layout, append_rows, at_columns, at_points, key, members, stored_columns,
    transposed,
};
pub(crate) use clusters::clusters;
pub(crate) use decoder::{Decoder, add_sightings, labelled_spins, sightings, sightings_as};
pub(crate) use dependence::Dependence;
use dropped::Dropped;
pub use incomplete::Missing;
pub(crate) use incomplete::{Counts, Incomplete, Purpose};
pub(crate) use load::{load, read};
pub(crate) use names::{ColumnNames, are_column_names, check_columns};
pub use per_row::{RowValues, Sink, collect};
pub(crate) use per_row::{map_rows, titles};
pub(crate) use polygon_file::read_polygon;
pub use remote::Partitions;
pub(crate) use remote::{Encoded, Lent, Matrix, Request, Served, Task, needs_all_rows};
use rows::{Home, PILOT_ROWS, pilot_rows};
pub(crate) use rows::{Reduction, Rows};
pub(crate) use sources::{MAX_LAG, Reading, Source};
pub(crate) use store::Store;
pub(crate) use summary::{MAD_TO_SD, Spread, Summarizer, median};
pub(crate) use sums::{GramSlot, Plan, Sums, SumsAt, SymmetricSlot, VectorSlot};
pub(crate) use survey::Survey;
pub use table::Table;
use tally::Tally;
pub(crate) use tally::fingerprint;
