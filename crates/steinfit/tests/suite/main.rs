//! The library as its users see it. One binary, so that it is linked once.

mod calibration;
mod closed_forms;
mod clusters;
mod common;
mod diffusions;
mod domain_input;
mod domain_symmetry;
mod domains;
mod failures;
mod fix_and_init;
mod influence;
mod intervals;
mod ksd;
mod ksd_definition;
mod ksd_pinned;
mod likelihood;
mod minibatches;
mod pinned;
mod predict;
mod recovery;
mod rough;
mod sampling;
mod saved;
mod threads;
mod units;
mod weights;
