//! Tests of the formula language, from text to numbers.

mod arrays;
mod bad_text;
mod branches;
mod built_in;
mod common;
mod derivatives;
mod limits;
mod messages;
mod model_files;
mod normalizer;
mod operators;
mod oracle;
mod pinned;
mod random_formula;
mod tape;
