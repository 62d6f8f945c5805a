//! The device addresses of one plan's buffers, and its steps in terms of them.

use warpcheck_core::{Launch, Plan, Step};

use crate::image::{Image, Source, Variant};
use crate::protocol::{self, Place, Script};
use crate::round::{self, Round};
use crate::unit::Unit;

/// The plan must have passed [`refuse`](crate::faults::refuse).
pub(crate) struct Layout<'a> {
    unit: &'a Unit,
    /// One for each buffer.
    pub images: Vec<Image>,
}

impl<'a> Layout<'a> {
    pub fn new(unit: &'a Unit, plan: &Plan, first_slot: usize, variant: Variant) -> Self {
        let images = plan.buffers.iter().enumerate().map(|(index, buffer)| {
            let place = match buffer.symbol.as_ref().and_then(|name| unit.symbol(name)) {
                Some((variable, _)) => Place::Variable(variable),
                None => Place::Slot(first_slot + index),
            };
            Image::new(buffer, index, place, variant)
        });
        Self { unit, images: images.collect() }
    }

    pub fn in_slots(&self) -> impl Iterator<Item = (usize, &Image)> {
        self.images.iter().enumerate().filter(|(_, it)| matches!(it.place, Place::Slot(_)))
    }

    pub fn in_variables(&self) -> impl Iterator<Item = (usize, &Image)> {
        self.images.iter().enumerate().filter(|(_, it)| matches!(it.place, Place::Variable(_)))
    }

    /// Has `script` map the slots that this needs.
    pub fn reserve(&self, script: &mut Script) {
        for image in &self.images {
            if let Place::Slot(slot) = image.place {
                script.slots.resize(script.slots.len().max(slot + 1), 0);
                script.slots[slot] = image.mapped();
            }
        }
    }

    pub fn add_steps(&self, round: &mut Round, steps: &[Step]) -> round::Result<()> {
        for step in steps {
            match step {
                Step::Launch(launch) => round.launch(self.launch(launch)),
                Step::Write(buffer, bytes) => {
                    round
                        .upload(&self.images[buffer.0].without_canaries(), Source::Bytes(bytes))?;
                }
                Step::Read(_) => {}
            }
        }
        Ok(())
    }

    fn launch(&self, launch: &Launch) -> protocol::Launch {
        // The driver refuses the largest value, as it should any that does not fit.
        let narrow = |value: u64| value.try_into().unwrap_or(u32::MAX);
        let (kernel, _) = self.unit.kernel(&launch.kernel).expect("the plan was checked");
        let (mut bytes, mut starts, mut pointers) = (Vec::new(), Vec::new(), Vec::new());
        for argument in &launch.arguments {
            let start = bytes.len();
            starts.push(start);
            bytes.extend_from_slice(&argument.bytes);
            for pointer in &argument.pointers {
                let (image, at) = (&self.images[pointer.buffer.0], start + pointer.at);
                let offset = image.start().wrapping_add(pointer.offset);
                bytes[at..at + 8].copy_from_slice(&offset.to_le_bytes());
                pointers.push((at, image.place));
            }
        }
        protocol::Launch {
            kernel,
            grid: launch.grid.0.map(narrow),
            block: launch.block.0.map(narrow),
            shared: narrow(launch.shared),
            cooperative: launch.cooperative,
            bytes,
            starts,
            pointers,
        }
    }
}
