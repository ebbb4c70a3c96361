//! Filters that encode, decode and hash.

use base64::Engine;
use base64::engine::general_purpose::{STANDARD, URL_SAFE};
use sha2::Digest;

use super::Arguments;
use crate::error::{Error, Result};
use crate::files::hex;
use crate::jinja::Session;
use crate::value::{self, Value, json, python};
use crate::yaml;

fn alphabet(arguments: &mut Arguments) -> Result<base64::engine::GeneralPurpose> {
    let encoding = arguments.text_or("encoding", "utf-8")?;
    if !matches!(encoding.to_lowercase().as_str(), "utf-8" | "utf8") {
        return Err(Error::unsupported("the encoding", encoding));
    }
    Ok(if arguments.flag("urlsafe", false)? { URL_SAFE } else { STANDARD })
}

fn bytes_of(input: &Value) -> Result<Vec<u8>> {
    value::require_complete(input)?;
    Ok(input.as_bytes().map_or_else(|| python::str(input).into_bytes(), <[u8]>::to_vec))
}

pub fn b64encode(input: &Value, arguments: &mut Arguments) -> Result<Value> {
    Ok(alphabet(arguments)?.encode(bytes_of(input)?).into())
}

/// What is not text stays bytes, so that `b64encode` gives it back unharmed.
pub fn b64decode(input: &Value, arguments: &mut Arguments) -> Result<Value> {
    let mut encoded = bytes_of(input)?;
    encoded.retain(|byte| !byte.is_ascii_whitespace());
    let bytes = alphabet(arguments)?.decode(encoded).map_err(|_| Error::invalid("the input is not base64"))?;
    Ok(String::from_utf8(bytes).map_or_else(|error| Value::from_bytes(error.into_bytes()), Value::from))
}

pub fn digest(input: &Value, algorithm: &str) -> Result<Value> {
    let bytes = bytes_of(input)?;
    Ok(Value::from(match algorithm.to_lowercase().as_str() {
        "md5" => hex(&md5::Md5::digest(bytes)),
        "sha1" => hex(&sha1::Sha1::digest(bytes)),
        "sha224" => hex(&sha2::Sha224::digest(bytes)),
        "sha256" => hex(&sha2::Sha256::digest(bytes)),
        "sha384" => hex(&sha2::Sha384::digest(bytes)),
        "sha512" => hex(&sha2::Sha512::digest(bytes)),
        _ => return Err(Error::unsupported("the hash", algorithm)),
    }))
}

/// A version 5 UUID, by default in Ansible's namespace.
pub fn to_uuid(input: &Value, arguments: &mut Arguments) -> Result<Value> {
    let namespace = arguments.text_or("namespace", "361E6D51-FAEC-444A-9079-341386DA8E2E")?.replace('-', "");
    let namespace = u128::from_str_radix(&namespace, 16).map_err(|_| Error::invalid("the namespace is not a UUID"))?;
    let mut bytes = sha1::Sha1::new().chain_update(namespace.to_be_bytes()).chain_update(bytes_of(input)?).finalize();
    bytes[6] = bytes[6] & 0x0f | 0x50;
    bytes[8] = bytes[8] & 0x3f | 0x80;
    Ok([0..4, 4..6, 6..8, 8..10, 10..16].map(|group| hex(&bytes[group])).join("-").into())
}

fn json_style(indent: Option<usize>, sort_keys: bool) -> json::Style {
    let item_separator = if indent.is_some() { "," } else { ", " }.into();
    json::Style { indent, sort_keys, ensure_ascii: true, item_separator, key_separator: ": ".into() }
}

pub fn to_json(input: &Value, arguments: &mut Arguments, nice: bool) -> Result<Value> {
    let mut style = json_style(arguments.size("indent")?.or(nice.then_some(4)), arguments.flag("sort_keys", nice)?);
    style.ensure_ascii = arguments.flag("ensure_ascii", true)?;
    if let Some(separators) = arguments.optional("separators")? {
        let Some([item, key]) = value::as_list(&separators) else {
            return Err(value::wrong_type("a pair", &separators));
        };
        (style.item_separator, style.key_separator) = (python::str(item), python::str(key));
    }
    style.write(input).map(Value::from)
}

/// Jinja's own `tojson`.
pub fn to_html_safe_json(input: &Value, arguments: &mut Arguments) -> Result<Value> {
    let text = json_style(arguments.size("indent")?, true).write(input)?;
    let escape = |text: String, sign: char| text.replace(sign, &format!("\\u{:04x}", u32::from(sign)));
    Ok(['<', '>', '&', '\''].into_iter().fold(text, escape).into())
}

pub fn from_json(input: &Value, _: &mut Arguments) -> Result<Value> {
    json::parse(input.as_str().ok_or_else(|| value::wrong_type("a string", input))?)
}

pub fn to_yaml(input: &Value, arguments: &mut Arguments, nice: bool) -> Result<Value> {
    let style = yaml::Style {
        indent: arguments.size("indent")?.unwrap_or(if nice { 4 } else { 2 }),
        width: arguments.integer("width")?.unwrap_or(80),
        flow: arguments.optional("default_flow_style")?.map(|flow| flow.is_true()).or(nice.then_some(false)),
        scalars: arguments.text_or("default_style", "")?,
        sort_keys: arguments.flag("sort_keys", true)?,
        unicode: arguments.flag("allow_unicode", true)?,
        explicit_start: arguments.flag("explicit_start", false)?,
        explicit_end: arguments.flag("explicit_end", false)?,
    };
    style.write(input).map(Value::from)
}

pub fn from_yaml(input: &Value, _: &mut Arguments) -> Result<Value> {
    let Some(text) = input.as_str() else { return Ok(input.clone()) };
    match Session::current()?.read_yaml(text)?.as_slice() {
        [] => Ok(Value::from(())),
        [only] => Ok(only.clone()),
        _ => Err(Error::invalid("the text has several documents: use from_yaml_all")),
    }
}

pub fn from_yaml_all(input: &Value, _: &mut Arguments) -> Result<Value> {
    input.as_str().map_or(Ok(input.clone()), |text| value::list(Session::current()?.read_yaml(text)?))
}
