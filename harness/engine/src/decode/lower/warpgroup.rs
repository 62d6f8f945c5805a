//! `wgmma`: each warp loads its 16 rows of A and all of B from shared memory, as `ldmatrix` would,
//! and multiplies them eight columns at a time.
//!
//! Blind spot: this happens when the instruction is issued, and on a GPU at any time until
//! `wgmma.wait_group`. Touching its operands or results before that wait is not reported.

use warpcheck_isa::{Element, Lanes, Mask, MatrixShape, Registers, Slot};
use warpcheck_ptx::{Operand, Space, Type};

use super::matrix::WORDS;
use super::{Lowerer, Modifiers};
use crate::code::{Access, Action, Base, Class, Ordering};
use crate::lanes;

/// The lines of a tile, each 16 bytes long.
const LINES: u32 = 8;

/// `address <- descriptor, the address that it starts at, the index of a tile along m or n`
///
/// Lanes 16 and up take the second of the two tiles along k. The layouts are those of "Shared
/// Memory Matrix Layout" in the PTX ISA.
unsafe fn line_addresses<const TRANSPOSED: bool>(registers: Registers, slots: &[Slot], _: Mask) {
    // SAFETY: the descriptor is wide and the rest are narrow, as the caller promises.
    let (descriptor, start, tiles) = unsafe {
        (
            *registers.at::<u64>(slots[1]),
            *registers.at::<u32>(slots[2]),
            *registers.at::<Lanes<u32>>(slots[3]),
        )
    };
    let bytes = |at: u32| ((descriptor >> at) as u32 & 0x3fff) << 4;
    let (leading, stride, phase) = (bytes(16), bytes(32), (descriptor >> 49) as u32 & 7);
    // How many tiles lie side by side, with their lines interleaved and swizzled: 1, 8, 4 or 2.
    let side_bits = (4 - (descriptor >> 62) as u32) % 4;
    let side = 1 << side_bits;
    let addresses = lanes::map(|lane| {
        let (tile, line, depth) = (tiles[lane], lane as u32 % LINES, lane as u32 / 16);
        let offset = match (side, TRANSPOSED) {
            (1, _) => tile * stride + depth * leading,
            (_, false) => tile * stride + depth * 16,
            (_, true) => (tile & (side - 1)) * 16 + (tile >> side_bits) * leading + depth * stride,
        };
        let address = start.wrapping_add(offset + line * side * 16);
        address ^ ((address >> 7).wrapping_sub(phase) & (side - 1)) << 4
    });
    // SAFETY: as above.
    unsafe { *registers.at(slots[0]) = addresses };
}

/// A matrix in shared memory.
#[derive(Clone, Copy)]
struct Described {
    descriptor: Slot,
    start: Slot,
    transposed: bool,
}

/// The immediate operands that follow the predicate.
struct Options {
    negate: bool,
    transpose_a: bool,
    transpose_b: bool,
}

impl Options {
    fn new(operands: &[Operand]) -> Option<Self> {
        let value = |operand: &Operand| {
            if let Operand::Integer(value) = operand { Some(*value) } else { None }
        };
        let (negate, transpose_a, transpose_b) =
            match operands.iter().map(value).collect::<Option<Vec<_>>>()?[..] {
                [] => (false, 0, 0),
                [scale_a, scale_b] => (scale_a != scale_b, 0, 0),
                [scale_a, scale_b, b] => (scale_a != scale_b, 0, b),
                [scale_a, scale_b, a, b] => (scale_a != scale_b, a, b),
                _ => return None,
            };
        Some(Self { negate, transpose_a: transpose_a != 0, transpose_b: transpose_b != 0 })
    }
}

impl<'m> Lowerer<'_, 'm> {
    pub(super) fn wgmma(
        &mut self,
        mut modifiers: Modifiers<'m>,
        operands: &[Operand],
    ) -> Option<()> {
        let kind = modifiers.one_of(&["mma_async", "fence", "commit_group", "wait_group"])?;
        modifiers.require("sync").and(modifiers.require("aligned"))?;
        self.gather_warp();
        if kind == "mma_async" {
            self.warpgroup_product(modifiers, operands)
        } else {
            modifiers.finish()
        }
    }

    fn warpgroup_product(
        &mut self,
        mut modifiers: Modifiers<'m>,
        operands: &[Operand],
    ) -> Option<()> {
        let shape = modifiers.take_with(MatrixShape::from_name)?;
        let mut element = || modifiers.take_with(Element::from_name);
        let elements = [element()?, element()?, element()?];
        if elements[1] == Element::B1 {
            modifiers.require("and").and(modifiers.require("popc"))?;
        }
        let step = warpcheck_isa::warpgroup_step(
            elements,
            modifiers.take("satfinite"),
            self.context.simd,
        )?;
        let [d, a, b, accumulate, options @ ..] = operands else { return None };
        let (options, d, tiles) = (Options::new(options)?, d.leaves(), shape.n / LINES as usize);
        let is_known =
            shape.m == 64 && shape.k == 256 / elements[1].bits() && (8..=256).contains(&shape.n);
        modifiers.finish().filter(|()| is_known && d.len() == tiles * step.outputs.len())?;

        let a = self.left_fragment(a, elements[1], &options)?;
        let b = self.described(b, options.transpose_b)?;
        let mut loaded = [a[0]; 4];
        for (tile, d) in d.chunks(step.outputs.len()).enumerate() {
            if tile % 2 == 0 {
                let (first, last) = (tile as u32, tiles as u32 - 1);
                let pair =
                    self.context.constants.by_lane(|lane| (first + lane / LINES % 2).min(last));
                loaded = self.load_tiles(b, pair)?;
            }
            let mut inputs = [&a[..], &[loaded[tile % 2], loaded[tile % 2 + 2]]].concat();
            for value in d {
                inputs.push(self.addend(value, accumulate)?);
            }
            let outputs =
                d.iter().map(|value| self.output(value, Type::B32)).collect::<Option<Vec<_>>>()?;
            self.emit(Action::Compute(step.compute), &outputs, &inputs);
        }
        Some(())
    }

    /// An accumulator, or zero where `accumulate` is false.
    fn addend(&mut self, value: &Operand, accumulate: &Operand) -> Option<Slot> {
        let zero = self.literal(Class::Narrow, 0);
        match accumulate {
            Operand::Integer(0) => Some(zero),
            Operand::Integer(_) => self.input(value, Type::B32),
            _ => {
                let inputs =
                    [self.input(value, Type::B32)?, zero, self.input(accumulate, Type::Pred)?];
                self.computed("selp.b32", &inputs)
            }
        }
    }

    /// The warp's rows of A, with the sign of the whole product.
    fn left_fragment(
        &mut self,
        a: &Operand,
        element: Element,
        options: &Options,
    ) -> Option<[Slot; 4]> {
        let mut fragment = if let [first, second, third, fourth] = a.leaves() {
            self.inputs([first, second, third, fourth], Type::B32)?
        } else {
            let [warps, two] = [3, 2].map(|value| self.literal(Class::Narrow, value));
            let warp = self.special("%warpid", Class::Narrow)?;
            let inputs = [
                self.computed("and.b32", &[warp, warps])?,
                two,
                self.context.constants.by_lane(|lane| lane / LINES % 2),
            ];
            let (tiles, a) =
                (self.computed("mad.lo.u32", &inputs)?, self.described(a, options.transpose_a)?);
            self.load_tiles(a, tiles)?
        };
        if options.negate {
            let signs =
                (1..=element.per_register()).map(|index| 1 << (index * element.bits() - 1)).sum();
            let signs = self.literal(Class::Narrow, signs);
            for register in &mut fragment {
                *register = self.computed("xor.b32", &[*register, signs])?;
            }
        }
        Some(fragment)
    }

    fn described(&mut self, descriptor: &Operand, transposed: bool) -> Option<Described> {
        let (descriptor, start) =
            (self.input(descriptor, Type::B64)?, self.temporary(Class::Narrow));
        self.emit(Action::DescribedAddress, &[start], &[descriptor]);
        Some(Described { descriptor, start, transposed })
    }

    /// Two tiles along m or n, and the two that follow them along k.
    fn load_tiles(&mut self, matrix: Described, tiles: Slot) -> Option<[Slot; 4]> {
        let compute =
            if matrix.transposed { line_addresses::<true> } else { line_addresses::<false> };
        let [address, words @ ..] = [(); 1 + WORDS].map(|()| self.temporary(Class::Narrow));
        self.emit(Action::Compute(compute), &[address], &[matrix.descriptor, matrix.start, tiles]);
        let line = Access {
            space: Some(Space::Shared),
            base: Base::Narrow,
            offset: 0,
            element: 4,
            width: 16,
            ordering: Ordering::Plain,
        };
        self.emit(Action::Load(line), &words, &[address]);
        let fragments = [(); 4].map(|()| self.temporary(Class::Narrow));
        self.deal_rows(&fragments, &words, matrix.transposed).map(|()| fragments)
    }
}
