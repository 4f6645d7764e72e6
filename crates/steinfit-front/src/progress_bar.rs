//! A progress bar on standard error, which appears only on a terminal and once the work proves long.

use std::ops::ControlFlow;
use std::time::{Duration, Instant};

use indicatif::{ProgressBar, ProgressStyle};
use steinfit::Progress;

const PATIENCE: Duration = Duration::from_millis(500);
const STEPS: u64 = 1000;

/// Clears itself when dropped.
pub struct Bar(ProgressBar);

impl Bar {
    /// It starts its clock now.
    pub fn new(quiet: bool) -> Self {
        let style = ProgressStyle::with_template("{msg:32} {bar:30} {percent:>3}%  {elapsed}")
            .expect("the template is valid");
        Self(if quiet { ProgressBar::hidden() } else { ProgressBar::new(STEPS).with_style(style) })
    }

    /// The function that moves it.
    pub fn callback(&self) -> impl Fn(Progress) -> ControlFlow<()> + Send + Sync + use<> {
        let (bar, started) = (self.0.clone(), Instant::now());
        move |progress| {
            if started.elapsed() > PATIENCE {
                bar.set_message(progress.stage.to_string());
                bar.set_position((progress.fraction * STEPS as f64) as u64);
            }
            ControlFlow::Continue(())
        }
    }
}

impl Drop for Bar {
    fn drop(&mut self) {
        self.0.finish_and_clear();
    }
}
