//! Splits a layout such as `2006-01-02T15:04:05Z07:00` into fields and literal bytes.

#[derive(Clone, Copy, PartialEq)]
pub enum Unit {
    Year,
    ShortYear,
    Month,
    Day,
    YearDay,
    Hour,
    Hour12,
    Minute,
    Second,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Token<'a> {
    Literal(u8),
    Number {
        unit: Unit,
        width: usize,
        space_padded: bool,
    },
    MonthName {
        short: bool,
    },
    WeekdayName {
        short: bool,
    },
    /// The words for before and after noon.
    Meridiem([&'static str; 2]),
    ZoneName,
    /// `shape` is `07`, `0700`, `07:00`, `070000` or `07:00:00`.
    Offset {
        z_for_utc: bool,
        shape: &'a [u8],
    },
    Fraction {
        separator: u8,
        digits: usize,
        trimmed: bool,
    },
}

const fn zeros(unit: Unit, width: usize) -> Token<'static> {
    Token::Number { unit, width, space_padded: false }
}

/// Longer spellings come before their prefixes.
const FIELDS: [(&str, Token<'static>); 21] = [
    ("January", Token::MonthName { short: false }),
    ("Monday", Token::WeekdayName { short: false }),
    ("MST", Token::ZoneName),
    ("PM", Token::Meridiem(["AM", "PM"])),
    ("pm", Token::Meridiem(["am", "pm"])),
    ("2006", zeros(Unit::Year, 4)),
    ("002", zeros(Unit::YearDay, 3)),
    ("01", zeros(Unit::Month, 2)),
    ("02", zeros(Unit::Day, 2)),
    ("03", zeros(Unit::Hour12, 2)),
    ("04", zeros(Unit::Minute, 2)),
    ("05", zeros(Unit::Second, 2)),
    ("06", zeros(Unit::ShortYear, 2)),
    ("15", zeros(Unit::Hour, 2)),
    ("1", zeros(Unit::Month, 1)),
    ("2", zeros(Unit::Day, 1)),
    ("3", zeros(Unit::Hour12, 1)),
    ("4", zeros(Unit::Minute, 1)),
    ("5", zeros(Unit::Second, 1)),
    ("__2", Token::Number { unit: Unit::YearDay, width: 3, space_padded: true }),
    ("_2", Token::Number { unit: Unit::Day, width: 2, space_padded: true }),
];

const OFFSET_SHAPES: [&[u8]; 5] = [b"070000", b"07:00:00", b"0700", b"07:00", b"07"];

pub fn tokens(mut layout: &[u8]) -> impl Iterator<Item = Token<'_>> + Clone {
    std::iter::from_fn(move || {
        let (token, length) = field(layout).unwrap_or((Token::Literal(*layout.first()?), 1));
        layout = &layout[length..];
        Some(token)
    })
}

/// The field that `layout` starts with, and the length of its spelling.
fn field(layout: &[u8]) -> Option<(Token<'_>, usize)> {
    let word_ends = !layout.get(3).is_some_and(u8::is_ascii_lowercase);
    match layout {
        [b'J', b'a', b'n', ..] if word_ends => Some((Token::MonthName { short: true }, 3)),
        [b'M', b'o', b'n', ..] if word_ends => Some((Token::WeekdayName { short: true }, 3)),
        [b'_', b'2', b'0', b'0', b'6', ..] => None,
        [sign @ (b'-' | b'Z'), rest @ ..] => {
            let shape = OFFSET_SHAPES.into_iter().find(|shape| rest.starts_with(shape))?;
            Some((Token::Offset { z_for_utc: *sign == b'Z', shape }, 1 + shape.len()))
        }
        [separator @ (b'.' | b','), digit @ (b'0' | b'9'), ..] => {
            let digits = layout[1..].iter().take_while(|byte| *byte == digit).count();
            let token = Token::Fraction { separator: *separator, digits, trimmed: *digit == b'9' };
            (!layout.get(1 + digits).is_some_and(u8::is_ascii_digit)).then_some((token, 1 + digits))
        }
        _ => {
            let (spelling, token) = FIELDS.iter().find(|(spelling, _)| layout.starts_with(spelling.as_bytes()))?;
            Some((*token, spelling.len()))
        }
    }
}
