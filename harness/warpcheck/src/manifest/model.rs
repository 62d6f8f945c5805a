//! A manifest as it has been read: every name resolved, and nothing drawn yet.

use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use warpcheck_core::{Bytes, Role, Scalar, Waiver};

use super::error::Line;
use super::expression::{Expression, Slot};

/// A value, and the line that gave it.
#[derive(Clone, Debug)]
pub(super) struct Located<T> {
    pub value: T,
    pub line: Line,
}

#[derive(Debug)]
pub(super) struct Model {
    pub source: PathBuf,
    pub reference: Option<Located<PathBuf>>,
    pub reference_timeout: Duration,
    pub arch: Option<String>,
    pub options: Vec<String>,
    pub builds: Vec<Vec<String>>,
    pub runs: Option<u64>,
    pub step_budget: Option<u64>,
    pub deadline: Option<Duration>,
    pub stack: Option<Expression>,
    pub waivers: Vec<Waiver>,
    /// The case's `args` in order, and then its `vars`. A [`Slot`] is an index into these.
    pub declarations: Vec<Declaration>,
    /// How many of the declarations are `args`.
    pub argument_count: usize,
    /// The vars and scalars, each after those that it depends on.
    pub draw_order: Vec<Slot>,
    pub launches: Vec<Launch>,
}

impl Model {
    /// The case's `args`, which are also the reference's parameters.
    pub fn arguments(&self) -> &[Declaration] {
        &self.declarations[..self.argument_count]
    }
}

/// An entry of `args` or `vars`.
#[derive(Debug)]
pub(super) struct Declaration {
    pub name: String,
    pub line: Line,
    /// `None` for a var, which is any integer.
    pub scalar: Option<Scalar>,
    pub domain: Domain,
    pub buffer: Option<Buffer>,
    pub symbol: Option<Located<String>>,
}

impl Declaration {
    /// The type that it, or each of its elements, is drawn as.
    pub fn element(&self) -> Scalar {
        self.scalar.unwrap_or(Scalar::I64)
    }

    pub fn role(&self) -> Role {
        self.buffer.as_ref().map_or(Role::In, |buffer| buffer.role)
    }

    /// Whether its final contents are compared.
    pub fn is_result(&self) -> bool {
        matches!(self.role(), Role::Out | Role::InOut)
    }
}

/// The values that a scalar, or each element of a buffer, may take.
#[derive(Debug)]
pub(super) enum Domain {
    Uninitialized,
    /// Every value of an integer type.
    Default,
    /// From low to high, with some values from outside mixed in.
    Range(Box<[Expression; 2]>, Vec<Expression>),
    Value(Expression),
    Values(Vec<Expression>),
    /// One for each element.
    Data(Vec<Expression>),
    /// Contents that no input changes.
    Fixed(Arc<Bytes>),
}

impl Domain {
    pub fn expressions(&self) -> impl Iterator<Item = &Expression> {
        let (first, rest): (&[Expression], &[Expression]) = match self {
            Self::Uninitialized | Self::Default | Self::Fixed(_) => (&[], &[]),
            Self::Range(bounds, include) => (&bounds[..], include),
            Self::Value(value) => (std::slice::from_ref(value), &[]),
            Self::Values(list) | Self::Data(list) => (list, &[]),
        };
        first.iter().chain(rest)
    }
}

/// What only a buffer has.
#[derive(Debug)]
pub(super) struct Buffer {
    pub len: Expression,
    pub role: Role,
    pub sorted: bool,
    pub null: Option<Expression>,
    pub offset: Option<Expression>,
    pub tolerance: Option<Tolerance>,
}

#[derive(Debug)]
pub(super) enum Tolerance {
    /// A part that is left out keeps its type's default.
    Within {
        rel: Option<Expression>,
        abs: Option<Expression>,
    },
    Ulps(Expression),
}

#[derive(Debug)]
pub(super) struct Launch {
    pub line: Line,
    /// `None` for the source's only kernel.
    pub kernel: Option<Located<String>>,
    pub grid: Vec<Expression>,
    /// `None` for the kernel's `.reqntid`.
    pub block: Option<Vec<Expression>>,
    pub shared: Option<Expression>,
    pub when: Option<Expression>,
    pub cooperative: bool,
    pub arguments: Vec<Member>,
}

impl Launch {
    /// The kernel's name, or the pattern that stands for the only one.
    pub fn kernel(&self) -> &str {
        self.kernel.as_ref().map_or("*", |kernel| &kernel.value)
    }
}

/// An argument of a launch, or a member of a struct that is one.
#[derive(Debug)]
pub(super) enum Member {
    /// The address of a buffer, plus a number of elements.
    Pointer(Slot, Option<Expression>),
    /// A declared scalar.
    Scalar(Slot, Scalar),
    /// A number of a stated type.
    Typed(Expression, Scalar),
    /// A number that takes its type from the parameter.
    Untyped(Expression),
    Struct(Vec<Member>),
}
