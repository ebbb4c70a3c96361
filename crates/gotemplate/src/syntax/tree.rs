//! The parsed form of a file: flat arrays whose items refer to each other, and to the source, by position.

use std::marker::PhantomData;
use std::ops::{Index, Range};
use std::sync::Arc;

use crate::value::memory;
use crate::{Function, Str};

#[derive(Clone, Copy, Default)]
pub struct Span {
    pub start: u32,
    pub end: u32,
}

impl Span {
    /// Offsets fit because the parser refuses larger sources.
    pub fn new(start: usize, end: usize) -> Span {
        Span { start: start as u32, end: end as u32 }
    }

    #[inline]
    pub fn range(self) -> Range<usize> {
        self.start as usize..self.end as usize
    }

    pub fn is_empty(self) -> bool {
        self.start == self.end
    }

    pub fn to(self, last: Span) -> Span {
        Span { start: self.start, end: last.end }
    }
}

/// Consecutive items of an [`Arena`].
pub struct Run<T>(Span, PhantomData<T>);

impl<T> Clone for Run<T> {
    fn clone(&self) -> Self {
        *self
    }
}

impl<T> Copy for Run<T> {}

impl<T> Default for Run<T> {
    fn default() -> Self {
        Run(Span::default(), PhantomData)
    }
}

/// Holds all items of one type. Siblings wait in `open` while their children are parsed, so that they end up adjacent.
pub struct Arena<T> {
    closed: Vec<T>,
    open: Vec<T>,
}

impl<T> Arena<T> {
    fn with_capacity(capacity: usize) -> Self {
        Arena { closed: Vec::with_capacity(capacity), open: Vec::with_capacity(capacity.min(16)) }
    }

    pub fn mark(&self) -> usize {
        self.open.len()
    }

    #[inline]
    pub fn push(&mut self, item: T) {
        self.open.push(item);
    }

    /// Makes a run of what was pushed since `mark`.
    #[inline]
    pub fn close(&mut self, mark: usize) -> Run<T> {
        let start = self.closed.len();
        self.closed.extend(self.open.drain(mark..));
        Run(Span::new(start, self.closed.len()), PhantomData)
    }

    fn shrink(&mut self) -> usize {
        self.open = Vec::new();
        self.closed.shrink_to_fit();
        size_of_val(self.closed.as_slice())
    }
}

impl<T> Index<Run<T>> for Arena<T> {
    type Output = [T];

    #[inline]
    fn index(&self, run: Run<T>) -> &[T] {
        &self.closed[run.0.range()]
    }
}

pub struct Tree {
    pub source: Str,
    pub nodes: Arena<Node>,
    pub arms: Arena<Arm>,
    pub commands: Arena<Command>,
    pub terms: Arena<Term>,
    pub variables: Arena<Variable>,
    pub main: Body,
    pub defines: foldhash::HashMap<Str, Body>,
    footprint: usize,
}

impl Tree {
    /// An empty tree with room for what such a source usually holds.
    pub fn for_source(source: &Str) -> Tree {
        let actions = (memchr::memchr_iter(b'{', source).count() / 2).min(2048);
        Tree {
            source: source.clone(),
            nodes: Arena::with_capacity(actions + actions / 2 + 1),
            arms: Arena::with_capacity(actions / 2),
            commands: Arena::with_capacity(actions + actions / 2),
            terms: Arena::with_capacity(3 * actions),
            variables: Arena::with_capacity(0),
            main: Body::default(),
            defines: foldhash::HashMap::default(),
            footprint: 0,
        }
    }

    #[inline]
    pub fn text(&self, span: Span) -> &[u8] {
        &self.source[span.range()]
    }

    /// Counts the finished tree as memory of this thread, since `tpl` parses during a render.
    pub fn seal(&mut self) {
        let arenas = [
            self.nodes.shrink(),
            self.arms.shrink(),
            self.commands.shrink(),
            self.terms.shrink(),
            self.variables.shrink(),
        ];
        self.footprint =
            size_of::<Tree>() + arenas.iter().sum::<usize>() + self.defines.capacity() * size_of::<(Str, Body)>();
        memory::acquire(self.footprint);
    }
}

impl Drop for Tree {
    fn drop(&mut self) {
        memory::release(self.footprint);
    }
}

/// The content of a file or of a `define`.
#[derive(Clone, Copy, Default)]
pub struct Body {
    pub nodes: Run<Node>,
    /// How many variables are alive at most, `$` included.
    pub slots: u32,
    /// Whether it is nothing but white space and comments.
    pub is_blank: bool,
}

/// The rare kinds keep their parts in boxes, so that all others stay small.
pub enum Node {
    Text(Span),
    Action(Pipeline),
    /// An `if` or `with`, with its `else if` or `else with` arms.
    Branch {
        arms: Run<Arm>,
        otherwise: Run<Node>,
        binds_dot: bool,
    },
    Range {
        arm: Box<Arm>,
        otherwise: Run<Node>,
    },
    Template {
        name: Box<Str>,
        span: Span,
        argument: Option<Box<Pipeline>>,
    },
    Break,
    Continue,
}

pub struct Arm {
    pub pipeline: Pipeline,
    pub nodes: Run<Node>,
}

#[derive(Clone, Copy)]
pub struct Pipeline {
    pub span: Span,
    /// The variables that it declares or assigns.
    pub targets: Run<Variable>,
    pub commands: Run<Command>,
}

/// One stage of a pipeline: a term and its arguments.
pub struct Command {
    pub span: Span,
    pub terms: Run<Term>,
}

#[derive(Clone, Copy)]
pub struct Variable {
    pub name: Span,
    /// `None` where Go accepts the name when parsing, but finds no such variable when it gets there.
    pub slot: Option<u32>,
}

pub struct Term {
    pub span: Span,
    /// The chain `.a.b.c` that ends the term; may be empty.
    pub fields: Span,
    pub base: Base,
}

pub enum Base {
    Dot,
    Nil,
    Bool(bool),
    String(Str),
    Number(Box<Number>),
    Variable(Variable),
    Function(Callee),
    Pipeline(Pipeline),
}

#[derive(Clone)]
pub enum Callee {
    /// `and` (false) or `or` (true): stops at the first argument with this truth.
    ShortCircuit(bool),
    Function(Arc<Function>),
}

/// An untyped constant, in each type that can hold it.
#[derive(Default)]
pub struct Number {
    pub int: Option<i64>,
    pub unsigned: Option<u64>,
    pub float: Option<f64>,
    pub complex: Option<(f64, f64)>,
    /// Whether it is a `float64` where any type would do.
    pub looks_like_float: bool,
}
