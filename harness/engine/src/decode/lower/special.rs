//! Special registers (PTX ISA 10).

use warpcheck_isa::{Slot, WARP};
use warpcheck_ptx::{Operand, Type};

use super::Lowerer;
use crate::code::{Action, Class, LaunchValue, Special};
use crate::exec::MULTIPROCESSORS;

pub enum Source {
    Literal(u64),
    ByLane(fn(u32) -> u32),
    PerLaunch(LaunchValue),
    PerWarp(Special),
    /// The upper half of the clock.
    ClockHigh,
}

pub fn source(name: &str) -> Option<Source> {
    if let Some((name, axis)) = name.split_once('.') {
        let axis = ["x", "y", "z"].iter().position(|&known| known == axis)?;
        return Some(match name {
            "%tid" => Source::PerWarp(Special::ThreadIndex(axis)),
            "%ctaid" => Source::PerWarp(Special::BlockIndex(axis)),
            "%ntid" => Source::PerLaunch(LaunchValue::BlockSize(axis)),
            "%nctaid" => Source::PerLaunch(LaunchValue::GridSize(axis)),
            _ => return None,
        });
    }
    Some(match name {
        "%laneid" => Source::ByLane(|lane| lane),
        "%lanemask_eq" => Source::ByLane(|lane| 1 << lane),
        "%lanemask_lt" => Source::ByLane(|lane| !(u32::MAX << lane)),
        "%lanemask_le" => Source::ByLane(|lane| !(u32::MAX << 1 << lane)),
        "%lanemask_ge" => Source::ByLane(|lane| u32::MAX << lane),
        "%lanemask_gt" => Source::ByLane(|lane| u32::MAX << 1 << lane),
        "%warpid" => Source::PerWarp(Special::WarpIndex),
        "%nwarpid" => Source::Literal(2048 / WARP as u64),
        "%smid" => Source::PerWarp(Special::Multiprocessor),
        "%nsmid" => Source::Literal(MULTIPROCESSORS),
        "%gridid" => Source::Literal(1),
        "%clock" | "%clock64" | "%globaltimer" | "%globaltimer_lo" => {
            Source::PerWarp(Special::Clock)
        }
        "%clock_hi" | "%globaltimer_hi" => Source::ClockHigh,
        "%dynamic_smem_size" => Source::PerLaunch(LaunchValue::DynamicShared),
        "%reserved_smem_offset_1" => Source::PerLaunch(LaunchValue::ReservedShared),
        "%total_smem_size" => Source::PerLaunch(LaunchValue::TotalShared),
        // Cooperative groups find the driver's workspace here.
        "%envreg1" => Source::PerLaunch(LaunchValue::GridWorkspace { shift: 32 }),
        "%envreg2" => Source::PerLaunch(LaunchValue::GridWorkspace { shift: 0 }),
        _ => return None,
    })
}

impl Lowerer<'_, '_> {
    pub(super) fn special(&mut self, name: &str, class: Class) -> Option<Slot> {
        let (slot, own_class) = match source(name)? {
            Source::Literal(value) => (self.literal(Class::Narrow, value), Class::Narrow),
            Source::ByLane(value) => (self.context.constants.by_lane(value), Class::Narrow),
            Source::PerLaunch(value) => {
                (self.context.constants.per_launch(Class::Narrow, value), Class::Narrow)
            }
            Source::PerWarp(special) => {
                let own_class =
                    if matches!(special, Special::Clock) { Class::Wide } else { Class::Narrow };
                let slot = self.temporary(own_class);
                self.emit(Action::Special(special), &[slot], &[]);
                (slot, own_class)
            }
            Source::ClockHigh => {
                let inputs =
                    [self.special("%clock64", Class::Wide)?, self.literal(Class::Narrow, 32)];
                (self.computed("shr.u64", &inputs)?, Class::Wide)
            }
        };
        self.resized(slot, own_class, class)
    }

    pub(super) fn active_mask(&mut self, operands: &[Operand]) -> Option<()> {
        let to = self.output(operands.first()?, Type::B32)?;
        self.emit(Action::Special(Special::ActiveMask), &[to], &[])
    }
}
