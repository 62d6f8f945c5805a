//! Buffer contents that can be viewed as any element type.

use std::fmt;
use std::ops::{Deref, DerefMut};

use bytemuck::Pod;

/// Owned bytes, aligned to 16.
#[derive(Clone, Default, PartialEq, Eq)]
pub struct Bytes {
    words: Vec<u128>,
    len: usize,
}

impl Bytes {
    /// `len` zero bytes.
    pub fn zeroed(len: usize) -> Self {
        Self { words: vec![0; len.div_ceil(16)], len }
    }

    /// A copy of the bytes of `elements`.
    pub fn from_elements<T: Pod>(elements: &[T]) -> Self {
        let source: &[u8] = bytemuck::cast_slice(elements);
        let mut bytes = Self::zeroed(source.len());
        bytes.copy_from_slice(source);
        bytes
    }

    /// Changes the length. Bytes that it gains are zero, and memory that it loses is kept.
    pub fn resize(&mut self, len: usize) {
        self.words.resize(len.div_ceil(16), 0);
        self.len = len;
        bytemuck::cast_slice_mut::<_, u8>(&mut self.words)[len..].fill(0);
    }

    /// The bytes as elements. Panics unless they are a whole number of them.
    pub fn elements<T: Pod>(&self) -> &[T] {
        bytemuck::cast_slice(self)
    }

    /// The bytes as elements to change. Panics unless they are a whole number of them.
    pub fn elements_mut<T: Pod>(&mut self) -> &mut [T] {
        bytemuck::cast_slice_mut(self)
    }
}

impl Deref for Bytes {
    type Target = [u8];

    #[inline]
    fn deref(&self) -> &[u8] {
        &bytemuck::cast_slice(&self.words)[..self.len]
    }
}

impl DerefMut for Bytes {
    #[inline]
    fn deref_mut(&mut self) -> &mut [u8] {
        &mut bytemuck::cast_slice_mut(&mut self.words)[..self.len]
    }
}

impl fmt::Debug for Bytes {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Bytes({})", self.len)
    }
}
