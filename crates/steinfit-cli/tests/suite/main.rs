//! The command as its users see it. One binary, so that it is linked once.

mod common;
mod exit_status;
mod fit;
mod graph;
mod influence;
#[cfg(target_os = "linux")]
mod interruptions;
#[cfg(unix)]
mod manual;
mod models;
mod output_files;
mod predict;
mod report;
mod sample;
mod support;
mod test;
mod train;
