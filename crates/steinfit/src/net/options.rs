//! What to train, and how.

use std::ops::ControlFlow;

use crate::base::choice::{named_choice, setters};
use crate::base::{Observer, Progress, Result, Setting};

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
        let (columns, loss, width, experts, steps, step, seed, observer) = Default::default();
        Self { net, columns, loss, width, experts, steps, step, seed, observer }
    }

    setters! {
        /// The modelled columns, in order. By default: every number column.
        columns(names: impl IntoIterator<Item = impl Into<String>>)
            => columns = Some(names.into_iter().map(Into::into).collect());
        /// The loss. By default it is denoising, and exact for experts. Only an energy has a choice.
        loss(loss: Loss) => loss = Some(loss);
        /// The units in each of the three hidden layers. By default 128, or more above 64 columns.
        width(units: usize) => width = Some(units);
        /// The number of experts. By default there is one for each dimension.
        experts(count: usize) => experts = Some(count);
        /// The most steps to take, 20,000 by default. Training stops sooner once the held-out loss no longer falls.
        steps(count: usize) => steps = Some(count);
        /// Adam's largest step size. By default it suits the network.
        step(size: f64) => step = Some(size);
        /// The seed of everything random, 0 by default.
        seed(seed: u64) => seed = seed;
        /// A function that is told how the work is going. If it stops the training, the best weights so far are returned
        /// with the warning `interrupted`. It can be called from any thread.
        progress(callback: impl Fn(Progress) -> ControlFlow<()> + Send + Sync + 'static)
            => observer = Observer::new(callback);
    }

    /// The loss to train by, unless the options contradict each other or pass a limit.
    pub(super) fn checked_loss(&self) -> Result<Loss> {
        let Self { net, width, experts, steps, step, .. } = *self;
        let (usual, loss) = (net.default_loss(), self.loss.unwrap_or(net.default_loss()));
        let kind = |net: Net| Setting::Net.to(net);
        if !net.takes(loss) {
            let asked = message!("{} needs {}", Setting::Loss.to(loss), kind(Net::Energy));
            return Err(invalid!("{} is trained by the {usual} loss; {}", kind(net), asked));
        } else if net == Net::Experts && width.is_some() {
            let remedy = message!("give the number of experts with {}", Setting::Experts);
            return Err(invalid!("{} is for {} and energy; {}", Setting::Width, kind(Net::Score), remedy));
        } else if net != Net::Experts && experts.is_some() {
            return Err(invalid!("{} needs {}", Setting::Experts, kind(Net::Experts)));
        }
        Setting::Width.check_count(width, 1, MAX_WIDTH)?;
        Setting::Experts.check_count(experts, 1, MAX_EXPERTS)?;
        Setting::Steps.require(steps != Some(0), "be 1 or more")?;
        Setting::Step.check_positive(step)?;
        Ok(loss)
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
