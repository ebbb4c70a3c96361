use gotemplate::{Budget, Map, Str, Value};

use crate::text::lossy;
use crate::{MAX_DEPTH, cost};

/// What Go's `json.Unmarshal` leaves in an `interface{}`, and the error that it returns.
#[derive(Debug, Clone)]
pub struct Decoded {
    /// Nil after a syntax error. A number that is out of range is nil too, and the rest is still read.
    pub value: Value,
    pub error: Option<String>,
}

/// Every number is a `float64`. Fails only when the budget runs out.
pub fn read_json(text: &[u8], budget: &Budget) -> gotemplate::Result<Decoded> {
    Ok(read_valid_json(text, budget)?.unwrap_or_else(|error| Decoded { value: Value::Nil, error: Some(error) }))
}

/// Keeps a syntax error apart.
pub(crate) fn read_valid_json(text: &[u8], budget: &Budget) -> gotemplate::Result<Result<Decoded, String>> {
    budget.step(text.len() / 8)?;
    let mut reader = Reader { text, offset: 0, budget, out_of_range: None };
    match reader.document() {
        Ok(value) => Ok(Ok(Decoded { value, error: reader.out_of_range })),
        Err(Stop::Syntax(error)) => Ok(Err(error)),
        Err(Stop::Budget(error)) => Err(error),
    }
}

enum Stop {
    Syntax(String),
    Budget(gotemplate::Error),
}

struct Reader<'a> {
    text: &'a [u8],
    offset: usize,
    budget: &'a Budget,
    out_of_range: Option<String>,
}

impl Reader<'_> {
    fn document(&mut self) -> Result<Value, Stop> {
        let value = self.value(0)?;
        match self.next_token() {
            None => Ok(value),
            Some(_) => Err(self.unexpected("after top-level value")),
        }
    }

    fn value(&mut self, depth: usize) -> Result<Value, Stop> {
        self.budget.step(1).map_err(Stop::Budget)?;
        match self.next_token() {
            Some(b'{' | b'[') if depth >= MAX_DEPTH => Err(self.unexpected("exceeded max depth")),
            Some(b'{') => self.object(depth + 1),
            Some(b'[') => self.array(depth + 1),
            Some(b'"') => self.string().map(Value::Str),
            Some(b'-' | b'0'..=b'9') => self.number(),
            Some(b't') => self.literal("true", Value::Bool(true)),
            Some(b'f') => self.literal("false", Value::Bool(false)),
            Some(b'n') => self.literal("null", Value::Nil),
            _ => Err(self.unexpected("looking for beginning of value")),
        }
    }

    fn object(&mut self, depth: usize) -> Result<Value, Stop> {
        let mut members = Vec::new();
        self.offset += 1;
        while !self.eat_token(b'}') {
            if !members.is_empty() && !self.eat_token(b',') {
                return Err(self.unexpected("after object key:value pair"));
            }
            if self.next_token() != Some(b'"') {
                return Err(self.unexpected("looking for beginning of object key string"));
            }
            let key = self.string()?;
            if !self.eat_token(b':') {
                return Err(self.unexpected("after object key"));
            }
            members.push((key, self.value(depth)?));
            self.budget.reserve_items(3 * members.len()).map_err(Stop::Budget)?;
        }
        Ok(Map::from_iter(members).into())
    }

    fn array(&mut self, depth: usize) -> Result<Value, Stop> {
        let mut items = Vec::new();
        self.offset += 1;
        while !self.eat_token(b']') {
            if !items.is_empty() && !self.eat_token(b',') {
                return Err(self.unexpected("after array element"));
            }
            items.push(self.value(depth)?);
            self.budget.reserve_items(items.capacity()).map_err(Stop::Budget)?;
        }
        Ok(items.into())
    }

    fn literal(&mut self, word: &str, value: Value) -> Result<Value, Stop> {
        match word.bytes().find(|&letter| !self.eat(&[letter])) {
            Some(letter) => Err(self.cut_short(&format!("in literal {word} (expecting '{}')", char::from(letter)))),
            None => Ok(value),
        }
    }

    fn number(&mut self) -> Result<Value, Stop> {
        let start = self.offset;
        self.eat(b"-");
        if !self.eat(b"0") {
            self.digits("in numeric literal")?;
        }
        if self.eat(b".") {
            self.digits("after decimal point in numeric literal")?;
        }
        if self.eat(b"eE") {
            self.eat(b"+-");
            self.digits("in exponent of numeric literal")?;
        }
        let text = lossy(&self.text[start..self.offset]);
        self.budget.step(cost::long_number_steps(text.as_bytes())).map_err(Stop::Budget)?;
        let number = text.parse().ok().filter(|number: &f64| number.is_finite());
        if number.is_none() {
            self.out_of_range
                .get_or_insert_with(|| format!("json: cannot unmarshal number {text} into Go value of type float64"));
        }
        Ok(number.into())
    }

    fn digits(&mut self, context: &str) -> Result<(), Stop> {
        let count = self.text[self.offset..].iter().take_while(|byte| byte.is_ascii_digit()).count();
        self.offset += count;
        if count == 0 { Err(self.cut_short(context)) } else { Ok(()) }
    }

    fn string(&mut self) -> Result<Str, Stop> {
        let mut decoded = String::new();
        self.offset += 1;
        loop {
            let rest = &self.text[self.offset..];
            let len = rest.iter().position(|byte| matches!(byte, b'"' | b'\\' | ..b' ')).unwrap_or(rest.len());
            let text = lossy(&rest[..len]);
            self.offset += len;
            if self.eat(b"\"") {
                return Ok(if decoded.is_empty() { Str::from(&*text) } else { Str::from(decoded + &*text) });
            }
            if !self.eat(b"\\") {
                return Err(self.unexpected("in string literal"));
            }
            decoded.push_str(&text);
            decoded.push(self.escape()?);
        }
    }

    fn escape(&mut self) -> Result<char, Stop> {
        if self.eat(b"u") {
            return self.code_point();
        }
        let character = match self.peek() {
            Some(same @ (b'"' | b'\\' | b'/')) => same.into(),
            Some(b'n') => '\n',
            Some(b'r') => '\r',
            Some(b't') => '\t',
            Some(b'b') => '\x08',
            Some(b'f') => '\x0c',
            _ => return Err(self.cut_short("in string escape code")),
        };
        self.offset += 1;
        Ok(character)
    }

    /// Half a surrogate pair reads as U+FFFD.
    fn code_point(&mut self) -> Result<char, Stop> {
        let first = self.code_unit()?;
        let after_first = self.offset;
        if (0xd800..0xdc00).contains(&first)
            && self.eat(b"\\")
            && self.eat(b"u")
            && let Some(Ok(character)) = char::decode_utf16([first, self.code_unit()?]).next()
        {
            return Ok(character);
        }
        self.offset = after_first;
        Ok(char::from_u32(first.into()).unwrap_or(char::REPLACEMENT_CHARACTER))
    }

    fn code_unit(&mut self) -> Result<u16, Stop> {
        (0..4).try_fold(0, |unit, _| {
            let digit = self.peek().and_then(|byte| char::from(byte).to_digit(16));
            let digit = digit.ok_or_else(|| self.cut_short("in \\u hexadecimal character escape"))?;
            self.offset += 1;
            Ok(unit << 4 | digit as u16)
        })
    }

    fn peek(&self) -> Option<u8> {
        self.text.get(self.offset).copied()
    }

    fn eat(&mut self, any_of: &[u8]) -> bool {
        let found = self.peek().is_some_and(|byte| any_of.contains(&byte));
        self.offset += usize::from(found);
        found
    }

    fn next_token(&mut self) -> Option<u8> {
        while self.eat(b" \t\r\n") {}
        self.peek()
    }

    fn eat_token(&mut self, token: u8) -> bool {
        self.next_token();
        self.eat(&[token])
    }

    fn unexpected(&self, context: &str) -> Stop {
        match self.peek() {
            Some(_) => self.cut_short(context),
            None => Stop::Syntax("unexpected end of JSON input".to_owned()),
        }
    }

    /// Inside a number, a literal or an escape, Go takes the end of the text for a space.
    fn cut_short(&self, context: &str) -> Stop {
        let shown = match self.peek().unwrap_or(b' ') {
            b'\'' => r"\'".to_owned(),
            b'\\' => r"\\".to_owned(),
            byte @ 0x07..=0x0d => format!("\\{}", char::from(b"abtnvfr"[usize::from(byte) - 0x07])),
            byte @ (..0x20 | 0x7f) => format!("\\x{byte:02x}"),
            byte @ (0x80..=0xa0 | 0xad) => format!("\\u{byte:04x}"),
            byte => char::from(byte).to_string(),
        };
        Stop::Syntax(format!("invalid character '{shown}' {context}"))
    }
}
