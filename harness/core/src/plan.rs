//! A plan: the buffers and launches that one input of a case asks for.

use std::fmt;
use std::sync::Arc;

use serde::{Deserialize, Serialize};

use crate::{Bytes, Kind};

/// The recorded trace of a case. It names no build, so one plan runs on all of them.
#[derive(Clone, Debug, PartialEq)]
pub struct Plan {
    /// Indexed by [`BufferId`].
    pub buffers: Vec<Buffer>,
    /// What the host does, in order.
    pub steps: Vec<Step>,
    /// The stack limit of each thread, in bytes.
    pub stack: u32,
    /// Findings that are intended. They do not stop the run.
    pub waivers: Vec<Waiver>,
}

impl Plan {
    /// The driver's default stack limit, in bytes.
    pub const DEFAULT_STACK: u32 = 1024;

    /// The launches, in order.
    pub fn launches(&self) -> impl Iterator<Item = &Launch> {
        self.steps.iter().filter_map(|step| match step {
            Step::Launch(launch) => Some(launch),
            _ => None,
        })
    }
}

impl Default for Plan {
    fn default() -> Self {
        Self {
            buffers: Vec::new(),
            steps: Vec::new(),
            stack: Self::DEFAULT_STACK,
            waivers: Vec::new(),
        }
    }
}

/// An index into [`Plan::buffers`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct BufferId(pub usize);

/// One allocation in device memory.
#[derive(Clone, Debug, PartialEq)]
pub struct Buffer {
    /// The user's name for it.
    pub name: Arc<str>,
    /// What it holds.
    pub element: Element,
    /// How many elements it holds.
    pub len: u64,
    /// What kernels may and must do with it.
    pub role: Role,
    /// What it holds before the first step.
    pub contents: Contents,
    /// How many bytes past a multiple of 256 it starts. The bytes before it are out of bounds.
    pub offset: u64,
    /// The PTX name of the `__constant__` or `__device__` variable whose start this buffer is.
    pub symbol: Option<Arc<str>>,
}

impl Buffer {
    /// Size in bytes.
    pub fn size(&self) -> u64 {
        self.len.saturating_mul(self.element.size() as u64)
    }
}

/// The type of a buffer's elements.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Element {
    /// A number.
    Scalar(Scalar),
    /// A struct of this many bytes. It counts as written once any of its bytes is.
    Struct(usize),
}

impl Element {
    /// Size in bytes.
    pub fn size(self) -> usize {
        match self {
            Self::Scalar(scalar) => scalar.size(),
            Self::Struct(size) => size,
        }
    }
}

/// A type of number that buffers and arguments hold.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
#[allow(missing_docs)]
#[rustfmt::skip]
pub enum Scalar {
    Bool,
    I8, I16, I32, I64,
    U8, U16, U32, U64,
    F16, Bf16, F32, F64,
}

impl Scalar {
    /// Size in bytes.
    pub fn size(self) -> usize {
        match self {
            Self::Bool | Self::I8 | Self::U8 => 1,
            Self::I16 | Self::U16 | Self::F16 | Self::Bf16 => 2,
            Self::I32 | Self::U32 | Self::F32 => 4,
            Self::I64 | Self::U64 | Self::F64 => 8,
        }
    }

    /// Whether this is a floating-point type.
    pub fn is_float(self) -> bool {
        matches!(self, Self::F16 | Self::Bf16 | Self::F32 | Self::F64)
    }
}

/// What kernels may and must do with a buffer.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Role {
    /// No kernel may store to it.
    In,
    /// It must be fully written by the end of the plan.
    Out,
    /// It has contents, and its final contents are a result.
    InOut,
    /// Its final contents are no result.
    Scratch,
}

/// What a buffer holds at first.
#[derive(Clone, Debug, PartialEq)]
pub enum Contents {
    /// Nothing that a kernel may rely on.
    Uninitialized,
    /// Exactly [`Buffer::size`] bytes.
    Bytes(Arc<Bytes>),
    /// These bytes over and over. With [`Request::sampled`](crate::Request), they take no memory.
    Repeated(Arc<Bytes>),
}

/// One thing that the host does.
#[derive(Clone, Debug, PartialEq)]
pub enum Step {
    /// Runs a kernel to its end.
    Launch(Launch),
    /// Replaces all of a buffer's contents, whatever its role.
    Write(BufferId, Arc<Bytes>),
    /// Copies a buffer to the host, which makes its contents at this point a result.
    Read(BufferId),
}

/// One kernel launch.
#[derive(Clone, Debug, PartialEq)]
pub struct Launch {
    /// The entry's name as the PTX spells it.
    pub kernel: Arc<str>,
    /// Blocks in the grid.
    pub grid: Dim3,
    /// Threads in a block.
    pub block: Dim3,
    /// Dynamic shared memory, in bytes.
    pub shared: u64,
    /// Whether all blocks must be resident at once, for grid synchronization.
    pub cooperative: bool,
    /// One for each parameter of the kernel.
    pub arguments: Vec<Argument>,
}

/// Extents or coordinates along x, y and z. Wide enough to hold a size that is too large.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Dim3(pub [u64; 3]);

impl Dim3 {
    /// The product of the extents.
    pub fn count(self) -> u64 {
        self.0.into_iter().fold(1, u64::saturating_mul)
    }

    /// The coordinates of the `index`th point within these extents, x varying fastest.
    pub fn coordinates(self, index: u64) -> Self {
        let [x, y, _] = self.0;
        Self([index % x, index / x % y, index / x / y])
    }
}

impl fmt::Display for Dim3 {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let [x, y, z] = self.0;
        write!(f, "({x},{y},{z})")
    }
}

/// The value of one kernel parameter: a scalar, a pointer, or a struct that holds both.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Argument {
    /// Its bytes, with zeros where the pointers go.
    pub bytes: Vec<u8>,
    /// The addresses that the back end fills in.
    pub pointers: Vec<Pointer>,
}

/// A device address within an argument.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Pointer {
    /// Where in the argument its eight bytes go.
    pub at: usize,
    /// What it points into.
    pub buffer: BufferId,
    /// How many bytes into the buffer it points.
    pub offset: u64,
}

/// A finding that the user intends.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Waiver {
    /// The kind that is waived.
    pub kind: Kind,
    /// The buffer or variable on which it is waived, or `None` for all.
    pub object: Option<String>,
    /// Why it is intended.
    pub reason: String,
}

impl Waiver {
    /// Whether this waives a finding of `kind` about `object`.
    pub fn covers(&self, kind: Kind, object: Option<&str>) -> bool {
        self.kind == kind && (self.object.is_none() || self.object.as_deref() == object)
    }
}
