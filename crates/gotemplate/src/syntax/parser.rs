//! Parses text, actions and the blocks that they form.

use super::lexer::{Boundary, Kind, Lexer, Token};
use super::scope::Scope;
use super::tree::{Arm, Body, Node, Run, Span, Tree};
use super::{Parsed, fault};
use crate::{Functions, Str};

/// Blocks and parentheses open at once.
const MAX_DEPTH: usize = 500;
/// Tokens in the actions of one file, which bounds the size of its tree.
const MAX_TOKENS: usize = 1_000_000;

pub fn parse(source: &Str, functions: &Functions) -> Parsed<Tree> {
    if u32::try_from(source.len()).is_err() {
        return fault(Span::default(), "template exceeds the limit of 4 GiB");
    }
    let mut parser = Parser {
        source,
        functions,
        lexer: Lexer::new(source),
        peeked: None,
        tree: Tree::for_source(source),
        scope: Scope::default(),
        depth: 0,
        tokens: 0,
        in_range: false,
    };
    let (main, stop) = parser.body()?;
    if !matches!(stop, Stop::Eof) {
        return parser.unexpected_stop(stop);
    }
    let mut tree = parser.tree;
    tree.main = main;
    tree.seal();
    Ok(tree)
}

pub(super) struct Parser<'a> {
    source: &'a [u8],
    pub functions: &'a Functions,
    pub lexer: Lexer<'a>,
    peeked: Option<Token>,
    pub tree: Tree,
    pub scope: Scope<'a>,
    depth: usize,
    tokens: usize,
    in_range: bool,
}

/// What ends a list of nodes.
#[derive(Clone, Copy)]
enum Stop {
    Eof,
    End(Span),
    /// The rest of the action is still unread.
    Else(Span),
}

impl<'a> Parser<'a> {
    pub fn text(&self, span: Span) -> &'a [u8] {
        &self.source[span.range()]
    }

    #[inline]
    pub fn peek(&mut self) -> Parsed<Token> {
        if let Some(token) = self.peeked {
            return Ok(token);
        }
        let token = self.lexer.token()?;
        self.count_token(token.span)?;
        Ok(*self.peeked.insert(token))
    }

    #[inline]
    pub fn next(&mut self) -> Parsed<Token> {
        let token = self.peek()?;
        self.peeked = None;
        Ok(token)
    }

    pub fn unexpected<T>(&self, token: Token, context: &str) -> Parsed<T> {
        fault(token.span, format_args!("unexpected {:?} in {context}", Str::from(self.text(token.span))))
    }

    /// Parses something that may contain its like.
    pub fn nested<T>(&mut self, opening: Span, parse: impl FnOnce(&mut Self) -> Parsed<T>) -> Parsed<T> {
        if self.depth == MAX_DEPTH {
            return fault(opening, format_args!("blocks and parentheses exceed the nesting limit of {MAX_DEPTH}"));
        }
        self.depth += 1;
        let parsed = parse(self);
        self.depth -= 1;
        parsed
    }

    fn expect_close(&mut self, context: &str) -> Parsed<()> {
        let token = self.next()?;
        if token.kind == Kind::Close { Ok(()) } else { self.unexpected(token, context) }
    }

    fn unexpected_stop<T>(&self, stop: Stop) -> Parsed<T> {
        match stop {
            Stop::Eof => fault(self.lexer.opening(), "unexpected EOF"),
            Stop::End(span) => fault(span, "unexpected {{end}}"),
            Stop::Else(span) => fault(span, "unexpected {{else}}"),
        }
    }

    fn expect_end(&self, stop: Stop, keyword: Span) -> Parsed<()> {
        match stop {
            Stop::End(_) => Ok(()),
            Stop::Else(span) => fault(span, "expected end; found {{else}}"),
            Stop::Eof => {
                let name = Str::from(self.text(keyword));
                fault(keyword, format_args!("unexpected EOF: this {{{{{name}}}}} has no {{{{end}}}}"))
            }
        }
    }

    /// Parses a file or a definition, which sees no variable or loop around it.
    fn body(&mut self) -> Parsed<(Body, Stop)> {
        let outer = (std::mem::take(&mut self.scope), std::mem::take(&mut self.in_range));
        let (nodes, stop) = self.nodes()?;
        let slots = self.scope.slots();
        (self.scope, self.in_range) = outer;
        let is_blank = self.tree.nodes[nodes].iter().all(|node| {
            matches!(node, Node::Text(span) if str::from_utf8(self.text(*span)).is_ok_and(|text| text.trim_start().is_empty()))
        });
        Ok((Body { nodes, slots, is_blank }, stop))
    }

    fn nodes(&mut self) -> Parsed<(Run<Node>, Stop)> {
        let mark = self.tree.nodes.mark();
        let stop = loop {
            let (text, boundary) = self.lexer.text()?;
            if !text.is_empty() {
                self.tree.nodes.push(Node::Text(text));
            }
            match boundary {
                Boundary::End => break Stop::Eof,
                Boundary::Comment => self.count_token(self.lexer.opening())?,
                Boundary::Action => {
                    if let Some(stop) = self.action()? {
                        break stop;
                    }
                }
            }
        };
        Ok((self.tree.nodes.close(mark), stop))
    }

    #[inline]
    fn count_token(&mut self, span: Span) -> Parsed<()> {
        self.tokens += 1;
        if self.tokens > MAX_TOKENS {
            return fault(span, format_args!("template exceeds the limit of {MAX_TOKENS} tokens"));
        }
        Ok(())
    }

    /// Parses what follows `{{` and adds its node, unless it ends the list.
    fn action(&mut self) -> Parsed<Option<Stop>> {
        let Token { kind, span, .. } = self.peek()?;
        let word = if kind == Kind::Word { self.text(span) } else { b"" };
        if is_keyword(word) {
            self.next()?;
        }
        let node = match word {
            b"end" => return self.expect_close("end").map(|()| Some(Stop::End(span))),
            b"else" => return Ok(Some(Stop::Else(span))),
            b"define" if self.depth > 0 => return fault(span, "unexpected <define> in command"),
            b"define" => return self.define(span).map(|()| None),
            b"if" => self.nested(span, |parser| parser.branch(span, "if"))?,
            b"with" => self.nested(span, |parser| parser.branch(span, "with"))?,
            b"range" => self.nested(span, |parser| parser.range(span))?,
            b"template" => self.template(span)?,
            b"block" => self.block(span)?,
            b"break" => self.jump(span, "{{break}}", Node::Break)?,
            b"continue" => self.jump(span, "{{continue}}", Node::Continue)?,
            _ => Node::Action(self.pipeline("command", Kind::Close)?),
        };
        self.tree.nodes.push(node);
        Ok(None)
    }

    fn jump(&mut self, keyword: Span, name: &str, node: Node) -> Parsed<Node> {
        self.expect_close(name)?;
        if self.in_range { Ok(node) } else { fault(keyword, format_args!("{name} outside {{{{range}}}}")) }
    }

    fn branch(&mut self, keyword: Span, name: &str) -> Parsed<Node> {
        let (outer_scope, first_arm) = (self.scope.mark(), self.tree.arms.mark());
        let stop = loop {
            let (arm, stop) = self.arm(name, self.in_range)?;
            self.tree.arms.push(arm);
            if !matches!(stop, Stop::Else(_)) || self.peek().map(|token| self.text(token.span))? != name.as_bytes() {
                break stop;
            }
            self.next()?;
        };
        let arms = self.tree.arms.close(first_arm);
        let otherwise = self.otherwise(stop, keyword)?;
        self.scope.forget(outer_scope);
        Ok(Node::Branch { arms, otherwise, binds_dot: name == "with" })
    }

    fn range(&mut self, keyword: Span) -> Parsed<Node> {
        let outer_scope = self.scope.mark();
        let (arm, stop) = self.arm("range", true)?;
        let otherwise = self.otherwise(stop, keyword)?;
        self.scope.forget(outer_scope);
        Ok(Node::Range { arm: arm.into(), otherwise })
    }

    fn arm(&mut self, context: &str, in_range: bool) -> Parsed<(Arm, Stop)> {
        let pipeline = self.pipeline(context, Kind::Close)?;
        let (scope, was_in_range) = (self.scope.mark(), std::mem::replace(&mut self.in_range, in_range));
        let (nodes, stop) = self.nodes()?;
        self.in_range = was_in_range;
        if matches!(stop, Stop::Else(_)) {
            self.scope.retire(scope);
        }
        Ok((Arm { pipeline, nodes }, stop))
    }

    /// Parses the rest of a block whose last arm ended with `stop`.
    fn otherwise(&mut self, stop: Stop, keyword: Span) -> Parsed<Run<Node>> {
        let (nodes, stop) = match stop {
            Stop::Else(_) => self.expect_close("else").and_then(|()| self.nodes())?,
            _ => (Run::default(), stop),
        };
        self.expect_end(stop, keyword).map(|()| nodes)
    }

    fn template_name(&mut self, context: &str) -> Parsed<(Str, Span)> {
        let token = self.next()?;
        match token.kind {
            Kind::String | Kind::RawString => Ok((self.string(token)?, token.span)),
            _ => self.unexpected(token, context),
        }
    }

    fn template(&mut self, keyword: Span) -> Parsed<Node> {
        const CONTEXT: &str = "template clause";
        let (name, name_span) = self.template_name(CONTEXT)?;
        let argument = match self.peek()?.kind {
            Kind::Close => self.next().map(|_| None)?,
            _ => Some(self.pipeline(CONTEXT, Kind::Close)?.into()),
        };
        Ok(Node::Template { name: name.into(), span: keyword.to(name_span), argument })
    }

    fn block(&mut self, keyword: Span) -> Parsed<Node> {
        const CONTEXT: &str = "block clause";
        let (name, name_span) = self.template_name(CONTEXT)?;
        let argument = Some(self.pipeline(CONTEXT, Kind::Close)?.into());
        self.definition(keyword, name.clone(), name_span)?;
        Ok(Node::Template { name: name.into(), span: keyword.to(name_span), argument })
    }

    fn define(&mut self, keyword: Span) -> Parsed<()> {
        const CONTEXT: &str = "define clause";
        let (name, name_span) = self.template_name(CONTEXT)?;
        self.expect_close(CONTEXT)?;
        self.definition(keyword, name, name_span)
    }

    fn definition(&mut self, keyword: Span, name: Str, name_span: Span) -> Parsed<()> {
        let (body, stop) = self.nested(keyword, Self::body)?;
        self.expect_end(stop, keyword)?;
        if self.tree.defines.get(&name).is_none_or(|earlier| earlier.is_blank) {
            self.tree.defines.insert(name, body);
        } else if !body.is_blank {
            return fault(name_span, format_args!("multiple definition of template {name:?}"));
        }
        Ok(())
    }
}

pub(super) fn is_keyword(word: &[u8]) -> bool {
    matches!(
        word,
        b"block" | b"break" | b"continue" | b"define" | b"else" | b"end" | b"if" | b"range" | b"template" | b"with"
    )
}
