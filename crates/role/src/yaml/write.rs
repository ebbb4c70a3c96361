//! `to_yaml` and `to_nice_yaml`, through a port of the emitter that PyYAML uses.

use std::io;

use libyaml_safer::{Emitter, Encoding, Event, MappingStyle, ScalarStyle, SequenceStyle};
use minijinja::value::ValueKind;

use super::scalar;
use crate::error::{Error, Result};
use crate::limits;
use crate::value::{self, Value, as_dict, as_list, python};

/// The options of `yaml.dump`.
pub struct Style {
    pub indent: usize,
    pub width: i64,
    /// `None` writes the collections that hold only scalars in flow style.
    pub flow: Option<bool>,
    /// The indicator of the style of strings, or empty.
    pub scalars: String,
    pub sort_keys: bool,
    pub unicode: bool,
    pub explicit_start: bool,
    pub explicit_end: bool,
}

/// Refuses to grow beyond the limit on values.
struct Bounded(Vec<u8>);

impl io::Write for Bounded {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        limits::check_size(self.0.len() + bytes.len()).map_err(io::Error::other)?;
        self.0.write(bytes)
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

impl Style {
    pub fn write(&self, value: &Value) -> Result<String> {
        value::require_complete(value)?;
        limits::spend(value::size_of(value) / 8)?;
        let mut out = Bounded(Vec::new());
        self.emit_document(value, &mut out).map_err(|_| Error::limit("the YAML text is too large"))?;
        Ok(String::from_utf8_lossy(&out.0).into_owned())
    }

    fn emit_document(&self, value: &Value, out: &mut Bounded) -> libyaml_safer::Result<()> {
        let mut emitter = Emitter::new();
        emitter.set_output(out);
        emitter.set_indent(i32::try_from(self.indent).unwrap_or(0));
        emitter.set_width(i32::try_from(self.width).unwrap_or(-1));
        emitter.set_unicode(self.unicode);
        emitter.emit(Event::stream_start(Encoding::Utf8))?;
        emitter.emit(Event::document_start(None, &[], !self.explicit_start))?;
        self.emit(value, &mut emitter)?;
        emitter.emit(Event::document_end(!self.explicit_end))?;
        emitter.emit(Event::stream_end())
    }

    fn emit(&self, value: &Value, emitter: &mut Emitter) -> libyaml_safer::Result<()> {
        let is_scalar = |item: &Value| as_list(item).is_none() && as_dict(item).is_none();
        if let Some(items) = as_list(value) {
            let flow = self.flow.unwrap_or_else(|| items.iter().all(is_scalar));
            let style = if flow { SequenceStyle::Flow } else { SequenceStyle::Block };
            emitter.emit(Event::sequence_start(None, None, true, style))?;
            items.iter().try_for_each(|item| self.emit(item, emitter))?;
            emitter.emit(Event::sequence_end())
        } else if let Some(entries) = as_dict(value) {
            let flow = self.flow.unwrap_or_else(|| entries.values().all(is_scalar));
            let style = if flow { MappingStyle::Flow } else { MappingStyle::Block };
            emitter.emit(Event::mapping_start(None, None, true, style))?;
            let mut entries: Vec<_> = entries.iter().collect();
            if self.sort_keys {
                entries.sort_by_key(|(key, _)| *key);
            }
            entries.into_iter().flat_map(|(key, item)| [key, item]).try_for_each(|item| self.emit(item, emitter))?;
            emitter.emit(Event::mapping_end())
        } else {
            emitter.emit(self.scalar(value))
        }
    }

    fn scalar(&self, value: &Value) -> Event {
        let style = match self.scalars.as_str() {
            "'" => ScalarStyle::SingleQuoted,
            "\"" => ScalarStyle::DoubleQuoted,
            "|" => ScalarStyle::Literal,
            ">" => ScalarStyle::Folded,
            _ => ScalarStyle::Plain,
        };
        let text = python::str(value);
        let plain = match value.kind() {
            ValueKind::None => "null".to_owned(),
            ValueKind::Bool => text.to_lowercase(),
            // YAML 1.1 takes a number without a point for a string.
            ValueKind::Number if !text.contains('.') => text.replace('e', ".0e"),
            ValueKind::Number => text,
            _ => return Event::scalar(None, None, &text, !scalar::is_ambiguous(&text), true, style),
        };
        Event::scalar(None, None, &plain, true, false, ScalarStyle::Plain)
    }
}
