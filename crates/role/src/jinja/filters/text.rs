//! Filters over strings, paths and URLs.

use std::sync::LazyLock;

use regex::Regex;

use super::Arguments;
use super::collections::{dig, dotted};
use crate::error::{Error, Result};
use crate::limits;
use crate::value::{self, Value, python};

pub fn join(input: &Value, arguments: &mut Arguments) -> Result<Value> {
    let separator = arguments.text_or("d", "")?;
    let Some(attribute) = arguments.optional("attribute")? else { return join_items(input, &separator) };
    let attribute = python::str(&attribute);
    join_items(&value::list(value::iterate(input)?.iter().map(|item| dig(item, dotted(&attribute))))?, &separator)
}

pub fn join_items(input: &Value, separator: &str) -> Result<Value> {
    value::require_complete(input)?;
    let items = value::iterate(input)?;
    limits::check_size(items.len().saturating_mul(separator.len()))?;
    Ok(items.iter().map(python::str).collect::<Vec<_>>().join(separator).into())
}

pub fn replace(input: &Value, arguments: &mut Arguments) -> Result<Value> {
    let (text, old, new) = (python::str(input), arguments.text("old")?, arguments.text("new")?);
    let most = arguments.integer("count")?.and_then(|count| usize::try_from(count).ok()).unwrap_or(usize::MAX);
    limits::allocate(text.matches(&old).take(most).count().saturating_mul(new.len()).saturating_add(text.len()))?;
    Ok(text.replacen(&old, &new, most).into())
}

/// Escapes for HTML.
pub fn escape(input: &Value, _: &mut Arguments) -> Result<Value> {
    let entities = [('&', "&amp;"), ('<', "&lt;"), ('>', "&gt;"), ('"', "&#34;"), ('\'', "&#39;")];
    Ok(entities.into_iter().fold(python::str(input), |text, (sign, entity)| text.replace(sign, entity)).into())
}

fn pieces<'a>(pieces: impl Iterator<Item = &'a str>) -> Result<Vec<&'a str>> {
    pieces.map(|piece| limits::spend(2 + piece.len() / 32).map(|()| piece)).collect()
}

/// The separator, where `None` means any white space, and the most pieces to make.
fn split_arguments(arguments: &mut Arguments) -> Result<(Option<String>, usize)> {
    let separator = arguments.optional("sep")?.map(|separator| python::str(&separator));
    if separator.as_deref() == Some("") {
        return Err(Error::invalid("the separator is empty"));
    }
    let splits = arguments.integer("maxsplit")?.and_then(|splits| usize::try_from(splits).ok());
    Ok((separator, splits.map_or(usize::MAX, |splits| splits + 1)))
}

pub fn split(input: &Value, arguments: &mut Arguments) -> Result<Value> {
    static SPACES: LazyLock<Regex> = LazyLock::new(|| Regex::new(r"\s+").expect("the pattern is valid"));
    let text = input.as_str().ok_or_else(|| value::wrong_type("a string", input))?;
    value::list(match split_arguments(arguments)? {
        (Some(separator), most) => pieces(text.splitn(most, &separator))?,
        (None, most) => pieces(SPACES.splitn(text.trim_start(), most).filter(|piece| !piece.is_empty()))?,
    })
}

pub fn split_from_right(text: &str, arguments: &mut Arguments) -> Result<Value> {
    let reversed = |text: &str| text.chars().rev().collect::<String>();
    let (separator, most) = split_arguments(arguments)?;
    let mut mirrored =
        Arguments::new(&[separator.as_deref().map(reversed).into(), i64::try_from(most - 1).ok().into()])?;
    let pieces = value::iterate(&split(&reversed(text).into(), &mut mirrored)?)?;
    value::list(pieces.iter().rev().map(|piece| reversed(&python::str(piece))))
}

/// What `text` lacks to be `width` characters wide.
pub fn padding(text: &str, width: Option<usize>, filler: &str) -> Result<String> {
    let missing = width.unwrap_or(0).saturating_sub(text.chars().count());
    limits::allocate(missing.saturating_mul(filler.len())).map(|()| filler.repeat(missing))
}

pub fn center(input: &Value, arguments: &mut Arguments) -> Result<Value> {
    let (text, width) = (python::str(input), arguments.size("width")?.unwrap_or(80));
    let padding = padding(&text, Some(width), " ")?;
    let (left, right) = padding.split_at(padding.len() / 2 + (padding.len() & width & 1));
    Ok(format!("{left}{text}{right}").into())
}

pub fn indent(input: &Value, arguments: &mut Arguments) -> Result<Value> {
    let text = format!("{}\n", input.as_str().ok_or_else(|| value::wrong_type("a string", input))?);
    let width = arguments.optional("width")?.unwrap_or(Value::from(4));
    let prefix = width.as_str().map_or_else(|| padding("", width.as_usize(), " "), |prefix| Ok(prefix.to_owned()))?;
    let (first, blank) = (arguments.flag("first", false)?, arguments.flag("blank", false)?);
    let mut out = String::new();
    for (index, line) in text.lines().enumerate() {
        let indented = if index == 0 { first } else { blank || !line.is_empty() };
        out.extend([if index == 0 { "" } else { "\n" }, if indented { &prefix } else { "" }, line]);
        limits::check_size(out.len())?;
    }
    Ok(out.into())
}

pub fn truncate(input: &Value, arguments: &mut Arguments) -> Result<Value> {
    let (text, length) = (python::str(input), arguments.size("length")?.unwrap_or(255));
    let (cut_words, end) = (arguments.flag("killwords", false)?, arguments.text_or("end", "...")?);
    if text.chars().count() <= length.saturating_add(arguments.size("leeway")?.unwrap_or(5)) {
        return Ok(text.into());
    }
    let room =
        length.checked_sub(end.chars().count()).ok_or_else(|| Error::invalid("the length is less than the end's"))?;
    let kept: String = text.chars().take(room).collect();
    let kept = kept.rsplit_once(' ').filter(|_| !cut_words).map_or(kept.as_str(), |(words, _)| words);
    Ok(format!("{kept}{end}").into())
}

pub fn wordcount(input: &Value, _: &mut Arguments) -> Result<Value> {
    Ok(python::str(input)
        .split(|c: char| !c.is_alphanumeric() && c != '_')
        .filter(|word| !word.is_empty())
        .count()
        .into())
}

/// Quotes for a POSIX shell.
pub fn quote(input: &Value, _: &mut Arguments) -> Result<Value> {
    let text = if input.is_none() { String::new() } else { python::str(input) };
    let is_safe = !text.is_empty() && text.chars().all(|c| c.is_ascii_alphanumeric() || "_@%+=:,./-".contains(c));
    Ok(if is_safe { text } else { format!("'{}'", text.replace('\'', r#"'"'"'"#)) }.into())
}

pub fn comment(input: &Value, arguments: &mut Arguments) -> Result<Value> {
    let (opening, marker, closing) = match arguments.text_or("style", "plain")?.as_str() {
        "plain" => ("", "# ", ""),
        "erlang" => ("", "% ", ""),
        "c" => ("", "// ", ""),
        "cblock" => ("/*\n", " * ", "\n */"),
        "xml" => ("<!--\n", " - ", "\n-->"),
        other => return Err(Error::unsupported("the comment style", other)),
    };
    let (marker, text) = (arguments.text_or("decoration", marker)?, format!("\n{}\n", python::str(input)));
    limits::check_size(text.split('\n').count().saturating_mul(marker.len() + size_of::<String>()))?;
    let mark = |line: &str| if line.is_empty() { marker.trim_end().to_owned() } else { format!("{marker}{line}") };
    Ok(format!("{opening}{}{closing}", text.split('\n').map(mark).collect::<Vec<_>>().join("\n")).into())
}

/// A path as its folder, with the final slash, and its last part.
fn split_path(path: &str) -> (&str, &str) {
    path.split_at(path.rfind('/').map_or(0, |slash| slash + 1))
}

pub fn basename(input: &Value, _: &mut Arguments) -> Result<Value> {
    Ok(split_path(&python::str(input)).1.into())
}

pub fn dirname(input: &Value, _: &mut Arguments) -> Result<Value> {
    let path = python::str(input);
    let (folder, _) = split_path(&path);
    Ok(Some(folder.trim_end_matches('/')).filter(|trimmed| !trimmed.is_empty()).unwrap_or(folder).into())
}

pub fn splitext(input: &Value, _: &mut Arguments) -> Result<Value> {
    let path = python::str(input);
    let name = split_path(&path).1.trim_start_matches('.');
    let (stem, extension) = path.split_at(path.len() - name.rfind('.').map_or(0, |dot| name.len() - dot));
    value::list([stem, extension])
}

pub fn path_join(input: &Value, _: &mut Arguments) -> Result<Value> {
    let Some(parts) = value::as_list(input) else { return Ok(input.clone()) };
    value::require_complete(input)?;
    Ok(parts.iter().map(python::str).collect::<std::path::PathBuf>().to_string_lossy().into())
}

pub fn urlsplit(input: &Value, arguments: &mut Arguments) -> Result<Value> {
    static URL: LazyLock<Regex> = LazyLock::new(|| {
        let user = "(?:(?<username>[^:/?#]*)(?::(?<password>[^/?#]*))?@)?";
        let host = r"(?<hostname>\[[^\]]*\]|[^:/?#]*)(?::(?<port>[0-9]*))?";
        let rest = r"(?<path>[^?#]*)(?:\?(?<query>[^#]*))?(?:#(?<fragment>.*))?";
        Regex::new(&format!("(?s)^(?:(?<scheme>[a-zA-Z][a-zA-Z0-9+.-]*):)?(?://(?<netloc>{user}{host}))?{rest}"))
            .expect("the pattern is valid")
    });
    let url = python::str(input);
    let found = URL.captures(&url);
    let part = |name: &str| {
        let text = found.as_ref().and_then(|found| found.name(name)).map(|part| part.as_str());
        match name {
            "port" => Value::from(text.and_then(|port| port.parse::<u16>().ok())),
            "hostname" => text.map(|host| host.trim_matches(['[', ']']).to_lowercase()).into(),
            "username" | "password" => text.into(),
            _ => text.unwrap_or_default().into(),
        }
    };
    let names = ["fragment", "hostname", "netloc", "password", "path", "port", "query", "scheme", "username"];
    match arguments.text_or("query", "")?.as_str() {
        "" => value::dict(names.map(|name| (name, part(name)))),
        name if names.contains(&name) => Ok(part(name)),
        other => Err(Error::unsupported("the URL part", other)),
    }
}
