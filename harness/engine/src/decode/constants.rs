//! The pool of values that all warps of a launch share: literals, parameters and addresses.

use rustc_hash::FxHashMap;
use warpcheck_isa::{Lanes, Row, Slot, WARP};

use crate::code::{Class, LaunchValue};

#[derive(Default)]
pub struct Constants {
    /// The pool, with zeros for the values that a launch fills in.
    pub rows: Vec<Row>,
    pub per_launch: Vec<(LaunchValue, Class, Slot)>,
    known: FxHashMap<(Key, Class), Slot>,
}

#[derive(PartialEq, Eq, Hash)]
enum Key {
    Literal(u64),
    Lanes(Box<Lanes<u32>>),
    Launch(LaunchValue),
}

impl Constants {
    /// The same value in every lane. For a predicate, `value` is the whole mask.
    pub fn literal(&mut self, class: Class, value: u64) -> Slot {
        self.intern(Key::Literal(value), class)
    }

    /// A narrow value that depends on the lane alone.
    pub fn by_lane(&mut self, value: impl Fn(u32) -> u32) -> Slot {
        let lanes = std::array::from_fn(|lane| value(lane as u32));
        self.intern(Key::Lanes(Box::new(lanes)), Class::Narrow)
    }

    pub fn per_launch(&mut self, class: Class, value: LaunchValue) -> Slot {
        self.intern(Key::Launch(value), class)
    }

    fn intern(&mut self, key: Key, class: Class) -> Slot {
        *self.known.entry((key, class)).or_insert_with_key(|(key, _)| {
            let slot = Slot::constant(self.rows.len() as u32);
            self.rows.resize(slot.row() + class.rows() as usize, Row::default());
            match key {
                Key::Literal(value) => Self::fill(&mut self.rows, class, slot, *value),
                Key::Lanes(lanes) => self.rows[slot.row()] = Row(**lanes),
                Key::Launch(value) => self.per_launch.push((*value, class, slot)),
            }
            slot
        })
    }

    /// Gives every lane of a constant in `rows` the same value.
    pub fn fill(rows: &mut [Row], class: Class, slot: Slot, value: u64) {
        let row = match class {
            Class::Wide => bytemuck::cast([value; WARP / 2]),
            _ => [value as u32; WARP],
        };
        rows[slot.row()..][..class.rows() as usize].fill(Row(row));
    }
}
