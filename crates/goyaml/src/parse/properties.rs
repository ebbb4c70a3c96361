//! Anchors, aliases and tags.

use base64::Engine;
use base64::engine::{GeneralPurpose, GeneralPurposeConfig};

use super::cursor::is_gap;
use super::{Parsed, Parser};
use crate::Error;
use crate::input::line_at;
use crate::resolve::{Resolved, is_timestamp, resolve};
use crate::text::lossy;
use crate::tree::{Id, Kind};

const CORE_PREFIX: &str = "tag:yaml.org,2002:";
const BASE64: GeneralPurpose =
    GeneralPurpose::new(&base64::alphabet::STANDARD, GeneralPurposeConfig::new().with_decode_allow_trailing_bits(true));

#[derive(Clone, Copy)]
pub(super) struct Properties {
    /// An index into the parser's `anchored`.
    anchor: Option<usize>,
    tag: Option<Tag>,
}

#[derive(Clone, Copy)]
enum Tag {
    /// A core type that the scalar's text must have.
    Typed(&'static str),
    Binary,
    /// `!!merge`, or the bare `!`: a string, except that `<<` still merges.
    Merge,
    /// `!!str` and the other core tags that Go does not know.
    Text,
    /// An application's tag, which Go reads as `!!str`: an index into the tree's `tag_names`.
    Custom(usize),
}

impl Properties {
    pub const NONE: Properties = Properties { anchor: None, tag: None };

    pub fn is_empty(&self) -> bool {
        self.anchor.is_none() && self.tag.is_none()
    }

    /// Adds `other`, unless that would make two anchors or two tags.
    pub fn absorb(&mut self, other: Properties) -> bool {
        let fits = self.anchor.and(other.anchor).is_none() && self.tag.and(other.tag).is_none();
        if fits {
            *self = Properties { anchor: self.anchor.or(other.anchor), tag: self.tag.or(other.tag) };
        }
        fits
    }
}

pub(super) fn is_word(byte: u8) -> bool {
    byte.is_ascii_alphanumeric() || byte == b'_' || byte == b'-'
}

impl<'a> Parser<'a> {
    /// Reads the anchor or tag under the cursor, unless the node has one already.
    pub(super) fn property(&mut self, properties: &mut Properties) -> Parsed<bool> {
        match self.byte() {
            b'&' if properties.anchor.is_none() => {
                let name = self.anchor_name()?;
                self.anchors.insert(name, self.anchored.len());
                properties.anchor = Some(self.anchored.len());
                self.anchored.push(None);
            }
            b'!' if properties.tag.is_none() => properties.tag = Some(self.tag()?),
            _ => return Ok(false),
        }
        Ok(true)
    }

    /// Gives a complete node its properties.
    #[inline]
    pub(super) fn attach(&mut self, properties: &Properties, node: Id) {
        if let Some(anchor) = properties.anchor {
            self.anchored[anchor] = Some(node);
        }
        if let Some(tag) = properties.tag {
            self.apply_tag(tag, node);
        }
    }

    pub(super) fn alias(&mut self) -> Parsed<Id> {
        let start = self.at.offset;
        let name = self.anchor_name()?;
        match self.anchors.get(name).map(|&anchor| self.anchored[anchor]) {
            Some(Some(target)) => Ok(self.push(Kind::Alias, start, target as usize, 0, false)),
            Some(None) => {
                self.refuse_value(
                    start,
                    "an anchor's value contains itself",
                    &format!("anchor '{name}' value contains itself"),
                );
                Ok(self.push_null())
            }
            None => self.unknown_anchor(name),
        }
    }

    pub(super) fn anchor_name(&mut self) -> Parsed<&'a str> {
        self.step(1, false);
        let name = self.take_while(is_word);
        if name.is_empty() || !(is_gap(self.byte()) || b"?:,]}%@`".contains(&self.byte())) {
            return self.bad_token("did not find expected alphabetic or numeric character");
        }
        Ok(name)
    }

    fn tag(&mut self) -> Parsed<Tag> {
        let start = self.at.offset;
        let (handle, suffix) = self.tag_parts()?;
        let prefix = match (self.tag_prefixes.get(handle), handle) {
            (Some(prefix), _) => prefix,
            (None, "" | "!") => handle,
            (None, "!!") => CORE_PREFIX,
            _ => return self.bad_grammar(start, "found undefined tag handle"),
        };
        let name = format!("{prefix}{suffix}");
        Ok(match name.strip_prefix(CORE_PREFIX) {
            Some("binary") => Tag::Binary,
            Some("merge") => Tag::Merge,
            Some(core) => ["null", "bool", "int", "float", "timestamp"]
                .into_iter()
                .find(|&typed| typed == core)
                .map_or(Tag::Text, Tag::Typed),
            None if name == "!" => Tag::Merge,
            None => {
                self.tree.tag_names.push(name);
                Tag::Custom(self.tree.tag_names.len() - 1)
            }
        })
    }

    /// Reads a tag as its handle, which is empty if the tag is complete without one, and the rest.
    pub(super) fn tag_parts(&mut self) -> Parsed<(&'a str, String)> {
        let start = self.at.offset;
        self.step(1, false);
        let parts = if self.byte() == b'<' {
            self.at.offset += 1;
            let uri = self.tag_uri()?;
            if self.byte() != b'>' {
                return self.bad_token("did not find the expected '>'");
            }
            self.at.offset += 1;
            ("", uri)
        } else if !is_uri(self.byte()) {
            ("", "!".to_owned())
        } else {
            self.take_while(is_word);
            self.at.offset = 1 + if self.byte() == b'!' { self.at.offset } else { start };
            (&self.source[start..self.at.offset], self.tag_uri()?)
        };
        if is_gap(self.byte()) { Ok(parts) } else { self.bad_token("did not find expected whitespace or line break") }
    }

    pub(super) fn tag_uri(&mut self) -> Parsed<String> {
        let mut pieces = self.take_while(is_uri).split('%');
        let mut uri = pieces.next().unwrap_or_default().as_bytes().to_vec();
        for piece in pieces {
            let hex = piece.get(..2).filter(|hex| !hex.starts_with('+'));
            let Some(byte) = hex.and_then(|hex| u8::from_str_radix(hex, 16).ok()) else {
                return self.bad_token("did not find URI escaped octet");
            };
            uri.push(byte);
            uri.extend_from_slice(&piece.as_bytes()[2..]);
        }
        if uri.is_empty() {
            return self.bad_token("did not find expected tag URI");
        }
        String::from_utf8(uri).or_else(|_| self.bad_token("found an incorrect leading UTF-8 octet"))
    }

    /// Tags on collections have no effect.
    fn apply_tag(&mut self, tag: Tag, node: Id) {
        if let Tag::Custom(name) = tag {
            self.tree.tagged.insert(node, name);
        }
        let mut slot = self.tree.slots[node as usize];
        if !matches!(slot.kind, Kind::Plain | Kind::Text) {
            return;
        }
        let text = slot.text(self.source, &self.tree.decoded);
        slot.kind = Kind::Text;
        match tag {
            Tag::Merge if text == "<<" => slot.kind = Kind::Plain,
            Tag::Merge | Tag::Text | Tag::Custom(_) => {}
            Tag::Binary => match BASE64.decode(text.replace(['\n', '\r'], "")) {
                Ok(bytes) => {
                    let text = lossy(&bytes);
                    (slot.decoded, slot.start, slot.len) = (true, self.tree.decoded.len() as u32, text.len() as u32);
                    self.tree.decoded.push_str(&text);
                }
                Err(_) => {
                    let cause = "!!binary value contains invalid base64 data";
                    self.refuse_value(slot.offset as usize, cause, cause);
                }
            },
            Tag::Typed("timestamp") if is_timestamp(text) => {}
            Tag::Typed(wanted) => match (wanted, resolve(text)) {
                ("float", Resolved::Int(_)) => slot.kind = Kind::Float,
                (_, found) if type_name(found) == wanted => slot.kind = Kind::Plain,
                (_, found) => {
                    let found = type_name(found);
                    let go_text = format!("cannot decode !!{found} `{text}` as a !!{wanted}");
                    self.refuse_value(
                        slot.offset as usize,
                        &format!("cannot decode !!{found} as a !!{wanted}"),
                        &go_text,
                    );
                }
            },
        }
        self.tree.slots[node as usize] = slot;
    }

    fn refuse_value(&mut self, offset: usize, cause: &str, go_text: &str) {
        self.bad_value.get_or_insert_with(|| Error::yaml(line_at(self.source, offset), cause, go_text));
    }
}

fn is_uri(byte: u8) -> bool {
    is_word(byte) || b";/?:@&=+$,.!~*'()[]%".contains(&byte)
}

fn type_name(resolved: Resolved) -> &'static str {
    match resolved {
        Resolved::Null => "null",
        Resolved::Bool(_) => "bool",
        Resolved::Int(_) | Resolved::Uint(_) => "int",
        Resolved::Float(_) => "float",
        Resolved::Text => "str",
    }
}
