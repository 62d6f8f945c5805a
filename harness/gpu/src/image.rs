//! Where a buffer lies in its slot, and the poison around and in it.
//!
//! A buffer's image is a canary, its contents, and another canary. One end of the image touches
//! an unmapped page.

use std::ops::Range;

use warpcheck_core::{Buffer, Bytes, Contents};

use crate::protocol::{PAGE, Place};

/// What `cudaMalloc` aligns to, and the length of the canary on the side without a guard page.
const ALIGNMENT: u64 = 256;

/// One of several ways to lay out and poison a plan's buffers.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) struct Variant(pub u8);

impl Variant {
    /// The guard page follows the buffer, and the poison is a NaN.
    pub const FIRST: Self = Self(0);
    /// The guard page comes before the buffer, and the poison is finite.
    pub const MIRRORED: Self = Self(1);
}

/// The word that fills canaries and uninitialized buffers, counted from the buffer's start.
///
/// It differs between buffers, so that copying one's canary over another's shows.
#[derive(Clone, Copy)]
pub(crate) struct Poison([u8; 4]);

impl Poison {
    fn new(variant: Variant, index: usize, element_size: usize) -> Self {
        let own = 0x81 + (index % 113) as u8;
        Self(match variant {
            // A NaN at every width. As an f64 it signals, so that arithmetic on it changes it.
            Variant::FIRST if element_size > 1 => [own, 0x7f, 0xf4, 0x7f],
            Variant::FIRST => [own; 4],
            Variant(number) => [0x11 * number + (index % 47) as u8; 4],
        })
    }

    /// The bytes from `position` in the buffer on, which may be before its start.
    pub fn from(self, position: u64) -> [u8; 4] {
        u32::from_le_bytes(self.0).rotate_right(8 * (position % 4) as u32).to_le_bytes()
    }

    /// The index of the first of `bytes` that is not the poison at `position` and on.
    pub fn first_change(self, position: u64, bytes: &[u8]) -> Option<usize> {
        let word = self.from(position);
        let intact = 4 * bytes.as_chunks().0.iter().take_while(|&&chunk| chunk == word).count();
        (intact..bytes.len()).find(|&at| bytes[at] != word[at % 4])
    }
}

/// What goes into a buffer.
#[derive(Clone, Copy)]
pub(crate) enum Source<'a> {
    Poison,
    /// These bytes, over and over if they are fewer than the buffer's.
    Bytes(&'a [u8]),
}

impl<'a> From<&'a Contents> for Source<'a> {
    fn from(contents: &'a Contents) -> Self {
        match contents {
            Contents::Bytes(bytes) | Contents::Repeated(bytes) if !bytes.is_empty() => {
                Self::Bytes(bytes)
            }
            _ => Self::Poison,
        }
    }
}

#[derive(Clone, Copy)]
pub(crate) struct Image {
    pub place: Place,
    /// Where the image starts in its place.
    pub offset: u64,
    before: u64,
    pub size: u64,
    after: u64,
    pub poison: Poison,
}

impl Image {
    /// The image of a plan's `index`th buffer. A module's variable has no room for canaries.
    pub fn new(buffer: &Buffer, index: usize, place: Place, variant: Variant) -> Self {
        let poison = Poison::new(variant, index, buffer.element.size());
        let mut image = Self { poison, ..Self::bare(place, buffer.size()) };
        if let Place::Slot(_) = place {
            image.before = buffer.offset % ALIGNMENT;
            image.after = image.len().next_multiple_of(ALIGNMENT) - image.len();
            if variant == Variant::MIRRORED {
                image.after += ALIGNMENT;
            } else {
                image.before += ALIGNMENT;
                image.offset = image.mapped() - image.len();
            }
        }
        image
    }

    pub fn bare(place: Place, size: u64) -> Self {
        Self { place, offset: 0, before: 0, size, after: 0, poison: Poison([0; 4]) }
    }

    /// The contents alone.
    pub fn without_canaries(self) -> Self {
        Self { offset: self.start(), before: 0, after: 0, ..self }
    }

    /// Where the contents start in the place.
    pub fn start(&self) -> u64 {
        self.offset + self.before
    }

    pub fn len(&self) -> u64 {
        self.before + self.size + self.after
    }

    pub fn has_canaries(&self) -> bool {
        self.len() > self.size
    }

    /// How much of its slot must be mapped.
    pub fn mapped(&self) -> u64 {
        self.len().next_multiple_of(PAGE)
    }

    /// Writes the part of the image from `from` on.
    pub fn fill(&self, source: Source, from: u64, part: &mut [u8]) {
        let (contents, position) = self.contents_within(from, part.len());
        let poison = self.poison.from(from.wrapping_sub(self.before));
        let Source::Bytes(bytes) = source else { return repeat(&poison, 0, part) };
        repeat(&poison, 0, &mut part[..contents.start]);
        repeat(&poison, contents.end, &mut part[contents.end..]);
        repeat(bytes, position, &mut part[contents]);
    }

    /// Which of `len` bytes from `from` are contents, and the position in them of the first.
    fn contents_within(&self, from: u64, len: usize) -> (Range<usize>, usize) {
        let clamp = |at: u64| at.saturating_sub(from).min(len as u64) as usize;
        let position = from.saturating_sub(self.before).min(self.size) as usize;
        (clamp(self.before)..clamp(self.before + self.size), position)
    }
}

/// Fills `part` with `pattern` repeated without end, from `position` on.
pub(crate) fn repeat(pattern: &[u8], position: usize, part: &mut [u8]) {
    let (tail, head) = pattern.split_at(position % pattern.len());
    let mut filled = 0;
    for piece in [head, tail] {
        let len = piece.len().min(part.len() - filled);
        part[filled..filled + len].copy_from_slice(&piece[..len]);
        filled += len;
    }
    while filled < part.len() {
        let len = filled.min(part.len() - filled);
        part.copy_within(..len, filled);
        filled += len;
    }
}

/// An image as it came back from the device.
pub(crate) struct Download {
    pub image: Image,
    pub contents: Bytes,
    /// The position, relative to the contents, of the first canary byte that changed.
    pub trespass: Option<i64>,
}

impl Download {
    pub fn new(image: Image) -> Self {
        Self { image, contents: Bytes::default(), trespass: None }
    }

    /// Takes in the part of the image from `from` on. Parts come in order.
    pub fn absorb(&mut self, from: u64, part: &[u8]) {
        if from == 0 {
            self.contents = Bytes::zeroed(self.image.size as usize);
        }
        let (contents, position) = self.image.contents_within(from, part.len());
        self.contents[position..][..contents.len()].copy_from_slice(&part[contents.clone()]);
        for canary in [0..contents.start, contents.end..part.len()] {
            let position = (from + canary.start as u64).wrapping_sub(self.image.before);
            let change = self.image.poison.first_change(position, &part[canary]);
            self.trespass = self.trespass.or(change.map(|at| position as i64 + at as i64));
        }
    }
}
