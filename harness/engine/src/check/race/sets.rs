//! Sets of accesses that fit in one shadow word.
//!
//! A word is 0, one stamp, or with its top bit set the head of a list, newest first. Most words
//! hold one stamp, so whole warps are checked with a few vector comparisons.

use warpcheck_isa::{Mask, WARP};

use super::clock::Time;
use super::timeline::{Stamp, Timeline, slice_and_lane, stamp};

const LIST: u32 = 1 << 31;

/// The lists of one object take no more than 768 MiB.
const MAX_NODES: usize = 1 << 26;

/// Stamps that are plainly ordered before a warp's accesses, as ranges that vector code can test.
#[derive(Clone, Copy)]
pub struct Settled {
    /// All below this are ordered before everyone who can reach the object.
    pub floor: Stamp,
    /// The start and length of stamps of the warp's block from before its last barrier.
    pub block: (Stamp, u32),
    /// From here on, stamps are the warp's own.
    pub warp: Stamp,
    /// How many of those come before its last `__syncwarp`.
    pub synced: u32,
    /// The running slice.
    pub slice: Time,
}

impl Settled {
    /// Whether a shadow word is plainly ordered before `lane`. A list never is.
    #[inline(always)]
    pub fn covers(&self, word: u32, lane: usize) -> bool {
        let in_warp = word.wrapping_sub(self.warp);
        let is_own =
            (in_warp < stamp(self.slice + 1, 0) - self.warp) & (word % WARP as u32 == lane as u32);
        (word < self.floor)
            | (word.wrapping_sub(self.block.0) < self.block.1)
            | (in_warp < self.synced)
            | is_own
    }

    /// Whether all lanes of `slice` are plainly ordered before the whole warp.
    #[inline(always)]
    fn covers_slice(&self, slice: Time) -> bool {
        self.covers(stamp(slice, 0), 1)
    }
}

#[derive(Clone, Copy)]
struct Node {
    slice: Time,
    lanes: Mask,
    /// A shadow word.
    next: u32,
}

/// The list nodes of one object.
#[derive(Default)]
pub struct Lists {
    nodes: Vec<Node>,
    /// The number of `nodes[0]`. Lower numbers are of lists that were dropped, and so are empty.
    base: u32,
    /// Nodes below this index may be in several lists, and must not change.
    frozen: usize,
    newest: Time,
    /// Whether an access has gone unrecorded for want of room.
    pub overflowed: bool,
}

impl Lists {
    pub fn is_list(word: u32) -> bool {
        word & LIST != 0
    }

    /// Drops all lists if all their accesses are below `floor`. Returns whether numbering has
    /// started over, in which case every word that holds a list must be cleared.
    #[inline(always)]
    pub fn expire(&mut self, floor: Stamp) -> bool {
        if self.nodes.is_empty() || stamp(self.newest, 0) >= floor {
            return false;
        }
        self.base = (self.base + self.nodes.len() as u32).min(LIST / 2) % (LIST / 2);
        self.nodes.clear();
        self.frozen = 0;
        self.base == 0
    }

    /// Call before words are copied.
    pub fn freeze(&mut self) {
        self.frozen = self.nodes.len();
    }

    #[inline(always)]
    fn index(&self, word: u32) -> Option<usize> {
        word.checked_sub(LIST + self.base).map(|index| index as usize)
    }

    /// The newest access of a set, unless it is below `floor`.
    #[inline(always)]
    fn head(&self, word: u32, floor: Stamp) -> Option<Node> {
        let (slice, lane) = slice_and_lane(word);
        let node = if Self::is_list(word) {
            self.nodes[self.index(word)?]
        } else {
            Node { slice, lanes: 1 << lane, next: 0 }
        };
        (stamp(node.slice, 0) >= floor).then_some(node)
    }

    /// The slices of a set from `floor` on, each with its lanes.
    #[inline(always)]
    pub fn accesses(&self, word: u32, floor: Stamp) -> impl Iterator<Item = (Time, Mask)> {
        std::iter::successors(self.head(word, floor), move |node| self.head(node.next, floor))
            .map(|node| (node.slice, node.lanes))
    }

    /// Adds an access to a set, and drops those that it makes redundant: whatever is ordered after
    /// the new one is ordered after them too.
    ///
    /// With a `timeline`, a set that will conflict with any later write anyway does not grow.
    #[inline(always)]
    pub fn insert(
        &mut self,
        word: &mut u32,
        settled: &Settled,
        lane: usize,
        timeline: Option<&Timeline>,
    ) {
        if settled.covers(*word, lane) {
            *word = stamp(settled.slice, lane);
        } else if let Some(index) = self
            .index(*word)
            .filter(|&index| index >= self.frozen && self.nodes[index].slice == settled.slice)
        {
            self.nodes[index].lanes |= 1 << lane;
        } else {
            *word = self.extended(*word, settled, lane, timeline);
        }
    }

    fn extended(
        &mut self,
        mut word: u32,
        settled: &Settled,
        lane: usize,
        timeline: Option<&Timeline>,
    ) -> u32 {
        let mut lanes = 1 << lane;
        loop {
            match self.head(word, settled.floor) {
                None if lanes == 1 << lane => return stamp(settled.slice, lane),
                None => break word = 0,
                Some(head) if head.slice == settled.slice => {
                    (lanes, word) = (lanes | head.lanes, head.next)
                }
                Some(head) if settled.covers_slice(head.slice) => word = head.next,
                Some(head)
                    if timeline.is_some_and(|timeline| timeline.is_sealed(head.slice))
                        && lanes == 1 << lane =>
                {
                    return word;
                }
                Some(_) => break,
            }
        }
        if self.nodes.len() == MAX_NODES {
            self.overflowed = true;
            return word;
        }
        self.newest = self.newest.max(settled.slice);
        self.nodes.push(Node { slice: settled.slice, lanes, next: word });
        LIST + self.base + self.nodes.len() as u32 - 1
    }
}
