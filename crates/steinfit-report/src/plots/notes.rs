//! Sentences that tell a caption's reader what a plot leaves out. Each is empty if there is nothing to tell.

use steinfit::api::Data;

/// If the plot has no more than `most` of the columns.
pub fn columns_note(data: &Data, most: usize) -> String {
    match data.columns.len() {
        count if count > most => format!(" The first {most} of the {count} columns are shown."),
        _ => String::new(),
    }
}

/// If the plot has no more than `most` of the rows.
pub fn sampling_note(data: &Data, most: usize) -> String {
    match data.weights.len().min(most) {
        shown if shown < data.rows => format!(" A random {shown} of the {} rows are shown.", data.rows),
        _ => String::new(),
    }
}

/// If some rows do not pass `is_shown`.
pub fn outside_note(data: &Data, is_shown: impl Fn(usize) -> bool) -> String {
    match (0..data.weights.len()).filter(|row| !is_shown(*row)).count() {
        0 => String::new(),
        count if data.weights.len() < data.rows => {
            format!(
                " About {:.2}% of the rows lie outside the plot.",
                100.0 * count as f64 / data.weights.len() as f64
            )
        }
        1 => " 1 row lies outside the plot.".into(),
        count => format!(" {count} rows lie outside the plot."),
    }
}

/// If this share of the model's mass is not shown.
pub fn mass_note(share: f64) -> String {
    match share {
        0.05.. => format!(" About {:.0}% of the model’s mass lies outside the plot.", 100.0 * share),
        _ => String::new(),
    }
}

/// If some cells are not data.
pub fn imputed_note(data: &Data) -> &'static str {
    if data.bounds.is_empty() { "" } else { " Censored and missing cells are drawn from the fitted model." }
}
