//! The library as its users see it. One binary, so that it is linked once.

mod calibration;
mod closed_forms;
mod clusters;
mod common;
mod failures;
mod fix_and_init;
mod intervals;
mod likelihood;
mod pinned;
mod predict;
mod saved;
mod threads;
mod units;
mod weights;
