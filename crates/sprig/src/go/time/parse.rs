use super::layout::{Token, Unit, tokens};
use super::{Civil, MONTHS, Time, WEEKDAYS, Zone};

impl Time {
    /// Reads `text` by `layout`. Text that names no zone is local time.
    pub fn parse(layout: &[u8], text: &[u8]) -> Option<Time> {
        let mut reader = Reader { rest: text, ..Reader::default() };
        let mut tokens = tokens(layout).peekable();
        while let Some(token) = tokens.next() {
            reader.read(token)?;
            match token {
                Token::Literal(b' ') => while tokens.next_if_eq(&token).is_some() {},
                // Seconds may have a fraction that the layout does not show.
                Token::Number { unit: Unit::Second, .. } => {
                    let next_field = tokens.clone().find(|token| !matches!(token, Token::Literal(_)));
                    if !matches!(next_field, Some(Token::Fraction { .. })) {
                        reader.fraction(None)?;
                    }
                }
                _ => {}
            }
        }
        if reader.rest.is_empty() { reader.finish() } else { None }
    }
}

#[derive(Default)]
struct Reader<'a> {
    rest: &'a [u8],
    /// All but month and day, which the day of the year must agree with if they are given.
    civil: Civil,
    month: Option<i64>,
    day: Option<i64>,
    year_day: Option<i64>,
    afternoon: Option<bool>,
    is_utc: bool,
    offset: Option<i64>,
    zone_name: Option<String>,
}

impl Reader<'_> {
    fn eat(&mut self, prefix: &[u8]) -> bool {
        self.rest.strip_prefix(prefix).map(|rest| self.rest = rest).is_some()
    }

    fn digits(&mut self, least: usize, most: usize) -> Option<i64> {
        let count = self.rest.iter().take(most).take_while(|byte| byte.is_ascii_digit()).count();
        let digits = self.rest.split_off(..count).filter(|_| count >= least)?;
        str::from_utf8(digits).ok()?.parse().ok()
    }

    /// The position in `names` of the one that comes next, in any case.
    fn name(&mut self, names: &[&str], short: bool) -> Option<i64> {
        let spellings = names.iter().map(|name| if short { &name.as_bytes()[..3] } else { name.as_bytes() });
        let comes_next = |name: &[u8]| self.rest.get(..name.len()).is_some_and(|text| text.eq_ignore_ascii_case(name));
        let (position, name) = (0..).zip(spellings).find(|(_, name)| comes_next(name))?;
        self.rest = &self.rest[name.len()..];
        Some(position)
    }

    fn read(&mut self, token: Token) -> Option<()> {
        match token {
            Token::Literal(b' ') => {
                (self.rest.is_empty() || self.eat(b" ")).then_some(())?;
                while self.eat(b" ") {}
            }
            Token::Literal(byte) => self.eat(&[byte]).then_some(())?,
            Token::Number { unit, width, space_padded } => self.number(unit, width, space_padded)?,
            Token::MonthName { short } => self.month = Some(self.name(&MONTHS, short)? + 1),
            Token::WeekdayName { short } => _ = self.name(&WEEKDAYS, short)?,
            Token::Meridiem(words) => self.afternoon = Some(words.iter().position(|w| self.eat(w.as_bytes()))? == 1),
            Token::ZoneName if self.eat(b"UTC") => self.is_utc = true,
            Token::ZoneName => {
                let name = self.rest.split_off(..zone_name_length(self.rest)?)?;
                self.zone_name = Some(String::from_utf8_lossy(name).into());
            }
            Token::Offset { z_for_utc: true, .. } if self.eat(b"Z") => self.is_utc = true,
            Token::Offset { shape, .. } => self.offset = Some(self.offset(shape)?),
            Token::Fraction { digits, trimmed, .. } => self.fraction((!trimmed).then_some(digits))?,
        }
        Some(())
    }

    fn number(&mut self, unit: Unit, width: usize, space_padded: bool) -> Option<()> {
        for _ in 1..width {
            _ = space_padded && self.eat(b" ");
        }
        let least = if space_padded || unit == Unit::Hour { 1 } else { width };
        match (unit, self.digits(least, width.max(2))?) {
            (Unit::Year, year) => self.civil.year = year,
            (Unit::ShortYear, year) => self.civil.year = year + if year >= 69 { 1900 } else { 2000 },
            (Unit::Month, month @ 1..=12) => self.month = Some(month),
            (Unit::Day, day) => self.day = Some(day),
            (Unit::YearDay, day) => self.year_day = Some(day),
            (Unit::Hour, hour @ 0..24) | (Unit::Hour12, hour @ 0..=12) => self.civil.hour = hour,
            (Unit::Minute, minute @ 0..60) => self.civil.minute = minute,
            (Unit::Second, second @ 0..60) => self.civil.second = second,
            _ => return None,
        }
        Some(())
    }

    /// Reads a fraction of exactly so many digits, or else one of any length if it is there.
    fn fraction(&mut self, exactly: Option<usize>) -> Option<()> {
        let [b'.' | b',', rest @ ..] = self.rest else { return exactly.is_none().then_some(()) };
        let available = rest.iter().take_while(|byte| byte.is_ascii_digit()).count();
        let count = Some(exactly.unwrap_or(available)).filter(|&count| count <= available)?;
        if count > 0 {
            let padded = rest[..count].iter().chain(std::iter::repeat(&b'0')).take(9);
            self.civil.nanosecond = padded.fold(0, |sum, digit| sum * 10 + i64::from(digit - b'0'));
            self.rest = &rest[count..];
        }
        Some(())
    }

    fn offset(&mut self, mut shape: &[u8]) -> Option<i64> {
        let sign = if self.eat(b"-") { -1 } else { self.eat(b"+").then_some(1)? };
        let mut seconds = 0;
        for (scale, most) in [(3600, 24), (60, 60), (1, 60)] {
            if let Some(rest) = shape.strip_prefix(b":") {
                shape = self.eat(b":").then_some(rest)?;
            }
            if shape.split_off(..2).is_some() {
                seconds += scale * self.digits(2, 2).filter(|&number| number <= most)?;
            }
        }
        Some(sign * seconds)
    }

    fn finish(self) -> Option<Time> {
        let hour = self.afternoon.map_or(self.civil.hour, |afternoon| match self.civil.hour {
            12 if !afternoon => 0,
            hour @ ..12 if afternoon => hour + 12,
            hour => hour,
        });
        let (month, day) = match self.year_day {
            Some(day) => (1, day),
            None => (self.month.unwrap_or(1), self.day.unwrap_or(1)),
        };
        let as_utc = Civil { month, day, hour, ..self.civil }.in_zone(Zone::Utc);
        let civil = as_utc.civil();
        let agrees = |given: Option<i64>, actual: i64| given.is_none_or(|given| given == actual);
        if civil.year != self.civil.year || !agrees(self.month, civil.month) || !agrees(self.day, civil.day) {
            return None;
        }
        Some(match (self.offset, self.zone_name) {
            _ if self.is_utc => as_utc,
            (Some(offset), name) => {
                let unix = as_utc.unix - offset;
                let (local_name, local_offset) = Zone::Local.at(unix);
                let is_local = local_offset == offset && name.as_ref().is_none_or(|name| *name == local_name);
                let zone = if is_local { Zone::Local } else { Zone::Fixed(name.unwrap_or_default(), offset) };
                Time { unix, zone, ..as_utc }
            }
            (None, Some(name)) if Zone::Local.at(as_utc.unix).0 != name => {
                let hours = name.strip_prefix("GMT").and_then(|hours| hours.parse::<i64>().ok());
                as_utc.with_zone(Zone::Fixed(name, hours.unwrap_or(0) * 3600))
            }
            (None, _) => civil.in_zone(Zone::Local),
        })
    }
}

/// The length of what looks like a zone abbreviation at the start of `text`.
fn zone_name_length(text: &[u8]) -> Option<usize> {
    let signed_hours = |text: &[u8]| {
        let [b'+' | b'-', rest @ ..] = text else { return None };
        // Every copy of the time holds the name, so zeros must not make it long.
        let count = rest.iter().take(16).take_while(|byte| byte.is_ascii_digit()).count();
        str::from_utf8(&rest[..count]).ok()?.parse::<u8>().is_ok_and(|hours| hours < 24).then_some(1 + count)
    };
    match (text, text.iter().take_while(|byte| byte.is_ascii_uppercase()).count()) {
        ([b'G', b'M', b'T', rest @ ..], _) => Some(3 + signed_hours(rest).unwrap_or(0)),
        _ if [b"ChST", b"MeST", b"WITA"].iter().any(|name| text.starts_with(*name)) => Some(4),
        ([_, _, _, ..], 0) => signed_hours(text),
        (_, 3) => Some(3),
        (_, capitals @ (4 | 5)) if text[capitals - 1] == b'T' => Some(capitals),
        _ => None,
    }
}
