//! `wmma.load` and `wmma.store`: checked accesses, and an exchange between lanes.
//!
//! The lanes share out the matrix in chunks of up to 16 bytes, in the order of memory. PTX requires
//! each line to start at a multiple of the fragment's size, so a correct chunk is never misaligned.

use bytemuck::Pod;
use warpcheck_isa::{
    Compute, Element, Fragment, Lanes, Mask, Matrix, MatrixShape, Registers, Slot, WARP,
};
use warpcheck_ptx::{Operand, Type};

use super::{Lowerer, Modifiers};
use crate::code::{Access, Action, Base, Class};

/// The most registers in a fragment.
const REGISTERS: usize = 8;

/// `outputs <- as many inputs, an index for each unit of each output`
///
/// An index counts the `Unit`s of the inputs as they lie side by side.
unsafe fn permute<Register: Pod, Unit: Pod>(registers: Registers, slots: &[Slot], _: Mask) {
    let units = size_of::<Register>() / size_of::<Unit>();
    let (outputs, rest) = slots.split_at(slots.len() / (2 + units));
    let (inputs, indices) = rest.split_at(outputs.len());
    let mut rows = [[Register::zeroed(); WARP]; REGISTERS];
    for (row, &input) in rows.iter_mut().zip(inputs) {
        // SAFETY: inputs and outputs hold a `Register` in each lane, as the caller promises.
        *row = unsafe { *registers.at(input) };
    }
    let from: &[Unit] = bytemuck::cast_slice(&rows);
    for (&output, indices) in outputs.iter().zip(indices.chunks_exact(units)) {
        // SAFETY: as above.
        let to: &mut [Unit] =
            bytemuck::cast_slice_mut(unsafe { &mut *registers.at::<Lanes<Register>>(output) });
        for (unit, &indices) in indices.iter().enumerate() {
            // SAFETY: the indices are narrow constants.
            let indices = unsafe { &*registers.at::<Lanes<u32>>(indices) };
            for (lane, &index) in indices.iter().enumerate() {
                to[lane * units + unit] = from[index as usize % from.len()];
            }
        }
    }
}

/// A fragment's matrix in memory.
#[derive(Clone, Copy)]
struct Layout {
    fragment: Fragment,
    by_rows: bool,
}

impl Layout {
    fn register_bytes(self) -> usize {
        self.fragment.element.register().size() as usize
    }

    /// The elements in a row or a column, whichever is contiguous.
    fn line(self) -> usize {
        let (rows, columns) = self.fragment.extent();
        if self.by_rows { columns } else { rows }
    }

    fn line_bytes(self) -> usize {
        self.line() * self.fragment.element.bits() / 8
    }

    fn chunk_bytes(self) -> usize {
        self.line_bytes().min(self.fragment.registers() * self.register_bytes()).min(16)
    }

    /// Where a lane's element would start if no gaps lay between the lines, in bits.
    fn packed_bit(self, lane: usize, element: usize) -> usize {
        let (row, column) = self.fragment.position(lane, element);
        let (line, along) = if self.by_rows { (row, column) } else { (column, row) };
        (line * self.line() + along) * self.fragment.element.bits()
    }

    /// The bytes that stay together: a register if its elements are neighbours, or else an element.
    fn unit_bytes(self) -> usize {
        let element = self.fragment.element;
        let is_contiguous = self.packed_bit(0, 1) == element.bits();
        if is_contiguous { self.register_bytes() } else { element.bits() / 8 }
    }

    /// For each unit of the fragment's registers, its index among those that hold the chunks.
    fn sources(self) -> Vec<u32> {
        let (register, unit, chunk) =
            (self.register_bytes(), self.unit_bytes(), self.chunk_bytes());
        let source = |at: usize| {
            let (lane, byte) =
                (at / register % WARP, at / register / WARP * register + at % register);
            let packed = self.packed_bit(lane, 8 * byte / self.fragment.element.bits()) / 8;
            let (lane, byte) =
                (packed / chunk % WARP, packed / chunk / WARP * chunk + packed % chunk);
            (((byte / register * WARP + lane) * register + byte % register) / unit) as u32
        };
        (0..self.fragment.registers() * WARP * register).step_by(unit).map(source).collect()
    }
}

impl<'m> Lowerer<'_, 'm> {
    pub(super) fn wmma_transfer(
        &mut self,
        mut modifiers: Modifiers<'m>,
        operands: &[Operand],
    ) -> Option<()> {
        let matrix =
            match (modifiers.one_of(&["load", "store"])?, modifiers.one_of(&["a", "b", "c", "d"])?)
            {
                ("load", "a") => Some(Matrix::A),
                ("load", "b") => Some(Matrix::B),
                ("load", "c") => Some(Matrix::C),
                ("store", "d") => None,
                _ => return None,
            };
        let fragment = Fragment {
            matrix: matrix.unwrap_or(Matrix::C),
            shape: modifiers.take_with(MatrixShape::from_name)?,
            element: modifiers.take_with(Element::from_name)?,
        };
        let layout = Layout { fragment, by_rows: modifiers.one_of(&["row", "col"])? == "row" };
        let space = modifiers.space();
        modifiers.require("sync").and(modifiers.require("aligned"))?;
        modifiers.finish().filter(|()| fragment.is_wmma() && layout.unit_bytes() > 0)?;

        let [first, second, stride @ ..] = operands else { return None };
        let (values, address) =
            if matrix.is_some() { (first.leaves(), second) } else { (second.leaves(), first) };
        (values.len() == fragment.wmma_registers()).then_some(())?;
        self.gather_warp();
        let count = layout.chunk_bytes() / layout.register_bytes();
        let (access, base) = self.access(address, space, fragment.element.register(), count)?;
        let addresses = self.chunk_addresses(layout, access.base, base, stride.first())?;
        match matrix {
            Some(_) => self.load_fragment(layout, access, &addresses, values)?,
            None => self.store_fragment(layout, access, &addresses, values)?,
        }
        self.gather_warp();
        Some(())
    }

    /// The address of each of a lane's chunks.
    fn chunk_addresses(
        &mut self,
        layout: Layout,
        width: Base,
        base: Slot,
        stride: Option<&Operand>,
    ) -> Option<Vec<Slot>> {
        let mut stride =
            self.input(stride.unwrap_or(&Operand::Integer(layout.line() as u64)), Type::U32)?;
        let bits = layout.fragment.element.bits();
        if bits < 8 {
            let per_byte = self.literal(Class::Narrow, 8 / bits as u64);
            stride = self.computed("div.u32", &[stride, per_byte])?;
        }
        let advance = match width {
            Base::Narrow => "mad.lo.u32",
            Base::Wide => "mad.wide.u32",
            Base::Frame => return None,
        };
        let (chunk, line) = (layout.chunk_bytes(), layout.line_bytes());
        let address = |round: usize| {
            let packed = |lane: u32| (round * WARP + lane as usize) * chunk;
            let lines = self
                .context
                .constants
                .by_lane(|lane| (packed(lane) / line * bits.div_ceil(8)) as u32);
            let along = self.context.constants.by_lane(|lane| (packed(lane) % line) as u32);
            let (start, one) =
                (self.computed(advance, &[lines, stride, base])?, self.literal(Class::Narrow, 1));
            self.computed(advance, &[along, one, start])
        };
        (0..layout.fragment.registers() * layout.register_bytes() / chunk).map(address).collect()
    }

    fn load_fragment(
        &mut self,
        layout: Layout,
        access: Access,
        addresses: &[Slot],
        values: &[Operand],
    ) -> Option<()> {
        let (ty, chunks) = (layout.fragment.element.register(), self.chunk_registers(layout));
        for (chunk, &address) in chunks.chunks(chunks.len() / addresses.len()).zip(addresses) {
            self.emit(Action::Load(access), chunk, &[address]);
        }
        let outputs =
            values.iter().map(|value| self.output(value, ty)).collect::<Option<Vec<_>>>()?;
        let (distinct, repeated) = outputs.split_at(chunks.len());
        self.exchange(layout, distinct, &chunks, &layout.sources());
        repeated
            .iter()
            .zip(distinct.iter().cycle())
            .try_for_each(|(&to, &from)| self.emit(Action::Copy(Class::Narrow), &[to], &[from]))
    }

    fn store_fragment(
        &mut self,
        layout: Layout,
        access: Access,
        addresses: &[Slot],
        values: &[Operand],
    ) -> Option<()> {
        let (ty, chunks) = (layout.fragment.element.register(), self.chunk_registers(layout));
        let inputs =
            values.iter().map(|value| self.input(value, ty)).collect::<Option<Vec<_>>>()?;
        let sources = layout.sources();
        let mut inverse: Vec<u32> = (0..sources.len() as u32).collect();
        inverse.sort_by_key(|&unit| sources[unit as usize]);
        self.exchange(layout, &chunks, &inputs, &inverse);
        for (chunk, &address) in chunks.chunks(chunks.len() / addresses.len()).zip(addresses) {
            self.emit(Action::Store(access), &[], &[&[address], chunk].concat());
        }
        Some(())
    }

    fn chunk_registers(&mut self, layout: Layout) -> Vec<Slot> {
        let class = Class::of(layout.fragment.element.register());
        (0..layout.fragment.registers()).map(|_| self.temporary(class)).collect()
    }

    /// Fills each unit of `outputs` from the unit of `inputs` that `sources` gives for it.
    fn exchange(&mut self, layout: Layout, outputs: &[Slot], inputs: &[Slot], sources: &[u32]) {
        let compute: Compute = match layout.unit_bytes() {
            1 => permute::<u32, u8>,
            2 => permute::<u32, u16>,
            4 => permute::<u32, u32>,
            _ => permute::<u64, u64>,
        };
        let (units, mut inputs) = (layout.register_bytes() / layout.unit_bytes(), inputs.to_vec());
        for register in sources.chunks(WARP * units) {
            for unit in 0..units {
                inputs.push(
                    self.context.constants.by_lane(|lane| register[lane as usize * units + unit]),
                );
            }
        }
        self.emit(Action::Compute(compute), outputs, &inputs);
    }
}
