//! `steinfit models`

use clap::Args;
use serde_json::json;
use steinfit::Error;

use crate::console::Console;

#[derive(Args)]
pub struct Arguments {
    /// The built-in model whose source to print
    name: Option<String>,
}

pub fn run(console: &Console, arguments: &Arguments) -> Result<(), Error> {
    let all = steinfit::models();
    let name = arguments.name.as_deref();
    let chosen: Vec<_> = all.iter().filter(|model| name.is_none_or(|name| name == model.name)).collect();
    let text = match (name, chosen.first()) {
        (Some(name), None) => {
            let known = all.iter().map(|model| model.name).collect::<Vec<_>>().join(", ");
            return Err(Error::Input(
                format!("there is no built-in model `{name}`; they are {known}").into(),
            ));
        }
        (Some(_), Some(model)) => model.source.trim_end().into(),
        (None, _) => {
            let width = all.iter().map(|model| model.name.len()).max().unwrap_or(0);
            let lines = all.iter().map(|model| format!("{:width$}  {}", model.name, model.summary()));
            lines.collect::<Vec<_>>().join("\n")
        }
    };
    let models =
        chosen.iter().map(|it| json!({"name": it.name, "summary": it.summary(), "source": it.source}));
    console.print(text, || {
        format!("{:#}", json!({"format": 1, "kind": "models", "models": Vec::from_iter(models)}))
    })
}
