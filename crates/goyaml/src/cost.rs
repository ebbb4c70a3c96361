//! The steps that reading and writing take beyond those for each value and byte.

use gotemplate::Value;
use gotemplate::fmt::float_steps;

/// Reading a number of over 19 digits can take arithmetic on integers of a thousand bits.
const LONG_NUMBER_STEPS: usize = 1_000;

/// For writing a float or an object.
pub fn writing_steps(value: &Value) -> usize {
    match value {
        Value::Float(number) => float_steps(*number),
        Value::Object(object) => object.steps(),
        _ => 1,
    }
}

/// For the long numbers that the text may hold, each of which covers a whole chunk.
pub fn long_number_steps(text: &[u8]) -> usize {
    let mut was_numeric = false;
    let starts = text.chunks_exact(10).filter(|chunk| {
        let is_numeric = chunk.iter().all(|byte| matches!(byte, b'0'..=b'9' | b'.' | b'_'));
        !std::mem::replace(&mut was_numeric, is_numeric) && is_numeric
    });
    if text.len() < 20 { 0 } else { starts.count() * LONG_NUMBER_STEPS }
}

/// Counts bytes in a way that compiles to vector instructions, so that working out a charge takes next to no time.
#[inline]
pub fn count(text: &[u8], is_wanted: impl Fn(u8) -> bool) -> usize {
    let in_chunk = |chunk: &[u8]| chunk.iter().fold(0u8, |count, &byte| count.wrapping_add(is_wanted(byte).into()));
    text.chunks(192).map(|chunk| usize::from(in_chunk(chunk))).sum()
}
