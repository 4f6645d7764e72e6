//! Plain decimals, correctly rounded. A general parser branches on the number of digits and on the size of the
//! mantissa, and in a column of doubles printed in full, those branches are as good as random.

/// So many digits fit in 64 bits.
const MAX_DIGITS: usize = 19;
const ZEROS: u64 = u64::from_le_bytes([b'0'; 8]);

/// For each k: 10ᵏ, then the first 64 bits of its reciprocal, and the place of their binary point.
const POWERS: [(u64, u64, u32); MAX_DIGITS + 1] = {
    let (mut powers, mut k) = ([(1, u64::MAX, 64); MAX_DIGITS + 1], 1);
    while k <= MAX_DIGITS {
        let power = 10u64.pow(k as u32);
        let point = 64 + power.ilog2();
        powers[k] = (power, ((1 << point) / power as u128) as u64, point);
        k += 1;
    }
    powers
};

/// The unsigned number that `text` begins with, and its length.
#[inline(always)]
pub(super) fn parse(text: &[u8]) -> Option<(f64, usize)> {
    plain(text).or_else(|| fast_float2::parse_partial(text).ok())
}

/// `None` unless it is a few digits, a point and more digits, with room to read past them.
#[inline(always)]
fn plain(text: &[u8]) -> Option<(f64, usize)> {
    let text: &[u8; 40] = text.first_chunk()?;
    // These branches are the same from row to row, so the processor can run ahead of them.
    let (mut whole, mut mantissa) = (0, 0u64);
    while whole < 8 && text[whole].is_ascii_digit() {
        mantissa = 10 * mantissa + u64::from(text[whole] - b'0');
        whole += 1;
    }
    if whole == 0 || text[whole] != b'.' {
        return None;
    }
    let mut append = |(count, value): (usize, u64)| {
        mantissa = mantissa.wrapping_mul(POWERS[count].0).wrapping_add(value);
        count
    };
    let mut places = append(leading_digits(text, whole + 1, true));
    if places == 8 {
        let second = append(leading_digits(text, whole + 9, true));
        places = 8 + second + append(leading_digits(text, whole + 17, second == 8));
    }
    let length = whole + 1 + places;
    if whole + places > MAX_DIGITS || mantissa == 0 || text[length] | 0x20 == b'e' {
        return None;
    }
    let (shift, (_, reciprocal, point)) = (mantissa.leading_zeros(), POWERS[places]);
    // The exact product lies between this and 2 more. If those round alike, so does it.
    let product = ((u128::from(mantissa << shift) * u128::from(reciprocal)) >> 66) as i64;
    let unit = f64::from_bits(u64::from(1023 + 66 - point - shift) << 52);
    (product as f64 == (product + 2) as f64).then_some((product as f64 * unit, length))
}

/// How many digits begin the eight bytes at `start`, and their value; none unless `is_wanted`.
#[inline(always)]
fn leading_digits(text: &[u8; 40], start: usize, is_wanted: bool) -> (usize, u64) {
    let word = text[start..].first_chunk().map_or(0, |bytes| u64::from_le_bytes(*bytes)) ^ ZEROS;
    // A byte's top bit is set if it is over 9. A carry disturbs only the bytes after such a one.
    let others = (word | word.wrapping_add(0x7676_7676_7676_7676)) & 0x8080_8080_8080_8080;
    let count = std::hint::select_unpredictable(is_wanted, others.trailing_zeros() / 8, 0);
    let digits = word.unbounded_shl(64 - 8 * count);
    // Neighbours join into numbers of two, four and eight digits.
    let pairs = (digits * 10 + (digits >> 8)) & 0x00ff_00ff_00ff_00ff;
    let fours = (pairs * 100 + (pairs >> 16)) & 0x0000_ffff_0000_ffff;
    (count as usize, (fours * 10_000 + (fours >> 32)) & 0xffff_ffff)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn agrees(number: &str, end: &str) -> bool {
        let text = format!("{number}{end}{}", "7".repeat(40));
        assert_eq!(parse(text.as_bytes()), Some((number.parse().unwrap(), number.len())), "{number}");
        plain(text.as_bytes()).is_some()
    }

    #[test]
    fn it_rounds_as_the_standard_library_does() {
        let (mut state, mut quick) = (1u64, 0);
        for round in 0..2_000_000 {
            state = state.wrapping_mul(6_364_136_223_846_793_005).wrapping_add(1_442_695_040_888_963_407);
            let (whole, places) = (1 + round % 9, round / 9 % 21);
            let digits = format!("{:030}", u128::from(state >> (round % 61)) * 999_999_999_989);
            let digits = &digits[if round % 2 == 0 { 0 } else { 30 - whole - places }..];
            let number = format!("{}.{}", &digits[..whole], &digits[whole..][..places]);
            quick += usize::from(agrees(&number, [",", "\n", "/", ":", "é"][round % 5]));
        }
        assert!(quick > 1_000_000, "{quick}");
    }

    #[test]
    fn values_beside_a_tie_and_other_forms_are_right() {
        for step in 0..100_000 {
            // The nineteen digits on either side of the midpoint between two doubles above 1.
            let midpoint = (((1u128 << 53) + 2 * step * 44_444_444_447 + 1) * 10u128.pow(18)) >> 53;
            for digits in [midpoint, midpoint + 1].map(|it| it.to_string()) {
                agrees(&format!("{}.{}", &digits[..1], &digits[1..]), ",");
            }
        }
        for number in ["0.0", "12", "5.", "1.5e3", "2.25E-7", "123456789.5", "0.000000000000000000000000125"]
        {
            agrees(number, ";");
        }
    }
}
