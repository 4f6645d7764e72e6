//! What to train, and how. The names are those of the command's flags.

use std::ops::ControlFlow;

use crate::base::choice::named_choice;
use crate::base::error::{Error, Result};
use crate::base::progress::{Observer, Progress};
use crate::base::setting::Setting;

pub(super) const MAX_WIDTH: usize = 2048;
pub(super) const MAX_EXPERTS: usize = 4096;

named_choice! {
    /// A kind of network.
    Net, "network" {
        /// A network whose output is the score, at any level of noise.
        Score = "score",
        /// A network whose output is the log density, up to a constant.
        Energy = "energy",
        /// A product of log-cosh experts. With one for each column it is independent component analysis.
        Experts = "experts",
    }
}

named_choice! {
    /// A form of score matching that trains a network.
    Loss, "loss" {
        /// Learns the data under several levels of added noise.
        Denoising = "denoising",
        /// Hyvärinen's loss along one random direction a row.
        Sliced = "sliced",
        /// Hyvärinen's loss.
        Exact = "exact",
    }
}

named_choice! {
    /// A way to draw from a network.
    Sampler, "sampler" {
        /// Langevin steps that lead from a normal to the learned law.
        Annealed = "annealed",
        /// Langevin steps on the learned law alone. It misses the weights of separated modes.
        Plain = "plain",
    }
}

/// A kind of network and the settings for training it.
#[derive(Clone, Debug)]
#[must_use]
pub struct TrainOptions {
    pub(super) net: Net,
    pub(super) columns: Option<Vec<String>>,
    loss: Option<Loss>,
    pub(super) width: Option<usize>,
    pub(super) experts: Option<usize>,
    pub(super) steps: Option<usize>,
    pub(super) step: Option<f64>,
    pub(super) seed: u64,
    pub(super) observer: Observer,
}

impl TrainOptions {
    /// Trains this kind of network.
    pub fn new(net: Net) -> Self {
        Self {
            net,
            columns: None,
            loss: None,
            width: None,
            experts: None,
            steps: None,
            step: None,
            seed: 0,
            observer: Observer::default(),
        }
    }

    /// The modelled columns, in order. By default: every number column.
    pub fn columns(self, names: impl IntoIterator<Item = impl Into<String>>) -> Self {
        Self { columns: Some(names.into_iter().map(Into::into).collect()), ..self }
    }

    /// The loss. By default it is denoising, and exact for experts. Only an energy has a choice.
    pub fn loss(self, loss: Loss) -> Self {
        Self { loss: Some(loss), ..self }
    }

    /// The units in each of the three hidden layers. By default 128, or more above 64 columns.
    pub fn width(self, units: usize) -> Self {
        Self { width: Some(units), ..self }
    }

    /// The number of experts. By default there is one for each dimension.
    pub fn experts(self, count: usize) -> Self {
        Self { experts: Some(count), ..self }
    }

    /// The most steps to take, 20,000 by default. Training stops sooner once the held-out loss no longer falls.
    pub fn steps(self, count: usize) -> Self {
        Self { steps: Some(count), ..self }
    }

    /// Adam's largest step size. By default it suits the network.
    pub fn step(self, size: f64) -> Self {
        Self { step: Some(size), ..self }
    }

    /// The seed of everything random, 0 by default.
    pub fn seed(self, seed: u64) -> Self {
        Self { seed, ..self }
    }

    /// A function that is told how the work is going. If it stops the training, the best weights so far are returned
    /// with the warning `interrupted`. It can be called from any thread.
    pub fn progress(self, callback: impl Fn(Progress) -> ControlFlow<()> + Send + Sync + 'static) -> Self {
        Self { observer: Observer::new(callback), ..self }
    }

    /// The loss to train by, unless the options contradict each other or pass a limit.
    pub(super) fn checked_loss(&self) -> Result<Loss> {
        let Self { net, width, experts, steps, step, .. } = *self;
        let loss = self.loss.unwrap_or(net.default_loss());
        let outside = |count: Option<usize>, most: usize| count.is_some_and(|it| !(1..=most).contains(&it));
        Err(Error::Input(if !net.takes(loss) {
            message!(
                "{} is trained by the {} loss; {} needs {}",
                Setting::Net.to(net),
                net.default_loss(),
                Setting::Loss.to(loss),
                Setting::Net.to("energy")
            )
        } else if net == Net::Experts && width.is_some() {
            message!(
                "{} is for {} and energy; give the number of experts with {}",
                Setting::Width,
                Setting::Net.to("score"),
                Setting::Experts
            )
        } else if net != Net::Experts && experts.is_some() {
            message!("{} needs {}", Setting::Experts, Setting::Net.to("experts"))
        } else if outside(width, MAX_WIDTH) {
            message!("{} must lie between 1 and the limit of {MAX_WIDTH}", Setting::Width)
        } else if outside(experts, MAX_EXPERTS) {
            message!("{} must lie between 1 and the limit of {MAX_EXPERTS}", Setting::Experts)
        } else if steps == Some(0) {
            message!("{} must be 1 or more", Setting::Steps)
        } else if step.is_some_and(|size| !(size > 0.0 && size.is_finite())) {
            message!("{} must be a positive number", Setting::Step)
        } else {
            return Ok(loss);
        }))
    }
}

impl Net {
    fn default_loss(self) -> Loss {
        if self == Self::Experts { Loss::Exact } else { Loss::Denoising }
    }

    pub(super) fn takes(self, loss: Loss) -> bool {
        self == Self::Energy || loss == self.default_loss()
    }
}
