//! The values of `format` that are checked. Any other accepts every string.

use std::net::{Ipv4Addr, Ipv6Addr};

pub(super) struct Format {
    pub name: &'static str,
    pub accepts: fn(&str) -> bool,
}

static FORMATS: &[Format] = &[
    Format { name: "date", accepts: is_date },
    Format { name: "date-time", accepts: is_date_time },
    Format { name: "duration", accepts: is_duration },
    Format { name: "email", accepts: is_email },
    Format { name: "hostname", accepts: is_hostname },
    Format { name: "ipv4", accepts: |text| text.parse::<Ipv4Addr>().is_ok() },
    Format { name: "ipv6", accepts: |text| text.parse::<Ipv6Addr>().is_ok() },
    Format { name: "iri", accepts: is_uri },
    Format { name: "iri-reference", accepts: is_uri_reference },
    Format { name: "json-pointer", accepts: is_json_pointer },
    Format { name: "period", accepts: is_period },
    Format { name: "regex", accepts: |text| sprig::Regex::cached(text.as_bytes()).is_ok() },
    Format { name: "relative-json-pointer", accepts: is_relative_json_pointer },
    Format { name: "semver", accepts: is_semver },
    Format { name: "time", accepts: is_time },
    Format { name: "uri", accepts: is_uri },
    Format { name: "uri-reference", accepts: is_uri_reference },
    Format { name: "uuid", accepts: |text| has_shape(text, "xxxxxxxx-xxxx-xxxx-xxxx-xxxxxxxxxxxx") },
];

pub(super) fn named(name: &str) -> Option<&'static Format> {
    FORMATS.iter().find(|format| format.name == name)
}

/// In `shape`, `9` stands for a decimal digit and `x` for a hexadecimal one.
fn has_shape(text: &str, shape: &str) -> bool {
    text.len() == shape.len()
        && text.bytes().zip(shape.bytes()).all(|(byte, expected)| match expected {
            b'9' => byte.is_ascii_digit(),
            b'x' => byte.is_ascii_hexdigit(),
            _ => byte == expected,
        })
}

fn is_date(text: &str) -> bool {
    has_shape(text, "9999-99-99") && text.parse::<jiff::civil::Date>().is_ok()
}

fn is_time(text: &str) -> bool {
    text.get(..8).is_some_and(|clock| has_shape(clock, "99:99:99"))
        && format!("2000-01-01T{text}").parse::<jiff::Timestamp>().is_ok()
        && (text.ends_with(['Z', 'z']) || text.get(text.len() - 5..).is_some_and(|offset| has_shape(offset, "99:99")))
}

/// RFC 3339.
pub(crate) fn is_date_time(text: &str) -> bool {
    text.split_once(['T', 't']).is_some_and(|(date, time)| is_date(date) && is_time(time))
}

/// ISO 8601, such as `PT5M`.
fn is_duration(text: &str) -> bool {
    text.starts_with('P') && text.parse::<jiff::Span>().is_ok()
}

/// Two ends, of which one may be a duration.
fn is_period(text: &str) -> bool {
    text.split_once('/').is_some_and(|(start, end)| {
        (is_date_time(start) && (is_date_time(end) || is_duration(end))) || (is_duration(start) && is_date_time(end))
    })
}

/// Strict, unlike a chart's version: three numbers and no `v`.
fn is_semver(text: &str) -> bool {
    let core = text.split(['-', '+']).next().unwrap_or(text);
    core.split('.').count() == 3 && core.split('.').all(is_whole_number) && sprig::semver::Version::parse(text).is_ok()
}

fn is_whole_number(text: &str) -> bool {
    text == "0" || (text.starts_with(|c| matches!(c, '1'..='9')) && text.bytes().all(|byte| byte.is_ascii_digit()))
}

fn is_hostname(text: &str) -> bool {
    let text = text.strip_suffix('.').unwrap_or(text);
    let is_label = |label: &str| {
        (1..=63).contains(&label.len())
            && label.trim_matches('-').len() == label.len()
            && label.bytes().all(|byte| byte.is_ascii_alphanumeric() || byte == b'-')
    };
    text.len() <= 253 && text.split('.').all(is_label)
}

fn is_email(text: &str) -> bool {
    let Some((local, domain)) = text.rsplit_once('@') else { return false };
    let is_atom = |atom: &str| {
        !atom.is_empty() && atom.chars().all(|c| c.is_ascii_alphanumeric() || "!#$%&'*+-/=?^_`{|}~".contains(c))
    };
    let is_quoted = local.len() > 1 && local.starts_with('"') && local.ends_with('"');
    let is_domain = match domain.strip_prefix('[').and_then(|rest| rest.strip_suffix(']')) {
        Some(address) => address.trim_start_matches("IPv6:").parse::<std::net::IpAddr>().is_ok(),
        None => is_hostname(domain),
    };
    text.len() <= 254 && local.len() <= 64 && (is_quoted || local.split('.').all(is_atom)) && is_domain
}

fn is_uri(text: &str) -> bool {
    sprig::Url::parse(text.as_bytes()).is_ok_and(|url| !url.scheme.is_empty())
}

fn is_uri_reference(text: &str) -> bool {
    !text.contains('\\') && sprig::Url::parse(text.as_bytes()).is_ok()
}

fn is_json_pointer(text: &str) -> bool {
    (text.is_empty() || text.starts_with('/')) && text.split('~').skip(1).all(|rest| rest.starts_with(['0', '1']))
}

fn is_relative_json_pointer(text: &str) -> bool {
    let (levels, rest) = text.split_at(text.find(['/', '#']).unwrap_or(text.len()));
    is_whole_number(levels) && (rest == "#" || is_json_pointer(rest))
}
