//! The shared table's options, as flags.

use std::marker::PhantomData;
use std::ops::Deref;
use std::path::Path;

use clap::{Arg, ArgAction, ArgGroup, ArgMatches, Args, Command, FromArgMatches};
use steinfit::{Advice, Message, Setting};
use steinfit_front::options::{Declaration, Given, Job, Kind};

/// The group of flags that choose the model. A command may add a saved result to it.
pub const WHICH: &str = "which";

/// A command that takes the options of these jobs.
pub trait Jobs {
    const JOBS: &[Job];
}

/// Those that were given to the command `C`.
pub struct Flags<C>(Given, PhantomData<C>);

impl<C: Jobs> Flags<C> {
    /// The first job that takes an option gives its help.
    fn options() -> Vec<&'static Declaration> {
        let mut options: Vec<&Declaration> = Vec::new();
        for option in C::JOBS.iter().flat_map(|job| job.options()) {
            if options.iter().all(|it| it.name != option.name) {
                options.push(option);
            }
        }
        options
    }

    /// The files that they may have the work read.
    pub fn inputs(&self) -> impl Iterator<Item = &Path> {
        self.files().map(Path::new)
    }
}

impl<C> Deref for Flags<C> {
    type Target = Given;

    fn deref(&self) -> &Given {
        &self.0
    }
}

impl<C: Jobs> Args for Flags<C> {
    fn augment_args(command: Command) -> Command {
        let command = command.args(Self::options().into_iter().map(flag));
        match C::JOBS[0].one_of() {
            [only] => command.mut_args(|it| if it.get_id() == only.name() { it.required(true) } else { it }),
            several => {
                command.group(ArgGroup::new(WHICH).required(true).args(several.iter().map(|it| it.name())))
            }
        }
    }

    fn augment_args_for_update(command: Command) -> Command {
        Self::augment_args(command)
    }
}

impl<C: Jobs> FromArgMatches for Flags<C> {
    fn from_arg_matches(matches: &ArgMatches) -> Result<Self, clap::Error> {
        let mut given = Given::default();
        for option in Self::options() {
            if option.kind == Kind::Switch {
                given.insert(option, vec![matches.get_flag(option.name).to_string()]);
            } else if let Some(repeats) = matches.get_many::<Vec<String>>(option.name) {
                given.insert(option, repeats.flatten().cloned().collect());
            }
        }
        Ok(Self(given, PhantomData))
    }

    fn update_from_arg_matches(&mut self, matches: &ArgMatches) -> Result<(), clap::Error> {
        Self::from_arg_matches(matches).map(|flags| *self = flags)
    }
}

fn flag(option: &'static Declaration) -> Arg {
    let flag = Arg::new(option.name)
        .long(option.name.replace('_', "-"))
        .help(option.help)
        .help_heading(option.heading);
    if option.kind == Kind::Switch {
        return flag.action(ArgAction::SetTrue);
    }
    let parse = move |text: &str| {
        let items =
            if option.is_list && option.kind != Kind::Formula { split(text)? } else { vec![text.into()] };
        (option.check)(&items).map(|()| items)
    };
    let flag = match option.kind {
        Kind::CountOrAuto => flag.num_args(0..=1).default_missing_value("auto"),
        _ => flag,
    };
    flag.value_name(option.placeholder)
        .value_parser(parse)
        .action(if option.is_list { ArgAction::Append } else { ArgAction::Set })
        .allow_hyphen_values(option.kind == Kind::Formula)
        .allow_negative_numbers(option.kind == Kind::Number)
}

/// Splits at commas that stand outside brackets and backticks.
fn split(text: &str) -> Result<Vec<String>, String> {
    let (mut depth, mut quoted) = (0, false);
    let is_separator = |character: char| {
        match character {
            '`' => quoted = !quoted,
            '[' | '(' if !quoted => depth += 1,
            ']' | ')' if !quoted => depth -= 1,
            _ => {}
        }
        character == ',' && depth <= 0 && !quoted
    };
    let items: Vec<String> =
        text.split(is_separator).map(|item| item.trim().trim_matches('`').into()).collect();
    if items.iter().any(String::is_empty) { Err("the list has an empty item".into()) } else { Ok(items) }
}

/// With its advice as flags and commands.
pub fn worded(message: &Message) -> String {
    message.worded(|Advice { setting, value, .. }| match (setting, setting.name().replace('_', "-"), value) {
        (Setting::Job, _, Some(job)) => format!("`steinfit {job}`"),
        (_, name, Some(value)) => format!("--{name} {value}"),
        (_, name, None) => format!("--{name}"),
    })
}
