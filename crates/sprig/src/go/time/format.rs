use super::layout::{Token, Unit, tokens};
use super::{Civil, MONTHS, Time, WEEKDAYS};

impl Time {
    /// Writes the time in the way that `layout` shows for Mon Jan 2 15:04:05 MST 2006.
    pub fn format(&self, layout: &[u8]) -> Vec<u8> {
        let civil = self.civil();
        let (zone_name, offset) = self.zone.at(self.unix);
        let name = |name: &str, short: bool| if short { name[..3].to_owned() } else { name.to_owned() };
        let mut text = Vec::new();
        for token in tokens(layout) {
            let field = match token {
                Token::Literal(byte) => {
                    text.push(byte);
                    continue;
                }
                Token::Number { unit, width, space_padded: true } => format!("{:width$}", number(&civil, unit)),
                Token::Number { unit, width, .. } => {
                    let number = number(&civil, unit);
                    format!("{number:0width$}", width = width + usize::from(number < 0))
                }
                Token::MonthName { short } => name(MONTHS[civil.month as usize - 1], short),
                Token::WeekdayName { short } => name(WEEKDAYS[civil.weekday()], short),
                Token::Meridiem(words) => words[usize::from(civil.hour >= 12)].into(),
                Token::ZoneName if zone_name.is_empty() => offset_text(offset, b"0700"),
                Token::ZoneName => zone_name.clone(),
                Token::Offset { z_for_utc: true, .. } if offset == 0 => "Z".into(),
                Token::Offset { shape, .. } => offset_text(offset, shape),
                Token::Fraction { separator, digits, trimmed } => {
                    let all = format!("{}{:09}", separator as char, self.nanosecond);
                    let kept = &all[..=digits.min(9)];
                    if trimmed { kept.trim_end_matches(['0', separator as char]).into() } else { kept.into() }
                }
            };
            text.extend_from_slice(field.as_bytes());
        }
        text
    }
}

fn number(civil: &Civil, unit: Unit) -> i64 {
    match unit {
        Unit::Year => civil.year,
        Unit::ShortYear => civil.year.max(0) % 100,
        Unit::Month => civil.month,
        Unit::Day => civil.day,
        Unit::YearDay => civil.year_day(),
        Unit::Hour => civil.hour,
        Unit::Hour12 => (civil.hour + 11) % 12 + 1,
        Unit::Minute => civil.minute,
        Unit::Second => civil.second,
    }
}

fn offset_text(offset: i64, shape: &[u8]) -> String {
    let separator = if shape.contains(&b':') { ":" } else { "" };
    let count = (shape.len() + separator.len()) / (2 + separator.len());
    let parts = [offset.abs() / 3600, offset.abs() / 60 % 60, offset.abs() % 60].map(|part| format!("{part:02}"));
    format!("{}{}", if offset <= -60 { '-' } else { '+' }, parts[..count].join(separator))
}
