//! Buffers that fit no memory, for a check of addresses alone.
//!
//! Such a buffer keeps only its first [`FOLD`] bytes, and every offset stands for its remainder by
//! that. A read is exact until the first write, since the contents repeat.

use super::Data;

/// The length at which offsets start again. It stays in the processor's cache.
pub const FOLD: u64 = 256 << 10;

/// A buffer may start at a skew, so the widest access can straddle the fold.
const SLACK: u64 = 32;

/// The storage of a buffer of `size` bytes that repeats `pattern`, if it should and can be folded.
pub fn storage(size: u64, pattern: &[u8]) -> Option<Data> {
    let kept = FOLD + SLACK;
    (size > kept && FOLD.is_multiple_of(pattern.len() as u64)).then(|| {
        let mut bytes = pattern.repeat(kept.div_ceil(pattern.len() as u64) as usize);
        bytes.truncate(kept as usize);
        Data::Internal(bytes)
    })
}

/// Where the byte at `offset` is kept.
#[inline(always)]
pub fn fold(offset: u64) -> u32 {
    (offset % FOLD) as u32
}
