//! The bytes that one instruction of a warp touches in one object, and moving data through them.

use std::ops::Range;

use warpcheck_isa::{Lanes, Mask, Slot};

use crate::lanes::{self, ALL, RegisterFile};

/// Where an object's bytes are kept.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Place {
    Global(u32),
    Shared(u32),
    /// A frame of the running warp. It holds the bytes of each lane in turn.
    Local(u32),
}

/// It is filled in place and passed by reference: copying one that was just written stalls the
/// processor for longer than the access takes.
#[derive(Clone, Copy)]
#[repr(C, align(64))]
pub struct Footprint {
    /// Where each lane's bytes start. Those of lanes outside the mask mean nothing.
    pub offsets: Lanes<u32>,
    /// The offset of the lowest lane.
    pub start: u32,
    /// Never empty.
    pub mask: Mask,
    /// Bytes for each lane: a power of two, to which its address is aligned.
    pub width: u32,
    /// Whether the lanes are neighbours, and touch neighbouring bytes in order.
    pub dense: bool,
    pub place: Place,
}

impl Footprint {
    /// One to be filled.
    #[inline(always)]
    pub fn blank(width: u32) -> Self {
        Self {
            offsets: Lanes::default(),
            start: 0,
            mask: 1,
            width,
            dense: false,
            place: Place::Global(0),
        }
    }

    /// `start` is the offset of the lowest lane of `mask`.
    #[inline(always)]
    pub fn fill(&mut self, place: Place, offsets: Lanes<u32>, start: u32, mask: Mask) {
        let (first, shift) = (lanes::first(mask), self.width.trailing_zeros());
        let origin = start.wrapping_sub((first as u32) << shift);
        self.dense = (mask >> first).wrapping_add(1) & (mask >> first) == 0
            && !lanes::any(mask, |lane| {
                offsets[lane] ^ origin.wrapping_add((lane as u32) << shift)
            });
        (self.offsets, self.start, self.mask, self.place) = (offsets, start, mask, place);
    }

    /// Whether each lane is aligned, and lies within `size` bytes at an address that ends in `base`.
    #[inline(always)]
    pub fn fits(&self, base: u32, size: u32) -> bool {
        let Some(limit) = size.checked_sub(self.width) else { return false };
        let wrong =
            |offset: u32| u32::from(offset > limit) | offset.wrapping_add(base) & (self.width - 1);
        if self.dense {
            return wrong(self.start) == 0
                && self.mask.count_ones() * self.width <= size - self.start;
        }
        !lanes::any(self.mask, |lane| wrong(self.offsets[lane]))
    }

    /// The same access by only some of the lanes.
    #[inline(always)]
    pub fn narrowed(&self, mask: Mask) -> Self {
        Self {
            mask,
            start: self.offsets[lanes::first(mask)],
            dense: self.dense && mask == self.mask,
            ..*self
        }
    }

    #[inline(always)]
    pub fn bytes(&self, lane: usize) -> Range<usize> {
        self.offsets[lane] as usize..(self.offsets[lane] + self.width) as usize
    }

    /// From the first byte touched to the last.
    #[inline(always)]
    pub fn span(&self) -> Range<u32> {
        span_of(
            if self.dense { None } else { Some(&self.offsets) },
            self.start,
            self.mask,
            self.width,
        )
    }

    /// The offsets, with that of the lowest lane in the lanes outside the mask.
    #[inline(always)]
    pub fn safe_offsets(&self) -> Lanes<u32> {
        padded(&self.offsets, self.start, self.mask)
    }

    /// Loads an element of `size` bytes into each of `slots`, zero-extended.
    ///
    /// # Safety
    ///
    /// The footprint lies within `data`, and `size` times the number of slots is its width.
    #[inline(always)]
    pub unsafe fn gather(&self, data: &[u8], size: u32, registers: RegisterFile, slots: &[Slot]) {
        for (index, &slot) in slots.iter().enumerate() {
            // SAFETY: as the caller promises.
            unsafe {
                let from = data.as_ptr().add(index * size as usize);
                match size {
                    4 => self.gather_as::<u32, u32>(from, registers, slot),
                    8 => self.gather_as::<u64, u64>(from, registers, slot),
                    2 => self.gather_as::<u16, u32>(from, registers, slot),
                    _ => self.gather_as::<u8, u32>(from, registers, slot),
                }
            }
        }
    }

    #[inline(always)]
    unsafe fn gather_as<T: Copy, R: Copy + Default + From<T>>(
        &self,
        from: *const u8,
        registers: RegisterFile,
        slot: Slot,
    ) {
        let element = |offset: u32| {
            // SAFETY: it is called with offsets of lanes of the mask alone, which are in bounds.
            R::from(unsafe { from.add(offset as usize).cast::<T>().read_unaligned() })
        };
        if self.mask == ALL && self.dense && self.width as usize == size_of::<T>() {
            // SAFETY: the lanes are in bounds and follow each other.
            let row = unsafe { from.add(self.start as usize).cast::<Lanes<T>>().read_unaligned() };
            registers.set(slot, ALL, lanes::map(|lane| R::from(row[lane])));
        } else if self.mask.count_ones() <= 8 {
            for lane in lanes::each(self.mask) {
                registers.set_lane(slot, lane, element(self.offsets[lane]));
            }
        } else {
            let offsets = self.safe_offsets();
            registers.set(slot, self.mask, lanes::map(|lane| element(offsets[lane])));
        }
    }

    /// Stores the low `size` bytes of each of `slots`. Where lanes collide, the highest wins.
    ///
    /// # Safety
    ///
    /// As for [`Self::gather`].
    #[inline(always)]
    pub unsafe fn scatter(
        &self,
        data: &mut [u8],
        size: u32,
        registers: RegisterFile,
        slots: &[Slot],
    ) {
        for (index, &slot) in slots.iter().enumerate() {
            // SAFETY: as the caller promises.
            unsafe {
                let to = data.as_mut_ptr().add(index * size as usize);
                match size {
                    4 => self.scatter_as(to, registers.get::<u32>(slot), |value| value),
                    8 => self.scatter_as(to, registers.get::<u64>(slot), |value| value),
                    2 => self.scatter_as(to, registers.get::<u32>(slot), |value| value as u16),
                    _ => self.scatter_as(to, registers.get::<u32>(slot), |value| value as u8),
                }
            }
        }
    }

    #[inline(always)]
    unsafe fn scatter_as<T: Copy + Default, R: Copy>(
        &self,
        to: *mut u8,
        values: Lanes<R>,
        narrow: impl Fn(R) -> T,
    ) {
        if self.mask == ALL && self.dense && self.width as usize == size_of::<T>() {
            let row = lanes::map(|lane| narrow(values[lane]));
            // SAFETY: the lanes are in bounds and follow each other.
            return unsafe { to.add(self.start as usize).cast::<Lanes<T>>().write_unaligned(row) };
        }
        for lane in lanes::each(self.mask) {
            // SAFETY: lanes of the mask are in bounds.
            unsafe {
                to.add(self.offsets[lane] as usize)
                    .cast::<T>()
                    .write_unaligned(narrow(values[lane]))
            };
        }
    }
}

#[inline(always)]
fn padded(offsets: &Lanes<u32>, start: u32, mask: Mask) -> Lanes<u32> {
    lanes::map(|lane| std::hint::select_unpredictable(lanes::has(mask, lane), offsets[lane], start))
}

/// From the first byte to the last of an access that is dense, or else has these `offsets`.
#[inline(always)]
pub fn span_of(offsets: Option<&Lanes<u32>>, start: u32, mask: Mask, width: u32) -> Range<u32> {
    let Some(offsets) = offsets else { return start..start + mask.count_ones() * width };
    let (mut low, mut high) = (start, start);
    for offset in &padded(offsets, start, mask) {
        (low, high) = (low.min(*offset), high.max(*offset));
    }
    low..high + width
}

/// Up to eight bytes as a number.
#[inline(always)]
pub fn read_integer(bytes: &[u8]) -> u64 {
    match *bytes {
        [a, b, c, d] => u32::from_le_bytes([a, b, c, d]).into(),
        _ => bytes.iter().rev().fold(0, |value, &byte| value << 8 | u64::from(byte)),
    }
}

/// The reverse of [`read_integer`].
#[inline(always)]
pub fn write_integer(bytes: &mut [u8], value: u64) {
    match bytes.len() {
        4 => bytes.copy_from_slice(&(value as u32).to_le_bytes()),
        size => bytes.copy_from_slice(&value.to_le_bytes()[..size]),
    }
}
