//! Syntax errors, chosen and numbered as Go does.
//!
//! Go splits the text into tokens ahead of its grammar, as far as it takes to tell whether a node is a key. A bad token
//! within that reach hides a grammar error, so before one is reported the same stretch is searched for bad tokens.

use std::borrow::Cow;

use super::cursor::{Cursor, Token};
use super::{Indent, Parser};
use crate::Error;
use crate::input::line_at;

pub(super) const NO_CONTENT: &str = "did not find expected node content";

pub(super) type Parsed<T> = Result<T, Box<Fault>>;

pub(super) struct Fault {
    stage: Stage,
    problem: Cow<'static, str>,
    /// What the user should look at.
    culprit: usize,
    /// Where Go notices. One past the end of the text stands for a line after the last.
    noticed: usize,
}

enum Stage {
    Token,
    Grammar,
    /// An alias to this name, which no anchor has.
    Alias(String),
}

impl Fault {
    pub fn into_error(self, source: &str) -> Error {
        let lines_before = line_at(source, self.noticed) - usize::from(self.noticed <= source.len());
        let go_text = match self.stage {
            Stage::Alias(name) => format!("unknown anchor '{name}' referenced"),
            _ if lines_before == 0 => self.problem.to_string(),
            Stage::Token => format!("line {}: {}", lines_before + 1, self.problem),
            Stage::Grammar => format!("line {lines_before}: {}", self.problem),
        };
        Error::yaml(line_at(source, self.culprit.min(source.len().saturating_sub(1))), self.problem, &go_text)
    }
}

fn fail<T>(stage: Stage, problem: impl Into<Cow<'static, str>>, culprit: usize, noticed: usize) -> Parsed<T> {
    Err(Box::new(Fault { stage, problem: problem.into(), culprit, noticed }))
}

impl Parser<'_> {
    #[cold]
    pub(super) fn bad_token<T>(&self, problem: impl Into<Cow<'static, str>>) -> Parsed<T> {
        self.bad_token_from(self.at.offset, problem)
    }

    #[cold]
    pub(super) fn bad_token_from<T>(&self, culprit: usize, problem: impl Into<Cow<'static, str>>) -> Parsed<T> {
        fail(Stage::Token, problem, culprit, self.at.offset)
    }

    #[cold]
    pub(super) fn bad_grammar<T>(&self, offset: usize, problem: &'static str) -> Parsed<T> {
        fail(Stage::Grammar, problem, offset, offset)
    }

    #[cold]
    pub(super) fn unknown_anchor<T>(&self, name: &str) -> Parsed<T> {
        fail(Stage::Alias(name.to_owned()), "unknown anchor referenced", self.at.offset, self.at.offset)
    }

    /// Reports that the token under the cursor does not belong there.
    #[cold]
    pub(super) fn unexpected<T>(&mut self, indent: Indent, problem: &'static str) -> Parsed<T> {
        self.unexpected_in(indent, 0, problem)
    }

    #[cold]
    pub(super) fn unexpected_in<T>(&mut self, indent: Indent, brackets: usize, problem: &'static str) -> Parsed<T> {
        let offset = self.token_offset();
        self.look_ahead(indent, brackets)?;
        self.bad_grammar(offset, problem)
    }

    /// Prefers a bad token in the possible key at `start` to a later-stage `fault` inside it.
    #[cold]
    pub(super) fn first_fault(&mut self, fault: Box<Fault>, start: Cursor, indent: Indent) -> Box<Fault> {
        if matches!(fault.stage, Stage::Token) && start.column() != indent {
            return fault;
        }
        let reached = std::mem::replace(&mut self.at, start);
        self.look_ahead(indent, 0).err().unwrap_or_else(|| {
            self.at = reached;
            fault
        })
    }

    fn token_offset(&self) -> usize {
        self.at.offset + usize::from(self.byte() == 0 && self.at.column() > 0)
    }

    /// Checks the token under the cursor and, if a key may begin with it, those up to where that is settled.
    pub(super) fn look_ahead(&mut self, indent: Indent, outer_brackets: usize) -> Parsed<()> {
        let mut brackets = outer_brackets;
        let first = self.next_token_in(brackets > 0);
        let start = self.at;
        self.skip_token(first, indent, &mut brackets)?;
        if !(start.fresh && first.may_begin_key()) {
            return Ok(());
        }
        // At the column of its collection, a node can only be a key.
        let must_be_key = outer_brackets == 0 && start.column() == indent;
        let mut noticed = self.at.offset;
        while self.within_key_span(start) {
            let token = self.next_token_in(brackets > 0);
            let beside_key = brackets == outer_brackets;
            if beside_key && token == Token::Colon && self.within_key_span(start) {
                return Ok(());
            }
            let rules_out_key = match token {
                Token::Invalid => false,
                Token::Dash | Token::Question if brackets == 0 => self.at.fresh,
                _ if token.may_begin_key() => self.at.fresh,
                _ => true,
            };
            noticed = self.token_offset();
            if beside_key && rules_out_key {
                if !must_be_key {
                    self.skip_token(token, indent, &mut brackets)?;
                }
                break;
            }
            if token == Token::End {
                break;
            }
            self.skip_token(token, indent, &mut brackets)?;
            noticed = self.at.offset;
        }
        if must_be_key { fail(Stage::Token, "could not find expected ':'", start.offset, noticed) } else { Ok(()) }
    }

    fn skip_token(&mut self, token: Token, indent: Indent, brackets: &mut usize) -> Parsed<()> {
        let flow = *brackets > 0;
        let misplaced = !flow && !self.at.fresh;
        match token {
            Token::Dash if misplaced => {
                return self.bad_token("block sequence entries are not allowed in this context");
            }
            Token::Question if misplaced => return self.bad_token("mapping keys are not allowed in this context"),
            Token::Colon if misplaced => return self.bad_token("mapping values are not allowed in this context"),
            Token::Invalid => return self.bad_token("found character that cannot start any token"),
            Token::End => {}
            Token::DocumentStart | Token::DocumentEnd => self.step(3, false),
            Token::Dash | Token::Comma => self.step(1, true),
            Token::Question | Token::Colon => self.step(1, !flow),
            Token::Open => {
                *brackets += 1;
                self.step(1, true);
            }
            Token::Close => {
                *brackets = brackets.saturating_sub(1);
                self.step(1, false);
            }
            Token::Directive => _ = self.directive()?,
            Token::Property if self.byte() == b'!' => _ = self.tag_parts()?,
            Token::Property | Token::Alias => _ = self.anchor_name()?,
            Token::BlockScalar => _ = self.block_scalar(indent)?,
            Token::Quoted => _ = self.quoted()?,
            Token::Plain => _ = self.plain(indent, flow)?,
        }
        Ok(())
    }
}
