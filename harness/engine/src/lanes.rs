//! Lane masks, and typed access to a warp's registers.

use warpcheck_isa::{Compute, Lanes, Mask, Registers, Row, Slot, WARP};

use crate::code::Class;

pub const ALL: Mask = Mask::MAX;

/// The lanes of a mask, lowest first.
#[inline(always)]
pub fn each(mut mask: Mask) -> impl Iterator<Item = usize> {
    std::iter::from_fn(move || {
        let lane = if mask == 0 { None } else { Some(first(mask)) };
        mask &= mask.wrapping_sub(1);
        lane
    })
}

/// The lanes of a mask from `start` up, and then those below it.
#[inline(always)]
pub fn each_from(mask: Mask, start: usize) -> impl Iterator<Item = usize> {
    each(mask.rotate_right(start as u32)).map(move |lane| (lane + start) % WARP)
}

/// The lowest lane of a mask that is not empty.
#[inline(always)]
pub fn first(mask: Mask) -> usize {
    mask.trailing_zeros() as usize % WARP
}

/// The highest lane of a mask that is not empty.
#[inline(always)]
pub fn last(mask: Mask) -> usize {
    (WARP - 1).wrapping_sub(mask.leading_zeros() as usize) % WARP
}

#[inline(always)]
pub fn has(mask: Mask, lane: usize) -> bool {
    mask & (1 << lane) != 0
}

/// The lanes of `mask` that pass `test`.
#[inline(always)]
pub fn filter(mask: Mask, mut test: impl FnMut(usize) -> bool) -> Mask {
    let mut kept = 0;
    for lane in each(mask) {
        kept |= Mask::from(test(lane)) << lane;
    }
    kept
}

/// Whether `value` is nonzero in any lane of `mask`. It looks at all lanes, so that it vectorizes.
#[inline(always)]
pub fn any(mask: Mask, value: impl Fn(usize) -> u32) -> bool {
    let mut bits = 0;
    for lane in 0..WARP {
        bits |= value(lane) & u32::from(has(mask, lane)).wrapping_neg();
    }
    bits != 0
}

/// The lanes that pass `test`. It looks at all lanes, so that it vectorizes.
#[inline(always)]
pub fn mask_of(test: impl Fn(usize) -> bool) -> Mask {
    let bits = map(|lane| Mask::from(test(lane)).wrapping_neg() & 1 << lane);
    let mut mask = 0;
    for bit in &bits {
        mask |= bit;
    }
    mask
}

/// A value for each lane. Unlike `array::from_fn`, it is always inlined into vector code.
#[inline(always)]
pub fn map<T: Copy + Default>(value: impl Fn(usize) -> T) -> Lanes<T> {
    let mut lanes = [T::default(); WARP];
    for (lane, slot) in lanes.iter_mut().enumerate() {
        *slot = value(lane);
    }
    lanes
}

/// The registers of one frame, with the launch's constants.
///
/// The decoder gives each op slots that lie within these and have the class that the op uses, and
/// never a constant as an output. That is what makes the methods below sound.
#[derive(Clone, Copy)]
pub struct RegisterFile(Registers);

impl RegisterFile {
    /// # Safety
    ///
    /// Both stay where they are, and are reached only through such files, while this is in use.
    /// It is used only with slots that were laid out for them.
    #[inline(always)]
    pub unsafe fn new(frame: &mut [Row], constants: &[Row]) -> Self {
        Self(Registers::new(frame.as_mut_ptr(), constants.as_ptr()))
    }

    #[inline(always)]
    pub fn compute(self, compute: Compute, slots: &[Slot], mask: Mask) {
        // SAFETY: see the type; and the function was decoded for this processor.
        unsafe { compute(self.0, slots, mask) }
    }

    #[inline(always)]
    pub fn predicate(self, slot: Slot) -> Mask {
        // SAFETY: see the type.
        unsafe { *self.0.at(slot) }
    }

    #[inline(always)]
    pub fn set_predicate(self, slot: Slot, mask: Mask, value: Mask) {
        // SAFETY: see the type.
        unsafe { *self.0.at(slot) = self.predicate(slot) & !mask | value & mask }
    }

    /// `T` is `u32` for a narrow register and `u64` for a wide one.
    #[inline(always)]
    pub fn get<T: Copy>(self, slot: Slot) -> Lanes<T> {
        // SAFETY: see the type.
        unsafe { *self.0.at(slot) }
    }

    #[inline(always)]
    pub fn lane<T: Copy>(self, slot: Slot, lane: usize) -> T {
        // SAFETY: see the type.
        unsafe { *self.0.at::<T>(slot).add(lane % WARP) }
    }

    #[inline(always)]
    pub fn set_lane<T: Copy>(self, slot: Slot, lane: usize, value: T) {
        // SAFETY: see the type.
        unsafe { *self.0.at::<T>(slot).add(lane % WARP) = value }
    }

    #[inline(always)]
    pub fn set<T: Copy + Default>(self, slot: Slot, mask: Mask, mut values: Lanes<T>) {
        if mask != ALL {
            let old = self.get::<T>(slot);
            values = map(|lane| {
                std::hint::select_unpredictable(has(mask, lane), values[lane], old[lane])
            });
        }
        // SAFETY: see the type.
        unsafe { *self.0.at(slot) = values }
    }

    /// One lane of a register of any class, zero-extended.
    #[inline(always)]
    pub fn value(self, class: Class, slot: Slot, lane: usize) -> u64 {
        match class {
            Class::Predicate => has(self.predicate(slot), lane).into(),
            Class::Narrow => self.lane::<u32>(slot, lane).into(),
            Class::Wide => self.lane(slot, lane),
        }
    }

    /// Gives the lanes of `mask` one value, truncated to the class.
    #[inline(always)]
    pub fn fill(self, class: Class, slot: Slot, mask: Mask, value: u64) {
        match class {
            Class::Predicate => self.set_predicate(slot, mask, (value as Mask & 1).wrapping_neg()),
            Class::Narrow => self.set(slot, mask, [value as u32; WARP]),
            Class::Wide => self.set(slot, mask, [value; WARP]),
        }
    }

    /// Copies the lanes of `mask` from a register of `source`.
    #[inline(always)]
    pub fn copy(self, class: Class, to: Slot, source: Self, from: Slot, mask: Mask) {
        match class {
            Class::Predicate => self.set_predicate(to, mask, source.predicate(from)),
            Class::Narrow => self.set(to, mask, source.get::<u32>(from)),
            Class::Wide => self.set(to, mask, source.get::<u64>(from)),
        }
    }
}
