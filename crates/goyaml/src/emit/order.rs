//! go-yaml's order of keys: letters after everything else, and runs of digits by their value.

use std::borrow::Cow;

use super::Dialect;

/// Go's comparison has cycles (`a10`, `a1b`, `a2`), on which the standard library's sorts may panic; a plain merge
/// sort cannot. For such keys Helm's own order differs from run to run.
pub(super) fn sorted<T>(mut entries: Vec<(Cow<str>, T)>, dialect: Dialect) -> Vec<(Cow<str>, T)> {
    if entries.is_sorted_by(|a, b| !precedes(&b.0, &a.0, dialect)) {
        return entries;
    }
    let mut merged = Vec::with_capacity(entries.len());
    let mut right = sorted(entries.split_off(entries.len() / 2), dialect).into_iter().peekable();
    for left in sorted(entries, dialect) {
        merged.extend(std::iter::from_fn(|| right.next_if(|right| precedes(&right.0, &left.0, dialect))));
        merged.push(left);
    }
    merged.extend(right);
    merged
}

fn precedes(a: &str, b: &str, dialect: Dialect) -> bool {
    let Some(((at, in_a), in_b)) = a.char_indices().zip(b.chars()).find(|((_, in_a), in_b)| in_a != in_b) else {
        return a.len() < b.len();
    };
    let shared_digits = &a[a[..at].trim_end_matches(|c: char| c.is_ascii_digit()).len()..at];
    match (in_a.is_alphabetic(), in_b.is_alphabetic()) {
        (true, true) => in_a < in_b,
        (false, false) => {
            // After a digit other than zero, a zero is no leading zero.
            let seed = i64::from((in_a == '0' || in_b == '0') && shared_digits.bytes().any(|digit| digit != b'0'));
            (digit_run(&a[at..], seed), in_a) < (digit_run(&b[at..], seed), in_b)
        }
        (a_is_letter, _) => a_is_letter == (dialect == Dialect::V3 && !shared_digits.is_empty()),
    }
}

/// The value and the length of the digits that `text` begins with. The value overflows as Go's does.
fn digit_run(text: &str, seed: i64) -> (i64, usize) {
    let digits = text.bytes().take_while(u8::is_ascii_digit);
    digits.fold((seed, 0), |(value, len), digit| (value.wrapping_mul(10).wrapping_add((digit - b'0').into()), len + 1))
}
