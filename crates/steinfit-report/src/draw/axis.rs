//! A range of values, and its ticks.

use super::{SMALL_SIZE, shortened, text_width};

#[derive(Clone, PartialEq)]
enum Ticks {
    Decimal,
    Whole,
    /// The values are logarithms to base 10.
    Powers,
    /// The range is one turn.
    Quarters,
    /// The values are places in this list.
    Levels(Vec<String>),
    None,
}

#[derive(Clone)]
pub struct Axis {
    pub label: String,
    pub range: [f64; 2],
    ticks: Ticks,
}

/// The least of 1, 2 and 5 times a power of ten that is at least `rough`.
pub fn round_step(rough: f64) -> f64 {
    let power = 10f64.powf(rough.log10().floor());
    [1.0, 2.0, 5.0].into_iter().map(|it| it * power).find(|it| *it >= rough).unwrap_or(10.0 * power)
}

impl Axis {
    /// A range with no length is widened.
    pub fn new(label: &str, [low, high]: [f64; 2]) -> Self {
        let range = match high - low {
            length if !length.is_finite() => [0.0, 1.0],
            length if length > 1e-14 * low.abs() => [low, high],
            _ if low == 0.0 => [-1.0, 1.0],
            _ => [low - 0.1 * low.abs(), low + 0.1 * low.abs()],
        };
        Self { label: label.into(), range, ticks: Ticks::Decimal }
    }

    /// Over the finite values, with a little room at each end.
    pub fn over(label: &str, values: impl IntoIterator<Item = f64>) -> Self {
        let finite = values.into_iter().filter(|it| it.is_finite());
        let [low, high] =
            finite.fold([f64::INFINITY, f64::NEG_INFINITY], |[low, high], it| [low.min(it), high.max(it)]);
        let room = 0.04 * (high - low);
        Self::new(label, [low - room, high + room])
    }

    pub fn of_levels(label: &str, levels: &[String]) -> Self {
        Self { ticks: Ticks::Levels(levels.into()), ..Self::new(label, [-0.5, levels.len() as f64 - 0.5]) }
    }

    pub fn whole(self) -> Self {
        Self { ticks: Ticks::Whole, ..self }
    }

    pub fn of_logarithms(self) -> Self {
        Self { ticks: Ticks::Powers, ..self }
    }

    pub fn of_angles(self) -> Self {
        Self { ticks: Ticks::Quarters, ..self }
    }

    pub fn without_ticks(self) -> Self {
        Self { ticks: Ticks::None, ..self }
    }

    /// How far along the axis a value lies, from 0 to 1.
    pub fn share(&self, value: f64) -> f64 {
        (value - self.range[0]) / (self.range[1] - self.range[0])
    }

    pub fn value(&self, share: f64) -> f64 {
        self.range[0] + share * (self.range[1] - self.range[0])
    }

    /// As many ticks as fit side by side in so many pixels.
    pub fn ticks_across(&self, pixels: f64) -> Vec<(f64, String)> {
        if let Ticks::Levels(levels) = &self.ticks {
            let stride = (levels.len() as f64 * 30.0 / pixels).ceil();
            let room = stride * pixels / levels.len() as f64 - 4.0;
            let tick = |(code, level): (usize, &String)| (code as f64, shortened(level, SMALL_SIZE, room));
            return levels.iter().enumerate().step_by(stride as usize).map(tick).collect();
        }
        let widest = self.ticks(6.0).iter().map(|(_, it)| text_width(it, SMALL_SIZE)).fold(0.0, f64::max);
        self.ticks((pixels / (widest + 22.0)).min(10.0))
    }

    /// Up to about `count` values, with their labels.
    pub fn ticks(&self, count: f64) -> Vec<(f64, String)> {
        let [low, high] = self.range;
        let step = round_step((high - low) / count.max(2.0));
        let multiples = |step: f64| {
            let first = (low / step - 1e-9).ceil();
            (0..30).map(move |k| (first + f64::from(k)) * step).filter(move |it| *it <= high + 1e-9 * step)
        };
        match self.ticks {
            Ticks::None | Ticks::Levels(_) => Vec::new(),
            Ticks::Decimal | Ticks::Whole => {
                let step = if self.ticks == Ticks::Whole { step.max(1.0) } else { step };
                multiples(step).map(|it| (it, tick_label(it, step, low.abs().max(high.abs())))).collect()
            }
            Ticks::Powers => {
                let factors: &[f64] = if high - low < 3.0 { &[1.0, 2.0, 5.0] } else { &[1.0] };
                let powers = multiples(step.max(1.0)).chain([low.ceil() - 1.0]).map(|it| 10f64.powf(it));
                (powers.flat_map(|power| factors.iter().map(move |it| it * power)))
                    .filter(|it| (low..=high).contains(&it.log10()))
                    .map(|it| (it.log10(), tick_label(it, it, it)))
                    .collect()
            }
            Ticks::Quarters => {
                const RADIANS: [&str; 7] = ["−π", "−π/2", "0", "π/2", "π", "3π/2", "2π"];
                let (quarter, is_in_degrees) = ((high - low) / 4.0, high - low > 7.0);
                let label = |value: f64| match is_in_degrees {
                    true => tick_label(value, quarter, high) + "°",
                    false => RADIANS[(value / quarter + 2.0).round() as usize].into(),
                };
                multiples(quarter).map(|it| (it, label(it))).collect()
            }
        }
    }
}

/// With the digits that `step` needs, and an exponent if `largest` is far from 1.
fn tick_label(value: f64, step: f64, largest: f64) -> String {
    let exponent = |number: f64| (number.abs().log10() + 1e-9).floor() as i32;
    let text = if value.abs() < 1e-6 * step {
        "0".into()
    } else if largest < 1e-3 || step >= 1e6 {
        format!("{value:.*e}", (exponent(value) - exponent(step)).max(0) as usize)
    } else {
        format!("{value:.*}", (-exponent(step)).max(0) as usize)
    };
    text.replace('-', "−")
}
