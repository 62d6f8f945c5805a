//! Reuses large buffers. The allocator hands them back to the system, and faulting their pages in
//! again costs more than generating and comparing them.

use std::cell::RefCell;
use std::sync::Arc;

use warpcheck_core::Bytes;

/// The allocator keeps buffers below this size by itself.
const LEAST: usize = 32 << 10;
/// What one thread keeps at most.
const MOST: usize = 64 << 20;

thread_local! {
    /// Buffers with their capacities. One is free when nothing else refers to it.
    static POOL: RefCell<Vec<(usize, Arc<Bytes>)>> = const { RefCell::new(Vec::new()) };
}

/// A buffer of `len` bytes, all of which `write` must overwrite.
pub(crate) fn filled(len: usize, write: &mut dyn FnMut(&mut Bytes)) -> Arc<Bytes> {
    let pooled = (LEAST..=MOST / 2).contains(&len);
    let capacity = if pooled { len.next_power_of_two() } else { len };
    let reused = pooled.then(|| take(capacity)).flatten();
    let mut buffer = reused.unwrap_or_else(|| Arc::new(Bytes::zeroed(capacity)));
    let bytes = Arc::make_mut(&mut buffer);
    bytes.resize(len);
    write(bytes);
    if pooled {
        POOL.with_borrow_mut(|pool| {
            pool.push((capacity, Arc::clone(&buffer)));
            while pool.iter().map(|(capacity, _)| capacity).sum::<usize>() > MOST {
                pool.remove(0);
            }
        });
    }
    buffer
}

fn take(capacity: usize) -> Option<Arc<Bytes>> {
    POOL.with_borrow_mut(|pool| {
        let fits = |(held, buffer): &(usize, Arc<Bytes>)| {
            *held == capacity && Arc::strong_count(buffer) == 1
        };
        let at = pool.iter().rposition(fits)?;
        Some(pool.remove(at).1)
    })
}

pub(crate) fn zeroed(len: usize) -> Arc<Bytes> {
    filled(len, &mut |bytes| bytes.fill(0))
}

pub(crate) fn copied(source: &[u8]) -> Arc<Bytes> {
    filled(source.len(), &mut |bytes| bytes.copy_from_slice(source))
}
