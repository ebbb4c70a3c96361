//! The shape of a Go template, as far as the scan needs it. It never fails: the renderer is the judge of syntax.

use std::collections::HashMap;
use std::iter::Peekable;
use std::rc::Rc;
use std::sync::LazyLock;

use regex::Regex;

/// Deeper blocks and parentheses are read as if they were flat.
const MAX_NESTING: usize = 100;

pub type Definitions = HashMap<String, Rc<Vec<Node>>>;

pub enum Node {
    Text(String),
    Action(Pipeline),
    /// An `if`, `with` or `range` with its `else` arms.
    Block(Vec<Arm>),
}

pub struct Arm {
    pub keyword: Keyword,
    pub pipeline: Pipeline,
    pub body: Vec<Node>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Keyword {
    If,
    With,
    Range,
    Else,
}

#[derive(Default)]
pub struct Pipeline {
    pub variables: Vec<String>,
    /// `=` rather than `:=`.
    pub assigns: bool,
    pub commands: Vec<Vec<Term>>,
}

pub enum Term {
    Literal(String),
    Function(String),
    /// A variable or `.`, then fields.
    Path(String, Vec<String>),
    /// A pipeline in parentheses, then fields.
    Group(Pipeline, Vec<String>),
}

enum Piece<'a> {
    Text(&'a str),
    Action(Vec<&'a str>),
}

/// Parses a template and adds its `define`s to `definitions`.
pub fn parse(source: &str, definitions: &mut Definitions) -> Vec<Node> {
    let mut parser = Parser { pieces: pieces(source).into_iter(), definitions };
    let mut nodes = Vec::new();
    while parser.pieces.len() > 0 {
        nodes.append(&mut parser.body(0).0);
    }
    nodes
}

fn pieces(source: &str) -> Vec<Piece<'_>> {
    const STRING: &str = r#""(?:[^"\\\n]|\\.)*"|`[^`]*`|'(?:[^'\\\n]|\\.)'"#;
    static ACTION: LazyLock<Regex> = LazyLock::new(|| {
        Regex::new(&format!(r#"(?s)\{{\{{(?:(?:-\s)?\s*/\*.*?\*/\s*-?|(?:{STRING}|[^"`])*?)\}}\}}"#)).expect("valid")
    });
    static WORD: LazyLock<Regex> =
        LazyLock::new(|| Regex::new(&format!(r#"{STRING}|:=|[(|,=]|\)[.\w]*|[^\s()|,=:"`]+"#)).expect("valid"));
    let mut pieces = Vec::new();
    let (mut position, mut trim_next) = (0, false);
    let text = |text, trim_start: bool, trim_end: bool| {
        let text = if trim_start { str::trim_start(text) } else { text };
        Piece::Text(if trim_end { text.trim_end() } else { text })
    };
    for action in ACTION.find_iter(source) {
        let inner = &source[action.start() + 2..action.end() - 2];
        let after_trim = inner.strip_prefix('-').filter(|rest| rest.starts_with(char::is_whitespace));
        pieces.push(text(&source[position..action.start()], trim_next, after_trim.is_some()));
        let inner = after_trim.unwrap_or(inner);
        let before_trim = inner.strip_suffix('-').filter(|rest| rest.ends_with(char::is_whitespace));
        let inner = before_trim.unwrap_or(inner).trim();
        if !inner.starts_with("/*") {
            pieces.push(Piece::Action(WORD.find_iter(inner).map(|word| word.as_str()).collect()));
        }
        (position, trim_next) = (action.end(), before_trim.is_some());
    }
    pieces.push(text(&source[position..], trim_next, false));
    pieces
}

struct Parser<'a> {
    pieces: std::vec::IntoIter<Piece<'a>>,
    definitions: &'a mut Definitions,
}

impl<'a> Parser<'a> {
    /// The nodes up to the next `end` or `else`, and the words of an `else`.
    fn body(&mut self, depth: usize) -> (Vec<Node>, Option<Vec<&'a str>>) {
        let mut nodes = Vec::new();
        while let Some(piece) = self.pieces.next() {
            let words = match piece {
                Piece::Text(text) => {
                    nodes.push(Node::Text(text.to_owned()));
                    continue;
                }
                Piece::Action(words) => words,
            };
            match words[..] {
                ["end", ..] => break,
                ["else", ..] => return (nodes, Some(words[1..].to_vec())),
                [] | ["break" | "continue", ..] => {}
                ["if" | "with" | "range" | "define" | "block", ..] if depth == MAX_NESTING => {}
                ["if" | "with" | "range", ..] => nodes.push(self.block(words, depth + 1)),
                [keyword @ ("define" | "block"), name, ..] => {
                    let body = self.body(depth + 1).0;
                    self.definitions.insert(unquote(name), Rc::new(body));
                    if keyword == "block" {
                        nodes.push(call(name, &words[2..]));
                    }
                }
                ["template", name, ..] => nodes.push(call(name, &words[2..])),
                _ => nodes.push(Node::Action(pipeline(&words))),
            }
        }
        (nodes, None)
    }

    fn block(&mut self, head: Vec<&'a str>, depth: usize) -> Node {
        let mut arms = Vec::new();
        let mut next = Some(head);
        while let Some(words) = next {
            let keyword = match words.first().copied() {
                Some("if") => Keyword::If,
                Some("with") => Keyword::With,
                Some("range") => Keyword::Range,
                _ => Keyword::Else,
            };
            let body;
            (body, next) = self.body(depth);
            arms.push(Arm { keyword, pipeline: pipeline(words.get(1..).unwrap_or_default()), body });
        }
        Node::Block(arms)
    }
}

fn call(name: &str, argument: &[&str]) -> Node {
    let argument = Term::Group(pipeline(argument), Vec::new());
    let command = vec![Term::Function("include".into()), Term::Literal(unquote(name)), argument];
    Node::Action(Pipeline { commands: vec![command], ..Pipeline::default() })
}

fn pipeline(words: &[&str]) -> Pipeline {
    let targets = words.iter().take_while(|word| word.starts_with('$') || **word == ",").count();
    let operator = words.get(targets).filter(|word| [":=", "="].contains(word));
    let rest = if operator.is_some() { &words[targets + 1..] } else { words };
    let variables = words[..words.len() - rest.len()].iter().filter(|word| word.starts_with('$'));
    Pipeline {
        variables: variables.map(|word| (*word).to_owned()).collect(),
        assigns: operator == Some(&"="),
        commands: commands(&mut rest.iter().copied().peekable(), 0),
    }
}

/// Reads up to, but not including, the closing parenthesis.
fn commands<'a>(words: &mut Peekable<impl Iterator<Item = &'a str>>, depth: usize) -> Vec<Vec<Term>> {
    let fields = |path: &str| path.split('.').skip(1).filter(|name| !name.is_empty()).map(String::from).collect();
    let (mut all, mut command) = (Vec::new(), Vec::new());
    while let Some(word) = words.next_if(|word| !word.starts_with(')')) {
        match word.chars().next() {
            Some('|') => all.push(std::mem::take(&mut command)),
            Some('(') if depth < MAX_NESTING => {
                let inner = Pipeline { commands: commands(words, depth + 1), ..Pipeline::default() };
                command.push(Term::Group(inner, fields(words.next().unwrap_or_default())));
            }
            Some('.' | '$') => {
                command.push(Term::Path(word.split('.').next().unwrap_or_default().into(), fields(word)))
            }
            Some(c) if c.is_alphabetic() && !["true", "false"].contains(&word) => {
                command.push(Term::Function(word.to_owned()));
            }
            _ => command.push(Term::Literal(unquote(word))),
        }
    }
    all.push(command);
    all
}

fn unquote(word: &str) -> String {
    serde_json::from_str(word).unwrap_or_else(|_| word.trim_matches(['`', '"']).to_owned())
}
