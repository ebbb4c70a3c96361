//! Parses the inside of an action: declarations, commands and their terms.

use super::lexer::{Kind, Token};
use super::parser::{Parser, is_keyword};
use super::tree::{Base, Command, Number, Pipeline, Run, Span, Term, Variable};
use super::{Parsed, fault, literal};
use crate::Str;

/// The variables before `:=` or `=`, each with its entry in the scope.
#[derive(Default)]
struct Targets {
    variables: [Option<(Span, usize)>; 2],
    is_assignment: bool,
}

impl Parser<'_> {
    /// Parses a pipeline up to `end`. It reads a closing `}}` but leaves a `)`.
    pub fn pipeline(&mut self, context: &str, end: Kind) -> Parsed<Pipeline> {
        let mut span = self.peek()?.span;
        let targets = self.targets(context)?;
        let mark = self.tree.commands.mark();
        loop {
            let token = self.peek()?;
            let stage = self.tree.commands.mark() - mark;
            match token.kind {
                kind if kind == end && stage == 0 => {
                    return fault(token.span, format_args!("missing value for {context}"));
                }
                kind if kind == end => break,
                Kind::Close => return fault(self.lexer.opening().to(token.span), "unclosed left paren"),
                Kind::RightParen => return fault(token.span, "unexpected right paren"),
                _ => span = span.to(self.command(context, stage)?),
            }
        }
        let commands = self.tree.commands.close(mark);
        if end == Kind::Close {
            self.next()?;
        }
        if targets.variables[0].is_none() {
            return Ok(Pipeline { span, targets: Run::default(), commands });
        }
        let mark = self.tree.variables.mark();
        for (name, entry) in targets.variables.into_iter().flatten() {
            let slot = if targets.is_assignment {
                self.scope.find(self.text(name)).flatten()
            } else {
                Some(self.scope.declare(entry))
            };
            self.tree.variables.push(Variable { name, slot });
        }
        Ok(Pipeline { span, targets: self.tree.variables.close(mark), commands })
    }

    fn targets(&mut self, context: &str) -> Parsed<Targets> {
        let mut targets = Targets::default();
        for position in 0..2 {
            let variable = self.peek()?;
            if variable.kind != Kind::Variable {
                if position > 0 {
                    return fault(variable.span, "range can only initialize variables");
                }
                break;
            }
            let sign = self.lexer.clone().token()?;
            if !matches!(sign.kind, Kind::Declare | Kind::Assign | Kind::Comma) {
                break;
            }
            self.next()?;
            self.next()?;
            targets.variables[position] = Some((variable.span, self.scope.mention(self.text(variable.span))));
            targets.is_assignment = sign.kind == Kind::Assign;
            if sign.kind != Kind::Comma {
                break;
            }
            if context != "range" || position > 0 {
                return fault(sign.span, format_args!("too many declarations in {context}"));
            }
        }
        Ok(targets)
    }

    /// Adds a command, reads the `|` after it if there is one, and gives the command's span.
    fn command(&mut self, context: &str, stage: usize) -> Parsed<Span> {
        let mark = self.tree.terms.mark();
        let head = self.term(context)?;
        let is_executable =
            !head.fields.is_empty() || matches!(head.base, Base::Variable(_) | Base::Function(_) | Base::Pipeline(_));
        if stage > 0 && !is_executable {
            return fault(head.span, format_args!("non executable command in pipeline stage {}", stage + 1));
        }
        let mut span = head.span;
        self.tree.terms.push(head);
        loop {
            let token = self.peek()?;
            match token.kind {
                Kind::Close | Kind::RightParen => break,
                Kind::Pipe => {
                    self.next()?;
                    break;
                }
                _ if !token.follows_space => return self.unexpected(token, "operand"),
                _ => {
                    let argument = self.term("operand")?;
                    span = span.to(argument.span);
                    self.tree.terms.push(argument);
                }
            }
        }
        let terms = self.tree.terms.close(mark);
        self.tree.commands.push(Command { span, terms });
        Ok(span)
    }

    fn term(&mut self, context: &str) -> Parsed<Term> {
        let token = self.next()?;
        let mut span = token.span;
        let base = match token.kind {
            Kind::Fields => return Ok(Term { span, fields: span, base: Base::Dot }),
            Kind::LeftParen => {
                let pipeline =
                    self.nested(span, |parser| parser.pipeline("parenthesized pipeline", Kind::RightParen))?;
                span = span.to(self.next()?.span);
                Base::Pipeline(pipeline)
            }
            _ => self.simple_base(token, context)?,
        };
        let next = self.peek()?;
        if next.kind != Kind::Fields || next.follows_space {
            return Ok(Term { span, fields: Span::default(), base });
        }
        if !matches!(base, Base::Variable(_) | Base::Function(_) | Base::Pipeline(_)) {
            return fault(next.span, format_args!("unexpected . after term {:?}", Str::from(self.text(span))));
        }
        self.next()?;
        Ok(Term { span: span.to(next.span), fields: next.span, base })
    }

    fn simple_base(&self, token: Token, context: &str) -> Parsed<Base> {
        let text = self.text(token.span);
        let shown = || Str::from(text);
        Ok(match (token.kind, text) {
            (Kind::Dot, _) => Base::Dot,
            (Kind::String | Kind::RawString, _) => Base::String(self.string(token)?),
            (Kind::Number | Kind::Character, _) => Base::Number(Box::new(self.number(token)?)),
            (Kind::Variable, _) => match self.scope.find(text) {
                Some(slot) => Base::Variable(Variable { name: token.span, slot }),
                None => return fault(token.span, format_args!("undefined variable {:?}", shown())),
            },
            (Kind::Word, b"nil") => Base::Nil,
            (Kind::Word, b"true" | b"false") => Base::Bool(text == b"true"),
            (Kind::Word, _) if !is_keyword(text) => match self.functions.resolve(text) {
                Some(callee) => Base::Function(callee),
                None => return fault(token.span, format_args!("function {:?} not defined", shown())),
            },
            _ => return self.unexpected(token, context),
        })
    }

    pub fn string(&self, token: Token) -> Parsed<Str> {
        literal::string(self.text(token.span)).map_or_else(|| fault(token.span, "invalid syntax in string"), Ok)
    }

    fn number(&self, token: Token) -> Parsed<Number> {
        let text = self.text(token.span);
        let number = match token.kind {
            Kind::Character => literal::character(text).ok_or("malformed character constant"),
            _ => literal::number(&String::from_utf8_lossy(text)),
        };
        number.or_else(|problem| fault(token.span, format_args!("{problem}: {:?}", Str::from(text))))
    }
}
