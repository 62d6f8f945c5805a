//! One allocation: its bytes, and what the checkers remember of them.

use std::sync::Arc;

use warpcheck_core::{BufferId, Bytes, Element, Role};

use super::Footprint;
use crate::check::race::Shadow;
use crate::check::written::Written;
use crate::lanes;

pub struct Object {
    pub name: Arc<str>,
    pub kind: ObjectKind,
    /// The address of its first byte: a shared address if it is shared, and else a generic one.
    pub base: u64,
    pub size: u64,
    /// Its size if offsets index its storage directly, and 0 if it is freed or folded.
    pub direct_size: u32,
    /// See [`super::folded`].
    pub is_folded: bool,
    /// Whether it is folded and has been written, so that a read may get another element's value.
    pub is_blurred: bool,
    pub storage: Storage,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum ObjectKind {
    Buffer {
        id: BufferId,
        role: Role,
        element: Element,
    },
    Variable,
    Constant,
    Parameter,
    /// The variable in which a Numba debug build reports a Python exception.
    ErrorCode,
    Heap,
    Freed,
    Shared,
    DynamicShared,
    /// Shared memory that only the toolkit's headers use. Their races are not the user's.
    Reserved,
    /// Stands in for the bytes of a bad access that is waived.
    Void,
}

impl ObjectKind {
    #[inline(always)]
    pub fn is_writable(self) -> bool {
        !matches!(
            self,
            Self::Buffer { role: Role::In, .. }
                | Self::Constant
                | Self::Parameter
                | Self::ErrorCode
        )
    }
}

impl Object {
    /// An object that counts as written, and is not checked for races. It is under 4 GiB.
    pub fn new(name: Arc<str>, kind: ObjectKind, base: u64, data: Data) -> Self {
        let size = data.bytes().len();
        let storage = Storage { data, written: Written::default(), shadow: None };
        Self {
            name,
            kind,
            base,
            size: size as u64,
            direct_size: size as u32,
            is_folded: false,
            is_blurred: false,
            storage,
        }
    }

    /// The size of an element, if it is declared.
    pub fn element_size(&self) -> Option<u64> {
        match self.kind {
            ObjectKind::Buffer { element, .. } => Some(element.size().max(1) as u64),
            _ => None,
        }
    }

    /// How reports name the element at `offset` of an access. PTX keeps no type for a variable, so
    /// its elements are taken to be as wide as the access only where lanes touch adjacent ones.
    pub fn spell(&self, offset: u32, access: &Footprint) -> String {
        let Footprint { width, mask, offsets, .. } = access;
        let is_next = |lane: usize| offsets[lane].abs_diff(offset) == *width;
        match self.element_size() {
            _ if self.is_folded => format!("`{}`", self.name),
            Some(size) => format!("`{}[{}]`", self.name, u64::from(offset) / size),
            None if offset == 0 && self.size == u64::from(*width) => format!("`{}`", self.name),
            None if offset == 0 || lanes::each(*mask).any(is_next) => {
                format!("`{}[{}]`", self.name, offset / width)
            }
            None => format!("{width}-byte element {} of `{}`", offset / width, self.name),
        }
    }
}

#[derive(Default)]
pub struct Storage {
    pub data: Data,
    pub written: Written,
    /// `None` where races cannot happen or are not checked.
    pub shadow: Option<Box<Shadow>>,
}

pub enum Data {
    /// Contents that the host holds too. The first store copies them.
    Lent(Arc<Bytes>),
    /// Contents that the host will be given.
    Owned(Bytes),
    Internal(Vec<u8>),
}

impl Default for Data {
    fn default() -> Self {
        Self::Internal(Vec::new())
    }
}

impl Data {
    #[inline(always)]
    pub fn bytes(&self) -> &[u8] {
        match self {
            Self::Lent(bytes) => bytes,
            Self::Owned(bytes) => bytes,
            Self::Internal(bytes) => bytes,
        }
    }

    #[inline(always)]
    pub fn bytes_mut(&mut self) -> &mut [u8] {
        match self {
            Self::Lent(_) => self.take_back(),
            Self::Owned(bytes) => bytes,
            Self::Internal(bytes) => bytes,
        }
    }

    #[cold]
    fn take_back(&mut self) -> &mut [u8] {
        *self = match std::mem::take(self) {
            Self::Lent(bytes) => Self::Owned(Arc::unwrap_or_clone(bytes)),
            owned => owned,
        };
        self.bytes_mut()
    }

    /// The first `size` bytes, for the host. All of them are lent without a copy.
    pub fn lend(&mut self, size: usize) -> Arc<Bytes> {
        if let Self::Owned(bytes) = self {
            *self = Self::Lent(Arc::new(std::mem::take(bytes)));
        }
        match self {
            Self::Lent(bytes) if bytes.len() == size => Arc::clone(bytes),
            _ => Arc::new(Bytes::from_elements(&self.bytes()[..size])),
        }
    }

    /// Makes this `size` bytes long, with any contents.
    #[inline]
    pub fn resize(&mut self, size: usize) {
        match self {
            Self::Internal(bytes) => bytes.resize(size, 0),
            _ => *self = Self::Internal(vec![0; size]),
        }
    }
}

impl Storage {
    /// Whether the race checker has run out of room for some access to it.
    pub fn has_lost_accesses(&self) -> bool {
        self.shadow.as_ref().is_some_and(|shadow| shadow.overflowed())
    }
}
