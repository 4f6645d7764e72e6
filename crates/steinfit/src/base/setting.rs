//! The settings that a message can name. Each front words them in its own way.

use std::fmt::Display;

use serde::{Deserialize, Serialize};

use super::error::Result;

/// What a setting takes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Takes {
    /// It is on or off.
    Nothing,
    /// A number, or a list or a map of them.
    Number,
    /// A name, a formula or a file.
    Text,
    /// A variant of the Rust enum with this name.
    Choice(&'static str),
}

macro_rules! settings {
    ($($takes:expr => $($setting:ident $name:literal),+;)+) => {
        /// Something that users can set.
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
        #[non_exhaustive]
        pub enum Setting {
            $($(#[doc = $name] #[serde(rename = $name)] $setting,)+)+
        }

        impl Setting {
            /// Its name, with `_` between words.
            pub fn name(self) -> &'static str {
                match self { $($(Self::$setting => $name,)+)+ }
            }

            /// What it takes.
            pub fn takes(self) -> Takes {
                match self { $($(Self::$setting)|+ => $takes,)+ }
            }
        }
    };
}

settings! {
    Takes::Nothing => Degrees "degrees", LatLon "lat_lon", Joint "joint", Robust "robust", Persistent "persistent",
        NoStandardize "no_standardize", Normalize "normalize", Mean "mean", Nested "nested", Fill "fill";
    Takes::Number => Init "init", Fix "fix", Bandwidth "bandwidth", Batch "batch", Step "step", Steps "steps",
        Sweeps "sweeps", Level "level", Seed "seed", Draws "draws", Noise "noise", Width "width", Experts "experts",
        Lambda "lambda", Path "path", Multiplier "multiplier", Components "components", Serial "serial", Stability "stability",
        Quantile "quantile";
    Takes::Text => Job "job", Model "model", Formula "formula", Columns "columns", Weights "weights",
        Cluster "cluster", Domain "domain", Diffusion "diffusion", KernelMatrix "kernel_matrix", At "at",
        Se "se", Regress "regress", Event "event", Group "group", Upper "upper", CensorAt "censor_at",
        Encoding "encoding";
    Takes::Choice("Missing") => Missing "missing";
    Takes::Choice("Method") => Method "method";
    Takes::Choice("Kernel") => Kernel "kernel";
    Takes::Choice("Rank") => Rank "rank";
    Takes::Choice("Optimizer") => Optimizer "optimizer";
    Takes::Choice("Selection") => Select "select";
    Takes::Choice("Net") => Net "net";
    Takes::Choice("Loss") => Loss "loss";
    Takes::Choice("Sampler") => Sampler "sampler";
}

/// A setting, and perhaps a value for it. [`Setting::Job`] names another job, such as `graph`.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Advice {
    /// What to set.
    pub setting: Setting,
    /// To what, as it is typed on a command line.
    pub value: Option<String>,
}

impl Setting {
    /// The advice to give it this value.
    pub fn to(self, value: impl Display) -> Advice {
        Advice { setting: self, value: Some(value.to_string()) }
    }

    /// Fails unless its value `is_valid`. The `rule` follows "must".
    pub(crate) fn require(self, is_valid: bool, rule: &str) -> Result<()> {
        if is_valid { Ok(()) } else { Err(invalid!("{} must {rule}", self)) }
    }

    pub(crate) fn check_positive(self, value: Option<f64>) -> Result<()> {
        self.require(value.is_none_or(|it| it > 0.0 && it.is_finite()), "be a positive number")
    }

    pub(crate) fn check_count(self, count: Option<usize>, least: usize, most: usize) -> Result<()> {
        let rule = format!("lie between {least} and the limit of {most}");
        self.require(count.is_none_or(|it| (least..=most).contains(&it)), &rule)
    }
}

impl Advice {
    /// As a Rust program would follow it.
    pub fn in_rust(&self) -> String {
        let capitalized = |word: &str| {
            word.chars().take(1).flat_map(char::to_uppercase).chain(word.chars().skip(1)).collect::<String>()
        };
        let name = self.setting.name();
        match (self.setting, self.setting.takes(), &self.value) {
            (Setting::Job, _, Some(job)) => format!("`steinfit::{job}`"),
            (Setting::Encoding, _, Some(name)) => {
                format!("`Table::open_with_encoding(path, Some({name:?}))`")
            }
            (Setting::NoStandardize, ..) => "`.standardize(false)`".into(),
            (Setting::Se, _, Some(value)) => format!("`.se({})`", value != "none"),
            (Setting::Lambda, _, Some(value)) => {
                format!("`.lambda({:?})`", value.parse().unwrap_or(f64::NAN))
            }
            (Setting::Rank, _, Some(count)) if count.parse::<usize>().is_ok() => {
                format!("`.rank(Rank::Landmarks({count}))`")
            }
            (Setting::Net, _, Some(net)) => format!("`TrainOptions::new(Net::{})`", capitalized(net)),
            // A fit and a graph take their models in different ways.
            (Setting::Model, _, Some(_)) => self.in_files(),
            (Setting::At | Setting::Normalize | Setting::Noise | Setting::Sampler, ..) => self.in_files(),
            (_, Takes::Nothing, _) => format!("`.{name}(true)`"),
            (_, _, None) => format!("`.{name}(…)`"),
            (Setting::Fix | Setting::Init, _, Some(pair))
                if let Some((parameter, value)) = pair.split_once('=') =>
            {
                format!("`.{name}({parameter:?}, {:?})`", value.parse().unwrap_or(f64::NAN))
            }
            (_, Takes::Number, Some(value)) => format!("`.{name}({value})`"),
            (_, Takes::Text, Some(value)) => format!("`.{name}({value:?})`"),
            (_, Takes::Choice(choice), Some(value)) => {
                format!("`.{name}({choice}::{})`", value.split('-').map(capitalized).collect::<String>())
            }
        }
    }

    /// For saved files and reports, whose readers may use any front.
    pub fn in_files(&self) -> String {
        match (self.setting, &self.value) {
            (Setting::Job, Some(job)) => format!("`{job}`"),
            (setting, Some(value)) => format!("`{}={value}`", setting.name()),
            (setting, None) => format!("`{}`", setting.name()),
        }
    }
}
