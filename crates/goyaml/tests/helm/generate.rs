//! Seeded inputs. `SEED` and `CASES` in the environment choose other ones, and more.

use rand::rngs::StdRng;
use rand::seq::IndexedRandom;
use rand::{RngExt, SeedableRng};
use serde_json::{Value, json};

#[rustfmt::skip]
const SYNTAX: &[&str] = &[
    "a", "b", "k: ", "x: v", "c:", "1", "é", " ", " ", "  ", "\n", "\n", "\n", "\n ", "\n  ", "\n    ", "\t", "- ", "- ", "-",
    ": ", ":", "? ", "?", ",", ", ", "[", "]", "{", "}", "[]", "{}", "\"", "'", "\"q\"", "'s'", "\\", "\\n", "#", " #c", "|",
    ">", "|-", ">+", "|2", "&a ", "&b", "*a", "*a ", "*b", "!", "!t ", "!!str ", "!!int ", "!!float ", "<<: ", "~", "---",
    "--- ", "...", "%", "@", "\r\n", "\u{85}", "\u{2028}",
];

#[rustfmt::skip]
const TEXT: &[&str] = &[
    "a", "word", "word ", "several words in a row that fill a line ", "and yet more of them ", " ", " ", "  ", "\n", "\n", "\t",
    "\r", ":", ": ", "#", "-", "?", "'", "\"", "\\", "é", "中", "😀", "\u{a0}", "\u{2028}", "\u{feff}", "\0", "\u{1b}", "<&>",
    "{", ",", "*", "!", "%", "---", "...", "yes", "null", "~", "1", "=",
];

#[rustfmt::skip]
const NUMERIC: &[&str] = &[
    "0", "0", "1", "7", "9", "12", "60", "-", "+", ".", ".", "_", "e", "E", "e+", "x", "0x", "0b", "0o", "F", ":", ":30", "inf",
    "2001-02-", "28", "T1:02:03", " 10:00:00", "Z", "+01:00", "9223372036854775807", "000000",
];

#[rustfmt::skip]
const JSON_SYNTAX: &[&str] = &[
    "{", "}", "[", "]", ",", ":", "\"", "\"a\"", "\\", "\\u", "\\ud83d", "\\ude00", "00e9", "-", "0", "1", ".", "e", "e999", "t",
    "true", "nul", " ", "\n", "é", "'", "/",
];

const SAMPLES: &[&str] = &[
    "a:\n  b: 1\n  c:\n  - x\n  - k: v\n    l: [1, 2]\nd: {e: f, \"g\": 'h'}\n",
    "a: |\n  one\n   two\n\nb: >-\n  one\n  two\n\n   three\n  four\nc: plain\n  more\n",
    "base: &a\n  x: 1\nuse:\n  <<: *a\n  z: &b [1, {q: r}]\nagain: *b\n",
    "# note\n---\n? k\n: - a\n  - - b\n    - c\ns: \"one\n  two\\\n  three\"\nt: 'it''s\n\n  so'\n",
    "{\n  \"a\": [1, \"b\", {\"c\": null}],\n  d: [e: f, ? g]\n}\n",
    "%YAML 1.1\n%TAG !e! tag:yaml.org,2002:\n---\na: !e!int \"1\"\nb: !<x> c\n...\n",
];

pub struct Generator(StdRng);

impl Generator {
    pub fn cases<T>(mut make: impl FnMut(&mut Generator) -> T) -> Vec<T> {
        let setting = |name, default| std::env::var(name).map_or(default, |text| text.parse().unwrap());
        let mut generator = Generator(StdRng::seed_from_u64(setting("SEED", 1)));
        (0..setting("CASES", 1000)).map(|_| make(&mut generator)).collect()
    }

    pub fn pick(&mut self, choices: &[&'static str]) -> &'static str {
        choices.choose(&mut self.0).unwrap()
    }

    fn join(&mut self, pieces: &[&'static str], most: usize) -> String {
        (0..self.0.random_range(1..=most)).map(|_| self.pick(pieces)).collect()
    }

    fn mutate(&mut self, text: &str, pieces: &[&'static str]) -> String {
        let mut text = text.to_owned();
        for _ in 0..self.0.random_range(1..=2) {
            let start = text.floor_char_boundary(self.0.random_range(0..=text.len()));
            let end = text.floor_char_boundary(start + self.0.random_range(0..3));
            text.replace_range(start..end, if self.0.random_bool(0.7) { self.pick(pieces) } else { "" });
        }
        text
    }

    /// Text that looks like YAML, and often is.
    pub fn yaml(&mut self) -> String {
        if self.0.random() {
            return self.pick(&["", "a: ", "a:\n  ", "a:\n- ", "a: [", "a: |\n "]).to_owned() + &self.join(SYNTAX, 8);
        }
        let sample = self.pick(SAMPLES);
        self.mutate(sample, SYNTAX)
    }

    /// Text that looks like a number or a date.
    pub fn numeric(&mut self) -> String {
        self.join(NUMERIC, 5)
    }

    /// Text that looks like JSON, and sometimes is.
    pub fn json(&mut self) -> String {
        let sample = self.pick(&[r#"{"a": [1.5e3, -0, true, null], "b": {"c": "d\né"}}"#, r#"["x", {}]"#, "1"]);
        self.mutate(sample, JSON_SYNTAX)
    }

    pub fn value(&mut self, depth: usize) -> Value {
        let count = self.0.random_range(0..4);
        match self.0.random_range(0..if depth == 0 { 6 } else { 10 }) {
            0 => json!(f64::from(self.0.random_range(-2000..2000)) * 10f64.powi(self.0.random_range(-12..22))),
            1 => self.numeric().into(),
            2..6 => self.join(TEXT, 8).into(),
            6 | 7 => (0..count).map(|_| self.value(depth - 1)).collect(),
            // Among three keys Go's order can have a cycle, and then it is random.
            _ => (0..count.min(2)).map(|_| (self.key(), self.value(depth - 1))).collect(),
        }
    }

    fn key(&mut self) -> String {
        if self.0.random_bool(0.3) {
            self.join(TEXT, 7)
        } else {
            self.join(&["a", "B", "0", "0", "1", "2", "_", "é"], 4)
        }
    }
}
