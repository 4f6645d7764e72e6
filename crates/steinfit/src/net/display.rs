//! The printed summary of a network.

use std::fmt;

use super::model::Design;
use super::{Curve, Net, Network, Record};
use crate::data::ColumnNames;

/// The most checks of the loss curve that are printed, beside the one that was kept.
const SHOWN_CHECKS: usize = 8;
/// Filters are printed up to this many experts.
const SHOWN_EXPERTS: usize = 8;

impl fmt::Display for Network {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let Record { design, columns, n, objective, iterations, best_step, settings, .. } = &self.record;
        let Design { net, loss, hidden, .. } = design;
        let layers = format!("{} layers of {}", hidden.len(), hidden[0]);
        let model = match net {
            Net::Score => format!("score network, {layers}"),
            Net::Energy => format!("energy network, {layers}"),
            Net::Experts => format!("product of {} experts", hidden[0]),
        };
        writeln!(f, "Model   {model}; {} weights", self.params.len())?;
        let data = ColumnNames::plain(columns).describe(*n as f64, *n);
        writeln!(f, "Data    {data}, with {} held out", settings.held_out)?;
        let method = format!("{loss} score matching ({iterations} steps of Adam)");
        writeln!(f, "Method  {method}; held-out loss {objective:.4}")?;
        if let [highest, .., lowest] = settings.noise_levels[..] {
            let count = settings.noise_levels.len();
            writeln!(f, "Noise   {count} levels, from {highest:.2} to {lowest:.3} standard deviations")?;
        }
        write!(f, "\n{:>8}{:>12}{:>12}", "Step", "Training", "Held out")?;
        let Curve { step: steps, training, held_out } = &self.record.loss_curve;
        let stride = steps.len().div_ceil(SHOWN_CHECKS - 1);
        for (index, step) in steps.iter().enumerate() {
            if index % stride == 0 || step == iterations || step == best_step {
                let mark = if step == best_step { "   kept" } else { "" };
                write!(f, "\n{step:>8}{:>12.4}{:>12.4}{mark}", training[index], held_out[index])?;
            }
        }
        self.write_experts(f)
    }
}

impl Network {
    fn write_experts(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let experts = self.experts();
        if experts.is_empty() || experts.len().max(self.columns().len()) > SHOWN_EXPERTS {
            return Ok(());
        }
        let width = self.columns().iter().map(|name| name.chars().count() + 2).fold(12, usize::max).min(200);
        write!(f, "\n\n{:>8}{:>12}{:>12}", "Expert", "Weight", "Sharpness")?;
        self.columns().iter().try_for_each(|name| write!(f, "{name:>width$}"))?;
        for (expert, number) in experts.iter().zip(1..) {
            write!(f, "\n{number:>8}{:>12.3}{:>12.3}", expert.weight, expert.sharpness)?;
            for (value, scale) in expert.filter.iter().zip(&self.frame.scales) {
                if (0.01..100.0).contains(scale) {
                    write!(f, "{value:>width$.4}")?
                } else {
                    write!(f, "{value:>width$.2e}")?
                }
            }
        }
        Ok(())
    }
}
