//! `steinfit models`

use std::io::{self, Write};

use clap::Args;
use serde_json::json;
use steinfit::Error;

use crate::{Failure, Output};

#[derive(Args)]
pub struct Arguments {
    /// A built-in model
    name: Option<String>,
}

pub fn run(output: &Output, arguments: &Arguments) -> Result<(), Failure> {
    let name = arguments.name.as_deref();
    let all = steinfit::models();
    let chosen: Vec<_> = all.iter().filter(|model| name.is_none_or(|name| name == model.name)).collect();
    let mut out = io::stdout().lock();
    match (name, &chosen[..]) {
        (Some(name), []) => {
            let known: Vec<&str> = all.iter().map(|model| model.name).collect();
            Err(Error::Input(format!("there is no built-in model `{name}`; they are {}", known.join(", "))))?;
        }
        _ if output.json => {
            let models: Vec<_> = chosen
                .iter()
                .map(|it| json!({"name": it.name, "summary": it.summary(), "source": it.source}))
                .collect();
            writeln!(out, "{:#}", json!({"format": 1, "kind": "models", "models": models}))?;
        }
        (Some(_), [model, ..]) => write!(out, "{}", model.source)?,
        (None, _) => {
            let width = all.iter().map(|model| model.name.len()).max().unwrap_or(0);
            all.iter().try_for_each(|model| writeln!(out, "{:width$}  {}", model.name, model.summary()))?;
        }
    }
    Ok(())
}
