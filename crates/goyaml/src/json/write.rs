use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use gotemplate::{Budget, Error, JsonForm, Result, Value};

use crate::text::{hexadecimal, push_spaces};
use crate::{cost, float};

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum JsonStyle {
    /// `toJson`: one line, with `<`, `>` and `&` escaped.
    Compact,
    /// `toPrettyJson`: the same, indented by two spaces.
    Pretty,
    /// `toRawJson`: one line, with `<`, `>` and `&` as they are.
    Raw,
}

/// The value without a final newline. Fails on infinities, NaN and complex numbers, and when the budget runs out.
pub fn write_json(value: &Value, style: JsonStyle, budget: &Budget) -> Result<String> {
    let mut writer = Writer { out: String::new(), style, budget };
    let written = writer.value(value, 0);
    // Text that never becomes a value is not charged for otherwise.
    written.or_else(|error| budget.scan(writer.out.len()).and(Err(error)))?;
    Ok(writer.out)
}

struct Writer<'a> {
    out: String,
    style: JsonStyle,
    budget: &'a Budget,
}

impl Writer<'_> {
    fn value(&mut self, value: &Value, depth: usize) -> Result<()> {
        let _nesting = self.budget.nest()?;
        self.budget.step(cost::writing_steps(value))?;
        match value {
            Value::Missing | Value::Nil => self.out.push_str("null"),
            Value::Bool(truth) => self.out.push_str(if *truth { "true" } else { "false" }),
            Value::Int(number) | Value::Int64(number) => self.out.push_str(&number.to_string()),
            Value::Uint8(number) => self.out.push_str(&number.to_string()),
            Value::Uint64(number) => self.out.push_str(&number.to_string()),
            Value::Float(number) if number.is_finite() => self.out.push_str(&float::json(*number)),
            Value::Float(number) => return Err(Error::new(float::unsupported(*number))),
            Value::Complex(..) => return Err(Error::new("json: unsupported type: complex128")),
            Value::Str(text) => self.string(text)?,
            Value::List(list) if list.is_nil() => self.out.push_str("null"),
            Value::List(list) => match list.to_bytes() {
                Some(bytes) => self.string(STANDARD.encode(bytes).as_bytes())?,
                None => self.collection(['[', ']'], list.iter().map(|item| (None, item)), depth)?,
            },
            Value::Map(map) if map.is_nil() => self.out.push_str("null"),
            Value::Map(map) => {
                self.collection(
                    ['{', '}'],
                    map.borrow().iter().map(|(key, value)| (Some(key.as_bytes()), value)),
                    depth,
                )?;
            }
            Value::Object(object) => match object.json()? {
                JsonForm::Value(value) => self.value(&value, depth)?,
                JsonForm::Fields(fields) => {
                    self.collection(
                        ['{', '}'],
                        fields.iter().map(|(key, value)| (Some(key.as_bytes()), value)),
                        depth,
                    )?;
                }
            },
        }
        Ok(())
    }

    fn collection<'v>(
        &mut self,
        [open, close]: [char; 2],
        members: impl Iterator<Item = (Option<&'v [u8]>, &'v Value)>,
        depth: usize,
    ) -> Result<()> {
        let indent_steps = if self.style == JsonStyle::Pretty { depth / 16 } else { 0 };
        self.out.push(open);
        let empty = self.out.len();
        for (key, value) in members {
            if self.out.len() > empty {
                self.out.push(',');
            }
            self.budget.step(indent_steps)?;
            self.line(depth + 1);
            if let Some(key) = key {
                self.string(key)?;
                self.out.push_str(if self.style == JsonStyle::Pretty { ": " } else { ":" });
            }
            self.value(value, depth + 1)?;
            self.budget.check_output(self.out.len())?;
        }
        if self.out.len() > empty {
            self.line(depth);
        }
        self.out.push(close);
        Ok(())
    }

    fn line(&mut self, depth: usize) {
        if self.style == JsonStyle::Pretty {
            self.out.push('\n');
            push_spaces(&mut self.out, 2 * depth);
        }
    }

    fn string(&mut self, text: &[u8]) -> Result<()> {
        self.budget.step(1 + text.len() / 12)?;
        self.budget.check_output(self.out.len() + text.len())?;
        let escapes_html = self.style != JsonStyle::Raw;
        let needs_escape = |c| {
            matches!(c, ..' ' | '"' | '\\' | '\u{2028}' | '\u{2029}') || (escapes_html && matches!(c, '<' | '>' | '&'))
        };
        self.out.push('"');
        for chunk in text.utf8_chunks() {
            let mut rest = chunk.valid();
            while let Some((at, character)) = rest.char_indices().find(|&(_, c)| needs_escape(c)) {
                self.out.push_str(&rest[..at]);
                self.escape(character)?;
                rest = &rest[at + character.len_utf8()..];
            }
            self.out.push_str(rest);
            chunk.invalid().iter().try_for_each(|_| self.escape(char::REPLACEMENT_CHARACTER))?;
        }
        self.out.push('"');
        Ok(())
    }

    fn escape(&mut self, character: char) -> Result<()> {
        self.budget.step(1)?;
        self.out.push('\\');
        match character {
            '"' | '\\' => self.out.push(character),
            '\n' => self.out.push('n'),
            '\r' => self.out.push('r'),
            '\t' => self.out.push('t'),
            '\x08' => self.out.push('b'),
            '\x0c' => self.out.push('f'),
            _ => self.out.extend(['u'].into_iter().chain(hexadecimal(character, 4))),
        }
        self.budget.check_output(self.out.len())
    }
}
