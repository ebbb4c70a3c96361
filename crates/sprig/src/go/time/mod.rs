//! Instants with a time zone, written and read by Go's example layouts.

mod format;
mod layout;
mod parse;

use std::sync::LazyLock;
use std::time::Instant;

use jiff::Timestamp;
use jiff::tz::{TimeZone, TimeZoneOffsetInfo};

use crate::duration::SECOND;

const DAY: i64 = 86_400;
/// The first instant of year 1, which is Go's zero time.
const ZERO_UNIX: i64 = -62_135_596_800;

pub const MONTHS: [&str; 12] = [
    "January",
    "February",
    "March",
    "April",
    "May",
    "June",
    "July",
    "August",
    "September",
    "October",
    "November",
    "December",
];
pub const WEEKDAYS: [&str; 7] = ["Sunday", "Monday", "Tuesday", "Wednesday", "Thursday", "Friday", "Saturday"];

#[derive(Debug, Clone, PartialEq)]
pub enum Zone {
    Utc,
    Local,
    Named(TimeZone),
    /// An abbreviation, which may be empty, and seconds east of UTC.
    Fixed(String, i64),
}

impl Zone {
    /// The zone with this IANA name; UTC if there is none.
    pub fn named(name: &str) -> Zone {
        match name {
            "" | "UTC" => Zone::Utc,
            "Local" => Zone::Local,
            _ => TimeZone::get(name).ok().filter(|zone| zone.iana_name() == Some(name)).map_or(Zone::Utc, Zone::Named),
        }
    }

    pub fn name(&self) -> &str {
        match self {
            Zone::Utc => "UTC",
            Zone::Local => "Local",
            Zone::Named(rules) => rules.iana_name().unwrap_or_default(),
            Zone::Fixed(name, _) => name,
        }
    }

    /// The abbreviation and the seconds east of UTC that hold at an instant.
    pub fn at(&self, unix: i64) -> (String, i64) {
        if let Zone::Fixed(name, offset) = self {
            return (name.clone(), *offset);
        }
        self.look_up(unix, |info| (info.abbreviation().into(), info.offset().seconds().into()))
    }

    pub fn is_daylight_saving(&self, unix: i64) -> bool {
        self.look_up(unix, |info| info.dst().is_dst())
    }

    fn look_up<T>(&self, unix: i64, read: impl FnOnce(TimeZoneOffsetInfo) -> T) -> T {
        let rules = match self {
            Zone::Utc | Zone::Fixed(..) => TimeZone::UTC,
            Zone::Local => TimeZone::try_system().unwrap_or(TimeZone::UTC),
            Zone::Named(rules) => rules.clone(),
        };
        let instant = Timestamp::from_second(unix).unwrap_or(if unix < 0 { Timestamp::MIN } else { Timestamp::MAX });
        read(rules.to_offset_info(instant))
    }
}

#[derive(Debug, Clone, PartialEq)]
pub struct Time {
    pub unix: i64,
    pub nanosecond: i64,
    pub zone: Zone,
    /// Nanoseconds on the process's own clock, which Go keeps with a time that came from `now` and prints after it.
    pub monotonic: Option<i64>,
}

/// A reading of calendar and clock. Going to a [`Time`], fields out of range carry over.
#[derive(Debug, Clone, Copy, Default)]
pub struct Civil {
    pub year: i64,
    pub month: i64,
    pub day: i64,
    pub hour: i64,
    pub minute: i64,
    pub second: i64,
    pub nanosecond: i64,
}

/// The calendar repeats every 400 years, which maps any year onto one that jiff can hold.
const ERA_DAYS: i64 = 146_097;
const EPOCH: jiff::civil::Date = jiff::civil::date(1970, 1, 1);

impl Civil {
    /// Days since 1970-01-01.
    fn days(&self) -> i64 {
        let years = self.year - 1970 + (self.month - 1).div_euclid(12);
        let month = (self.month - 1).rem_euclid(12) + 1;
        let first = jiff::civil::date(1970 + years.rem_euclid(400) as i16, month as i8, 1);
        years.div_euclid(400) * ERA_DAYS + first.duration_since(EPOCH).as_secs() / DAY + self.day - 1
    }

    fn from_seconds(seconds: i64, nanosecond: i64) -> Civil {
        let (days, clock) = (seconds.div_euclid(DAY), seconds.rem_euclid(DAY));
        let date = EPOCH.saturating_add(jiff::SignedDuration::from_secs(days.rem_euclid(ERA_DAYS) * DAY));
        Civil {
            year: i64::from(date.year()) + 400 * days.div_euclid(ERA_DAYS),
            month: date.month().into(),
            day: date.day().into(),
            hour: clock / 3600,
            minute: clock / 60 % 60,
            second: clock % 60,
            nanosecond,
        }
    }

    /// 0 is Sunday.
    pub fn weekday(&self) -> usize {
        (self.days() + 4).rem_euclid(7) as usize
    }

    pub fn year_day(&self) -> i64 {
        self.days() - Civil { month: 1, day: 1, ..*self }.days() + 1
    }

    pub fn in_zone(&self, zone: Zone) -> Time {
        let wall = self.days().wrapping_mul(DAY).wrapping_add(self.hour * 3600 + self.minute * 60 + self.second);
        let guess = wall.wrapping_sub(zone.at(wall).1);
        Time { unix: wall.wrapping_sub(zone.at(guess).1), nanosecond: self.nanosecond, zone, monotonic: None }
    }
}

impl Time {
    pub const ZERO: Time = Time { unix: ZERO_UNIX, nanosecond: 0, zone: Zone::Utc, monotonic: None };

    pub fn now() -> Time {
        static START: LazyLock<Instant> = LazyLock::new(Instant::now);
        let (now, monotonic) = (Timestamp::now(), START.elapsed().as_nanos().try_into().ok());
        Time { unix: now.as_second(), nanosecond: now.subsec_nanosecond().into(), zone: Zone::Local, monotonic }
    }

    pub fn from_unix(unix: i64) -> Time {
        Time { unix, nanosecond: 0, zone: Zone::Local, monotonic: None }
    }

    pub fn with_zone(&self, zone: Zone) -> Time {
        Time { zone, monotonic: None, ..*self }
    }

    pub fn civil(&self) -> Civil {
        Civil::from_seconds(self.unix.wrapping_add(self.zone.at(self.unix).1), self.nanosecond)
    }

    pub fn unix_nanos(&self) -> i128 {
        i128::from(self.unix) * i128::from(SECOND) + i128::from(self.nanosecond)
    }

    pub fn plus(&self, nanos: i64) -> Time {
        let total = self.unix_nanos() + i128::from(nanos);
        let (unix, nanosecond) = (total.div_euclid(SECOND.into()), total.rem_euclid(SECOND.into()));
        let monotonic = self.monotonic.and_then(|reading| reading.checked_add(nanos));
        Time { unix: unix as i64, nanosecond: nanosecond as i64, zone: self.zone.clone(), monotonic }
    }

    /// Nanoseconds from `earlier` to this time, or the nearest number that fits.
    pub fn since(&self, earlier: &Time) -> i64 {
        (self.unix_nanos() - earlier.unix_nanos()).clamp(i64::MIN.into(), i64::MAX.into()) as i64
    }

    /// Nanoseconds past the last multiple of `step` since the zero time; 0 unless `step` is positive.
    pub fn excess(&self, step: i64) -> i64 {
        if step > 0 { (self.unix_nanos() - Time::ZERO.unix_nanos()).rem_euclid(step.into()) as i64 } else { 0 }
    }
}
