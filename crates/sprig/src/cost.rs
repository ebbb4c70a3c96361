//! What kinds of function are charged before each call, by the slowest input that was found for them.

use gotemplate::Cost;
use goyaml::cost::{count, long_number_steps};

use crate::functions::convert::MAX_NUMBER_LENGTH;

/// Goes over its strings in a tight loop.
pub const BYTES: Cost = Cost { call: 8, text: |text| text.len() / 16 };

/// Decodes its strings, and decides for each character.
pub const CHARACTERS: Cost = Cost { call: 8, text: |text| (text.len() + 2 * count(text, |byte| !byte.is_ascii())) / 3 };

/// Parses its strings, or looks up several things about each character.
pub const PARSER: Cost = Cost { call: 12, text: <[u8]>::len };

pub const DIGEST: Cost = Cost { call: 24, text: |text| text.len() / 16 };

/// Reads the clock or a time zone, and reads or writes a date.
pub const DATE: Cost = Cost { call: 32, text: |text| 2 * text.len() };

/// Reads its strings as integers.
pub const INTEGER: Cost = Cost { call: 4, text: |text| 2 + text.len().min(MAX_NUMBER_LENGTH) / 2 };

/// Reads its strings as floats.
pub const FLOAT: Cost = Cost {
    call: 6,
    text: |text| {
        let read = &text[..text.len().min(MAX_NUMBER_LENGTH)];
        2 + read.len() / 2 + long_number_steps(read)
    },
};
