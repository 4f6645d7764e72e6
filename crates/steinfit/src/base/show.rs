//! Numbers and columns, as they are printed.

/// As a printed table shows it.
pub fn show_p_value(p: f64) -> String {
    if p < 1e-4 { "<0.0001".into() } else { format!("{p:.4}") }
}

/// `value`, down to the place of the third significant digit of `scale`.
pub(crate) fn to_precision(value: f64, scale: f64) -> String {
    if value == 0.0 || !value.is_finite() {
        return value.to_string();
    }
    let exponent = |number: f64| number.abs().log10().floor() as i32;
    let last_place = exponent(scale).saturating_sub(2).max(exponent(value) - 15);
    // A value below that place would print as zero.
    if exponent(value) < last_place {
        format!("{value:.1e}")
    } else if (-7..=4).contains(&last_place) || (last_place < 0 && value.abs() >= 1e-3) {
        format!("{value:.*}", (-last_place).max(0) as usize)
    } else {
        format!("{value:.*e}", (exponent(value) - last_place).max(0) as usize)
    }
}

/// A column of equal widths under its title, with numbers lined up on their decimal points.
pub(crate) fn aligned(title: String, cells: Vec<&str>, is_names: bool) -> Vec<String> {
    let tail = |cell: &str| cell.find('.').map_or(0, |point| cell.len() - point);
    let longest_tail = cells.iter().map(|cell| tail(cell)).max().unwrap_or(0);
    let pad = |cell: &&str| {
        if is_names || ["fixed", "at limit"].contains(cell) { 0 } else { longest_tail - tail(cell) }
    };
    let padded = cells.iter().map(|cell| format!("{cell}{}", " ".repeat(pad(cell))));
    let column: Vec<String> = [title].into_iter().chain(padded).collect();
    let width = column.iter().map(|cell| cell.chars().count()).max().unwrap_or(0);
    let align = |cell| if is_names { format!("{cell:<width$}") } else { format!("{cell:>width$}") };
    column.iter().map(align).collect()
}
