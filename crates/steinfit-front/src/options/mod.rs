//! Options as data. The command's flags and Python's keywords are both built from one table.

mod table;
mod value;

use steinfit::{
    Error, GraphModel, GraphOptions, Message, Method, Net, Options, Setting, TestOptions, TrainOptions,
};

pub use value::Kind;
use value::Value;

/// A kind of work that takes options.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Job {
    /// Fitting a model.
    Fit,
    /// Drawing from a stated model.
    Sample,
    /// Testing a fit.
    Test,
    /// Fitting a graph.
    Graph,
    /// Training a network.
    Train,
}

impl Job {
    /// Those that it takes, in the order of its help.
    pub fn options(self) -> impl Iterator<Item = &'static Declaration> {
        table::OPTIONS.iter().copied().flatten().filter(move |option| option.job == self)
    }

    /// The options that choose its model, of which just one must be given.
    pub fn one_of(self) -> &'static [Setting] {
        match self {
            Self::Fit | Self::Sample => &[Setting::Model, Setting::Formula],
            Self::Graph => &[Setting::Model],
            Self::Train => &[Setting::Net],
            Self::Test => &[],
        }
    }
}

/// An option, as one job takes it.
pub struct Declaration {
    /// With `_` between words.
    pub name: &'static str,
    /// Of its value, or of each item in its list.
    pub kind: Kind,
    /// Whether it takes several items.
    pub is_list: bool,
    /// What stands for its value in the help.
    pub placeholder: &'static str,
    /// The part of the help that it is in.
    pub heading: Option<&'static str>,
    /// What it does, and its default.
    pub help: &'static str,
    /// Says what is wrong with a value's items.
    pub check: fn(&[String]) -> Result<(), String>,
    job: Job,
    setter: Setter,
}

type Set<O> = fn(O, &[String]) -> Result<O, String>;

#[derive(Clone, Copy)]
enum Setter {
    Fit(Set<Options>),
    Sample(Set<Options>),
    Test(Set<TestOptions>),
    Graph(Set<GraphOptions>),
    Train(Set<TrainOptions>),
}

/// The options that a user gave. Only these are set, so that every default lives in the library.
#[derive(Clone, Default)]
pub struct Given(Vec<(&'static str, Vec<String>)>);

impl Given {
    /// An option that is not a list has one item.
    pub fn insert(&mut self, option: &Declaration, items: Vec<String>) {
        self.0.push((option.name, items));
    }

    fn items(&self, name: &str) -> Option<&[String]> {
        self.0.iter().find(|(given, _)| *given == name).map(|(_, items)| &items[..])
    }

    fn value<T: Value>(&self, setting: Setting) -> Option<T> {
        T::read(self.items(setting.name())?).ok()
    }

    /// For what a front draws itself, as in a report.
    pub fn seed(&self) -> u64 {
        self.value(Setting::Seed).unwrap_or(0)
    }

    /// The files that the model may be read from.
    pub fn files(&self) -> impl Iterator<Item = &str> {
        let text = |setting: Setting| Some(self.items(setting.name())?[0].as_str());
        let polygon = text(Setting::Domain).and_then(|domain| Some(domain.split_once(':')?.1));
        text(Setting::Model).into_iter().chain(polygon)
    }

    /// The model in `blank` never shows, since the option that chooses one comes first and replaces it.
    fn apply<O>(&self, job: Job, blank: O, pick: fn(Setter) -> Option<Set<O>>) -> Result<O, Error> {
        let chosen = job.one_of().iter().filter(|setting| self.items(setting.name()).is_some()).count();
        match *job.one_of() {
            [only] if chosen != 1 => return Err(Error::Input(Message::from(only) + " must be given")),
            [one, other] if chosen != 1 => {
                return Err(Error::Input(Message::from("give either ") + one + " or " + other));
            }
            _ => {}
        }
        job.options().try_fold(blank, |options, option| {
            match (self.items(option.name), pick(option.setter)) {
                (Some(items), Some(set)) => set(options, items).map_err(|why| Error::Input(why.into())),
                _ => Ok(options),
            }
        })
    }

    /// For [`Job::Fit`].
    pub fn fit(&self) -> Result<Options, Error> {
        self.apply(
            Job::Fit,
            Options::formula(""),
            |it| if let Setter::Fit(set) = it { Some(set) } else { None },
        )
    }

    /// For a fit that is then tested. The kernel's options are the test's alone, so they do not turn `auto` into `ksd`
    /// as they do in [`Self::fit`]. They are shared only if the method is `ksd` by name.
    pub fn fit_before_test(&self) -> Result<Options, Error> {
        let mut given = self.clone();
        if self.value(Setting::Method) != Some(Method::Ksd) {
            given.0.retain(|(name, _)| {
                !Job::Test.options().any(|it| it.name == *name && it.heading == table::KERNEL)
            });
        }
        given.fit()
    }

    /// For [`Job::Sample`].
    pub fn sample(&self) -> Result<Options, Error> {
        self.apply(Job::Sample, Options::formula(""), |it| {
            if let Setter::Sample(set) = it { Some(set) } else { None }
        })
    }

    /// For [`Job::Test`].
    pub fn test(&self) -> Result<TestOptions, Error> {
        self.apply(Job::Test, TestOptions::default(), |it| {
            if let Setter::Test(set) = it { Some(set) } else { None }
        })
    }

    /// For [`Job::Graph`].
    pub fn graph(&self) -> Result<GraphOptions, Error> {
        let blank = GraphOptions::new(GraphModel::Gaussian);
        self.apply(Job::Graph, blank, |it| if let Setter::Graph(set) = it { Some(set) } else { None })
    }

    /// For [`Job::Train`].
    pub fn train(&self) -> Result<TrainOptions, Error> {
        let blank = TrainOptions::new(Net::Score);
        self.apply(Job::Train, blank, |it| if let Setter::Train(set) = it { Some(set) } else { None })
    }
}

#[test]
fn a_job_takes_each_name_once_and_its_model_first() {
    for job in [Job::Fit, Job::Sample, Job::Test, Job::Graph, Job::Train] {
        let names: Vec<_> = job.options().map(|it| it.name).collect();
        assert!(job.one_of().iter().zip(&names).all(|(setting, name)| setting.name() == *name), "{job:?}");
        assert_eq!(std::collections::BTreeSet::from_iter(&names).len(), names.len(), "{job:?}");
    }
}
