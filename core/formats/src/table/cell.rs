//! Numbers as NumPy, MATLAB, pandas and spreadsheets write them.

use std::{borrow::Cow, time::UNIX_EPOCH};

use tlpha_csi::Complex32;

const MISSING: [&str; 7] = ["", "na", "n/a", "#n/a", "null", "none", "#num!"];

/// With `decimal_comma`, a comma may stand for the point. A missing value is NaN.
pub(super) fn real(cell: &str, decimal_comma: bool) -> Option<f64> {
    if let Ok(number) = cell.parse() {
        return Some(number);
    }
    let text = plain(cell, decimal_comma);
    text.parse().ok().or_else(|| MISSING.iter().any(|word| text.eq_ignore_ascii_case(word)).then_some(f64::NAN))
}

fn plain(cell: &str, decimal_comma: bool) -> Cow<'_, str> {
    if cell.bytes().all(|byte| byte.is_ascii_graphic() && byte != b',') {
        return cell.into();
    }
    let respelled = |character| match character {
        ',' if decimal_comma => '.',
        '\u{2212}' => '-',
        other => other,
    };
    cell.chars().filter(|character| !character.is_whitespace()).map(respelled).collect()
}

/// `1.5`, `1.5-2j`, `(1.5-2j)`, `1.5 - 2i` or `2j`, and whether it has an imaginary part.
pub(super) fn complex(cell: &str, decimal_comma: bool) -> Option<(Complex32, bool)> {
    if !cell.ends_with(['i', 'j', 'I', 'J', ')']) {
        return real(cell, decimal_comma).map(|number| (Complex32::from(number as f32), false));
    }
    let text = plain(cell, decimal_comma);
    let text = text
        .strip_prefix('(')
        .and_then(|text| text.strip_suffix(')'))
        .unwrap_or(&text)
        .strip_suffix(['i', 'j', 'I', 'J'])?;
    let bytes = text.as_bytes();
    let starts_part = |&place: &usize| b"+-".contains(&bytes[place]) && !b"eE+".contains(&bytes[place - 1]);
    let (re, im) = (1..bytes.len()).rfind(starts_part).map_or(("0", text), |place| text.split_at(place));
    // Older NumPy writes 1+-2j.
    Some((Complex32::new(re.parse().ok()?, im.strip_prefix('+').unwrap_or(im).parse().ok()?), true))
}

/// A date and time such as `2024-05-01 12:00:00.25`, in seconds.
pub(super) fn date_time_s(cell: &str) -> Option<f64> {
    Some(humantime::parse_rfc3339_weak(cell).ok()?.duration_since(UNIX_EPOCH).ok()?.as_secs_f64())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn reads_each_spelling_of_a_complex_number() {
        for cell in ["1.5-2j", "(1.5-2j)", "1.5 - 2i", "15e-1-20E-1j", "(1.5+-2j)", "1,5\u{2212}2i"] {
            assert_eq!(complex(cell, true), Some((Complex32::new(1.5, -2.0), true)), "{cell}");
        }
        assert_eq!(complex("-2j", false), Some((Complex32::new(0.0, -2.0), true)));
        for cell in ["1,5", "pi", "(1)", "1+2", "j"] {
            assert_eq!(complex(cell, false), None, "{cell}");
        }
    }
}
