//! Sparse vector clocks. They share structure, so that handing one along a chain of ten thousand
//! blocks costs a few nodes a block rather than a copy.

use std::sync::Arc;

/// A count of slices; see [`super::Timeline`].
pub type Time = u32;

/// Maps keys to times, as a persistent big-endian Patricia tree. A missing key has time 0.
#[derive(Clone, Default)]
pub struct Clock(Option<Arc<Node>>);

enum Node {
    Leaf {
        key: u64,
        time: Time,
    },
    /// All keys below agree with `prefix` above `bit`, and that bit picks the child.
    Branch {
        prefix: u64,
        bit: u64,
        children: [Arc<Node>; 2],
    },
}

impl Node {
    /// A leaf branches on no bit, so it is the narrowest.
    fn prefix_and_bit(&self) -> (u64, u64) {
        match *self {
            Self::Leaf { key, .. } => (key, 0),
            Self::Branch { prefix, bit, .. } => (prefix, bit),
        }
    }
}

fn above(key: u64, bit: u64) -> u64 {
    key & !(bit | bit.wrapping_sub(1))
}

impl Clock {
    pub fn is_empty(&self) -> bool {
        self.0.is_none()
    }

    /// Whether the two share all their nodes. Equal clocks need not.
    pub fn is(&self, other: &Self) -> bool {
        self.0.as_ref().map(Arc::as_ptr) == other.0.as_ref().map(Arc::as_ptr)
    }

    pub fn get(&self, wanted: u64) -> Time {
        let Some(mut node) = self.0.as_deref() else { return 0 };
        loop {
            match node {
                Node::Leaf { key, time } => return if *key == wanted { *time } else { 0 },
                Node::Branch { bit, children, .. } => {
                    node = &children[usize::from(wanted & bit != 0)]
                }
            }
        }
    }

    pub fn raise(&mut self, key: u64, time: Time) {
        if self.get(key) < time {
            self.join(&Self(Some(Arc::new(Node::Leaf { key, time }))));
        }
    }

    /// Takes the later time for each key.
    pub fn join(&mut self, other: &Self) {
        if let Some(theirs) = other.0.as_ref().filter(|_| !self.is(other)) {
            self.0 =
                Some(self.0.as_ref().map_or_else(|| Arc::clone(theirs), |ours| join(theirs, ours)));
        }
    }
}

/// Returns one of its arguments where it can, and `a` if they are equal, so that later joins find
/// them identical.
fn join(a: &Arc<Node>, b: &Arc<Node>) -> Arc<Node> {
    if Arc::ptr_eq(a, b) {
        return Arc::clone(a);
    }
    let is_swapped = a.prefix_and_bit().1 < b.prefix_and_bit().1;
    let (a, b) = if is_swapped { (b, a) } else { (a, b) };
    let join_b = |child| if is_swapped { join(b, child) } else { join(child, b) };
    let ((a_prefix, _), (b_prefix, b_bit)) = (a.prefix_and_bit(), b.prefix_and_bit());
    match (&**a, &**b) {
        (Node::Leaf { time, .. }, Node::Leaf { time: other, .. }) if a_prefix == b_prefix => {
            Arc::clone(if time >= other { a } else { b })
        }
        (&Node::Branch { prefix, bit, ref children }, theirs) if above(b_prefix, bit) == prefix => {
            let joined = match theirs {
                Node::Branch { children: theirs, .. } if b_bit == bit => {
                    [0, 1].map(|side| join(&children[side], &theirs[side]))
                }
                _ if b_prefix & bit == 0 => [join_b(&children[0]), Arc::clone(&children[1])],
                _ => [Arc::clone(&children[0]), join_b(&children[1])],
            };
            let same = |node: &&Arc<Node>| matches!(&***node, Node::Branch { children, .. } if (0..2).all(|side| Arc::ptr_eq(&children[side], &joined[side])));
            [a, b]
                .into_iter()
                .find(same)
                .cloned()
                .unwrap_or_else(|| Arc::new(Node::Branch { prefix, bit, children: joined }))
        }
        _ => {
            let bit = 1 << (a_prefix ^ b_prefix).ilog2();
            let children = if a_prefix & bit == 0 { [a, b] } else { [b, a] }.map(Arc::clone);
            Arc::new(Node::Branch { prefix: above(a_prefix, bit), bit, children })
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn joins_agree_with_dense_vectors() {
        let mut rng = fastrand::Rng::with_seed(1);
        let mut clocks = vec![(Clock::default(), [0; 64]); 8];
        let key = |index: usize| (index as u64).pow(5);
        for _ in 0..5000 {
            let (other, other_times) = clocks[rng.usize(..8)].clone();
            let (clock, times) = &mut clocks[rng.usize(..8)];
            let (index, time) = (rng.usize(..64), rng.u32(..1000));
            match rng.u8(..10) {
                0 => (*clock, *times) = (Clock::default(), [0; 64]),
                1..4 => {
                    clock.join(&other);
                    *times = std::array::from_fn(|index| times[index].max(other_times[index]));
                }
                _ => {
                    clock.raise(key(index), time);
                    times[index] = times[index].max(time);
                }
            }
            assert_eq!(std::array::from_fn(|index| clock.get(key(index))), *times);
        }
    }
}
