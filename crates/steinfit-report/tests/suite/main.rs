//! Reports, read back from their SVG and HTML. One binary, so that it is linked once.

mod common;
mod pages;
mod plots;
