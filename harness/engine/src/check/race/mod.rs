//! Data races in shared and global memory, exact to the byte, within and between warps and blocks.
//!
//! Model: happens-before.
//!
//! 1. Launches order everything. Barriers, `__syncwarp` and matrix instructions order their
//!    participants, exited threads included. Shuffles and votes order nothing.
//! 2. Two strong accesses (atomics, and volatile ones in global memory) do not race if each one's
//!    scope covers the other thread. Volatile accesses to shared memory are plain.
//! 3. A release is a fence and then a strong write, and lasts through later read-modify-writes. An
//!    acquire is a strong read and then a fence. A barrier may stand between the two halves.
//! 4. An atomic whose result is used orders the earlier atomics on its location before what follows.
//! 5. Plain stores of one value do not race, and nor does the first guess of a swap loop.
//! 6. An asynchronous copy writes from its issue until its wait.
//! 7. Nothing orders a load through the read-only cache after a write of the same launch.
//!
//! Blind spots:
//!
//! - A race that this run's order of atomics happens to order, as when a lock is taken in the lucky
//!   order. Other inputs run on other schedules.
//! - A block-scope atomic against another block's, if a device-scope one of its own came between.
//! - An atomic that 32 later warps' atomics on its location hide, all of them ordered.
//! - `wgmma`, which counts as done when it is issued.

mod clock;
mod order;
mod queue;
mod report;
mod sets;
mod shadow;
mod timeline;
mod uses;

pub use order::{BlockOrder, Knowledge, Mailboxes};
pub use report::Race;
pub use shadow::{Shadow, Viewpoint};
pub use timeline::{Timeline, WarpId};
pub use uses::Use;

use crate::code::{Ordering, Scope};
use crate::memory::Place;

/// The scope of an access, or `None` if it is plain.
#[inline(always)]
pub fn scope_of(ordering: Ordering, place: Place) -> Option<Scope> {
    match (ordering, place) {
        (Ordering::Plain | Ordering::Cached, _)
        | (_, Place::Local(_))
        | (Ordering::Volatile, Place::Shared(_)) => None,
        // Only one block can reach shared memory, so every scope covers all that matter.
        (Ordering::Volatile, _) | (_, Place::Shared(_)) => Some(Scope::Device),
        (Ordering::Strong { scope, .. }, Place::Global(_)) => Some(scope),
    }
}
