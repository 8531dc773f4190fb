//! The tree of a template. Each `offset` is a position in its text, for errors.

use std::ops::Range;
use std::sync::Arc;

use saltern_value::{Str, Value};

use crate::python::{Builtin, Comparison, Operator};

pub(crate) type Body = Vec<Statement>;

pub(crate) struct Statement {
    pub offset: usize,
    pub kind: Tag,
}

pub(crate) enum Tag {
    Text(Range<usize>),
    Print(Expr),
    Do(Expr),
    /// Each condition with its body, then the `else`.
    If(Vec<(Expr, Body)>, Body),
    For(Arc<For>),
    Break,
    Continue,
    Set(Target, Expr),
    /// `{% set x %}`, or without a target `{% filter %}`.
    Capture(Option<Target>, Vec<Application>, Body),
    With(Vec<(Target, Expr)>, Body),
    Autoescape(Expr, Body),
    /// `{% profile %}`, whose body shares the scope around it.
    Group(Body),
    Macro(Arc<Macro>),
    /// `{% call %}`: the callee, its arguments, and the body as the macro `caller`.
    Call(Expr, Arguments, Arc<Macro>),
    Block(Arc<Block>),
    Extends(Expr),
    Include {
        template: Expr,
        ignore_missing: bool,
        with_context: bool,
    },
    Import {
        template: Expr,
        binding: Binding,
        with_context: bool,
    },
    /// `{% load_yaml %}` and its kin.
    Load(Format, Target, Body),
}

/// What an import makes of the template.
pub(crate) enum Binding {
    Module(Str),
    /// Each exported name, with its name here.
    Names(Vec<(Str, Str)>),
    Data(Format, Str),
}

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Format {
    Yaml,
    Json,
    Text,
}

pub(crate) struct For {
    pub target: Target,
    pub items: Expr,
    pub condition: Option<Expr>,
    pub recursive: bool,
    /// The body asks about items to come, so the condition must judge them all first.
    pub looks_ahead: bool,
    pub body: Body,
    pub otherwise: Body,
}

pub(crate) struct Macro {
    pub name: Str,
    pub parameters: Vec<(Str, Option<Expr>)>,
    pub uses: Uses,
    pub body: Body,
}

/// The special names that a body mentions. A macro takes such arguments only if it does.
#[derive(Clone, Copy, Default)]
pub(crate) struct Uses {
    pub caller: bool,
    pub varargs: bool,
    pub kwargs: bool,
    pub lookahead: bool,
}

pub(crate) struct Block {
    pub name: Str,
    pub scoped: bool,
    pub required: bool,
    pub body: Body,
}

/// The left side of an assignment.
pub(crate) enum Target {
    Name(Str),
    /// A namespace, and its attribute.
    Attribute(Str, Str),
    Tuple(Vec<Target>),
}

pub(crate) struct Expr {
    pub offset: usize,
    pub kind: Box<Kind>,
}

pub(crate) enum Kind {
    Constant(Value),
    Name(Str),
    List(Vec<Expr>),
    Tuple(Vec<Expr>),
    Dict(Vec<(Expr, Expr)>),
    Attribute(Expr, Str),
    Item(Expr, Expr),
    Slice(Expr, [Option<Expr>; 3]),
    Call(Expr, Arguments),
    /// A filter or a test.
    Apply(Expr, Application),
    Not(Expr),
    /// Unary `+` or `-`.
    Sign(Operator, Expr),
    Binary(Expr, Operator, Expr),
    Concat(Vec<Expr>),
    Compare(Expr, Vec<(Comparison, Expr)>),
    And(Expr, Expr),
    Or(Expr, Expr),
    Conditional {
        condition: Expr,
        then: Expr,
        otherwise: Option<Expr>,
    },
}

/// A filter or a test, with its arguments.
pub(crate) struct Application {
    pub offset: usize,
    pub name: Str,
    pub is_test: bool,
    /// An unknown name is an error only when it is reached.
    pub function: Option<Builtin>,
    pub arguments: Arguments,
}

pub(crate) type Arguments = Vec<(Passing, Expr)>;

pub(crate) enum Passing {
    Position,
    Keyword(Str),
    /// `*items`
    Items,
    /// `**entries`
    Entries,
}
